"""What particular layouts come to, against the simulator."""

import json
from dataclasses import replace

import pytest

from maasflow.decide import storage
from maasflow.maas.parse import parse_storage
from maasflow.model.disks import Group, Place
from maasflow.model.errors import PillarMismatch
from maasflow.model.observed import Machine
from maasflow.model.status import Status
from maasflow.pillar.export.storage import storage_of
from tests.decide.storage.builders import DISKS, StorageLab, mounts, shape, spec_of, whole
from tests.harness import Lab, outcomes, rack

MIRROR = {
    "type": "custom",
    "disk": {
        "md0": {"type": "raid", "level": 1, "devices": ["sda", "sdb"]},
        "vg0": {"type": "lvm", "devices": ["md0"], "volume": {"root": whole("/", size="100G")}},
    },
}
DATA = {"disk": {"md1": {"type": "raid", "level": 1, "devices": ["sdc", "sdd"], **whole("/srv")}}}


def partitions(*sizes):
    return {"partition_schema": {f"part{at}": {"size": size} for at, size in enumerate(sizes, 1)}}


def test_a_mirrored_root_gets_an_efi_partition_and_no_whole_boot_disk():
    assert StorageLab().summaries(MIRROR) == [
        "clear MAAS's storage layout",
        "add bootable partition sda-part1 of 536.9M",
        "format sda-part1 as fat32 with the label efi",
        "mount sda-part1 at /boot/efi",
        "add partition sda-part2 of the remaining 239.5G",
        "add partition sdb-part1 of the remaining 240G",
        "add RAID set md0 (raid-1) on sda-part2, sdb-part1",
        "add volume group vg0 on md0",
        "add volume vg0-root of 100G",
        "format vg0-root as ext4",
        "mount vg0-root at /",
    ]


def test_a_bios_machine_gets_no_efi_partition():
    machine = StorageLab().read()
    machine = replace(machine, storage=replace(machine.storage, boot_method="pxe"))

    assert not any("efi" in change.summary for change in storage.changes(spec_of(MIRROR), machine))


def test_every_write_of_a_layout_can_be_the_last_of_a_run():
    spec, expected = spec_of(MIRROR), shape(StorageLab(DISKS, MIRROR).read())
    for stop in range(1, 11):
        lab = StorageLab()
        lab.apply(spec, stop)

        assert [change.destructive for change in lab.changes(spec)] == [False] * (11 - stop)
        assert shape(lab.apply(spec)) == expected


@pytest.mark.parametrize(
    "layout", [None, {"type": "flat"}, {"type": "flat", "root_size": "100%", "root_device": "sda"}]
)
def test_the_default_layout_is_recognised(layout):
    assert StorageLab().summaries(layout) == []


@pytest.mark.parametrize("kind", ["lvm", "bcache", "blank"])
def test_a_layout_of_maas_takes_one_write_and_is_exported_as_such(kind):
    lab, spec = StorageLab(), spec_of({"type": kind})

    assert [(change.name, change.destructive) for change in lab.changes(spec)] == [("set-layout", True)]
    assert storage.changes(spec, machine := lab.apply(spec)) == ()
    assert storage_of(machine)["disk_layout"]["type"] == kind


def test_a_root_larger_than_the_boot_disk_is_built_although_maas_would_refuse_the_layout():
    machine = StorageLab(DISKS, {"type": "flat", "root_device": "sdc", "root_size": "1T"}).read()

    assert mounts(machine) == {"/boot/efi": "sda-part1", "/": "sdc-part1"}
    assert machine.storage.block(Place("sdc", 1)).size == 10**12 - 10**12 % 2**22


def test_the_cache_is_on_the_disk_that_the_pillar_names_in_the_mode_that_it_names():
    layout = {"type": "bcache", "cache_device": "sdc", "cache_mode": "writeback"}
    lab = StorageLab(DISKS, {**layout, "cache_mode": "writearound"}, layout)

    assert set(lab.read().storage.groups) == {
        Group("cache0", "cache", (Place("sdc", 1),)),
        Group("bcache0", "bcache", (Place("sda", 3),), cache_mode="writeback"),
    }


