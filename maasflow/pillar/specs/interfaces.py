"""Builds a machine's interface specs, and reports what MAAS would refuse in them."""

import re
from collections.abc import Mapping

from maasflow.model.errors import did_you_mean
from maasflow.model.network import (
    BondOptions,
    BridgeOptions,
    InterfaceSpec,
    InterfaceType,
    LinkMode,
    LinkSpec,
    NicSelector,
)
from maasflow.pillar.nodes import KeyPath
from maasflow.pillar.problems import ProblemCollector, ScopedProblems
from maasflow.pillar.sections.interfaces import BondParentsSection, InterfaceSection, LinkSection
from maasflow.pillar.sections.machine import MachineSection
from maasflow.pillar.sections.matching import NicMatchSection
from maasflow.pillar.specs.dependencies import dependency_order

_PHYSICAL, _BOND, _VLAN, _BRIDGE = InterfaceType
INTERFACE_NAME = re.compile(r"[\w.:-]{1,15}", re.ASCII)  # the kernel allows no longer one
_KERNEL_NAME = re.compile(r"(?:en[opsxPdc]|eth|em|ib|p\d+p)\w*\d\w*")
_PARENT = " parent "  # between a bond's key and a number, in the key of a NIC that it selects
_ANY_NIC = "This would fit any NIC. Give a name, vendor, product, speed, link or pxe."
_LINK_KEYS = {*LinkSection.model_fields, "links"}
_STANDS_ON = {_BOND: (_PHYSICAL,), _VLAN: (_PHYSICAL, _BOND, _BRIDGE), _BRIDGE: (_PHYSICAL, _BOND, _VLAN)}
_ONLY_FOR = {
    **dict.fromkeys(("bond_mode", "lacp_rate", "xmit_hash_policy", "miimon"), (_BOND,)),
    **dict.fromkeys(("updelay", "downdelay", "num_grat_arp"), (_BOND,)),
    **dict.fromkeys(("bridge_type", "stp", "forward_delay"), (_BRIDGE,)),
    **dict.fromkeys(("parents", "parent"), (_BOND, _VLAN, _BRIDGE)),
    "vid": (_VLAN,),
    "match": (_PHYSICAL,),
}

_Nics = Mapping[str, InterfaceSection]


def interfaces_of(machine: MachineSection, path: KeyPath, problems: ProblemCollector) -> tuple[InterfaceSpec, ...]:
    """The machine's interfaces, parents first."""
    old = machine.interface
    if old and old.model_fields_set:
        if machine.interfaces:
            message = 'This is not applied: "interface" overrides it, as in the formula. Keep one of the two.'
            problems.warn((*path, "interfaces"), message)
        mac = next(iter(machine.pxe_macs()), None)
        return (InterfaceSpec("interface", mac=mac, links=(old.link(),)),) if old.ip else ()
    if not machine.interfaces:
        return ()
    scoped = ScopedProblems(problems, (*path, "interfaces"))
    _each_nic_can_be_found(machine.interfaces, scoped)
    nics = _with_implied_parents(machine.interfaces, scoped)
    _one_nic_boots(nics, scoped)
    names = _names(nics, scoped)
    parents = {key: _parents(key, nics, names, scoped) for key in nics}
    children = _children(nics, parents, scoped)
    return tuple(
        _interface(key, nics[key], parents[key], _links(key, nics, children.get(key, []), scoped), key in children)
        for key in dependency_order(parents, (), scoped)
    )


def _with_implied_parents(nics: _Nics, problems: ScopedProblems) -> _Nics:
    """Add an entry for each parent that has none, and for each NIC of a bond's `parents: {match, count}`."""
    known = [*nics, *(nic.name for nic in nics.values() if nic.name)]
    entries = dict(nics)
    for key, nic in nics.items():
        if nic.type is _PHYSICAL:
            continue
        if isinstance(nic.parents, BondParentsSection):
            keys = _selected_parents(key, nic, nic.parents, problems)
            entries |= dict.fromkeys(keys, InterfaceSection.model_construct(match=nic.parents.match))
            entries[key] = nic.model_copy(update={"parents": keys})
        for word in nic.parent_names():
            if word not in known and INTERFACE_NAME.fullmatch(word):
                entries[word] = InterfaceSection.model_construct(match=NicMatchSection.model_construct(name=word))
                if not _KERNEL_NAME.fullmatch(word) and (hint := did_you_mean(word, known)):
                    message = f'No interface here has the key or name "{word}", so it is taken for a NIC\'s name.{hint}'
                    problems.warn((key, "parent" if nic.parent else "parents"), message)
    return entries


