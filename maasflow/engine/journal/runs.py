"""The runs that a journal keeps: reading them back as results, pruning them, and moving them to another journal."""

import sqlite3
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from maasflow.engine.journal.codec import decode
from maasflow.engine.journal.database import explained, opened, remove, transaction
from maasflow.engine.journal.files import is_alive, point
from maasflow.model.result import MachineResult, Result


@dataclass(frozen=True)
class RunRow:
    """A row of the table of runs."""

    id: int
    command: str
    goal: str
    writes: bool
    pid: int
    host: str
    started: float
    updated: float
    result: str | None

    def __str__(self) -> str:
        since = time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(self.started))
        return f"{self.command}, pid {self.pid} on {self.host}, started {since}"


def kept_runs(db: sqlite3.Connection) -> list[RunRow]:
    """Oldest first."""
    query = "SELECT id, command, goal, writes, pid, host, started, updated, result FROM runs ORDER BY id"
    return [RunRow(*row) for row in db.execute(query)]


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    with opened(path, to_write=False) as db, explained(path, "read"):
        db.execute("BEGIN")  # one view, whatever a live run writes meanwhile
        yield db


def newest_id(path: Path) -> int:
    """That of the journal's latest run, or 0."""
    with _reading(path) as db:
        return max((run.id for run in kept_runs(db)), default=0)


def latest(path: Path) -> Result | None:
    """The latest run, whole."""
    with _reading(path) as db:
        for run in kept_runs(db)[-1:]:
            return _result(path, run, {name: machine for name, _, machine in _machines(db, run)})
    return None


def outlines(path: Path) -> dict[int, Result]:
    """Every run, by id, without timelines and excerpts. What was resumed is left to the last run that had it."""
    results, counted = {}, set()
    with _reading(path) as db:
        for run in reversed(kept_runs(db)):
            machines = {}
            for name, chain, machine in _machines(db, run):
                failures = tuple(replace(failure, excerpt="", events=()) for failure in machine.failures)
                machines[name] = replace(machine, timeline=(), failures=failures)
                if chain in counted:
                    machines[name] = replace(machines[name], recoveries=[], failures=(), overridden_tests=[])
                elif chain[0] != run.id:
                    counted.add(chain)
            results[run.id] = _result(path, run, machines)
    return results


def _machines(db: sqlite3.Connection, run: RunRow) -> Iterator[tuple[str, tuple[int, str], MachineResult]]:
    query = "SELECT name, origin, hostname, result FROM machines WHERE run = ? ORDER BY rowid"
    for name, origin, hostname, text in db.execute(query, (run.id,)):
        yield name, (origin, hostname), decode(MachineResult, text)


def _result(path: Path, run: RunRow, machines: dict[str, MachineResult]) -> Result:
    if run.result is not None:
        result = decode(Result, run.result)
        return replace(result, machines=machines, started=result.started or run.started)
    if is_alive(path, run.id):
        error = f"The run is still going ({run}). The machines are as it last noted them."
    else:
        error = f"The run was killed before its end ({run}). The machines are as it last noted them."
    return Result(run.goal, machines, run.updated - run.started, error=error, started=run.started)


#: How much of the past is kept: once for runs that write, and again for runs that only watch.
MOST_RUNS = 100
MOST_MACHINES = 50_000


def prune(db: sqlite3.Connection, writes: bool, alive: Collection[int]) -> None:
    """Drop the oldest runs of one kind. What is to be resumed is in a table of its own, and stays."""
    query = "SELECT id, (SELECT count(*) FROM machines WHERE run = id) FROM runs WHERE writes = ? ORDER BY id DESC"
    total = 0
    for place, (run, machines) in enumerate(db.execute(query, (writes,)).fetchall(), 1):
        total += machines
        if (place > MOST_RUNS or total > MOST_MACHINES) and run not in alive:
            db.execute("DELETE FROM runs WHERE id = ?", (run,))


def absorb(db: sqlite3.Connection, path: Path, other: Path) -> None:
    """Move in a journal that has turned out to be the same MAAS's. After a crash this can be done again."""
    with opened(other, to_write=True) as source, transaction(db, path):
        for table in ("runs", "machines", "writes", "unfinished"):
            with explained(other, "read"):
                rows = source.execute(f"SELECT * FROM {table} ORDER BY rowid").fetchall()
            for row in rows:
                if table == "unfinished":
                    db.execute("DELETE FROM unfinished WHERE hostname = ? AND origin < ?", row[:2])
                db.execute(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    point(other, path)
    remove(other)
