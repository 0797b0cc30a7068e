"""The configure phase: complete when a Ready machine has the pillar's settings, network and storage."""

from maasflow.decide import preflight, record, statuses
from maasflow.decide.config_changes import config_changes
from maasflow.decide.context import MachineContext
from maasflow.decide.phases import PAST_READY, Phase
from maasflow.model.decision import Decision, Done
from maasflow.model.history import Budget
from maasflow.model.status import Status


def _next(context: MachineContext) -> Decision | None:
    machine = context.machine
    if context.at_goal or machine.status is not Status.READY:
        return None
    if held := statuses.handle(context):
        return held
    changes = config_changes(context, machine)
    if isinstance(changes, Done):
        return preflight.combined(changes, preflight.objection(context, layout=False))
    return record.next_write(context, machine) or changes


PHASE = Phase("configure", _next, PAST_READY, Budget.TO_DEPLOYED, frozenset({Status.READY}))
