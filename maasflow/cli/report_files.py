"""The files of --junit and --html, which a command writes however its run ends."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from maasflow.cli.terminal import Terminal
from maasflow.model.errors import MaasflowError
from maasflow.model.result import Result
from maasflow.report.files import report_paths, write_reports
from maasflow.report.lines import Line, Style

_INPUTS = ("api_key_file", "ca_cert", "scenario")


class ReportFiles:
    """The reports that the options ask for. Raises BadInput if one could not be written."""

    def __init__(self, terminal: Terminal, given: Mapping[str, Any]) -> None:
        self._terminal = terminal
        self._saved = False
        inputs = filter(None, [*(given.get("pillar") or ["pillar"]), *map(given.get, _INPUTS)])
        self._paths = report_paths(given, "--", inputs)

    def save(self, result: Result) -> bool:
        """Write each report, and say whether all could be."""
        faults = write_reports(self._paths, result, self._terminal.rehearsal)
        self._saved = True
        self._terminal.tell(*(Line(f"Error: {fault}", Style.BAD, wraps=False) for fault in faults))
        return not faults

    @contextmanager
    def whatever_happens(self) -> Iterator[None]:
        """Report a run that ends with no result too, or yesterday's success would pass for today's."""
        try:
            yield
        except BaseException as fault:
            if not self._saved:
                self.save(Result(error=_words(fault)))
            raise


def _words(fault: BaseException) -> str:
    if isinstance(fault, MaasflowError):
        return str(fault)
    # Of anything else only the type: nobody has checked its text for secrets.
    return "interrupted" if isinstance(fault, KeyboardInterrupt) else f"{type(fault).__name__}; see standard error"
