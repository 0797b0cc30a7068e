"""A journal as it is now: its SQLite file with the runs' logs replayed on it, in a temporary database.

Nothing here waits for a lock, so a process that is stopped at any point holds up no other. The SQLite file is never
changed in place: the logs of runs that have ended are merged into a copy, which then replaces it.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from maasflow.engine.journal import database, files
from maasflow.engine.journal.run_log import LoggedRun, logged_runs

#: How much of the past is kept: once for runs that write, and again for runs that only watch.
MAX_RUNS = 100
MAX_MACHINES = 50_000


@dataclass(frozen=True)
class Snapshot:
    """A private copy of the tables."""

    db: sqlite3.Connection
    alive: set[int]  # the runs that are still going
    ended: dict[int, Path]  # the logs of those that are not


@contextmanager
def snapshot(path: Path, *, with_live_runs: bool = True) -> Iterator[Snapshot]:
    """Read the journal, whatever other runs do meanwhile."""
    # With no name, SQLite keeps a small database in memory, and moves a large one to a temporary file.
    with closing(sqlite3.connect("", isolation_level=None)) as db, database.explained(path, "read"):
        while True:
            with path.open("rb") as file:
                alive = files.live_format1_runs(path)
                database.load(path, db, in_use=bool(alive))
                with logged_runs(path) as logs:
                    # A log is removed only after the file was replaced, so none is missing if this is still the file.
                    if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                        _replay([log for log in logs if with_live_runs or not log.alive], db)
                        break
        alive |= {log.id for log in logs if log.alive}
        _number(db, alive)
        yield Snapshot(db, alive, {log.id: log.path for log in logs if not log.alive})


def _replay(logs: list[LoggedRun], db: sqlite3.Connection) -> None:
    db.execute("PRAGMA foreign_keys = ON")
    db.execute("CREATE TABLE IF NOT EXISTS merged (run INTEGER PRIMARY KEY)")  # whose logs may still be there
    merged = {run for (run,) in db.execute("SELECT run FROM merged")}
    for log in logs:
        if log.id not in merged:
            log.replay(db)


def _number(db: sqlite3.Connection, alive: set[int]) -> None:
    """Give the next numbers to the runs that have none, oldest first. Every reader does so alike; a merge stores it."""
    db.execute("CREATE TABLE IF NOT EXISTS numbers (number INTEGER PRIMARY KEY, run INTEGER NOT NULL UNIQUE)")
    known = alive | {run for (run,) in db.execute("SELECT id FROM runs")}
    db.executemany("INSERT OR IGNORE INTO numbers (run) VALUES (?)", [(run,) for run in sorted(known)])


def live_runs(path: Path) -> set[int]:
    """The runs that are still going."""
    with logged_runs(path) as logs:
        return files.live_format1_runs(path) | {log.id for log in logs if log.alive}


def merge(path: Path, other: Path | None = None) -> bool:
    """Move the logs of ended runs into the SQLite file, and all of an `other` journal that is the same MAAS's.

    False if that must be left for later, since another run is merging or using it. After a crash it can be done again.
    """
    with database.explained(path), ExitStack() as stack:
        for journal in filter(None, (path, other)):
            if not stack.enter_context(files.if_free(journal.with_suffix(".merge.lock"))):
                return False
            if files.live_format1_runs(journal):  # such a run writes to the file itself
                database.mark_format(journal)
                return False
        ours = stack.enter_context(snapshot(path, with_live_runs=False))
        theirs = stack.enter_context(snapshot(other)) if other else None
        if theirs:
            if theirs.alive:
                return False
            _copy_rows(theirs.db, ours.db)
            _number(ours.db, ours.alive)
        _prune(ours.db)
        unused = ours.db.execute("SELECT run FROM numbers WHERE run NOT IN (SELECT id FROM runs)").fetchall()
        ours.db.executemany("DELETE FROM numbers WHERE run = ?", [row for row in unused if row[0] not in ours.alive])
        ours.db.execute("DELETE FROM merged")
        ours.db.executemany("INSERT INTO merged VALUES (?)", [(run,) for run in ours.ended])
        database.store(ours.db, path)
        _remove_merged(path, ours)
        return _retire(other, theirs, path) if other and theirs else True


def _retire(other: Path, merged: Snapshot, path: Path) -> bool:
    files.point(other, path)
    # A run checks for a pointer once its log is there, so either it sees ours or we see its log.
    if files.numbered(other, ".log").keys() - merged.ended.keys():
        files.remove_pointer(other)
        return False
    other.unlink()
    _remove_merged(other, merged)
    return True


def _remove_merged(path: Path, merged: Snapshot) -> None:
    for leftover in (*merged.ended.values(), *files.numbered(path, ".lock").values(), *database.side_files(path)):
        leftover.unlink(missing_ok=True)


def _copy_rows(source: sqlite3.Connection, db: sqlite3.Connection) -> None:
    for table in ("runs", "machines", "writes", "unfinished"):
        for row in source.execute(f"SELECT * FROM {table} ORDER BY rowid"):
            if table == "unfinished":
                db.execute("DELETE FROM unfinished WHERE hostname = ? AND origin < ?", row[:2])
            db.execute(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def _prune(db: sqlite3.Connection) -> None:
    """Drop the oldest runs of each kind. What is to be resumed is in a table of its own, and stays."""
    query = "SELECT id, (SELECT count(*) FROM machines WHERE run = id) FROM runs WHERE writes = ? ORDER BY id DESC"
    for writes in (True, False):
        total = 0
        for place, (run, machines) in enumerate(db.execute(query, (writes,)).fetchall(), 1):
            total += machines
            if place > MAX_RUNS or (total > MAX_MACHINES and place > 1):
                db.execute("DELETE FROM runs WHERE id = ?", (run,))
