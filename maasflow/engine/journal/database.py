"""The journal's SQLite file: its format, how it is opened, and what its faults mean to an operator."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from maasflow.engine.journal import files
from maasflow.engine.journal.codec import CorruptRecord
from maasflow.model.errors import BadJournal

APPLICATION_ID = int.from_bytes(b"MFLW", "big")
#: Format 2 gives each run a log of its own, and stores typed records of writes. `format1.py` reads the older ones.
FORMAT = 2

_SCHEMA = f"""
PRAGMA synchronous = OFF;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,  -- grows with each run, and names its log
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
    """Make an empty journal, whole or not at all, unless another run has just done so."""
    with files.draft_of(path) as draft:
        with closing(sqlite3.connect(draft, isolation_level=None)) as db:
            db.executescript(_SCHEMA)
        files.sync(draft)
        with suppress(FileExistsError):
            os.link(draft, path)


def side_files(path: Path) -> list[Path]:
    """The files that SQLite keeps beside a journal of format 1, its write-ahead log first."""
    return [Path(f"{path}{suffix}") for suffix in ("-wal", "-shm")]


def written_in_place(path: Path) -> bool:
    """True for a file in SQLite's WAL mode, as format 1 is."""
    with path.open("rb") as file:
        return file.read(19)[18:] == b"\x02"


def load(path: Path, db: sqlite3.Connection, in_use: bool) -> None:
    """Copy the file into `db`. It takes none of SQLite's locks, unless it is `in_use` by a run of format 1."""
    with ExitStack() as stack:
        uri = f"{path.as_uri()}?{'mode=rw' if in_use else 'immutable=1'}"
        if not in_use and written_in_place(path):
            # A killed run's last transactions are in the write-ahead log, which SQLite reads only under a lock.
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / path.name
            with suppress(FileNotFoundError):
                shutil.copyfile(side_files(path)[0], side_files(copy)[0])
            uri = shutil.copyfile(path, copy).as_uri()
        source = stack.enter_context(closing(sqlite3.connect(uri, isolation_level=None, uri=True)))
        _check_format(source, path)
        if source.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
            raise CorruptRecord("some of its pages are damaged")
        source.backup(db)


def store(db: sqlite3.Connection, path: Path) -> None:
    """Replace the file with `db`, whole or not at all. The caller holds the lock for merging."""
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.touch(0o600)
    try:
        with closing(sqlite3.connect(draft, isolation_level=None)) as copy:
            copy.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF;")
            db.backup(copy)
        with closing(sqlite3.connect(draft, isolation_level=None)) as copy:  # a backup brings its source's WAL mode
            copy.executescript(f"PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; PRAGMA user_version = {FORMAT};")
        files.put_in_place(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def mark_format(path: Path) -> None:
    """Keep further runs of format 1 from starting on a file that one of them still uses: they would not see ours."""
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(path, timeout=1, isolation_level=None)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT}")


def _check_format(db: sqlite3.Connection, path: Path) -> None:
    [(application,)], [(version,)] = db.execute("PRAGMA application_id"), db.execute("PRAGMA user_version")
    if application != APPLICATION_ID or version < 1:
        raise BadJournal(f"{path}: this is not a maasflow journal. {_START_AGAIN}")
    if version > FORMAT:
        raise BadJournal(
            f"{path}: a newer maasflow wrote this journal (format {version}; this one reads up to {FORMAT}). "
            f"It was left as it is. Upgrade maasflow, {_ELSEWHERE}"
        )
