"""A machine's `interface` and `interfaces`."""

import functools
import ipaddress
import re
from collections.abc import Callable
from typing import Annotated

from pydantic import BeforeValidator, Field, PlainValidator

from maasflow.model.network import InterfaceType, LinkMode, LinkSpec, VlanSelector
from maasflow.model.text import parse_count
from maasflow.pillar.sections.matching import NicMatchSection
from maasflow.pillar.sections.section import Section, Unknown
from maasflow.pillar.sections.values import Count, Flag, Ip, Macs, Name, Names, OneOf, as_names, as_text

# In the order of the kernel's numbers for them.
_BOND_MODES = ("balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb")
_BOND_ALIASES = {str(number): mode for number, mode in enumerate(_BOND_MODES)} | {"lacp": "802.3ad"}
_BOND_MODE = OneOf(*_BOND_MODES)
_LINK_MODE = OneOf("static", "dhcp", "auto", "link_up", "unconfigured")
_TYPE = OneOf("physical", "eth", "ethernet", "bond", "vlan", "bridge")


def _mode(value: object) -> LinkMode:
    word = as_text(value).strip().lower()
    if word in _BOND_MODES:
        raise ValueError(f'Here mode says how the interface gets its address. Write "bond_mode: {word}".')
    word = _LINK_MODE(word.replace("-", "_"))
    return LinkMode.LINK_UP if word == "unconfigured" else LinkMode(word)


def _type(value: object) -> InterfaceType:
    word = _TYPE(value)
    return InterfaceType.PHYSICAL if word.startswith("eth") else InterfaceType(word)


def _bond_mode(value: object) -> str:
    word = as_text(value).strip().lower()
    return _BOND_ALIASES.get(word) or _BOND_MODE(word)


def _between(least: int, most: int) -> Callable[[object], int]:
    def parse(value: object) -> int:
        number = parse_count(as_text(value).strip())
        if not least <= number <= most:
            raise ValueError(f"{number} is out of range: write a number from {least} to {most}.")
        return number

    return parse


@functools.lru_cache(maxsize=1024)  # a site has few subnets, and names them on every machine
def _shortest(text: str) -> str | None:
    bare = text.removeprefix("cidr:").strip()
    if bare == text and not re.fullmatch(r"[0-9a-fA-F]*[.:][0-9a-fA-F.:]*/[\d.]*", text):
        return text.removeprefix("name:") or None
    try:
        return str(ipaddress.ip_network(bare, strict=False))
    except ValueError:
        raise ValueError(f'"{bare}" is not a CIDR: write one such as 192.0.2.0/24, or the subnet\'s name.') from None


def _subnet(value: object) -> str | None:
    return _shortest(as_text(value).strip())


def _vlan(value: object) -> object:
    if isinstance(value, dict):
        return value
    word = as_text(value).strip()
    return {"id" if word.isdecimal() else "name": word} if word else None


def _list(value: object) -> object:
    if not isinstance(value, list):
        raise ValueError('This must be a list: start each link with "- ", as in "- {mode: dhcp}".')
    return value


class VlanChoiceSection(Section):
    """A VLAN in MAAS."""

    id: Count | None = Field(default=None, description="MAAS's own number for it, which is not the VID.")
    name: Name = Field(default=None, description="Its name.")
    fabric: Name = Field(default=None, description="The name of its fabric.")
    vid: Annotated[int | None, BeforeValidator(_between(0, 4094))] = Field(default=None, description="Its VID.")

    def spec(self) -> VlanSelector:
        """The selector for this VLAN."""
        return VlanSelector(self.id, self.name, self.fabric, self.vid)


class LinkSection(Section):
    """An interface's link to a subnet."""

    mode: Annotated[LinkMode | None, BeforeValidator(_mode)] = Field(
        default=None, description="static, dhcp, auto (the default), link_up or unconfigured."
    )
    subnet: Annotated[str | None, BeforeValidator(_subnet)] = Field(default=None, description="A name or a CIDR.")
    ip: Ip = Field(default=None, description="The address, when the mode is static.")
    gateway: Ip = Field(default=None, description="The default gateway, when the mode is static or auto.")

    def has_link_keys(self) -> bool:
        """Whether any key of a link is set."""
        return bool(self.mode or self.subnet or self.ip or self.gateway)

    def link(self) -> LinkSpec:
        """The link, without the keys that its mode does not use."""
        mode = self.mode or LinkMode.AUTO
        static = mode is LinkMode.STATIC
        gateway = self.gateway if static or mode is LinkMode.AUTO else None
        return LinkSpec(mode, self.subnet, self.ip if static else None, gateway)


