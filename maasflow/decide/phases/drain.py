"""The drain phase: complete when the gate and drain hooks have passed. It begins once the release could go out."""

from dataclasses import replace

from maasflow.decide import annotations, hooks, safety, steps, upgrade
from maasflow.decide.causes import HOOK
from maasflow.decide.config_changes import MAX_ROUNDS
from maasflow.decide.context import MachineContext
from maasflow.decide.guard import pending_write_decision
from maasflow.decide.phases import Phase, release
from maasflow.model.actions import Deploy
from maasflow.model.decision import Act, Decision, Done, Wait
from maasflow.model.hooks import Hook
from maasflow.model.observed import Machine
from maasflow.model.policy import Mode
from maasflow.model.result import Outcome
from maasflow.model.status import Status


def _next(context: MachineContext) -> Decision | None:
    history, machine = context.history, context.observed.machine
    if history.ending:
        return history.ending
    if not (context.policy.upgrade and context.policy.hooks and machine) or history.released_or_deployed:
        return None
    for hook in (Hook.GATE, Hook.DRAIN):
        if hooks.has_failed(context, hook):
            return hooks.step(context, hook)
    awaited = annotations.awaited(machine)
    # The release makes MAAS forget these.
    lacking = hooks.missing(context, (hook for hook in awaited if hook in annotations.AROUND_RELEASE))
    if lacking and not upgrade.keeps(context, machine):
        return safety.locked_or_foreign(machine, context.policy.maas) or lacking
    if not isinstance(release.PHASE.next(context), Act):
        return None
    if _drain_began(context, machine) and history.hook(Hook.RESTORE):
        return Done(Outcome.BLOCKED, "not released: it was restored while something else stopped that", "Run again.")
    if awaited == annotations.AFTER_DEPLOYMENT:
        return None  # still drained. With restore alone awaited, that may have run just before a crash
    # A machine that is drained already may be why the gate would not pass.
    drained = Hook.RESTORE in awaited or _drain_began(context, machine)
    if not drained and (gate := hooks.step(context, Hook.GATE)):
        return gate
    note = annotations.before_drain(context, machine)
    return annotations.send(context, note) if note else hooks.step(context, Hook.DRAIN)


def undo(context: MachineContext, end: Done) -> Decision:
    """Before a machine ends with its old system still running, run the restore hook to undo its drain."""
    history, machine = context.history, context.observed.machine
    if not (machine and machine.status is Status.DEPLOYED and _drain_began(context, machine)):
        return end
    released = history.released_or_deployed and release.check_not_reverted(context, machine) != end
    if released or history.has_completed(Deploy) or machine.owner != context.policy.maas.user:
        return end
    if hooks.has_failed(context, Hook.VERIFY):
        return end
    restore = hooks.step(context, Hook.RESTORE)
    if isinstance(restore, Done) and restore.reason != end.reason:
        reason = "; ".join(filter(None, (end.reason, restore.reason)))
        return replace(restore, reason=reason, cause=end.cause or HOOK)
    return restore or _note_restored(context, machine, end) or end


def _drain_began(context: MachineContext, machine: Machine) -> bool:
    noted = context.policy.upgrade and Hook.DRAIN in annotations.awaited(machine)
    return bool(noted or context.history.hook(Hook.DRAIN))


def _note_restored(context: MachineContext, machine: Machine, end: Done) -> Act | Wait | None:
    """Take the drain off the annotation. If MAAS will not have that, the machine keeps its slot."""
    history, write = context.history, annotations.without(machine, annotations.AROUND_RELEASE)
    if not (write and hooks.has_passed(history, Hook.RESTORE)) or steps.refusal(context, write):
        return None
    pending = history.pending if history.ending else None
    if pending and pending.tries >= MAX_ROUNDS:
        return None
    step = (pending_write_decision(context) if pending else None) or annotations.send(context, write)
    return None if isinstance(step, Done) else replace(step, ending=end) if isinstance(step, Act) else step


PHASE = Phase("drain", _next, frozenset({Mode.REIMAGE}))
