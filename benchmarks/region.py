"""How a default region queues requests: four processes of four slots, behind nginx.

nginx gives each request to the next process in turn, even if that one is full and the others are idle. The requests
that have a slot share their process's one core. One that sends a power command then keeps its slot until that ends.
"""

from __future__ import annotations

import itertools
import math
import random
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from benchmarks.prices import WRITES, write_name
from maasflow.sim.exchange import Delivery
from maasflow.sim.http import Reply, Request, parse_body

PROCESSES, SLOTS = 4, 4
#: Another client sends a cheap request at random times, one a second on average.
OTHERS_GAP, OTHERS_PRICE = 1.0, 0.01

#: The method, the path with its query, the headers and the body.
RawRequest = tuple[str, str, Mapping[str, str], bytes]
#: Handles a request at a given time. Returns its reply, whose delay is the wait for a BMC, and its price.
Serve = Callable[[float, RawRequest], tuple[Delivery, float]]


@dataclass(eq=False)
class _Job:
    request: RawRequest | None  # None for the other client's
    arrived: float
    work: float = OTHERS_PRICE  # processor seconds still to go
    delivery: Delivery | None = None
    ends: float = math.inf  # known once its work is done


@dataclass
class _Process:
    waiting: deque[_Job] = field(default_factory=deque)
    working: list[_Job] = field(default_factory=list)
    held: list[_Job] = field(default_factory=list)

    def next_change(self, now: float) -> float:
        done = now + len(self.working) * min(job.work for job in self.working) if self.working else math.inf
        return min([done, *(job.ends for job in self.held)])


class Region:
    """Stands between a client and the simulator. Its times are seconds from its start."""

    def __init__(self, version: str, serve: Serve, clock: Callable[[], float]) -> None:
        self._version, self._serve, self._clock, self._start = version, serve, clock, clock()
        self._processes = [_Process() for _ in range(PROCESSES)]
        self._turns = itertools.cycle(self._processes)
        self._dice = random.Random(1)
        self._now, self._next_other, self._longest_wait = 0.0, 0.0, 0.0

    @property
    def longest_wait(self) -> float:
        """The most seconds that the other client has waited for a reply, or has been waiting."""
        waiting = (job for process in self._processes for job in process.waiting if job.request is None)
        return max([self._longest_wait, *(self._now - job.arrived for job in waiting)])

    def answer(self, method: str, target: str, headers: Mapping[str, str], body: bytes) -> Delivery:
        """Take a request. It runs to its end even if the client gives up."""
        self._catch_up()
        job = _Job((method, target, headers, body), self._now)
        process = self._accept(job)

        def progress() -> Delivery:
            self._catch_up()
            if job.delivery and job.ends < math.inf:
                return replace(job.delivery, delay=max(job.ends - self._now, 0))
            # Later requests can only delay it, so nothing is missed by sleeping this long.
            if job in process.working:
                soonest = sum(min(other.work, job.work) for other in process.working)
            else:
                soonest = process.next_change(self._now) - self._now
            return Delivery(Reply(0), soonest + 1e-6, None, "", progress)

        return progress()

    def _accept(self, job: _Job) -> _Process:
        process = next(self._turns)
        process.waiting.append(job)
        self._fill_slots(process)
        return process

    def _catch_up(self) -> None:
        until = self._clock() - self._start
        while self._now < until:
            moment = min(until, self._next_other, *(process.next_change(self._now) for process in self._processes))
            passed, self._now = moment - self._now, moment
            for process in self._processes:
                if process.working or process.held:
                    self._advance(process, passed)
            if moment >= self._next_other:
                self._accept(_Job(None, moment))
                self._next_other += self._dice.expovariate(1 / OTHERS_GAP)

    def _advance(self, process: _Process, seconds: float) -> None:
        for job in process.working:
            job.work -= seconds / len(process.working)
        for job in [job for job in process.working if job.work < 1e-9]:
            process.working.remove(job)
            if job.request is None:
                self._longest_wait = max(self._longest_wait, self._now - job.arrived)
                continue
            job.delivery = job.delivery or self._serve(self._start + self._now, job.request)[0]
            job.ends = self._now + job.delivery.delay
            process.held.append(job)
        process.held = [job for job in process.held if job.ends > self._now]
        self._fill_slots(process)

    def _fill_slots(self, process: _Process) -> None:
        """A read sees MAAS as it is when its work begins. A write takes effect when its work ends."""
        while process.waiting and len(process.working) + len(process.held) < SLOTS:
            job = process.waiting.popleft()
            process.working.append(job)
            if job.request and job.request[0] == "GET":
                job.delivery, job.work = self._serve(self._start + self._now, job.request)
            elif job.request:
                write = Request.parse(*job.request[:2], parse_body("", b""))
                job.work = WRITES[self._version][write_name(write.method, write.path, write.op)]
