"""Why a machine did not reach its goal, in MAAS's words, and what to try."""

from maasflow.decide.causes import BMC_PASSWORD, BMC_UNREACHABLE, POWER, REFUSED
from maasflow.decide.context import MachineContext
from maasflow.decide.diagnosis import MARKED_FAILED, UNKNOWN, diagnose, until_failure
from maasflow.model.decision import Done
from maasflow.model.failure import Cause, Failure
from maasflow.model.observed import FailureDetails, Machine
from maasflow.model.result import Outcome
from maasflow.model.status import IN_PROGRESS, Status
from maasflow.model.text import duration

_EVENTS_KEPT = 40
# MAAS reaches these only by marking the machine failed, so its `error_description` is about this try.
_DESCRIBED = frozenset({Status.FAILED_DEPLOYMENT, Status.FAILED_RELEASING, Status.FAILED_DISK_ERASING})
_BMC_CAUSES = frozenset(cause.key for cause in (BMC_UNREACHABLE, BMC_PASSWORD, POWER))
_STATUS_NAMES = frozenset(status.value for status in Status)  # as a message, one is stale or says nothing new
_CHECK_BMC = "Check the BMC's address and credentials, and that a rack controller can reach it."
_ADVICE = {
    Status.NEW: _CHECK_BMC,
    Status.ALLOCATED: _CHECK_BMC,
    Status.FAILED_COMMISSIONING: "Read the failed script's output in MAAS; check PXE boot and the package mirror.",
    Status.FAILED_TESTING: "Read the failed test's output in MAAS; replace the part, or override the test.",
    Status.FAILED_DEPLOYMENT: "Read the installation log in MAAS; check the image, the disks and the package mirror.",
}


def _message(context: MachineContext) -> str:
    machine, pending = context.observed.machine, context.history.pending
    # MAAS blames the BMC in its message even when it was short of addresses, so the reply to our write comes first.
    said = (pending.error if pending else None) or context.history.start_error
    if said or machine is None:
        return said or ""
    # The status message is only the latest event, which may be from before the try or after its failure.
    events = until_failure((context.observed.details or FailureDetails()).events)
    if marked := next((entry for entry in events if entry.title == MARKED_FAILED and entry.text), None):
        return f"{marked.title} - {marked.text}"
    if machine.status in _DESCRIBED and machine.error_description:
        return machine.error_description
    return "" if machine.message in _STATUS_NAMES else machine.message


def _deploying_for(context: MachineContext) -> float | None:
    """The seconds that the latest deployment was seen to last; None if the machine was not seen to leave Deploying."""
    spans = context.history.timeline[-2:]
    return spans[1].start - spans[0].start if len(spans) == 2 and spans[0].status == Status.DEPLOYING.value else None


def maas_says(context: MachineContext) -> str:
    """What MAAS says went wrong in the machine's latest try; empty if nothing."""
    scripts = ", ".join(dict.fromkeys(script.name for script in (context.observed.details or FailureDetails()).scripts))
    message = _message(context)
    if message and scripts and cause_of(context).key in _BMC_CAUSES:
        return message  # MAAS fails every script of a machine that it could not switch on
    return f"{message} [{scripts}]" if message and scripts else message or (scripts and f"{scripts} failed")


def cause_of(context: MachineContext) -> Cause:
    """The cause of the machine's failure."""
    status = context.observed.machine.status if context.observed.machine else Status.NEW
    if context.history.pending and context.history.pending.refused:
        # By the reply alone: the write was never a try.
        cause = diagnose(Status.READY, _message(context), FailureDetails())
        return REFUSED if cause is UNKNOWN else cause
    return diagnose(status, _message(context), context.observed.details or FailureDetails(), _deploying_for(context))


def failure(context: MachineContext) -> Failure | None:
    """The record of the try that the failure details are about; None if the machine is merely idle."""
    machine, details = context.observed.machine, context.observed.details
    if not (machine and details) or not (context.has_failed(machine) or machine.status in IN_PROGRESS):
        return None
    # MAAS also fails the scripts that never ran, so the one with output is the one to show.
    script = min(details.scripts, key=lambda each: not each.last_lines, default=None)
    events = until_failure(details.events)[-_EVENTS_KEPT:]
    return Failure(
        context.now,
        machine.status_name,
        cause_of(context),
        _message(context),
        script.name if script else None,
        (script.error_lines or script.last_lines) if script else "",
        tuple(" - ".join(filter(None, (event.title, event.text))) for event in events),
        len(context.history.attempts),
        bool(script and script.error_lines),
    )


def explained(context: MachineContext, outcome: Outcome, reason: str, advice: str) -> Done:
    """An outcome with its cause. `advice` serves where the cause is not one that we know."""
    cause = cause_of(context)
    return Done(outcome, reason, advice if cause is UNKNOWN else cause.check, cause)


def _with_words(context: MachineContext, reason: str) -> str:
    words = maas_says(context)
    return f"{reason}; MAAS says: {words}" if words else reason


def failed(context: MachineContext, machine: Machine, why: str, outcome: Outcome = Outcome.FAILED) -> Done:
    """The outcome of a machine whose try failed, and that gets no further one."""
    advice = _ADVICE.get(machine.status, "Look at the machine's events in MAAS.")
    return explained(context, outcome, _with_words(context, why), advice)


def timed_out(context: MachineContext) -> Done:
    """The outcome of a machine whose time is up."""
    machine = context.observed.machine
    where = f"still {machine.status_name}" if machine else "still not in MAAS"
    advice = "Give it a longer timeout, or look at its console: it may hang."
    if machine and machine.status is Status.UNKNOWN:
        where += ", a status that maasflow does not know,"
    elif machine and machine.status not in IN_PROGRESS:
        advice = _ADVICE.get(machine.status, "Nothing moved it. `wait` only watches; `maasflow deploy` moves machines.")
    reason = f"{where} after {duration(context.policy.phase_timeout(context.history))}"
    return explained(context, Outcome.TIMED_OUT, _with_words(context, reason), advice)
