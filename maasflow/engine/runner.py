"""The loop."""

from __future__ import annotations

import threading
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from maasflow.decide import configure, history
from maasflow.decide.state_machine import OVERTIME
from maasflow.engine.breaker import Breaker
from maasflow.engine.clock import Clock
from maasflow.engine.emitter import EventEmitter
from maasflow.engine.journal import JournalWriter
from maasflow.engine.machine_run import INTERRUPTED, MachineRun
from maasflow.engine.poller import Poller
from maasflow.engine.reconcile import Reconciler, Services
from maasflow.engine.rollout import RolloutLimiter
from maasflow.engine.scheduling import SHORTEST_GAP, PollSchedule, Timers, Workers
from maasflow.maas import Maas
from maasflow.model.decision import Act, Ask, Decision, Done, Wait
from maasflow.model.errors import ApiError, BadJournal, MaasflowError
from maasflow.model.events import Listener, Looked, Started
from maasflow.model.history import History
from maasflow.model.plan import Change
from maasflow.model.policy import Policy
from maasflow.model.region_actions import RegionResult
from maasflow.model.result import Interrupted, MaasLost, MachineResult, Outcome, Result, WaitFailed
from maasflow.model.spec import MachineSpec
from maasflow.model.text import counted, duration

#: For how many of the shortest gaps a machine's arrival may go unconfirmed.
LOOKS_FOR_ARRIVALS = 8


@dataclass(frozen=True)
class Job:
    """What a run is about."""

    specs: Sequence[MachineSpec]
    policy: Policy
    ignored: Sequence[str] = ()
    elsewhere: Mapping[str, Outcome] = field(default_factory=dict)  # see Gate
    began: float | None = None  # before the loop, if the region came first
    region: RegionResult = field(default_factory=RegionResult)  # what was done to it before the loop
    carried: Mapping[str, History] = field(default_factory=dict)  # from a run that did not finish
    afterwards: Callable[[], RegionResult] = RegionResult  # converges the part of the region that needs the machines


