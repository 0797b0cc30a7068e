"""Turns each region change into its API request, and tracks the ids that later changes need."""

import string

from maasflow.maas.client import Maas
from maasflow.maas.region.read import register_secrets
from maasflow.maas.region.resources import ENDPOINTS, parse_resources
from maasflow.maas.transport import path
from maasflow.model.errors import PillarMismatch, RequestRejected, TransientError
from maasflow.model.region_actions import CreateResource, Import, MakeDefault, ResourceChange, Unlink
from maasflow.model.region_state import Ref, Region, Resource, ResourceType, Value, text_of

Form = dict[str, str | list[str]]


class NotIndexed(RequestRejected):
    """The boot source does not offer this image, or MAAS has not fetched its index yet."""


class RegionWriter:
    """Sends one plan's changes. PillarMismatch means that a change was not sent because an earlier one failed."""

    def __init__(self, maas: Maas, region: Region) -> None:
        self._maas, self._write = maas, maas.transport.write
        self._items = dict(region.items)

    def send(self, change: ResourceChange) -> None:
        """Send one change."""
        register_secrets(self._maas, (edit.new for edit in change.edits))
        ref = change.ref
        if isinstance(change, Import):
            self._write("POST", path("boot-resources"), object, op="import")
        elif isinstance(change, MakeDefault):
            self._write("POST", self._member(ref), object, op="set_default")
        elif ref.type is ResourceType.SETTING:
            form = {"name": ref.name, "value": self._field(change.edits[0].new)}
            self._write("POST", path("maas"), object, form, "set_config")
        elif ref.type is ResourceType.ADDRESS and ref.parent:
            self._link(change, ref.parent)
        else:
            self._store(change)

    def _link(self, change: ResourceChange, interface: Ref) -> None:
        if isinstance(change, Unlink):
            self._write("POST", self._member(interface), dict, {"id": self._resource(change.ref).id}, "unlink_subnet")
        else:
            form = {"mode": "STATIC", **self._form(change, {"ip": "ip_address"})}
            self._write("POST", self._member(interface), dict, form, "link_subnet")

    def _store(self, change: ResourceChange) -> None:
        ref, endpoint = change.ref, ENDPOINTS[change.ref.type]
        form = self._form(change, endpoint.fields)
        try:
            if isinstance(change, CreateResource):
                record = self._write("POST", self._path(endpoint.collection, ref), dict, self._identity(ref) | form)
            else:
                held = self._resource(ref).values
                again: Form = {key: text_of(held[key]) for key in endpoint.repeated.split() if text_of(held.get(key))}
                record = self._write("PUT", self._member(ref), dict, again | form)
        except RequestRejected as refusal:
            if "no available images for download" in str(refusal):
                raise NotIndexed(str(refusal)) from None
            raise
        except TransientError as failure:
            if ref.type is ResourceType.SNIPPET and "'ScriptSet' object" in str(failure):
                why = "MAAS's API fails on a snippet for a commissioned machine. Remove it, or give it a subnet instead"
                raise RequestRejected(f"{why} (HTTP 500: {failure})") from None
            raise
        self._items.update(parse_resources(ref.type, record, ref.parent))

    def _identity(self, ref: Ref) -> Form:
        endpoint = ENDPOINTS[ref.type]
        if ref.type is ResourceType.SELECTION:
            system, _, release = ref.name.partition("/")
            return {"os": system, "release": release}
        if ref.type is ResourceType.RANGE:
            return {"subnet": self._field(ref.parent)}
        return {endpoint.key: ref.name, **endpoint.always} if endpoint.key else {}

    def _form(self, change: ResourceChange, names: dict[str, str]) -> Form:
        return {names.get(edit.key, edit.key): self._field(edit.new) for edit in change.edits}

    def _field(self, value: Value) -> str | list[str]:
        if isinstance(value, Ref):
            return self._resource(value).id
        return list(value) if isinstance(value, tuple) and value else text_of(value)

    def _resource(self, ref: Ref) -> Resource:
        if ref not in self._items:
            raise PillarMismatch(f"It needs {ref}, which could not be made.")
        return self._items[ref]

    def _member(self, ref: Ref) -> str:
        return self._path(ENDPOINTS[ref.type].member, ref)

    def _path(self, template: str, ref: Ref) -> str:
        parts = {"name": ref.name}
        for _, part, _, _ in string.Formatter().parse(template):
            if part in ("id", "parent"):
                parts[part] = self._resource(ref.parent if part == "parent" and ref.parent else ref).id
        return template.format_map({key: path(value)[:-1] for key, value in parts.items()})
