"""Reads, journals and writes for one machine, until it has to wait."""

import logging
import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from maasflow.decide import history
from maasflow.decide.reasons import failure, maas_says
from maasflow.decide.retained_data import pruned_warning
from maasflow.decide.safety import may_be_claimed, named_machine, with_matches
from maasflow.decide.state_machine import is_halfway
from maasflow.engine.bmc_slots import BmcSlots
from maasflow.engine.clock import Clock, suspended
from maasflow.engine.freshness import Freshness
from maasflow.engine.journal import JournalWriter
from maasflow.engine.locate import locate
from maasflow.engine.machine_run import MachineRun
from maasflow.engine.site_index import SiteIndex
from maasflow.maas import Maas
from maasflow.model import actions
from maasflow.model.decision import Act, Ask, Wait
from maasflow.model.errors import ApiError, MaasflowError, MaasUnavailable, TransientError
from maasflow.model.events import Listener, Notice, Recovering, Sent
from maasflow.model.observed import Claim, Fact, FailureDetails, Machine, Observation
from maasflow.model.retry import backoff
from maasflow.model.status import UNRELEASED

log = logging.getLogger(__name__)

#: After this many failures in a row to read why a machine failed, it is treated without knowing.
_MAX_DETAILS_READS = 3


@dataclass(frozen=True)
class Services:
    """What all reconcilers of a run share."""

    maas: Maas
    clock: Clock
    emit: Listener
    stop: threading.Event
    journal: JournalWriter | None
    bmc_slots: BmcSlots = field(default_factory=BmcSlots)
    #: Asked just before a machine's first write, since the fleet may have failed while it waited for a worker.
    may_start: Callable[[MachineRun], bool] = lambda run: True
    index: SiteIndex = field(default_factory=SiteIndex)

    def record(self, run: MachineRun) -> None:
        """Put the machine's history on the disk, before whatever it announces happens."""
        if self.journal:
            self.journal.record(run.name, run.history, run.result_so_far(), self.clock.now())


