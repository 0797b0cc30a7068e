"""Selects the NIC for each `match` in the pillar. Exactly one choice must fit, so every run makes the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from maasflow.decide.assign import assign
from maasflow.model.errors import PillarMismatch, TooFewParts
from maasflow.model.interfaces import Interface, nic_fits
from maasflow.model.matching import in_speed_units
from maasflow.model.network import InterfaceSpec, InterfaceType, LinkSpec, NicSelector
from maasflow.model.observed import Machine
from maasflow.model.spec import MachineSpec
from maasflow.model.text import counted

_DEFAULT_LINKS = (LinkSpec(),)


@dataclass(frozen=True)
class _Group:
    """Entries that may have each other's NICs: those with the same `match` in one bond, or else a single entry."""

    label: str
    asked: str
    keys: tuple[str, ...]
    fitting: tuple[Interface, ...]
    selector: NicSelector | None  # None if it asks for a MAC


def with_macs(spec: MachineSpec, machine: Machine) -> MachineSpec:
    """The spec with a MAC for each NIC that has a `match`. Raises PillarMismatch if too few or too many fit."""
    if not any(each.match for each in spec.interfaces):
        return spec
    nics = physical_nics(machine)
    entries = spec.interfaces
    try:
        macs = _select(entries, nics)
    except PillarMismatch:
        boot = next((each for each in entries if each.may_join_bond), None)
        entries = tuple(each for each in entries if each is not boot)
        if boot is None or not (bond := _bond_of_boot_nic(entries, nics)):
            raise
        macs = _select(entries, nics)
        if boot.links != _DEFAULT_LINKS:
            entries = _with_links_of(boot, bond, entries)
    return replace(spec, interfaces=tuple(replace(each, mac=macs.get(each.key, each.mac)) for each in entries))


def physical_nics(machine: Machine) -> list[Interface]:
    """The NICs by MAC. If MAAS says that the machine boots from a bond, that means the NIC whose MAC the bond has."""
    boot_macs = {each.mac for each in machine.network if each.is_boot}
    nics = (each for each in machine.network if each.type is InterfaceType.PHYSICAL)
    return sorted((replace(nic, is_boot=nic.mac in boot_macs) for nic in nics), key=lambda nic: nic.mac)


def _bond_of_boot_nic(entries: Sequence[InterfaceSpec], nics: Sequence[Interface]) -> str | None:
    """The bond that takes the boot NIC whatever the links' states, so not in place of a NIC whose link is down."""
    any_link = [replace(each, match=each.match and replace(each.match, link_up=None)) for each in entries]
    try:
        macs = _select(any_link, nics)
    except PillarMismatch:
        return None
    boot_macs = {nic.mac for nic in nics if nic.is_boot}
    return next((bond for key, bond in _bonds(entries).items() if macs.get(key) in boot_macs), None)


def _with_links_of(boot: InterfaceSpec, bond: str, entries: Sequence[InterfaceSpec]) -> tuple[InterfaceSpec, ...]:
    """Give the boot NIC's static addresses to its bond, or to the bridge on that bond."""
    bridge = next((each.key for each in entries if each.type is InterfaceType.BRIDGE and bond in each.parents), None)
    holder = next(each for each in entries if each.key == (bridge or bond))
    carries_vlans = not holder.links and any(holder.key in each.parents for each in entries)
    if holder.links != _DEFAULT_LINKS and not carries_vlans:
        raise PillarMismatch(
            f"{boot.key} has an address, but the NIC that boots is part of {bond}, and {holder.key} sets its own link: "
            f"move the address to {holder.key}"
        )
    return tuple(replace(each, links=boot.links) if each is holder else each for each in entries)


def _bonds(entries: Sequence[InterfaceSpec]) -> dict[str, str]:
    """The key of the bond that each entry is part of."""
    return {parent: each.key for each in entries if each.type is InterfaceType.BOND for parent in each.parents}


