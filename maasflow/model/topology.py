"""The site's VLANs and subnets, as MAAS has them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Vlan:
    """One VLAN of a fabric. The untagged one has VID 0. Only its numbers and names are read from MAAS."""

    id: int
    vid: int
    fabric: str
    fabric_id: int
    name: str = ""
    description: str = ""
    mtu: int = 1500
    dhcp_on: bool = False
    primary_rack: str | None = None  # a system id
    secondary_rack: str | None = None


@dataclass(frozen=True)
class Subnet:
    """One subnet."""

    id: int
    cidr: str
    vlan_id: int
    name: str = ""
    gateway_ip: str | None = None


@dataclass(frozen=True)
class Topology:
    """The VLANs and subnets that a machine's interfaces can use."""

    vlans: tuple[Vlan, ...] = ()
    subnets: tuple[Subnet, ...] = ()
