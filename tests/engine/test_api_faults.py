import pytest

import maasflow
from maasflow.maas import Maas
from tests.harness import Lab, held, outcomes

EVERY_RECIPE = {"commission": ["fail", "ok"], "test": ["fail", "ok"], "encrypted_disks": True}
WRITES = [
    "create",
    "delete",
    "override_failed_testing",
    "allocate",
    "deploy",
    "mark_broken",
    "mark_fixed",
    "commission",
]


@pytest.mark.parametrize("fault", [{"fault": "lost"}, {"fault": "504", "applied": True}, {"fault": "502"}])
@pytest.mark.parametrize("op", WRITES)
def test_a_write_whose_reply_went_astray_takes_effect_exactly_once(op, fault):
    calm = Lab(hardware={"*": EVERY_RECIPE})
    rough = Lab(hardware={"*": EVERY_RECIPE}, api={"script": [{"op": op, "nth": [1], **fault}]})

    assert rough.deploy().machines["kvm01"].recoveries == calm.deploy().machines["kvm01"].recoveries
    assert rough.status("kvm01") == "Deployed"
    assert len(rough.sim.writes) == len(calm.sim.writes) + (fault["fault"] == "502")
    assert [event.error is not None for event in rough.events if hasattr(event, "error")].count(True) == 1


def test_one_http_error_does_not_end_the_wait():
    lab = Lab(4, hardware={"kvm02": EVERY_RECIPE}, api={"rates": {"500": 0.05, "503": 0.1, "lost": 0.1}, "seed": 1})

    assert lab.deploy().ok


def test_an_outage_is_ridden_out_and_spends_no_attempt():
    lab = Lab(2, api={"outages": [{"start": 200, "end": 2000}]})

    result = lab.deploy()

    assert result.ok
    assert [machine.recoveries for machine in result.machines.values()] == [[], []]


def test_an_outage_that_outlasts_the_timeout_ends_the_run_as_maas_lost():
    lab = Lab(api={"outages": [{"start": 200, "end": 99999}]})

    with pytest.raises(maasflow.MaasLost) as caught:
        maasflow.deploy(pillar=lab.pillar, timeout=1000, **lab.connection)
    assert outcomes(caught.value.result) == {"kvm01": "timed_out"}
    assert 1000 <= caught.value.result.seconds < 1100


@pytest.mark.parametrize(("refusals", "recoveries"), [(4, []), (5, ["redeploy"])])
def test_a_deploy_that_maas_cannot_power_is_sent_five_times_before_it_counts_as_a_try(refusals, recoveries):
    lab = Lab(hardware={"*": {"deploy": ["power-refused"] * refusals + ["ok"]}})

    machine = lab.deploy().machines["kvm01"]

    assert (machine.outcome, machine.recoveries) == ("reached", recoveries)


def test_stalled_replies_do_not_hold_a_run_far_past_its_timeout():
    lab = Lab(api={"outages": [{"start": 1, "fault": "stall"}]})

    assert lab.deploy(timeout=5).seconds < 15


def ownerless_failure(failing_reads):
    script = [{"op": "get_config", "nth": failing_reads, "fault": "500"}]
    return Lab(machines={"kvm01": held(1, "Failed deployment", owner=None)}, api={"script": script})


def test_the_erase_setting_is_read_again_if_the_first_read_failed():
    assert ownerless_failure([1, 2, 3, 4]).deploy().machines["kvm01"].recoveries == ["redeploy"]


def test_an_erase_setting_that_cannot_be_read_blocks_a_release_and_is_named_as_unread(monkeypatch):
    monkeypatch.setattr(Maas, "erases_on_release", lambda maas: None)
    lab = ownerless_failure([1])

    machine = lab.deploy().machines["kvm01"]

    assert (str(machine.outcome), lab.writes()) == ("blocked", [])
    assert "enable_disk_erasing_on_release could not be read" in machine.reason
