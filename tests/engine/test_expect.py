"""The accept phase: wrong hardware is named, and nothing is done to it."""

import pytest

import maasflow
from tests.engine.test_release import reimage
from tests.harness import Lab, held, mac, rack

EXPECT = {
    "product": "PowerEdge R7*",
    "cpus": 64,
    "memory": "512GiB",
    "firmware": ">=1.13",
    "disks": [{"size": "<1T", "tag": "ssd", "count": 1}, {"size": "16T", "count": 2}],
    "nics": [{"speed": "25G", "link": "up", "count": 2}],
}
NICS = {"eno1": {"speed": "1G"}, "ens1f0": {"speed": "25G"}, "ens1f1": {"speed": "25G"}}
GOOD = {
    "product": "PowerEdge R750",
    "serial": "XK2P01",
    "cpus": 64,
    "memory": "512GiB",
    "firmware": "1.13.2",
    "disks": {"sda": "480G", "sdb": "16T", "sdc": "16T"},
    "nics": NICS,
}
SMALL = {"memory": "448GiB"}
REASON = "it has 448 GiB of memory, expected 512 GiB"


def lab_with(changes, status=None, **keys):
    machines = {"kvm01": held(1, status)} if status else {}
    return Lab(rack(1, expect=EXPECT, serial="xk2p01", **keys), machines=machines, hardware={"*": GOOD | changes})


def failure(result):
    machine = result.machines["kvm01"]
    assert (str(machine.outcome), machine.cause.key, machine.recoveries) == ("failed", "wrong-hardware", [])
    return machine.reason


def plan(lab, **options):
    return maasflow.plan(pillar=lab.pillar, **lab.connection, **options)


def test_the_right_hardware_is_deployed():
    lab = lab_with({})

    assert lab.deploy().ok
    assert lab.writes() == ["create", "allocate", "deploy"]


def test_wrong_hardware_is_neither_configured_nor_claimed_and_every_difference_is_listed():
    wrong = {
        "serial": "OTHER",
        "product": None,
        "cpus": 32,
        "firmware": "1.9",
        "disks": {"sda": "480G", "sdb": "16T"},
        "nics": NICS | {"ens1f1": {"speed": "25G", "link": "down"}},
    }
    lab = lab_with(SMALL | wrong, disk_layout={"type": "lvm"}, interfaces={"a": {"mac": mac(1), "name": "boot0"}})

    assert failure(lab.deploy()).split("; ") == [
        "it has serial OTHER, expected xk2p01",
        "has an unknown product, expected PowerEdge R7*",
        "has 32 CPUs, expected 64",
        "has 448 GiB of memory, expected 512 GiB",
        "has firmware 1.9, expected >=1.13",
        "has 1 disk with size 16T, expected 2 (it also has 480G ssd)",
        "has 1 NIC with speed 25G and link up, expected 2 (it also has eno1 1G up, ens1f1 25G down)",
    ]
    failure(lab.deploy())
    assert (lab.writes(), lab.status("kvm01")) == (["create"], "Ready")


def bond_of(**match):
    return {"interfaces": {"bond0": {"type": "bond", "parents": {"match": match, "count": 2}}}}


DEAD_LINK = {"nics": NICS | {"ens1f1": {"speed": "25G", "link": "down"}}}
TWO_DISKS = {"disk_layout": {"disk": {key: {"match": {"size": "16T"}, "fs_type": "xfs"} for key in "ab"}}}


@pytest.mark.parametrize(
    ("fault", "keys", "reasons"),
    [
        (DEAD_LINK, bond_of(speed="25G", link="up"), ["it has 1 NIC"]),
        ({"disks": {"sda": "480G", "sdb": "16T"}}, TWO_DISKS, ["it has 1 disk"]),
        (DEAD_LINK, bond_of(speed="100G"), ["it has 1 NIC", "bond0 needs"]),
        (SMALL, bond_of(speed="100G"), [REASON, "bond0 needs"]),
    ],
)
def test_a_part_that_both_expect_and_the_layout_need_is_named_once(fault, keys, reasons):
    lab = lab_with(fault, "Ready", **keys)

    for reason in (plan(lab).remarks[0].text, failure(lab.deploy())):
        assert all(part.startswith(start) for part, start in zip(reason.split("; "), reasons, strict=True))
    assert lab.writes() == []


