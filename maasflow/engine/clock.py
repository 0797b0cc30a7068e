"""Time: the real one, and one that passes only when somebody sleeps."""

import threading
import time
from typing import Protocol


class Clock(Protocol):
    """What a run needs of time."""

    #: True if time passes by itself, so that work can go on in threads while the loop waits.
    real: bool

    def now(self) -> float:
        """Seconds since the epoch."""

    def sleep(self, seconds: float) -> None:
        """Let this much time pass."""


class RealClock:
    """The time of day, but proof against the system's clock being set during a run."""

    real = True

    def __init__(self) -> None:
        self._offset = time.time() - time.monotonic()

    def now(self) -> float:
        """Seconds since the epoch."""
        return self._offset + time.monotonic()

    def sleep(self, seconds: float) -> None:
        """Let this much time pass."""
        time.sleep(max(seconds, 0))


class VirtualClock:
    """Time for simulations and tests. With a `speed`, a sleep really takes that many times less."""

    real = False

    def __init__(self, start: float | None = None, speed: float | None = None) -> None:
        self._now = time.time() if start is None else start
        self._speed = speed
        self._lock = threading.Lock()

    def now(self) -> float:
        """Seconds since the epoch."""
        return self._now

    def sleep(self, seconds: float) -> None:
        """Let this much time pass."""
        if seconds <= 0:
            return
        if self._speed:
            time.sleep(seconds / self._speed)
        with self._lock:
            # Never by nothing, which rounding would make of a very short sleep.
            self._now += max(seconds, 1e-6)
