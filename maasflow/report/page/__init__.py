"""A run as one self-contained HTML page. It works without its script, which only filters and paginates."""

from __future__ import annotations

import base64
import hashlib
import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import pairwise

import jinja2

from maasflow.model.result import MachineResult, Outcome, Result, Span
from maasflow.model.status import FAILED, Status, status_named
from maasflow.model.text import counted, duration, printable
from maasflow.report.causes import by_cause, further_advice, is_hook_output, short_excerpt
from maasflow.report.lines import ABSENT, hook_words, local_time, outcome_words
from maasflow.report.overrides import overridden
from maasflow.report.summary import ERASURE_NOTE, SIMULATION_NOTE, verdict_words

_ROWS_AT_A_TIME = 100
#: The most urgent first, each with a sign that needs no colour.
_SIGNS = {
    "failed": "✕",
    "timed out": "◷",
    "blocked": "⊘",
    "interrupted": "‖",
    "skipped": "»",
    "running": "▶",
    "queued": "…",
    "overridden": "!",
    "recovered": "↻",
    "reached": "✓",
    "ignored": "·",
}


def page(result: Result, simulated: bool = False) -> str:
    """The HTML document."""
    rows = sorted(((name, machine, _category(machine)) for name, machine in result.machines.items()), key=_urgency)
    causes = [cause for machine in result.machines.values() for cause in _causes(machine).items()]
    return render(
        "page.html",
        result=result,
        verdict=verdict_words(result),
        simulated=SIMULATION_NOTE if simulated else "",
        zone=time.strftime("%Z", time.localtime(result.started)),
        stopped=by_cause(result),
        rows=rows,
        categories=Counter(category for _, _, category in rows),
        causes=Counter(key for key, _ in causes).most_common(),
        titles=dict(causes),
        causes_of=_causes,
        is_hook_output=is_hook_output,
        axis=Axis.of(result),
        signs=_SIGNS,
        absent=ABSENT,
        erasure_note=ERASURE_NOTE,
        step=_ROWS_AT_A_TIME,
    )


def render(template: str, **values: object) -> str:
    """A page from one of the templates here, with the style and the script that they share."""
    style, script = _asset("page.css"), _asset("page.js")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "counted": counted,
        "duration": duration,
        "further_advice": further_advice,
        "overridden": overridden,
        "short_excerpt": short_excerpt,
        "local_time": local_time,
        "hook_words": hook_words,
    }
    html = environment.from_string(re.sub(r"(?m)^ +", "", _asset(template))).render(
        **values,
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
    )
    return printable(html)


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _category(machine: MachineResult) -> str:
    """The outcome, with "reached" split into overridden, recovered and reached."""
    if machine.outcome is Outcome.REACHED and overridden(machine):
        return "overridden"
    if machine.outcome is Outcome.REACHED and machine.recoveries:
        return "recovered"
    return outcome_words(machine.outcome)


def _urgency(row: tuple[str, MachineResult, str]) -> tuple[int, str]:
    name, _, category = row
    return list(_SIGNS).index(category), re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)  # kvm2, then kvm10


def _causes(machine: MachineResult) -> dict[str, str]:
    """Titles by key, of every cause that the machine met."""
    met = [*(failure.cause for failure in machine.failures), machine.cause]
    return {cause.key: cause.title for cause in met if cause}


_KINDS = {
    Status.COMMISSIONING: "preparing",
    Status.TESTING: "preparing",
    Status.DEPLOYING: "deploying",
    Status.DEPLOYED: "deployed",
    Status.BROKEN: "failing",
    **dict.fromkeys(FAILED, "failing"),
}
# In percent: a brief failure, and the status that the run ended on, must still be visible.
_NARROWEST = {"failing": 1.0, "stopped": 2.0, "deployed": 2.0}


@dataclass(frozen=True)
class Segment:
    """A span, positioned on the time axis. `left` and `width` are percentages of the axis."""

    kind: str
    status: str
    recipe: str | None
    offset: str
    length: str
    left: float
    width: float

    @property
    def is_failure(self) -> bool:
        """True if the machine was in a failed status, or Broken."""
        return self.kind in ("failing", "stopped")


@dataclass(frozen=True)
class Axis:
    """The time axis that all machines share, from a run's earliest span to its end."""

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

    def place(self, timeline: Sequence[Span]) -> list[Segment]:
        """A segment for each span, lasting until the next span."""
        # A recipe that starts as soon as a failure is seen gives two spans for one moment.
        doubles = {one for one, after in pairwise(timeline) if not one.recipe and one == replace(after, recipe=None)}
        timeline = [span for span in timeline if span not in doubles]
        ends = [*(span.start for span in timeline[1:]), self.end]
        return [self._segment(span, end) for span, end in zip(timeline, ends, strict=False)]

    def _segment(self, span: Span, end: float) -> Segment:
        kind = _KINDS.get(status_named(span.status or ""), "waiting")
        if kind == "failing" and end == self.end:
            kind = "stopped"
        narrowest = _NARROWEST.get(kind, 0)
        scale = 100 / (self.end - self.start or 1)
        offset, length = span.start - self.start, max(0, end - span.start)
        return Segment(
            kind=kind,
            status=span.status or ABSENT,
            recipe=span.recipe,
            offset=duration(offset),
            length=duration(length),
            left=round(offset * scale, 2),
            width=round(max(length * scale, narrowest), 2),
        )
