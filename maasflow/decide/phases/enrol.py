"""The enrol phase: complete when MAAS has the right record, under the pillar's hostname."""

from maasflow.decide import record, safety
from maasflow.decide.context import MachineContext
from maasflow.decide.guard import guard, pending_write_decision
from maasflow.decide.phases import Phase
from maasflow.model.actions import Step
from maasflow.model.decision import Act, Decision, Done, Wait
from maasflow.model.observed import Machine
from maasflow.model.result import Outcome


def _next(context: MachineContext) -> Decision | None:
    machine = context.observed.machine
    if conflict := safety.identity_conflict(context):
        return conflict
    if machine is None:
        return _create(context)
    if not safety.is_named(machine, context.spec):
        return _adopt(context, machine)
    return _restore_tags(context, machine)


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
        return Done(Outcome.FAILED, "MAAS has no such machine", "Only `maasflow deploy` creates machines.")
    if not spec.macs:
        reason = "MAAS has no such machine, and the pillar has no MAC to create it with"
        return Done(Outcome.FAILED, reason, "Add pxe_interface_mac to it in the pillar.")
    return safety.may_not_create(context) or Act(record.creation(context))


def _adopt(context: MachineContext, machine: Machine) -> Decision:
    """Rename a machine that has the pillar's MAC under another name. Usually it has enlisted itself."""
    if veto := safety.not_for_adoption(context, machine):
        return veto
    if not context.managed:
        return Done(Outcome.FAILED, f"MAAS knows this machine as {machine.hostname}", "`maasflow deploy` renames it.")
    if held := safety.still_enlisting(machine) or guard(context, machine) or pending_write_decision(context):
        return held
    rename = record.next_update(context, machine)
    return rename or Done(Outcome.FAILED, f"MAAS still calls it {machine.hostname} after a rename")


def _restore_tags(context: MachineContext, machine: Machine) -> Decision | None:
    """Restore a recreated machine's tags at once, so that they survive whatever happens to it next."""
    saved = context.history.saved
    write = record.missing_tag(context, machine, saved.tags) if saved else None
    if write is None or safety.protected_reason(machine, context.policy.maas):
        return None
    return guard(context, machine) or pending_write_decision(context) or Act(write)


PHASE = Phase("enrol", _next)
