"""The live view: a frame that is redrawn in place, with recoveries and warnings scrolling above it."""

from __future__ import annotations

import threading

from rich.console import Console
from rich.live import Live
from rich.text import Text

from maasflow.model.events import Event, Notice, Recovering, Sent, Started
from maasflow.report.board import Board
from maasflow.report.frame import Screen, frame, recovery_line
from maasflow.report.lines import Line
from maasflow.report.log import line_for

_SECONDS_BETWEEN_FRAMES = 0.2


class LiveView:
    """A listener for terminals. It draws on a thread of its own, so that a slow terminal never holds up the run."""

    def __init__(self, console: Console, title: str = "") -> None:
        self._console = console
        self._title = title
        self._live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
        self._board: Board | None = None
        self._unsaid: list[Line] = []
        self._lock = threading.Lock()
        self._over = threading.Event()
        self._painter = threading.Thread(target=self._keep_painting, name="live view", daemon=True)

    def __enter__(self) -> LiveView:
        self._painter.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._painter.join()

    def __call__(self, event: Event) -> None:
        with self._lock:
            if isinstance(event, Started):
                self._board = Board(event)
            elif self._board:
                self._board.note(event)
        is_warning = isinstance(event, Notice) or (isinstance(event, Sent) and event.error)
        if isinstance(event, Recovering):
            self.say(recovery_line(event, self._screen()))
        elif is_warning and (line := line_for(event)):
            self.say(line)

    def say(self, line: Line) -> None:
        """Put a line above the frame, where it stays."""
        with self._lock:
            self._unsaid.append(line)

    def _keep_painting(self) -> None:
        # Signals reach only the main thread, so nothing can come between hiding the cursor and showing it again.
        with self._live:
            while not self._over.wait(_SECONDS_BETWEEN_FRAMES):
                self._paint()
            self._paint()

    def _screen(self) -> Screen:
        return Screen(*self._console.size, unicode=not self._console.options.ascii_only)

    def _paint(self) -> None:
        with self._lock:
            lines, self._unsaid = self._unsaid, []
            picture = frame(self._board, self._screen(), self._title) if self._board else Text()
        if lines:
            rows = (Text(row, line.tone.value) for line in lines for row in line.rows())
            self._console.print(Text("\n").join(rows), soft_wrap=True)
        self._live.update(picture, refresh=True)
