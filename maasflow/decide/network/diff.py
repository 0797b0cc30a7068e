"""Plans the writes that give a machine the pillar's interfaces, in an order that MAAS accepts.

Anything derived from the current state, such as a NIC's VLAN or its spare name, is the same after any of these writes.
So a run that stops halfway is finished by the next.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from maasflow.decide.network.links import link_changes, wanted_links
from maasflow.decide.network.match import (
    Matches,
    boot_mac,
    final_names,
    match_interfaces,
    require_nics,
    spare_name,
)
from maasflow.decide.network.select_nics import with_macs
from maasflow.decide.network.subnets import changes_vlan, vlans_of
from maasflow.model.actions import NetworkChange
from maasflow.model.errors import PillarMismatch
from maasflow.model.interfaces import FIRST_NAME_TAG, Interface, parents_first
from maasflow.model.network import BondOptions, BridgeOptions, InterfaceSpec, InterfaceType, LinkMode
from maasflow.model.network_actions import (
    NOUNS,
    CreateInterface,
    InterfaceSettings,
    RemoveInterface,
    RenameInterface,
    UpdateInterface,
)
from maasflow.model.observed import Machine
from maasflow.model.spec import MachineSpec
from maasflow.model.text import counted
from maasflow.model.topology import Topology, Vlan

_Options = TypeVar("_Options", BondOptions, BridgeOptions)


def changes(spec: MachineSpec, machine: Machine, topology: Topology) -> tuple[NetworkChange, ...]:
    """Every write in order; empty if the machine matches. Raises PillarMismatch if it cannot be made to."""
    if not spec.interfaces:
        return ()
    spec = with_macs(spec, machine)
    found = match_interfaces(spec, machine)
    require_nics(spec, machine, found)
    _require_room_for_mtus(spec)
    names = final_names(spec, found)
    vlans = vlans_of(spec, machine, found, topology)
    removed = _to_remove(spec, machine, found, names, vlans)
    kept = {key: interface for key, interface in found.items() if interface not in removed}
    # A VLAN interface that the pillar does not name keeps the name that it has.
    names |= {key: each.name for key, each in kept.items() if each.type is InterfaceType.VLAN}
    others = [each for each in machine.network if each not in removed and each not in kept.values()]
    unlinks, links = link_changes(wanted_links(spec, names, topology), kept, others, vlans, topology)
    renames = list(_renames(kept, others, names))
    tagged = _with_first_names(spec, machine, renames)
    return (
        *(RemoveInterface(each.name, each.type) for each in removed),
        *unlinks,
        *(UpdateInterface(name, InterfaceSettings(tags=nic.tags)) for name, nic in tagged.items()),
        *renames,
        *_build(spec, machine, {key: tagged.get(each.name, each) for key, each in kept.items()}, names, vlans),
        *links,
    )


def require_link(spec: MachineSpec, machine: Machine) -> None:
    """Raise PillarMismatch if the pillar would leave no interface with an address."""
    if not spec.interfaces or any(link.mode is not LinkMode.LINK_UP for each in spec.interfaces for link in each.links):
        return
    described = match_interfaces(with_macs(spec, machine), machine).values()
    if not any(each.addresses for each in machine.network if each not in described):
        raise PillarMismatch(
            "no interface would have an address, so MAAS would not deploy it: give one an ip, or mode: auto"
        )


def outline(spec: MachineSpec) -> str:
    """The pillar's network in one line, for a machine whose hardware is not known yet."""
    nics = sum(each.type is InterfaceType.PHYSICAL for each in spec.interfaces)
    built = [f"{NOUNS[each.type]} {each.name or f'for VLAN {each.vid}'}" for each in spec.interfaces if each.parents]
    addresses = [link.ip for each in spec.interfaces for link in each.links if link.ip]
    return "configure the network: " + ", ".join([counted(nics, "NIC"), *built, *addresses])


def _require_room_for_mtus(spec: MachineSpec) -> None:
    # MAAS would raise the parent's to fit the child's, and lower the child's to fit the parent's, forever.
    limits: dict[str, list[tuple[int, str]]] = {}
    for each in spec.interfaces:
        below = [limit for parent in each.parents for limit in limits[parent]]
        if each.mtu and below and each.mtu > min(below)[0]:
            mtu, parent = min(below)
            raise PillarMismatch(
                f"{each.key}: its MTU, {each.mtu}, is above the {mtu} of {parent}, which it is built on"
            )
        limits[each.key] = [(each.mtu, each.key)] if each.mtu else below


def _renames(kept: Matches, others: list[Interface], names: Mapping[str, str]) -> Iterator[RenameInterface]:
    """Rename NICs so that each name is free when it is taken. A cycle is broken with one NIC's spare name."""
    nics = {nic.name: nic for nic in (*kept.values(), *others) if nic.type is InterfaceType.PHYSICAL}
    due = {nic.name: spare_name(nic) for nic in others if nic.name in names.values()}
    due |= {nic.name: names[key] for key, nic in kept.items() if nic.name in nics and nic.name != names[key]}
    while due:
        name = next((name for name, to in due.items() if to not in nics), None)
        if name is None:
            name = next((name for name in due if name in due.values() and spare_name(nics[name]) not in nics), None)
            if name is None:
                raise PillarMismatch(f"no name is free for {', '.join(due)}: give every NIC a name of its own")
            to = spare_name(nics[name])
            due[to] = due[name]
        else:
            to = due[name]
        yield RenameInterface(name, to)
        del due[name]
        nics[to] = nics.pop(name)


