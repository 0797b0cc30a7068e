"""Builds a region's plan, and tracks the state that its changes will produce."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from maasflow.model.errors import PillarMismatch, did_you_mean
from maasflow.model.region_actions import (
    CreateResource,
    DisruptiveUpdate,
    Edit,
    RegionPlan,
    Rename,
    RenameDomain,
    ResourceChange,
    UpdateResource,
    describe_errors,
)
from maasflow.model.region_state import Ref, Region, ResourceType, Value, text_of
from maasflow.model.text import printable

Values = Mapping[str, Value]

_ORDERED = {"dns_servers"}


def given_values(spec: object, *exclude: str) -> dict[str, Value]:
    """The fields of a spec that the pillar sets, apart from those in `exclude`."""
    return {key: value for key, value in vars(spec).items() if value is not None and key not in exclude}


def _normalized(key: str, value: Value) -> object:
    """A value in a form for comparing, without the order, white space or trailing slash that MAAS ignores."""
    if isinstance(value, Ref):
        return value
    if isinstance(value, tuple) and key not in _ORDERED:
        value = tuple(sorted(set(value)))
    text = text_of(value).replace("\r\n", "\n").strip()
    return text.rstrip("/") if "://" in text else text


def _is_disruptive(kind: ResourceType, edit: Edit) -> bool:
    """True if the edit moves a subnet to another VLAN, turns DHCP off, or drops an image that may be in use."""
    if kind is ResourceType.SELECTION:
        kept = set(text_of(edit.new).split())
        return "*" not in kept and bool(set(text_of(edit.old).split()) - kept)
    if kind is ResourceType.VLAN:
        return edit.key == "dhcp" and bool(edit.old)
    return (kind, edit.key) == (ResourceType.SUBNET, "vlan")


class PlanBuilder:
    """Collects changes and errors."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self.changes: list[ResourceChange] = []
        self._errors: list[tuple[Ref | str, str]] = []
        #: The resources as the changes so far will leave them, by type.
        self.current: dict[ResourceType, dict[Ref, dict[str, Value]]] = defaultdict(dict)
        for ref, item in region.items.items():
            self.current[ref.type][ref] = dict(item.values)

    def build(self) -> RegionPlan:
        """The finished plan."""
        return RegionPlan(tuple(self.changes), *describe_errors(self._errors))

    def error(self, target: Ref | str, why: str) -> None:
        """Record that the pillar cannot be followed for this resource or section."""
        self._errors.append((target, printable(why)))

    @contextmanager
    def errors_for(self, target: Ref | str) -> Iterator[None]:
        """Record a PillarMismatch as this target's error, so that planning continues with the next."""
        try:
            yield
        except PillarMismatch as why:
            self.error(target, str(why))

    def has(self, ref: Ref) -> bool:
        """True if MAAS has the resource, or the plan creates it."""
        return ref in self.current[ref.type]

    def values(self, ref: Ref) -> dict[str, Value]:
        """The resource's values. Raises PillarMismatch if neither MAAS nor the plan has it."""
        if not self.has(ref):
            known = (other.name for other in self.current[ref.type] if other.parent == ref.parent)
            hint = "" if ref.name[:1].isdigit() else did_you_mean(ref.name, known)  # a similar number is no help
            raise PillarMismatch(f"Neither MAAS nor the pillar has {ref}.{hint}")
        return self.current[ref.type][ref]

    def children(self, kind: ResourceType, parent: Ref) -> list[Ref]:
        """The resources of this type that belong to `parent`."""
        return [ref for ref in self.current[kind] if ref.parent == parent]

    def subnet(self, name: str) -> Ref:
        """The subnet with this CIDR or name."""
        named = (ref for ref, values in self.current[ResourceType.SUBNET].items() if values.get("name") == name)
        ref = Ref(ResourceType.SUBNET, name)
        ref = ref if self.has(ref) else next(named, ref)
        self.values(ref)
        return ref

    def ensure(self, ref: Ref, wanted: Values, on_create: Values | None = None) -> bool:
        """Create the resource, with `on_create` too, or update what differs. True if that takes a write."""
        if self.has(ref):
            return self._update(ref, wanted)
        values = {**(on_create or {}), **wanted}
        self.current[ref.type][ref] = values
        self.changes.append(
            CreateResource(ref, tuple(Edit(key, value) for key, value in values.items() if text_of(value)))
        )
        return True

    def _update(self, ref: Ref, wanted: Values) -> bool:
        current = self.values(ref)
        edits = [
            Edit(key, value, current.get(key))
            for key, value in wanted.items()
            if _normalized(key, value) != _normalized(key, current.get(key))
        ]
        # A write-only field cannot be compared, so it is sent only along with a change to a readable one.
        if ref in self.region.items and not any(edit.key in current for edit in edits):
            return False
        if edits:
            current.update(wanted)
            change = DisruptiveUpdate if any(_is_disruptive(ref.type, edit) for edit in edits) else UpdateResource
            self.changes.append(change(ref, tuple(edits)))
        return bool(edits)

    def rename(self, old: Ref, name: str, write_only: Values | None = None) -> None:
        """Rename a resource, and update every reference to it."""
        extra = (Edit(key, value) for key, value in (write_only or {}).items())
        change = RenameDomain if old.type is ResourceType.DOMAIN else Rename
        self.changes.append(change(old, (Edit("name", name, old.name), *extra)))

        def moved(ref: Ref) -> Ref:
            return replace(old, name=name) if ref == old else replace(ref, parent=ref.parent and moved(ref.parent))

        self.region = replace(self.region, items={moved(ref): item for ref, item in self.region.items.items()})
        for kind, kinds in self.current.items():
            self.current[kind] = {
                moved(ref): {key: moved(value) if isinstance(value, Ref) else value for key, value in values.items()}
                for ref, values in kinds.items()
            }
