"""The runs that a journal keeps, read back as results."""

import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from maasflow.engine.journal.codec import decode
from maasflow.engine.journal.snapshot import snapshot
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


def newest_id(path: Path) -> int:
    """That of the journal's latest run, or 0."""
    with snapshot(path) as now:
        return max((run.id for run in kept_runs(now.db)), default=0)


def latest(path: Path) -> Result | None:
    """The latest run, whole."""
    with snapshot(path) as now:
        for run in kept_runs(now.db)[-1:]:
            return _result(run, run.id in now.alive, {name: machine for name, _, machine in _machines(now.db, run)})
    return None


def outlines(path: Path) -> dict[int, Result]:
    """Every run, by id, without timelines and excerpts. What was resumed is left to the last run that had it."""
    results, counted = {}, set()
    with snapshot(path) as now:
        for run in reversed(kept_runs(now.db)):
            machines = {}
            for name, chain, machine in _machines(now.db, run):
                failures = tuple(replace(failure, excerpt="", events=()) for failure in machine.failures)
                machines[name] = replace(machine, timeline=(), failures=failures)
                if chain in counted:
                    machines[name] = replace(machines[name], recoveries=[], failures=(), overridden_tests=[])
                elif chain[0] != run.id:
                    counted.add(chain)
            results[run.id] = _result(run, run.id in now.alive, machines)
    return results


def _machines(db: sqlite3.Connection, run: RunRow) -> Iterator[tuple[str, tuple[int, str], MachineResult]]:
    query = "SELECT name, origin, hostname, result FROM machines WHERE run = ? ORDER BY rowid"
    for name, origin, hostname, text in db.execute(query, (run.id,)):
        yield name, (origin, hostname), decode(MachineResult, text)


def _result(run: RunRow, alive: bool, machines: dict[str, MachineResult]) -> Result:
    if run.result is not None:
        result = decode(Result, run.result)
        return replace(result, machines=machines, started=result.started or run.started)
    if alive:
        error = f"The run is still going ({run}). The machines are as it last noted them."
    else:
        error = f"The run was killed before its end ({run}). The machines are as it last noted them."
    return Result(run.goal, machines, run.updated - run.started, error=error, started=run.started)
