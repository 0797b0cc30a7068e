"""A pillar that MAAS would build and then not deploy, against the simulator."""

import pytest

from tests.harness import Lab, held, mac, rack

BLANK = {"disk_layout": {"type": "blank"}}


def lab_with(**keys):
    hardware = {"*": {"disks": {"sda": "500G", "sdb": "500G"}}}
    return Lab(rack(1, **keys), machines={"kvm01": held(1, "Ready")}, hardware=hardware, images=["jammy", "esxi/8"])


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        (BLANK, "mounts nothing at /"),
        ({"disk_layout": {"bootable_device": "sdb"}}, "would boot from sdb, but its system would stay on sda"),
        ({"interfaces": {"eth0": {"mac": mac(1), "mode": "unconfigured"}}}, "no interface would have an address"),
    ],
)
def test_it_fails_before_anything_is_changed(keys, said):
    lab = lab_with(**keys)

    assert said in lab.deploy().machines["kvm01"].reason
    assert lab.writes() == []


def test_an_image_that_may_bring_its_own_layout_is_left_to_maas():
    lab = lab_with(distro_series="esxi/8", **BLANK)
    lab.deploy()

    assert "deploy" in lab.writes()
