"""Keeping journals few and small."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection
from pathlib import Path

from maasflow.engine.journal.database import explained, opened, remove, transaction
from maasflow.engine.journal.files import point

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
