"""The loop."""

from __future__ import annotations

import heapq
import itertools
import threading
from collections import deque
from collections.abc import Sequence

from maasflow.decide import remember
from maasflow.decide.road import OVERTIME
from maasflow.engine.breaker import Breaker
from maasflow.engine.clock import Clock
from maasflow.engine.herald import Herald
from maasflow.engine.track import Track
from maasflow.engine.turn import Leave, Means, Turn
from maasflow.engine.watch import Watch
from maasflow.engine.workers import Workers
from maasflow.maas import Maas
from maasflow.model.decision import Act, Ask, Decision, Done, Wait
from maasflow.model.errors import CallFailed, MaasflowError
from maasflow.model.events import Listener, Looked, Started
from maasflow.model.history import History, Timers
from maasflow.model.policy import Policy
from maasflow.model.result import Interrupted, MaasLost, MachineResult, Outcome, Result
from maasflow.model.spec import MachineSpec
from maasflow.model.text import duration

#: The gap between looks just after a change. It doubles, up to `poll`, while all is quiet.
SHORTEST_GAP = 2.0


class Run:
    """Takes a set of machines to the policy's goal."""

    def __init__(
        self,
        specs: Sequence[MachineSpec],
        policy: Policy,
        maas: Maas,
        clock: Clock,
        listener: Listener | None = None,
        ignored: Sequence[str] = (),
    ) -> None:
        self._policy, self._maas, self._clock, self._ignored = policy, maas, clock, ignored
        self._began = clock.now()
        history = History(timers=Timers(since=self._began, started=self._began))
        self._tracks = [Track(spec, policy, history) for spec in specs]
        self._herald = Herald(clock, listener)
        self._means = Means(maas, clock, self._herald.tell, threading.Event())
        self._watch = Watch(maas, clock, self._tracks, policy.poll)
        self._workers, self._breaker = Workers(clock), Breaker()

        self._open = set(self._tracks)  # without an outcome
        self._changed: dict[Track, None] = {}  # to be decided again
        self._in_line: deque[tuple[Track, Leave]] = deque()  # waiting for a worker
        self._busy: set[Track] = set()  # in line, or in a turn
        self._alarms: list[tuple[float, int, Track]] = []
        self._alarm_at: dict[Track, float] = {}
        self._order = itertools.count()
        self._located = False
        self._gap, self._next_look = 0.0, self._began
        self._lost_at: float | None = None

    def __call__(self) -> Result:
        """Go on until every machine has an outcome. Raises MaasLost or Interrupted, with the result so far."""
        names = tuple(track.name for track in self._tracks)
        self._herald.tell(Started(self._began, self._policy.goal_name, names, self._policy.attempts))
        try:
            self._loop()
        except KeyboardInterrupt as stop:
            unfinished = Done(Outcome.INTERRUPTED, "the run was interrupted", "The same command carries on.")
            signal = stop.signal if isinstance(stop, Interrupted) else 2
            raise Interrupted(signal, self._result(unfinished, "interrupted")) from None
        except MaasflowError as error:
            outcome = Outcome.TIMED_OUT if isinstance(error, CallFailed) else Outcome.INTERRUPTED
            unfinished = Done(outcome, str(error), "Once that is mended, the same command carries on.")
            raise MaasLost(self._result(unfinished, str(error))) from None
        finally:
            self._means.stop.set()
            self._herald.close()
        return self._result(Done(Outcome.INTERRUPTED), None)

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
        if self._alarms and self._lost_at is None:
            return min(self._next_look, self._alarms[0][0])
        return self._next_look

    def _hurry(self) -> None:
        """One change is often followed by another."""
        if self._lost_at is None:
            self._gap = min(SHORTEST_GAP, self._policy.poll)
            self._next_look = min(self._next_look, self._clock.now() + self._gap)

    def _look(self) -> None:
        now = self._clock.now()
        while self._alarms and self._alarms[0][0] <= now:
            at, _, track = heapq.heappop(self._alarms)
            if self._alarm_at.get(track) == at:
                del self._alarm_at[track]
                self._watch.doubt(track)
        due = now >= self._next_look
        if not due and self._lost_at is not None:
            return
        if due:
            self._gap = min(max(self._gap * 2, SHORTEST_GAP), self._policy.poll)
            self._next_look = now + self._gap
        try:
            self._observe(due)
        except CallFailed as error:
            self._ride_out(error, now)

    def _observe(self, due: bool) -> None:
        if not self._located:
            self._watch.start()
            self._located, self._changed = True, dict.fromkeys(self._tracks)
        elif due:
            self._changed.update(dict.fromkeys(self._watch.look(self._busy)))
        self._changed.update(dict.fromkeys(self._watch.refresh(self._busy)))
        now = self._clock.now()
        if self._lost_at is not None:
            self._herald.notice(f"MAAS answers again, after {duration(now - self._lost_at)}.")
            self._lost_at = None
            for track in self._open - self._busy:
                track.history = remember.reconnected(track.history, now)
        if due:
            self._herald.tell(Looked(now, self._maas.requests))
            if self._changed:
                self._hurry()

    def _ride_out(self, error: CallFailed, began: float) -> None:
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
        self._next_look = min(max(self._next_look, now + min(self._gap, SHORTEST_GAP)), last)

    def _decide(self) -> None:
        while self._changed:
            now = self._clock.now()
            changed, self._changed = [track for track in self._changed if track not in self._busy], {}
            # The breaker counts all of a look's failures before any of them gets a recipe.
            for track in changed:
                self._breaker.note(track, now)
            for track in changed:
                self._follow(track, track.decide(now), now)
            self._changed.update(dict.fromkeys(self._breaker.released()))

    def _follow(self, track: Track, decision: Decision, now: float) -> None:
        if isinstance(decision, Act) and decision.starts:
            decision = self._ask_breaker(track, decision, now)
        if isinstance(decision, Act | Ask):
            self._line_up(track, decision, now)
            return
        track.decision = decision
        self._alarm_at.pop(track, None)
        if isinstance(decision, Done):
            self._open.discard(track)
        else:
            self._open.add(track)
            self._set_alarm(track, decision, now)
        self._herald.show(track)

    def _ask_breaker(self, track: Track, act: Act, now: float) -> Decision:
        assert act.starts is not None
        noted = len(self._breaker.notes)
        held = self._breaker.hold(track, act.starts)
        for note in self._breaker.notes[noted:]:
            self._herald.notice(note)
        if held:
            track.queued_at = now
        return held or act

    def _line_up(self, track: Track, decision: Act | Ask, now: float) -> None:
        leave = Leave(True, decision.starts.name if isinstance(decision, Act) and decision.starts else None)
        if track.outcome is None or isinstance(decision, Act):
            track.decision = decision
            self._open.add(track)
            self._herald.show(track)
        track.queued_at = now
        self._alarm_at.pop(track, None)
        self._busy.add(track)
        self._in_line.append((track, leave))

    def _set_alarm(self, track: Track, wait: Wait, now: float) -> None:
        deadline = self._policy.deadline(track.history)
        times = [wait.until]
        if track.queued_at is None or not self._policy.drives:
            times.append(deadline if now < deadline else now + min(self._policy.poll, OVERTIME))
        if at := min(filter(None, times), default=None):
            self._alarm_at[track] = at
            heapq.heappush(self._alarms, (at, next(self._order), track))

    def _start_turns(self) -> None:
        while self._in_line and self._workers.free:
            track, leave = self._in_line.popleft()
            self._workers.start(Turn(track, self._means, leave))

    def _result(self, unfinished: Done, error: str | None) -> Result:
        machines = {track.name: track.result(unfinished) for track in self._tracks}
        machines.update({name: MachineResult(Outcome.IGNORED) for name in self._ignored})
        seconds = self._clock.now() - self._began
        return Result(self._policy.goal_name, machines, seconds, self._maas.requests, error, tuple(self._breaker.notes))
