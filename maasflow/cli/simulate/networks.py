"""The fabrics, VLANs and subnets that a pillar names and does not declare, so that MAAS must have them already."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import Any

from maasflow.model.network import InterfaceSpec, LinkMode, LinkSpec, VlanSelector
from maasflow.model.region import RegionSpec, VlanPlace
from maasflow.model.spec import Fleet
from maasflow.sim.network import DEFAULT_SUBNET

#: A fabric's name and a VID.
Place = tuple[str, int]
_BOOT: Place = ("fabric-0", 0)
#: For subnets of which the pillar gives no address at all.
_SPARE = IPv4Network("100.64.0.0/10")


@dataclass
class _Named:
    """A subnet that is known by its name, and by the addresses that machines have on it."""

    place: Place
    addresses: list[str] = field(default_factory=list)
    gateway: str | None = None


def _around(addresses: list[str]) -> IPv4Network | IPv6Network:
    """The smallest network of a usual size that holds these addresses, none of them as its first or last."""
    first = ip_address(addresses[0])
    family = [address for address in map(ip_address, addresses) if address.version == first.version]
    network = ip_network((first, 24 if first.version == 4 else 64), strict=False)
    low, high = min(map(int, family)), max(map(int, family))
    while network.prefixlen > 1 and not int(network[0]) < low <= high < int(network[-1]):
        network = network.supernet()
    return network


class _NetworkCollector:
    """Walks the pillar, and notes each VLAN and subnet that nothing in it creates."""

    def __init__(self, region: RegionSpec) -> None:
        self.region = region
        self.declared = {one.cidr: (one.fabric or _BOOT[0], one.vid or 0) for one in region.subnets.values()}
        self.vlans: dict[Place, dict[str, Any]] = {}
        self.subnets: dict[str, dict[str, Any]] = {}
        self.named: dict[str, _Named] = {}
        self.loose: dict[str, tuple[Place, str | None]] = {}
        self.served: set[Place] = set()
        self.invented: dict[tuple[object, ...], Place] = {}
        self.made = {self.place_of(vlan.place) for vlan in region.vlans if vlan.place.vid}
        self.made |= {_BOOT, *((fabric.name, 0) for fabric in region.fabrics)}
        for place in (*self.declared.values(), *(self.place_of(vlan.relay) for vlan in region.vlans if vlan.relay)):
            self.need(place)
        for vlan in region.vlans:
            self.need((self.place_of(vlan.place)[0], 0))

    def place_of(self, place: VlanPlace) -> Place:
        """Where one of the region's VLANs is."""
        if place.cidr and not place.fabric:
            self.link(LinkSpec(subnet=place.cidr), _BOOT)
        return place.fabric or self.declared.get(place.cidr or "", _BOOT)[0], place.vid

    def need(self, place: Place, **details: Any) -> Place:
        """Note a VLAN, unless the pillar makes it."""
        details = {key: value for key, value in details.items() if value is not None}
        if details or place not in self.made:
            self.vlans.setdefault(place, {}).update(details)
        return place

    def _selected(self, wanted: VlanSelector, linked: Place | None) -> Place:
        for vlan in self.region.vlans:
            place = self.place_of(vlan.place)
            said = zip((wanted.name, wanted.fabric, wanted.vid), (vlan.name, *place), strict=True)
            if (wanted.name or wanted.vid) and all(one in (None, other) for one, other in said):
                return self.need(place, vlan_id=wanted.id)
        fabric, vid = wanted.fabric or (linked or _BOOT)[0], wanted.vid
        if vid is None and linked:
            vid = linked[1]
        elif vid is None and wanted.name not in (None, "untagged"):
            vid = self.invented.setdefault((fabric, wanted.name), (fabric, 4094 - len(self.invented)))[1]
        elif vid is None and wanted.id is not None and not wanted.fabric:
            fabric = f"fabric-of-vlan-{wanted.id}"
        return self.need((fabric, vid or 0), vlan_name=wanted.name, vlan_id=wanted.id)

    def _linked(self, interface: InterfaceSpec) -> Place | None:
        """Where the declared subnet of one of an interface's links is."""
        for link in interface.links:
            around = (cidr for cidr in self.declared if link.ip and ip_address(link.ip) in ip_network(cidr))
            cidr = self.region.cidr_of(link.subnet) if link.subnet else next(around, None)
            if cidr in self.declared:
                return self.declared[cidr]
        return None

    def machine(self, interfaces: tuple[InterfaceSpec, ...]) -> None:
        """Note what one machine's interfaces are plugged into."""
        linked = {interface.key: self._linked(interface) for interface in interfaces}
        places: dict[str, Place] = {}
        for interface in interfaces:
            own = linked[interface.key]
            below = next((places[key] for key in interface.parents if key in places), None)
            above = (linked[other.key] for other in interfaces if interface.key in other.parents)
            trunk = next(((place[0], 0) for place in above if place), None)
            if interface.vid is not None:
                place = own or self.need(((below or _BOOT)[0], interface.vid))
            elif interface.vlan:
                place = self._selected(interface.vlan, own)
            else:
                place = own or trunk or below or _BOOT
            places[interface.key] = place
            for link in interface.links:
                self.link(link, place)

    def link(self, link: LinkSpec, place: Place) -> None:
        """Note the subnet of a link."""
        cidr = link.subnet and self.region.cidr_of(link.subnet)
        if cidr:
            if cidr not in self.declared:
                subnet = self.subnets.setdefault(cidr, {"fabric": place[0], "vid": place[1]})
                if link.gateway and ip_address(link.gateway) in ip_network(cidr):
                    subnet.setdefault("gateway_ip", link.gateway)
        elif link.subnet:
            named = self.named.setdefault(link.subnet, _Named(place))
            named.addresses += filter(None, (link.ip, link.gateway))
            named.gateway = named.gateway or link.gateway
        elif link.ip:
            self.loose[link.ip] = place, link.gateway
        elif link.mode in (LinkMode.AUTO, LinkMode.STATIC):
            self.served.add(place)

    def settle(self, held: tuple[str, ...], spare: Iterator[IPv4Network]) -> None:
        """Choose a CIDR for each subnet that the pillar gives none."""

        def add(network: object, place: Place, **details: Any) -> None:
            self.subnets.setdefault(str(network), {"fabric": place[0], "vid": place[1]}).update(details)

        for name, named in self.named.items():
            network = _around(named.addresses) if named.addresses else next(spare)
            # Two names are two subnets, which MAAS lets overlap.
            while network.prefixlen > 1 and (str(network) in self.declared or str(network) in self.subnets):
                network = network.supernet()
            add(network, named.place, name=name, gateway_ip=named.gateway)
        known = [ip_network(cidr) for cidr in (*self.declared, *self.subnets)]
        for address, (place, gateway) in self.loose.items():
            if not any(ip_address(address) in network for network in (*known, *map(ip_network, held))):
                known.append(_around([address, gateway or address]))
                add(known[-1], place, gateway_ip=gateway)
        have = {_BOOT, *self.declared.values(), *((one["fabric"], one["vid"]) for one in self.subnets.values())}
        for place in sorted(self.served - have):
            add(next(spare), place)