def test_a_custom_layout_boots_from_its_own_disk_and_leaves_the_first_one_alone():
    spec = spec_of({"type": "custom", "disk": {"sdc": whole("/"), "sdd": {"type": "physical"}}})
    lab = StorageLab()

    assert storage.used_disks(spec, lab.read()) == ("sdc",)
    machine = lab.apply(spec)
    assert (machine.boot_disk, mounts(machine)) == ("sdc", {"/boot/efi": "sdc-part1", "/": "sdc-part2"})


def test_a_choice_goes_by_serial_whatever_the_disks_are_called():
    layout = {"disk": {"data": {"match": {"model": "big", "size": "4T"}, **whole("/srv")}}}
    swapped = {**DISKS, "sdc": DISKS["sdd"], "sdd": DISKS["sdc"]}

    assert mounts(StorageLab(DISKS, layout).read())["/srv"] == "sdd"
    assert mounts(StorageLab(swapped, layout).read())["/srv"] == "sdc"


def test_a_broad_selector_leaves_disks_for_an_exact_one_and_for_the_system():
    disk = {"a": {"match": {"tag": "rotary"}, **whole("/a")}, "sdd": whole("/b")}
    disk["c"] = {"match": {"model": "FAST_ONE"}, **whole("/c")}
    disks = {**DISKS, "sda": {**DISKS["sda"], "serial": "S0"}}

    assert mounts(StorageLab(disks, {"disk": disk}).read()).items() >= {"/a": "sdc", "/b": "sdd", "/c": "sdb"}.items()


def test_without_a_type_only_the_named_disks_change():
    lab = StorageLab(DISKS, {"type": "lvm", "disk": {"sdb": whole("/keep"), **DATA["disk"]}})
    layout, before = {"disk": {"sdc": whole("/c"), "sdd": partitions("1T")}}, shape(lab.read())[1]

    assert lab.summaries(layout)[0] == "remove RAID set md1"
    after = shape(lab.apply(spec_of(layout)))[1]
    assert [after[name] == before[name] for name in ("sda", "sdb", "vgroot-lvroot")] == [True] * 3
    assert lab.summaries(layout) == []


@pytest.mark.parametrize(
    ("layout", "why"),
    [
        ({"type": "flat", "root_device": "sdz"}, r"no disk with the name sdz, only sda \(240G FAST ONE S3 ssd\), sdb"),
        ({"type": "flat", "root_size": "1T"}, "sda is too small for its partitions"),
        ({"type": "flat", "root_size": "1G"}, "MAAS needs 3GiB"),
        ({"type": "lvm", "volume_size": "1T"}, "vgroot is too small for its volumes"),
        ({"type": "flat", "disk": {"sda": whole("/a")}}, "none can be used twice"),
        ({"type": "flat", "disk": {"sdb": whole("/boot/efi")}}, "/boot/efi would be mounted twice"),
        ({"type": "bcache", "root_device": "sdb"}, "bcache needs a second disk"),
        ({"disk": {"sda": whole("/a")}}, "sda holds the system"),
        ({"disk": {"sdb": partitions("200G", "50G")}}, "they need 250G, which is 9.999G more"),
        ({"disk": {"sdb": whole("/a"), "b": {"match": {"serial": "S2"}, **whole("/b")}}}, "none can be used twice"),
        ({"disk": {"sdc": whole("/a")}}, "md1 is on sdc and also on sdd"),
        ({"disk": {"sdb": whole("/srv")}}, "MAAS has /srv on sdc, sdd already"),
        (
            {
                "type": "lvm",
                "disk": {"vg1": {"type": "lvm", "devices": ["sdb"], "volume": {"lvroot": {"size": "9G"}}}},
            },
            "are called lvroot",
        ),
    ],
)
def test_a_layout_that_cannot_be_built_says_why_and_gives_fio_no_disk(layout, why):
    machine, spec = StorageLab(DISKS, DATA).read(), spec_of(layout)

    with pytest.raises(PillarMismatch, match=why):
        storage.changes(spec, machine)
    assert storage.used_disks(spec, machine) == ()
    assert storage.not_in_pillar(spec, machine) == ("RAID set md1",)


