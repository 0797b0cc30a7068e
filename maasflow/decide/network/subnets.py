"""The subnet of each link and the VLAN of each interface.

A bond or bridge is on the same VLAN as its parents: together they are a segment. A VLAN interface starts a new segment,
in the same fabric.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from ipaddress import ip_address, ip_network

from maasflow.decide.network.match import Matches, boot_mac
from maasflow.model.errors import PillarMismatch
from maasflow.model.interfaces import Interface
from maasflow.model.network import InterfaceSpec, InterfaceType, LinkSpec, VlanSelector
from maasflow.model.network_actions import describe_vlan
from maasflow.model.observed import Machine
from maasflow.model.spec import MachineSpec
from maasflow.model.topology import Subnet, Topology, Vlan, substitute_name

_Segment = list[InterfaceSpec]
_network = functools.lru_cache(maxsize=4096)(ip_network)


def subnet_of(key: str, link: LinkSpec, topology: Topology) -> Subnet | None:
    """The subnet that a link names, or that holds its address or its gateway; None if it gives none of them."""
    if link.subnet:
        named = [each for each in topology.subnets if each.cidr == link.subnet]
        named = named or [each for each in topology.subnets if each.name == link.subnet]
        if not named:
            raise PillarMismatch(f"{key}: MAAS has no subnet {link.subnet}; correct it, or add it under subnets")
        if link.ip and ip_address(link.ip) not in _network(named[0].cidr):
            raise PillarMismatch(f"{key}: {link.ip} is outside its subnet, {named[0].cidr}")
        return named[0]
    if not (text := link.ip or link.gateway):
        return None
    address = ip_address(text)
    if holders := [each for each in topology.subnets if address in _network(each.cidr)]:
        return max(holders, key=lambda each: _network(each.cidr).prefixlen)
    raise PillarMismatch(f"{key}: no subnet in MAAS holds {text}; correct it, or add one under subnets")


def vlans_of(spec: MachineSpec, machine: Machine, found: Matches, topology: Topology) -> dict[str, Vlan | None]:
    """The VLAN that each of the pillar's interfaces belongs on; None for one that stays disconnected."""
    # Commissioning makes fabrics, so the machine may be on one that is newer than the topology.
    known = {each.vlan.id: each.vlan for each in machine.network if each.vlan} | {v.id: v for v in topology.vlans}
    placed: dict[str, Vlan | None] = {}
    for root, *tagged in _stacks(spec):
        nics = [found[each.key] for each in root if each.type is InterfaceType.PHYSICAL]
        nics.sort(key=lambda nic: nic.mac != boot_mac(machine))  # MAAS has seen where that one is plugged in
        present = [known[nic.vlan.id] for nic in nics if nic.vlan]
        choices = [_allowed(segment, known, topology) for segment in tagged]
        base = _base(root, _allowed(root, known, topology), choices, present, known)
        placed |= {each.key: base for each in root}
        for segment, allowed in zip(tagged, choices, strict=True):
            vlan = _tagged(segment[0], base, allowed, known)
            placed |= {each.key: vlan for each in segment}
    return placed


def _stacks(spec: MachineSpec) -> list[list[_Segment]]:
    """Each segment that has NICs, followed by the tagged segments that are built on it."""
    masters = {
        parent: each.key for each in spec.interfaces if each.type is not InterfaceType.VLAN for parent in each.parents
    }

    def top(key: str) -> str:
        return top(masters[key]) if key in masters else key

    segments: dict[str, _Segment] = {}
    for each in spec.interfaces:
        segments.setdefault(top(each.key), []).append(each)

    def ground(key: str) -> str:
        first = segments[key][0]
        return ground(top(first.parents[0])) if first.parents else key

    stacks: dict[str, list[_Segment]] = {}
    for key, segment in segments.items():
        stacks.setdefault(ground(key), []).append(segment)
    return list(stacks.values())


