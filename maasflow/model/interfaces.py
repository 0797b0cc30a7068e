"""A machine's interfaces, as MAAS has them."""

from dataclasses import dataclass, field

from maasflow.model.matching import name_fits, text_fits
from maasflow.model.network import BondOptions, BridgeOptions, InterfaceType, LinkMode, NicSelector
from maasflow.model.topology import Vlan

#: Starts the tag in which a NIC that we rename keeps its first name, since MAAS does not keep it.
FIRST_NAME_TAG = "commissioned-as:"


@dataclass(frozen=True)
class Link:
    """An interface's link to a subnet."""

    id: int
    mode: LinkMode
    cidr: str | None = None
    ip: str | None = None  # only when static: any other address comes and goes with the deployment
    is_gateway: bool = False  # chosen for the default route, not just MAAS's best guess
    auto_ip: str | None = field(default=None, compare=False)  # only when auto, and only until the release


@dataclass(frozen=True)
class Interface:
    """A NIC, a bond, a VLAN interface or a bridge."""

    id: int
    name: str
    type: InterfaceType = InterfaceType.PHYSICAL
    mac: str = ""
    parents: tuple[str, ...] = ()  # names
    vlan: Vlan | None = None  # None when it is disconnected
    links: tuple[Link, ...] = ()
    tags: tuple[str, ...] = ()
    mtu: int | None = None  # None when it follows its VLAN's
    enabled: bool = True
    bond: BondOptions | None = None
    bridge: BridgeOptions | None = None
    # What the last commissioning found in a NIC. None means that MAAS does not know.
    speed: int | None = None  # the most that the port can do, in Mbit/s
    link_speed: int | None = None  # what it negotiated, in Mbit/s; None while the link is down
    link_up: bool | None = None
    vendor: str | None = None
    product: str | None = None
    is_boot: bool = False  # the machine boots from it

    @property
    def addresses(self) -> tuple[Link, ...]:
        """Its links, except the link_up one that MAAS adds and removes by itself."""
        return tuple(link for link in self.links if link.mode is not LinkMode.LINK_UP)

    @property
    def first_name(self) -> str | None:
        """The name that a NIC had before we renamed it. None if no tag says."""
        return next((tag.removeprefix(FIRST_NAME_TAG) for tag in self.tags if tag.startswith(FIRST_NAME_TAG)), None)

    @property
    def vid(self) -> int | None:
        """A VLAN interface's tag."""
        return self.vlan.vid if self.vlan and self.type is InterfaceType.VLAN else None


def parents_first(network: tuple[Interface, ...]) -> list[Interface]:
    """The interfaces, each after all that it is built on. One whose parent is missing is left out."""
    ordered: dict[str, Interface] = {}
    while layer := [each for each in network if each.name not in ordered and ordered.keys() >= set(each.parents)]:
        ordered.update((each.name, each) for each in layer)
    return list(ordered.values())


def nic_fits(selector: NicSelector, nic: Interface) -> bool:
    """True if this is a NIC, and has all that the selector asks for. What MAAS does not know does not fit."""
    return (
        nic.type is InterfaceType.PHYSICAL
        and name_fits(selector.name, nic.name)
        and text_fits(selector.vendor, nic.vendor)
        and text_fits(selector.product, nic.product)
        and (selector.speed is None or selector.speed.fits(nic.speed))
        and selector.link_up in (None, nic.link_up)
        and selector.pxe in (None, nic.is_boot)
    )
