"""Locks that the kernel frees when their holder dies. `flock` also keeps threads of one process apart."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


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
    """Whether a process still holds the run's lock."""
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
