"""The writes to a machine's interfaces. Each uses the name that the interface has when it is sent."""

from dataclasses import dataclass

from maasflow.model.actions import NetworkChange
from maasflow.model.interfaces import Link
from maasflow.model.network import BondOptions, BridgeOptions, InterfaceType, LinkMode
from maasflow.model.topology import Subnet, Vlan

NOUNS = dict(zip(InterfaceType, ("NIC", "bond", "VLAN interface", "bridge"), strict=True))


def describe_vlan(vlan: Vlan) -> str:
    """A VLAN by its VID and fabric, for messages."""
    return f"VLAN {vlan.vid} of {vlan.fabric}" if vlan.vid else f"the untagged VLAN of {vlan.fabric}"


def _describe_link(mode: LinkMode, ip: str | None, cidr: str | None) -> str:
    return " ".join(filter(None, (mode.value, ip, cidr and f"on {cidr}")))


@dataclass(frozen=True)
class InterfaceSettings:
    """Fields of an interface. None leaves a field as it is, or to MAAS's default."""

    vlan: Vlan | None = None
    mac: str | None = None
    mtu: int | None = None
    tags: tuple[str, ...] | None = None  # the complete list
    enabled: bool | None = None
    bond: BondOptions | None = None
    bridge: BridgeOptions | None = None

    @property
    def options(self) -> dict[str, str]:
        """The bond's or bridge's options that are set, as text."""
        return {
            f"{kind}_{name}": str(value).lower()
            for kind, options in (("bond", self.bond), ("bridge", self.bridge))
            for name, value in (vars(options) if options else {}).items()
            if value is not None
        }

    @property
    def words(self) -> str:
        """The fields that are set, for display; empty if none is."""
        plain = {"MAC": self.mac, "MTU": self.mtu, "tags": " ".join(self.tags or ()), **self.options}
        parts = [describe_vlan(self.vlan) if self.vlan else None, "enabled" if self.enabled else None]
        return ", ".join([*filter(None, parts), *(f"{name} {value}" for name, value in plain.items() if value)])


@dataclass(frozen=True)
class InterfaceChange(NetworkChange):
    """A write to one interface."""

    interface: str


@dataclass(frozen=True)
class RemoveInterface(InterfaceChange):
    """Delete a bond, a bridge or a VLAN interface, with its links."""

    name = "remove-interface"
    destructive = True
    type: InterfaceType

    @property
    def summary(self) -> str:
        return f"remove {NOUNS[self.type]} {self.interface}"


@dataclass(frozen=True)
class RenameInterface(InterfaceChange):
    """Give a NIC another name."""

    name = "rename-interface"
    to: str

    @property
    def summary(self) -> str:
        return f"rename {self.interface} to {self.to}"


@dataclass(frozen=True)
class UpdateInterface(InterfaceChange):
    """Change an interface's settings."""

    name = "update-interface"
    settings: InterfaceSettings

    @property
    def summary(self) -> str:
        return f"set {self.interface}: {self.settings.words}"


@dataclass(frozen=True)
class CreateInterface(InterfaceChange):
    """Build a bond, a bridge or a VLAN interface."""

    name = "create-interface"
    type: InterfaceType
    parents: tuple[str, ...]
    settings: InterfaceSettings

    @property
    def summary(self) -> str:
        what = f"create {NOUNS[self.type]} {self.interface} on {', '.join(self.parents)}"
        return ": ".join(filter(None, (what, self.settings.words)))


@dataclass(frozen=True)
class AddLink(InterfaceChange):
    """Link an interface to a subnet."""

    name = "link"
    mode: LinkMode
    subnet: Subnet | None = None
    ip: str | None = None
    is_gateway: bool = False
    nth: int = 1  # tells apart links that are alike

    @property
    def summary(self) -> str:
        words = _describe_link(self.mode, self.ip, self.subnet.cidr if self.subnet else None)
        route = ", with the default route" if self.is_gateway else ""
        return f"link {self.interface}: {words}{route}" + (f" (number {self.nth})" if self.nth > 1 else "")


@dataclass(frozen=True)
class RemoveLink(InterfaceChange):
    """Take a link off an interface."""

    name = "unlink"
    destructive = True
    link: Link
    nth: int = 1  # tells apart links that are alike

    @property
    def summary(self) -> str:
        words = _describe_link(self.link.mode, self.link.ip, self.link.cidr)
        return f"unlink {self.interface}: {words}" + (f" (number {self.nth})" if self.nth > 1 else "")


@dataclass(frozen=True)
class SetGateway(InterfaceChange):
    """Make an existing link the default route."""

    name = "set-gateway"
    link: Link

    @property
    def summary(self) -> str:
        return f"set the default route by {self.interface} on {self.link.cidr}"
