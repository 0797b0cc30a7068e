"""Which disks a test, the boot loader and the installer get."""

import pytest

from tests.sim.builders import Node


@pytest.fixture
def node():
    return Node(disks={name: {"size": "500G", "serial": name.upper()} for name in ("sda", "sdb", "sdc")})


def tag(node, *disks):
    for disk in disks:
        node.do(f"blockdevices/{disk}/", "add_tag", tag="chosen")


def fio(node, **fields):
    status, body = node.harness.act("n1", "commission", testing_scripts="fio", **fields)
    node.harness.wait()
    return node.harness.sim.box("n1").wiped if status == 200 else body


def test_a_list_of_disks_is_refused(node):
    said = "Select a valid choice. sda,sdb is not one of the available choices."

    assert fio(node, fio_storage="sda,sdb", skip_storage=1) == {"fio_storage": [said]}


@pytest.mark.parametrize(
    ("choice", "wiped"),
    [("chosen", ["sda", "sdc"]), ("2", ["sdb"]), ("SDB", ["sdb"]), (["sda", "sdb"], ["sdb"])],
)
def test_one_choice_selects_the_disks(node, choice, wiped):
    tag(node, "sda", "sdc")

    assert fio(node, fio_storage=choice, skip_storage=1) == wiped


def test_without_skip_storage_every_disk_is_tested_and_loses_its_added_tags(node):
    tag(node, "sda")

    assert fio(node, fio_storage="chosen") == ["sda", "sdb", "sdc"]
    assert "chosen" not in node.named("blockdevice_set")["sda"]["tags"]


@pytest.mark.parametrize(
    ("path", "fields", "holder"),
    [
        ("raids/", {"level": "raid-1", "block_devices": ["sdb", "sdc"]}, "RAID 'md0'"),
        ("volume-groups/", {"name": "vg", "block_devices": "sdb"}, "volume group 'vg'"),
        ("bcache-cache-sets/", {"cache_device": "sdb"}, "cache set 'cache0'"),
    ],
)
def test_a_whole_member_cannot_become_the_boot_disk(node, path, fields, holder):
    node.do(path, **fields)

    said = f"Cannot be set as the boot disk; already in-use in {holder}."
    assert node.send("blockdevices/sdb/", "set_boot_disk") == (400, {"boot_disk": [said]})


def test_a_disk_that_is_formatted_whole_loses_its_file_system_when_it_becomes_the_boot_disk(node):
    node.do("blockdevices/sdb/", "format", fstype="xfs")
    node.do("blockdevices/sdb/", "set_boot_disk")

    assert node.named("blockdevice_set")["sdb"]["filesystem"] is None


@pytest.mark.parametrize(
    ("op", "fields"),
    [
        ("format", {"fstype": "tmpfs"}),
        ("format", {"fstype": "xfs", "label": "x" * 256}),
        ("mount", {"mount_point": "/" + "x" * 255}),
        ("mount", {"mount_point": "/srv", "mount_options": "x" * 256}),
    ],
)
def test_a_file_system_that_maas_cannot_store_is_refused(node, op, fields):
    node.do("blockdevices/sdb/", "format", fstype="xfs")

    assert node.send("blockdevices/sdb/", op, **fields)[0] == 400


def test_a_deployment_wipes_the_superblock_of_disks_that_the_layout_does_not_use(node):
    node.act("deploy")
    node.harness.wait()

    assert node.harness.sim.box("n1").superblocks_wiped == {"SDA", "SDB", "SDC"}
