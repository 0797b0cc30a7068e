"""What the pillar asks of the region. None means that the pillar does not say, so MAAS keeps what it has."""

import functools
import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass, field

from maasflow.model.scripts import Script
from maasflow.model.secret import Secret

#: A URL is a Secret when it holds a login.
Url = str | Secret
#: A boolean for an on/off setting, a tuple for a multiple choice, else text.
Setting = str | bool | Secret | tuple[str, ...]


@dataclass(frozen=True)
class FabricSpec:
    """A fabric. Its VLANs are in `RegionSpec.vlans`."""

    name: str
    description: str | None = None
    class_type: str | None = None


@dataclass(frozen=True)
class VlanPlace:
    """Identifies a VLAN by its VID and its fabric. Without `fabric`, it is the fabric of the subnet `cidr`."""

    vid: int
    fabric: str | None = None
    cidr: str | None = None


@dataclass(frozen=True)
class VlanSpec:
    """A VLAN and its DHCP settings."""

    place: VlanPlace
    name: str | None = None
    description: str | None = None
    mtu: int | None = None
    dhcp_on: bool | None = None
    primary_rack: str | None = None  # a hostname, with or without a domain
    secondary_rack: str | None = None
    relay: VlanPlace | None = None


@dataclass(frozen=True)
class RangeSpec:
    """Addresses that MAAS leases by DHCP (`dynamic`) or leaves alone (`reserved`), both ends included."""

    start: str
    end: str
    type: str = "dynamic"
    comment: str | None = None


@dataclass(frozen=True)
class SubnetSpec:
    """A subnet, which its CIDR identifies."""

    cidr: str
    name: str | None = None
    description: str | None = None
    fabric: str | None = None  # its name in MAAS; the pillar need not declare it
    vid: int | None = None
    gateway_ip: str | None = None
    dns_servers: tuple[str, ...] | None = None
    ranges: tuple[RangeSpec, ...] = ()


@dataclass(frozen=True)
class DomainSpec:
    """A DNS domain."""

    name: str
    authoritative: bool | None = None
    ttl: int | None = None


@dataclass(frozen=True)
class GroupSpec:
    """An availability zone, or a resource pool."""

    name: str
    description: str | None = None


@dataclass(frozen=True)
class TagSpec:
    """A tag. With a definition, MAAS itself puts it on machines."""

    name: str
    comment: str | None = None
    definition: str | None = None
    kernel_opts: str | None = None


@dataclass(frozen=True)
class RepositorySpec:
    """A package repository."""

    name: str
    url: Url | None = None
    distributions: tuple[str, ...] | None = None
    components: tuple[str, ...] | None = None
    arches: tuple[str, ...] | None = None
    disabled_pockets: tuple[str, ...] | None = None
    disabled_components: tuple[str, ...] | None = None
    key: str | None = None  # a public key
    enabled: bool | None = None


@dataclass(frozen=True)
class SnippetSpec:
    """A piece of dhcpd.conf, for one subnet, one node, or the whole site."""

    name: str
    value: str = field(repr=False)  # it may hold a DDNS key
    description: str | None = None
    enabled: bool | None = None
    subnet: str | None = None  # a CIDR, or the name of a subnet that only MAAS has
    node: str | None = None


@dataclass(frozen=True)
class ScriptSpec:
    """A commissioning or testing script."""

    name: str
    content: str | None = field(repr=False)  # None if its file cannot be read
    file: str | None = None
    described: Script | None = None  # what its text says of it


@dataclass(frozen=True)
class DeviceSpec:
    """A device: a host that gets a name and an address from MAAS, but is not deployed."""

    hostname: str
    macs: tuple[str, ...]
    domain: str | None = None
    description: str | None = None
    mode: str | None = None  # static, dhcp or link_up
    ip: str | None = None
    subnet: str | None = None  # a CIDR, or the name of a subnet that only MAAS has
    gateway: str | None = None


@dataclass(frozen=True)
class BootSourceSpec:
    """Where MAAS fetches images. Its URL identifies it."""

    url: Url
    keyring_file: str | None = None  # a path on the MAAS host
    keyring_data: str | None = None


@dataclass(frozen=True)
class SelectionSpec:
    """An image to import. A wildcard is a plain `*`."""

    os: str
    release: str
    url: Url | None = None  # of its source; None is the only source that MAAS has
    arches: tuple[str, ...] | None = None
    subarches: tuple[str, ...] | None = None
    labels: tuple[str, ...] | None = None


@dataclass(frozen=True)
class RegionSpec:
    """Everything in MAAS but its machines."""

    fabrics: tuple[FabricSpec, ...] = ()
    vlans: tuple[VlanSpec, ...] = ()
    subnets: Mapping[str, SubnetSpec] = field(default_factory=dict)  # by their keys in the pillar
    default_domain: str | None = None
    domains: tuple[DomainSpec, ...] = ()
    zones: tuple[GroupSpec, ...] = ()
    pools: tuple[GroupSpec, ...] = ()
    tags: tuple[TagSpec, ...] = ()
    ssh_keys: tuple[str, ...] = ()
    repositories: tuple[RepositorySpec, ...] = ()
    snippets: tuple[SnippetSpec, ...] = ()
    scripts: tuple[ScriptSpec, ...] = ()
    devices: tuple[DeviceSpec, ...] = ()
    config: Mapping[str, Setting] = field(default_factory=dict)
    boot_sources: tuple[BootSourceSpec, ...] = ()
    selections: tuple[SelectionSpec, ...] = ()
    tests: tuple[ScriptSpec, ...] = ()

    def cidr_of(self, subnet: str) -> str | None:
        """The CIDR for a subnet's name, key or CIDR. None if the pillar does not define that subnet."""
        return self._cidrs.get(subnet) or cidr_in(subnet)

    @functools.cached_property
    def _cidrs(self) -> dict[str, str]:
        by_key = {key: subnet.cidr for key, subnet in self.subnets.items()}
        return by_key | {subnet.name: subnet.cidr for subnet in self.subnets.values() if subnet.name}


@functools.lru_cache(maxsize=4096)  # every machine names the same few subnets
def cidr_in(text: str) -> str | None:
    """The network in `192.0.2.0/24` or `cidr:192.0.2.0/24`, as MAAS writes it; None for any other text."""
    try:
        return str(ipaddress.ip_network(text.removeprefix("cidr:").strip(), strict=False)) if "/" in text else None
    except ValueError:
        return None
