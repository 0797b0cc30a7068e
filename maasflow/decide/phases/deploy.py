"""The deploy phase: complete when the machine is Deployed, by us and as the pillar says."""

from itertools import takewhile

from maasflow.decide import annotations, drift, hooks, images, record, statuses, steps
from maasflow.decide.config_changes import MAX_ROUNDS, config_changes
from maasflow.decide.context import MachineContext
from maasflow.decide.phases import PAST_READY, Phase
from maasflow.model import actions
from maasflow.model.decision import Act, Ask, Decision, Done
from maasflow.model.history import Budget, History
from maasflow.model.observed import Claim, Fact, Machine
from maasflow.model.result import Outcome
from maasflow.model.status import BEFORE_READY, Status

_REIMAGE = "If that can go: maasflow deploy --reimage."
_DRAINED = "an upgrade has drained it, and it still awaits its restore hook. Run that upgrade again, with its hooks."


def _next(context: MachineContext) -> Decision | None:
    machine = context.machine
    if context.at_goal:
        return check_deployment(context, machine)
    if held := statuses.handle(context):
        return held
    if context.policy.until_ready:
        return Done(Outcome.REACHED)
    return Act(actions.Allocate()) if machine.status is Status.READY else _deploy(context, machine)


def _deploy(context: MachineContext, machine: Machine) -> Decision:
    """A claim may predate a change to the pillar or to the machine, and only a Ready machine can be configured."""
    changes = config_changes(context, machine)
    if not isinstance(changes, Act):
        note = annotations.before_deployment(context, machine)
        settings = None if context.history.has_completed(actions.Allocate) else record.next_write(context, machine)
        deployment = Act(images.deployment(context), warning=_DRAINED if hooks.is_restore_due(context.history) else "")
        return changes or settings or (annotations.send(context, note) if note else deployment)
    if context.history.times_in(Status.ALLOCATED) > MAX_ROUNDS:
        return Done(Outcome.FAILED, "its network or storage differs each time that it is claimed", "Run again.")
    maas = context.policy.maas
    objection = None if maas.is_admin else f"{maas.user} may not change them"
    if objection := objection or steps.objection(actions.Release, context, machine):
        reason = f"claimed with another network or storage than the pillar's; {objection}"
        return Done(Outcome.BLOCKED, reason, "Release it with `maasflow release`, and run again.")
    return Act(actions.Release())


def check_deployment(context: MachineContext, machine: Machine) -> Ask | Done | None:
    """A machine that this run set out to deploy is done only if the deployment is ours, and is what the pillar says."""
    policy, history = context.policy, context.history
    if not (
        policy.provisions and policy.deploys and (_has_deployed_or_tried(history) or history.timers.seen_undeployed)
    ):
        return None
    if machine.owner not in (None, policy.maas.user):
        return Done(Outcome.BLOCKED, f"{machine.owner} took and deployed it", f"Ask {machine.owner} to release it.")
    if not (differences := drift.differences(context, machine)):
        return _not_ours(context)
    who = "" if history.has_completed(actions.Deploy) else " by somebody else"
    reason = f"Deployed{who} with another {' and '.join(differences)} than the pillar's"
    again = "another `upgrade`" if policy.upgrade else "`deploy --reimage`"
    return Done(Outcome.FAILED, reason, f"`maasflow plan` shows what differs, and {again} ends that.")


def _has_deployed_or_tried(history: History) -> bool:
    """A machine that was only drained, or only verified, was Deployed before this run."""
    return bool(history.attempts) or not history.only_annotated


def _not_ours(context: MachineContext) -> Ask | Done | None:
    history, claim = context.history, context.observed.claim
    asked = images.deployment(context).options
    if history.has_completed(actions.Deploy) and actions.IN_MEMORY in set(context.machine.deploy_options) - set(asked):
        return Done(Outcome.BLOCKED, "Deployed to memory, which we did not ask for", _REIMAGE)
    if _followed_our_deployment(history, context.machine):
        return None
    if claim is None:
        return Ask(Fact.CLAIM)
    # One that was Deploying when the run began may be the formula's, which sets no agent name.
    ours = claim is Claim.OURS or (claim is Claim.NONE and not (history.touched or history.timers.seen_idle))
    # An administrator can deploy a machine that we have claimed, and the claim stays ours.
    claimed = history.has_completed(actions.Allocate) or history.times_in(Status.ALLOCATED)
    ours_to_send = history.released_or_deployed or claimed
    if ours and (history.has_completed(actions.Deploy) or not ours_to_send):
        return None
    who = "another tool" if claim is Claim.OTHER else "somebody else"
    return Done(Outcome.BLOCKED, f"Deployed by {who} during the run", _REIMAGE)


def _followed_our_deployment(history: History, machine: Machine) -> bool:
    """True if the machine was seen to go straight from our write to Deployed, so that its claim need not be read."""
    if machine.installation_id != history.timers.installation_id:
        return False  # a crash or a pause can hide a whole release and deployment
    since = takewhile(lambda span: span.status != Status.ALLOCATED.value, reversed(history.timeline))
    straight = {span.status for span in since} <= {Status.DEPLOYING.value, Status.DEPLOYED.value}
    tries = sum(span.recipe is not None for span in history.timeline) + 1
    return history.has_completed(actions.Deploy) and straight and history.times_in(Status.DEPLOYING) <= tries


_STATUSES = frozenset(Status) - BEFORE_READY - {Status.READY}
PHASE = Phase("deploy", _next, PAST_READY, Budget.TO_DEPLOYED, _STATUSES)
