"""The writes that give a machine the pillar's network, against the simulator."""

from dataclasses import replace

import pytest

from maasflow.decide.network import changes, not_in_pillar, outline
from maasflow.model.errors import PillarMismatch
from maasflow.model.topology import Topology
from maasflow.pillar.export.machines import network_of
from tests.decide.network_builders import NetworkLab, nic, spec_of
from tests.harness import outcomes
from tests.sites.network import nic_mac

STATIC = {"mode": "static", "ip": "192.0.2.50"}
BONDED = {
    "a": nic(1),
    "b": nic(0),
    "bond0": {"type": "bond", "parents": ["a", "b"], "bond_mode": "lacp", "mtu": 9000, **STATIC},
    "san": {"type": "vlan", "parent": "bond0", "vid": 100},
}


def settle(lab, interfaces=None, **keys):
    spec = spec_of(interfaces, **keys)
    summaries = lab.apply(spec)
    assert lab.changes(spec) == ()
    return summaries


def test_a_bond_takes_the_mac_that_boots_and_its_vlan_interface_the_one_ipv4_subnet():
    assert settle(NetworkLab(), BONDED) == [
        "unlink eth0: auto on 192.0.2.0/24",
        "create bond bond0 on eth1, eth0: the untagged VLAN of fabric-0, MAC 52:54:00:00:00:01, MTU 9000, "
        "bond_mode 802.3ad",
        "create VLAN interface bond0.100 on bond0: VLAN 100 of fabric-0",
        "link bond0: static 192.0.2.50 on 192.0.2.0/24",
        "link bond0.100: auto on 198.51.100.0/25",
    ]


def test_a_pillar_without_interfaces_leaves_the_network_alone():
    assert NetworkLab(BONDED).changes(spec_of()) == ()


def test_the_older_form_without_a_mac_of_its_own_addresses_the_nic_that_boots():
    lab = NetworkLab()
    spec = spec_of(interface={"ip": "192.0.2.50", "gateway": "192.0.2.1"})
    lab.apply(replace(spec, interfaces=(replace(spec.interfaces[0], mac=None),)))
    assert lab.snapshot()["eth0"]["links"] == [("static", "192.0.2.0/24", "192.0.2.50", True)]


def test_nics_swap_names_by_way_of_a_spare_one():
    assert settle(NetworkLab(), {"a": nic(0, name="eth1"), "b": nic(1, name="eth0", links=[])}) == [
        "rename eth0 to enx525400000001",
        "rename eth1 to eth0",
        "rename enx525400000001 to eth1",
    ]


def test_a_nic_that_is_not_mentioned_gives_up_only_a_name_or_an_address_that_another_is_given():
    lab = NetworkLab({"b": nic(1, links=[STATIC, {"mode": "dhcp"}])})

    settle(lab, {"a": nic(0, name="eth1", **STATIC)})

    assert lab["eth1"].mac == nic_mac(1, 0)
    assert [link.mode for link in lab["enx025400000001"].links] == ["dhcp"]


def test_a_nic_moves_to_its_subnets_vlan_before_it_is_linked():
    assert settle(NetworkLab(), {"a": nic(2, subnet="backup")}) == [
        "set eth2: the untagged VLAN of back",
        "link eth2: auto on 203.0.113.0/25",
    ]


def test_a_vlan_interfaces_subnet_says_which_fabric_its_parent_is_in():
    lab = NetworkLab()
    settle(lab, {"a": nic(2), "v": {"type": "vlan", "parent": "a", "vid": 100, "subnet": "replicas"}})
    assert [lab.snapshot()[name]["vlan"] for name in ("eth2", "eth2.100")] == [("back", 0), ("back", 100)]