def test_disks_that_no_serial_tells_apart_are_ambiguous_unless_all_are_taken():
    machine = StorageLab().read()
    devices = tuple(replace(disk, serial="") for disk in machine.storage.devices)
    machine = replace(machine, storage=replace(machine.storage, devices=devices))
    one, other = ({"match": {"size": "4T"}, **whole(mount)} for mount in ("/a", "/b"))

    with pytest.raises(PillarMismatch, match="a is ambiguous: sdc and sdd both fit"):
        storage.changes(spec_of({"disk": {"a": one}}), machine)
    assert len(storage.changes(spec_of({"disk": {"a": one, "b": other}}), machine)) == 4


def test_a_mismatch_fails_its_machine_before_any_write_to_its_disks():
    lab = Lab(rack(1, disk_layout=MIRROR))

    assert outcomes(lab.deploy()) == {"kvm01": "failed"}
    assert lab.writes() == ["create"]


def test_only_what_the_pillar_would_not_build_again_is_undescribed():
    machine = StorageLab(DISKS, MIRROR, DATA).read()

    assert storage.not_in_pillar(spec_of(MIRROR), machine) == ("RAID set md1",)
    assert storage.not_in_pillar(spec_of(None), machine) == ("RAID set md0", "RAID set md1")


def test_an_outline_needs_no_machine():
    expected = "set the custom storage layout, with 2 disks, RAID 1 md0, volume group vg0"

    assert storage.outline(spec_of(MIRROR)) == expected
    assert storage.outline(spec_of({"bootable_device": "sdb"})) == "set the boot disk"


def test_an_export_has_round_sizes_and_chooses_disks_by_serial():
    layout = {"type": "lvm", "root_size": "200G", "volume_size": 50, "disk": {"sdc": partitions("1T", "100%")}}

    assert storage_of(StorageLab().read()) == {"disk_layout": {"type": "flat"}}
    assert storage_of(StorageLab(DISKS, layout).read())["disk_layout"] == {
        "type": "lvm",
        "volume_group": "vgroot",
        "volume_name": "lvroot",
        "volume_size": "50GiB",
        "root_size": "200G",
        "bootable_device": {"serial": "S3"},
        "disk": {"sdc": {"type": "physical", "match": {"serial": "S4"}, **partitions("1T", "100%")}},
    }


def test_a_layout_without_a_root_cannot_be_exported():
    with pytest.raises(PillarMismatch, match="without a root file system"):
        storage_of(StorageLab(DISKS, {"type": "blank"}, DATA).read())


def test_the_lvm_layout_of_a_real_maas_is_recognised(shared):
    lines = (shared / "maas-recordings" / "storage.jsonl").read_text().splitlines()
    record = next(line["body"] for line in map(json.loads, lines) if line.get("note") == "lvm")
    found = {"architecture": record["architecture"], "boot_disk": "sda", "storage": parse_storage(record)}
    machine = Machine("abc123", "kvm01", Status.READY, "Ready", **found)

    assert storage.changes(spec_of({"type": "lvm"}), machine) == ()
    assert storage_of(machine) == {"disk_layout": {"type": "lvm", "volume_group": "vgroot", "volume_name": "lvroot"}}


def test_a_volume_group_may_have_the_name_of_the_raid_set_under_it():
    found = StorageLab(DISKS, MIRROR).read().storage
    groups = tuple(replace(group, name="md0") for group in found.groups)

    assert replace(found, groups=groups).disks_under("md0") == {"sda", "sdb"}


def test_a_round_size_is_shown_as_it_was_asked_for():
    assert StorageLab().summaries({"disk": {"sdb": partitions("8G", "500M")}}) == [
        "add partition sdb-part1 of 8G",
        "add partition sdb-part2 of 500M",
    ]
