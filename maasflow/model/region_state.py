"""The region as MAAS has it: things that are called by name, each with its values."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from maasflow.model.secret import Secret

_LONGEST_NAME = 100


class ResourceType(Enum):
    """What a region is made of: what people call each, and the pillar's section for it."""

    FABRIC = "fabric", "fabrics"
    VLAN = "VLAN", "fabrics"
    RACK = "rack controller", "fabrics"
    SUBNET = "subnet", "subnets"
    RANGE = "range", "subnets"
    DOMAIN = "domain", "domains"
    ZONE = "zone", "zones"
    POOL = "pool", "pools"
    TAG = "tag", "tags"
    SSH_KEY = "SSH key", "sshprefs"
    REPOSITORY = "package repository", "package_repositories"
    SNIPPET = "DHCP snippet", "dhcp_snippets"
    SCRIPT = "commissioning script", "commissioning_scripts"
    DEVICE = "device", "devices"
    INTERFACE = "interface", "devices"
    ADDRESS = "address", "devices"
    SETTING = "setting", "maas_config"
    SOURCE = "boot source", "boot_sources"
    SELECTION = "selection", "boot_sources_selections"
    IMAGES = "images", "boot_sources_selections"

    def __init__(self, noun: str, section: str) -> None:
        self.noun, self.section = noun, section


@dataclass(frozen=True)
class Ref:
    """Which thing. It holds no id, so it can stand for one that is still to be made, and no secret."""

    thing: ResourceType
    name: str = ""
    parent: Ref | None = None

    def __str__(self) -> str:
        name = self.name if len(self.name) <= _LONGEST_NAME else f"{self.name[:40]}...{self.name[-20:]}"
        return f"{self.thing.noun} {name}".strip() + (f" of {self.parent}" if self.parent else "")


Value = str | int | bool | Secret | tuple[str, ...] | Ref | None


@dataclass(frozen=True)
class Item:
    """One thing in MAAS. A value that MAAS takes and never shows, such as a fabric's description, is absent."""

    id: str
    values: Mapping[str, Value]


@dataclass(frozen=True)
class Region:
    """As much of a MAAS as was asked for, but for its machines. Things of one kind come oldest first."""

    items: Mapping[Ref, Item] = field(default_factory=dict)
    images: frozenset[tuple[str, str]] = frozenset()  # as in `Images.held`
    #: What MAAS would not show, with its words. A Ref without a name is the whole kind.
    unreadable: Mapping[Ref, str] = field(default_factory=dict)

    def every(self, thing: ResourceType, parent: Ref | None = None) -> dict[Ref, Mapping[str, Value]]:
        """The things of one kind, perhaps only those of one parent."""
        found = self.items.items()
        return {ref: item.values for ref, item in found if ref.thing is thing and parent in (None, ref.parent)}


def vlan_ref(fabric: str, vid: int) -> Ref:
    """A VLAN, by its fabric's name and its number."""
    return Ref(ResourceType.VLAN, str(vid), Ref(ResourceType.FABRIC, fabric))


def range_ref(cidr: str, start: str, end: str) -> Ref:
    """A range, by its subnet and its ends."""
    return Ref(ResourceType.RANGE, f"{start} to {end}", Ref(ResourceType.SUBNET, cidr))


def key_ref(key: str) -> Ref:
    """An SSH key, by its type and material: MAAS would keep it again under another comment."""
    return Ref(ResourceType.SSH_KEY, " ".join(key.split()[:2]))


def source_ref(url: Value) -> Ref:
    """A boot source, by its URL without a login or a last slash."""
    return Ref(ResourceType.SOURCE, re.sub(r"(?<=://)\S*@", "", text_of(url)).rstrip("/"))


def text_of(value: Value) -> str:
    """A value as MAAS and the pillar write it, even if it is secret."""
    if isinstance(value, Secret):
        return value.text
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Ref):
        return value.name
    return " ".join(value) if isinstance(value, tuple) else "" if value is None else str(value)
