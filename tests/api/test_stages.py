import functools

import pytest

import maasflow
from maasflow import api
from tests.harness import Lab, definition, held, mac, outcomes

SHAPE = {"interface": {"mac": mac(1), "ip": "192.0.2.50"}, "disk_layout": {"type": "lvm"}}


def advance(lab, stage, **arguments):
    return lab.run(functools.partial(api.advance, stage), **arguments)


def test_the_stages_in_turn_send_what_deploy_sends_and_each_is_planned_truly():
    whole, staged = (Lab({"kvm01": definition(1, **SHAPE)}) for _ in range(2))
    whole.deploy()

    for stage in ("created", "ready", "network", "storage", "deploying"):
        planned, before = api.plan_advance(stage, pillar=staged.pillar, **staged.connection), len(staged.sim.writes)
        assert advance(staged, stage).ok
        assert len(planned.changes) == len(staged.sim.writes) - before
        assert advance(staged, stage).ok

    assert (staged.writes(), staged.status("kvm01")) == (whole.writes(), "Deploying")


@pytest.mark.parametrize("stage", ["created", "network", "storage", "deploying"])
@pytest.mark.parametrize("status", ["Deployed", "Failed commissioning", "Failed deployment", "Allocated", "Testing"])
def test_a_stage_passes_over_a_machine_that_it_has_nothing_to_do_with(stage, status):
    lab = Lab({"kvm01": definition(1, **SHAPE)}, machines={"kvm01": held(1, status)})

    result = advance(lab, stage)

    assert (result.ok, result.machines["kvm01"].status, result.seconds, lab.writes()) == (True, status, 0, [])


@pytest.mark.parametrize("stage", ["network", "storage", "deploying"])
@pytest.mark.parametrize(
    ("machines", "outcome"),
    [
        ({}, "failed"),
        ({"otter": held(1, "Ready")}, "failed"),
        ({"kvm01": held(2, "Deployed")}, "blocked"),
        ({"kvm01": held(1, "Ready", held_data=True)}, "blocked"),
    ],
)
def test_a_stage_keeps_the_safety_promises_and_creates_nothing(stage, machines, outcome):
    lab = Lab({"kvm01": definition(1, **SHAPE)}, machines=machines)

    assert outcomes(advance(lab, stage)) == {"kvm01": outcome}
    assert lab.writes() == []


def test_the_ready_stage_recovers_and_does_not_deploy():
    lab = Lab(hardware={"*": {"commission": ["fail", "ok"]}})

    machine = advance(lab, "ready").machines["kvm01"]

    assert (machine.status, machine.recoveries) == ("Ready", ["recreate"])


def test_one_section_of_the_region_can_be_configured_alone():
    lab = Lab(1, {"zones": ["east"], "pools": ["gold"]})

    assert [change.target for change in lab.run(api.configure_region, sections=["zones"]).region] == ["zone east"]
    assert [c.target for c in api.plan_region(pillar=lab.pillar, **lab.connection).changes] == ["pool gold"]
    with pytest.raises(maasflow.BadInput, match='Did you mean "zones"'):
        lab.run(api.configure_region, sections=["zone"])


def test_the_inventory_holds_machines_that_no_pillar_has():
    lab = Lab({}, machines={"db01": held(1, "Deployed"), "db02": held(2, "Ready")})

    assert len(api.inventory(**lab.connection)) == 2
    assert [machine.hostname for machine in api.inventory(machines="db02,db03", **lab.connection)] == ["db02"]


def test_the_ready_stage_does_not_deploy_an_old_claim_of_ours():
    lab = Lab(machines={"kvm01": held(1, "Allocated", agent_name="maasflow")})

    assert advance(lab, "ready").machines["kvm01"].status == "Ready"


def test_a_deploy_that_maas_never_took_fails_its_stage():
    lab = Lab(machines={"kvm01": held(1, "Ready")}, hardware={"*": {"deploy": ["power-refused"]}})

    assert outcomes(advance(lab, "deploying")) == {"kvm01": "failed"}
