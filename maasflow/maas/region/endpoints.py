"""Where MAAS keeps each kind of thing, and what it calls the values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from maasflow.model.region_state import ResourceType


@dataclass(frozen=True)
class Endpoint:
    """One kind of thing in MAAS's API. In a path, `{id}` and `{name}` are its own, and `{parent}` its parent's id."""

    collection: str
    member: str
    #: The values that have the same name and form on both sides.
    plain: str = ""
    #: Our other names for values, with MAAS's.
    renamed: Mapping[str, str] = field(default_factory=dict)
    #: The field that holds its name; none if the name is made of others.
    key: str | None = "name"
    #: What an update must say again, or MAAS resets it.
    repeated: str = ""
    #: What every create says.
    always: Mapping[str, str] = field(default_factory=dict)

    @property
    def fields(self) -> dict[str, str]:
        """Our name for each value, with MAAS's."""
        return {name: name for name in f"{self.plain} {self.repeated}".split()} | dict(self.renamed)


ENDPOINTS = {
    ResourceType.FABRIC: Endpoint("fabrics/", "fabrics/{id}/", "description class_type"),
    ResourceType.VLAN: Endpoint(
        "fabrics/{parent}/vlans/",
        "fabrics/{parent}/vlans/{name}/",
        "name description mtu primary_rack secondary_rack",
        {"dhcp": "dhcp_on", "relay": "relay_vlan"},
        key="vid",
    ),
    ResourceType.RACK: Endpoint("rackcontrollers/", "rackcontrollers/{id}/", key="hostname"),
    ResourceType.SUBNET: Endpoint(
        "subnets/",
        "subnets/{id}/",
        "name description gateway_ip dns_servers vlan",
        key="cidr",
        repeated="allow_dns allow_proxy managed",
    ),
    ResourceType.RANGE: Endpoint(
        "ipranges/", "ipranges/{id}/", "type comment", {"start": "start_ip", "end": "end_ip"}, None
    ),
    ResourceType.DOMAIN: Endpoint(
        "domains/", "domains/{id}/", "ttl", {"default": "is_default"}, repeated="authoritative"
    ),
    ResourceType.ZONE: Endpoint("zones/", "zones/{name}/", "description"),
    ResourceType.POOL: Endpoint("resourcepools/", "resourcepool/{id}/", "description"),
    ResourceType.TAG: Endpoint("tags/", "tags/{name}/", "comment definition kernel_opts"),
    ResourceType.SSH_KEY: Endpoint("account/prefs/sshkeys/", "account/prefs/sshkeys/{id}/", "key", key=None),
    ResourceType.REPOSITORY: Endpoint(
        "package-repositories/",
        "package-repositories/{id}/",
        "url distributions components arches disabled_pockets disabled_components key enabled",
    ),
    ResourceType.SNIPPET: Endpoint("dhcp-snippets/", "dhcp-snippets/{id}/", "value description enabled subnet node"),
    ResourceType.SCRIPT: Endpoint(
        "scripts/", "scripts/{name}", "default", {"content": "script"}, always={"type": "commissioning"}
    ),
    ResourceType.DEVICE: Endpoint(
        "devices/", "devices/{id}/", "domain description", {"macs": "mac_addresses"}, "hostname"
    ),
    ResourceType.INTERFACE: Endpoint(
        "nodes/{parent}/interfaces/", "nodes/{parent}/interfaces/{id}/", "vlan", key="mac_address"
    ),
    ResourceType.SOURCE: Endpoint(
        "boot-sources/", "boot-sources/{id}/", "url keyring_data", {"keyring_file": "keyring_filename"}, None
    ),
    ResourceType.SELECTION: Endpoint(
        "boot-sources/{parent}/selections/",
        "boot-sources/{parent}/selections/{id}/",
        "arches subarches labels",
        key=None,
    ),
}
