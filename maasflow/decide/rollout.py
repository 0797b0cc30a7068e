"""Rollout limits: which machines a run may start, and when. The run and `plan` both use them."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field

from maasflow.decide import availability, hooks
from maasflow.decide.canaries import Canaries
from maasflow.decide.context import MachineContext
from maasflow.decide.safety import protected_reason
from maasflow.model.decision import Done, Wait
from maasflow.model.hooks import Hook
from maasflow.model.policy import Mode
from maasflow.model.result import Outcome
from maasflow.model.spec import MachineSpec, Rollout
from maasflow.model.status import IN_PROGRESS, Status
from maasflow.model.text import counted

_AGAIN = "Fix what failed, and run again."


@dataclass
class RolloutState:
    """How far the fleet has come, by machine name. A machine is in flight from its first step to its outcome."""

    limits: Rollout
    selected: int
    #: Also of the machines that `after` names, but that are not selected.
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    in_flight: set[str] = field(default_factory=set)
    #: MAAS was working on these before the run. They take up a slot, but have not started.
    busy: set[str] = field(default_factory=set)
    #: These were in flight when the run began.
    resumed: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    #: A reimage took these out of service, and they have not come back. Each keeps its slot.
    down: set[str] = field(default_factory=set)
    queue: dict[str, None] = field(default_factory=dict)
    #: The machines that wait for each machine, by `after`.
    followers: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    unblocked: list[str] = field(default_factory=list)
    #: An upgrade found these out of service. They are recovered before any other machine starts.
    found_down: set[str] = field(default_factory=set)
    zones: dict[str, str] = field(default_factory=dict)
    #: Why nothing new starts, after a gate or drain hook has failed.
    halted: str | None = None
    canaries: Canaries = field(init=False)

    def __post_init__(self) -> None:
        self.canaries = Canaries(self.limits.canary, self.limits.canary_names)

    @property
    def under_way(self) -> int:
        """How many machines take up a slot."""
        return len(self.in_flight) + len(self.busy) + len(self.down)

    @property
    def has_queue(self) -> bool:
        """True if some machine waits for another's outcome."""
        return bool(self.queue or self.followers)

    def enrol(self, context: MachineContext) -> None:
        """Count a machine that is under way when the run begins. One that is to be released has not started."""
        name, machine, policy = context.spec.name, context.observed.machine, context.policy
        self.canaries.enrol(context.spec)
        self.zones[name] = context.spec.zone or (machine.zone if machine else "")
        self.note_outage(context)
        if availability.has_slot(context):
            self.in_flight.add(name)
        elif name not in self.in_flight and (
            machine and machine.status in IN_PROGRESS and not (policy.release or protected_reason(machine, policy.maas))
        ):
            (self.in_flight if machine.status is Status.DEPLOYING else self.busy).add(name)
        if name in self.in_flight:
            self.resumed.add(name)

    def note_outage(self, context: MachineContext) -> None:
        """In an upgrade, a machine that is out of service takes a slot, whoever took it down."""
        name = context.spec.name
        waiting = name not in self.in_flight and name not in self.outcomes
        if context.policy.upgrade and waiting and availability.is_out_of_service(context):
            self.found_down.add(name)
            if not availability.is_only_unverified(context):
                self.queue.pop(name, None)
                self.in_flight.add(name)
                self.resumed.add(name)

    def request_start(self, context: MachineContext) -> Wait | Done | None:
        """Put the machine in flight, and return None; or queue it, and return why it may not start."""
        spec = context.spec
        self.busy.discard(spec.name)
        # One that a person has repaired does not queue again: those that hold the slots may be waiting for it.
        started = spec.name in self.in_flight or availability.has_slot(context)
        if started and availability.is_still_serving(context):
            # Another machine may have gone down since this one got its slot, as during its gate.
            self.in_flight.discard(spec.name)
            started = False
        held = None if started else hold(self, spec)
        if held is None:
            self.in_flight.add(spec.name)
            self.down.discard(spec.name)
        elif not stopped(self):
            if ahead := waits_for(self, spec):
                self.followers[ahead].append(spec.name)
            else:
                self.queue[spec.name] = None
        return held

    def record(self, context: MachineContext, outcome: Outcome | None, touched: bool) -> None:
        """Note a machine's outcome, or that it has none any more. `touched`: we have sent it a write."""
        name = context.spec.name
        if failed := next((hook for hook in (Hook.GATE, Hook.DRAIN) if hooks.has_failed(context, hook)), None):
            self.halted = self.halted or f"the {failed} hook of {name} failed"
        if outcome is None:
            self.outcomes.pop(name, None)
            return
        if self.outcomes.get(name) is not outcome:
            self.outcomes[name] = outcome
            self.unblocked += self.followers.pop(name, ())
        started = name in self.in_flight or touched
        hung = outcome is Outcome.TIMED_OUT and (started or name in self.busy)
        if outcome is Outcome.REACHED:
            self.canaries.reached.update([name] if started and context.spec.goal is Status.DEPLOYED else [])
        elif (touched or hung or outcome is Outcome.FAILED) and name not in self.failed:
            if started or hung or hold(self, context.spec) is None:
                self.canaries.failed.append(name)
            self.failed.add(name)
        self.canaries.record(name, outcome)
        (self.down.add if outcome is not Outcome.REACHED and availability.is_down(context) else self.down.discard)(name)
        self.in_flight.discard(name)
        self.busy.discard(name)

    def take_due(self) -> list[str]:
        """Remove and return the waiting machines that may start now, or never will."""
        past_canaries = (name for name in self.queue if self.canaries.admit(name, self.in_flight, self.followers))
        admitted = (name for name in past_canaries if not _other_zone(self, name))
        due = list(self.queue if stopped(self) else itertools.islice(admitted, max(free_slots(self), 0)))
        if not due and self.down and not self.in_flight:
            # Only a zone that stays down holds these back. Once skipped, they wait here for its repair.
            due = [name for name in self.queue if name not in self.outcomes]
        for name in due:
            del self.queue[name]
        unblocked, self.unblocked = self.unblocked, []
        return due + unblocked


