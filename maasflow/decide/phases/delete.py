"""The delete phase: complete when MAAS no longer has the record. It begins once the release phase has its proof."""

from maasflow.decide import preflight, retained_data, safety
from maasflow.decide.context import MachineContext
from maasflow.decide.guard import claim_guard, pending_write_decision
from maasflow.decide.phases import Phase
from maasflow.model.actions import Delete
from maasflow.model.decision import Act, Ask, Decision, Done
from maasflow.model.observed import Fact, Machine
from maasflow.model.policy import Mode
from maasflow.model.result import Outcome
from maasflow.model.status import BEFORE_READY, IN_PROGRESS, Status

_FREE = (BEFORE_READY - IN_PROGRESS) | {Status.READY}


def _next(context: MachineContext) -> Decision | None:
    history, machine = context.history, context.observed.machine
    if not context.policy.deletes:
        return None
    if history.deleted:
        # Another record under this name is not the one that was confirmed, and is left alone.
        remains = machine and Delete(retires=machine.system_id).record in history.completed
        return (
            Done(Outcome.FAILED, "MAAS still has it after the deletion", "Run again.")
            if remains
            else Done(Outcome.REACHED)
        )
    if machine is None or not safety.is_named(machine, context.spec) or safety.identity_conflict(context):
        return None
    if machine.status not in _FREE:
        return None
    return _hold(context, machine) or Act(Delete(retires=machine.system_id))


def _hold(context: MachineContext, machine: Machine) -> Decision | None:
    history, log, loss = context.history, context.observed.log, context.confirmed_loss
    if veto := safety.protected_reason(machine, context.policy.maas) or preflight.not_deletable(context):
        return veto
    if log is None:
        return Ask(Fact.LOG)
    if loss is None or loss.system_id != machine.system_id:
        return Done(Outcome.BLOCKED, f"{machine.status_name}; deleting it was not confirmed", "Run again.")
    if (context.policy.erases or history.erasing_since is not None) and not history.erased:
        reason = f"{machine.status_name}, and not deleted: MAAS's events show no finished erasure"
        return Done(Outcome.FAILED, reason, "Its disks may still hold their data. Run again with --erase.")
    return (
        claim_guard(context, machine)
        or safety.used_since_confirmation(context, machine)
        or retained_data.holds_data(machine, log)
        or pending_write_decision(context)
    )


PHASE = Phase("delete", _next, frozenset({Mode.RELEASE}))
