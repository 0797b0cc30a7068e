"""The lock under which a run changes the region, so that two runs do not both create what is missing."""

import os
import socket
from contextlib import ExitStack
from pathlib import Path

from maasflow.engine.journal.database import explained
from maasflow.engine.journal.files import if_free
from maasflow.model.text import printable


def take(lock: Path, held: ExitStack) -> bool:
    """True if the lock was free. It is then ours until `held` closes."""
    with explained(lock), ExitStack() as attempt:
        if not attempt.enter_context(if_free(lock)):
            return False
        lock.write_text(f"pid {os.getpid()} on {printable(socket.gethostname())}", "utf-8")
        held.push(attempt.pop_all())
        return True


def holder(lock: Path) -> str:
    """The process that took the lock last."""
    with explained(lock, "read"):
        return printable(lock.read_text("utf-8", "replace")) or "just starting"
