"""For each type of region resource: its API paths, its field names, and how its records are parsed."""

import base64
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from maasflow.maas.parse import Record, number_in, record_in, records_in, text_in
from maasflow.maas.responses import UNEXPECTED_REPLY
from maasflow.model.errors import MaasUnavailable
from maasflow.model.region_state import (
    Ref,
    Resource,
    ResourceType,
    Value,
    key_ref,
    range_ref,
    secret_if_needed,
    source_ref,
    vlan_ref,
)


@dataclass(frozen=True)
class Endpoint:
    """One resource type in MAAS's API. In a path, `{id}` and `{name}` are its own, and `{parent}` its parent's id."""

    collection: str
    member: str
    plain: str = ""  # the fields that have the same name and form on both sides
    renamed: Mapping[str, str] = field(default_factory=dict)  # our name to MAAS's, for the others
    key: str | None = "name"  # the field that identifies it; None if that takes several
    repeated: str = ""  # the fields that MAAS resets unless an update sends them again
    always: Mapping[str, str] = field(default_factory=dict)  # sent with every create

    @property
    def fields(self) -> dict[str, str]:
        """Maps our name for each field to MAAS's."""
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
        repeated="allow_dns allow_proxy managed disabled_boot_architectures",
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
    ResourceType.TEST: Endpoint(
        "scripts/", "scripts/{name}", "default", {"content": "script"}, always={"type": "testing"}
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


Found = Iterator[tuple[Ref, Resource]]


def value_of(raw: object, setting: str = "") -> Value:
    """Convert a record's field, or the setting of this name, to a Value."""
    if isinstance(raw, list):
        return tuple(str(word) for word in raw if word)
    return raw if raw is None or isinstance(raw, int) else secret_if_needed(str(raw), setting)


def parse_resources(kind: ResourceType, record: Record, parent: Ref | None = None) -> Found:
    """Yield the resource, then those nested in its record, such as a fabric's VLANs or a device's interfaces."""
    if kind is ResourceType.SELECTION:
        yield Ref(kind, f"{text_in(record, 'os')}/{text_in(record, 'release')}", parent), _resource(kind, record)
    elif kind is ResourceType.SSH_KEY:
        yield key_ref(text_in(record, "key")), _resource(kind, record)
    elif kind is ResourceType.SOURCE:
        yield source_ref(text_in(record, "url")), _resource(kind, record)
    elif kind in _READERS:
        yield from _READERS[kind](record)
    else:
        yield _entry(kind, record)


def _named(kind: ResourceType, record: Record, parent: Ref | None = None) -> Ref:
    return Ref(kind, text_in(record, ENDPOINTS[kind].key or ""), parent)


def _entry(kind: ResourceType, record: Record, **special: Value) -> tuple[Ref, Resource]:
    return _named(kind, record), _resource(kind, record, **special)


def _resource(kind: ResourceType, record: Record, **special: Value) -> Resource:
    fields = ENDPOINTS[kind].fields.items()
    plain = {ours: value_of(record[theirs]) for ours, theirs in fields if theirs in record and ours not in special}
    return Resource(
        text_in(record, "system_id" if kind in (ResourceType.RACK, ResourceType.DEVICE) else "id"), plain | special
    )


def _vlan_in(record: Record, field: str) -> Ref | None:
    vlan = record_in(record, field)
    return vlan_ref(text_in(vlan, "fabric"), number_in(vlan, "vid")) if vlan else None


def _subnet_in(record: Record) -> Ref | None:
    subnet = record_in(record, "subnet")
    return _named(ResourceType.SUBNET, subnet) if subnet else None


def _fabric(record: Record) -> Found:
    yield _entry(ResourceType.FABRIC, record)
    for vlan in records_in(record, "vlans"):
        yield from _vlan(vlan)


def _vlan(record: Record) -> Found:
    ref = vlan_ref(text_in(record, "fabric"), number_in(record, "vid"))
    yield ref, _resource(ResourceType.VLAN, record, relay=_vlan_in(record, "relay_vlan"))


def _subnet(record: Record) -> Found:
    yield _entry(ResourceType.SUBNET, record, vlan=_vlan_in(record, "vlan"))
    if vlan := record_in(record, "vlan"):
        yield from _vlan(vlan)


def _range(record: Record) -> Found:
    cidr = text_in(record_in(record, "subnet"), "cidr")
    yield range_ref(cidr, text_in(record, "start_ip"), text_in(record, "end_ip")), _resource(ResourceType.RANGE, record)


def _snippet(record: Record) -> Found:
    node = text_in(record_in(record, "node"), "hostname") or None
    yield _entry(ResourceType.SNIPPET, record, subnet=_subnet_in(record), node=node)


def _script(kind: ResourceType, record: Record) -> Found:
    newest: Record = max(records_in(record, "history"), key=number_in, default={})
    try:
        content = base64.b64decode(text_in(newest, "data")).decode(errors="replace")
    except ValueError:
        raise MaasUnavailable(UNEXPECTED_REPLY) from None
    yield _entry(kind, record, content=secret_if_needed(content))


def _device(record: Record) -> Found:
    device = _named(ResourceType.DEVICE, record)
    yield device, _resource(ResourceType.DEVICE, record, domain=text_in(record_in(record, "domain"), "name"))
    for each in records_in(record, "interface_set"):
        interface = _named(ResourceType.INTERFACE, each, device)
        yield interface, _resource(ResourceType.INTERFACE, each, vlan=_vlan_in(each, "vlan"))
        for link in records_in(each, "links"):
            if link.get("mode") == "static":
                address = Ref(ResourceType.ADDRESS, text_in(link, "ip_address"), interface)
                yield address, Resource(text_in(link, "id"), {"subnet": _subnet_in(link)})


_READERS: dict[ResourceType, Callable[[Record], Found]] = {
    ResourceType.FABRIC: _fabric,
    ResourceType.VLAN: _vlan,
    ResourceType.SUBNET: _subnet,
    ResourceType.RANGE: _range,
    ResourceType.SNIPPET: _snippet,
    ResourceType.SCRIPT: lambda record: _script(ResourceType.SCRIPT, record),
    ResourceType.TEST: lambda record: _script(ResourceType.TEST, record),
    ResourceType.DEVICE: _device,
}
