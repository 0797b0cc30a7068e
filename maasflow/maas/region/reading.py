"""Reads as much of a region as is asked for."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from maasflow.maas.client import Maas
from maasflow.maas.region.endpoints import ENDPOINTS
from maasflow.maas.region.fields import get_config, listed
from maasflow.maas.region.images import held_images
from maasflow.maas.region.items import items_in, value_of
from maasflow.model.errors import RequestRejected
from maasflow.model.region_secrets import secrets_in
from maasflow.model.region_state import Item, Ref, Region, ResourceType, Value
from maasflow.model.secret import Secret

_QUERIES = {ResourceType.SCRIPT: {"type": "commissioning", "include_script": "1"}}


def read_region(maas: Maas, things: Collection[ResourceType], settings: Iterable[str] = ()) -> Region:
    """One request for each kind of thing, for each setting, and for each boot source's selections."""
    items: dict[Ref, Item] = {}
    unreadable: dict[Ref, str] = {}
    images: frozenset[tuple[str, str]] = frozenset()

    @contextmanager
    def reading(ref: Ref) -> Iterator[None]:
        try:
            yield
        except RequestRejected as refusal:
            unreadable[ref] = str(refusal).partition(" (valid settings are")[0]

    def take(thing: ResourceType, parent: Ref | None = None) -> None:
        where = ENDPOINTS[thing].collection.format(parent=parent and items[parent].id)
        with reading(Ref(thing)):
            for record in listed(maas, *where.split("/")[:-1], query=_QUERIES.get(thing)):
                for ref, item in items_in(thing, record, parent):
                    items.setdefault(ref, item)  # of those that share a name, the oldest

    for thing, endpoint in ENDPOINTS.items():
        if thing in things and "{parent}" not in endpoint.collection:
            take(thing)
    for source in Region(items).every(ResourceType.SOURCE) if ResourceType.SELECTION in things else ():
        take(ResourceType.SELECTION, source)
    for name in settings:
        with reading(ref := Ref(ResourceType.SETTING, name)):
            items[ref] = Item(name, {"value": value_of(get_config(maas, name), name)})
    if ResourceType.IMAGES in things:
        with reading(Ref(ResourceType.IMAGES)):
            images = held_images(maas)
    keep_secrets(maas, (value for item in items.values() for value in item.values.values()))
    return Region(_with_racks_by_name(items), images, unreadable)


def keep_secrets(maas: Maas, values: Iterable[Value]) -> None:
    """Have the secrets among these taken out of whatever MAAS says."""
    for value in values:
        if isinstance(value, Secret):
            maas.keep_secret([value, *secrets_in(value.text)])


def _with_racks_by_name(items: dict[Ref, Item]) -> dict[Ref, Item]:
    racks: dict[Value, Ref] = {item.id: ref for ref, item in items.items() if ref.thing is ResourceType.RACK}
    for ref, item in items.items():
        if ref.thing is ResourceType.VLAN:
            served = {key: racks[id_] for key, id_ in item.values.items() if key.endswith("_rack") and id_ in racks}
            items[ref] = replace(item, values={**item.values, **served})
    return items
