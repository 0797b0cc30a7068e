"""Why a machine did not arrive, in MAAS's words, and what to try."""

from __future__ import annotations

from maasflow.decide.causes import REFUSED
from maasflow.decide.context import MachineContext
from maasflow.decide.diagnosis import UNKNOWN, diagnose
from maasflow.model.decision import Done
from maasflow.model.failure import Cause, Failure
from maasflow.model.observed import FailureDetails, Machine
from maasflow.model.result import Outcome
from maasflow.model.status import IN_PROGRESS, Status
from maasflow.model.text import duration

_CHECK_BMC = "Check the BMC's address and credentials, and that a rack controller can reach it."
_ADVICE = {
    Status.NEW: _CHECK_BMC,
    Status.ALLOCATED: _CHECK_BMC,
    Status.FAILED_COMMISSIONING: "Read the failed script's output in MAAS; check PXE boot and the package mirror.",
    Status.FAILED_TESTING: "Read the failed test's output in MAAS; replace the part, or override the test.",
    Status.FAILED_DEPLOYMENT: "Read the installation log in MAAS; check the image, the disks and the package mirror.",
}


def _message(case: MachineContext) -> str:
    machine, pending = case.observed.machine, case.history.pending
    # MAAS blames the BMC in its message even when it was short of addresses, so the reply to our write comes first.
    said = (pending.error if pending else None) or case.history.complaint
    return said or (machine.message if machine and machine.message != machine.status_name else "")


def maas_says(case: MachineContext) -> str:
    """What MAAS holds against the machine's latest try; empty if nothing."""
    scripts = ", ".join(dict.fromkeys(script.name for script in (case.observed.evidence or FailureDetails()).scripts))
    message = _message(case)
    return f"{message} [{scripts}]" if message and scripts else message or (scripts and f"{scripts} failed")


def cause_of(case: MachineContext) -> Cause:
    """The kind of trouble that the machine is in."""
    status = case.observed.machine.status if case.observed.machine else Status.NEW
    if case.history.pending and case.history.pending.refused:
        cause = diagnose(
            Status.READY, _message(case), FailureDetails()
        )  # by the reply alone: the write was never a try
        return REFUSED if cause is UNKNOWN else cause
    return diagnose(status, _message(case), case.observed.evidence or FailureDetails())


def failure(case: MachineContext) -> Failure | None:
    """The record of the try that the evidence in hand is about; None if the machine is merely idle."""
    machine, evidence = case.observed.machine, case.observed.evidence
    if not (machine and evidence) or not (case.has_failed(machine) or machine.status in IN_PROGRESS):
        return None
    script = next(iter(evidence.scripts), None)
    return Failure(
        case.now,
        machine.status_name,
        cause_of(case),
        _message(case),
        script.name if script else None,
        script.last_lines if script else "",
        tuple(" - ".join(filter(None, (event.title, event.text))) for event in evidence.events),
        len(case.history.attempts),
    )


def explained(case: MachineContext, outcome: Outcome, reason: str, advice: str) -> Done:
    """An end with its cause. `advice` serves where the cause is not one that we know."""
    cause = cause_of(case)
    return Done(outcome, reason, advice if cause is UNKNOWN else cause.check, cause)


def _with_words(case: MachineContext, reason: str) -> str:
    words = maas_says(case)
    return f"{reason}; MAAS says: {words}" if words else reason


def failed(case: MachineContext, machine: Machine, why: str, outcome: Outcome = Outcome.FAILED) -> Done:
    """The end for a machine whose try failed, and that gets no further one."""
    advice = _ADVICE.get(machine.status, "Look at the machine's events in MAAS.")
    return explained(case, outcome, _with_words(case, why), advice)


def timed_out(case: MachineContext) -> Done:
    """The end for a machine whose time is up."""
    machine = case.observed.machine
    where = f"still {machine.status_name}" if machine else "still not in MAAS"
    advice = "Give it a longer timeout, or look at its console: it may hang."
    if machine and machine.status is Status.UNKNOWN:
        where += ", a status that maasflow does not know,"
    elif machine and machine.status not in IN_PROGRESS:
        advice = _ADVICE.get(machine.status, "Nothing moved it. `wait` only watches; `maasflow deploy` drives.")
    reason = f"{where} after {duration(case.policy.allowance(case.history))}"
    return explained(case, Outcome.TIMED_OUT, _with_words(case, reason), advice)