class Run:
    """Takes a set of machines to the policy's goal."""

    def __init__(
        self, job: Job, maas: Maas, clock: Clock, listener: Listener | None, ledger: JournalWriter | None
    ) -> None:
        policy, carried = job.policy, job.carried
        self._policy, self._maas, self._clock, self._ledger, self._job = policy, maas, clock, ledger, job
        self._began = clock.now()
        self._tracks = [
            MachineRun(spec, policy, history.carried(carried.get(spec.name, History()), policy, self._began))
            for spec in job.specs
        ]
        self._herald = EventEmitter(clock, listener)
        self._means = Services(maas, clock, self._herald.tell, threading.Event(), ledger)
        self._watch = Poller(maas, clock, self._tracks, policy.poll)
        self._workers, self._alarms = Workers(clock, maas), Timers()
        self._breaker, self._gate = (
            Breaker(self._herald.notice),
            RolloutLimiter(self._tracks, policy.rollout, job.elsewhere),
        )

        self._open = set(self._tracks)  # without an outcome
        self._changed: dict[MachineRun, None] = {}  # to be decided again
        self._in_line = deque[Reconciler](), deque[Reconciler]()  # waiting for a worker: the urgent, and the rest
        self._busy: set[MachineRun] = set()  # in line, or in a turn
        self._located = False
        self._looks = PollSchedule(policy.poll, self._began)
        self._lost_at: float | None = None
        self._region = [job.region]

    def __call__(self) -> Result:
        """Go on until every machine has an outcome. Raises WaitFailed or Interrupted, with the result so far."""
        try:
            self._begin()
            self._loop()
            self._region.append(self._job.afterwards())
        except KeyboardInterrupt as stop:
            signal = stop.signal if isinstance(stop, Interrupted) else 2
            raise Interrupted(signal, self._end(INTERRUPTED, "interrupted")) from None
        except MaasflowError as error:
            outcome = Outcome.TIMED_OUT if isinstance(error, ApiError) else Outcome.INTERRUPTED
            result = self._end(
                Done(outcome, str(error), "Once that is mended, the same command carries on."), str(error)
            )
            raise (WaitFailed if isinstance(error, BadJournal) else MaasLost)(result) from None
        finally:
            self._means.stop.set()
        return self._end(INTERRUPTED, None)

    def _begin(self) -> None:
        names = tuple(track.name for track in self._tracks)
        self._herald.tell(Started(self._began, self._policy.goal_name, names, self._policy.attempts))
        cases = (track.case(self._began) for track in self._tracks) if self._policy.drives else ()
        for lack, number in Counter(end.reason for case in cases if (end := configure.missing(case))).items():
            self._herald.notice(f"{lack} {counted(number, 'machine')} in the pillar cannot be deployed anew.")
        if begun := sum(track.history.touched for track in self._tracks):
            self._herald.notice(f"Carrying on with {counted(begun, 'machine')} from a run that did not finish.")

    def _loop(self) -> None:
        while self._open or self._busy:
            self._look()
            if self._lost_at is None:
                self._decide()
                self._start_turns()
            if self._open or self._busy:
                for turn in self._workers.wait(self._next_wake() - self._clock.now()):
                    self._busy.remove(turn.track)
                    self._watch.follow(turn.track)
                    self._changed[turn.track] = None
                    self._hurry()

    def _next_wake(self) -> float:
        return min(self._looks.next, self._alarms.next()) if self._lost_at is None else self._looks.next

    def _hurry(self) -> None:
        if self._lost_at is None:
            self._looks.hurry(self._clock.now(), self._gate.under_way)

    def _look(self) -> None:
        now = self._clock.now()
        for track in self._alarms.rung(now):
            self._watch.doubt(track)
        due = now >= self._looks.next
        if not due and self._lost_at is not None:
            return
        if due:
            self._looks.taken(now)
        try:
            self._observe(due)
        except ApiError as error:
            self._ride_out(error, now)

    def _observe(self, due: bool) -> None:
        if not self._located:
            self._watch.start()
            self._located, self._changed = True, dict.fromkeys(self._tracks)
            for track in self._tracks:
                track.history = history.first_seen(track.history, track.observed)
                self._gate.enrol(track)
                self._breaker.enrol(track)
        elif due:
            self._changed.update(dict.fromkeys(self._watch.look(self._busy)))
            if self._gate.has_queue or self._watch.arrivals >= len(self._open) or self._arrivals_overdue():
                self._watch.doubt_arrivals()
        self._changed.update(dict.fromkeys(self._watch.refresh(self._busy)))
        now = self._clock.now()
        if self._lost_at is not None:
            self._herald.notice(f"MAAS answers again, after {duration(now - self._lost_at)}.")
            self._lost_at = None
            for track in self._open - self._busy:
                track.history = history.reconnected(track.history, now)
        if due:
            self._herald.tell(Looked(now, self._maas.requests))
            if self._ledger:
                self._ledger.flush()
            if self._changed:
                self._hurry()

    def _arrivals_overdue(self) -> bool:
        """Nothing waits for a machine that has arrived, so confirming that can wait for others to share the read."""
        patience = LOOKS_FOR_ARRIVALS * self._looks.shortest_gap(self._gate.under_way)
        return self._clock.now() >= self._watch.first_arrival + patience

    def _ride_out(self, error: ApiError, began: float) -> None:
        """Keep looking through an outage, until even the machine with the most time left has none."""
        if self._lost_at is None:
            self._lost_at = began
            self._herald.notice(f"MAAS does not answer ({error}). Trying again until the timeout.")
        policy, now = self._policy, self._clock.now()
        last = max((policy.deadline(track.history) for track in self._open), default=now)
        if policy.drives and any(track.queued_at is not None for track in self._open):
            last = max(last, self._lost_at + policy.timeout)
        if now >= last:
            raise type(error)(f"MAAS did not answer for the last {duration(now - self._lost_at)}: {error}")
        self._looks.next = min(max(self._looks.next, now + min(self._looks.gap, SHORTEST_GAP)), last)

    def _decide(self) -> None:
        while self._changed:
            now = self._clock.now()
            changed, self._changed = [track for track in self._changed if track not in self._busy], {}
            # The breaker counts all of a look's failures before any of them gets a recipe.
            for track in changed:
                self._breaker.note(track, now)
            for track in changed:
                self._follow(track, track.decide(now), now)
            self._changed.update(dict.fromkeys(self._breaker.released() + self._gate.released()))

    def _follow(self, track: MachineRun, decision: Decision, now: float) -> None:
        if held := self._hold(track, decision, now):
            decision, track.queued_at = held, now
        # A machine that has ended keeps its outcome while a fact about it is checked again.
        if track.outcome is None or not isinstance(decision, Ask):
            track.decision, track.spans = decision, len(track.history.timeline)
            (self._open.discard if isinstance(decision, Done) else self._open.add)(track)
            self._gate.note(track)
            self._herald.show(track)
        if self._ledger:
            self._ledger.note(track.name, track.history, track.result(), now)
        self._alarms.set(track, self._alarm_for(track, decision, now) if isinstance(decision, Wait) else None)
        if isinstance(decision, Act | Ask):
            track.queued_at = now
            self._busy.add(track)
            cleared = [decision.starts.name] if isinstance(decision, Act) and decision.starts else []
            turn = Reconciler(
                track, self._means, cleared or self._breaker.leave(track), may_write=self._gate.admits(track)
            )
            # A machine that has failed once has the longest way still to go.
            behind = track.history.attempts or (track.machine and track.case(now).has_failed(track.machine))
            self._in_line[0 if behind else 1].append(turn)

    def _hold(self, track: MachineRun, decision: Decision, now: float) -> Wait | Done | None:
        starting = isinstance(decision, Act) or (isinstance(decision, Ask) and track.outcome is None)
        if starting and (held := self._gate.hold(track)):
            return held
        if isinstance(decision, Act) and decision.starts:
            return self._breaker.hold(track, decision.starts, now)
        return None

    def _alarm_for(self, track: MachineRun, wait: Wait, now: float) -> float | None:
        deadline = self._policy.deadline(track.history)
        times = [wait.until]
        if track.queued_at is None or not self._policy.drives:
            times.append(deadline if now < deadline else now + min(self._policy.poll, OVERTIME))
        return min(filter(None, times), default=None)

    def _start_turns(self) -> None:
        for line in self._in_line:
            while line and self._workers.free:
                self._workers.start(line.popleft())

    def _end(self, unfinished: Done, error: str | None) -> Result:
        self._means.stop.set()
        machines = {track.name: track.result(unfinished) for track in self._tracks}
        job, notes = self._job, tuple(self._breaker.notes)
        machines.update({name: MachineResult(Outcome.IGNORED) for name in job.ignored})
        began = self._began if job.began is None else job.began
        result = Result(self._policy.goal_name, machines, self._clock.now() - began, self._maas.requests, error, notes)
        changes = tuple(Change.of(change.target, change) for part in self._region for change in part.changes)
        errors = tuple(dict.fromkeys(fault for part in self._region for fault in part.errors))
        owners = tuple(pair for part in self._region for pair in part.owners)
        result = replace(result, started=began, region=changes, region_errors=errors, region_owners=owners)
        try:
            if self._ledger:
                self._ledger.end(result, over=error is None)
        except BadJournal as fault:
            result = replace(result, notes=(*notes, f"The end of this run is not in the journal. {fault}"))
        self._herald.close()
        return result
