"""One machine's turn: ask, read again, write, and so on, until it has to wait."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from maasflow.decide import history
from maasflow.decide.reasons import failure, maas_says
from maasflow.decide.safety import may_be_claimed, our_mark
from maasflow.engine.clock import Clock
from maasflow.engine.journal import JournalWriter
from maasflow.engine.locate import locate
from maasflow.engine.machine_run import MachineRun
from maasflow.maas import Maas
from maasflow.model import actions
from maasflow.model.decision import Act, Ask, Done, Wait
from maasflow.model.errors import ApiError, MaasflowError, MaasUnavailable, TransientError
from maasflow.model.events import Listener, Recovering, Sent
from maasflow.model.observed import Claim, Fact, FailureDetails, Machine, Observation
from maasflow.model.result import Outcome

log = logging.getLogger(__name__)

#: After this many failures in a row to read why a machine failed, it is treated without knowing.
_MOST_EVIDENCE_READS = 3


@dataclass(frozen=True)
class Services:
    """What every turn of a run works with."""

    maas: Maas
    clock: Clock
    tell: Listener
    stop: threading.Event
    ledger: JournalWriter | None


class Reconciler:
    """Moves one machine as far as it can go without waiting, and without starting a recipe unbidden."""

    def __init__(self, track: MachineRun, means: Services, recipes: Collection[str], may_write: bool) -> None:
        """`recipes` are those of which the breaker lets it start one."""
        self.track = track
        self._means, self._maas, self._recipes, self._may_write = means, means.maas, recipes, may_write
        self.began = 0.0
        self.writes: list[tuple[str, float]] = []  # each that MAAS confirmed, with the seconds that it took
        self._fresh = False  # the very last request gave us the machine's record

    def __call__(self) -> None:
        """Take the turn. One machine's error is that machine's outcome, never the run's."""
        track, self.began = self.track, self._now()
        try:
            self._take()
        except (MaasUnavailable, TransientError) as error:
            track.failed_reads += 1
            pause = min(track.policy.poll, 2.0 ** min(track.failed_reads, 10))
            track.override = Wait(f"MAAS did not answer: {error}", self._now() + pause)
        except ApiError as error:
            track.override = Done(Outcome.FAILED, f"MAAS would not say how it stands: {error}")
        except MaasflowError:
            raise
        except Exception as error:
            log.debug("%s: unexpected error", track.name, exc_info=True)
            reason = f"a fault in maasflow ({type(error).__name__})"
            track.override = Done(Outcome.FAILED, reason, "Run again with -v, and report what it shows.")

    def _now(self) -> float:
        return self._means.clock.now()

    def _take(self) -> None:
        self.track.forget_facts()
        while not self._means.stop.is_set():
            decision = self.track.decide(self._now())
            if isinstance(decision, Ask):
                self._ask(decision.fact)
            elif not isinstance(decision, Act) or not self._may(decision):
                return
            elif self._must_read_first(decision.action):
                self._read()
            elif isinstance(decision.action, actions.NetworkChange | actions.StorageChange):
                self._shape((decision.action, *decision.then))
            else:
                self._send(decision, self._maas.perform)

    def _may(self, act: Act) -> bool:
        return self._may_write and (act.starts is None or act.starts.name in self._recipes)

    def _must_read_first(self, action: actions.Action) -> bool:
        """Promises 5 and 6: a write rests on a read that nothing has come between."""
        if self._fresh:
            return False
        # MAAS itself refuses these two when the machine has moved.
        atomic = isinstance(action, actions.Create | actions.Allocate)
        return self.track.history.pending is not None or not atomic

    def _ask(self, fact: Fact) -> None:
        track, machine = self.track, self.track.machine
        assert machine is not None
        if fact is Fact.CLAIM:
            self._take_in(*self._maas.read_claim(machine.system_id, machine.status))
            return
        self._fresh = False
        if fact is Fact.LOG:
            since = track.case(self._now()).log_reaches
            observed = replace(track.observed, log=self._maas.log(machine.system_id, since))
        elif fact is Fact.CONFLICT_EVENTS:
            observed = self._with_rivals(machine)
        elif fact is Fact.POWER:
            observed = replace(track.observed, power=self._maas.power(machine))
        else:
            observed = replace(track.observed, evidence=self._evidence(machine))
        track.see(observed, self._now())
        if fact is Fact.EVIDENCE:
            track.history = history.diagnosed(track.history, failure(track.case(self._now())))

    def _with_rivals(self, machine: Machine) -> Observation:
        found = locate(self._maas, [self.track.spec])[self.track.name]
        if found.machine is None or found.machine.system_id != machine.system_id:
            return found
        conflict_events = self._maas.log(found.conflicts[0].system_id) if found.conflicts else ()
        return replace(self.track.observed, conflicts=found.conflicts, conflict_events=conflict_events)

    def _evidence(self, machine: Machine) -> FailureDetails:
        try:
            return self._maas.evidence(machine)
        except ApiError as error:
            if isinstance(error, MaasUnavailable) and self.track.failed_reads < _MOST_EVIDENCE_READS:
                raise
            log.warning("%s: cannot read why it failed: %s", self.track.name, error)
            return FailureDetails()

    def _read(self) -> None:
        machine = self.track.machine
        if machine is None:
            self._take_in(None)
        elif not may_be_claimed(machine):
            self._take_in(self._maas.read(machine.system_id))
        else:
            self._take_in(*self._maas.read_claim(machine.system_id, machine.status))

    def _take_in(self, record: Machine | None, claim: Claim | None = None) -> None:
        """Keep the facts in hand only if the machine is where it was when they were read."""
        track, before = self.track, self.track.machine
        if record is None:
            observed = locate(self._maas, [track.spec])[track.name]
        elif before and (before.status, before.owner) == (record.status, record.owner):
            observed = replace(track.observed, machine=record, claim=claim)
        else:
            observed = Observation(record, track.observed.conflicts, claim=claim)
        self._see(observed, fresh=True)

    def _see(self, observed: Observation, fresh: bool) -> None:
        self._fresh = fresh
        self.track.read_at = self._now()
        self.track.see(observed, self.track.read_at)

    def _shape(self, writes: Sequence[actions.Action]) -> None:
        """Send a list of changes. Between them the machine's events, which cost little, stand in for its record."""
        machine = self.track.machine
        assert machine is not None
        send, newest = self._maas.config_writer(machine), self.track.observed.newest_event
        for position, write in enumerate(writes):
            if self._means.stop.is_set() or (position and self._maas.has_moved(machine.system_id, newest)):
                self.track.forget_facts()
                break
            if not self._send(Act(write), lambda change, _: send(change)):
                return
        self._read()

    def _send(self, act: Act, perform: Callable[[actions.Action, str | None], Machine | None]) -> bool:
        """Whether MAAS confirmed the write."""
        track, action, machine = self.track, act.action, self.track.machine
        why = maas_says(track.case(self._now()))
        track.history = history.sending(track.history, act, track.observed, self._now())
        self._record()
        if act.starts and machine:
            self._recipes = ()
            spent, budget = len(track.history.spent), track.policy.attempts
            self._means.tell(
                Recovering(self._now(), track.name, act.starts.name, spent, budget, machine.status_name, why)
            )
        self._fresh, sent_at = False, self._now()
        try:
            reply = perform(action, machine.system_id if machine else None)
        except ApiError as error:
            track.history = history.unconfirmed(track.history, error, track.policy, self._now())
            self._record()
            self._means.tell(Sent(self._now(), track.name, action.name, action.summary, str(error)))
            track.forget_facts()
            self._read()
            return False
        self.writes.append((action.name, self._now() - sent_at))
        track.history, track.failed_reads = history.confirmed(track.history), 0
        self._see(_after(action, track.observed, reply), fresh=reply is not None)
        self._record()
        self._means.tell(Sent(self._now(), track.name, action.name, action.summary))
        return True

    def _record(self) -> None:
        """Promise 5: what we mean to do is on disk before MAAS hears of it."""
        if self._means.ledger:
            self._means.ledger.record(self.track.name, self.track.history, self.track.result(), self._now())


def _after(action: actions.Action, observed: Observation, reply: Machine | None) -> Observation:
    """What we know once MAAS has confirmed a write."""
    if isinstance(action, actions.Delete):
        return Observation(next(iter(observed.conflicts), None), observed.conflicts[1:])
    if isinstance(action, actions.Create):
        return Observation(reply, log=(), claim=Claim.NONE)
    if isinstance(action, actions.Allocate):
        return Observation(reply, log=observed.log, claim=Claim.OURS)
    if isinstance(action, actions.MarkBroken) and reply and observed.log is not None:
        return Observation(reply, log=(our_mark(action, reply), *observed.log))
    if reply is None or (observed.machine and reply.status is observed.machine.status):
        return replace(observed, machine=reply or observed.machine)
    return Observation(reply)