class Reconciler:
    """Moves one machine as far as it can go without waiting. Starts only recipes that the breaker has allowed."""

    def __init__(self, run: MachineRun, services: Services, recipes: Collection[str], may_write: bool) -> None:
        self.run = run
        self._services, self._maas, self._recipes, self._may_write = services, services.maas, recipes, may_write
        self.began = 0.0
        self.writes: list[tuple[str, float]] = []  # each that MAAS confirmed, with the seconds that it took
        self._fresh = False  # the very last request gave us the machine's record
        self._freshness = Freshness(services.clock.now())
        self._knows_site = False  # whether a release erases disks is among the facts in hand

    def __call__(self) -> None:
        """Reconcile. One machine's error is that machine's outcome, never the run's."""
        run, self.began = self.run, self._now()
        try:
            self._reconcile()
        except (MaasUnavailable, TransientError) as error:
            run.failed_reads, run.read_error = run.failed_reads + 1, str(error)
            pause = backoff(run.failed_reads, 2.0, run.policy.poll)
            run.override = Wait(f"MAAS did not answer: {error}", self._now() + pause)
        except Exception as error:
            if isinstance(error, MaasflowError) and not isinstance(error, ApiError):
                raise
            run.fail(error)

    def _now(self) -> float:
        return self._services.clock.now()

    def _reconcile(self) -> None:
        run = self.run
        self._forget_facts()
        self._freshness.restart(self._now())
        if run.policy.maas.erases_on_release is None:
            self._read_site()
        while not self._services.stop.is_set():
            run.skip_suspend(suspended(self._services.clock))
            if run.observed.log is None and run.observed.claim is None and not self._knows_site:
                self._freshness.restart(run.read_at if self._fresh else self._now())
            decision = run.decide(self._now())
            if isinstance(decision, Ask):
                self._ask(decision.fact)
            elif not isinstance(decision, Act) or not self._may(decision):
                return
            elif self._is_stale(decision.action):
                self._discard_facts(decision.action)
            elif not self._knows_site and self._depends_on_site(decision.action):
                self._read_site()
            elif self._must_read_first(decision.action):
                self._read()
            elif isinstance(decision.action, actions.ConfigChange):
                self._configure((decision.action, *decision.then))
            else:
                self._send(decision, self._maas.perform)

    def _may(self, act: Act) -> bool:
        if not self._may_write or (act.starts is not None and act.starts.name not in self._recipes):
            return False
        if not self.run.history.touched and not self._services.may_start(self.run):
            return False
        return not self._waits_for_bmc(act.action) or self._services.bmc_slots.take(self.run)

    def _is_stale(self, action: actions.Action) -> bool:
        return not action.atomic and self._freshness.is_stale(self._now())

    def _discard_facts(self, action: actions.Action) -> None:
        self._freshness.on_discard(restores=is_halfway(self.run.history) and not action.destructive)
        self._forget_facts()

    def _forget_facts(self) -> None:
        self.run.forget_facts()
        self._fresh = self._knows_site = False

    def _depends_on_site(self, action: actions.Action) -> bool:
        """True if what the write does to the disks depends on whether MAAS erases them on release."""
        machine = self.run.machine
        unreleased = machine is not None and machine.status in UNRELEASED
        return isinstance(action, actions.Release) or (isinstance(action, actions.MarkBroken) and unreleased)

    def _read_site(self) -> None:
        policy = self.run.policy
        erases, self._fresh = self._maas.erases_on_release(), False
        if erases is None and policy.maas.erases_on_release is not None:
            raise MaasUnavailable("its enable_disk_erasing_on_release could not be read")
        self.run.policy, self._knows_site = replace(policy, maas=replace(policy.maas, erases_on_release=erases)), True

    def _waits_for_bmc(self, action: actions.Action) -> bool:
        return action.waits_for_bmc(self.run.policy.maas.features)

    def _must_read_first(self, action: actions.Action) -> bool:
        """True unless the machine's record was our very last request, or MAAS itself guards the write."""
        return not self._fresh and (self.run.history.pending is not None or not action.atomic)

    def _ask(self, fact: Fact) -> None:
        run, machine = self.run, self.run.machine
        if fact is Fact.MATCHES:
            self._search()
            return
        assert machine is not None
        if fact is Fact.CLAIM:
            self._read(claim=True)
            return
        self._fresh = False
        if fact is Fact.LOG:
            since = run.context(self._now()).log_since
            observed = replace(run.observed, log=self._maas.log(machine.system_id, since))
        elif fact is Fact.CONFLICT_EVENTS:
            observed = self._with_conflicts(machine)
        elif fact is Fact.TESTS:
            observed = replace(run.observed, tests_run=self._maas.tests_run(machine))
        elif fact is Fact.POWER:
            observed = replace(run.observed, power=self._maas.power(machine))
        else:
            observed = replace(run.observed, details=self._details(machine))
        run.see(observed, self._now())
        if fact is Fact.DETAILS:
            run.history = history.on_diagnosed(run.history, failure(run.context(self._now())))

    def _search(self) -> None:
        run, services = self.run, self._services
        matches = services.index.matches(self._maas, services.clock, run.spec, named_machine(run.spec, run.observed))
        observed = with_matches(run.spec, run.observed, matches)
        self._fresh = self._fresh and observed.machine is None
        run.see(observed, self._now())

    def _with_conflicts(self, machine: Machine) -> Observation:
        found = locate(self._maas, [self.run.spec])[self.run.name]
        if found.machine is None or found.machine.system_id != machine.system_id:
            return found
        conflict_events = self._maas.log(found.conflicts[0].system_id) if found.conflicts else ()
        return replace(self.run.observed, conflicts=found.conflicts, conflict_events=conflict_events)

    def _details(self, machine: Machine) -> FailureDetails:
        try:
            return self._maas.evidence(machine)
        except ApiError as error:
            if isinstance(error, MaasUnavailable) and self.run.failed_reads < _MAX_DETAILS_READS:
                raise
            log.warning("%s: cannot read why it failed: %s", self.run.name, error)
            return FailureDetails()

    def _read(self, claim: bool = False) -> None:
        machine, asked_at = self.run.machine, self._now()
        if machine is None:
            self._see_record(asked_at, None)
        elif claim or may_be_claimed(machine):
            self._see_record(asked_at, *self._maas.read_claim(machine.system_id, machine.status))
        else:
            self._see_record(asked_at, self._maas.read(machine.system_id))

    def _see_record(self, asked_at: float, record: Machine | None, claim: Claim | None = None) -> None:
        """Keep the facts in hand only if the machine is where it was when they were read."""
        run, before = self.run, self.run.machine
        if record is None:
            observed = locate(self._maas, [run.spec])[run.name]
        elif before and (before.status, before.owner) == (record.status, record.owner):
            observed = replace(run.observed, machine=record, claim=claim)
        else:
            observed = Observation(record, run.observed.conflicts, claim=claim)
        self._see(observed, asked_at, fresh=True)

    def _see(self, observed: Observation, asked_at: float, fresh: bool) -> None:
        self._fresh, self.run.read_at = fresh, asked_at
        self.run.see(observed, self._now())

    def _configure(self, writes: Sequence[actions.Action]) -> None:
        """Send a list of changes. Between them we read the machine's events, which cost less than its record."""
        machine = self.run.machine
        assert machine is not None
        send, newest = self._maas.config_writer(machine), self.run.observed.newest_event
        for position, write in enumerate(writes):
            if position:
                self._freshness.restart(self._now())
            if self._services.stop.is_set() or (position and self._maas.has_moved(machine, newest)):
                self._forget_facts()
                break
            if not self._send(Act(write), lambda change, _: send(change)):
                return
        self._read()

    def _send(self, act: Act, perform: Callable[[actions.Action, str | None], Machine | None]) -> bool:
        """Send one write. True if MAAS confirmed it."""
        run, action, machine = self.run, act.action, self.run.machine
        why = maas_says(run.context(self._now()))
        if warning := pruned_warning(run.context(self._now())):
            self._services.emit(Notice(self._now(), f"{run.name}: {warning}."))
        before, run.history = run.history, history.on_write_started(run.history, act, run.observed, self._now())
        self._services.record(run)
        if act.warning:
            self._services.emit(Notice(self._now(), f"{run.name}: {act.warning}"))
        if act.starts and machine:
            recipes_tried, budget = len(run.history.recipes_tried), run.policy.attempts
            self._services.emit(
                Recovering(self._now(), run.name, act.starts.name, recipes_tried, budget, machine.status_name, why)
            )
        if self._is_stale(action):  # the journal or the terminal was slow, or the process was paused
            run.history = before
            self._services.record(run)
            self._discard_facts(action)
            return False
        self._freshness.on_write()
        self._recipes = () if act.starts else self._recipes
        self._fresh, self._knows_site, sent_at = False, False, self._now()
        try:
            reply = perform(action, machine.system_id if machine else None)
        except ApiError as error:
            run.history = history.on_write_failed(run.history, error, run.policy, self._now())
            self._services.record(run)
            self._services.emit(Sent(self._now(), run.name, action.name, action.summary, str(error)))
            self._forget_facts()
            self._read()
            self._services.bmc_slots.update(run, self._now())
            return False
        # The time that a BMC takes says nothing about MAAS's load.
        self.writes.append((action.name, 0.0 if self._waits_for_bmc(action) else self._now() - sent_at))
        run.history, run.failed_reads = history.on_write_succeeded(run.history), 0
        self._services.bmc_slots.update(run, self._now())
        self._see(history.observed_after(action, run.observed, reply), sent_at, fresh=reply is not None)
        # Somebody else may have acted while the BMC took its time. `sync` reads back what it has sent.
        if self._waits_for_bmc(action) or run.policy.sync:
            self._forget_facts()
        self._services.record(run)
        self._services.emit(Sent(self._now(), run.name, action.name, action.summary))
        if isinstance(action, actions.Delete) and action.retires:
            self._see_record(self._now(), self._maas.read(action.retires))  # the proof
        return True
