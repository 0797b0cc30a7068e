"""What stands before every write: the safety promises, and the fate of the write before."""

from __future__ import annotations

from maasflow.decide import reasons, safety
from maasflow.decide.causes import REFUSED
from maasflow.decide.context import MachineContext
from maasflow.model.decision import Ask, Done, Wait
from maasflow.model.observed import Fact, Machine
from maasflow.model.result import Outcome
from maasflow.model.status import Status


def guard(case: MachineContext, machine: Machine) -> Ask | Done | None:
    """Every safety promise that comes before any write. The claim is asked last, since that reads the machine too."""
    observed = case.observed
    if veto := safety.bystander(machine, case.policy.site):
        return veto
    if observed.log is None:
        return Ask(Fact.LOG)
    if veto := safety.broken_by_others(machine, observed.log):
        return veto
    given_up = safety.is_forfeit(case, machine) or machine.status is Status.FAILED_DISK_ERASING
    if not given_up and (veto := safety.holds_data(machine, observed.log)):
        return veto
    if case.has_failed(machine) and observed.evidence is None:
        return Ask(Fact.EVIDENCE)
    return claim_guard(case, machine)


def claim_guard(case: MachineContext, machine: Machine) -> Ask | Done | None:
    """Promise 1: whether another tool holds the machine."""
    if safety.may_be_claimed(machine) and case.observed.claim is None:
        return Ask(Fact.CLAIM)
    return safety.foreign_claim(machine, case.observed.claim)


def unconfirmed(case: MachineContext) -> Wait | Done | None:
    """Promise 6: a write that seems not to have landed gets time to show, and is not repeated without limit."""
    pending, retry_at = case.history.pending, case.history.timers.retry_at
    if pending is None:
        return None
    if case.now < retry_at:
        return Wait(f"{pending.action} was not confirmed: {pending.error}", retry_at)
    if pending.refused:
        what = pending.action if pending.action in ("create", "update", "deploy") else pending.summary
        return reasons.explained(case, Outcome.FAILED, f"MAAS refused to {what}: {pending.error}", REFUSED.check)
    return None
