"""Sends a region's changes, and learns from the replies the ids that later changes need."""

from __future__ import annotations

import string

from maasflow.maas.client import Maas
from maasflow.maas.region.endpoints import ENDPOINTS
from maasflow.maas.region.items import items_in
from maasflow.maas.region.reading import keep_secrets
from maasflow.maas.transport import path
from maasflow.model.errors import PillarMismatch, RequestRejected
from maasflow.model.region_actions import Change, Import, Make, MakeDefault, Unlink
from maasflow.model.region_state import Item, Ref, Region, ResourceType, Value, text_of

Form = dict[str, str | list[str]]


class NotIndexed(RequestRejected):
    """The boot source does not offer this image, or MAAS has not fetched its index yet."""


class Writer:
    """Sends the changes of one plan, each once. A Misfit means that nothing was sent, for want of an earlier one."""

    def __init__(self, maas: Maas, region: Region) -> None:
        self._maas, self._write = maas, maas.transport.write
        self._items = dict(region.items)

    def send(self, change: Change) -> None:
        """Send one change."""
        keep_secrets(self._maas, (edit.new for edit in change.edits))
        ref = change.ref
        if isinstance(change, Import):
            self._write("POST", path("boot-resources"), object, op="import")
        elif isinstance(change, MakeDefault):
            self._write("POST", self._member(ref), object, op="set_default")
        elif ref.thing is ResourceType.SETTING:
            form = {"name": ref.name, "value": self._field(change.edits[0].new)}
            self._write("POST", path("maas"), object, form, "set_config")
        elif ref.thing is ResourceType.ADDRESS and ref.parent:
            self._link(change, ref.parent)
        else:
            self._store(change)

    def _link(self, change: Change, interface: Ref) -> None:
        if isinstance(change, Unlink):
            self._write("POST", self._member(interface), dict, {"id": self._item(change.ref).id}, "unlink_subnet")
        else:
            form = {"mode": "STATIC", **self._form(change, {"ip": "ip_address"})}
            self._write("POST", self._member(interface), dict, form, "link_subnet")

    def _store(self, change: Change) -> None:
        ref, endpoint = change.ref, ENDPOINTS[change.ref.thing]
        form = self._form(change, endpoint.fields)
        try:
            if isinstance(change, Make):
                record = self._write("POST", self._path(endpoint.collection, ref), dict, self._identity(ref) | form)
            else:
                held = self._item(ref).values
                again: Form = {key: text_of(held[key]) for key in endpoint.repeated.split() if text_of(held.get(key))}
                record = self._write("PUT", self._member(ref), dict, again | form)
        except RequestRejected as refusal:
            if "no available images for download" in str(refusal):
                raise NotIndexed(str(refusal)) from None
            raise
        self._items.update(items_in(ref.thing, record, ref.parent))

    def _identity(self, ref: Ref) -> Form:
        endpoint = ENDPOINTS[ref.thing]
        if ref.thing is ResourceType.SELECTION:
            system, _, release = ref.name.partition("/")
            return {"os": system, "release": release}
        if ref.thing is ResourceType.RANGE:
            return {"subnet": self._field(ref.parent)}
        return {endpoint.key: ref.name, **endpoint.always} if endpoint.key else {}

    def _form(self, change: Change, names: dict[str, str]) -> Form:
        return {names.get(edit.key, edit.key): self._field(edit.new) for edit in change.edits}

    def _field(self, value: Value) -> str | list[str]:
        if isinstance(value, Ref):
            return self._item(value).id
        return list(value) if isinstance(value, tuple) and value else text_of(value)

    def _item(self, ref: Ref) -> Item:
        if ref not in self._items:
            raise PillarMismatch(f"It needs {ref}, which could not be made.")
        return self._items[ref]

    def _member(self, ref: Ref) -> str:
        return self._path(ENDPOINTS[ref.thing].member, ref)

    def _path(self, template: str, ref: Ref) -> str:
        parts = {"name": ref.name}
        for _, part, _, _ in string.Formatter().parse(template):
            if part in ("id", "parent"):
                parts[part] = self._item(ref.parent if part == "parent" and ref.parent else ref).id
        return template.format_map({key: path(value)[:-1] for key, value in parts.items()})
