"""A pillar that MAAS would build and then not deploy, against the simulator."""

import pytest

from tests.harness import Lab, held, mac, rack

BLANK = {"disk_layout": {"type": "blank"}}
IMAGES = ["jammy", "esxi/8", "centos/8", "rhel/9"]


def with_data_disk(series="jammy", **disk):
    layout = {"type": "flat", "disk": {"sdb": {"fs_type": "xfs", "mount": "/srv", **disk}}}
    return {"distro_series": series, "disk_layout": layout}


def lab_with(**keys):
    hardware = {"*": {"disks": {"sda": "500G", "sdb": {"size": "500G", "tags": ["ssd"]}}}}
    return Lab(rack(1, **keys), machines={"kvm01": held(1, "Ready")}, hardware=hardware, images=IMAGES)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        (BLANK, "mounts nothing at /"),
        (BLANK | {"distro_series": "rhel/9"}, "mounts nothing at /"),
        ({"disk_layout": {"type": "bcache"}, "distro_series": "rhel/9"}, "does not deploy rhel/9 with bcache"),
        (with_data_disk("rhel/9", fs_type="zfsroot"), "does not deploy rhel/9 with zfsroot"),
        (with_data_disk("centos/8", fs_type="btrfs"), "does not deploy centos/8 with btrfs"),
        (with_data_disk(label="x" * 256), "the label of sdb is longer"),
        (with_data_disk(mount="/" + "x" * 255), "the mount point of sdb is longer"),
        (with_data_disk(mount_options="x" * 256), "the list of mount options of sdb is longer"),
        ({"disk_layout": {"bootable_device": "sdb"}}, "would boot from sdb, but its system would stay on sda"),
        ({"interfaces": {"eth0": {"mac": mac(1), "mode": "unconfigured"}}}, "no interface would have an address"),
    ],
)
def test_it_fails_before_anything_is_changed(keys, said):
    lab = lab_with(**keys)

    assert said in lab.deploy().machines["kvm01"].reason
    assert lab.writes() == []


@pytest.mark.parametrize("keys", [BLANK | {"distro_series": "esxi/8"}, with_data_disk("rhel/9", fs_type="btrfs")])
def test_a_layout_that_maas_accepts_for_its_image_is_deployed(keys):
    assert lab_with(**keys).deploy().ok