def _selector(given: VlanSelector | None, topology: Topology) -> VlanSelector | None:
    """The selector as it applies to this MAAS. None if it only names a temporary fabric, whose number is chance."""
    if not (given and given.fabric and topology.is_temporary(given.fabric)):
        return given
    substitute = substitute_name(given.fabric)
    if any(vlan.fabric == substitute for vlan in topology.vlans):
        return replace(given, fabric=substitute)
    return given if given.vid or given.id or given.name else None


def _allowed(segment: _Segment, known: Mapping[int, Vlan], topology: Topology) -> list[Vlan] | None:
    """The VLANs that satisfy the pillar's constraints on a segment; None if there is no constraint."""
    demands: dict[str, list[Vlan]] = {}
    for each in segment:
        if selector := _selector(each.vlan, topology):
            said = {name: value for name, value in vars(selector).items() if value is not None}
            words = ", ".join(f"{name} {value}" for name, value in said.items())
            if not (fit := [vlan for vlan in known.values() if said.items() <= vars(vlan).items()]):
                raise PillarMismatch(f"{each.key}: MAAS has no VLAN with {words}; correct it, or add it under fabrics")
            demands[f"{each.key}'s vlan ({words})"] = fit
        for link in each.links:
            if (subnet := subnet_of(each.key, link, topology)) and (vlan := known.get(subnet.vlan_id)):
                demands[f"{each.key}'s subnet {subnet.cidr} (on {describe_vlan(vlan)})"] = [vlan]
    if not demands:
        return None
    first, *others = demands.values()
    if allowed := [vlan for vlan in first if all(vlan in other for other in others)]:
        return allowed
    raise PillarMismatch(
        f"{' and '.join(demands)} must be on one VLAN, and are not; a tagged VLAN needs its own interface"
    )


def _base(
    root: _Segment,
    allowed: Sequence[Vlan] | None,
    tagged: Sequence[Sequence[Vlan] | None],
    present: Sequence[Vlan],
    known: Mapping[int, Vlan],
) -> Vlan | None:
    """The VLAN of a segment of NICs: where one of them is now, unless the pillar rules that out."""
    fabrics = [{vlan.fabric_id for vlan in choices} for choices in tagged if choices]
    if allowed is None and not fabrics:
        return next(iter(present), None)
    fit = [vlan for vlan in allowed or known.values() if all(vlan.fabric_id in each for each in fabrics)]
    if not fit:
        raise PillarMismatch(f"{root[-1].key} and the VLAN interfaces on it must be in one fabric, and are not")
    if stay := [vlan for vlan in present if vlan in fit]:
        return stay[0]
    if len(choice := [vlan for vlan in fit if vlan.vid == 0] or fit) > 1:
        raise PillarMismatch(
            f"{root[-1].key}: {len(choice)} VLANs fit; choose one with vlan: {{fabric: NAME, vid: NUMBER}}"
        )
    return choice[0]


def _tagged(wanted: InterfaceSpec, base: Vlan | None, allowed: list[Vlan] | None, known: Mapping[int, Vlan]) -> Vlan:
    if base is None:
        raise PillarMismatch(
            f"{wanted.key}: MAAS does not know which fabric {wanted.parents[0]} is plugged into; set its vlan"
        )
    vlan = next((v for v in known.values() if (v.fabric_id, v.vid) == (base.fabric_id, wanted.vid)), None)
    if allowed and vlan not in allowed:
        raise PillarMismatch(
            f"{wanted.key} has the tag {wanted.vid}, but its subnet or vlan is on {describe_vlan(allowed[0])}"
        )
    if vlan is None:
        raise PillarMismatch(
            f"{wanted.key}: {base.fabric} has no VLAN {wanted.vid}; correct it, or add it under fabrics"
        )
    return vlan


def changes_vlan(interface: Interface, vlan: Vlan | None) -> bool:
    """True if the interface must move to reach this VLAN."""
    return vlan is not None and (interface.vlan is None or interface.vlan.id != vlan.id)
