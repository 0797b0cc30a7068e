"""Time: the real one, and one that passes only when somebody sleeps."""

import itertools
import threading
import time
from collections.abc import Callable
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
    """The time of day. It counts a suspend, and does not go back if the system's clock does."""

    real = True

    def __init__(self) -> None:
        self._first_offset = self._offset = time.time() - time.monotonic()

    def now(self) -> float:
        """Seconds since the epoch."""
        offset = time.time() - time.monotonic()  # in this order, a pause between the two cannot look like a suspend
        if offset > self._offset + 1:  # the monotonic clock stands still during a suspend
            self._offset = offset
        return self._offset + time.monotonic()

    @property
    def suspended(self) -> float:
        """The seconds that this host has been suspended for, in all."""
        self.now()
        return self._offset - self._first_offset

    def sleep(self, seconds: float) -> None:
        """Let this much time pass."""
        time.sleep(max(seconds, 0))


def suspended(clock: Clock) -> float:
    """The seconds of suspend that this clock has counted."""
    return clock.suspended if isinstance(clock, RealClock) else 0.0


class VirtualClock:
    """Time for simulations and tests. With a `speed`, a sleep really takes that many times less.

    Its threads run one at a time, each until it sleeps, and then the one that is due first. So they overlap in
    simulated time as real ones would, and a run with the same inputs repeats exactly.
    """

    real = False

    def __init__(self, start: float | None = None, speed: float | None = None) -> None:
        self._now = time.time() if start is None else start
        self._speed = speed
        self._lock = threading.Lock()
        self._order = itertools.count(1)
        self._sleepers: dict[threading.Thread, tuple[float, int, threading.Event]] = {}
        self._ended: set[threading.Thread] = set()

    def now(self) -> float:
        """Seconds since the epoch."""
        return self._now

    def sleep(self, seconds: float) -> None:
        """Let this much time pass."""
        if seconds > 0:
            # Never by nothing, which rounding would make of a very short sleep.
            self._sleep_until(self._now + max(seconds, 1e-6), next(self._order), self._run_next)

    def start_thread(self, work: Callable[[], None]) -> threading.Thread:
        """Run this in a new thread, and return when that sleeps or ends."""

        def run() -> None:
            try:
                work()
            finally:
                self._ended.discard(thread)
                self._run_next()

        thread = threading.Thread(target=run, daemon=True)
        self._sleep_until(self._now, -next(self._order), thread.start)
        return thread

    def wake(self, thread: threading.Thread) -> None:
        """End this thread's sleep now."""
        with self._lock:
            if sleeper := self._sleepers.get(thread):
                self._sleepers[thread] = (self._now, -next(self._order), sleeper[2])

    def end_thread(self, thread: threading.Thread) -> None:
        """Raise SystemExit in this thread if it is asleep, as the end of the process would."""
        if thread in self._sleepers:
            self._ended.add(thread)
            order = -next(self._order)
            self.wake(thread)
            self._sleep_until(self._now, order, self._run_next)

    def _sleep_until(self, until: float, order: int, hand_over: Callable[[], None]) -> None:
        me, woken = threading.current_thread(), threading.Event()
        with self._lock:
            self._sleepers[me] = (until, order, woken)
        try:
            hand_over()
            woken.wait()
        finally:
            with self._lock:
                self._sleepers.pop(me, None)
        if me in self._ended:
            raise SystemExit

    def _run_next(self) -> None:
        with self._lock:
            if not self._sleepers:
                return
            until, _, woken = self._sleepers.pop(min(self._sleepers, key=lambda thread: self._sleepers[thread][:2]))
        if self._speed:
            time.sleep(max(until - self._now, 0) / self._speed)
        self._now = max(self._now, until)
        woken.set()