def _selected_parents(
    key: str, nic: InterfaceSection, parents: BondParentsSection, problems: ScopedProblems
) -> tuple[str, ...]:
    """The keys of a bond's selected NICs. Each has a space in it, so it cannot be an interface's name."""
    path = (key, "parents")
    if nic.type is not _BOND:
        problems.error(path, "Only a bond takes match and count. Give the NIC an entry with a match, and name it here.")
    else:
        if not (parents.match and parents.match.spec() != NicSelector()):
            problems.error((*path, "match"), _ANY_NIC)
        if not parents.count:
            problems.error(path, 'Say how many NICs must fit, such as "count: 2".')
    count = parents.count if parents.count and nic.type is _BOND else 1
    return tuple(f"{key}{_PARENT}{number}" for number in range(1, count + 1))


def _name(key: str, nic: InterfaceSection) -> str | None:
    if nic.type is _VLAN:
        return nic.name if INTERFACE_NAME.fullmatch(nic.name or "") else None
    return nic.name if nic.type is _PHYSICAL else nic.name or key


def _names(nics: _Nics, problems: ScopedProblems) -> dict[str, str]:
    """Map each interface's name to its key, since a parent may be given by either."""
    keys: dict[str, str] = {}
    for key, nic in nics.items():
        name = _name(key, nic)
        if name and not INTERFACE_NAME.fullmatch(name):
            problems.error(
                (key, "name"), f'"{name}" cannot name an interface: use up to 15 letters, digits and dashes.'
            )
        if nic.type is _VLAN and nic.name and not name:
            message = f'"{nic.name}" is not applied: use up to 15 letters, digits and dashes.'
            problems.warn((key, "name"), message)
        if (name := name or nic.name) and keys.setdefault(name, key) != key:
            problems.error((key, "name"), f'{keys[name]} is called "{name}" too. Each interface needs its own name.')
    return keys


def _parents(key: str, nics: _Nics, names: Mapping[str, str], problems: ScopedProblems) -> tuple[str, ...]:
    nic = nics[key]
    for given in sorted(nic.model_fields_set & _ONLY_FOR.keys()):
        if nic.type not in _ONLY_FOR[given]:
            types = " or ".join(kind.value for kind in _ONLY_FOR[given])
            problems.error((key, given), f"This is for an interface of type {types}. Set that type, or remove this.")
    if nic.type is _PHYSICAL:
        return ()
    words, path = nic.parent_names(), (key, "parent" if nic.parent else "parents")
    if not words or (len(words) > 1 and nic.type is not _BOND):
        needed = "parents, such as [nic1, nic2]" if nic.type is _BOND else "exactly one parent"
        problems.error(path, f"An interface of type {nic.type.value} needs {needed}.")
    if nic.type is _VLAN and nic.vid is None:
        problems.error((key,), 'A VLAN interface needs its tag, such as "vid: 100".')
    found = []
    for word in words:
        parent = word if word in nics else names.get(word)
        if parent is None:
            hint = did_you_mean(word[:100], [*nics, *names]) or " Add it, with its mac or a match."
            problems.error(path, f'No interface here has the key or name "{word}".{hint}')
        elif names.get(word, parent) != parent:
            problems.error(path, f'"{word}" is the key of one interface and the name of {names[word]}. Change the key.')
        elif nics[parent].type not in _STANDS_ON[nic.type]:
            problems.error(path, f"MAAS builds no {nic.type.value} on {word}, which is a {nics[parent].type.value}.")
        else:
            found.append(parent)
    return tuple(found)


def _children(nics: _Nics, parents: Mapping[str, tuple[str, ...]], problems: ScopedProblems) -> dict[str, list[str]]:
    """The children of each interface. A bond's parent has no other child; other siblings differ in type or VID."""
    children: dict[str, list[str]] = {}
    for key, keys in parents.items():
        nic = nics[key]
        for parent in keys:
            for other in children.setdefault(parent, []):
                if _BOND in (nic.type, nics[other].type) or (nic.type, nic.vid) == (nics[other].type, nics[other].vid):
                    path = (key, "parent" if nic.parent else "parents")
                    problems.error(path, f"{parent} is used twice: {other} is built on it already.")
                    break
            children[parent].append(key)
    return children


