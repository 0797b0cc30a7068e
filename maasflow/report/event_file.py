"""A run's events as JSON lines, appended to a file."""

import json
import logging
import os
from collections.abc import Callable
from pathlib import Path

from maasflow.model.events import Event, Listener
from maasflow.model.result import Result
from maasflow.report.json_output import Document, ended_document, event_document

log = logging.getLogger(__name__)


class EventFile:
    """A listener that passes each event on. It opens the file for each line, so that the file can be rotated."""

    def __init__(self, path: Path, now: Callable[[], float], listener: Listener | None = None) -> None:
        self._path, self._now, self._listener = path, now, listener
        self._failing = self._ends_a_line = False

    def __call__(self, event: Event) -> None:
        self._append(event_document(event))
        if self._listener:
            self._listener(event)

    def end(self, result: Result) -> None:
        """Write the run's last line."""
        self._append(ended_document(result, self._now()))

    def _append(self, document: Document) -> None:
        line = f"{json.dumps(document | {'pid': os.getpid()})}\n".encode()
        try:
            with self._path.open("a+b") as file:
                # A full disk may have cut the last line short, which must not spoil this one.
                if not self._ends_a_line and (size := file.tell()) and os.pread(file.fileno(), 1, size - 1) != b"\n":
                    line = b"\n" + line
                file.write(line)
        except OSError as error:
            warned, self._failing, self._ends_a_line = self._failing, True, False
            if not warned:
                log.warning("%s lacks events from here on: %s. The run goes on.", self._path, error.strerror)
        else:
            self._failing, self._ends_a_line = False, True
