"""Ranges of addresses. They have no names, so one that overlaps the pillar's is taken to be it, with other ends."""

from __future__ import annotations

from ipaddress import ip_address

from maasflow.decide.region.draft import Draft, stated
from maasflow.model.region import RangeSpec, RegionSpec
from maasflow.model.region_state import Ref, ResourceType, range_ref, text_of


def plan_ranges(draft: Draft, spec: RegionSpec) -> None:
    """Each subnet's ranges, in an order in which none ever overlaps another."""
    for subnet in spec.subnets.values():
        if draft.has(Ref(ResourceType.SUBNET, subnet.cidr)):  # or else it is a misfit
            _plan(draft, {range_ref(subnet.cidr, each.start, each.end): each for each in subnet.ranges})


def _plan(draft: Draft, wanted: dict[Ref, RangeSpec]) -> None:
    waiting = dict(wanted)
    while ref := next((ref for ref, each in waiting.items() if _place(draft, ref, each, wanted)), None):
        del waiting[ref]
    for ref, each in waiting.items():
        others = (f"the {draft.values(other)['type']} range {other.name}" for other in _overlapping(draft, ref, each))
        draft.misfit(ref, f"It overlaps {' and '.join(others)} in MAAS. Change or remove that first.")


def _place(draft: Draft, ref: Ref, spec: RangeSpec, wanted: dict[Ref, RangeSpec]) -> bool:
    """Plan one range, if it has room by now."""
    others = [] if draft.has(ref) else _overlapping(draft, ref, spec)
    if not others:
        draft.ensure(ref, stated(spec))
        return True
    old = others[0]
    if len(others) > 1 or old in wanted or draft.values(old)["type"] != spec.type:
        return False
    draft.ensure(old, stated(spec))
    draft.held[ResourceType.RANGE][ref] = draft.held[ResourceType.RANGE].pop(old)
    return True


def _overlapping(draft: Draft, ref: Ref, spec: RangeSpec) -> list[Ref]:
    return [
        other
        for other, values in draft.held[ResourceType.RANGE].items()
        if other.parent == ref.parent
        and _rank(text_of(values["start"])) <= _rank(spec.end)
        and _rank(spec.start) <= _rank(text_of(values["end"]))
    ]


def _rank(ip: str) -> int:
    return int(ip_address(ip))
