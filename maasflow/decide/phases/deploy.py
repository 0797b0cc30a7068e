"""The deploy phase: complete when the machine is Deployed."""

from maasflow.decide import images, statuses, steps
from maasflow.decide.config_changes import MAX_ROUNDS, config_changes
from maasflow.decide.context import MachineContext
from maasflow.decide.phases import Phase
from maasflow.model import actions
from maasflow.model.decision import Act, Decision, Done
from maasflow.model.history import Budget
from maasflow.model.observed import Machine
from maasflow.model.policy import Mode
from maasflow.model.result import Outcome
from maasflow.model.status import BEFORE_READY, Status


def _next(context: MachineContext) -> Decision | None:
    machine = context.machine
    if context.at_goal:
        return check_deployed_config(context, machine)
    if held := statuses.handle(context):
        return held
    return Act(actions.Allocate()) if machine.status is Status.READY else _deploy(context, machine)


def _deploy(context: MachineContext, machine: Machine) -> Decision:
    """A claim may predate a change to the pillar or to the machine, and only a Ready machine can be configured."""
    changes = config_changes(context, machine)
    if not isinstance(changes, Act):
        return changes or Act(images.deployment(context))
    if context.history.times_in(Status.ALLOCATED) > MAX_ROUNDS:
        return Done(Outcome.FAILED, "its network or storage differs each time that it is claimed", "Run again.")
    maas = context.policy.maas
    objection = None if maas.is_admin else f"{maas.user} may not change them"
    if objection := objection or steps.objection(actions.Release, context, machine):
        reason = f"claimed with another network or storage than the pillar's; {objection}"
        return Done(Outcome.BLOCKED, reason, "Release it with `maasflow release`, and run again.")
    return Act(actions.Release())


def check_deployed_config(context: MachineContext, machine: Machine) -> Done | None:
    """Fail a machine that somebody else deployed before it had the pillar's network and storage."""
    history = context.history
    by_another = machine.status is Status.DEPLOYED and history.touched and not history.has_completed(actions.Deploy)
    if not (context.policy.deploys and by_another and config_changes(context, machine)):
        return None
    reason = "Deployed by somebody else during the run, with another network or storage than the pillar's"
    return Done(Outcome.FAILED, reason, "`maasflow plan` shows what differs, and `deploy --reimage` ends that.")


_STATUSES = frozenset(Status) - BEFORE_READY - {Status.READY}
PHASE = Phase("deploy", _next, frozenset(Mode) - {Mode.RELEASE}, Budget.TO_DEPLOYED, _STATUSES)
