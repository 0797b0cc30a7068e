"""The text output of `plan`. Like machines are shown once."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby

from maasflow.model.plan import Change, Plan, Remark
from maasflow.model.text import counted
from maasflow.report.lines import Line, Style, grouped, one_line

_REMARKS = {
    "failed": ("Would fail:", Style.BAD),
    "blocked": ("Blocked:", Style.BAD),
    "skipped": ("Would not start:", Style.WARNING),
    "warning": ("Warning:", Style.WARNING),
    "waiting": ("MAAS is working on:", Style.PLAIN),
    "drift": ("Drift, which {command} leaves as it is:", Style.WARNING),
}
#: What like machines still have of their own: a disk's serial, a MAC, or an address that is no subnet's.
_OWN = re.compile(r"\(serial [^)]*\)|(?<![\w.:])(\d+(\.\d+){3}|[0-9a-f]*(:[0-9a-f]*){2,7})(?![\w.:/])")
_NUMBERED = re.compile(r"(.*?)(\d{1,9})")
#: Fewer machines than this are each shown, unless their steps are the same to the letter.
_FEWEST_ALIKE = 3


def plan_listing(plan: Plan) -> list[Line]:
    """The plan as a diff: `+` for a step, `!` for one that can lose data or settings."""
    sections = [*_changes(plan), *_remarks(plan)]
    return [*(line for section in sections for line in (*section, Line())), _verdict(plan)]


def _changes(plan: Plan) -> Iterator[list[Line]]:
    targets = grouped((change, change.target) for change in plan.changes).values()
    for group in grouped((changes, _shape(changes)) for changes in targets).values():
        first, names = group[0], [changes[0].target for changes in group]
        if len({tuple(change.summary for change in changes) for changes in group}) == 1:
            yield [Line(_names(names)), *map(_step, first)]
        elif len(group) >= _FEWEST_ALIKE:
            note = f"Shown with the MACs, addresses and serials of {one_line(names[0])}; --machine shows another's."
            yield [Line(_names(names)), *map(_step, first), Line(note, indent=2)]
        else:
            yield from ([Line(one_line(changes[0].target)), *map(_step, changes)] for changes in group)


def _shape(changes: Sequence[Change]) -> Hashable:
    if changes[0].resource or " " in changes[0].target:  # in the region, each target stands alone
        return changes[0].target
    return tuple((change.destructive, _OWN.sub("", change.summary)) for change in changes)


def _names(names: Sequence[str]) -> str:
    """Such as `kvm01 to kvm12, db1 (13 machines)`."""

    def run_of(item: tuple[int, str]) -> Hashable:
        match = _NUMBERED.fullmatch(item[1])
        return (match[1], int(match[2]) - item[0]) if match else item

    runs = [[name for _, name in run] for _, run in groupby(enumerate(names), run_of)]
    text = ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 3 else ", ".join(run) for run in runs)
    return one_line(f"{text} ({len(names)} machines)" if len(names) > 3 else text)


def _step(change: Change) -> Line:
    if change.destructive:
        return Line(f"! {one_line(change.summary)} (destructive)", Style.BAD, indent=2)
    return Line(f"+ {one_line(change.summary)}", Style.GOOD, indent=2)


def _remarks(plan: Plan) -> Iterator[list[Line]]:
    for kind, (heading, style) in _REMARKS.items():
        targets = grouped((remark, remark.target) for remark in plan.remarks if remark.kind == kind).values()
        lines = []
        for group in grouped((remarks, tuple(remark.text for remark in remarks)) for remarks in targets).values():
            names = _names([remarks[0].target for remarks in group])
            lines += _about(kind, names, [_remark_text(remark) for remark in group[0]])
        if lines:
            yield [Line(heading.format(command=plan.command), style), *lines]


def _remark_text(remark: Remark) -> str:
    return f"{remark.text} (maasflow {remark.command})" if remark.command else remark.text


def _about(kind: str, names: str, texts: list[str]) -> list[Line]:
    if kind != "drift":
        return [Line(one_line(f"{names}: {text}"), indent=2) for text in texts]
    # Drift is shown as the steps that would fix it, which must not read as planned steps.
    lead = Line(f"{names} would match the pillar only after:", indent=2)
    return [lead, *(Line(one_line(text), indent=4) for text in texts)]


def _verdict(plan: Plan) -> Line:
    if not plan.changes:
        return Line("No changes.", Style.PLAIN if plan.remarks else Style.GOOD)
    destructive = sum(change.destructive for change in plan.changes)
    return Line(f"{counted(len(plan.changes), 'change')}, {destructive or 'none'} destructive. Nothing was sent.")