def _each_nic_can_be_found(nics: _Nics, problems: ScopedProblems) -> None:
    owners: dict[str, str] = {}
    for key, nic in nics.items():
        if nic.type is not _PHYSICAL:
            continue
        if nic.match and nic.match.spec() == NicSelector():
            problems.error((key, "match"), _ANY_NIC)
        if len(nic.mac) > 1 or not (nic.mac or nic.match or nic.name):
            problems.error((key, "mac"), "A NIC needs exactly one mac, or a match or a name, by which it is found.")
        elif nic.mac and (owner := owners.setdefault(nic.mac[0], key)) != key:
            problems.error((key, "mac"), f"{key} has the same MAC address as {owner}. Each NIC needs its own.")


def _one_nic_boots(nics: _Nics, problems: ScopedProblems) -> None:
    booting = [key for key, nic in nics.items() if nic.type is _PHYSICAL and nic.match and nic.match.pxe]
    if len(booting) > 1:
        message = f'Only one NIC boots, but {booting[0]} and {booting[1]} both match "pxe: true". Make them one entry.'
        bond, implied, _ = booting[1].partition(_PARENT)
        problems.error((bond, "parents", "match") if implied else (booting[1], "match"), message)


def _links(key: str, nics: _Nics, children: list[str], problems: ScopedProblems) -> tuple[LinkSpec, ...]:
    own = nics[key].own_links()
    links = tuple(_link(section, (key, *path), problems) for path, section in own)
    if master := next((child for child in children if nics[child].type is not _VLAN), None):
        if any(link.mode is not LinkMode.LINK_UP for link in links):
            problems.error((key,), f"{key} is part of {master}, so it can have no address. Move its link to {master}.")
        return ()
    modes = [link.mode for link in links]
    if len(modes) > 1 and (LinkMode.LINK_UP in modes or modes.count(LinkMode.DHCP) > 1):
        problems.error((key, "links"), "MAAS allows an interface one dhcp link, and link_up only as its one link.")
    return links if own or children or nics[key].links is not None else (LinkSpec(),)


def _link(section: LinkSection, path: KeyPath, problems: ScopedProblems) -> LinkSpec:
    link = section.link()
    if link.mode is LinkMode.STATIC and not (link.ip or link.subnet):
        problems.error((*path, "mode"), "A static link needs an ip, or a subnet for MAAS to take one from.")
    if section.ip and not link.ip:
        problems.warn((*path, "ip"), f'This has no effect, since the mode is {link.mode.value}. Set "mode: static".')
    if section.gateway and not link.gateway:
        problems.warn((*path, "gateway"), f"This has no effect, since the mode is {link.mode.value}.")
    return link


def _selector(nic: InterfaceSection) -> NicSelector | None:
    if nic.type is not _PHYSICAL:
        return None
    return nic.match.spec() if nic.match else None if nic.mac else NicSelector(nic.name)


def _interface(
    key: str, nic: InterfaceSection, parents: tuple[str, ...], links: tuple[LinkSpec, ...], has_children: bool
) -> InterfaceSpec:
    # A static address, as `import` writes one, can move to the bond.
    own_keys = nic.model_fields_set - (_LINK_KEYS if all(link.ip for link in links) else set())
    bond = (nic.bond_mode, nic.lacp_rate, nic.xmit_hash_policy, nic.miimon, nic.updelay, nic.downdelay)
    return InterfaceSpec(
        key=key,
        type=nic.type,
        mac=nic.mac[0] if nic.mac else None,
        name=_name(key, nic),
        parents=parents,
        links=links,
        tags=tuple(dict.fromkeys(nic.tags)),
        vlan=nic.vlan.spec() if nic.vlan and nic.vlan.model_fields_set else None,
        vid=nic.vid,
        mtu=nic.mtu,
        bond=BondOptions(*bond, nic.num_grat_arp) if nic.type is _BOND else None,
        bridge=BridgeOptions(nic.bridge_type, nic.stp, nic.forward_delay) if nic.type is _BRIDGE else None,
        match=_selector(nic),
        may_join_bond=bool(
            nic.match and nic.match.pxe and links and not has_children and own_keys <= {"match", "type"}
        ),
    )
