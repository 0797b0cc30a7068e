"""The uefi phase: complete when MAAS knows whether a machine that has no MAC in the pillar boots by UEFI.

MAAS learns that only when a MAC that it knows asks to boot, and so not in the commissioning in which a server enlists.
Until then it lays out the disks with no EFI partition, so that a UEFI server could not boot what is installed.
"""

from dataclasses import replace

from maasflow.decide import record, scripts, statuses, storage
from maasflow.decide.causes import POWER
from maasflow.decide.context import MachineContext
from maasflow.decide.phases import PAST_READY, Phase
from maasflow.model import actions
from maasflow.model.decision import Act, Decision, Done
from maasflow.model.result import Outcome
from maasflow.model.status import Status

_MAX_TRIES = 2


def _next(context: MachineContext) -> Decision | None:
    spec, machine, history = context.spec, context.machine, context.history
    if not spec.known_by_serial or machine.storage.boot_method:
        return None
    if machine.status is not Status.READY or not context.managed or history.remaining_steps:
        return None
    if held := statuses.handle(context):
        return held
    unknown, stage = "MAAS does not know whether it boots by UEFI", context.policy.stage
    if stage and not issubclass(actions.Commission, stage.writes):
        return Done(Outcome.FAILED, unknown, "Run `maasflow deploy --until ready` first.")
    if sum(write.is_a(actions.Commission) for write in history.completed) >= _MAX_TRIES:
        return Done(Outcome.FAILED, f"{unknown}, though it was asked to commission it again", POWER.check)
    return Act(
        replace(
            record.commissioning(context, machine),
            keep_storage=bool(storage.not_in_pillar(spec, machine)),
            # MAAS keeps the results of the tests that the first commissioning ran.
            scripts=replace(scripts.for_commissioning(context, with_tests=False), tests=()),
            purpose="so that MAAS learns whether it boots by UEFI",
        )
    )


PHASE = Phase("uefi", _next, PAST_READY)
