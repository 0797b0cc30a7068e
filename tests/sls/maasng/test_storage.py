"""The storage states, against the simulator."""

import pytest

import maasflow
from tests.harness import Lab, definition, held
from tests.sls.maasng.run import apply, changed, results, state

ROOT = {"size": "20G", "type": "ext4", "mount": "/"}
LAYOUT = {
    "type": "custom",
    "bootable_device": "sda",
    "disk": {
        "sda": {"type": "physical", "partition_schema": {"part1": {"size": "100G"}}},
        "sdb": {"type": "physical", "partition_schema": {"part1": {"size": "100G"}}},
        "md0": {"type": "raid", "level": 1, "partitions": ["sda-part1", "sdb-part1"]},
        "vg0": {"type": "lvm", "devices": ["md0"], "volume": {"root": ROOT}},
    },
}


def part(fun, name, **arguments):
    return state(fun, name, hostname="kvm01", **arguments)


PARTS = [
    part("disk_layout_present", "layout", layout_type="custom"),
    part("select_boot_disk", "sda"),
    part("disk_partition_present", "sda", partition_schema={"part1": {"size": "100G"}}),
    part("disk_partition_present", "sdb", partition_schema={"part1": {"size": "100G"}}),
    part("raid_present", "md0", level=1, devices=[], partitions=["sda-part1", "sdb-part1"], partition_schema={}),
    part("volume_group_present", "vg0", devices=["md0"]),
    part("volume_present", "root", volume_group_name="vg0", **ROOT),
]


def lab_with(layout=None, machine=None):
    return Lab(
        {"kvm01": definition(1, disk_layout=layout)},
        machines={"kvm01": machine or held(1, "Ready")},
        hardware={"*": {"disks": {"sda": "500G", "sdb": "500G", "sdc": "500G"}}},
    )


def has(lab, layout):
    pillar = {"maas": {"region": {"machines": {"kvm01": {"disk_layout": layout}}}}}
    plan = maasflow.api.plan_advance("storage", pillar=pillar, **lab.connection)
    return not (plan.changes or plan.remarks)


@pytest.mark.parametrize("pillar", [None, {"other": 1}], ids=["in the pillar", "only in MAAS"])
def test_a_machines_states_build_one_layout_once(pillar):
    lab = lab_with()

    first = apply(lab, *PARTS, pillar=pillar)
    sent = lab.writes()
    second = apply(lab, *PARTS, pillar=pillar)

    assert results(first + second) == [True] * 14, first
    assert changed(first + second) == [["kvm01"]] + [[]] * 13
    assert has(lab, LAYOUT)
    assert lab.writes() == sent


@pytest.mark.parametrize("chunks", [PARTS, [state("storage_configured", "all")]], ids=["parts", "pillar"])
def test_a_test_run_foretells_the_writes_and_sends_none(chunks):
    lab = lab_with(LAYOUT)

    foretold = apply(lab, *chunks, test=True)[0]
    assert (foretold["result"], lab.writes()) == (None, [])

    assert foretold["changes"]["kvm01"]["actions"] == apply(lab, *chunks)[0]["changes"]["kvm01"]["actions"]
    assert set(results(apply(lab, *chunks, test=True))) == {True}


@pytest.mark.parametrize("alone", PARTS, ids=lambda chunk: chunk["fun"])
def test_one_state_alone_keeps_the_rest_of_the_pillars_layout(alone):
    lab = lab_with(LAYOUT)
    apply(lab, state("storage_configured", "all"))

    [answer] = apply(lab, alone)

    assert (answer["result"], answer["changes"]) == (True, {})
    assert has(lab, LAYOUT)


def test_states_made_from_the_pillar_keep_the_keys_that_they_cannot_carry():
    volumes = {"root": ROOT | {"mount_options": "noatime"}}
    layout = LAYOUT | {"disk": LAYOUT["disk"] | {"vg0": LAYOUT["disk"]["vg0"] | {"volume": volumes}}}
    lab = lab_with(layout)

    apply(lab, *PARTS, pillar=maasflow.api.check(lab.pillar))

    assert has(lab, layout)


def test_a_layout_of_another_type_replaces_the_pillars():
    lab = lab_with(LAYOUT)

    apply(lab, part("disk_layout_present", "layout", layout_type="lvm", root_size=30, volume_group="vg"))

    assert has(lab, {"type": "lvm", "root_size": "30GiB", "volume_group": "vg"})


@pytest.mark.parametrize("test", [False, True])
@pytest.mark.parametrize(
    ("machine", "result"),
    [(held(1, "Deployed"), True), (held(1, "Allocated", owner="dbteam"), True), (held(9, "Ready"), False)],
    ids=["deployed", "owned", "another box"],
)
def test_a_machine_in_use_or_with_another_mac_gets_no_write(machine, result, test):
    lab = lab_with(machine=machine)

    [answer] = apply(lab, part("disk_layout_present", "layout", layout_type="lvm"), test=test)

    assert (answer["result"], answer["changes"], lab.writes()) == (result, {}, []), answer


@pytest.mark.parametrize(
    ("chunks", "message"),
    [
        ([part("raid_present", "md0", devices=["sdb", "sdc"])], "needs a value for: level"),
        ([part("raid_present", "md0", level=1, device=["sdb"])], 'Did you mean "devices"'),
        ([part("raid_present", "md0", level=5, devices=["sdb", "sdc"])], "RAID 5 needs at least 3"),
        ([part("disk_layout_present", "it", layout_type="flat", disk=["sda"])], "disk: write a mapping"),
        ([*PARTS, part("select_boot_disk", "sdb")], "disagree on bootable_device"),
        ([*PARTS, part("volume_group_present", "more", devices=["sdc"], unless="true")], "cannot have a condition"),
        ([state("disk_layout_present", "it", hostname="kvm02", layout_type="flat")], "MAAS has no such machine"),
        ([state("disk_layout_present", "it", hostname="kvm*", layout_type="flat")], "the arguments are wrong"),
    ],
)
def test_wrong_states_all_fail_with_the_cause_and_send_nothing(chunks, message):
    lab = lab_with()

    answers = apply(lab, *chunks)

    assert [each for each in answers if each["result"] is not False or message not in each["comment"]] == []
    assert lab.writes() == []


def test_with_no_layout_in_the_pillar_there_is_nothing_to_do():
    lab = lab_with()

    assert (results(apply(lab, state("storage_configured", "all"))), lab.writes()) == ([True], [])


def test_a_storage_state_does_not_change_the_domain():
    lab = Lab(machines={"kvm01": held(1, "Ready")}, domains=["other"])

    apply(lab, state("disk_layout_present", "it", hostname="kvm01.other", layout_type="flat"), pillar={"other": 1})

    assert lab.sim.machine("kvm01").domain == "maas"


def test_a_state_that_agrees_with_the_machines_role_builds_the_roles_whole_layout():
    lab = lab_with()
    machine = definition(1, role="mirrored")
    pillar = {"maas": {"region": {"roles": {"mirrored": {"disk_layout": LAYOUT}}, "machines": {"kvm01": machine}}}}

    assert results(apply(lab, PARTS[0], pillar=pillar)) == [True]
    assert has(lab, LAYOUT)
