"""The file that one run appends to, and nobody else. Its lock shows that the run is alive.

Each line is one transaction: a JSON list of changes, each a key of `_CHANGES` and its parameters.
"""

import fcntl
import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from maasflow.engine.journal import files
from maasflow.engine.journal.codec import CorruptRecord
from maasflow.engine.journal.database import explained

Change = tuple[object, ...]

_OURS = "command = ? AND hostname IN (SELECT hostname FROM machines WHERE run = ?)"
#: The keys and the order of the parameters are the journal's format, and never change.
_CHANGES = {
    "run": "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)",
    "updated": "UPDATE runs SET updated = max(updated, ?) WHERE id = ?",
    "ended": "UPDATE runs SET result = ? WHERE id = ?",
    "machine": "INSERT INTO machines VALUES (?, ?, ?, ?, ?) "
    "ON CONFLICT (run, name) DO UPDATE SET origin = excluded.origin, result = excluded.result",
    "intent": "INSERT INTO writes VALUES (?, ?, ?, ?, ?, NULL)",
    "outcome": "UPDATE writes SET outcome = ? WHERE run = ? AND number = ?",
    "unfinished": "INSERT OR REPLACE INTO unfinished VALUES (?, ?, ?, ?)",
    "finished": f"DELETE FROM unfinished WHERE {_OURS} AND json_extract(history, '$.keepsake') IS NULL",
    "saved-only": f"UPDATE unfinished SET command = NULL WHERE {_OURS}",
}


class RunLog:
    """The writing end. It is removed when the run ends, unless `keep` has been set."""

    def __init__(self, path: Path, descriptor: int) -> None:
        self.path, self.keep = path, False
        self._descriptor, self._size = descriptor, 0

    def append(self, changes: Sequence[Change]) -> None:
        """All or nothing, and on the disk when this returns."""
        line, written = f"{json.dumps(changes, separators=(',', ':'))}\n".encode(), 0
        with explained(self.path):
            try:
                while written < len(line):
                    written += os.pwrite(self._descriptor, line[written:], self._size + written)
                os.fsync(self._descriptor)
                self._size += written
            except BaseException:
                os.ftruncate(self._descriptor, self._size)
                raise


@contextmanager
def started(journal: Path, run: int, first: Sequence[Change]) -> Iterator[RunLog]:
    """A new log, which others see only once it is locked and has its first line."""
    with files.draft_of(journal) as draft:
        descriptor = os.open(draft, os.O_WRONLY)
        log = RunLog(journal.with_suffix(f".{run:019}.log"), descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            log.append(first)
            os.link(draft, log.path)
        except BaseException:
            os.close(descriptor)
            raise
    try:
        files.sync(journal.parent)
        yield log
    finally:
        if not log.keep:
            with suppress(OSError):
                log.path.unlink()
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked child may still have the descriptor
        os.close(descriptor)


@dataclass(frozen=True)
class LoggedRun:
    """The reading end. The open file outlasts a merge that removes it."""

    id: int
    path: Path
    alive: bool
    file: BinaryIO

    def replay(self, db: sqlite3.Connection) -> None:
        """Make its changes. A last line without its end was cut short, so nothing was sent on the strength of it."""
        for line in takewhile(lambda line: line.endswith(b"\n"), self.file):
            with explained(self.path, "read"):
                try:
                    changes = [(_CHANGES[key], parameters) for key, *parameters in json.loads(line)]
                except (ValueError, TypeError, LookupError):
                    raise CorruptRecord("a line cannot be read") from None
            for statement, parameters in changes:
                db.execute(statement, parameters)


@contextmanager
def logged_runs(journal: Path) -> Iterator[list[LoggedRun]]:
    """The runs that have a log, oldest first."""
    with ExitStack() as stack:
        logs = []
        for run, path in files.numbered(journal, ".log").items():
            with suppress(FileNotFoundError):
                file = stack.enter_context(path.open("rb"))
                alive = files.is_locked(file)
                if os.fstat(file.fileno()).st_nlink:  # or else the run has withdrawn it, or it has been merged
                    logs.append(LoggedRun(run, path, alive, file))
        yield logs
