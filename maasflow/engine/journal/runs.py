"""The runs that a journal keeps, read back as results."""

import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from maasflow.engine.journal.codec import decode, decode_machine
from maasflow.engine.journal.snapshot import Snapshot, snapshot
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


@dataclass(frozen=True)
class Entry:
    """Where a run is kept, and what a reader chooses it by."""

    journal: Path
    id: int
    number: int
    command: str
    under_way: bool
    only_watched: bool

    @property
    def rank(self) -> tuple[bool, int]:
        """Highest for the run that `report` shows."""
        return not self.only_watched, self.id


def entries(path: Path) -> list[Entry]:
    """Oldest first."""
    with snapshot(path) as state:
        numbers = dict(state.db.execute("SELECT run, number FROM numbers"))
        return [
            Entry(path, run.id, numbers[run.id], run.command, _under_way(state, run), _only_watched(state.db, run))
            for run in kept_runs(state.db)
        ]


def _under_way(state: Snapshot, run: RunRow) -> bool:
    return run.id in state.alive and run.result is None


def _only_watched(db: sqlite3.Connection, run: RunRow) -> bool:
    """True for a wait that had no attempts, or that needed none."""
    if not (run.writes and run.command.startswith("wait ")):
        return not run.writes
    query = (
        "SELECT 1 FROM writes WHERE run = :run UNION ALL SELECT 1 FROM machines "
        "WHERE run = :run AND json_extract(result, '$.outcome') NOT IN ('reached', 'ignored') LIMIT 1"
    )
    return not db.execute(query, {"run": run.id}).fetchall()


def whole(entry: Entry) -> Result | None:
    """The run as it is now. None if it is no longer kept."""
    with snapshot(entry.journal) as state:
        for run in kept_runs(state.db):
            if run.id == entry.id:
                return _result(
                    run, run.id in state.alive, {name: machine for name, _, machine in _machines(state, run)}
                )
    return None


def outlines(path: Path) -> dict[int, Result]:
    """Every run, by id, without timelines and excerpts. What was resumed is left to the last run that had it."""
    results, counted = {}, set()
    with snapshot(path) as state:
        for run in reversed(kept_runs(state.db)):
            machines = {}
            for name, chain, machine in _machines(state, run):
                failures = tuple(replace(failure, excerpt="", events=()) for failure in machine.failures)
                machines[name] = replace(machine, timeline=(), failures=failures)
                if chain in counted:
                    machines[name] = replace(machines[name], recoveries=[], failures=(), overridden_tests=[])
                elif chain[0] != run.id:
                    counted.add(chain)
            results[run.id] = _result(run, run.id in state.alive, machines)
    return results


def _machines(state: Snapshot, run: RunRow) -> Iterator[tuple[str, tuple[int, str], MachineResult]]:
    query = "SELECT name, origin, hostname, result FROM machines WHERE run = ? ORDER BY rowid"
    for name, origin, hostname, text in state.db.execute(query, (run.id,)):
        yield name, (origin, hostname), decode_machine(text, _under_way(state, run))


def _result(run: RunRow, alive: bool, machines: dict[str, MachineResult]) -> Result:
    if run.result is not None:
        result = decode(Result, run.result)
        return replace(result, machines=machines, started=result.started or run.started)
    if alive:
        error = f"The run is still going ({run}). The machines are as it last noted them."
    else:
        error = f"The run was killed before its end ({run}). The machines are as it last noted them."
    return Result(run.goal, machines, run.updated - run.started, error=error, started=run.started, under_way=alive)
