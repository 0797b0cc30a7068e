"""The accept phase: complete when a Ready machine's hardware is what `expect` and `serial` say."""

from maasflow.decide import preflight, statuses
from maasflow.decide.context import MachineContext
from maasflow.decide.hardware.objection import wrong_hardware
from maasflow.decide.phases import PAST_READY, Phase
from maasflow.model.decision import Decision
from maasflow.model.status import Status


def _next(context: MachineContext) -> Decision | None:
    if context.machine.status is not Status.READY or not context.managed or not wrong_hardware(context):
        return None
    held = None if context.at_goal else statuses.handle(context)
    return held or preflight.objection(context, layout=True)


PHASE = Phase("accept", _next, PAST_READY)
