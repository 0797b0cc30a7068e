"""The drain phase: complete when the gate and drain hooks have passed. It begins once the release could go out."""

from dataclasses import replace

from maasflow.decide import annotations, hooks
from maasflow.decide.causes import HOOK
from maasflow.decide.context import MachineContext
from maasflow.decide.phases import Phase, release
from maasflow.model.actions import Deploy
from maasflow.model.decision import Act, Decision, Done
from maasflow.model.hooks import Hook
from maasflow.model.policy import Mode
from maasflow.model.result import Outcome
from maasflow.model.status import Status


def _next(context: MachineContext) -> Decision | None:
    history, machine = context.history, context.observed.machine
    if not (context.policy.upgrade and context.policy.hooks and machine) or history.released_or_deployed:
        return None
    for hook in (Hook.GATE, Hook.DRAIN):
        if hooks.has_failed(context, hook):
            return hooks.step(context, hook)
    if not isinstance(release.PHASE.next(context), Act):
        return None
    if history.hook(Hook.DRAIN) and history.hook(Hook.RESTORE):
        return Done(Outcome.BLOCKED, "not released: it was restored while something else stopped that", "Run again.")
    awaited = annotations.awaited(machine)
    if Hook.RESTORE in awaited:
        return None  # it has been drained since its last upgrade
    # A machine that is unavailable already may be why the gate would not pass.
    gate = None if awaited or history.hook(Hook.DRAIN) else hooks.step(context, Hook.GATE)
    return gate or hooks.step(context, Hook.DRAIN)


def undo(context: MachineContext, end: Done) -> Decision:
    """Before a machine ends with its old system still running, run the restore hook to undo its drain."""
    history, machine = context.history, context.observed.machine
    if not (history.hook(Hook.DRAIN) and machine and machine.status is Status.DEPLOYED):
        return end
    released = history.released_or_deployed and release.check_not_reverted(context, machine) != end
    if released or history.has_completed(Deploy) or machine.owner != context.policy.maas.user:
        return end
    restore = hooks.step(context, Hook.RESTORE)
    if isinstance(restore, Done) and restore.reason != end.reason:
        reason = "; ".join(filter(None, (end.reason, restore.reason)))
        return replace(restore, reason=reason, cause=end.cause or HOOK)
    return restore or end


PHASE = Phase("drain", _next, frozenset({Mode.REIMAGE}))
