import pytest

from tests.sim.builders import Node

MIB, DISK = 2**20, 500 * 10**9
EFI = (512 * MIB, "fat32 formatted filesystem mounted at /boot/efi")
ROOT = "ext4 formatted filesystem mounted at /"


@pytest.fixture
def node():
    return Node(disks={f"sd{letter}": "500G" for letter in "abcde"})


def parts(node, name):
    return [(part["size"], part["used_for"]) for part in node.named("blockdevice_set")[name]["partitions"]]


def virtual(node):
    return {name: (one["size"], one["used_for"]) for name, one in node.named("virtualblockdevice_set").items()}


def test_the_flat_layout_rounds_down_and_can_put_the_root_on_another_disk(node):
    node.act("set_storage_layout", storage_layout="flat", boot_size="1G", root_size="100G", root_device=2)

    assert parts(node, "sda") == [EFI, (952 * MIB, f"{ROOT}boot")]
    assert parts(node, "sdb") == [(99996401664, ROOT)]


def test_the_lvm_layout_loses_one_extent_and_takes_names_and_shares(node):
    node.act("set_storage_layout", storage_layout="lvm")
    assert parts(node, "sda") == [EFI, (499457720320, "LVM volume for vgroot")]
    assert virtual(node) == {"vgroot-lvroot": (499453526016, ROOT)}

    node.act("set_storage_layout", storage_layout="lvm", vg_name="vg", lv_name="os", root_size="100G", lv_size="50%")
    assert virtual(node) == {"vg-os": (49996103680, ROOT)}
    assert len(node.record["volume_groups"]) == 1


def test_the_bcache_layout_caches_on_the_smallest_ssd_whichever_is_asked_for():
    node = Node(disks={"sda": "500G", "sdb": "200G", "sdc": "100G"})
    node.act("set_storage_layout", storage_layout="bcache", cache_device=2, cache_no_part=True, cache_mode="writeback")

    (bcache,) = node.do("bcaches/", method="GET")
    assert (bcache["cache_set"]["cache_device"]["name"], bcache["cache_mode"]) == ("sdc", "writeback")
    assert parts(node, "sda") == [EFI, (1024 * MIB, f"{ROOT}boot"), (bcache["size"], "Backing device for bcache0")]
    node.do("blockdevices/sda/partition/sda-part2", "unmount")
    assert "cannot boot from a bcache volume" in node.refused("", "deploy")[1]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"storage_layout": "flat", "root_size": "9T"}, "Maximum size is 498926258176"),
        ({"storage_layout": "flat", "root_size": "1.5G"}, "Enter a valid value"),
        ({"storage_layout": "flat", "root_size": "300G", "boot_size": "300G"}, "larger than the available space"),
        ({"storage_layout": "flat", "root_size": "300G", "root_device": 2}, "not enough free space"),
        ({"storage_layout": "lvm", "lv_size": "100%"}, "not enough free space"),
        ({"storage_layout": "bcache"}, "available cache device"),
        ({"storage_layout": "zfs"}, "not a valid storage_layout"),
    ],
)
def test_a_layout_that_does_not_fit_is_refused_and_the_old_one_stays(fields, said):
    node = Node(disks={"sda": "500G", "sdb": {"size": "100G", "tags": "rotary"}})

    status, text = node.refused("", "set_storage_layout", **fields)

    assert status == 400
    assert said in text


@pytest.mark.parametrize(("level", "disks", "superblocks"), [(0, 4, 4), (1, 1, 1), (5, 3, 1), (6, 2, 1), (10, 2, 1)])
def test_a_raid_of_four_disks_has_its_levels_size(node, level, disks, superblocks):
    raid = node.do("raids/", level=f"raid-{level}", block_devices=[2, 3, 4, 5])

    assert virtual(node) == {"md0": (disks * DISK - superblocks * 128 * 1024, "Unused")}
    assert [one["id"] for one in node.record["raids"]] == [raid["id"]]


def test_lvm_on_a_mirror_with_the_boot_disk_deploys_and_comes_apart_in_order(node):
    node.act("set_storage_layout", storage_layout="blank")
    assert "Mount the root" in node.refused("", "deploy")[1]
    node.do("raids/", name="md0", level="raid-1", block_devices=["sda", "sdb"], spare_devices="sdc")
    assert parts(node, "sdc") == [(499994591232, "Spare raid-1 device for md0")]
    node.do("volume-groups/", name="vg0", block_devices="md0")
    root = node.do("volume-group/vg0/", "create_logical_volume", name="root", size="20G")["id"]
    node.do(f"blockdevices/{root}/", "format", fstype="ext4")
    node.do(f"blockdevices/{root}/", "mount", mount_point="/")
    node.act("deploy")
    assert node.refused("raid/md0/", method="DELETE")[0] == 409
    node.act("release")
    assert virtual(node)["vg0-root"] == (19998441472, ROOT)

    assert "has logical volumes" in node.refused("volume-group/vg0/", method="DELETE")[1]
    assert "part of a volume group" in node.refused("blockdevices/md0/", method="DELETE")[1]
    node.do("volume-group/vg0/", "delete_logical_volume", id=root)
    node.do("volume-group/vg0/", method="DELETE")
    node.do("blockdevices/md0/", method="DELETE")
    assert (virtual(node), node.record["raids"], parts(node, "sda")) == ({}, [], [(499994591232, "Unused")])


