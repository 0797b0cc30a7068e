"""What goes to which stream: the answer to standard output, progress and logs to standard error."""

from __future__ import annotations

import errno
import io
import json
import logging
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TextIO

import click
from rich.console import Console

from maasflow.cli.signals import Signals
from maasflow.model.events import Event, Listener, Looked, Started
from maasflow.report.json_output import Document
from maasflow.report.lines import Line, Style, stamped
from maasflow.report.live import LiveView
from maasflow.report.log import RunLog

# Only our own loggers are ever shown: those of oauthlib and urllib3 hold secrets.
_LOGGER = logging.getLogger("maasflow")


class Terminal(logging.Handler):
    """The output of one command. While it is entered, it also shows maasflow's log."""

    def __init__(self, as_json: bool = False) -> None:
        super().__init__()
        self.as_json = as_json
        self.simulated = False
        self.now: Callable[[], float] = time.time
        self._above_live_view: Callable[[Line], None] | None = None
        self._documented = False
        self.signals = Signals()

    def __enter__(self) -> Terminal:
        for name in ("stdout", "stderr"):
            stream = getattr(sys, name)
            if stream is None:  # started with `>&-`
                setattr(sys, name, io.StringIO())
            elif isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")  # the locale may lack a character that MAAS sends
        _LOGGER.addHandler(self)
        _LOGGER.setLevel(logging.WARNING)
        return self

    def __exit__(self, *_: object) -> None:
        _LOGGER.removeHandler(self)
        _LOGGER.setLevel(logging.NOTSET)

    @property
    def is_live(self) -> bool:
        """Whether a person can watch the progress."""
        return _is_screen(sys.stderr)

    def be_verbose(self) -> None:
        """Show debug lines too."""
        _LOGGER.setLevel(logging.DEBUG)

    def emit(self, record: logging.LogRecord) -> None:
        """Show one line of the log."""
        style = Style.WARNING if record.levelno >= logging.WARNING else Style.PLAIN
        (self._above_live_view or self.tell)(stamped(self.now(), record.getMessage(), style))
        if record.name == "maasflow.maas" and record.levelno >= logging.WARNING:  # no poll ends during an outage
            self.signals.stop_if_lost(sys.stdout, sys.stderr)

    def tell(self, *lines: Line) -> None:
        """Show progress, a warning or an error."""
        self._show(sys.stderr, lines)

    def answer(self, lines: Iterable[Line], document: Document | None = None) -> None:
        """Give the command's answer, in words and, with --json, as a document."""
        self._show(sys.stderr if self.as_json else sys.stdout, lines)
        if document:
            self.document(document)

    def document(self, document: Document) -> None:
        """With --json, print the one document of this command."""
        if self.as_json and not self._documented:
            text = json.dumps(document | {"simulated": True} if self.simulated else document, indent=2)
            self._documented = True
            self._write(sys.stdout, f"{text}\n")

    def _show(self, stream: TextIO, lines: Iterable[Line]) -> None:
        self._write(stream, _text_for(stream, lines))

    def _write(self, stream: TextIO, text: str) -> None:
        """Write without raising, so that a command whose output is gone still writes its journal and its reports."""
        try:
            stream.write(text)
            stream.flush()
        except OSError as error:
            self.signals.lose(stream, error.errno)
            if stream is sys.stdout and error.errno not in (errno.EPIPE, errno.EIO):
                self.tell(Line(f"Error: standard output cannot be written: {error.strerror}.", Style.BAD))

    @contextmanager
    def listening(self) -> Iterator[Listener]:
        """A listener that shows each run: the live view on a terminal, else a line for each change.

        Until a run has started it only logs, so that nothing draws over a question.
        """
        show: Listener = RunLog(self.tell)

        def listen(event: Event) -> None:
            nonlocal show
            if isinstance(event, Started):
                view.close()
                show = view.enter_context(self._view())
            show(event)
            if isinstance(event, Looked):  # the loop's own event, which never comes in the middle of a write
                self.signals.stop_if_lost(sys.stdout, sys.stderr)

        with ExitStack() as view:
            yield listen

    @contextmanager
    def _view(self) -> Iterator[Listener]:
        if not self.is_live:
            yield RunLog(self.tell)
            return

        with LiveView(Console(stderr=True), "Simulation" if self.simulated else "") as view:
            self._above_live_view = view.say
            try:
                yield view
            finally:
                self._above_live_view = None


def _is_screen(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")


def _text_for(stream: TextIO, lines: Iterable[Line]) -> str:
    # Python 3.10 passes on the 0 columns of a terminal that was given no size.
    width = (shutil.get_terminal_size().columns or 80) if stream.isatty() else None
    coloured = _is_screen(stream) and not os.environ.get("NO_COLOR")
    rows = ((row, line.style.value if coloured else "") for line in lines for row in line.rows(width))
    return "".join(f"{click.style(row, fg=colour) if colour else row}\n" for row, colour in rows)
