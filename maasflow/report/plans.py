"""What `plan` shows: the changes for each target, and apart from them what `deploy` would leave alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from maasflow.model.plan import Change, Plan
from maasflow.model.text import counted
from maasflow.report.lines import Line, Tone, one_line

_REMARKS = {
    "failed": ("Would fail:", Tone.BAD),
    "blocked": ("Blocked:", Tone.BAD),
    "waiting": ("MAAS is working on:", Tone.PLAIN),
    "drift": ("Drift, which deploy leaves as it is:", Tone.WARNING),
}


def plan_listing(plan: Plan) -> list[Line]:
    """The plan as a diff: `+` for a step, `!` for one that can lose data or settings."""
    sections = [*_changes(plan), *_remarks(plan)]
    return [*(line for section in sections for line in (*section, Line())), _verdict(plan)]


def _changes(plan: Plan) -> Iterator[list[Line]]:
    by_target: dict[str, list[Change]] = defaultdict(list)
    for change in plan.changes:
        by_target[change.target].append(change)
    for target, changes in by_target.items():
        yield [Line(one_line(target)), *map(_step, changes)]


def _step(change: Change) -> Line:
    if change.destructive:
        return Line(f"! {one_line(change.summary)} (destructive)", Tone.BAD, indent=2)
    return Line(f"+ {one_line(change.summary)}", Tone.GOOD, indent=2)


def _remarks(plan: Plan) -> Iterator[list[Line]]:
    for kind, (heading, tone) in _REMARKS.items():
        by_target: dict[str, list[str]] = defaultdict(list)
        for remark in plan.remarks:
            if remark.kind == kind:
                by_target[remark.target].append(remark.text)
        if by_target:
            yield [Line(heading, tone), *(line for each in by_target.items() for line in _about(kind, *each))]


def _about(kind: str, target: str, texts: list[str]) -> list[Line]:
    if kind != "drift":
        return [Line(one_line(f"{target}: {text}"), indent=2) for text in texts]
    # Drift is told as the steps that would end it, which must not read as steps that are due.
    lead = Line(f"{one_line(target)} would match the pillar only after:", indent=2)
    return [lead, *(Line(one_line(text), indent=4) for text in texts)]


def _verdict(plan: Plan) -> Line:
    if not plan.changes:
        return Line("No changes.", Tone.PLAIN if plan.remarks else Tone.GOOD)
    destructive = sum(change.destructive for change in plan.changes)
    return Line(f"{counted(len(plan.changes), 'change')}, {destructive or 'none'} destructive. Nothing was sent.")
