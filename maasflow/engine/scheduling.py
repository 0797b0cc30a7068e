"""When the loop polls, when it wakes for a machine, and how many workers it uses."""

import contextlib
import heapq
import itertools
import math
import queue
import threading
from collections.abc import Iterator

from maasflow.engine.bmc_slots import BmcSlots
from maasflow.engine.clock import Clock, VirtualClock
from maasflow.engine.hooks import HookJob
from maasflow.engine.machine_run import MachineRun
from maasflow.engine.reconcile import Reconciler
from maasflow.maas import Maas

#: The gap between polls just after a change. It doubles, up to `poll`, while all is quiet.
SHORTEST_GAP = 1.0
#: A list of machines costs MAAS as much as eight records before its first. The more machines are under way, the more
#: changes there are to share that cost, so the shortest gap grows by this much with each.
GAP_PER_MACHINE = 0.3

MOST_WORKERS = 8
#: With those that wait for a BMC. The rest of a default region's 16 request slots are left to others.
MOST_REQUESTS = 12
MOST_HOOKS = 32
FEWEST_WORKERS = 2  # so that one request that hangs holds up no other machine
#: A write is slow when it takes this many times as long as the quickest of its kind, and at least a second more.
_SLOW = 4.0

Job = Reconciler | HookJob


class PollSchedule:
    """When the next poll is due."""

    def __init__(self, poll: float, now: float) -> None:
        self._poll, self.gap, self.next = poll, 0.0, now

    def shortest_gap(self, under_way: int) -> float:
        """The gap after a change."""
        return min(max(SHORTEST_GAP, under_way * GAP_PER_MACHINE), self._poll)

    def taken(self, now: float) -> None:
        """Back off."""
        self.gap = min(max(self.gap * 2, SHORTEST_GAP), self._poll)
        self.next = now + self.gap

    def poll_soon(self, now: float, under_way: int) -> None:
        """One change is often followed by another."""
        self.gap = self.shortest_gap(under_way)
        self.next = min(self.next, now + self.gap)


class Throttle:
    """The number of workers that may run at once: halved when MAAS is strained, and raised slowly while it is not."""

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
        """Record a finished reconciliation: how long each write took, and how often MAAS has said 429 or 503 so far."""
        strained, self._pushbacks = pushbacks > self._pushbacks, pushbacks
        for name, seconds in writes:
            quickest = self._quickest[name] = min(seconds, self._quickest.get(name, seconds))
            strained |= seconds > max(quickest * _SLOW, quickest + 1)
        if not strained:
            self._limit = min(self._limit + len(writes) / self._limit, MOST_WORKERS)
        elif began >= self._halved_at:  # those that began earlier show the strain that it was halved for
            self._limit, self._halved_at = max(self._limit / 2, FEWEST_WORKERS), now


class TimerQueue:
    """The time at which each machine must be read again although nothing has happened to it."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, MachineRun]] = []
        self._at: dict[MachineRun, float] = {}
        self._order = itertools.count()

    def set(self, run: MachineRun, at: float | None) -> None:
        """Replace the machine's timer; None removes it."""
        if at is None:
            self._at.pop(run, None)
        elif self._at.get(run) != at:
            self._at[run] = at
            heapq.heappush(self._heap, (at, next(self._order), run))

    def next(self) -> float:
        """When the next one is due."""
        while self._heap and self._at.get(self._heap[0][2]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else math.inf

    def due(self, now: float) -> Iterator[MachineRun]:
        """The machines whose time has come, each once."""
        while self.next() <= now:
            run = heapq.heappop(self._heap)[2]
            del self._at[run]
            yield run


class Workers:
    """Runs reconcilers on threads. Those that wait for a BMC have a limit of their own, so they hold up no others."""

    def __init__(self, clock: Clock, maas: Maas, bmc_slots: BmcSlots) -> None:
        self._clock, self._maas, self._throttle, self._bmc_slots = clock, maas, Throttle(), bmc_slots
        # Not a SimpleQueue: up to Python 3.12, its `get` can block for ever when the timeout is next to nothing.
        self._finished: queue.Queue[Job] = queue.Queue()
        self._error: BaseException | None = None  # what ended a reconciler, and so ends the run
        self._running: dict[Job, threading.Thread | None] = {}
        self._waiter: threading.Thread | None = None  # the loop's thread, while it waits on a virtual clock

    @property
    def free(self) -> bool:
        """True if another reconciler can start now."""
        others = sum(reconciler.run not in self._bmc_slots for reconciler in self._reconcilers)
        return others < min(self._throttle.limit, MOST_REQUESTS - len(self._bmc_slots))

    @property
    def free_for_bmc(self) -> bool:
        """The same, for one whose write waits for a BMC."""
        return len(self._reconcilers) < MOST_REQUESTS

    @property
    def free_for_hook(self) -> bool:
        """The same, for a hook."""
        return len(self._running) - len(self._reconcilers) < MOST_HOOKS

    @property
    def _reconcilers(self) -> list[Reconciler]:
        return [job for job in self._running if isinstance(job, Reconciler)]

    def start(self, job: Job) -> None:
        """Run a reconciler or a hook."""
        self._running[job] = None
        if self._clock.real:
            # A daemon, unlike an executor's thread, cannot hold up Ctrl-C with a request that hangs.
            name = f"maasflow {job.run.name}"
            threading.Thread(target=self._work, args=(job,), name=name, daemon=True).start()
        elif isinstance(self._clock, VirtualClock):
            self._running[job] = self._clock.start_thread(lambda: self._work(job))
        else:
            self._work(job)
        if self._error:
            raise self._error

    def _work(self, job: Job) -> None:
        try:
            job()
        except BaseException as error:
            self._error = self._error or error
        self._finished.put(job)
        if self._waiter and isinstance(self._clock, VirtualClock):
            self._clock.wake(self._waiter)

    def close(self) -> None:
        """End the threads that sleep on a virtual clock. Real ones end with their request."""
        self._waiter = None
        for thread in self._running.values():
            if thread and isinstance(self._clock, VirtualClock):
                self._clock.end_thread(thread)

    def wait(self, seconds: float) -> list[Job]:
        """The jobs that have finished, after waiting up to this long for one. Raises what ended one of them."""
        finished, on_threads = [], self._clock.real and bool(self._running)
        if not on_threads and self._finished.empty():
            self._waiter = threading.current_thread()
            self._clock.sleep(seconds)
            self._waiter = None
        with contextlib.suppress(queue.Empty):
            finished.append(self._finished.get(timeout=max(seconds, 0) if on_threads else 0))
            while True:
                finished.append(self._finished.get_nowait())
        if self._error:
            raise self._error
        for job in finished:
            del self._running[job]
            if isinstance(job, Reconciler):
                self._throttle.note(job.began, self._clock.now(), job.writes, self._maas.transport.pushbacks)
        return finished
