"""The rollout limits and the breaker together: what the rest of the fleet means for one machine's decision."""

from dataclasses import dataclass, field

from maasflow.decide.breaker import BreakerState
from maasflow.decide.context import MachineContext
from maasflow.decide.rollout import RolloutState
from maasflow.model.decision import Act, Ask, Decision, Done, Wait
from maasflow.model.result import Outcome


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
        starting = isinstance(decision, Act) or (isinstance(decision, Ask) and not has_ended)
        if starting and (held := self.rollout.request_start(context)):
            return held
        if isinstance(decision, Act) and decision.starts:
            return self.breaker.request_recipe(context, decision.starts)
        return None

    def record(self, context: MachineContext, outcome: Outcome | None, written: bool = False) -> None:
        """Note a machine's outcome, or that it has none any more. `written`: its plan has a write."""
        name = context.spec.name
        self.rollout.record(name, outcome, context.history.touched or (written and name in self.rollout.in_flight))
        self.breaker.record(context, outcome)

    def take_due(self) -> list[str]:
        """Remove and return the held machines that must be decided again."""
        return self.breaker.take_due() + self.rollout.take_due()
