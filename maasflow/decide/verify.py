"""Once we have written to a machine, Ready or Deployed is not enough: it must be what was asked for."""

from __future__ import annotations

from maasflow.decide import configure
from maasflow.decide.configure import shaping
from maasflow.decide.context import MachineContext
from maasflow.model.decision import Ask, Done
from maasflow.model.history import History
from maasflow.model.observed import Fact, Machine, Observation
from maasflow.model.result import Outcome
from maasflow.model.status import Status

_TELLING = (Status.DISK_ERASING, Status.FAILED_DISK_ERASING, Status.DEPLOYING)


def last_erasure(history: History, observed: Observation) -> Status | None:
    """Since we asked for an erasure: whether one began or failed last, or a deployment has followed."""
    since = history.erasing_since
    news = (entry.after for entry in observed.log or () if since is not None and entry.id > since)
    return next((status for status in news if status in _TELLING), None)


def falls_short(case: MachineContext, machine: Machine) -> Ask | Done | None:
    """Why a machine that we have released must not pass for erased or reimaged."""
    if case.history.erasing_since is not None and machine.status is Status.READY:
        if case.observed.log is None:
            return Ask(Fact.LOG)
        if last_erasure(case.history, case.observed) is Status.FAILED_DISK_ERASING:
            reason = "Ready, but its erasure failed, and it was freed without one"
            return Done(Outcome.FAILED, reason, "Its disks still hold their data. Run again.")
    if not case.policy.drives or machine.status is not Status.DEPLOYED:
        return None
    if machine.owner not in (None, case.policy.site.user):
        reason = f"{machine.owner} took and deployed it after its release"
        return Done(Outcome.BLOCKED, reason, f"Ask {machine.owner} to release it.")
    if configure.runs_another(case.spec, machine) and configure.deployment(case).summary not in case.history.done:
        reason = f"Deployed with {machine.distro_series}, but the pillar says {case.spec.distro_series}"
        return Done(Outcome.FAILED, reason, "To reimage it once more, run again.")
    return None


def misshapen(case: MachineContext, machine: Machine) -> Done | None:
    """The end for a machine that somebody else deployed before it had the pillar's network and storage."""
    history = case.history
    by_another = machine.status is Status.DEPLOYED and history.touched and "deploy" not in history.done
    if not (case.policy.deploys and by_another and shaping(case, machine)):
        return None
    reason = "Deployed by somebody else during the run, with another network or storage than the pillar's"
    return Done(Outcome.FAILED, reason, "`maasflow plan` shows what differs, and `deploy --reimage` ends that.")
