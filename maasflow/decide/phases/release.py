"""The release phase: complete when MAAS shows that our release, and any erasure, ran. It needs the user's consent."""

from dataclasses import replace
from math import inf

from maasflow.decide import erasure, preflight, retained_data, safety, steps, upgrade
from maasflow.decide.causes import POWER
from maasflow.decide.context import MachineContext
from maasflow.decide.erasure import Erasure
from maasflow.decide.guard import claim_guard, pending_write_decision
from maasflow.decide.phases import Phase, enrol
from maasflow.decide.unconfirmed import newest_change
from maasflow.model import actions
from maasflow.model.decision import Act, Ask, Decision, Done
from maasflow.model.history import History
from maasflow.model.observed import EventType, Fact, Machine
from maasflow.model.policy import Mode
from maasflow.model.result import Outcome
from maasflow.model.status import BEFORE_READY, FAILED, IN_PROGRESS, Status

RELEASABLE = frozenset(
    {Status.DEPLOYED, Status.DEPLOYING, Status.ALLOCATED, Status.FAILED_DEPLOYMENT, Status.BROKEN, Status.RESERVED}
    | {Status.FAILED_RELEASING, Status.FAILED_DISK_ERASING}
)


def next_release_step(context: MachineContext, machine: Machine) -> Decision | None:
    """The next step of the release; None if the other phases go on."""
    history, confirmed = context.history, safety.release_confirmed(context, machine)
    if context.policy.release and history.released_or_deployed:
        return check_release_result(context, machine)
    if context.policy.release is None or upgrade.keeps(context, machine):
        return None
    if history.touched and not confirmed and not _is_still_due(context, machine):
        return None
    if not safety.is_named(machine, context.spec) or (
        safety.identity_conflict(context) and not has_new_board(context, machine)
    ):
        return None
    if veto := safety.locked_or_foreign(machine, context.policy.maas):
        return veto
    if context.observed.log is None:
        return Ask(Fact.LOG)
    if confirmed and (taken := claim_guard(context, machine) or safety.used_since_confirmation(context, machine)):
        return taken
    write = _write(context, machine)
    if not isinstance(write, actions.Action):
        return write
    objection = preflight.combined(
        preflight.objection(context, layout=True), erasure.refusal(context.policy.release, context.policy.maas)
    )
    if held := claim_guard(context, machine) or pending_write_decision(context) or objection:
        return held
    return Act(write) if confirmed else _not_confirmed(context, machine)


def _is_still_due(context: MachineContext, machine: Machine) -> bool:
    """True if our writes have left the old system or the unerased disks, so that no later phase may report success."""
    history = context.history
    runs_old_system = machine.status is Status.DEPLOYED and not history.has_completed(actions.Allocate)
    return runs_old_system or (context.policy.erases and not history.erased)


def _not_confirmed(context: MachineContext, machine: Machine) -> Ask | Done:
    """A resumed run does not ask again about a machine that it has released, even if that then proves undone."""
    asked = context.history.erasing_since is not None and machine.status is Status.READY
    unproven = check_erasure(context, machine) if asked else None
    return unproven or Done(Outcome.BLOCKED, f"{machine.status_name}; releasing it was not confirmed", "Run again.")


def has_new_board(context: MachineContext, machine: Machine) -> bool:
    """True if a reimage finds other MACs in MAAS than in the pillar, and so replaces the record."""
    return context.policy.provisions and safety.has_other_macs(machine, context.spec)


def _write(context: MachineContext, machine: Machine) -> actions.Action | Ask | Done | None:
    assert context.policy.release is not None
    if has_new_board(context, machine):
        return _replace_record(context, machine)
    needs_wiping = context.policy.erases or holds_data(context, machine)
    if machine.status in RELEASABLE and (needs_wiping or not context.history.has_completed(actions.Allocate)):
        by_site = context.policy.deletes and context.policy.maas.erases_on_release is not False
        return replace(context.policy.release.action, awaits_site_erasure=by_site)
    if machine.status is Status.FAILED_TESTING and machine.osystem:
        return _override(context, machine)
    if machine.status is Status.READY and needs_wiping:
        return actions.Allocate()  # on a Ready machine a release does nothing, and leaves no event
    if not context.policy.provisions and machine.status in BEFORE_READY - IN_PROGRESS:
        return _never_ready(context, machine, needs_wiping)
    return None


def _never_ready(context: MachineContext, machine: Machine, needs_wiping: bool) -> Done | None:
    if not context.policy.deletes:
        return Done(Outcome.FAILED, f"{machine.status_name}, so there is nothing to release")
    why = "erase it" if context.policy.erases else "release it, and it may hold data"
    reason = f"not deleted: it is {machine.status_name}, so MAAS cannot {why}"
    return Done(Outcome.FAILED, reason, "Commission it in MAAS, and run again.") if needs_wiping else None


