"""The test phase: complete when the tests that could not go with the commissioning have run."""

from maasflow.decide import scripts, statuses
from maasflow.decide.causes import POWER
from maasflow.decide.context import MachineContext
from maasflow.decide.phases import PAST_READY, Phase
from maasflow.model import actions
from maasflow.model.decision import Act, Ask, Decision, Done
from maasflow.model.observed import EventType, Fact
from maasflow.model.result import Outcome
from maasflow.model.status import Status

_MAX_TRIES = 2


def _next(context: MachineContext) -> Decision | None:
    history, observed = context.history, context.observed
    if context.machine.status is not Status.READY or not context.managed or history.remaining_steps:
        return None
    if not (tests := scripts.held_back(context)):
        return None
    if observed.tests_run is None:
        return Ask(Fact.TESTS)
    if not (due := [test for test in tests if test.name not in observed.tests_run]):
        return None
    if observed.log is None:
        return Ask(Fact.LOG)
    if _was_in_service(context):
        return None
    if held := statuses.handle(context):
        return held
    names, stage = ", ".join(test.name for test in due), context.policy.stage
    if stage and not issubclass(actions.Commission, stage.writes):
        return Done(Outcome.FAILED, f"{names} has not run yet", "Run `maasflow deploy --until ready` first.")
    if sum(write.is_a(actions.RunTests) for write in history.completed) >= _MAX_TRIES:
        return Done(Outcome.FAILED, f"MAAS was asked to run {names}, and shows no result", POWER.check)
    return Act(actions.RunTests(scripts.for_testing(context, due)))


def _was_in_service(context: MachineContext) -> bool:
    """Tests belong to a commissioning. A machine that was deployed gets them only after a new one of ours."""
    if context.history.has_completed(actions.Create, actions.Commission):
        return False
    if context.history.erased and context.history.times_in(Status.COMMISSIONING):
        return False  # a reimage has commissioned it, and released it only to erase it
    used = (EventType.DEPLOYED, EventType.RELEASE_ASKED)
    logged = any(entry.kind in used or entry.after is Status.DEPLOYING for entry in context.observed.log or ())
    return logged or context.history.released_or_deployed or bool(context.machine.installation_id)


PHASE = Phase("test", _next, PAST_READY)
