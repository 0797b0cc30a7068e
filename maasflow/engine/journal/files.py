"""The state folder, and which of the journals in it is a MAAS's."""

import fcntl
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from maasflow.engine.journal.database import put_in_place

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
        draft = name.with_suffix(".new")
        draft.touch(0o600)
        draft.write_text(journal.name, "ascii")
        put_in_place(draft, name.with_suffix(_POINTER))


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
def holding(path: Path) -> Iterator[None]:
    """Wait for the lock, and hold it for the block."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked child may still have the descriptor
        os.close(descriptor)


@contextmanager
def living(journal: Path, run: int) -> Iterator[None]:
    """Let others see that the run is alive."""
    path = _sign(journal, run)
    with holding(path):
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


def is_alive(journal: Path, run: int) -> bool:
    """True if a process still holds the run's lock."""
    try:
        with _sign(journal, run).open("rb") as file:
            # Shared, so that two who ask at once do not take each other for the run.
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def clear_dead(journal: Path) -> set[int]:
    """Remove what killed runs left behind, and say which runs are alive."""
    runs = {int(path.suffixes[-2][1:]) for path in journal.parent.glob(f"{journal.stem}.{'[0-9]' * 19}.lock")}
    alive = {run for run in runs if is_alive(journal, run)}
    for run in runs - alive:
        _sign(journal, run).unlink(missing_ok=True)
    return alive


def _sign(journal: Path, run: int) -> Path:
    return journal.with_suffix(f".{run:019}.lock")
