"""Why a machine did not arrive, in MAAS's words, and what to try."""

from __future__ import annotations

from maasflow.decide.case import Case
from maasflow.model.decision import Done
from maasflow.model.observed import Machine
from maasflow.model.result import Outcome
from maasflow.model.status import MOVING, Status
from maasflow.model.text import duration

_CHECK_BMC = "Check the BMC's address and credentials, and that a rack controller can reach it."
_ADVICE = {
    Status.NEW: _CHECK_BMC,
    Status.ALLOCATED: _CHECK_BMC,
    Status.FAILED_COMMISSIONING: "Read the failed script's output in MAAS; check PXE boot and the package mirror.",
    Status.FAILED_TESTING: "Read the failed test's output in MAAS; replace the part, or override the test.",
    Status.FAILED_DEPLOYMENT: "Read the installation log in MAAS; check the image, the disks and the package mirror.",
}


def maas_says(case: Case) -> str:
    """What MAAS holds against the machine's latest try; empty if nothing."""
    machine, evidence, pending = case.observed.machine, case.observed.evidence, case.history.pending
    # MAAS blames the BMC in its message even when it was short of addresses, so the reply to our write comes first.
    said = (pending.error if pending else None) or case.history.complaint
    if not said and machine and machine.message != machine.status_name:
        said = machine.message
    scripts = ", ".join(dict.fromkeys(script.name for script in evidence.scripts)) if evidence else ""
    return "; ".join(filter(None, (said, scripts and f"{scripts} failed")))


def _with_words(case: Case, reason: str) -> str:
    words = maas_says(case)
    return f"{reason}; MAAS says: {words}" if words else reason


def failed(case: Case, machine: Machine, why: str, outcome: Outcome = Outcome.FAILED) -> Done:
    """The end for a machine whose try failed, and that gets no further one."""
    advice = _ADVICE.get(machine.status, "Look at the machine's events in MAAS.")
    if not case.policy.attempts and machine.status in _ADVICE:
        advice += " With --attempts 2, maasflow tries to repair this."
    return Done(outcome, _with_words(case, why), advice)


def timed_out(case: Case) -> Done:
    """The end for a machine whose time is up."""
    machine = case.observed.machine
    where = f"still {machine.status_name}" if machine else "still not in MAAS"
    advice = "Give it a longer timeout, or look at its console: it may hang."
    if machine and machine.status is Status.UNKNOWN:
        where += ", a status that maasflow does not know,"
    elif machine and machine.status not in MOVING:
        advice = _ADVICE.get(machine.status, "Nothing moved it. `wait` only watches; `maasflow deploy` drives.")
    reason = f"{where} after {duration(case.policy.allowance(case.history))}"
    return Done(Outcome.TIMED_OUT, _with_words(case, reason), advice)
