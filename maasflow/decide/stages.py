"""One stage of the road alone, as the formula's states take it."""

from __future__ import annotations

from maasflow.decide import reasons, safety
from maasflow.decide.context import MachineContext
from maasflow.model.decision import Act, Decision, Done, Wait
from maasflow.model.policy import Stage
from maasflow.model.result import Outcome
from maasflow.model.status import Status


def within(errand: Stage, case: MachineContext, decision: Decision) -> Decision:
    """The road's decision if it belongs to the errand; otherwise the errand is over."""
    machine, history = safety.named_machine(case.spec, case.observed), case.history
    beyond = isinstance(decision, Act) and not isinstance(decision.action, errand.writes)
    if machine is None:
        if beyond or (isinstance(decision, Act) and None not in errand.statuses):
            return Done(Outcome.FAILED, "MAAS has no such machine", "Apply maas.machines first.")
        return decision
    being_freed = machine.status is Status.RELEASING and "release" in history.done
    if safety.wrong_box(case) or being_freed or (history.keepsake and not beyond):
        return decision
    if history.complaint and machine.status in errand.statuses:
        return reasons.failed(case, machine, "MAAS could not start it")
    idle = isinstance(decision, Wait) and history.pending is None
    return Done(Outcome.REACHED) if beyond or idle or machine.status not in errand.statuses else decision