def test_settings_change_in_place_and_tags_are_only_added():
    lab = NetworkLab(BONDED)
    lab.by_hand("PUT", "bond0", tags="theirs")
    bond = BONDED["bond0"] | {"mtu": 1500, "miimon": 0, "tags": ["ours"]}
    assert settle(lab, BONDED | {"bond0": bond}) == ["set bond0: MTU 1500, tags theirs ours, bond_miimon 0"]


def test_the_default_route_moves_without_a_new_link_and_the_last_link_that_asks_has_it():
    first, second = nic(0, gateway="192.0.2.1"), nic(1, subnet="backup")
    lab = NetworkLab({"a": first, "b": second})
    summaries = settle(lab, {"a": first, "b": second | {"gateway": "203.0.113.1"}})
    assert summaries == ["set the default route by eth1 on 203.0.113.0/25"]


def test_an_address_that_maas_picks_is_picked_last_and_then_kept():
    picked, given = nic(1, mode="static", subnet="backup"), nic(2, mode="static", ip="203.0.113.2")
    assert settle(NetworkLab(), {"a": picked, "b": given})[2:] == [
        "link eth2: static 203.0.113.2 on 203.0.113.0/25",
        "link eth1: static on 203.0.113.0/25",
    ]


def test_dhcp_is_linked_after_an_address_that_would_end_it():
    assert settle(NetworkLab({"a": nic(1, mode="dhcp")}), {"a": nic(1, links=[{"mode": "dhcp"}, STATIC])}) == [
        "unlink eth1: dhcp on 192.0.2.0/24",
        "link eth1: static 192.0.2.50 on 192.0.2.0/24",
        "link eth1: dhcp on 192.0.2.0/24",
    ]


def test_a_disabled_nic_is_enabled_for_its_link():
    lab = NetworkLab()
    lab.by_hand("PUT", "eth1", enabled="false")
    assert settle(lab, {"b": nic(1, mode="dhcp")}) == ["set eth1: enabled", "link eth1: dhcp on 192.0.2.0/24"]


def test_a_bond_that_the_pillar_does_not_describe_goes_only_when_it_is_in_the_way():
    lab = NetworkLab(BONDED)
    beside, instead = spec_of({"a": nic(0, links=[]), "c": nic(2, links=[])}), spec_of({"a": nic(0)})

    assert lab.changes(beside) == ()
    assert [(change.summary, change.destructive) for change in lab.changes(instead)] == [
        ("remove VLAN interface bond0.100", True),
        ("remove bond bond0", True),
        ("link eth0: auto on 192.0.2.0/24", False),
    ]
    assert not_in_pillar(beside, lab.machine) == not_in_pillar(spec_of(), lab.machine) == ("bond0", "bond0.100")
    assert not_in_pillar(spec_of(BONDED), lab.machine) == ()


def test_a_vlan_interface_keeps_a_name_that_a_person_gave_it():
    lab = NetworkLab()
    lab.by_hand("POST", None, "create_vlan", parent=lab["eth1"].id, vlan=lab.vlan_id("fabric-0", 100), name="san")
    summaries = settle(lab, {"a": nic(1), "v": {"type": "vlan", "parent": "a", "vid": 100}})
    assert summaries == ["link san: auto on 198.51.100.0/25"]


def test_a_vlan_interfaces_name_is_cut_to_what_the_kernel_allows():
    lab = NetworkLab({"a": nic(1, name="enp129s0f1np1"), "v": {"type": "vlan", "parent": "a", "vid": 100}})
    assert lab["p129s0f1np1.100"].parents == ("enp129s0f1np1",)


def test_a_fabric_that_is_newer_than_the_topology_is_no_obstacle():
    assert changes(spec_of({"a": nic(1, mode="unconfigured")}), NetworkLab().machine, Topology()) == ()


def test_an_auto_link_needs_its_subnet_named_when_the_vlan_has_not_exactly_one():
    lab = NetworkLab()
    with pytest.raises(
        PillarMismatch, match="a: mode auto needs one subnet, and the untagged VLAN of fabric-0 has none"
    ):
        changes(spec_of({"a": nic(1)}), lab.machine, replace(lab.topology, subnets=()))


