"""The fio-tags phase: complete when only the disks of a fio step that is due have its tag.

MAAS lets a disk's tags change only in Ready. So the tag stays while fio runs, and is removed when any run next finds
the machine Ready. That needs no journal.
"""

from maasflow.decide import recipes
from maasflow.decide.config_changes import MAX_ROUNDS
from maasflow.decide.context import MachineContext
from maasflow.decide.guard import guard, pending_write_decision
from maasflow.decide.phases import Phase
from maasflow.decide.storage.fio import tag_changes
from maasflow.model.actions import RunFio, Step
from maasflow.model.decision import Act, Decision, Done
from maasflow.model.result import Outcome
from maasflow.model.status import Status
from maasflow.model.storage_actions import FIO_TAG, UntagDisk


def _next(context: MachineContext) -> Decision | None:
    machine = context.machine
    if machine.status is not Status.READY:
        return None
    wanted = _disks_to_tag(context)
    writes = tag_changes(machine.storage, wanted)
    if not writes or not (wanted or _may_untag(context)):
        return None
    if held := guard(context, machine):
        return held if wanted or not isinstance(held, Done) else None  # a stale tag alone blocks no machine
    if context.history.completed.count(writes[0].record) >= MAX_ROUNDS:
        reason = f'MAAS accepts "{writes[0].summary}", but the tags of the disk do not change'
        return Done(Outcome.FAILED, reason, "Look at the disk's tags on the machine's page in MAAS.")
    return pending_write_decision(context) or Act(writes[0], then=writes[1:])


def _disks_to_tag(context: MachineContext) -> tuple[str, ...]:
    due = context.history.remaining_steps[:1] == (Step.FIO,) and recipes.next_step(context, context.machine)
    write = due.action if isinstance(due, Act) else None
    return write.disks if isinstance(write, RunFio) and write.choice == FIO_TAG else ()


def _may_untag(context: MachineContext) -> bool:
    """A wait without attempts sends no write, and a stage sends only its own."""
    policy = context.policy
    writes = context.managed or (context.may_recover and context.at_goal)
    return writes and policy.maas.is_admin and (policy.stage is None or issubclass(UntagDisk, policy.stage.writes))


PHASE = Phase("fio-tags", _next)
