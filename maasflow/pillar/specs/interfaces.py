"""Builds a machine's interface specs, and reports what MAAS would refuse in them."""

import re
from collections.abc import Mapping

from maasflow.model.errors import did_you_mean
from maasflow.model.network import BondOptions, BridgeOptions, InterfaceSpec, InterfaceType, LinkMode, LinkSpec
from maasflow.pillar.nodes import KeyPath
from maasflow.pillar.problems import ProblemCollector, ScopedProblems
from maasflow.pillar.sections.interfaces import InterfaceSection, LinkSection
from maasflow.pillar.sections.machine import MachineSection
from maasflow.pillar.specs.dependencies import dependency_order

_PHYSICAL, _BOND, _VLAN, _BRIDGE = InterfaceType
INTERFACE_NAME = re.compile(r"[\w.:-]{1,15}", re.ASCII)  # the kernel allows no longer one
_STANDS_ON = {_BOND: (_PHYSICAL,), _VLAN: (_PHYSICAL, _BOND, _BRIDGE), _BRIDGE: (_PHYSICAL, _BOND, _VLAN)}
_ONLY_FOR = {
    **dict.fromkeys(("bond_mode", "lacp_rate", "xmit_hash_policy", "miimon"), (_BOND,)),
    **dict.fromkeys(("updelay", "downdelay", "num_grat_arp"), (_BOND,)),
    **dict.fromkeys(("bridge_type", "stp", "forward_delay"), (_BRIDGE,)),
    **dict.fromkeys(("parents", "parent"), (_BOND, _VLAN, _BRIDGE)),
    "vid": (_VLAN,),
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
    if not (nics := machine.interfaces):
        return ()
    scoped = ScopedProblems(problems, (*path, "interfaces"))
    names = _names(nics, scoped)
    parents = {key: _parents(key, nics, names, scoped) for key in nics}
    children = _children(nics, parents, scoped)
    _macs_pick_one_nic_each(nics, scoped)
    return tuple(
        _interface(key, nics[key], parents[key], _links(key, nics, children.get(key, []), scoped))
        for key in dependency_order(parents, (), scoped)
    )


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
    words, path = nic.parents + nic.parent, (key, "parent" if nic.parent else "parents")
    if not words or (len(words) > 1 and nic.type is not _BOND):
        needed = "parents, such as [nic1, nic2]" if nic.type is _BOND else "exactly one parent"
        problems.error(path, f"An interface of type {nic.type.value} needs {needed}.")
    if nic.type is _VLAN and nic.vid is None:
        problems.error((key,), 'A VLAN interface needs its tag, such as "vid: 100".')
    found = []
    for word in words:
        parent = word if word in nics else names.get(word)
        if parent is None:
            hint = did_you_mean(word[:100], [*nics, *names]) or " Add it, with its mac."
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


def _macs_pick_one_nic_each(nics: _Nics, problems: ScopedProblems) -> None:
    owners: dict[str, str] = {}
    for key, nic in nics.items():
        if nic.type is not _PHYSICAL:
            continue
        if len(nic.mac) != 1:
            problems.error((key, "mac"), "A NIC needs exactly one mac, by which it is found.")
        elif (owner := owners.setdefault(nic.mac[0], key)) != key:
            problems.error((key, "mac"), f"{key} has the same MAC address as {owner}. Each NIC needs its own.")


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


def _interface(key: str, nic: InterfaceSection, parents: tuple[str, ...], links: tuple[LinkSpec, ...]) -> InterfaceSpec:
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
    )
