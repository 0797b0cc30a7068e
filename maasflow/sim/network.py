"""Fabrics, VLANs, subnets and interfaces, and their API records."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from ipaddress import ip_address, ip_network
from itertools import chain

from maasflow.sim.http import API, Record, Refusal
from maasflow.sim.scenario import Nic

RACK = "rack01"
DEFAULT_SUBNET = "192.0.2.0/24"
_BUILT_IN_RANGE = 0xFFFF_FFFF


@dataclass(eq=False)
class Fabric:
    """A set of switches."""

    id: int
    name: str
    class_type: str | None = None


@dataclass(eq=False)
class Vlan:
    """A VLAN on a fabric."""

    id: int
    fabric: Fabric
    vid: int = 0
    name: str = "untagged"
    mtu: int = 1500
    dhcp_on: bool = False
    primary_rack: str | None = None
    space: str = "undefined"
    secondary_rack: str | None = None
    relay: Vlan | None = None


@dataclass(eq=False)
class IpRange:
    """Addresses that MAAS leases by DHCP (dynamic) or leaves alone (reserved), both ends included."""

    id: int
    type: str
    start: str
    end: str
    comment: str = ""
    user: str | None = None

    def __contains__(self, address: str) -> bool:
        return int(ip_address(self.start)) <= int(ip_address(address)) <= int(ip_address(self.end))


@dataclass(eq=False)
class Subnet:
    """A subnet, and the addresses in use on it. An `endless` one, when full, serves machines without an address."""

    id: int
    cidr: str
    name: str
    vlan: Vlan
    gateway_ip: str | None = None
    dns_servers: list[str] = field(default_factory=list)
    description: str = ""
    endless: bool = False
    used: set[str] = field(default_factory=set)
    ranges: list[IpRange] = field(default_factory=list)
    _next: int = 1
    allow_dns: bool = True
    allow_proxy: bool = True
    managed: bool = True
    disabled_boot_architectures: list[str] = field(default_factory=list)

    @property
    def all_ranges(self) -> list[IpRange]:
        """Its ranges, and the unlisted one that MAAS itself reserves at the start of an IPv6 /64."""
        network = ip_network(self.cidr)
        if (network.version, network.prefixlen) != (6, 64):
            return self.ranges
        return [IpRange(-1, "reserved", str(network[1]), str(network[_BUILT_IN_RANGE])), *self.ranges]

    def take_address(self) -> str | None:
        """Reserve and return the lowest free address, or None if the subnet is full."""
        network = ip_network(self.cidr)
        while self._next < network.num_addresses - 1:
            address, self._next = str(network[self._next]), self._next + 1
            if held := next((span for span in self.all_ranges if address in span), None):
                self._next = int(ip_address(held.end)) - int(network[0]) + 1
            elif address not in self.used and address != self.gateway_ip:
                self.used.add(address)
                return address
        return None

    def give_back(self, address: str) -> None:
        """Make an address free again."""
        self.used.discard(address)
        self._next = max(1, min(self._next, int(ip_address(address)) - int(ip_network(self.cidr)[0])))


@dataclass(eq=False)
class Link:
    """An interface's link to a subnet: auto, dhcp, static or link_up."""

    id: int
    mode: str
    subnet: Subnet | None = None
    ip_address: str | None = None
    default_gateway: bool = False

    def free(self) -> None:
        """Free the address, if there is one."""
        if self.subnet and self.ip_address:
            self.subnet.give_back(self.ip_address)
        self.ip_address = None


@dataclass(eq=False)
class Interface:
    """A physical NIC, or a bond, bridge or VLAN interface on top of others."""

    id: int
    name: str
    mac: str
    type: str = "physical"
    vlan: Vlan | None = None
    links: list[Link] = field(default_factory=list)
    parents: list[Interface] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    params: Record = field(default_factory=dict)
    enabled: bool = True
    probed: Nic | None = None  # what the last commissioning found
    on_device: bool = False
    # Made while the machine was Allocated, so a release removes it.
    claimed: bool = False

    def unlink(self) -> None:
        """Drop every link, and the addresses with them."""
        for link in self.links:
            link.free()
        self.links = []