def tagged(**keys):
    return {"type": "vlan", "parent": "a", "vid": 100, **keys}


@pytest.mark.parametrize(
    ("interfaces", "why"),
    [
        ({"a": nic(7)}, "a: no NIC has the MAC 1a:54:00:00:00:01; MAAS found eth0 52:54:00:00:00:01, eth1 "),
        ({"a": nic(0, subnet="nowhere")}, "a: MAAS has no subnet nowhere"),
        ({"a": nic(0, mode="static", ip="2001:db8:9::1")}, "a: no subnet in MAAS holds 2001:db8:9::1"),
        ({"a": nic(0, subnet="backup", **STATIC)}, "a: 192.0.2.50 is outside its subnet, 203.0.113.0/25"),
        ({"a": nic(0, gateway="192.0.2.9")}, "the gateway_ip of 192.0.2.0/24, which has 192.0.2.1"),
        ({"a": nic(0, vlan="nowhere")}, "a: MAAS has no VLAN with name nowhere"),
        ({"a": nic(0, vlan={"vid": 100})}, "a: 2 VLANs fit"),
        ({"a": nic(0, links=[STATIC, {"subnet": "backup"}])}, "must be on one VLAN"),
        ({"a": nic(0), "v": tagged(vid=7)}, "v: fabric-0 has no VLAN 7"),
        ({"a": nic(0), "v": tagged(subnet="tenants")}, "v has the tag 100, but its subnet or vlan is on VLAN 200"),
        ({"a": nic(0, **STATIC), "v": tagged(subnet="replicas")}, "must be in one fabric"),
        ({"a": nic(0, mtu=1500), "v": tagged(mtu=9000)}, "v: its MTU, 9000, is above the 1500 of a"),
        ({"a": nic(0), "v": tagged(), "b": nic(1, name="eth0.100")}, "would both be called eth0.100"),
    ],
)
def test_what_cannot_be_done_is_an_error_that_says_why(interfaces, why):
    with pytest.raises(PillarMismatch, match=why):
        NetworkLab().changes(spec_of(interfaces))


def test_the_outline_names_what_will_be_built():
    assert outline(spec_of(BONDED)) == (
        "configure the network: 2 NICs, bond bond0, VLAN interface for VLAN 100, 192.0.2.50"
    )


def test_a_deployed_machine_with_its_leased_addresses_has_not_drifted():
    interfaces = BONDED | {"c": nic(2, mode="dhcp")}
    lab = NetworkLab()
    lab.harness.definitions["kvm01"]["interfaces"] = interfaces

    assert outcomes(lab.harness.deploy()) == {"kvm01": "reached"}

    assert lab.harness.status("kvm01") == "Deployed"
    assert lab.changes(spec_of(interfaces)) == ()
    assert network_of(lab.machine, lab.topology)["interfaces"]["bond0.100"] == {
        "type": "vlan",
        "parent": "bond0",
        "vid": 100,
        "mode": "auto",
        "subnet": "198.51.100.0/25",
    }


def test_an_export_leaves_out_what_a_pillar_cannot_say_and_still_matches():
    lab = NetworkLab()
    lab.by_hand("PUT", "eth3", name="a-name-that-is-too-long")
    lab.by_hand("POST", None, "create_bridge", name="a-bridge-with-a-long-name", parent=lab["eth2"].id)

    spec = spec_of(**network_of(lab.machine, lab.topology))

    assert (lab.changes(spec), not_in_pillar(spec, lab.machine)) == ((), ("a-bridge-with-a-long-name",))


def test_a_machine_that_was_never_commissioned_has_no_network_to_export():
    machine = NetworkLab().machine
    bare = replace(machine, network=(replace(machine.network[0], links=(), vlan=None),))
    assert network_of(bare, Topology()) == {}