@pytest.mark.parametrize("status", ["Ready", "Failed testing", "Failed deployment", "Allocated"])
def test_no_attempt_is_spent_on_wrong_hardware(status):
    lab = lab_with(SMALL, status)

    assert failure(lab.deploy()) == REASON
    assert lab.writes() == []


def test_expect_costs_no_request():
    checked, unchecked = lab_with({}, "Ready"), lab_with({}, "Ready")
    del unchecked.definitions["kvm01"]["expect"]

    with_check, without = checked.deploy(until="ready"), unchecked.deploy(until="ready")

    assert (with_check.ok, with_check.requests) == (True, without.requests)


def test_a_wait_checks_only_a_machine_that_it_has_recovered():
    assert lab_with(SMALL, "Ready").wait().ok

    machine = lab_with(SMALL, "Failed commissioning").wait().machines["kvm01"]
    assert (machine.cause.key, machine.reason, machine.recoveries) == ("wrong-hardware", REASON, ["recreate"])


def test_fio_never_runs_on_hardware_that_is_not_shown_to_be_right():
    recipes = {"wipe": {"status": "Failed commissioning", "steps": ["fio"]}}
    lab = lab_with(SMALL, "Ready", recovery={"recipes": recipes})
    lab.sim.machine("kvm01").box.hardware = lab.sim.machine("kvm01").probed.model_copy(update={"commission": ("fail",)})
    lab.person("admin", "commission", "kvm01")
    lab.clock.sleep(3600)

    assert failure(lab.wait()) == REASON
    assert lab.sim.machine("kvm01").box.wiped == []


def test_a_reimage_releases_nothing_and_gives_every_objection():
    lab = lab_with(SMALL, "Deployed", distro_series="focal")

    reason = failure(reimage(lab))

    assert reason.startswith(REASON)
    assert "focal" in reason
    assert (lab.writes(), lab.status("kvm01")) == ([], "Deployed")


def test_a_recipe_that_meets_several_objections_gives_each_once():
    reason = failure(lab_with(SMALL, "Failed deployment", distro_series="focal").deploy())

    assert (reason.count(REASON), "focal" in reason) == (1, True)


def test_a_deployed_machine_is_left_alone_and_can_be_released():
    lab = lab_with(SMALL, "Deployed")

    assert lab.deploy().ok
    assert ("drift", f"correct its hardware: {REASON}") in [(each.kind, each.text) for each in plan(lab).remarks]
    assert lab.run(maasflow.release, machines="kvm01").ok


def test_a_repaired_server_passes_once_it_is_commissioned_again():
    lab = lab_with(SMALL)
    failure(lab.deploy())
    server = lab.sim.box("kvm01")
    server.hardware = server.hardware.model_copy(update={"memory": 512 * 1024})

    failure(lab.deploy())
    lab.person("admin", "commission", "kvm01")

    assert lab.deploy().ok


def test_a_spare_is_checked_too():
    assert failure(lab_with(SMALL, goal="ready").deploy()) == REASON


@pytest.mark.parametrize("status", [None, "New", "Failed commissioning"])
def test_the_plan_leaves_the_check_until_after_commissioning(status):
    planned = plan(lab_with(SMALL, status))

    assert planned.remarks == ()
    assert planned.changes[-1].action == "deploy"
    assert any(each.summary.endswith("; then check its serial and hardware") for each in planned.changes)


def test_the_plan_shows_wrong_hardware():
    planned = plan(lab_with(SMALL, "Ready"))

    assert (planned.changes, [(each.kind, each.text) for each in planned.remarks]) == ((), [("failed", REASON)])