class Network:
    """The site's fabrics, VLANs and subnets, by id. Machines boot from the first subnet."""

    def __init__(
        self, cidrs: Iterable[str], next_id: Callable[[str], int], interfaces: Callable[[], Iterable[Interface]]
    ) -> None:
        self._next_id, self._interfaces = next_id, interfaces
        self.fabrics: dict[int, Fabric] = {}
        self.vlans: dict[int, Vlan] = {}
        self.subnets: dict[int, Subnet] = {}
        vlan = self.add_fabric()
        vlan.dhcp_on, vlan.primary_rack = True, RACK
        given = [self.add_subnet(cidr, vlan) for cidr in cidrs]
        self.boot_subnet = given[0] if given else self.add_subnet(DEFAULT_SUBNET, vlan)
        self.boot_subnet.endless = not given
        for subnet in self.subnets.values():
            # MAAS never picks the gateway's address, but gives it to whoever asks for it.
            network = ip_network(subnet.cidr)
            subnet.gateway_ip = str(network[1]) if network.num_addresses > 2 else None
        self.boot_subnet.take_address()  # the rack controller's

    def add_fabric(self, name: str = "") -> Vlan:
        """Add a fabric, and return its untagged VLAN."""
        number = self._next_id("fabric") - 1
        while not name and any(fabric.name == f"fabric-{number}" for fabric in self.fabrics.values()):
            number = self._next_id("fabric") - 1  # a scenario has taken that name
        self.fabrics[number] = Fabric(number, name or f"fabric-{number}")
        return self.add_vlan(self.fabrics[number], 0, "untagged")

    def remove_if_unused(self, fabric: Fabric) -> None:
        """Delete a fabric that has no subnet and no interface left, whatever its name. A rack is on the first."""
        vlans = [vlan for vlan in self.vlans.values() if vlan.fabric is fabric]
        if fabric.id == 0 or any(vlan.primary_rack for vlan in vlans):
            return
        used = chain((subnet.vlan for subnet in self.subnets.values()), (nic.vlan for nic in self._interfaces()))
        if not any(vlan in vlans for vlan in used):
            self.fabrics.pop(fabric.id, None)
            for vlan in vlans:
                del self.vlans[vlan.id]

    def add_vlan(self, fabric: Fabric, vid: int, name: str) -> Vlan:
        """Add a VLAN to a fabric."""
        vlan = Vlan(5000 + self._next_id("vlan"), fabric, vid, name)
        self.vlans[vlan.id] = vlan
        return vlan

    def add_subnet(self, cidr: str, vlan: Vlan) -> Subnet:
        """Add a subnet to a VLAN."""
        subnet = Subnet(self._next_id("subnet"), cidr, cidr, vlan)
        self.subnets[subnet.id] = subnet
        return subnet

    def link(self, interface: Interface, mode: str, subnet: Subnet | None = None) -> Link:
        """Give an interface one more link."""
        interface.links.append(Link(self._next_id("link"), mode, subnet))
        return interface.links[-1]


def unlink_all(interfaces: Iterable[Interface]) -> None:
    """Drop every link of every interface."""
    for interface in interfaces:
        interface.unlink()


def assign_addresses(interfaces: Iterable[Interface]) -> None:
    """Give each auto link an address, as a deployment does."""
    for interface in interfaces:
        for link in interface.links:
            if link.mode == "auto" and link.subnet and not link.ip_address:
                link.ip_address = link.subnet.take_address()
                if link.ip_address is None and not link.subnet.endless:
                    raise Refusal(503, f"No more IPs available in subnet: {link.subnet.cidr}.")


def release_addresses(interfaces: Iterable[Interface]) -> None:
    """Free the address of each auto link."""
    for interface in interfaces:
        for link in interface.links:
            if link.mode == "auto":
                link.free()


def vlan_record(vlan: Vlan) -> Record:
    """A VLAN as the API shows it."""
    return {
        "id": vlan.id,
        "vid": vlan.vid,
        "name": vlan.name or None,
        "mtu": vlan.mtu,
        "dhcp_on": vlan.dhcp_on,
        "external_dhcp": None,
        "relay_vlan": vlan.relay and vlan_record(replace(vlan.relay, relay=None)),
        "fabric": vlan.fabric.name,
        "fabric_id": vlan.fabric.id,
        "space": vlan.space,
        "primary_rack": vlan.primary_rack,
        "secondary_rack": vlan.secondary_rack,
        "resource_uri": f"{API}vlans/{vlan.id}/",
    }


def subnet_record(subnet: Subnet) -> Record:
    """A subnet as the API shows it."""
    return {
        "id": subnet.id,
        "name": subnet.name,
        "description": subnet.description,
        "vlan": vlan_record(subnet.vlan),
        "cidr": subnet.cidr,
        "rdns_mode": 2,
        "gateway_ip": subnet.gateway_ip,
        "dns_servers": subnet.dns_servers,
        "allow_dns": subnet.allow_dns,
        "allow_proxy": subnet.allow_proxy,
        "active_discovery": False,
        "managed": subnet.managed,
        "disabled_boot_architectures": subnet.disabled_boot_architectures,
        "space": subnet.vlan.space,
        "resource_uri": f"{API}subnets/{subnet.id}/",
    }


def _link_record(link: Link) -> Record:
    record: Record = {"id": link.id, "mode": link.mode}
    if link.ip_address:
        record["ip_address"] = link.ip_address
    if link.subnet:
        record["subnet"] = subnet_record(link.subnet)
    return record


def _effective_mtu(interface: Interface, siblings: list[Interface]) -> int:
    own: int = interface.params.get("mtu") or (interface.vlan.mtu if interface.vlan else 1500)
    return max([own, *(_effective_mtu(other, siblings) for other in siblings if interface in other.parents)])


def interface_record(interface: Interface, siblings: list[Interface], system_id: str) -> Record:
    """An interface as the API shows it."""
    probed = interface.probed
    connected = interface.type == "physical" and not (probed and probed.link == "down")
    return {
        "id": interface.id,
        "system_id": system_id,
        "name": interface.name,
        "type": interface.type,
        "mac_address": interface.mac,
        "vlan": interface.vlan and vlan_record(interface.vlan),
        "links": [_link_record(link) for link in interface.links],
        "parents": sorted(parent.name for parent in interface.parents),
        "children": sorted(other.name for other in siblings if interface in other.parents),
        "tags": interface.tags,
        "params": interface.params,
        "enabled": interface.enabled,
        "effective_mtu": _effective_mtu(interface, siblings),
        "discovered": None,
        "link_connected": connected,
        "link_speed": (probed.link_speed or probed.speed) if probed and connected else 0,
        "interface_speed": probed.speed if probed else 0,
        "vendor": probed and probed.vendor,
        "product": probed and probed.product,
        "firmware_version": "1.0, 0x80000001" if probed else None,
        "sriov_max_vf": 0,
        "numa_node": 0 if interface.type == "physical" and not interface.on_device else None,
        "resource_uri": f"{API}nodes/{system_id}/interfaces/{interface.id}/",
    }
