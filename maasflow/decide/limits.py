"""The rollout limits and the breaker together: what the rest of the fleet means for one machine's decision."""

from dataclasses import dataclass, field

from maasflow.decide.breaker import BreakerState, stops_release
from maasflow.decide.context import MachineContext
from maasflow.decide.rollout import RolloutState, stopped
from maasflow.model.decision import Act, Ask, Decision, Done, RunHook, Wait
from maasflow.model.policy import Mode
from maasflow.model.result import Outcome
from maasflow.model.status import Status


@dataclass
class FleetState:
    """Plain data, with no clock and no I/O, so that the run and `plan` can both use it."""

    rollout: RolloutState
    breaker: BreakerState = field(default_factory=BreakerState)

    def enrol(self, context: MachineContext) -> None:
        """Add a machine as it was first found."""
        self.rollout.enrol(context)
        self.breaker.enrol(context)

    def admit(self, context: MachineContext, decision: Decision) -> Wait | Done | None:
        """None if the machine may act on this decision; otherwise the decision that it gets instead."""
        has_ended = context.spec.name in self.rollout.outcomes
        checking = has_ended or (not (context.policy.release or context.policy.sync) and _is_deployed(context))
        self.rollout.note_outage(context)
        starting = isinstance(decision, Act | RunHook) or (isinstance(decision, Ask) and not checking)
        if starting and (held := self._hold_back(context) or self.rollout.request_start(context)):
            return held
        if isinstance(decision, Act) and decision.starts:
            return self.breaker.request_recipe(context, decision.starts)
        return None

    def _hold_back(self, context: MachineContext) -> Wait | Done | None:
        """Failures from before this run stop a release only once the machines that are being tried again have ended."""
        name, rollout, end = context.spec.name, self.rollout, self.halt(context)
        if end is None or stopped(rollout) or self.breaker.tripped_in_this_run or name in rollout.in_flight:
            return end
        ahead = min(rollout.in_flight, default=None)
        if ahead is None:
            return end
        rollout.followers[ahead].append(name)
        return Wait("held back by the breaker while the machines that failed are tried again")

    def halt(self, context: MachineContext) -> Done | None:
        """The outcome of a machine that has had no write yet, if it may no longer start. This changes nothing."""
        if context.history.touched or context.spec.name in self.rollout.resumed:
            return None
        takes_down = context.policy.mode is Mode.REIMAGE and _is_deployed(context)
        return stopped(self.rollout) or (stops_release(self.breaker, context) if takes_down else None)

    def record(self, context: MachineContext, outcome: Outcome | None, written: bool = False) -> None:
        """Note a machine's outcome, or that it has none any more. `written`: its plan has a write."""
        name = context.spec.name
        self.rollout.record(context, outcome, context.history.touched or (written and name in self.rollout.in_flight))
        self.breaker.record(context, outcome)

    def take_due(self) -> list[str]:
        """Remove and return the held machines that must be decided again."""
        return self.breaker.take_due() + self.rollout.take_due()


def _is_deployed(context: MachineContext) -> bool:
    return context.observed.machine is not None and context.observed.machine.status is Status.DEPLOYED