def networks_for(fleet: Fleet, held: tuple[str, ...]) -> dict[str, Any]:
    """The scenario's `networks` for a pillar, beside the subnets that are `held` on the boot VLAN."""
    collector, spare = _NetworkCollector(fleet.region), _SPARE.subnets(new_prefix=18)
    for spec in fleet.machines.values():
        collector.machine(spec.interfaces)
    for device in fleet.region.devices:
        collector.link(LinkSpec(LinkMode.LINK_UP, device.subnet, device.ip, device.gateway), _BOOT)
    for snippet in fleet.region.snippets:
        collector.link(LinkSpec(LinkMode.LINK_UP, snippet.subnet), _BOOT)
    collector.settle(held, spare)
    vlans = [{"fabric": fabric, "vid": vid, **details} for (fabric, vid), details in collector.vlans.items()]
    site: dict[str, Any] = {"networks": vlans + [{"cidr": cidr, **one} for cidr, one in collector.subnets.items()]}
    usual = collector.subnets.get(DEFAULT_SUBNET)
    if collector.declared.get(DEFAULT_SUBNET, usual and (usual["fabric"], usual["vid"])) not in (None, _BOOT):
        site["subnets"] = [str(next(spare))]  # the pillar has another use for the subnet that machines boot from
    return site
