"""The commission phase: complete when the machine has been Ready."""

from maasflow.decide import record, statuses
from maasflow.decide.context import MachineContext
from maasflow.decide.phases import Phase
from maasflow.model.decision import Act, Decision
from maasflow.model.history import Budget
from maasflow.model.status import BEFORE_READY


def _next(context: MachineContext) -> Decision | None:
    machine = context.machine
    if context.at_goal or machine.status not in BEFORE_READY:
        return None
    return (
        statuses.handle(context) or record.next_write(context, machine) or Act(record.commissioning(context, machine))
    )


PHASE = Phase("commission", _next, budget=Budget.TO_READY, statuses=BEFORE_READY)
