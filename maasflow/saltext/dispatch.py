"""One job on each region's minion, a batch at a time, watched until it returns or falls silent.

Salt's own client gives up on a job after one unanswered poll, and its batches wait for a minion that is down.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from maasflow.model.errors import BadInput, MaasflowError
from maasflow.model.spec import parse_share
from maasflow.model.text import duration

_POLLS_PER_SILENCE = 4


class NotSent(MaasflowError):
    """The master did not confirm that it published a job."""


@dataclass(frozen=True)
class Reply:
    """What a minion returned for a job."""

    region: str
    job: str
    value: Any


@dataclass(frozen=True)
class Lost:
    """A region from which no return will come."""

    region: str
    why: str


class Master(Protocol):
    """The Salt master. Whatever publishes gives the job's ID, or raises NotSent."""

    def now(self) -> float:
        """Seconds on a clock that never jumps."""

    def ping(self) -> str:
        """Ping the target."""

    def start(self, region: str) -> str:
        """Publish the work."""

    def find_job(self, region: str, job: str) -> str:
        """Ask a minion whether it is running a job. The reply is empty if not."""

    def listen(self) -> Reply | None:
        """The next return of any job, or None after a short while."""

    def cached_return(self, region: str, job: str) -> Reply | None:
        """A job's return, from the master's cache."""


def batch_size(batch: object, regions: int) -> int:
    """How many regions run at once, from `2`, `25%`, or None for all."""
    if batch is None:
        return regions
    with suppress(ValueError):
        if (size := parse_share(batch)).amount:
            return size.of(regions)
    raise BadInput(f'batch: "{batch}" is not a size: write a number of regions (2), or a share up to 100% (25%).')


@dataclass
class _RunningJob:
    job: str
    asked: float
    unanswered: int = 0
    is_gone: bool = False  # the minion answers, but does not have the job


class Dispatch:
    """Iterate over it to do the work. It yields once for each region, as that region ends."""

    def __init__(self, master: Master, expected: Collection[str], at_once: int, silence: float) -> None:
        self._master = master
        self._at_once = at_once
        self._silence = silence
        self._unheard = set(expected)
        self._known = set(expected)
        self._queue: list[str] = []
        self._running: dict[str, _RunningJob] = {}
        self._questions: dict[str, str] = {}  # the region that each was put to

    def __iter__(self) -> Iterator[Reply | Lost]:
        # Only a minion that answers gets the work: it alone knows whether a grain or pillar target means it.
        ping_job = self._master.ping()
        closes = self._master.now() + self._silence
        while self._unheard or self._queue or self._running:
            yield from self._start()
            reply = self._master.listen()
            if reply and reply.job == ping_job:
                self._enqueue(reply.region)
            elif reply:
                yield from self._on_reply(reply)
            if self._master.now() > closes:
                why = f"Its minion did not answer within {duration(self._silence)}, so nothing was started there."
                yield from (Lost(region, why) for region in sorted(self._unheard))
                self._unheard.clear()
            yield from self._poll()

    def _enqueue(self, region: str) -> None:
        if region in self._unheard or region not in self._known:
            self._queue.append(region)
        self._known.add(region)
        self._unheard.discard(region)

    def _start(self) -> Iterator[Lost]:
        while self._queue and len(self._running) < self._at_once:
            region = self._queue.pop(0)
            try:
                job = self._master.start(region)
            except NotSent as error:
                yield Lost(region, f"{error} The job may have started all the same.")
            else:
                self._running[region] = _RunningJob(job, asked=self._master.now())

    def _on_reply(self, reply: Reply) -> Iterator[Reply]:
        if not (watch := self._running.get(reply.region)):
            return
        if reply.job == watch.job:
            del self._running[reply.region]
            yield reply
        elif self._questions.pop(reply.job, None) == reply.region:
            watch.is_gone = not (isinstance(reply.value, dict) and reply.value)
            if not watch.is_gone:
                watch.unanswered = 0

    def _poll(self) -> Iterator[Reply | Lost]:
        for region, watch in list(self._running.items()):
            if self._master.now() - watch.asked < self._silence / _POLLS_PER_SILENCE:
                continue
            # Polls are counted, not seconds: a stall on our own side must not pass for the minion's silence.
            if watch.unanswered == _POLLS_PER_SILENCE:
                del self._running[region]
                yield self._master.cached_return(region, watch.job) or Lost(region, self._why_lost(watch))
            else:
                watch.asked = self._master.now()
                watch.unanswered += 1
                with suppress(NotSent):
                    self._questions[self._master.find_job(region, watch.job)] = region

    def _why_lost(self, watch: _RunningJob) -> str:
        if watch.is_gone:
            return f"Job {watch.job} ended with no result; its minion may have restarted. Run again to resume."
        return (
            f"Its minion fell silent for {duration(self._silence)}, and may still be at work. "
            f"For a late result: salt-run jobs.lookup_jid {watch.job}"
        )
