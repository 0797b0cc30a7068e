"""The region's `fabrics`, `subnets` and `devices`."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from maasflow.model.region import cidr_in
from maasflow.pillar.nodes import KeyPath
from maasflow.pillar.sections.section import Section
from maasflow.pillar.sections.values import Count, Flag, Ip, Macs, Name, OneOf, Text, as_ip, as_names, as_text


def as_vid(value: object) -> int:
    """A VLAN's number."""
    text = as_text(value).strip()
    if text.lower() == "untagged":
        return 0
    if not (text.isascii() and text.isdigit() and len(text) < 9 and int(text) <= 4094):
        raise ValueError(f'"{text}" is not the number of a VLAN: write 1 to 4094, or 0 for untagged.')
    return int(text)


def _cidr(value: object) -> str:
    text = as_text(value).strip()
    if cidr := cidr_in(text):
        return cidr
    raise ValueError(f'"{text}" is not a subnet: write one such as 192.0.2.0/24.')


def _servers(value: object) -> tuple[str | None, ...]:
    return tuple(map(as_ip, as_names(value)))


def _number_or_mapping(value: object) -> object:
    return value if isinstance(value, dict) else {"vid": str(as_vid(value))}


Vid = Annotated[int, BeforeValidator(as_vid)]


class RelaySection(Section):
    """The VLAN whose DHCP server answers for another."""

    fabric: Name = Field(default=None, description="Its fabric; the same one by default.")
    vid: Vid = Field(default=0, description="Its number; untagged by default.")


class VlanSection(Section):
    """A VLAN. Its key is its number, or ``untagged``."""

    vid: Vid | None = Field(default=None, description="Its number, where the key is a word.")
    name: Name = Field(default=None, description="Its name in MAAS.")
    description: Text = Field(default=None, description="A note that MAAS shows.")
    mtu: Count | None = Field(default=None, description="Its MTU, from 552 to 65535.")
    dhcp: Flag | None = Field(default=None, description="Whether MAAS serves DHCP on it, which needs a dynamic range.")
    dhcp_on: Flag | None = Field(default=None, description="Another spelling of dhcp.")
    primary_rack: Name = Field(default=None, description="The hostname of the rack controller that serves DHCP.")
    secondary_rack: Name = Field(default=None, description="The standby rack controller.")
    relay: Annotated[RelaySection, BeforeValidator(_number_or_mapping)] | None = Field(
        default=None, description="The VLAN that its DHCP is relayed to: a number, or fabric and vid."
    )

    def number(self, key: str) -> int:
        """Its VID. The ValueError says how to write one."""
        return as_vid(key) if self.vid is None else self.vid


class FabricSection(Section):
    """A fabric."""

    name: Name = Field(default=None, description="Its name in MAAS; the key by default.")
    description: Text = Field(default=None, description="A note that MAAS shows.")
    class_type: Name = Field(default=None, description="Its class, such as 10g.")
    vlans: dict[str, VlanSection] = Field(default_factory=dict, description="Its VLANs, by number.")
    vlan: dict[str, VlanSection] = Field(default_factory=dict, description="Another spelling of vlans.")


class RangeSection(Section):
    """A range of addresses."""

    accepted = frozenset({"name"})

    start: Ip = Field(default=None, description="Its first address. Required.")
    end: Ip = Field(default=None, description="Its last address. Required.")
    type: Annotated[str, BeforeValidator(OneOf("dynamic", "reserved"))] = Field(
        default="dynamic", description="dynamic, the default, or reserved."
    )
    comment: Text = Field(default=None, description="A note that MAAS shows.")
    subnet: Name = Field(default=None, description="The subnet that it is listed under. Optional.")


class SubnetSection(Section):
    """A subnet. Other keys may call it by its key, its name, its CIDR, or ``cidr:`` and its CIDR."""

    cidr: Annotated[str | None, BeforeValidator(_cidr)] = Field(
        default=None, description="Such as 192.0.2.0/24. Required, unless the key is one."
    )
    name: Name = Field(default=None, description="Its name in MAAS.")
    description: Text = Field(default=None, description="A note that MAAS shows.")
    fabric: Name = Field(default=None, description="Its fabric, by name or by key.")
    vlan: Vid | None = Field(default=None, description="The number of its VLAN. The formula ignores this; we do not.")
    gateway_ip: Ip = Field(default=None, description="Its router.")
    dns_servers: Annotated[tuple[str, ...] | None, BeforeValidator(_servers)] = Field(
        default=None, description="The addresses of its name servers."
    )
    ipranges: dict[str, RangeSection] = Field(default_factory=dict, description="Its ranges, under any keys.")
    iprange: RangeSection | None = Field(default=None, description="One range, in the older form.")
    vlans: dict[str, VlanSection] = Field(default_factory=dict, description="VLANs of its fabric, in the older form.")

    def ranges(self) -> dict[KeyPath, RangeSection]:
        """Its ranges in both forms, each under its path in this section."""
        single: dict[KeyPath, RangeSection] = {("iprange",): self.iprange} if self.iprange else {}
        return single | {("ipranges", key): each for key, each in self.ipranges.items()}


class DeviceLinkSection(Section):
    """A device's address."""

    ip_address: Ip = Field(default=None, description="Its static address.")
    subnet: Name = Field(default=None, description="The subnet that it is on.")
    mode: Annotated[str | None, BeforeValidator(OneOf("static", "dhcp", "link_up"))] = Field(
        default=None, description="static, dhcp or link_up; static by default, if there is an address."
    )
    default_gateway: Ip = Field(default=None, description="Its router.")

    def static_ip(self) -> str | None:
        """The address, or None if the mode is not static."""
        return self.ip_address if self.mode in (None, "static") else None


class DeviceSection(Section):
    """Something that is not deployed, such as a BMC or a switch. Its key is its hostname."""

    mac: Macs = Field(default=(), description="Its MAC, or a list. Required.")
    description: Text = Field(default=None, description="A note that MAAS shows.")
    interface: DeviceLinkSection = Field(default_factory=DeviceLinkSection, description="The link of its first MAC.")
