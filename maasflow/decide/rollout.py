"""Rollout limits: which machines `deploy` may start, and when. The run and `plan` both use them."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field

from maasflow.decide.context import MachineContext
from maasflow.decide.safety import protected_reason
from maasflow.model.decision import Done, Wait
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
    reached: set[str] = field(default_factory=set)
    failed: dict[str, None] = field(default_factory=dict)
    queue: dict[str, None] = field(default_factory=dict)
    #: The machines that wait for each machine, by `after`.
    followers: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    unblocked: list[str] = field(default_factory=list)

    @property
    def under_way(self) -> int:
        """How many machines take up a slot."""
        return len(self.in_flight) + len(self.busy)

    @property
    def has_queue(self) -> bool:
        """True if some machine waits for another's outcome."""
        return bool(self.queue or self.followers)

    def enrol(self, context: MachineContext) -> None:
        """Count a machine that is under way when the run begins. One that is to be released has not started."""
        name, machine, policy = context.spec.name, context.observed.machine, context.policy
        if context.history.touched:
            self.in_flight.add(name)
        elif (
            machine and machine.status in IN_PROGRESS and not (policy.release or protected_reason(machine, policy.maas))
        ):
            (self.in_flight if machine.status is Status.DEPLOYING else self.busy).add(name)

    def request_start(self, context: MachineContext) -> Wait | Done | None:
        """Put the machine in flight, and return None; or queue it, and return why it may not start."""
        spec = context.spec
        self.busy.discard(spec.name)
        # One that a person has repaired does not queue again: those that hold the slots may be waiting for it.
        held = None if spec.name in self.in_flight or context.history.touched else hold(self, spec)
        if held is None:
            self.in_flight.add(spec.name)
        elif not stopped(self):
            if ahead := waits_for(self, spec):
                self.followers[ahead].append(spec.name)
            else:
                self.queue[spec.name] = None
        return held

    def record(self, name: str, outcome: Outcome | None, touched: bool) -> None:
        """Note a machine's outcome, or that it has none any more. `touched`: we have sent it a write."""
        if outcome is None:
            self.outcomes.pop(name, None)
            return
        if self.outcomes.get(name) is not outcome:
            self.outcomes[name] = outcome
            self.unblocked += self.followers.pop(name, ())
        started = name in self.in_flight or touched
        hung = outcome is Outcome.TIMED_OUT and (started or name in self.busy)
        self.in_flight.discard(name)
        self.busy.discard(name)
        if started and outcome is Outcome.REACHED:
            self.reached.add(name)
        elif touched or hung:
            self.failed[name] = None

    def take_due(self) -> list[str]:
        """Remove and return the waiting machines that may start now, or never will."""
        due = list(self.queue if stopped(self) else itertools.islice(self.queue, max(free_slots(self), 0)))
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
    if free_slots(state) <= 0:
        return Wait("queued behind the canaries" if _in_canary_phase(state) else "queued")
    return None


def stopped(state: RolloutState) -> Done | None:
    """The outcome of every machine that has not started, once nothing more may start."""
    limit = state.limits.max_failures.of(state.selected) if state.limits.max_failures else None
    if limit is not None and len(state.failed) >= limit:
        return Done(Outcome.SKIPPED, f"not started: the limit of {counted(limit, 'failure')} was reached", _AGAIN)
    if _in_canary_phase(state) and state.failed and not state.in_flight:
        return Done(Outcome.SKIPPED, f"not started: canary {next(iter(state.failed))} did not reach Deployed", _AGAIN)
    return None


def waits_for(state: RolloutState, spec: MachineSpec) -> str | None:
    """A machine in `after` that is not Deployed: one that has failed, or else the last one."""
    ahead = [name for name in spec.after if state.outcomes.get(name) is not Outcome.REACHED]
    return next((name for name in ahead if name in state.outcomes), ahead[-1] if ahead else None)


def free_slots(state: RolloutState) -> int:
    """How many more machines may start now."""
    limits = state.limits
    free = limits.max_in_flight - state.under_way if limits.max_in_flight else state.selected + 1
    if _in_canary_phase(state):
        return min(free, limits.canary - len(state.reached) - len(state.in_flight) - len(state.failed))
    return free


def _in_canary_phase(state: RolloutState) -> bool:
    return len(state.reached) < state.limits.canary
