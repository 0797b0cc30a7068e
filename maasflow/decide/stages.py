"""The formula's partial runs: each sends only some of `deploy`'s writes."""

from maasflow.decide import reasons, safety
from maasflow.decide.context import MachineContext
from maasflow.model import actions
from maasflow.model.decision import Act, Decision, Done, Wait
from maasflow.model.policy import Stage
from maasflow.model.result import Outcome
from maasflow.model.status import Status

_RECORD = (actions.Update, actions.AddTag)
_CONFIGURE = (*_RECORD, actions.ConfigChange)

#: By name. `ready` is a whole run, with recoveries, whose goal is Ready.
STAGES = {
    "created": Stage(
        "MAAS's inventory", (*_RECORD, actions.Create, actions.Commission), frozenset({None, Status.NEW, Status.READY})
    ),
    "network": Stage("the pillar's network", _CONFIGURE, frozenset({Status.READY})),
    "storage": Stage("the pillar's storage", _CONFIGURE, frozenset({Status.READY})),
    "deploying": Stage(
        "Deploying",
        (*_CONFIGURE, actions.Release, actions.Allocate, actions.Annotate, actions.Deploy),
        frozenset({Status.READY, Status.ALLOCATED}),
    ),
    "ready": None,
}


def within(stage: Stage, context: MachineContext, decision: Decision) -> Decision:
    """The decision, if it belongs to the stage; otherwise the stage is complete."""
    machine, history = safety.named_machine(context.spec, context.observed), context.history
    beyond = isinstance(decision, Act) and not isinstance(decision.action, stage.writes)
    if machine is None:
        if beyond or (isinstance(decision, Act) and None not in stage.statuses):
            return Done(Outcome.FAILED, "MAAS has no such machine", "Apply maas.machines first.")
        return decision
    being_freed = machine.status is Status.RELEASING and history.has_completed(actions.Release)
    if safety.identity_conflict(context) or being_freed or (history.saved and not beyond):
        return decision
    if history.start_error and not history.created_but_not_started and machine.status in stage.statuses:
        return reasons.failed(context, machine, "MAAS could not start it")
    idle = isinstance(decision, Wait) and history.pending is None
    return Done(Outcome.REACHED) if beyond or idle or machine.status not in stage.statuses else decision
