"""The loop: poll MAAS, decide for each machine that has changed, and hand its reads and writes to a worker."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from maasflow.decide import history, hooks, images
from maasflow.decide.breaker import allowed_recipes
from maasflow.decide.context import MachineContext
from maasflow.decide.limits import FleetState
from maasflow.decide.rollout import RolloutState, goes_first
from maasflow.decide.state_machine import OVERTIME, is_halfway
from maasflow.engine.clock import Clock, suspended
from maasflow.engine.emitter import EventEmitter
from maasflow.engine.hooks import HookJob, HookProcesses
from maasflow.engine.journal import JournalWriter
from maasflow.engine.machine_run import MachineRun
from maasflow.engine.poller import Poller
from maasflow.engine.reconcile import Reconciler, Services
from maasflow.engine.scheduling import SHORTEST_GAP, PollSchedule, TimerQueue, Workers
from maasflow.maas import Maas
from maasflow.model.decision import INTERRUPTED, Act, Ask, Decision, Done, RunHook, Wait
from maasflow.model.errors import ApiError, BadJournal, MaasflowError
from maasflow.model.events import Looked, Started
from maasflow.model.history import History
from maasflow.model.hooks import Hook
from maasflow.model.plan import Change
from maasflow.model.policy import Policy
from maasflow.model.region_actions import RegionResult
from maasflow.model.result import Interrupted, MaasLost, MachineResult, Outcome, Result, WaitFailed
from maasflow.model.spec import MachineSpec
from maasflow.model.text import counted, duration

#: For how many of the shortest gaps an event that says "goal reached" may go unconfirmed by a read.
POLLS_TO_CONFIRM = 8
#: How long a run waits through an outage for the sake of a machine that it has deleted or marked Broken.
LONGEST_WAIT_TO_RESTORE = 24 * 3600.0


@dataclass(frozen=True, kw_only=True)
class PreparedRun:
    """What the loop starts from."""

    specs: Sequence[MachineSpec]
    policy: Policy
    ignored: Sequence[str]
    dependencies: dict[str, Outcome]  # the machines that `after` names, but that are not selected
    began: float  # before the region's changes
    region: RegionResult
    resumed: Mapping[str, History]  # from a run that did not finish
    finish_region: Callable[[], RegionResult]  # converges the part of the region that needs the machines


class Runner:
    """Takes a set of machines to the policy's goal."""

    def __init__(
        self, prepared: PreparedRun, maas: Maas, clock: Clock, emitter: EventEmitter, journal: JournalWriter | None
    ) -> None:
        policy, self._began = prepared.policy, clock.now()
        self._prepared, self._policy, self._maas, self._clock = prepared, policy, maas, clock
        self._emitter, self._journal = emitter, journal
        self._runs = [
            MachineRun(spec, policy, history.resumed(prepared.resumed.get(spec.name, History()), policy, self._began))
            for spec in prepared.specs
        ]
        self._by_name = {run.name: run for run in self._runs}
        self._services = Services(maas, clock, emitter.emit, threading.Event(), journal, may_start=self._may_start)
        self._poller = Poller(maas, clock, self._runs, policy)
        self._workers, self._timers = Workers(clock, maas, self._services.bmc_slots), TimerQueue()
        self._fleet = FleetState(RolloutState(policy.rollout, len(self._runs), prepared.dependencies))

        self._open = set(self._runs)  # without an outcome
        self._changed: dict[MachineRun, None] = {}  # to be decided again
        self._queues = deque[Reconciler](), deque[Reconciler]()  # waiting for a worker: the urgent, and the rest
        self._busy: set[MachineRun] = set()  # waiting for a worker, or with one
        self._without_slot: dict[MachineRun, Reconciler] = {}  # waiting to send a write that needs the BMC
        self._hooks, self._processes = deque[HookJob](), HookProcesses()  # waiting for a worker; and running
        self._located = False
        self._schedule = PollSchedule(policy.poll, self._began)
        self._lost_at: float | None = None
        self._suspended: float | None = None
        self._region = [prepared.region]

    def run(self) -> Result:
        """Go on until every machine has an outcome. Raises WaitFailed or Interrupted, with the result so far."""
        try:
            self._begin()
            self._loop()
            self._region.append(self._prepared.finish_region())
        except KeyboardInterrupt as stop:
            signal = stop.signal if isinstance(stop, Interrupted) else 2
            raise Interrupted(signal, self._end(INTERRUPTED, "interrupted")) from None
        except MaasflowError as error:
            outcome = Outcome.TIMED_OUT if isinstance(error, ApiError) else Outcome.INTERRUPTED
            end = Done(outcome, str(error), "Fix that, then run the same command to resume.")
            with suppress(KeyboardInterrupt):  # the run is ending already, and its result must still be kept
                self._report_unfinished(end)
            result = self._end(end, str(error))
            raise (WaitFailed if isinstance(error, BadJournal) else MaasLost)(result) from None
        finally:
            self._services.stop.set()
            self._processes.close()
            self._workers.close()
        return self._end(INTERRUPTED, None)

    def _report_unfinished(self, end: Done) -> None:
        """Run the on-failure hook for each machine that the run leaves unfinished because MAAS is gone.

        None starts after one hook's timeout, since whatever took MAAS away may make them all hang.
        """
        self._services.stop.set()
        settings, began = self._policy.hooks, self._clock.now()
        for run in self._runs:
            if settings and run in self._open and hooks.reports(run.context(began), end.outcome):
                if self._clock.now() >= began + settings.timeout:
                    self._emitter.notice(f"Warning: no time is left for the on-failure hook, from {run.name} on.")
                    return
                run.decision = end
                HookJob(run, Hook.ON_FAILURE, self._services, self._processes)()

    def _begin(self) -> None:
        names = tuple(run.name for run in self._runs)
        self._emitter.emit(Started(self._began, self._policy.goal_name, names, self._policy.attempts))
        contexts = (run.context(self._began) for run in self._runs) if self._policy.provisions else ()
        for lack, number in Counter(end.reason for context in contexts if (end := images.missing(context))).items():
            self._emitter.notice(f"{lack} {counted(number, 'machine')} in the pillar cannot be deployed anew.")
        if begun := sum(run.history.touched for run in self._runs):
            self._emitter.notice(f"Resuming {counted(begun, 'machine')} from a run that did not finish.")

    def _loop(self) -> None:
        while self._open or self._busy:
            self._poll()
            if self._lost_at is None:
                self._decide()
                self._start_reconcilers()
            while self._hooks and self._workers.free_for_hook:
                self._workers.start(self._hooks.popleft())
            if self._open or self._busy:
                for job in self._workers.wait(self._next_wake() - self._clock.now()):
                    self._busy.remove(job.run)
                    self._poller.follow(job.run)
                    if isinstance(job, Reconciler):
                        self._changed[job.run] = None
                    elif job.run.outcome is None:
                        self._poller.mark_stale(job.run)  # a hook may take long, or change the machine itself
                    self._poll_soon()

    def _next_wake(self) -> float:
        return min(self._schedule.next, self._timers.next()) if self._lost_at is None else self._schedule.next

    def _poll_soon(self) -> None:
        if self._lost_at is None:
            self._schedule.poll_soon(self._clock.now(), self._fleet.rollout.under_way)

    def _poll(self) -> None:
        self._skip_suspend()
        now = self._clock.now()
        for run in self._timers.due(now):
            self._poller.mark_stale(run)
        due = now >= self._schedule.next
        if not due and self._lost_at is not None:
            return
        if due:
            self._schedule.taken(now)
        try:
            self._observe(due)
        except ApiError as error:
            self._handle_outage(error, now)

    def _skip_suspend(self) -> None:
        if (total := suspended(self._clock)) != self._suspended:
            self._suspended = total
            for run in self._runs:
                if run not in self._busy:
                    run.skip_suspend(total)

    def _may_start(self, run: MachineRun) -> bool:
        return self._fleet.halt(run.context(self._clock.now())) is None

    def _observe(self, due: bool) -> None:
        if not self._located:
            self._poller.start()
            in_turn = sorted(self._runs, key=lambda run: not goes_first(run.context(self._began)))
            self._located, self._changed = True, dict.fromkeys(in_turn)
            for run in self._runs:
                run.history = history.on_first_observed(run.history, run.observed)
                self._services.bmc_slots.update(run, self._clock.now())
                self._fleet.enrol(run.context(self._clock.now()))
        elif due:
            self._changed.update(dict.fromkeys(self._poller.poll(self._busy)))
            if self._fleet.rollout.has_queue or self._poller.reached >= len(self._open) or self._confirmation_overdue():
                self._poller.mark_reached_stale()
            if self._policy.upgrade:
                self._count_finished_machines()
        self._changed.update(dict.fromkeys(self._poller.refresh(self._busy)))
        now = self._clock.now()
        if self._lost_at is not None:
            self._emitter.notice(f"MAAS answers again, after {duration(now - self._lost_at)}.")
            self._lost_at = None
            for run in self._open - self._busy:
                run.history = history.on_reconnected(run.history, now)
        if due:
            self._emitter.emit(Looked(now, self._maas.requests))
            if self._journal:
                self._journal.flush()
            if self._changed:
                self._poll_soon()

    def _count_finished_machines(self) -> None:
        """One that goes down after its upgrade, or needed none, gets no write. But it takes a slot."""
        down = self._fleet.rollout.down
        for name, is_deployed in self._poller.recheck_finished().items():
            if not is_deployed and name not in down:
                self._emitter.notice(f"{name} is no longer Deployed, so it counts as unavailable.")
            (down.discard if is_deployed else down.add)(name)

    def _confirmation_overdue(self) -> bool:
        """No other machine waits for this confirmation, so it can wait until several share one read."""
        delay = POLLS_TO_CONFIRM * self._schedule.shortest_gap(self._fleet.rollout.under_way)
        return self._clock.now() >= self._poller.first_reached + delay

    def _handle_outage(self, error: ApiError, began: float) -> None:
        """Keep polling through an outage, until even the machine with the most time left has none."""
        if self._lost_at is None:
            self._lost_at = began
            self._emitter.notice(f"MAAS does not answer ({error}). Trying again until the timeout.")
        policy, now = self._policy, self._clock.now()
        last = max((policy.deadline(run.history) for run in self._open), default=now)
        if policy.provisions and any(run.queued_at is not None for run in self._open):
            last = max(last, self._lost_at + policy.timeout)
        if any(is_halfway(run.history) for run in self._open):
            last = max(last, self._lost_at + LONGEST_WAIT_TO_RESTORE)
        if now >= last:
            raise type(error)(f"MAAS did not answer for the last {duration(now - self._lost_at)}: {error}")
        self._schedule.next = min(max(self._schedule.next, now + min(self._schedule.gap, SHORTEST_GAP)), last)

    def _decide(self) -> None:
        while self._changed:
            self._skip_suspend()
            now = self._clock.now()
            changed, self._changed = [run for run in self._changed if run not in self._busy], {}
            # The breaker counts all of a poll's failures before any of them gets a recipe.
            for run in changed:
                self._fleet.breaker.count(run.context(now))
            for run in changed:
                self._apply(run, run.decide(now), now)
            self._changed.update(dict.fromkeys(self._by_name[name] for name in self._fleet.take_due()))

    def _apply(self, run: MachineRun, decision: Decision, now: float) -> None:
        context = run.context(now)
        self._services.bmc_slots.update(run, now)
        if held := self._admit(context, decision):
            decision, run.queued_at = held, now
        # A machine that has ended keeps its outcome while a fact about it is checked again.
        if run.outcome is None or not isinstance(decision, Ask):
            run.decision, run.spans = decision, len(run.history.timeline)
            (self._open.discard if isinstance(decision, Done) else self._open.add)(run)
            self._fleet.record(context, run.outcome)
            self._emitter.show(run)
        if self._journal:
            self._journal.note(run.name, run.history, run.result_so_far(), now)
        self._timers.set(run, self._wake_at(run, decision, now) if isinstance(decision, Wait) else None)
        if isinstance(decision, RunHook):
            self._start_hook(run, decision.hook, now)
        elif isinstance(decision, Done) and hooks.reports(context, decision.outcome):
            self._start_hook(run, Hook.ON_FAILURE, now)
        elif isinstance(decision, Act | Ask):
            run.queued_at = now
            self._busy.add(run)
            starts = decision.starts if isinstance(decision, Act) else None
            recipes = [starts.name] if starts else allowed_recipes(self._fleet.breaker, context)
            reconciler = Reconciler(run, self._services, recipes, may_write=run.name in self._fleet.rollout.in_flight)
            if isinstance(decision, Act) and decision.action.waits_for_bmc(self._policy.maas.features):
                self._without_slot[run] = reconciler
                self._services.bmc_slots.enqueue(run)
                return
            self._queues[0 if run.is_behind else 1].append(reconciler)

    def _start_hook(self, run: MachineRun, hook: Hook, now: float) -> None:
        run.queued_at = now
        self._busy.add(run)
        self._hooks.append(HookJob(run, hook, self._services, self._processes))

    def _admit(self, context: MachineContext, decision: Decision) -> Wait | Done | None:
        notes = self._fleet.breaker.notes
        shown, held = len(notes), self._fleet.admit(context, decision)
        for note in notes[shown:]:
            self._emitter.notice(note)
        return held

    def _wake_at(self, run: MachineRun, wait: Wait, now: float) -> float | None:
        deadline = self._policy.deadline(run.history)
        times = [wait.until]
        if run.queued_at is None or not self._policy.provisions:
            times.append(deadline if now < deadline else now + min(self._policy.poll, OVERTIME))
        return min(filter(None, times), default=None)

    def _start_reconcilers(self) -> None:
        while self._workers.free_for_bmc and (run := self._services.bmc_slots.next_in_queue()):
            self._workers.start(self._without_slot.pop(run))
        for queue in self._queues:
            while queue and self._workers.free:
                self._workers.start(queue.popleft())

    def _end(self, unfinished: Done, error: str | None) -> Result:
        self._services.stop.set()
        machines = {run.name: run.result(unfinished) for run in self._runs}
        began, notes = self._prepared.began, tuple(self._fleet.breaker.notes)
        machines.update({name: MachineResult(Outcome.IGNORED) for name in self._prepared.ignored})
        result = Result(self._policy.goal_name, machines, self._clock.now() - began, self._maas.requests, error, notes)
        changes = tuple(Change.of(change.target, change) for part in self._region for change in part.changes)
        errors = tuple(dict.fromkeys(fault for part in self._region for fault in part.errors))
        owners = tuple(pair for part in self._region for pair in part.owners)
        result = replace(result, started=began, region=changes, region_errors=errors, region_owners=owners)
        try:
            if self._journal:
                self._journal.end(result, over=error is None)
        except BadJournal as fault:
            result = replace(result, notes=(*notes, f"The end of this run is not in the journal. {fault}"))
        self._emitter.close()
        return result
