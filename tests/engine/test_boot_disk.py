"""Moving the boot disk to one that is in use."""

import pytest

from tests.engine.test_disk_identity import admin, boot_serial, root_disks
from tests.engine.test_fio_disks import lab_with
from tests.engine.test_release import reimage

USES = {
    "raid": ("raids/", None, {"level": "raid-1", "block_devices": ["sdb", "sdc"]}),
    "volume group": ("volume-groups/", None, {"name": "vg", "block_devices": "sdb"}),
    "cache": ("bcache-cache-sets/", None, {"cache_device": "sdb"}),
    "file system": ("blockdevices/sdb/", "format", {"fstype": "xfs"}),
}
FLAT = {"type": "flat", "bootable_device": "sdb"}
CUSTOM = {"type": "custom", "disk": {"sdb": {"fs_type": "ext4", "mount": "/"}}}


def in_use(use, layout):
    lab = lab_with(layout, encrypted_disks=False)
    path, op, fields = USES[use]
    admin(lab, "POST", f"nodes/{lab.sim.machine('kvm01').system_id}/{path}", op, **fields)
    return lab


@pytest.mark.parametrize("layout", [FLAT, CUSTOM])
@pytest.mark.parametrize("use", USES)
def test_a_reimage_clears_the_disk_before_it_boots_from_it(use, layout):
    lab = in_use(use, layout)
    lab.person("admin", "deploy", "kvm01")
    lab.clock.sleep(700)

    assert (reimage(lab).ok, boot_serial(lab, "kvm01"), root_disks(lab)) == (True, "SDB", ["SDB"])


@pytest.mark.parametrize("use", USES)
def test_a_layout_with_no_type_does_not_take_a_disk_that_it_does_not_describe(use):
    lab = in_use(use, {"bootable_device": "sdb"})
    before = lab.writes()

    assert "sdb cannot become the boot disk" in lab.deploy().machines["kvm01"].reason
    assert lab.writes() == before
