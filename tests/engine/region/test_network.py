"""Fabrics, VLANs, subnets, ranges and devices, against the simulator."""

import pytest

from tests.engine.region.builders import RegionLab
from tests.harness import held, mac

CIDR = "198.51.100.0/24"
SWITCH = "52:54:00:dd:00:01"


def span(first, last, kind="dynamic"):
    return {"start": f"198.51.100.{first}", "end": f"198.51.100.{last}", "type": kind}


def subnet(*spans, **keys):
    return {"subnets": {"lan": {"cidr": CIDR, "ipranges": dict(enumerate(spans)), **keys}}}


def site(vlans, *spans):
    return {"fabrics": {"site": {"vlans": vlans}}, **subnet(*spans, fabric="site")}


def switch(address, **keys):
    return {"devices": {"switch": {"mac": SWITCH, "interface": {"ip_address": address}, **keys}}}


def test_dhcp_comes_after_its_range_and_a_relay_after_its_vlan():
    lab = RegionLab()

    changes = lab.reach(site({20: {"relay": 0}, 0: {"dhcp": True, "primary_rack": "rack1.maas"}}, span(200, 250)))

    assert [change.split()[0] for change in changes] == ["fabric", "VLAN", "subnet", "range", "VLAN", "VLAN"]
    untagged, relayed = lab.get("fabrics/site/")["vlans"]
    assert (untagged["dhcp_on"], relayed["relay_vlan"]["id"]) == (True, untagged["id"])


def test_the_fabric_that_holds_a_subnet_gets_the_name():
    lab = RegionLab(subnets=[CIDR])
    before = [fabric["id"] for fabric in lab.get("fabrics/")]
    old = lab.get(f"subnets/cidr:{CIDR}/")["vlan"]["fabric"]

    changes = lab.reach(site({10: {"mtu": 9000}}))

    assert changes[0] == f"fabric {old}: change name from {old} to site"
    assert [fabric["id"] for fabric in lab.get("fabrics/")] == before


def test_a_fabric_that_the_pillar_names_keeps_its_name():
    lab = RegionLab()
    lab.reach(site({}))

    lab.reach({"fabrics": {"site": {}, "other": {}}, **subnet(fabric="other")})

    assert {"site", "other"} <= {fabric["name"] for fabric in lab.get("fabrics/")}


def test_a_write_only_field_is_not_compared():
    lab = RegionLab()
    lab.reach(site({0: {"name": "vlan 0", "description": "PXE"}}))

    assert lab.reach(site({0: {"name": "other", "description": "changed"}})) == []


def test_an_update_of_a_subnet_repeats_the_booleans_that_maas_would_reset():
    lab = RegionLab()
    lab.ask("POST", "subnets/", cidr=CIDR)

    assert lab.reach(subnet(gateway_ip="198.51.100.1")) == [
        f"subnet {CIDR}: change gateway_ip from (none) to 198.51.100.1"
    ]
    assert lab.sim.writes[-1].params.keys() == {"gateway_ip", "managed", "allow_dns", "allow_proxy"}


def test_ranges_shrink_before_their_neighbours_grow():
    lab = RegionLab()
    lab.reach(subnet(span(10, 100, "reserved"), span(101, 200)))

    changes = lab.reach(subnet(span(50, 200), span(10, 49, "reserved")))

    assert [change.partition(": ")[2] for change in changes] == [
        "change end from 198.51.100.100 to 198.51.100.49",
        "change start from 198.51.100.101 to 198.51.100.50",
    ]


@pytest.mark.parametrize(
    ("sections", "why"),
    [
        (subnet(span(90, 110, "reserved")), "overlaps the dynamic range 198.51.100.100 to 198.51.100.150"),
        (subnet(fabric="sight"), 'Did you mean "site"?'),
        (site({0: {"primary_rack": "rack9"}}), "no rack controller rack9. It has: rack1."),
        (site({0: {"relay": 77}}), "has VLAN 77 of fabric site"),
        (site({10: {}, 0: {"relay": 10}}), "add dhcp: false"),
        ({"devices": {"switch": {"mac": "52:54:00:dd:00:02"}}}, f"In MAAS it has {SWITCH}, not"),
        ({"devices": {"router": {"mac": SWITCH}}}, "belongs to device switch"),
        (switch("203.0.113.9"), "in no subnet"),
        (switch(None, interface={"mode": "dhcp"}), "static address 198.51.100.9"),
    ],
)
def test_what_cannot_be_done_is_an_error_and_sends_nothing(sections, why):
    lab = RegionLab()
    lab.reach(site({0: {"dhcp": True}, 10: {}}, span(100, 150)) | switch("198.51.100.9"))
    writes = len(lab.sim.writes)

    result = lab.converge(sections)

    assert result.errors == lab.plan(sections).errors
    assert [why in words for _, words in result.errors] == [True]
    assert len(lab.sim.writes) == writes


def test_a_device_moves_to_another_vlan_without_being_deleted():
    lab = RegionLab()
    lab.reach(subnet() | switch("198.51.100.9"))
    [before] = lab.get("devices/")

    lab.reach({"subnets": {"203.0.113.0/24": {"vlan": 30}}} | switch("203.0.113.9"))

    [after] = lab.get("devices/")
    assert (after["system_id"], after["ip_addresses"]) == (before["system_id"], ["203.0.113.9"])


def test_a_device_with_a_machines_mac_is_refused_and_the_machine_stays():
    lab = RegionLab(machines={"kvm01": held(1, "Deployed")})

    result = lab.converge(subnet() | switch("198.51.100.9", mac=mac(1)))

    assert "already in use on kvm01" in dict(result.errors)["device switch"]
    assert [write.path for write in lab.sim.writes] == ["subnets/", "devices/"]


def test_dhcp_is_exported_with_its_racks_and_rebuilt():
    racks = {"rack1": {}, "rack2": {}}
    lab, empty = RegionLab(racks=racks), RegionLab(racks=racks)
    served = {"dhcp": True, "primary_rack": "rack2", "secondary_rack": "rack1"}
    lab.reach(site({0: served}, span(100, 150)))

    empty.reach(lab.export())

    assert empty.export()["fabrics"]["site"] == {"vlans": {"0": served}}


def test_dhcp_stays_on_when_the_relay_that_replaces_it_cannot_be_set():
    lab = RegionLab()
    pillar = {"fabrics": {"fabric-0": {"vlans": {0: {"dhcp": False, "relay": {"fabric": "cor", "vid": 0}}}}}}
    assert lab.get("fabrics/0/vlans/0/")["dhcp_on"]

    result = lab.converge(pillar)

    assert (lab.get("fabrics/0/vlans/0/")["dhcp_on"], len(result.errors)) == (True, 1)
