"""Writes one run to the journal."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import inf
from pathlib import Path

from maasflow.engine.journal.codec import decode, encode, encode_machine
from maasflow.engine.journal.run_log import Change, RunLog
from maasflow.model.errors import BadJournal
from maasflow.model.history import History
from maasflow.model.result import MachineResult, Outcome, Result
from maasflow.model.text import printable

_Entry = tuple[History, MachineResult]
#: A line of the log is held in memory several times over, so it has about this many machines at most.
_MACHINES_IN_A_LINE = 200


def enrolment(run: int, hostnames: Mapping[str, str]) -> list[Change]:
    """The changes that enter a run's machines, before anything is known of them."""
    unread = encode(MachineResult(Outcome.INTERRUPTED))
    return [("machine", run, printable(name), hostname, run, unread) for name, hostname in hostnames.items()]


class JournalWriter:
    """Records what a run does. Any thread may call it."""

    def __init__(self, log: RunLog, journal: Path, run: int, command: str | None, hostnames: Mapping[str, str]) -> None:
        #: What earlier runs left for this one to finish, by name.
        self.resumed: dict[str, History] = {}
        #: The file that the runs of this MAAS lock while they change its region.
        self.region_lock = journal.with_suffix(".region.lock")
        self._origins: dict[str, int] = {}  # the run in which each resumed machine began
        self._log, self._path, self._run, self._hostnames = log, journal, run, hostnames
        self._command = command  # None for a run that only watches
        self._lock = threading.Lock()
        self._notes: dict[str, _Entry] = {}
        self._now = 0.0
        self._writes = 0
        # Each unconfirmed write's number, and `confirmed_writes` then.
        self._unconfirmed: dict[str, tuple[int, int]] = {}
        self._closed = False

    def take_over(self, db: sqlite3.Connection, horizon: float) -> None:
        """Take what earlier runs left unfinished. Of another command, or an expired run, only the saved attributes."""
        if not self._command:
            return
        recent = self._recent_runs(db, horizon) if horizon > -inf else None
        query = "SELECT origin, command, history FROM unfinished WHERE hostname = ?"
        for name, hostname in self._hostnames.items():
            for origin, command, stored in db.execute(query, (hostname,)):
                history = decode(History, stored)
                if command == self._command and (recent is None or origin in recent):
                    self.resumed[name], self._origins[name] = history, origin
                elif history.saved:
                    self.resumed[name] = History(saved=history.saved)
        if self.resumed:
            self._log.append([self._result(name, _unread(past)) for name, past in self.resumed.items()])

    def _recent_runs(self, db: sqlite3.Connection, horizon: float) -> set[int]:
        """The unfinished runs with a machine, selected now or not, that has changed status since the horizon."""
        rows = db.execute("SELECT origin, history FROM unfinished WHERE command = ?", (self._command,))
        recent = {
            origin for origin, stored in rows if any(span.start >= horizon for span in decode(History, stored).timeline)
        }
        # The machines that such a run resumed from an earlier one are its machines too.
        query = "SELECT DISTINCT origin FROM machines WHERE run = ?"
        return recent | {origin for run in recent for (origin,) in db.execute(query, (run,))}

    def record(self, name: str, history: History, result: MachineResult, now: float) -> None:
        """Put a write's intent, or its outcome, on the disk. After BadJournal the write must not be sent."""
        with self._lock:
            if self._closed:
                raise BadJournal(f"{self._path}: the run has ended, so nothing more is written down or sent.")
            self._now = max(self._now, now)
            changes = list(self._entries({**self._notes, name: (history, result)}))
            if history.pending and history.pending.error is None:
                changes.append(self._intent(name, history.pending.summary, history.confirmed_writes, now))
            self._commit(changes)

    def note(self, name: str, history: History, result: MachineResult, now: float) -> None:
        """Keep a change of status for the next `flush`."""
        with self._lock:
            if not self._closed:
                self._notes[name], self._now = (history, result), max(self._now, now)
        if len(self._notes) >= _MACHINES_IN_A_LINE:
            self.flush()

    def flush(self) -> None:
        """Put the notes on the disk."""
        with self._lock:
            if self._notes and not self._closed:
                self._commit(list(self._entries(self._notes)))

    def end(self, result: Result, over: bool) -> None:
        """Write down how the run ended. Unless it is `over`, the same command resumes it."""
        with self._lock:
            self._closed = self._log.keep = True
            changes = list(self._entries(self._notes))
            for each in result.machines.items():
                changes.append(self._result(*each))
                if len(changes) >= _MACHINES_IN_A_LINE:
                    self._commit(changes)
                    changes = []
            changes.append(("ended", encode(replace(result, machines={})), self._run))
            if over and self._command:
                changes += [("finished", self._command, self._run), ("saved-only", self._command, self._run)]
            self._commit(changes)

    def close(self) -> None:
        """Record nothing more. A run that has recorded nothing is not kept, so that it does not hide the one before."""
        with self._lock:
            self._closed = True

    def _commit(self, changes: list[Change]) -> None:
        self._log.append(changes)
        self._notes, self._log.keep = {}, True

    def _entries(self, entries: Mapping[str, _Entry]) -> Iterator[Change]:
        yield "updated", self._now, self._run
        for name, (history, result) in entries.items():
            yield self._result(name, result)
            yield from self._outcome(name, history)
            if self._command:
                origin = self._origins.get(name, self._run)
                yield "unfinished", self._hostnames[name], origin, self._command, encode(history)

    def _result(self, name: str, result: MachineResult) -> Change:
        origin = self._origins.get(name, self._run)
        return "machine", self._run, printable(name), self._hostnames.get(name), origin, encode_machine(result)

    def _intent(self, name: str, summary: str, confirmed: int, now: float) -> Change:
        self._writes += 1
        self._unconfirmed[name] = self._writes, confirmed
        return "intent", self._run, self._writes, printable(name), now, printable(summary)

    def _outcome(self, name: str, history: History) -> Iterator[Change]:
        if name not in self._unconfirmed:
            return
        (number, confirmed), pending = self._unconfirmed[name], history.pending
        if pending is None:
            del self._unconfirmed[name]
            outcome = "done" if history.confirmed_writes > confirmed else None
        else:
            outcome = pending.error and printable(pending.error)
        if outcome:
            yield "outcome", outcome, self._run, number


def _unread(past: History) -> MachineResult:
    """The result of a resumed machine that this run has not read yet."""
    return MachineResult(
        Outcome.INTERRUPTED,
        system_id=past.system_id,
        recoveries=[attempt.recipe for attempt in past.attempts],
        failures=past.failures,
        timeline=past.timeline,
    )
