"""The journal's file: its format, how it is opened, and what its faults mean to an operator."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from maasflow.engine.journal.codec import CorruptRecord
from maasflow.model.errors import BadJournal

APPLICATION_ID = int.from_bytes(b"MFLW", "big")
#: Format 2 stores typed records of writes in a history. `format1.py` reads the older ones.
FORMAT = 2

#: Seconds to wait for another process's transaction.
_LOCK_TIMEOUT = 60.0

_SCHEMA = f"""
PRAGMA synchronous = OFF;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,  -- grows with each run, and names its lock file
    command TEXT NOT NULL,
    goal TEXT NOT NULL,
    writes INTEGER NOT NULL,
    pid INTEGER NOT NULL,
    host TEXT NOT NULL,
    started REAL NOT NULL,
    updated REAL NOT NULL,
    result TEXT  -- without its machines; NULL until the run ends
);
CREATE TABLE machines (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    name TEXT NOT NULL,
    hostname TEXT,  -- NULL for an ignored one
    origin INTEGER NOT NULL,  -- the first of the runs that worked on this machine, if it was resumed
    result TEXT NOT NULL,
    PRIMARY KEY (run, name)
);
CREATE TABLE writes (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    name TEXT NOT NULL,
    at REAL NOT NULL,
    intent TEXT NOT NULL,
    outcome TEXT,  -- NULL if the run never learnt it
    PRIMARY KEY (run, number)
);
CREATE TABLE unfinished (  -- never pruned
    hostname TEXT PRIMARY KEY,
    origin INTEGER NOT NULL,
    command TEXT,  -- NULL once the run is over, and only the saved attributes are left
    history TEXT NOT NULL
);
PRAGMA journal_mode = WAL;
"""

_ELSEWHERE = "or give another folder with --state-dir."
_START_AGAIN = (
    "It was left as it is. Move it away to start a new one (attempts already spent, and the zone, pool and tags "
    f"of a machine deleted but not yet recreated, are then forgotten), {_ELSEWHERE}"
)


@contextmanager
def explained(path: Path, verb: str = "written") -> Iterator[None]:
    """Turn every fault of the disk or of SQLite into BadJournal."""
    try:
        yield
    except (OSError, sqlite3.Error, CorruptRecord) as error:
        cause = getattr(error, "strerror", None) or str(error)
        if isinstance(error, OSError | sqlite3.OperationalError) and not cause.startswith(("no such", "table ")):
            fix = f"Check its permissions and the free space, {_ELSEWHERE}"
            raise BadJournal(f"{path}: the journal cannot be {verb} ({cause}). {fix}") from None
        raise BadJournal(f"{path}: the journal is corrupt ({cause}). {_START_AGAIN}") from None


def create(path: Path) -> None:
    """Make an empty journal, whole or not at all. The caller has the folder to itself."""
    draft = path.with_suffix(".new")
    remove(draft)
    remove(path)  # SQLite would replay the log of a journal that was moved away
    draft.touch(0o600)
    with closing(sqlite3.connect(draft, isolation_level=None)) as db:
        db.executescript(_SCHEMA)
    put_in_place(draft, path)


def put_in_place(draft: Path, path: Path) -> None:
    """Rename a file so that even a power cut leaves it whole."""
    _sync(draft)
    draft.replace(path)
    _sync(path.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove(path: Path) -> None:
    """Delete a journal, with the files that SQLite keeps beside it."""
    for suffix in ("", "-wal", "-shm", "-journal"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


@contextmanager
def opened(path: Path, *, to_write: bool) -> Iterator[sqlite3.Connection]:
    """A connection to a journal that exists and whose format we know. Any thread may use it, one at a time."""
    # Beside a read-only journal SQLite either cannot make its side files, or leaves read-only ones behind.
    writable = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    frozen = not writable and not Path(f"{path}-wal").exists()
    uri = f"{path.absolute().as_uri()}?{'immutable=1' if frozen else 'mode=rw'}"
    verb = "written" if to_write else "read"
    with explained(path, verb):
        if to_write and not writable:
            raise PermissionError("it is read-only")
        db = sqlite3.connect(uri, timeout=_LOCK_TIMEOUT, isolation_level=None, check_same_thread=False, uri=True)
    with closing(db):
        with explained(path, verb):
            _check_format(db, path)
            if to_write:
                db.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;")
                if db.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
                    raise CorruptRecord("some of its pages are damaged")
                if db.execute("PRAGMA user_version").fetchone() != (FORMAT,):
                    db.execute(f"PRAGMA user_version = {FORMAT}")
        yield db


def _check_format(db: sqlite3.Connection, path: Path) -> None:
    [(application,)], [(version,)] = db.execute("PRAGMA application_id"), db.execute("PRAGMA user_version")
    if application != APPLICATION_ID or version < 1:
        raise BadJournal(f"{path}: this is not a maasflow journal. {_START_AGAIN}")
    if version > FORMAT:
        raise BadJournal(
            f"{path}: a newer maasflow wrote this journal (format {version}; this one reads up to {FORMAT}). "
            f"It was left as it is. Upgrade maasflow, {_ELSEWHERE}"
        )


@contextmanager
def transaction(db: sqlite3.Connection, path: Path) -> Iterator[None]:
    """All or nothing, and on the disk when the block ends."""
    with explained(path), db:
        db.execute("BEGIN IMMEDIATE")
        yield
