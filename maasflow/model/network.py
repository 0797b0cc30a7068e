"""The network that the pillar asks for on one machine. None means that the pillar does not say."""

from dataclasses import dataclass
from enum import Enum

from maasflow.model.matching import Comparison, in_speed_units


class InterfaceType(str, Enum):
    """MAAS's kinds of interface."""

    PHYSICAL = "physical"
    BOND = "bond"
    VLAN = "vlan"
    BRIDGE = "bridge"


class LinkMode(str, Enum):
    """How an interface gets its address. MAAS's pages call LINK_UP "unconfigured"."""

    STATIC = "static"
    DHCP = "dhcp"
    AUTO = "auto"
    LINK_UP = "link_up"


@dataclass(frozen=True)
class LinkSpec:
    """An interface's link to a subnet."""

    mode: LinkMode = LinkMode.AUTO
    subnet: str | None = None  # a name, or a CIDR in its shortest form; None is the one that holds `ip`, or the VLAN's
    ip: str | None = None  # only when static
    gateway: str | None = None  # only when static or auto: the machine's default route leaves by this link


@dataclass(frozen=True)
class VlanSelector:
    """Selects the VLAN that matches every field that is set."""

    id: int | None = None  # MAAS's own number for it, which is not the VID
    name: str | None = None
    fabric: str | None = None
    vid: int | None = None


@dataclass(frozen=True)
class NicSelector:
    """Selects the NICs that match every field that is set. The texts are globs."""

    name: str | None = None
    vendor: str | None = None
    product: str | None = None
    speed: Comparison | None = None  # Mbit/s
    link_up: bool | None = None
    pxe: bool | None = None

    def __str__(self) -> str:
        asked = {
            "name": self.name,
            "vendor": self.vendor,
            "product": self.product,
            "speed": self.speed and self.speed.describe(in_speed_units),
            "link": {True: "up", False: "down", None: None}[self.link_up],
            "pxe": {True: "true", False: "false", None: None}[self.pxe],
        }
        return " and ".join(f"{what} {value}" for what, value in asked.items() if value)


@dataclass(frozen=True)
class BondOptions:
    """A bond's settings. MAAS's name for each is this one after `bond_`."""

    mode: str | None = None
    lacp_rate: str | None = None
    xmit_hash_policy: str | None = None
    miimon: int | None = None
    updelay: int | None = None
    downdelay: int | None = None
    num_grat_arp: int | None = None


@dataclass(frozen=True)
class BridgeOptions:
    """A bridge's settings. MAAS's name for each is this one after `bridge_`."""

    type: str | None = None
    stp: bool | None = None
    fd: int | None = None


@dataclass(frozen=True)
class InterfaceSpec:
    """A NIC, or an interface that is built on others."""

    key: str  # what `parents` call it; unique in the machine
    type: InterfaceType = InterfaceType.PHYSICAL
    #: Selects a NIC (with no `match`, None is the boot NIC), or sets a bond's or bridge's address.
    mac: str | None = None
    name: str | None = None  # always set for a bond or bridge; a VLAN interface without one is PARENT.VID
    parents: tuple[str, ...] = ()
    links: tuple[LinkSpec, ...] = ()  # the complete list; empty means no address
    tags: tuple[str, ...] = ()
    vlan: VlanSelector | None = None  # the VLAN that it is plugged into, untagged
    vid: int | None = None  # a VLAN interface's tag, in its parent's fabric
    mtu: int | None = None
    bond: BondOptions | None = None  # set for every bond
    bridge: BridgeOptions | None = None  # set for every bridge
    match: NicSelector | None = None  # selects a NIC. A bond's `parents: {match, count}` gives `count` of these specs
    #: It is only `match: {pxe: true}`, perhaps with static addresses, and is left out if a bond needs that very NIC.
    may_join_bond: bool = False
