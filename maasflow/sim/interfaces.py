"""Changes to a node's interfaces, with their effects on links, parents and children."""

from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import ip_network
from typing import Protocol

from maasflow.sim.http import Record
from maasflow.sim.network import Interface, Link, Network, Vlan, interface_record

AGGREGATES = ("bond", "bridge")


class Node(Protocol):
    """A machine or a device."""

    system_id: str
    hostname: str
    interfaces: list[Interface]


@dataclass
class NodeInterfaces:
    """The interfaces of a node, on a site's network."""

    network: Network
    node: Node

    def record(self, interface: Interface) -> Record:
        """An interface as the API shows it."""
        return interface_record(interface, self.node.interfaces, self.node.system_id)

    def children(self, interface: Interface, kinds: Iterable[str] = ("vlan", *AGGREGATES)) -> list[Interface]:
        """The interfaces of some kinds that are built on one."""
        return [other for other in self.node.interfaces if interface in other.parents and other.type in kinds]

    def ensure_link_up(self, interface: Interface) -> None:
        """Give a connected interface a link_up link if it has no other link; otherwise remove link_up."""
        if configured := [link for link in interface.links if link.mode != "link_up"]:
            interface.links = configured
        elif not interface.links and interface.vlan and interface.enabled:
            self.network.link(interface, "link_up")

    def connect(self, interface: Interface, vlan: Vlan | None) -> None:
        """Put an interface on a VLAN. A move drops its links, and a bond or bridge moves its parents too."""
        if interface.vlan is not vlan:
            interface.unlink()
            left, interface.vlan = interface.vlan, vlan
            if left:
                self.network.remove_if_unused(left.fabric)
        if interface.type in AGGREGATES:
            for parent in interface.parents:
                parent.unlink()
                self.connect(parent, vlan)

    def set_mtu(self, interface: Interface, mtu: int) -> None:
        """Set an MTU, which raises that of the parents and lowers that of the children to fit."""
        interface.params["mtu"] = mtu
        for child in self.children(interface):
            if child.params.get("mtu", 0) > mtu:
                self.set_mtu(child, mtu)
        for parent in interface.parents:
            if parent.params.get("mtu", 0) < mtu:
                self.set_mtu(parent, mtu)

    def enable(self, interface: Interface, enabled: bool) -> None:
        """Switch an interface on or off, and with it each child that has no other parent that is on."""
        if interface.enabled != enabled:
            interface.enabled = enabled
            if enabled:
                self.ensure_link_up(interface)
            else:
                interface.unlink()
            for child in self.children(interface):
                self.enable(child, any(parent.enabled for parent in child.parents))

    def remove(self, interface: Interface) -> None:
        """Delete an interface, and each child that it leaves with no parent."""
        for child in self.children(interface):
            child.parents.remove(interface)
            if not child.parents:
                self.remove(child)
        interface.unlink()
        self.node.interfaces.remove(interface)

    def set_default_gateway(self, chosen: Link) -> None:
        """Make a link the default gateway of its address family."""
        for interface in self.node.interfaces:
            for link in interface.links:
                if family(link) == family(chosen):
                    link.default_gateway = link is chosen

    def remove_temporary_bridges(self) -> None:
        """Remove the bridges that were made while the machine was Allocated, and give their parents the links back."""
        for bridge in [interface for interface in self.node.interfaces if interface.claimed]:
            bridge.parents[0].links, bridge.links = bridge.links, []
            self.remove(bridge)


def family(link: Link) -> int | None:
    """The IP version of a link, 4 or 6, or None if it has no subnet."""
    return ip_network(link.subnet.cidr).version if link.subnet else None


def default_gateways(interfaces: Iterable[Interface], boot: Interface | None) -> Record:
    """The gateway of each address family: the one that was chosen, else the one that MAAS ranks first."""
    ranked = []
    for nic in interfaces:
        kind = 1 if nic.type in AGGREGATES else 2 if nic is boot else 3 if nic.type == "physical" else 4
        for link in nic.links:
            if link.subnet and link.subnet.gateway_ip and (link.mode != "dhcp" or link.default_gateway):
                rank = (not link.default_gateway, not link.subnet.vlan.dhcp_on, kind, link.mode == "auto", nic.id)
                ranked.append((rank, link, link.subnet.gateway_ip))
    record: Record = {name: {"gateway_ip": None, "link_id": None} for name in ("ipv4", "ipv6")}
    for _, link, address in sorted(ranked, key=lambda entry: entry[0], reverse=True):
        record[f"ipv{family(link)}"] = {"gateway_ip": address, "link_id": link.id if link.default_gateway else None}
    return record
