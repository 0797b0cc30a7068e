"""What each status calls for before a phase may write to the machine: a wait, a recipe, or an outcome."""

from collections.abc import Callable

from maasflow.decide import recipes, record, safety
from maasflow.decide.context import MachineContext
from maasflow.decide.guard import guard, pending_write_decision
from maasflow.model import actions
from maasflow.model.actions import Step
from maasflow.model.decision import Act, Decision, Done, Wait
from maasflow.model.observed import Claim, Machine
from maasflow.model.result import Outcome
from maasflow.model.status import IN_PROGRESS, MAY_STALL, Status

Handler = Callable[[MachineContext, Machine], Decision | None]


def handle(context: MachineContext) -> Decision | None:
    """The decision that the machine's status calls for. None if it is idle, and its phase may send the next write."""
    machine = context.machine
    if machine.status not in IN_PROGRESS:
        if held := _watch(context, machine) or guard(context, machine) or pending_write_decision(context):
            return held
        if context.history.remaining_steps:
            return _after_settings(context, machine, recipes.next_step(context, machine))
    return HANDLERS[machine.status](context, machine)


def _watch(context: MachineContext, machine: Machine) -> Wait | None:
    """Wait while somebody else may still move the machine, or while a try that we have just started may show."""
    ours, history = not safety.protected_reason(machine, context.policy.maas), context.history
    if context.managed:
        starting = history.started_try_from(machine.status) and not history.remaining_steps
        return Wait("", context.grace_ends) if ours and starting and context.now < context.grace_ends else None
    if machine.status in MAY_STALL:
        if context.now < min(context.grace_ends, context.policy.deadline(history)):
            return Wait("", context.grace_ends)
        return Wait() if ours and not (context.may_recover and context.has_failed(machine)) else None
    return Wait() if ours and machine.status is Status.READY else None


def _new(context: MachineContext, machine: Machine) -> Decision | None:
    untried = context.managed and not context.history.started_try_from(Status.NEW)
    return None if untried else _stalled(context, machine)


def _ready(context: MachineContext, machine: Machine) -> Done | None:
    if context.history.has_completed(actions.Allocate, actions.Deploy):
        return Done(Outcome.FAILED, "somebody released it during the run", "Ask them why, then run again.")
    return None


def _allocated(context: MachineContext, machine: Machine) -> Decision | None:
    history = context.history
    ours = context.observed.claim is Claim.OURS or history.has_completed(actions.Abort)
    untried = context.managed and ours and context.policy.deploys and not history.has_completed(actions.Deploy)
    return None if untried else _stalled(context, machine)


def _stalled(context: MachineContext, machine: Machine) -> Decision:
    return _recover(context, machine) if context.has_failed(machine) else Wait("", context.grace_ends)


def _recover(context: MachineContext, machine: Machine) -> Decision:
    return _after_settings(context, machine, recipes.recover(context, machine))


def _after_settings(context: MachineContext, machine: Machine, start: Decision) -> Decision:
    """The pillar's settings go to the old record before a recipe: after a delete, a refusal comes too late."""
    if not isinstance(start, Act):
        return start
    steps = start.starts.steps if start.starts else (Step.DELETE,) if start.step is Step.DELETE else ()
    if Step.DELETE in steps or (context.policy.provisions and Step.COMMISSION in steps):
        return record.next_update(context, machine, commissions=Step.DELETE not in steps) or start
    return start


def _in_progress(context: MachineContext, machine: Machine) -> Decision:
    """Leave the machine to MAAS, unless it hangs and a recipe is for that."""
    step_due = context.history.remaining_steps and machine.status in context.history.next_step_statuses
    if not step_due and not context.has_failed(machine):
        return Wait("", context.hangs_at(machine))
    if held := guard(context, machine) or pending_write_decision(context):
        return Wait() if isinstance(held, Done) else held
    return recipes.next_step(context, machine) if step_due else recipes.recover_stuck(context, machine)


def _deploying(context: MachineContext, machine: Machine) -> Decision:
    """A deployment does not start while the workflow of one that MAAS undid is alive. Only an abort stops that."""
    if context.history.stale_workflow and context.history.has_completed(actions.Deploy):
        held = guard(context, machine) or pending_write_decision(context)
        if not isinstance(held, Done):
            return held or Act(actions.Abort())
    return _in_progress(context, machine)


def _protected(context: MachineContext, machine: Machine) -> Decision:
    return safety.protected_reason(machine, context.policy.maas) or _recover(context, machine)


def _unknown(context: MachineContext, machine: Machine) -> Wait:
    return Wait("a status that maasflow does not know")


HANDLERS: dict[Status, Handler] = {
    Status.NEW: _new,
    Status.COMMISSIONING: _in_progress,
    Status.FAILED_COMMISSIONING: _recover,
    Status.TESTING: _in_progress,
    Status.FAILED_TESTING: _recover,
    Status.READY: _ready,
    Status.ALLOCATED: _allocated,
    Status.DEPLOYING: _deploying,
    Status.FAILED_DEPLOYMENT: _recover,
    Status.DEPLOYED: _protected,
    Status.RELEASING: _in_progress,
    Status.FAILED_RELEASING: _recover,
    Status.DISK_ERASING: _in_progress,
    Status.FAILED_DISK_ERASING: _recover,
    Status.BROKEN: recipes.finish_broken,
    Status.ENTERING_RESCUE_MODE: _in_progress,
    Status.FAILED_ENTERING_RESCUE_MODE: _protected,
    Status.RESCUE_MODE: _protected,
    Status.EXITING_RESCUE_MODE: _in_progress,
    Status.FAILED_EXITING_RESCUE_MODE: _protected,
    Status.MISSING: _recover,
    Status.RESERVED: _recover,
    Status.RETIRED: _recover,
    Status.UNKNOWN: _unknown,
}