def _select(entries: Sequence[InterfaceSpec], nics: Sequence[Interface]) -> dict[str, str]:
    """The MAC for each key. A NIC that one entry must have is no candidate for the others."""
    groups = _groups(entries, nics)
    owners, short = _assign(groups)
    if short:
        message = f"{'; '.join(_too_few(group, owners) for group in short)}. {_inventory(nics)}"
        raise TooFewParts(message, [group.selector for group in short])
    for group in groups:
        if len(possible := [nic for nic in group.fitting if _could_have(group, nic, groups)]) > len(group.keys):
            raise PillarMismatch(
                f"{_needs(group)}, and {len(possible)} fit: {', '.join(nic.name for nic in possible)}. "
                f"Add to its match what tells them apart. {_inventory(nics)}"
            )
    return {
        key: mac
        for group in groups
        for key, mac in zip(group.keys, sorted(mac for mac in owners if owners[mac] is group), strict=True)
    }


def _groups(entries: Sequence[InterfaceSpec], nics: Sequence[Interface]) -> list[_Group]:
    bonds = _bonds(entries)
    alike: dict[tuple[str, str | None, NicSelector], list[str]] = {}
    for each in entries:
        if each.type is InterfaceType.PHYSICAL:
            owner = bonds.get(each.key, each.key)
            alike.setdefault((owner, each.mac, each.match or NicSelector()), []).append(each.key)
    groups = []
    for (owner, mac, selector), keys in alike.items():
        asked = " and ".join(filter(None, (mac and f"the MAC {mac}", str(selector))))
        fitting = _fitting(selector, [nic for nic in nics if mac in (None, nic.mac)])
        label = owner if len(keys) > 1 else keys[0]
        groups.append(_Group(label, asked, tuple(sorted(keys)), fitting, None if mac else selector))
    # The narrowest first, so that a shortage is put down to the group that could have done with other NICs.
    return sorted(groups, key=lambda group: (len(group.fitting), len(group.keys), group.keys))


def _fitting(selector: NicSelector, nics: Sequence[Interface]) -> tuple[Interface, ...]:
    """The NICs that fit under their first names or, if none does, under the names that they have now."""
    by_first_name = tuple(nic for nic in nics if nic_fits(selector, replace(nic, name=nic.first_name or nic.name)))
    return by_first_name or tuple(nic for nic in nics if nic_fits(selector, nic))


def _assign(groups: Sequence[_Group], reserved: Mapping[str, _Group] = {}) -> tuple[dict[str, _Group], list[_Group]]:
    """The group that gets each MAC, and the groups that get too few. `reserved` is given out first, and stays so."""
    due = [len(group.keys) - sum(owner is group for owner in reserved.values()) for group in groups]
    candidates = [[nic.mac for nic in group.fitting if nic.mac not in reserved] for group in groups]
    owners = {**reserved, **{mac: groups[number] for mac, number in assign(candidates, due, due).items()}}
    return owners, [group for group in groups if sum(owner is group for owner in owners.values()) < len(group.keys)]


def _could_have(group: _Group, nic: Interface, groups: Sequence[_Group]) -> bool:
    return len(group.fitting) == len(group.keys) or not _assign(groups, {nic.mac: group})[1]


def _needs(group: _Group) -> str:
    return f"{group.label} needs {counted(len(group.keys), 'NIC')} with {group.asked}"


def _too_few(group: _Group, owners: Mapping[str, _Group]) -> str:
    own = [nic.name for nic in group.fitting if owners[nic.mac] is group]
    taken = [f"{owners[nic.mac].label} takes {nic.name}" for nic in group.fitting if nic.name not in own]
    found = f"only {', '.join(own)}" if own else "none"
    return f"{_needs(group)}, and finds {found}" + (f", since {' and '.join(taken)}" if taken else "")


def _inventory(nics: Sequence[Interface]) -> str:
    return "MAAS found " + (", ".join(map(_described, sorted(nics, key=lambda nic: nic.name))) or "no NIC")


def _described(nic: Interface) -> str:
    facts = (
        nic.mac,
        nic.first_name not in (None, nic.name) and f"was {nic.first_name}",
        in_speed_units(nic.speed) if nic.speed else "speed unknown",
        {True: "link up", False: "link down", None: "link unknown"}[nic.link_up],
        nic.is_boot and "pxe",
        nic.vendor,
        nic.product,
    )
    return f"{nic.name} ({', '.join(fact for fact in facts if fact)})"