class PxeInterfaceSection(LinkSection):
    """The older form, which describes only the NIC that boots."""

    mac: Macs = Field(default=(), description="The MAC that the machine boots from; it beats pxe_interface_mac.")

    def link(self) -> LinkSpec:
        """The link. In this form it is always static, whatever the mode says."""
        return LinkSpec(LinkMode.STATIC, self.subnet, self.ip, self.gateway)


class BondParentsSection(Section):
    """A bond's NICs, selected by what they are."""

    unknown = Unknown.ERROR

    match: NicMatchSection | None = Field(default=None, description="What each of them must be.")
    count: Annotated[int | None, BeforeValidator(_between(1, 64))] = Field(
        default=None, description="How many must fit, no more and no fewer."
    )


def _parents(value: object) -> tuple[str, ...] | BondParentsSection:
    return BondParentsSection.model_validate(value) if isinstance(value, dict) else as_names(value)


class InterfaceSection(LinkSection):
    """A NIC, a bond, a VLAN interface or a bridge."""

    type: Annotated[InterfaceType, BeforeValidator(_type)] = Field(
        default=InterfaceType.PHYSICAL, description="physical (or eth), bond, vlan or bridge."
    )
    mac: Macs = Field(default=(), description="The MAC that picks the NIC, or that a bond or bridge takes on.")
    match: NicMatchSection | None = Field(default=None, description="What the NIC must be, in place of its MAC.")
    name: Name = Field(
        default=None,
        description="Its name on the machine; a bond's or bridge's key by default. Alone, it also picks the NIC.",
    )
    tags: Names = Field(default=(), description="Tags to put on it.")
    mtu: Annotated[int | None, BeforeValidator(_between(552, 65535))] = Field(default=None, description="Its MTU.")
    vlan: Annotated[VlanChoiceSection | None, BeforeValidator(_vlan)] = Field(
        default=None, description="The VLAN that it is on, untagged: MAAS's id, a name, or a fabric and vid."
    )
    links: Annotated[tuple[LinkSection, ...] | None, BeforeValidator(_list)] = Field(
        default=None, description="Several links, or [] for none."
    )
    parents: Annotated[tuple[str, ...] | BondParentsSection, PlainValidator(_parents)] = Field(
        default=(), description="The interfaces that it is built on, by key or name; for a bond, also match and count."
    )
    parent: Names = Field(default=(), description="Another spelling of parents.")
    vid: Annotated[int | None, BeforeValidator(_between(1, 4094))] = Field(
        default=None, description="A VLAN interface's tag."
    )
    bond_mode: Annotated[str | None, BeforeValidator(_bond_mode)] = Field(
        default=None, description="A bond's mode, such as active-backup or 802.3ad."
    )
    lacp_rate: Annotated[str | None, BeforeValidator(OneOf("fast", "slow"))] = Field(
        default=None, description="How often a bond sends LACP packets: fast or slow."
    )
    xmit_hash_policy: Annotated[
        str | None, BeforeValidator(OneOf("layer2", "layer2+3", "layer3+4", "encap2+3", "encap3+4"))
    ] = Field(default=None, description="How a bond spreads traffic, such as layer3+4.")
    miimon: Count | None = Field(default=None, description="Milliseconds between a bond's checks of its links.")
    updelay: Count | None = Field(default=None, description="Milliseconds before a bond uses a link that came up.")
    downdelay: Count | None = Field(default=None, description="Milliseconds before it drops one that went down.")
    num_grat_arp: Annotated[int | None, BeforeValidator(_between(0, 255))] = Field(
        default=None, description="Announcements that a bond sends after a failover."
    )
    bridge_type: Annotated[str | None, BeforeValidator(OneOf("standard", "ovs"))] = Field(
        default=None, description="standard or ovs."
    )
    stp: Flag | None = Field(default=None, description="Whether a bridge runs the spanning tree protocol.")
    forward_delay: Count | None = Field(default=None, description="A bridge's forward delay, in seconds.")

    def parent_names(self) -> tuple[str, ...]:
        """The parents that are given by key or name."""
        return (self.parents if isinstance(self.parents, tuple) else ()) + self.parent

    def own_links(self) -> list[tuple[tuple[str | int, ...], LinkSection]]:
        """The links that are written here, each with its path in this section."""
        listed = [(("links", position), link) for position, link in enumerate(self.links or ())]
        return [((), self), *listed] if self.has_link_keys() else [*listed]