def hold(state: RolloutState, spec: MachineSpec) -> Wait | Done | None:
    """Why this machine may not start now; None if it may."""
    if stop := stopped(state):
        return stop
    if ahead := waits_for(state, spec):
        if ahead in state.outcomes:
            return Done(Outcome.SKIPPED, f"not started: it comes after {ahead}, which is not Deployed", _AGAIN)
        return Wait(f"comes after {ahead}")
    if other := _other_zone(state, spec.name):
        why = f"{other} in zone {state.zones[other]} is unavailable"
        return Done(Outcome.SKIPPED, f"not started: {why}", _AGAIN) if other in state.down else Wait(f"queued: {why}")
    if not state.canaries.admit(spec.name, state.in_flight, state.followers):
        return Wait("queued behind the canaries")
    if free_slots(state) <= 0:
        return Wait("queued behind the canaries" if state.canaries.counting else "queued")
    return None


def stopped(state: RolloutState) -> Done | None:
    """The outcome of every machine that has not started, once nothing more may start."""
    if state.halted:
        return Done(Outcome.SKIPPED, f"not started: {state.halted}", _AGAIN)
    limit = state.limits.max_failures.of(state.selected) if state.limits.max_failures else None
    if limit is not None and len(state.failed) >= limit:
        return Done(Outcome.SKIPPED, f"not started: the limit of {counted(limit, 'failure')} was reached", _AGAIN)
    if (failed := state.canaries.first_failure) and not state.in_flight:
        return Done(Outcome.SKIPPED, f"not started: canary {failed} did not reach Deployed", _AGAIN)
    if state.limits.max_in_flight and len(state.down) >= state.limits.max_in_flight:
        down = counted(len(state.down), "machine")
        return Done(Outcome.SKIPPED, f"not started: every slot is held by {down} that did not come back", _AGAIN)
    return None


def goes_first(context: MachineContext) -> bool:
    """True for a server that a reimage finds out of service. No running one may take the slot that it needs."""
    machine = context.observed.machine
    down = context.policy.mode is Mode.REIMAGE and machine is not None and machine.status is not Status.DEPLOYED
    return down or availability.is_only_unverified(context)


def waits_for(state: RolloutState, spec: MachineSpec) -> str | None:
    """A machine in `after` that is not Deployed: one that has failed, or else the last one."""
    ahead = [name for name in spec.after if state.outcomes.get(name) is not Outcome.REACHED]
    return next((name for name in ahead if name in state.outcomes), ahead[-1] if ahead else None)


def free_slots(state: RolloutState) -> int:
    """How many more machines may start now."""
    limits = state.limits
    if not state.found_down.isdisjoint(state.in_flight):
        return 0
    free = limits.max_in_flight - state.under_way if limits.max_in_flight else state.selected + 1
    if state.canaries.counting:
        return min(free, state.canaries.left - len(state.in_flight))
    return free


def _other_zone(state: RolloutState, name: str) -> str | None:
    """An unavailable machine of another zone than this one's, if only one zone may have any."""
    unavailable = (*sorted(state.down), *sorted(state.in_flight)) if state.limits.one_zone else ()
    return next((other for other in unavailable if state.zones[other] != state.zones[name]), None)
