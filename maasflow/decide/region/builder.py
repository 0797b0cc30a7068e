"""A plan in the making, with the region as the changes so far will leave it."""

from __future__ import annotations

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
)
from maasflow.model.region_state import Ref, Region, ResourceType, Value, text_of
from maasflow.model.text import printable

Values = Mapping[str, Value]

_ORDERED = {"dns_servers"}


def stated(spec: object, *but: str) -> dict[str, Value]:
    """The values that the pillar gives in a spec, but for these."""
    return {key: value for key, value in vars(spec).items() if value is not None and key not in but}


def _plain(key: str, value: Value) -> object:
    """A value without what MAAS drops or does not mind."""
    if isinstance(value, Ref):
        return value
    if isinstance(value, tuple) and key not in _ORDERED:
        value = tuple(sorted(set(value)))
    text = text_of(value).replace("\r\n", "\n").strip()
    return text.rstrip("/") if "://" in text else text


def _disrupts(kind: ResourceType, edit: Edit) -> bool:
    """Whether it takes from machines in use their subnet's VLAN, their DHCP server, or an image."""
    if kind is ResourceType.SELECTION:
        kept = set(text_of(edit.new).split())
        return "*" not in kept and bool(set(text_of(edit.old).split()) - kept)
    if kind is ResourceType.VLAN:
        return edit.key == "dhcp" and bool(edit.old)
    return (kind, edit.key) == (ResourceType.SUBNET, "vlan")


class PlanBuilder:
    """Collects changes and misfits."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self.changes: list[ResourceChange] = []
        self._misfits: dict[tuple[str, str], None] = {}
        #: What MAAS will have, by kind.
        self.held: dict[ResourceType, dict[Ref, dict[str, Value]]] = defaultdict(dict)
        for ref, item in region.items.items():
            self.held[ref.type][ref] = dict(item.values)

    def plan(self) -> RegionPlan:
        """What has been collected."""
        return RegionPlan(tuple(self.changes), tuple(self._misfits))

    def misfit(self, target: object, why: str) -> None:
        """Note that something cannot be done."""
        self._misfits[printable(str(target)), printable(why)] = None

    @contextmanager
    def about(self, target: object) -> Iterator[None]:
        """Inside this, a Misfit ends the work on this target only."""
        try:
            yield
        except PillarMismatch as why:
            self.misfit(target, str(why))

    def has(self, ref: Ref) -> bool:
        """Whether MAAS has it, or will."""
        return ref in self.held[ref.type]

    def values(self, ref: Ref) -> dict[str, Value]:
        """Its values; a Misfit if neither MAAS nor the plan has it."""
        if not self.has(ref):
            known = (other.name for other in self.held[ref.type] if other.parent == ref.parent)
            hint = "" if ref.name[:1].isdigit() else did_you_mean(ref.name, known)  # a near number is no help
            raise PillarMismatch(f"Neither MAAS nor the pillar has {ref}.{hint}")
        return self.held[ref.type][ref]

    def children(self, kind: ResourceType, parent: Ref) -> list[Ref]:
        """The things of this kind that belong to another."""
        return [ref for ref in self.held[kind] if ref.parent == parent]

    def subnet(self, name: str) -> Ref:
        """The subnet with this CIDR or name."""
        named = (ref for ref, values in self.held[ResourceType.SUBNET].items() if values.get("name") == name)
        ref = Ref(ResourceType.SUBNET, name)
        ref = ref if self.has(ref) else next(named, ref)
        self.values(ref)
        return ref

    def ensure(self, ref: Ref, wanted: Values, at_first: Values | None = None) -> bool:
        """Make the thing, with `at_first` too, or change what differs. Says whether that takes a write."""
        if self.has(ref):
            return self._amend(ref, wanted)
        values = {**(at_first or {}), **wanted}
        self.held[ref.type][ref] = values
        self.changes.append(
            CreateResource(ref, tuple(Edit(key, value) for key, value in values.items() if text_of(value)))
        )
        return True

    def _amend(self, ref: Ref, wanted: Values) -> bool:
        held = self.values(ref)
        edits = [
            Edit(key, value, held.get(key))
            for key, value in wanted.items()
            if _plain(key, value) != _plain(key, held.get(key))
        ]
        # What MAAS never shows can only go along with a change that it does show.
        if ref in self.region.items and not any(edit.key in held for edit in edits):
            return False
        if edits:
            held.update(wanted)
            change = DisruptiveUpdate if any(_disrupts(ref.type, edit) for edit in edits) else UpdateResource
            self.changes.append(change(ref, tuple(edits)))
        return bool(edits)

    def rename(self, old: Ref, name: str, unshown: Values | None = None) -> None:
        """Give it another name, here and wherever it is referred to."""
        extra = (Edit(key, value) for key, value in (unshown or {}).items())
        change = RenameDomain if old.type is ResourceType.DOMAIN else Rename
        self.changes.append(change(old, (Edit("name", name, old.name), *extra)))

        def moved(ref: Ref) -> Ref:
            return replace(old, name=name) if ref == old else replace(ref, parent=ref.parent and moved(ref.parent))

        self.region = replace(self.region, items={moved(ref): item for ref, item in self.region.items.items()})
        for kind, kinds in self.held.items():
            self.held[kind] = {
                moved(ref): {key: moved(value) if isinstance(value, Ref) else value for key, value in values.items()}
                for ref, values in kinds.items()
            }