def _override(context: MachineContext, machine: Machine) -> actions.OverrideTesting | Ask | Done:
    """MAAS releases a machine that failed a test with an OS on it only from Deployed, where this leads."""
    if context.observed.details is None:
        return Ask(Fact.DETAILS)
    if objection := steps.objection(actions.OverrideTesting, context, machine):
        reason = f"{machine.status_name}, which must be overridden before a release; {objection}"
        return Done(Outcome.BLOCKED, reason, "Look at its tests in MAAS, and decide there.")
    return actions.OverrideTesting()


def _replace_record(context: MachineContext, machine: Machine) -> actions.Delete | Ask | Done:
    """The record is of a board that no longer exists. The new one may have enlisted itself already."""
    conflicts, conflict_events, untouched = (
        context.observed.conflicts,
        context.observed.conflict_events,
        replace(context, history=History()),
    )
    if conflict_events is None:
        return Ask(Fact.CONFLICT_EVENTS)
    if len(conflicts) > 1 or (conflicts and safety.not_for_adoption(untouched, conflicts[0])):
        return safety.identity_conflict(context) or Done(Outcome.BLOCKED)
    if conflicts and (veto := safety.replacement_holds_data(context.spec, conflicts[0], conflict_events)):
        return veto
    if objection := steps.objection(actions.Delete, context, machine):
        return Done(Outcome.BLOCKED, f"its MAC has changed, but its record is not deleted: {objection}")
    return actions.Delete()


def holds_data(context: MachineContext, machine: Machine) -> bool:
    """True if the machine may still hold the data of an earlier deployment."""
    return retained_data.holds_data(machine, context.observed.log or ()) is not None


def check_release_result(context: MachineContext, machine: Machine) -> Ask | Done | None:
    """Fail or block a machine that we have released, if MAAS does not show that it was released and erased."""
    history = context.history
    if machine.status in (Status.READY, Status.NEW):
        if history.erasing_since is not None and (unproven := check_erasure(context, machine)):
            return unproven
        # A release ends in New unless the last commissioning passed. A recipe's create does too, and is not over.
        released = machine.status is Status.NEW and context.policy.mode is Mode.RELEASE and not context.managed
        return Done(Outcome.REACHED) if released and not context.policy.deletes else None
    return check_not_reverted(context, machine)


def check_erasure(context: MachineContext, machine: Machine) -> Ask | Done | None:
    """Erased means that MAAS logged a finished erasure after our request. A reimage deploys again afterwards."""
    if context.history.erased and context.policy.provisions:
        return None
    if context.observed.log is None:
        return Ask(Fact.LOG)
    why = {
        Erasure.FAILED: "its erasure failed, and it was freed without one",
        Erasure.DEPLOYED_SINCE: "it has been deployed since we asked for its erasure",
        Erasure.NOT_SHOWN: "MAAS's events show no finished erasure",
    }.get(erasure.latest(context.history, context.observed))
    advice = "Its disks may still hold their data. Run again."
    return Done(Outcome.FAILED, f"{machine.status_name}, but {why}", advice) if why else None


def check_not_reverted(context: MachineContext, machine: Machine) -> Ask | Done | None:
    """MAAS accepts a release, and puts the old status back if it then cannot switch the machine off."""
    history = context.history
    if (
        machine.status not in RELEASABLE - FAILED
        or not history.completed
        or not history.completed[-1].is_a(actions.Release)
    ):
        return None
    if context.observed.log is None:
        return Ask(Fact.LOG)
    change = newest_change(context.observed.log)
    asked = max((point.newest_event for point in history.checkpoints), default=inf)
    deployed = any(entry.kind is EventType.DEPLOYED and entry.id > asked for entry in context.observed.log)
    if deployed or (change and change.after is machine.status and change.before is not Status.RELEASING):
        return None  # it was free, and somebody has taken it
    # Somebody's `mark_broken` also leads through Releasing, but not back to where the machine was.
    if machine.status is not Status.DEPLOYED and all(
        point.status is not machine.status for point in history.checkpoints
    ):
        return None
    reason = f"still {machine.status_name}: MAAS could not switch it off, and undid the release"
    return Done(Outcome.FAILED, reason, POWER.check, POWER)


def _next(context: MachineContext) -> Decision | None:
    machine = context.observed.machine
    retired = context.policy.deletes and context.history.deleted
    decision = next_release_step(context, machine) if machine and not retired else None
    if machine and isinstance(decision, Done) and safety.is_named(machine, context.spec):
        return enrol.restore_tags(context, machine) or decision
    return decision


PHASE = Phase("release", _next, frozenset({Mode.RELEASE, Mode.REIMAGE}))
