"""The site's VLANs and subnets, as MAAS has them."""

import re
from dataclasses import dataclass

#: MAAS's default fabric, which always stays.
DEFAULT_FABRIC = "fabric-0"


def is_numbered(fabric: str) -> bool:
    """True for a name such as `fabric-3`, which only MAAS can give."""
    return bool(re.fullmatch(r"fabric-\d+", fabric))


def substitute_name(fabric: str) -> str:
    """The name under which a numbered fabric is created in a MAAS that lacks it."""
    return fabric.replace("-", "_")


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

    def is_temporary(self, fabric: str) -> bool:
        """True for a `fabric-N` with no subnet and no tagged VLAN, present or not.

        Commissioning makes one for each NIC that it cannot place, and MAAS deletes it when that NIC leaves.
        """
        if not is_numbered(fabric) or fabric == DEFAULT_FABRIC:
            return False
        with_subnet = {subnet.vlan_id for subnet in self.subnets}
        return not any(vlan.vid or vlan.id in with_subnet for vlan in self.vlans if vlan.fabric == fabric)
