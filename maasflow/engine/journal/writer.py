"""Writes one run to the journal."""

import sqlite3
import threading
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from maasflow.engine.journal.codec import decode, encode
from maasflow.engine.journal.database import transaction
from maasflow.model.errors import BadJournal
from maasflow.model.history import History
from maasflow.model.result import MachineResult, Outcome, Result
from maasflow.model.text import printable

_Entry = tuple[History, MachineResult]


class JournalWriter:
    """Records what a run does. Any thread may call it."""

    def __init__(self, db: sqlite3.Connection, path: Path, run: int, command: str | None) -> None:
        #: What earlier runs left for this one to finish, by name.
        self.resumed: dict[str, History] = {}
        #: The run in which each of those began.
        self.origins: dict[str, int] = {}
        self._db, self._path, self._run = db, path, run
        self._command = command  # None for a run that only watches
        self._hostnames: Mapping[str, str] = {}
        self._lock = threading.Lock()
        self._notes: dict[str, _Entry] = {}
        self._now = 0.0
        self._writes = 0
        self._unconfirmed: dict[
            str, tuple[int, int]
        ] = {}  # each unconfirmed write's number, and `confirmed_writes` then
        self._blank, self._closed = True, False

    def enrol(self, hostnames: Mapping[str, str]) -> None:
        """Enter the run's machines, with what was left unfinished. The caller has begun a transaction."""
        self._hostnames = {name: printable(hostname) for name, hostname in hostnames.items()}
        for name in hostnames:
            past = self._take_over(name) if self._command else History()
            unseen = MachineResult(
                Outcome.INTERRUPTED,
                system_id=past.system_id,
                recoveries=[attempt.recipe for attempt in past.attempts],
                failures=past.failures,
                timeline=past.timeline,
            )
            self._put_result(name, unseen)

    def _take_over(self, name: str) -> History:
        if not (left := self._unfinished(name)):
            return History()
        origin, command, history = left
        if command == self._command:
            self.resumed[name], self.origins[name] = history, origin
        elif history.saved:
            self.resumed[name] = History(saved=history.saved)
        return self.resumed.get(name, History())

    def _unfinished(self, name: str) -> tuple[int, str | None, History] | None:
        query = "SELECT origin, command, history FROM unfinished WHERE hostname = ?"
        row = self._db.execute(query, (self._hostnames[name],)).fetchone()
        return (row[0], row[1], decode(History, row[2])) if row else None

    def record(self, name: str, history: History, result: MachineResult, now: float) -> None:
        """Put a write's intent, or its outcome, on the disk. After BadJournal the write must not be sent."""
        with self._lock:
            if self._closed:
                raise BadJournal(f"{self._path}: the run has ended, so nothing more is written down or sent.")
            self._now = max(self._now, now)
            with transaction(self._db, self._path):
                self._put({**self._notes, name: (history, result)})
                if history.pending and history.pending.error is None:
                    self._put_intent(name, history.pending.summary, history.confirmed_writes, now)
            self._notes, self._blank = {}, False

    def note(self, name: str, history: History, result: MachineResult, now: float) -> None:
        """Keep a change of status for the next `flush`."""
        with self._lock:
            if not self._closed:
                self._notes[name], self._now = (history, result), max(self._now, now)

    def flush(self) -> None:
        """Put the notes on the disk."""
        with self._lock:
            if self._notes and not self._closed:
                with transaction(self._db, self._path):
                    self._put(self._notes)
                self._notes, self._blank = {}, False

    def end(self, result: Result, over: bool) -> None:
        """Write down how the run ended. Unless it is `over`, the same command resumes it."""
        with self._lock:
            self._closed, self._blank = True, False
            with transaction(self._db, self._path):
                self._put(self._notes)
                for name, machine in result.machines.items():
                    self._put_result(name, machine)
                summary = encode(replace(result, machines={}))
                self._db.execute("UPDATE runs SET result = ? WHERE id = ?", (summary, self._run))
                if over and self._command:
                    self._keep_only_saved_attributes()

    def close(self) -> None:
        """Take no more. A run that never polled MAAS is deleted, so that it does not hide the one before."""
        with self._lock:
            self._closed = True
            if self._blank:
                with transaction(self._db, self._path):
                    self._db.execute("DELETE FROM runs WHERE id = ?", (self._run,))

    def _put(self, entries: Mapping[str, _Entry]) -> None:
        self._db.execute("UPDATE runs SET updated = max(updated, ?) WHERE id = ?", (self._now, self._run))
        for name, (history, result) in entries.items():
            self._put_result(name, result)
            self._put_outcome(name, history)
            if self._command:
                self._put_unfinished(name, self._command, history)

    def _put_result(self, name: str, result: MachineResult) -> None:
        self._db.execute(
            "INSERT INTO machines VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT (run, name) DO UPDATE SET result = excluded.result",
            (self._run, printable(name), self._hostnames.get(name), self.origins.get(name, self._run), encode(result)),
        )

    def _put_unfinished(self, name: str, command: str | None, history: History) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO unfinished VALUES (?, ?, ?, ?)",
            (self._hostnames[name], self.origins.get(name, self._run), command, encode(history)),
        )

    def _put_intent(self, name: str, summary: str, confirmed: int, now: float) -> None:
        self._writes += 1
        self._unconfirmed[name] = self._writes, confirmed
        row = (self._run, self._writes, printable(name), now, printable(summary))
        self._db.execute("INSERT INTO writes VALUES (?, ?, ?, ?, ?, NULL)", row)

    def _put_outcome(self, name: str, history: History) -> None:
        if name not in self._unconfirmed:
            return
        (number, confirmed), pending = self._unconfirmed[name], history.pending
        if pending is None:
            del self._unconfirmed[name]
            outcome = "done" if history.confirmed_writes > confirmed else None
        else:
            outcome = pending.error and printable(pending.error)
        if outcome:
            self._db.execute("UPDATE writes SET outcome = ? WHERE run = ? AND number = ?", (outcome, self._run, number))

    def _keep_only_saved_attributes(self) -> None:
        kept = "SELECT hostname FROM unfinished WHERE json_extract(history, '$.keepsake') IS NOT NULL"
        ours = "command = ? AND hostname IN (SELECT hostname FROM machines WHERE run = ?)"
        self._db.execute(
            f"DELETE FROM unfinished WHERE {ours} AND hostname NOT IN ({kept})", (self._command, self._run)
        )
        self._db.execute(f"UPDATE unfinished SET command = NULL WHERE {ours}", (self._command, self._run))
