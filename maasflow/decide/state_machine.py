"""`decide`: the pure function that chooses one machine's next move."""

from maasflow.decide import preflight, reasons, safety, stages, statuses, steps
from maasflow.decide.context import MachineContext
from maasflow.decide.hardware.objection import before_recipe
from maasflow.decide.phases import (
    accept,
    commission,
    configure,
    delete,
    deploy,
    drain,
    enrol,
    fio_tags,
    release,
    sync,
    testing,
    uefi,
    verify,
)
from maasflow.decide.unconfirmed import running_until
from maasflow.model.actions import Annotate, MarkBroken
from maasflow.model.decision import Act, Ask, Decision, Done, RunHook, Wait
from maasflow.model.history import Budget, History
from maasflow.model.observed import Fact, Observation
from maasflow.model.policy import Policy
from maasflow.model.result import Outcome
from maasflow.model.spec import MachineSpec
from maasflow.model.status import Status

#: Every phase, in order. A command has those that name its mode, and the first that is not complete decides.
PHASES = (
    sync.PHASE,
    drain.PHASE,
    release.PHASE,
    delete.PHASE,
    enrol.PHASE,
    fio_tags.PHASE,
    commission.PHASE,
    accept.PHASE,
    uefi.PHASE,
    testing.PHASE,
    configure.PHASE,
    deploy.PHASE,
    verify.PHASE,
)

#: How long past its deadline a machine may take to leave a state in which we must not abandon it.
OVERTIME = 300.0
#: How often a write that restores a machine is sent without a reply, before its timeout applies after all.
MAX_LATE_TRIES = 10


def decide(spec: MachineSpec, observed: Observation, history: History, policy: Policy, now: float) -> Decision:
    """What to do next with one machine. `history` must have been through `on_observed` with this observation."""
    context = MachineContext(spec, observed, history, policy, now)
    decision = _next(context)
    if isinstance(decision, Act):
        restoring = (history.remaining_steps or history.saved) and not decision.action.destructive
        deployed = isinstance(decision.action, Annotate) and context.at_goal
        objections = () if restoring or deployed else preflight.objections(context, layout=decision.action.destructive)
        objection = preflight.combined(before_recipe(context, decision), *objections)
        objection = objection or steps.refusal(context, decision.action)
        decision = objection or safety.bmc_of_another(context, decision.action) or decision
    if policy.stage:
        decision = stages.within(policy.stage, context, decision)
    decision = _within_timeout(context, decision)
    return drain.undo(context, decision) if isinstance(decision, Done) else decision


def budget_in(status: Status) -> Budget | None:
    """The budget of the phase that has this status."""
    return next((phase.budget for phase in PHASES if status in phase.statuses), None)


def _next(context: MachineContext) -> Decision:
    if until := running_until(context.history, context.observed.machine, context.policy.maas.features, context.now):
        return Wait("MAAS is still waiting for its BMC", until)
    for phase in PHASES:
        if context.policy.mode in phase.modes and (decision := phase.next(context)):
            return decision
    return Done(Outcome.REACHED) if context.at_goal else statuses.handle(context) or Wait()


def _within_timeout(context: MachineContext, decision: Decision) -> Decision:
    policy, history, observed = context.policy, context.history, context.observed
    deadline = policy.deadline(history)
    if isinstance(decision, Done | RunHook) or context.now < deadline or _restores(history, decision):
        return decision
    if context.now < deadline + min(OVERTIME, policy.phase_timeout(history)):
        if isinstance(decision, Ask) or is_halfway(history):
            return decision
        if observed.machine and observed.details is None:
            return Ask(Fact.DETAILS)
    return reasons.timed_out(context)


def is_halfway(history: History) -> bool:
    """True if stopping now could leave the machine deleted, without its tags, or marked Broken by us."""
    marking = history.pending is not None and history.pending.write.is_a(MarkBroken)
    broken = bool(history.remaining_steps) and Status.BROKEN in history.next_step_statuses
    # MAAS's stale save can put our mark back, which only a read of the events shows.
    undone = history.timers.status is Status.BROKEN and any(p.status is Status.BROKEN for p in history.checkpoints)
    return history.saved is not None or marking or broken or undone


def _restores(history: History, decision: Decision) -> bool:
    """True if the decision leads back from such a state. It holds however late, unless its write keeps failing."""
    pending = history.pending
    if not is_halfway(history) or (pending and pending.tries >= MAX_LATE_TRIES):
        return False
    if isinstance(decision, Act):
        return not decision.action.destructive
    return isinstance(decision, Ask) or pending is not None
