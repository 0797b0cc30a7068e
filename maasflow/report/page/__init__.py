"""A run as one HTML page that needs nothing else. It is whole without its script, which only filters and pages."""

from __future__ import annotations

import base64
import hashlib
import re
import time
from collections import Counter
from importlib.resources import files

import jinja2

from maasflow.model.result import MachineResult, Outcome, Result
from maasflow.model.text import counted, duration, printable
from maasflow.report.causes import by_cause, further_advice, last_lines
from maasflow.report.lines import ABSENT, local_time, outcome_words
from maasflow.report.page.timeline import Axis
from maasflow.report.summary import SIMULATION_NOTE, verdict_words

_ROWS_AT_A_TIME = 100
#: The most urgent first, each with a sign that needs no colour.
_SIGNS = {
    "failed": "✕",
    "timed out": "◷",
    "blocked": "⊘",
    "interrupted": "‖",
    "skipped": "»",
    "overridden": "!",
    "recovered": "↻",
    "reached": "✓",
    "ignored": "·",
}


def page(result: Result, simulated: bool = False) -> str:
    """The HTML document."""
    style, script = _asset("page.css"), _asset("page.js")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "counted": counted,
        "duration": duration,
        "further_advice": further_advice,
        "last_lines": last_lines,
        "local_time": local_time,
    }
    rows = sorted(((name, machine, _standing(machine)) for name, machine in result.machines.items()), key=_urgency)
    causes = [cause for machine in result.machines.values() for cause in _causes(machine).items()]
    html = environment.from_string(re.sub(r"(?m)^ +", "", _asset("page.html"))).render(
        result=result,
        verdict=verdict_words(result),
        simulated=SIMULATION_NOTE if simulated else "",
        zone=time.strftime("%Z", time.localtime(result.started)),
        stopped=by_cause(result),
        rows=rows,
        standings=Counter(standing for _, _, standing in rows),
        causes=Counter(key for key, _ in causes).most_common(),
        titles=dict(causes),
        causes_of=_causes,
        axis=Axis.of(result),
        signs=_SIGNS,
        absent=ABSENT,
        step=_ROWS_AT_A_TIME,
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


def _standing(machine: MachineResult) -> str:
    """The outcome, with those that arrived told apart by what it took."""
    if machine.outcome is Outcome.REACHED and machine.overridden_tests:
        return "overridden"
    if machine.outcome is Outcome.REACHED and machine.recoveries:
        return "recovered"
    return outcome_words(machine.outcome)


def _urgency(row: tuple[str, MachineResult, str]) -> tuple[int, str]:
    name, _, standing = row
    return list(_SIGNS).index(standing), re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)  # kvm2, then kvm10


def _causes(machine: MachineResult) -> dict[str, str]:
    """Titles by key, of every cause that the machine met."""
    met = [*(failure.cause for failure in machine.failures), machine.cause]
    return {cause.key: cause.title for cause in met if cause}
