"""The bonds, bridges and VLAN interfaces that stand in the way of the pillar's."""

from __future__ import annotations

from collections.abc import Mapping

from maasflow.decide.network.counterparts import Counterparts
from maasflow.model.interfaces import Interface, parents_first
from maasflow.model.network import InterfaceSpec, InterfaceType
from maasflow.model.observed import Machine
from maasflow.model.spec import MachineSpec
from maasflow.model.topology import Vlan

_PHYSICAL, _BOND, _VLAN, _BRIDGE = InterfaceType


def moves(interface: Interface, vlan: Vlan | None) -> bool:
    """Whether the interface is on another VLAN than this one."""
    return vlan is not None and (interface.vlan is None or interface.vlan.id != vlan.id)


def obstacles(
    spec: MachineSpec, machine: Machine, found: Counterparts, names: Mapping[str, str], vlans: Mapping[str, Vlan | None]
) -> list[Interface]:
    """What must be removed, with all that is built on it, children first."""
    described = {found[wanted.key].name: wanted for wanted in spec.interfaces if wanted.key in found}

    def must_be_rebuilt(interface: Interface, wanted: InterfaceSpec) -> bool:
        if moves(interface, vlans[wanted.key]):
            return True
        if wanted.type is not _VLAN:
            return interface.name != names[wanted.key]
        # Its name is made of its parent's. One that a person chose is kept, unless another interface needs it.
        taken = interface.name != names[wanted.key] and interface.name in names.values()
        return taken or interface.parents != (names[wanted.parents[0]],)

    def hinders(interface: Interface, parent: InterfaceSpec) -> bool:
        siblings = {each.type for each in spec.interfaces if parent.key in each.parents}
        vlan = vlans[parent.key]
        if interface.type is _VLAN:
            return _BOND in siblings or bool(vlan and interface.vlan and vlan.fabric_id != interface.vlan.fabric_id)
        conflicts = siblings if interface.type is _BOND else siblings - {_VLAN}
        return bool(parent.links or conflicts) or moves(interface, vlan)

    def in_the_way(interface: Interface) -> bool:
        if interface.name in described:
            return must_be_rebuilt(interface, described[interface.name])
        parents = [described[name] for name in interface.parents if name in described]
        return interface.name in names.values() or any(hinders(interface, parent) for parent in parents)

    doomed: dict[str, Interface] = {}
    for each in parents_first(machine.network):
        if each.type is not _PHYSICAL and (doomed.keys() & each.parents or in_the_way(each)):
            doomed[each.name] = each
    return list(reversed(doomed.values()))
