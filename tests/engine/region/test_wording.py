"""How the region's changes read, and which of them are marked destructive."""

import pytest

from tests.engine.region.builders import RegionLab

CIDR = "198.51.100.0/24"


def lan(**keys):
    return {"subnets": {"lan": {"cidr": CIDR, "fabric": "fabric-0", **keys}}}


def selecting(*arches):
    return {"boot_sources_selections": {"noble": {"release": "noble", "arches": list(arches)}}}


def test_a_summary_does_not_repeat_its_target():
    lab, span = RegionLab(), {"start": "198.51.100.10", "end": "198.51.100.20"}

    assert lab.reach({**lan(vlan=7, iprange=span), "dhcp_snippets": {"a": {"value": "# a", "subnet": "lan"}}}) == [
        "VLAN 7 of fabric fabric-0: create",
        f"subnet {CIDR}: create with VLAN 7 of fabric fabric-0",
        f"range 198.51.100.10 to 198.51.100.20 of subnet {CIDR}: create with type dynamic",
        f"DHCP snippet a: create with value # a, subnet {CIDR}",
    ]
    assert lab.reach(lan(vlan=0)) == [f"subnet {CIDR}: change VLAN from 7 of fabric fabric-0 to 0 of fabric fabric-0"]


@pytest.mark.parametrize(
    ("before", "after", "destructive"),
    [
        ({}, {"domain": "example.com"}, True),
        ({}, {"fabrics": {"fabric-0": {"vlans": {0: {"dhcp": False}}}}}, True),
        (lan(vlan=7), lan(vlan=0), True),
        (selecting("amd64", "arm64"), selecting("amd64"), True),
        ({}, selecting("amd64", "arm64"), False),
        (lan(), lan(description="offices"), False),
        ({}, {"fabrics": {"fabric-0": {"vlans": {0: {"mtu": 9000}}}}}, False),
    ],
)
def test_a_change_that_takes_something_from_machines_in_use_is_destructive(before, after, destructive):
    lab = RegionLab()
    lab.reach(before)

    assert lab.plan(after).changes[0].destructive is destructive