def _with_first_names(spec: MachineSpec, machine: Machine, renames: list[RenameInterface]) -> dict[str, Interface]:
    """The NICs that need a tag before they are renamed, so that a `match` by name still finds them, with that tag."""
    if not any(each.match and each.match.name for each in spec.interfaces):
        return {}
    renamed = {rename.interface for rename in renames}
    nics = (each for each in machine.network if each.type is _PHYSICAL and each.name in renamed)
    return {nic.name: replace(nic, tags=(*nic.tags, FIRST_NAME_TAG + nic.name)) for nic in nics if not nic.first_name}


def _build(
    spec: MachineSpec, machine: Machine, kept: Matches, names: Mapping[str, str], vlans: Mapping[str, Vlan | None]
) -> Iterator[NetworkChange]:
    """Parents come first, which also keeps MAAS from adjusting an MTU that has been set."""
    for wanted in spec.interfaces:
        name, vlan = names[wanted.key], vlans[wanted.key]
        if wanted.key in kept:
            if (settings := _differences(wanted, kept[wanted.key], vlan)).words:
                yield UpdateInterface(name, settings)
            continue
        mac = _own_mac(wanted)
        if wanted.type is InterfaceType.BOND and not mac:
            # With the MAC that it boots from, the machine is the same host to DHCP before and after it is deployed.
            macs = [kept[parent].mac for parent in wanted.parents]
            mac = boot_mac(machine) if boot_mac(machine) in macs else macs[0]
        settings = InterfaceSettings(vlan, mac, wanted.mtu, wanted.tags or None, None, wanted.bond, wanted.bridge)
        yield CreateInterface(name, wanted.type, tuple(names[parent] for parent in wanted.parents), settings)


def _own_mac(wanted: InterfaceSpec) -> str | None:
    return wanted.mac if wanted.type in (InterfaceType.BOND, InterfaceType.BRIDGE) else None


def _differences(wanted: InterfaceSpec, present: Interface, vlan: Vlan | None) -> InterfaceSettings:
    tags = tuple(tag for tag in wanted.tags if tag not in present.tags)
    return InterfaceSettings(
        vlan=vlan if changes_vlan(present, vlan) else None,
        mac=_own_mac(wanted) if wanted.mac != present.mac else None,
        mtu=wanted.mtu if wanted.mtu != present.mtu else None,
        tags=present.tags + tags if tags else None,
        enabled=True if wanted.links and not wanted.parents and not present.enabled else None,
        bond=_changed(wanted.bond, present.bond),
        bridge=_changed(wanted.bridge, present.bridge),
    )


def _changed(wanted: _Options | None, present: _Options | None) -> _Options | None:
    if wanted is None or present is None:
        return wanted
    return type(wanted)(**{name: value for name, value in vars(wanted).items() if value != getattr(present, name)})


_PHYSICAL, _BOND, _VLAN, _BRIDGE = InterfaceType


def _to_remove(
    spec: MachineSpec, machine: Machine, found: Matches, names: Mapping[str, str], vlans: Mapping[str, Vlan | None]
) -> list[Interface]:
    """The bonds, bridges and VLAN interfaces that conflict with the pillar, and all built on them, children first."""
    described = {found[wanted.key].name: wanted for wanted in spec.interfaces if wanted.key in found}

    def must_be_rebuilt(interface: Interface, wanted: InterfaceSpec) -> bool:
        if changes_vlan(interface, vlans[wanted.key]):
            return True
        if wanted.name:
            return interface.name != names[wanted.key]
        # Its name is made of its parent's. One that a person chose is kept, unless another interface needs it.
        taken = interface.name != names[wanted.key] and interface.name in names.values()
        return taken or interface.parents != (names[wanted.parents[0]],)

    def conflicts_with(interface: Interface, parent: InterfaceSpec) -> bool:
        siblings = {each.type for each in spec.interfaces if parent.key in each.parents}
        vlan = vlans[parent.key]
        if interface.type is _VLAN:
            return _BOND in siblings or bool(vlan and interface.vlan and vlan.fabric_id != interface.vlan.fabric_id)
        conflicts = siblings if interface.type is _BOND else siblings - {_VLAN}
        return bool(parent.links or conflicts) or changes_vlan(interface, vlan)

    def in_the_way(interface: Interface) -> bool:
        if interface.name in described:
            return must_be_rebuilt(interface, described[interface.name])
        parents = [described[name] for name in interface.parents if name in described]
        return interface.name in names.values() or any(conflicts_with(interface, parent) for parent in parents)

    removed: dict[str, Interface] = {}
    for each in parents_first(machine.network):
        if each.type is not _PHYSICAL and (removed.keys() & each.parents or in_the_way(each)):
            removed[each.name] = each
    return list(reversed(removed.values()))
