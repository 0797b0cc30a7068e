"""Matches a machine's interfaces to the pillar's, and chooses their names."""

from collections.abc import Mapping
from contextlib import suppress

from maasflow.decide.network.select_nics import with_macs
from maasflow.model.errors import PillarMismatch
from maasflow.model.interfaces import Interface
from maasflow.model.network import InterfaceSpec, InterfaceType
from maasflow.model.observed import Machine
from maasflow.model.spec import MachineSpec

#: The machine's interface for each key in the pillar.
Matches = Mapping[str, Interface]

_LONGEST_NAME = 15  # the kernel's limit, which MAAS does not check


def match_interfaces(spec: MachineSpec, machine: Machine) -> dict[str, Interface]:
    """Match a NIC by its MAC, and any other interface by its type, its parents and its VID."""
    found: dict[str, Interface] = {}
    for wanted in spec.interfaces:
        if alike := [each for each in machine.network if _matches(wanted, each, found, machine)]:
            found[wanted.key] = max(alike, key=lambda each: len(each.addresses))
    return found


def _matches(wanted: InterfaceSpec, interface: Interface, found: Matches, machine: Machine) -> bool:
    if interface.type is not wanted.type:
        return False
    if wanted.type is InterfaceType.PHYSICAL:
        return interface.mac == (wanted.mac if wanted.mac or wanted.match else boot_mac(machine))
    parents = {found[key].name if key in found else None for key in wanted.parents}
    return parents == set(interface.parents) and wanted.vid == interface.vid


def boot_mac(machine: Machine) -> str | None:
    """The MAC of the NIC that the machine boots from."""
    return next(iter(machine.macs), None)


def not_in_pillar(spec: MachineSpec, machine: Machine) -> tuple[str, ...]:
    """The names of the machine's bonds, bridges and VLAN interfaces that the pillar would not build again."""
    with suppress(PillarMismatch):  # then no `match` finds a NIC, and nothing on those NICs is described
        spec = with_macs(spec, machine)
    described = {interface.name for interface in match_interfaces(spec, machine).values()}
    built = [each for each in machine.network if each.type is not InterfaceType.PHYSICAL]
    macs = set(spec.own_macs)
    if macs and macs.isdisjoint(machine.macs):
        # After a board replacement no MAC matches, so match what was built on the old NICs by name or VID.
        labels = {(each.type, each.vid or each.name) for each in spec.interfaces}
        described |= {each.name for each in built if (each.type, each.vid or each.name) in labels}
    return tuple(each.name for each in built if each.name not in described)


def require_nics(spec: MachineSpec, machine: Machine, found: Matches) -> None:
    """Raise PillarMismatch unless the machine has every NIC that the pillar lists."""
    for wanted in spec.interfaces:
        if wanted.type is InterfaceType.PHYSICAL and wanted.key not in found:
            nics = ", ".join(f"{each.name} {each.mac}" for each in machine.network if not each.parents)
            which = f"has the MAC {wanted.mac}" if wanted.mac else "boots"
            raise PillarMismatch(f"{wanted.key}: no NIC {which}; MAAS found {nics or 'none'}")


def spare_name(nic: Interface) -> str:
    """A temporary name that is unique and the same in every run: udev's MAC-based name."""
    return "enx" + nic.mac.replace(":", "")


def final_names(spec: MachineSpec, found: Matches) -> dict[str, str]:
    """What each of the pillar's interfaces will be called."""
    given = {wanted.name for wanted in spec.interfaces}
    names: dict[str, str] = {}
    for wanted in spec.interfaces:
        if wanted.name:
            name = wanted.name
        elif wanted.type is InterfaceType.VLAN:
            name = f"{names[wanted.parents[0]]}.{wanted.vid}"[-_LONGEST_NAME:]
        else:
            nic = found[wanted.key]
            name = spare_name(nic) if nic.name in given else nic.name
        if other := next((key for key in names if names[key] == name), None):
            raise PillarMismatch(f"{other} and {wanted.key} would both be called {name}: give one of them another name")
        names[wanted.key] = name
    return names
