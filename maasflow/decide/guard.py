"""The checks before every write: the safety rules with the facts that they need, and any unconfirmed write."""

from maasflow.decide import reasons, retained_data, safety
from maasflow.decide.causes import POWER, REFUSED
from maasflow.decide.context import MachineContext
from maasflow.decide.unconfirmed import without_undone
from maasflow.model.actions import Create, Deploy, Update
from maasflow.model.decision import Ask, Done, Wait
from maasflow.model.observed import Fact, Machine
from maasflow.model.result import Outcome
from maasflow.model.status import Status


def guard(context: MachineContext, machine: Machine) -> Ask | Done | None:
    """Read what the safety rules need, and apply them. The claim comes last: it reads the machine too."""
    observed = context.observed
    if veto := safety.protected_reason(machine, context.policy.maas):
        return veto
    if observed.log is None:
        return Ask(Fact.LOG)
    marks = without_undone(observed.log, machine) if context.history.rewinds else observed.log
    if veto := safety.broken_by_others(machine, marks):
        return veto
    may_lose_data = safety.release_confirmed(context, machine) or machine.status is Status.FAILED_DISK_ERASING
    if not may_lose_data and (veto := retained_data.holds_data(machine, observed.log)):
        return veto
    if context.has_failed(machine) and observed.details is None:
        return Ask(Fact.DETAILS)
    return claim_guard(context, machine)


def claim_guard(context: MachineContext, machine: Machine) -> Ask | Done | None:
    """Ask which tool holds the machine, and block if it is another one."""
    if safety.may_be_claimed(machine) and context.observed.claim is None:
        return Ask(Fact.CLAIM)
    return safety.foreign_claim(machine, context.observed.claim)


def pending_write_decision(context: MachineContext) -> Wait | Done | None:
    """Give an unconfirmed write time to show before it is repeated, and fail the machine if MAAS refused it."""
    pending, retry_at = context.history.pending, context.history.timers.retry_at
    if pending is None:
        return None
    if context.now < retry_at:
        return Wait(f"{pending.write.action} was not confirmed: {pending.error}", retry_at)
    if pending.refused and context.history.power_failed:
        reason = f"MAAS could not reach its BMC, and undid the {pending.write.action}: {pending.error}"
        return Done(Outcome.FAILED, reason, POWER.check, POWER)
    if pending.refused:
        what = pending.write.action if pending.write.is_a(Create, Update, Deploy) else pending.summary
        return reasons.explained(context, Outcome.FAILED, f"MAAS refused to {what}: {pending.error}", REFUSED.check)
    return None