def test_a_cache_set_can_be_deleted_once_its_bcache_is(node):
    node.do("bcache-cache-sets/", cache_device="sdb")
    node.do("bcaches/", cache_set="cache0", backing_device="sdc", cache_mode="writearound")
    assert virtual(node) == {"bcache0": (DISK, "Unused")}
    assert "in use" in node.refused("bcache-cache-set/cache0/", method="DELETE")[1]

    node.do("bcache/bcache0/", method="DELETE")
    node.do("bcache-cache-set/cache0/", method="DELETE")
    assert node.named("blockdevice_set")["sdb"]["used_for"] == "Unused"


def test_partitions_repeat_and_are_renumbered_when_one_is_deleted(node):
    made = [node.do("blockdevices/sdb/partitions/", size="10G") for _ in range(2)]
    node.do(f"blockdevices/sdb/partition/{made[0]['id']}", method="DELETE")

    (left,) = node.do("blockdevices/sdb/partitions/", method="GET")
    assert (left["id"], left["size"], left["path"]) == (made[1]["id"], 9999220736, "/dev/disk/by-dname/sdb-part1")


def test_what_is_formatted_while_allocated_is_undone_by_the_release(node):
    before = node.record["blockdevice_set"]
    node.act("allocate")
    node.do("blockdevices/sdb/", "format", fstype="swap")
    assert node.do("blockdevices/sdb/", "mount")["filesystem"]["mount_point"] == "none"
    node.do("blockdevices/sda/partition/sda-part2", "unmount")
    assert node.do("blockdevices/sda/partition/sda-part2", "unformat")["filesystem"] is None
    assert node.refused("blockdevices/sdc/partitions/")[0] == 409

    node.act("release")
    assert node.record["blockdevice_set"] == before


@pytest.mark.parametrize(
    ("path", "op", "fields", "said"),
    [
        ("blockdevices/sda/partitions/", None, {"size": "1G"}, "not enough free space"),
        ("blockdevices/sda/", "format", {"fstype": "ext4"}, "with a partition table"),
        ("blockdevices/sdb/", "format", {"fstype": "ext4"}, "filesystem type of lvm-pv"),
        ("blockdevices/sdc/", "mount", {"mount_point": "/srv"}, "unformatted"),
        ("blockdevices/sda/partition/1", "mount", {"mount_point": "/"}, "already mounted at /"),
        ("blockdevices/sda/partition/1", "unformat", {}, "is mounted"),
        ("blockdevices/lv0/partitions/", None, {}, "on a logical volume"),
        ("blockdevices/lv0/", "set_boot_disk", {}, "virtual block device"),
        ("raids/", None, {"level": "raid-5", "block_devices": [3, 4]}, "at least 3 raid devices"),
        ("raids/", None, {"level": "raid-1", "block_devices": [2, 3]}, "2 is not one of"),
        ("raids/", None, {"level": "raid-1", "block_devices": [3, 4], "name": "sda"}, "Name already exists"),
        ("volume-group/vg0/", "create_logical_volume", {"name": "lv0", "size": "1G"}, "Name already exists"),
        ("volume-group/vg0/", "create_logical_volume", {"name": "lv1", "size": "9T"}, "equal to 479996149760"),
    ],
)
def test_a_refused_change_says_why_and_changes_nothing(node, path, op, fields, said):
    node.do("volume-groups/", name="vg0", block_devices=2)
    node.do("volume-group/vg0/", "create_logical_volume", name="lv0", size="20G")

    status, text = node.refused(path, op, **fields)

    assert status == 400
    assert said in text


def test_a_layout_goes_on_the_boot_disk_which_cannot_be_formatted_whole(node):
    assert node.do("blockdevices/sdb/", "set_boot_disk") == "OK"
    assert "directly on the boot disk" in node.refused("blockdevices/sdb/", "format", fstype="ext4")[1]

    node.act("set_storage_layout", storage_layout="flat")
    assert (parts(node, "sda"), parts(node, "sdb")) == ([], [EFI, (499457720320, ROOT)])


def test_sda_can_move_and_a_machine_that_is_created_again_boots_from_the_new_one():
    node = Node(disks={"sda": {"serial": "A"}, "sdb": {"serial": "B"}}, renames=[{}, {"sda": "sdb", "sdb": "sda"}])
    node.act("commission")
    assert [node.record["boot_disk"][key] for key in ("name", "serial")] == ["sdb", "A"]

    node.harness.act("n1", method="DELETE")
    node.enlist()
    assert [node.record["boot_disk"][key] for key in ("name", "serial")] == ["sda", "B"]
