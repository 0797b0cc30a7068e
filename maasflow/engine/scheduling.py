"""How hard a run leans on MAAS: how soon it looks again, and how many machines it writes to at once."""

from __future__ import annotations

import contextlib
import heapq
import itertools
import math
import queue
import threading
from collections.abc import Iterator

from maasflow.engine.clock import Clock
from maasflow.engine.machine_run import MachineRun
from maasflow.engine.reconcile import Reconciler
from maasflow.maas import Maas

#: The gap between looks just after a change. It doubles, up to `poll`, while all is quiet.
SHORTEST_GAP = 1.0
#: A list of machines costs MAAS as much as eight records before its first. The more machines are under way, the more
#: changes there are to share that cost, so the shortest gap grows by this much with each.
GAP_A_MACHINE = 0.2

MOST_WORKERS = 8
FEWEST_WORKERS = 2  # so that one request that hangs holds up no other machine
#: A write is slow when it takes this many times as long as the quickest of its kind, and at least a second more.
_SLOW = 4.0


class PollSchedule:
    """When the next look is due."""

    def __init__(self, poll: float, now: float) -> None:
        self._poll, self.gap, self.next = poll, 0.0, now

    def shortest_gap(self, under_way: int) -> float:
        """The gap after a change."""
        return min(max(SHORTEST_GAP, under_way * GAP_A_MACHINE), self._poll)

    def taken(self, now: float) -> None:
        """Back off."""
        self.gap = min(max(self.gap * 2, SHORTEST_GAP), self._poll)
        self.next = now + self.gap

    def hurry(self, now: float, under_way: int) -> None:
        """One change is often followed by another."""
        self.gap = self.shortest_gap(under_way)
        self.next = min(self.next, now + self.gap)


class Throttle:
    """The number of turns that may run at once: halved when MAAS is strained, and raised slowly while it is not."""

    def __init__(self) -> None:
        self._limit = float(MOST_WORKERS)
        self._quickest: dict[str, float] = {}
        self._pushbacks = 0
        self._halved_at = float("-inf")

    @property
    def limit(self) -> int:
        """How many may run now."""
        return int(self._limit)

    def note(self, began: float, now: float, writes: list[tuple[str, float]], pushbacks: int) -> None:
        """Take in a finished turn: how long each write took, and how often MAAS has said 429 or 503 so far."""
        strained, self._pushbacks = pushbacks > self._pushbacks, pushbacks
        for name, seconds in writes:
            quickest = self._quickest[name] = min(seconds, self._quickest.get(name, seconds))
            strained |= seconds > max(quickest * _SLOW, quickest + 1)
        if not strained:
            self._limit = min(self._limit + len(writes) / self._limit, MOST_WORKERS)
        elif began >= self._halved_at:  # turns that were already running tell of the strain that has been answered
            self._limit, self._halved_at = max(self._limit / 2, FEWEST_WORKERS), now


class Timers:
    """At most one alarm for each machine."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, MachineRun]] = []
        self._at: dict[MachineRun, float] = {}
        self._order = itertools.count()

    def set(self, track: MachineRun, at: float | None) -> None:
        """Replace the machine's alarm; None removes it."""
        if at is None:
            self._at.pop(track, None)
        elif self._at.get(track) != at:
            self._at[track] = at
            heapq.heappush(self._heap, (at, next(self._order), track))

    def next(self) -> float:
        """When the next one rings."""
        while self._heap and self._at.get(self._heap[0][2]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else math.inf

    def rung(self, now: float) -> Iterator[MachineRun]:
        """The machines whose time has come, each once."""
        while self.next() <= now:
            track = heapq.heappop(self._heap)[2]
            del self._at[track]
            yield track


class Workers:
    """Takes turns, and hands them back when they are over."""

    def __init__(self, clock: Clock, maas: Maas) -> None:
        self._clock, self._maas, self._throttle = clock, maas, Throttle()
        # Not a SimpleQueue: up to Python 3.12, its `get` can block for ever when the timeout is next to nothing.
        self._over: queue.Queue[tuple[Reconciler, BaseException | None]] = queue.Queue()
        self._running = 0

    @property
    def free(self) -> bool:
        """Whether another turn can start now."""
        return self._running < self._throttle.limit

    def start(self, turn: Reconciler) -> None:
        """Begin a turn."""
        self._running += 1
        if self._clock.real:
            # A daemon, unlike an executor's thread, cannot hold up Ctrl-C with a request that hangs.
            threading.Thread(target=self._take, args=(turn,), name=f"maasflow {turn.track.name}", daemon=True).start()
        else:
            turn()
            self._over.put((turn, None))

    def _take(self, turn: Reconciler) -> None:
        try:
            turn()
        except BaseException as error:
            self._over.put((turn, error))
        else:
            self._over.put((turn, None))

    def wait(self, seconds: float) -> list[Reconciler]:
        """The turns that are over, after waiting up to this long for one. Raises what ended one of them."""
        over = []
        if not self._running:
            self._clock.sleep(seconds)
        with contextlib.suppress(queue.Empty):
            over.append(self._over.get(timeout=max(seconds, 0) if self._running else 0))
            while True:
                over.append(self._over.get_nowait())
        self._running -= len(over)
        for turn, error in over:
            if error:
                raise error
            self._throttle.note(turn.began, self._clock.now(), turn.writes, self._maas.transport.pushbacks)
        return [turn for turn, _ in over]
