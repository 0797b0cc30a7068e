"""A run, told in Salt's terms: lines in its log, and a return value that fails a state."""

from __future__ import annotations

import logging
from typing import Any

from maasflow.model.errors import MaasflowError
from maasflow.model.events import Listener
from maasflow.model.result import Result, WaitFailed
from maasflow.model.text import printable
from maasflow.report.lines import Line, Tone
from maasflow.report.log import RunLog
from maasflow.report.summary import summary

_log = logging.getLogger("maasflow.salt")


def salt_log() -> Listener:
    """A listener for one run. Progress has the level info; trouble is a warning, which Salt shows by default."""
    return RunLog(_log_line)


def success(result: Result) -> bool:
    """True, as the formula returns. The log says what that hides: an overridden test may mean a bad disk."""
    recovered = any(machine.recoveries for machine in result.machines.values())
    _log.log(logging.WARNING if recovered else logging.INFO, "%s", _summary(result))
    return True


def failure(error: MaasflowError) -> dict[str, Any]:
    """The one shape that fails under salt, salt-call and both module.run syntaxes."""
    comment = _summary(error.result) if isinstance(error, WaitFailed) else printable(str(error))
    return {"result": False, "retcode": 1, "comment": comment}


def _log_line(line: Line) -> None:
    _log.log(logging.WARNING if line.tone in (Tone.WARNING, Tone.BAD) else logging.INFO, "%s", line.text)


def _summary(result: Result) -> str:
    return "\n".join(row for line in summary(result) for row in line.rows()).strip()
