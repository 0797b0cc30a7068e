"""The verify phase: complete when the verify and restore hooks have passed, and MAAS says so."""

from maasflow.decide import annotations, hooks, safety
from maasflow.decide.context import MachineContext
from maasflow.decide.guard import pending_write_decision
from maasflow.decide.phases import Phase
from maasflow.model.actions import Deploy
from maasflow.model.decision import Decision
from maasflow.model.hooks import Hook
from maasflow.model.policy import Mode


def _next(context: MachineContext) -> Decision | None:
    policy, history, machine = context.policy, context.history, context.machine
    if policy.hooks is None or not (context.at_goal and policy.deploys):
        return None
    awaited = annotations.awaited(machine)
    if not (awaited or history.has_completed(Deploy) or history.timers.seen_undeployed):
        return None
    given = [hook for hook in annotations.AFTER_DEPLOYMENT if hooks.is_given(context, hook)]
    lacking = hooks.missing(context, (hook for hook in awaited if hook is not Hook.DRAIN)) if policy.upgrade else None
    if (given or lacking) and machine.owner != policy.maas.user:
        return safety.locked_or_foreign(machine, policy.maas)
    if lacking:
        return lacking
    for hook in given:
        if step := hooks.step(context, hook):
            return step
        # Before restore, so that MAAS never shows a machine that is back in service as not yet verified.
        if hook is not given[-1] and (write := annotations.without(machine, [hook])):
            return pending_write_decision(context) or annotations.send(context, write)
    write = annotations.without(machine, [*given, Hook.DRAIN] if policy.upgrade else given)
    return (pending_write_decision(context) or annotations.send(context, write)) if write else None


PHASE = Phase("verify", _next, frozenset({Mode.DEPLOY, Mode.REIMAGE}))
