"""`release --delete`, and the report of an erasure."""

import pytest

import maasflow
from maasflow import api
from maasflow.report.json_output import result_document
from maasflow.report.page import page
from maasflow.report.summary import summary
from tests.harness import PASSWORD, SECONDS, Lab, bmc, definition, held, interrupt, mac, outcomes

SLOW_ERASURE = SECONDS | {"erase": 600}
ERASING_SITE = {"enable_disk_erasing_on_release": True}


def retire(lab, **arguments):
    return lab.run(maasflow.release, **{"machines": "kvm01", "delete": True, **arguments})


def one(status="Deployed", **scenario):
    return Lab(machines={"kvm01": held(1, status)}, seconds=SLOW_ERASURE, **scenario)


def losses(lab, **arguments):
    shown = []
    with pytest.raises(maasflow.BadInput, match="Not confirmed"):
        retire(lab, confirm=shown.extend, **arguments)
    assert lab.writes() == []
    return [loss.what for loss in shown]


@pytest.mark.parametrize(
    ("status", "writes"),
    [
        ("Deployed", ["release", "delete"]),
        ("Ready", ["delete"]),
        ("New", ["delete"]),
        ("Failed commissioning", ["delete"]),
    ],
)
def test_the_deletion_is_listed_and_comes_last(status, writes):
    lab = one(status)

    assert "its record in MAAS, by deletion" in losses(lab)[0]
    assert retire(lab).ok
    assert (lab.status("kvm01"), lab.writes()) == (None, writes)


@pytest.mark.parametrize(
    ("in_maas", "in_pillar", "said"),
    [
        (PASSWORD, None, "the only copy of its BMC's login"),
        ("rotated", PASSWORD, "the BMC login that MAAS uses"),
        (PASSWORD, PASSWORD, "and results"),
    ],
)
def test_the_list_says_when_only_maas_has_the_bmc_login(in_maas, in_pillar, said):
    login = {"power_address": bmc(1), "power_user": "bmc", "power_pass": in_maas}
    lab = Lab(machines={"kvm01": held(1, "Deployed", power_parameters=login)})
    lab.definitions["kvm01"]["power_parameters"]["power_password"] = in_pillar

    assert said in losses(lab)[0].rpartition("; ")[2]


@pytest.mark.parametrize(
    "machine",
    [
        held(1, "Deployed", pod=True),
        held(1, "Ready", pod=True),
        held(1, "Ready", locked=True),
        held(1, "Deployed", owner="dbteam"),
        held(1, "Allocated", agent_name="juju"),
        held(2, "Ready"),
    ],
)
def test_a_vm_or_a_machine_that_is_not_ours_is_neither_listed_nor_touched(machine):
    lab = Lab(machines={"kvm01": machine})

    assert outcomes(retire(lab, confirm=lambda _: False)) == {"kvm01": "blocked"}
    assert lab.writes() == []


@pytest.mark.parametrize(("arguments", "config"), [({"erase": True, "quick_erase": True}, {}), ({}, ERASING_SITE)])
def test_a_failed_erasure_keeps_the_record(arguments, config):
    lab = one(hardware={"kvm01": {"release": ["fail"]}}, config=config)

    machine = retire(lab, **arguments).machines["kvm01"]

    assert (machine.outcome, machine.erasure, lab.writes()) == (maasflow.Outcome.FAILED, None, ["release"])


def test_a_site_erasure_that_somebody_cuts_short_allows_no_deletion():
    lab = one(config=ERASING_SITE)
    box, ops = lab.sim.box("kvm01"), ("abort", "mark_broken", "mark_fixed")
    lab.once(lambda _: lab.status("kvm01") == "Disk erasing", lambda: [lab.person("admin", o, "kvm01") for o in ops])

    result = retire(lab)

    # Where MAAS logs no failure, the erasure is asked for again.
    assert (result.ok, "delete" in lab.writes(), box.erasures) in ((False, False, 0), (True, True, 1))


def test_a_new_machine_cannot_be_erased_and_so_is_not_deleted():
    lab = one("New")

    assert "cannot erase it" in retire(lab, erase=True).machines["kvm01"].reason
    assert lab.writes() == []


