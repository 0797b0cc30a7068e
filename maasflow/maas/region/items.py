"""MAAS's records of the region as items. A record can hold others: a fabric its VLANs, a device its interfaces."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterator

from maasflow.maas.parse import Record, records_in, text_in
from maasflow.maas.region.endpoints import ENDPOINTS
from maasflow.maas.region.fields import number_in, record_in
from maasflow.model.errors import MaasUnavailable
from maasflow.model.region_secrets import guarded
from maasflow.model.region_state import Item, Ref, ResourceType, Value, key_ref, range_ref, source_ref, vlan_ref

Found = Iterator[tuple[Ref, Item]]


def value_of(raw: object, setting: str = "") -> Value:
    """A field of a record, or a setting, as a value."""
    if isinstance(raw, list):
        return tuple(str(word) for word in raw if word)
    return raw if raw is None or isinstance(raw, int) else guarded(str(raw), setting)


def items_in(thing: ResourceType, record: Record, parent: Ref | None = None) -> Found:
    """The thing itself, then those inside it."""
    if thing is ResourceType.SELECTION:
        yield Ref(thing, f"{text_in(record, 'os')}/{text_in(record, 'release')}", parent), _item(thing, record)
    elif thing in _READERS:
        yield from _READERS[thing](record)
    else:
        yield _named(thing, record), _item(thing, record)


def _named(thing: ResourceType, record: Record, parent: Ref | None = None) -> Ref:
    return Ref(thing, text_in(record, ENDPOINTS[thing].key or ""), parent)


def _item(thing: ResourceType, record: Record, **special: Value) -> Item:
    fields = ENDPOINTS[thing].fields.items()
    plain = {ours: value_of(record[theirs]) for ours, theirs in fields if theirs in record and ours not in special}
    return Item(
        text_in(record, "system_id" if thing in (ResourceType.RACK, ResourceType.DEVICE) else "id"), plain | special
    )


def _vlan_in(record: Record, field: str) -> Ref | None:
    vlan = record_in(record, field)
    return vlan_ref(text_in(vlan, "fabric"), number_in(vlan, "vid")) if vlan else None


def _subnet_in(record: Record) -> Ref | None:
    subnet = record_in(record, "subnet")
    return _named(ResourceType.SUBNET, subnet) if subnet else None


def _fabric(record: Record) -> Found:
    yield _named(ResourceType.FABRIC, record), _item(ResourceType.FABRIC, record)
    for vlan in records_in(record, "vlans"):
        yield from _vlan(vlan)


def _vlan(record: Record) -> Found:
    ref = vlan_ref(text_in(record, "fabric"), number_in(record, "vid"))
    yield ref, _item(ResourceType.VLAN, record, relay=_vlan_in(record, "relay_vlan"))


def _subnet(record: Record) -> Found:
    yield _named(ResourceType.SUBNET, record), _item(ResourceType.SUBNET, record, vlan=_vlan_in(record, "vlan"))
    if vlan := record_in(record, "vlan"):
        yield from _vlan(vlan)


def _range(record: Record) -> Found:
    cidr = text_in(record_in(record, "subnet"), "cidr")
    yield range_ref(cidr, text_in(record, "start_ip"), text_in(record, "end_ip")), _item(ResourceType.RANGE, record)


def _key(record: Record) -> Found:
    yield key_ref(text_in(record, "key")), _item(ResourceType.SSH_KEY, record)


def _source(record: Record) -> Found:
    yield source_ref(text_in(record, "url")), _item(ResourceType.SOURCE, record)


def _snippet(record: Record) -> Found:
    node = text_in(record_in(record, "node"), "hostname") or None
    yield (
        _named(ResourceType.SNIPPET, record),
        _item(ResourceType.SNIPPET, record, subnet=_subnet_in(record), node=node),
    )


def _script(record: Record) -> Found:
    newest: Record = max(records_in(record, "history"), key=number_in, default={})
    try:
        content = base64.b64decode(text_in(newest, "data")).decode(errors="replace")
    except ValueError:
        raise MaasUnavailable("the reply is not what MAAS would send") from None
    yield _named(ResourceType.SCRIPT, record), _item(ResourceType.SCRIPT, record, content=guarded(content))


def _device(record: Record) -> Found:
    device = _named(ResourceType.DEVICE, record)
    yield device, _item(ResourceType.DEVICE, record, domain=text_in(record_in(record, "domain"), "name"))
    for each in records_in(record, "interface_set"):
        interface = _named(ResourceType.INTERFACE, each, device)
        yield interface, _item(ResourceType.INTERFACE, each, vlan=_vlan_in(each, "vlan"))
        for link in records_in(each, "links"):
            if link.get("mode") == "static":
                address = Ref(ResourceType.ADDRESS, text_in(link, "ip_address"), interface)
                yield address, Item(text_in(link, "id"), {"subnet": _subnet_in(link)})


_READERS: dict[ResourceType, Callable[[Record], Found]] = {
    ResourceType.FABRIC: _fabric,
    ResourceType.VLAN: _vlan,
    ResourceType.SUBNET: _subnet,
    ResourceType.RANGE: _range,
    ResourceType.SSH_KEY: _key,
    ResourceType.SOURCE: _source,
    ResourceType.SNIPPET: _snippet,
    ResourceType.SCRIPT: _script,
    ResourceType.DEVICE: _device,
}
