"""Where each stretch of a machine's run lies on the time axis that all machines share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from maasflow.model.result import Result, Span
from maasflow.model.status import FAILED, Status, status_named
from maasflow.model.text import duration
from maasflow.report.lines import ABSENT

_KINDS = {
    Status.COMMISSIONING: "preparing",
    Status.TESTING: "preparing",
    Status.DEPLOYING: "deploying",
    Status.DEPLOYED: "deployed",
    Status.BROKEN: "failing",
    **dict.fromkeys(FAILED, "failing"),
}
# In percent: a failure that was answered at once, and the status that the run ended on, must still be seen.
_NARROWEST = {"failing": 1.0, "stopped": 2.0, "deployed": 2.0}


@dataclass(frozen=True)
class Stretch:
    """A span, placed. `left` and `width` are percentages of the axis."""

    kind: str
    status: str
    recipe: str | None
    offset: str
    length: str
    left: float
    width: float

    @property
    def is_failure(self) -> bool:
        """Whether the machine was in a failed status, or Broken."""
        return self.kind in ("failing", "stopped")


@dataclass(frozen=True)
class Axis:
    """The time from the first thing that is known of a run to its end."""

    start: float
    end: float

    @classmethod
    def of(cls, result: Result) -> Axis:
        """The axis that holds every timeline, which after a crash begin before the run does."""
        moments = [span.start for machine in result.machines.values() for span in machine.timeline]
        moments += [result.started, result.started + result.seconds]
        return cls(min(moments), max(moments))

    @property
    def ticks(self) -> list[str]:
        """Labels at even distances, from end to end."""
        return [duration((self.end - self.start) * quarter / 4) for quarter in range(5)]

    def place(self, timeline: Sequence[Span]) -> list[Stretch]:
        """Each span, lasting until the next."""
        # A recipe that starts as soon as a failure is seen gives two spans for one moment.
        doubles = {one for one, after in pairwise(timeline) if not one.recipe and one == replace(after, recipe=None)}
        timeline = [span for span in timeline if span not in doubles]
        ends = [*(span.start for span in timeline[1:]), self.end]
        return [self._stretch(span, end) for span, end in zip(timeline, ends, strict=False)]

    def _stretch(self, span: Span, end: float) -> Stretch:
        kind = _KINDS.get(status_named(span.status or ""), "waiting")
        if kind == "failing" and end == self.end:
            kind = "stopped"
        narrowest = _NARROWEST.get(kind, 0)
        scale = 100 / (self.end - self.start or 1)
        offset, length = span.start - self.start, max(0, end - span.start)
        return Stretch(
            kind=kind,
            status=span.status or ABSENT,
            recipe=span.recipe,
            offset=duration(offset),
            length=duration(length),
            left=round(offset * scale, 2),
            width=round(max(length * scale, narrowest), 2),
        )