def test_a_machine_that_somebody_claims_after_its_release_is_not_deleted():
    lab = one()
    lab.once(lambda _: lab.status("kvm01") == "Ready", lambda: lab.person("admin", "allocate", "kvm01"))

    assert not retire(lab).ok
    assert lab.status("kvm01") == "Allocated"


def test_a_record_that_was_replaced_after_the_confirmation_is_not_deleted():
    lab = one("Ready")

    def replace_record(_):
        lab.person("admin", "delete", "kvm01")
        fields = {"mac_addresses": mac(1), "architecture": "amd64/generic", "power_type": "manual"}
        return lab.sim.call("admin", "POST", "machines/", hostname="kvm01", commission="false", **fields)

    assert outcomes(retire(lab, confirm=replace_record)) == {"kvm01": "blocked"}
    assert lab.status("kvm01") == "New"


@pytest.mark.parametrize("pillar", [{"kvm01": definition(1)}, {}])
@pytest.mark.parametrize("status", ["Disk erasing", "Ready", None])
def test_an_interrupted_run_resumes_and_erases_once(status, pillar):
    lab = Lab(pillar, seconds=SLOW_ERASURE, machines={"kvm01": held(1, "Deployed")})
    lab.once(lambda _: lab.status("kvm01") == status, interrupt)
    with pytest.raises(maasflow.Interrupted):
        retire(lab, erase=True)

    result = retire(lab, erase=True)

    assert (result.ok, result.machines["kvm01"].erasure.kind) == (True, "full")
    assert lab.writes() == ["release", "delete"]


def test_a_later_deploy_restores_nothing_of_a_retired_record():
    lab = Lab(machines={"kvm01": held(1, "Ready", tags=["old"])})
    retire(lab)

    assert "old" not in lab.deploy().machines["kvm01"].tags


@pytest.mark.parametrize(
    ("arguments", "config", "kind"),
    [
        ({"erase": True}, {}, "full"),
        ({"erase": True, "delete": False}, {}, "full"),
        ({"secure_erase": True}, {}, "secure"),
        ({"quick_erase": True}, {}, "quick"),
        ({"secure_erase": True, "quick_erase": True}, {}, "secure-or-quick"),
        ({}, ERASING_SITE, "site"),
    ],
)
def test_every_report_has_each_disks_serial_and_the_kind(arguments, config, kind):
    lab = one(config=config)
    disks = maasflow.status(pillar=lab.pillar, **lab.connection)["kvm01"].storage.disks
    assert {bool(disk.serial) for disk in disks} == {True}

    assert retire(lab, **arguments).ok

    result = api.report()
    erasure = result_document(result)["machines"]["kvm01"]["erasure"]
    assert (erasure["kind"], [disk["serial"] for disk in erasure["disks"]]) == (kind, [disk.serial for disk in disks])
    for text in (page(result), "\n".join(line.text for line in summary(result))):
        assert all(word in text for word in (f"{kind}: ", "do not say which method", *(d.serial for d in disks)))


def test_a_release_without_an_erasure_claims_none():
    assert retire(one()).machines["kvm01"].erasure is None


@pytest.mark.parametrize("fault", [{"fault": "lost"}, {"fault": "504", "applied": True}, {"fault": "502"}])
def test_a_deletion_whose_reply_went_astray_is_settled_by_a_read(fault):
    lab = one(api={"script": [{"op": "delete", "nth": [1], **fault}]})

    assert (retire(lab).ok, lab.status("kvm01")) == (True, None)


def test_a_record_with_another_serial_is_not_deleted():
    lab = one("Ready", hardware={"kvm01": {"serial": "XK2P01"}})
    lab.definitions["kvm01"]["serial"] = "XK2P02"

    assert (outcomes(retire(lab)), lab.writes()) == ({"kvm01": "blocked"}, [])


def test_a_machine_that_an_earlier_run_deleted_is_not_said_to_be_erased_or_to_need_a_deploy():
    lab = one()
    retire(lab, erase=True)

    again = retire(lab, erase=True).machines["kvm01"]

    assert (again.ok, again.reason) == (False, "MAAS has no such machine")
    assert "If an earlier run deleted it" in again.advice
