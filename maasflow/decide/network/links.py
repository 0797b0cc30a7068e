"""Plans the links to remove from a machine's interfaces, and those to add."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from ipaddress import ip_address

from maasflow.decide.network.match import Matches
from maasflow.decide.network.subnets import changes_vlan, subnet_of
from maasflow.model.errors import PillarMismatch
from maasflow.model.interfaces import Interface, Link
from maasflow.model.network import LinkMode
from maasflow.model.network_actions import AddLink, RemoveLink, SetGateway, describe_vlan
from maasflow.model.spec import MachineSpec
from maasflow.model.topology import Subnet, Topology, Vlan


def wanted_links(spec: MachineSpec, names: Mapping[str, str], topology: Topology) -> dict[str, list[AddLink]]:
    """The links of each of the pillar's interfaces, as the writes that would make them."""
    wanted: dict[str, list[AddLink]] = {each.key: [] for each in spec.interfaces}
    routes: dict[int, tuple[str, int, Subnet, str]] = {}
    for each in spec.interfaces:
        for position, link in enumerate(each.links):
            subnet = subnet_of(each.key, link, topology)
            wanted[each.key].append(AddLink(names[each.key], link.mode, subnet, link.ip))
            if link.gateway and subnet:
                # A machine has one default route for each IP version. As in the formula, the last link has it.
                routes[ip_address(link.gateway).version] = each.key, position, subnet, link.gateway
    for key, position, subnet, gateway in routes.values():
        if subnet.gateway_ip != gateway:
            has = f"has {subnet.gateway_ip}" if subnet.gateway_ip else "has none"
            raise PillarMismatch(
                f"{key}: the gateway is {gateway}, but MAAS uses the gateway_ip of {subnet.cidr}, which {has}"
            )
        wanted[key][position] = replace(wanted[key][position], is_gateway=True)
    return wanted


def link_changes(
    wanted: Mapping[str, Sequence[AddLink]],
    kept: Matches,
    others: Iterable[Interface],
    vlans: Mapping[str, Vlan | None],
    topology: Topology,
) -> tuple[list[RemoveLink], list[AddLink | SetGateway]]:
    """The links to remove, by each interface's current name, and those to add, by its final name."""
    given = {link.ip for links in wanted.values() for link in links if link.ip}
    removals = [change for each in others for change in _removals(each, [n for n in each.links if n.ip in given])]
    additions: list[AddLink | SetGateway] = []
    for key, links in wanted.items():
        interface, vlan = kept.get(key), vlans[key]
        # MAAS drops the links of an interface that changes VLAN.
        free = list(interface.links) if interface and not changes_vlan(interface, vlan) else []
        will_be_up = interface is None or vlan is None or bool(free)
        pairs = _pair(links, free, given)
        if interface:
            removals += _removals(interface, [link for link in interface.addresses if link not in pairs.values()])
        missing = []
        for position, link in enumerate(links):
            if present := pairs.get(position):
                if link.is_gateway and not present.is_gateway:
                    additions.append(SetGateway(link.interface, present))
            elif link.mode is LinkMode.AUTO and link.subnet is None:
                missing.append(replace(link, subnet=_only_subnet(key, vlan, topology)))
            elif link.mode is LinkMode.DHCP and link.subnet is None:
                # MAAS deploys no machine whose links are all without a subnet.
                subnets = _subnets_on(vlan, topology)
                missing.append(replace(link, subnet=subnets[0]) if len(subnets) == 1 else link)
            elif link.mode is not LinkMode.LINK_UP or link.subnet or not will_be_up:
                missing.append(link)
        additions += [replace(link, nth=nth) for link, nth in zip(missing, _ordinals(missing), strict=True)]
    return removals, sorted(additions, key=_link_order)


def _link_order(change: AddLink | SetGateway) -> tuple[bool, ...]:
    if isinstance(change, SetGateway):
        return ()
    return (
        change.mode is LinkMode.DHCP,  # a later link would end it
        change.mode is LinkMode.STATIC and not change.ip,  # if sent earlier, MAAS could pick another link's address
        not change.is_gateway,  # otherwise a resumed run could mistake a similar link for the gateway
    )


def _pair(links: Sequence[AddLink], present: Sequence[Link], given: set[str]) -> dict[int, Link]:
    """The existing link for each wanted one, by position. The most specific wanted links are matched first."""
    free = sorted(present, key=lambda link: (not link.is_gateway, link.id))
    pairs = {}
    for position, link in sorted(enumerate(links), key=lambda it: (not it[1].subnet, not it[1].is_gateway)):
        if match := next((each for each in free if _satisfies(each, link, given)), None):
            pairs[position] = match
            free.remove(match)
    if len(pairs) < len(links):
        # A new static or auto link ends DHCP, so that is linked again afterwards.
        return {position: link for position, link in pairs.items() if link.mode is not LinkMode.DHCP}
    return pairs


def _satisfies(present: Link, wanted: AddLink, given: set[str]) -> bool:
    if present.mode is not wanted.mode or (wanted.subnet and wanted.subnet.cidr != present.cidr):
        return False
    return present.ip == wanted.ip if wanted.ip else present.ip not in given


def _ordinals(items: Iterable[object]) -> Iterator[int]:
    seen: Counter[object] = Counter()
    for item in items:
        seen[item] += 1
        yield seen[item]


def _removals(interface: Interface, links: Sequence[Link]) -> list[RemoveLink]:
    ordinals = _ordinals((link.mode, link.cidr, link.ip) for link in links)
    return [RemoveLink(interface.name, link, nth) for link, nth in zip(links, ordinals, strict=True)]


def _subnets_on(vlan: Vlan | None, topology: Topology) -> list[Subnet]:
    subnets = [each for each in topology.subnets if vlan and each.vlan_id == vlan.id]
    return [each for each in subnets if ":" not in each.cidr] or subnets


def _only_subnet(key: str, vlan: Vlan | None, topology: Topology) -> Subnet:
    subnets = _subnets_on(vlan, topology)
    if len(subnets) == 1:
        return subnets[0]
    count = ", ".join(each.cidr for each in subnets) or "none"
    why = f"{describe_vlan(vlan)} has {count}" if vlan else "it is on no VLAN"
    raise PillarMismatch(f"{key}: mode auto needs one subnet, and {why}; set its subnet, or mode: unconfigured")
