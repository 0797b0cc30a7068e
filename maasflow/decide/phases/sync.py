"""The sync phase: complete when the record shows the pillar's tags, zone, pool, description and power settings."""

from maasflow.decide import safety, settings
from maasflow.decide.causes import REFUSED
from maasflow.decide.context import MachineContext
from maasflow.decide.guard import pending_write_decision
from maasflow.decide.phases import Phase
from maasflow.model.actions import AddTag, Update
from maasflow.model.decision import Act, Ask, Decision, Done
from maasflow.model.observed import Fact, Machine
from maasflow.model.policy import Mode
from maasflow.model.result import Outcome

#: MAAS can save an old copy of a record over a write, so one that does not show is sent once more.
_MAX_SENDS = 2


def _next(context: MachineContext) -> Decision:
    spec, observed, policy = context.spec, context.observed, context.policy
    if conflict := safety.identity_conflict(context):
        return conflict
    machine = observed.machine
    if machine is None:
        return Done(Outcome.FAILED, "MAAS has no such machine", "Only `maasflow deploy` creates machines.")
    if not safety.is_named(machine, spec):
        return Done(Outcome.FAILED, f"MAAS knows this machine as {machine.hostname}", "`sync` renames nothing.")
    if spec.power and observed.power is None and policy.maas.is_admin:
        return Ask(Fact.POWER)
    due = writes(context)
    if due and (veto := _veto(context, machine)):
        return veto
    # This also reads the record, which is the proof of a write.
    if (due or context.history.touched) and observed.claim is None:
        return Ask(Fact.CLAIM)
    if not due:
        return Done(Outcome.REACHED)
    held = safety.foreign_claim(machine, observed.claim) or pending_write_decision(context)
    return held or _send_next(context, due)


def writes(context: MachineContext) -> list[Update | AddTag]:
    """Every write that the machine still needs."""
    assert context.policy.sync is not None
    return settings.writes(context.spec, context.machine, context.observed.power, context.policy.sync.credentials)


def _veto(context: MachineContext, machine: Machine) -> Done | None:
    maas, wanted, held = context.policy.maas, context.spec.power, context.observed.power
    assert context.policy.sync is not None
    if veto := safety.locked_or_foreign(machine, maas):
        return veto
    if not maas.is_admin:
        reason = f"{maas.user} may neither change its settings nor read its power settings"
        return Done(Outcome.BLOCKED, reason, safety.USE_ADMIN_KEY)
    objection = wanted and held and settings.power_objection(wanted, machine, held, context.policy.sync.credentials)
    return Done(Outcome.BLOCKED, objection, "Check its power_parameters in the pillar.") if objection else None


def _send_next(context: MachineContext, due: list[Update | AddTag]) -> Act | Done:
    if write := next((each for each in due if context.history.completed.count(each.record) < _MAX_SENDS), None):
        return Act(write)
    reason = "MAAS's record still differs after: " + "; ".join(each.summary for each in due)
    advice = "MAAS alone places a tag that has a definition. Otherwise, write the value as MAAS shows it."
    return Done(Outcome.FAILED, reason, advice, REFUSED)


PHASE = Phase("sync", _next, frozenset({Mode.SYNC}))
