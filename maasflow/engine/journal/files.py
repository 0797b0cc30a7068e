"""The state folder, which of the journals in it is a MAAS's, and locks that nobody waits for."""

import fcntl
import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from urllib.parse import urlsplit

import platformdirs

_JOURNAL, _POINTER = ".sqlite3", ".same-as"


def state_folder(given: str | os.PathLike[str] | None) -> Path:
    """The argument, else MAASFLOW_STATE_DIR, else the platform's folder for a user's state."""
    chosen = given or os.environ.get("MAASFLOW_STATE_DIR", "").strip() or platformdirs.user_state_dir("maasflow")
    return Path(os.path.expanduser(chosen)).absolute()  # noqa: PTH111 (pathlib raises for an unknown ~user)


def own_path(folder: Path, url: str) -> Path:
    """Where the journal goes if the MAAS is first met under this URL."""
    parts = urlsplit(url)
    host = "localhost" if parts.hostname in ("127.0.0.1", "::1") else parts.hostname
    server = f"{host}_{parts.port or (443 if parts.scheme == 'https' else 80)}"
    digest = hashlib.sha256(f"{server}{parts.path}".encode()).hexdigest()[:8]
    return folder / f"{re.sub(r'[^a-z0-9._-]', '_', server)[-80:]}-{digest}{_JOURNAL}"


def journals(folder: Path, urls: Iterable[str]) -> list[Path]:
    """The journals that are known under any of the URLs. Several, if each URL has so far been used alone."""
    return sorted(path for path in {_follow(own_path(folder, url)) for url in urls} if os.path.lexists(path))


def every_journal(folder: Path) -> list[Path]:
    """The journals of all MAASes."""
    return sorted(folder.glob(f"*{_JOURNAL}"))


def point(name: Path, journal: Path) -> None:
    """Make whoever looks for one journal find another."""
    if _follow(name) != journal:
        with draft_of(name) as draft:
            draft.write_text(journal.name, "ascii")
            put_in_place(draft, name.with_suffix(_POINTER))


def remove_pointer(name: Path) -> None:
    """Undo `point`."""
    name.with_suffix(_POINTER).unlink(missing_ok=True)


def new_path(folder: Path, urls: Iterable[str]) -> Path:
    """Where to start a journal: in the place of one that was moved away, if there was one."""
    return _follow(own_path(folder, min(urls)))


def _follow(path: Path) -> Path:
    passed = set()
    while path not in passed and (pointer := path.with_suffix(_POINTER)).is_file():
        passed.add(path)
        name = pointer.read_text("ascii", "replace").strip()
        if re.fullmatch(r"[a-z0-9._-]+\.sqlite3", name):
            path = path.with_name(name)
    return path


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """An empty file beside this one, which nobody else uses and only its owner can read."""
    descriptor, name = tempfile.mkstemp(".new", f"{path.stem}.", path.parent)
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


def put_in_place(draft: Path, path: Path) -> None:
    """Rename a file so that even a power cut leaves it whole."""
    sync(draft)
    draft.replace(path)
    sync(path.parent)


def sync(path: Path) -> None:
    """Put a file, or a folder's list of names, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def if_free(path: Path) -> Iterator[bool]:
    """Hold the lock for the block and give True, or give False at once if somebody else has it."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        yield _try_lock(descriptor, fcntl.LOCK_EX)
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked child may still have the descriptor
        os.close(descriptor)


def is_locked(file: BinaryIO) -> bool:
    """True if a process still holds the file's lock."""
    return not _try_lock(file.fileno(), fcntl.LOCK_SH)  # shared, so that two who ask do not see each other


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def numbered(journal: Path, suffix: str) -> dict[int, Path]:
    """The files of one kind that runs have beside the journal, by run, oldest first."""
    paths = sorted(journal.parent.glob(f"{journal.stem}.{'[0-9]' * 19}{suffix}"))
    return {int(path.suffixes[-2][1:]): path for path in paths}


def live_format1_runs(journal: Path) -> set[int]:
    """The runs of an older maasflow that are still going. Each has a lock file, and no log."""
    alive = set()
    for run, path in numbered(journal, ".lock").items():
        with suppress(FileNotFoundError), path.open("rb") as file:
            if is_locked(file):
                alive.add(run)
    return alive
