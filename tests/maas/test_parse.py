"""Interfaces as real MAAS writes them."""

import json

import pytest

from maasflow.maas.parse import parse_network
from maasflow.model.interfaces import Interface, Link
from maasflow.model.network import BondOptions, BridgeOptions, LinkMode


def test_recorded_interfaces_are_read(shared):
    lines = (shared / "maas-recordings" / "network.jsonl").read_text().splitlines()
    replies = {step.get("note"): step.get("body") for step in map(json.loads, lines)}

    network = {each.name: each for each in parse_network(replies["list, Deployed"], {"ipv4": {"link_id": 22}})}

    assert network["bond0"].bond == BondOptions("802.3ad", "fast", "layer2", 100, 0, 0, 1)
    assert network["br0"].bridge == BridgeOptions("standard", False, 15)
    assert network["br0"].links == (Link(22, LinkMode.STATIC, "10.0.0.0/22", "10.0.0.60", is_gateway=True),)
    assert (network["data0"].mtu, network["data0"].links) == (9000, (Link(16, LinkMode.AUTO, "10.0.0.0/22"),))
    assert (network["myvlan"].parents, network["myvlan"].vid) == (("bond0",), 100)


@pytest.mark.parametrize("nothing", [None, "", [], {}])
def test_empty_fields_and_unknown_kinds_are_ignored(nothing):
    fields = dict.fromkeys(("params", "vlan", "links", "tags", "parents", "mac_address", "enabled"), nothing)
    records = [{"id": 4, "name": "eth0", "type": "physical", **fields}, {"id": 5, "type": "alias"}]
    assert parse_network(records, nothing) == (Interface(4, "eth0"),)
