"""The enrol phase: complete when MAAS has the right record, under the pillar's hostname."""

from maasflow.decide import record, safety
from maasflow.decide.context import MachineContext
from maasflow.decide.guard import guard, pending_write_decision
from maasflow.decide.phases import Phase
from maasflow.model.actions import Step
from maasflow.model.decision import Act, Ask, Decision, Done, Wait
from maasflow.model.observed import Fact, Machine
from maasflow.model.result import Outcome

_DELETED_BEFORE = "If an earlier run deleted it, take it out of the pillar. `maasflow report --list` has that run."


def _next(context: MachineContext) -> Decision | None:
    machine = context.observed.machine
    if _must_search(context):
        return Ask(Fact.MATCHES)
    if conflict := safety.identity_conflict(context):
        return conflict
    if machine is None:
        return _create(context)
    if not safety.is_named(machine, context.spec):
        return _adopt(context, machine)
    return restore_tags(context, machine)


def _must_search(context: MachineContext) -> bool:
    """A server with no MAC in the pillar may be in MAAS under another name. Only an administrator can tell."""
    spec, observed, history = context.spec, context.observed, context.history
    unnamed = spec.known_by_serial and not safety.named_machine(spec, observed)
    return (
        unnamed
        and observed.matches is None
        and context.managed
        and context.policy.maas.is_admin
        and not (observed.machine is None and history.system_id)
    )


def _create(context: MachineContext) -> Decision:
    spec, history = context.spec, context.history
    if held := pending_write_decision(context):
        return held
    if history.remaining_steps[:1] == (Step.CREATE,):
        return Act(record.creation(context), Step.CREATE)
    if history.system_id:
        return Done(Outcome.FAILED, "somebody deleted it from MAAS during the run", "Run `maasflow deploy` again.")
    if not context.managed:
        if context.now < context.grace_ends:
            return Wait("not in MAAS", context.grace_ends)
        advice = _DELETED_BEFORE if context.policy.deletes else "Only `maasflow deploy` creates machines."
        return Done(Outcome.FAILED, "MAAS has no such machine", advice)
    if not (spec.macs or spec.created_from_bmc):
        reason = "MAAS has no such machine, and the pillar has no MAC to create it with"
        return Done(Outcome.FAILED, reason, "Give it pxe_interface_mac in the pillar, or serial and IPMI power.")
    return safety.may_not_create(context) or Act(record.creation(context))


def _adopt(context: MachineContext, machine: Machine) -> Decision:
    """Rename a machine that has the pillar's MAC, serial or BMC under another name. Usually it enlisted itself."""
    if veto := safety.not_for_adoption(context, machine):
        return veto
    if not context.managed:
        return Done(Outcome.FAILED, f"MAAS knows this machine as {machine.hostname}", "`maasflow deploy` renames it.")
    if held := safety.still_enlisting(machine) or guard(context, machine) or pending_write_decision(context):
        return held
    rename = record.next_update(context, machine)
    return rename or Done(Outcome.FAILED, f"MAAS still calls it {machine.hostname} after a rename")


def restore_tags(context: MachineContext, machine: Machine) -> Decision | None:
    """Restore a recreated machine's tags at once, so that they survive whatever happens to it next."""
    saved = context.history.saved
    write = record.missing_tag(context, machine, saved.tags) if saved else None
    if write is None or safety.protected_reason(machine, context.policy.maas):
        return None
    return guard(context, machine) or pending_write_decision(context) or Act(write)


PHASE = Phase("enrol", _next)
