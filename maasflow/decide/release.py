"""`release` and `--reimage`: the only ways to take a machine out of use, and only one that a person has named."""

from __future__ import annotations

from dataclasses import replace

from maasflow.decide import configure, safety, verify
from maasflow.decide.configure import shaping
from maasflow.decide.context import MachineContext
from maasflow.decide.guard import claim_guard, unconfirmed
from maasflow.model import actions
from maasflow.model.decision import Act, Ask, Decision, Done
from maasflow.model.history import History
from maasflow.model.observed import Fact, Machine, Observation
from maasflow.model.plan import Loss
from maasflow.model.recipe import Step
from maasflow.model.result import Outcome
from maasflow.model.spec import MachineSpec
from maasflow.model.status import BEFORE_READY, IN_PROGRESS, Status

_RELEASABLE = frozenset(
    {Status.DEPLOYED, Status.DEPLOYING, Status.ALLOCATED, Status.FAILED_DEPLOYMENT, Status.BROKEN, Status.RESERVED}
    | {Status.FAILED_RELEASING, Status.FAILED_DISK_ERASING}
)


def give_up(case: MachineContext, machine: Machine) -> Decision | None:
    """The next step in taking the machine out of use; None where the ordinary road goes on."""
    history, confirmed = case.history, safety.is_forfeit(case, machine)
    if case.policy.forfeit and history.cleared:
        return verify.falls_short(case, machine)
    if case.policy.forfeit is None or (history.touched and not confirmed):
        return None
    if not safety.is_named(machine, case.spec) or (safety.wrong_box(case) and not _has_new_board(case, machine)):
        return None
    if veto := safety.not_ours_to_take(machine, case.policy.site):
        return veto
    if case.observed.log is None:
        return Ask(Fact.LOG)
    if confirmed and (taken := claim_guard(case, machine) or safety.in_new_use(case, machine)):
        return taken
    write = _write(case, machine)
    if not isinstance(write, actions.Action):
        return write
    if held := configure.missing(case) or claim_guard(case, machine) or unconfirmed(case) or _misfit(case, machine):
        return held
    if not confirmed:
        return Done(Outcome.BLOCKED, f"{machine.status_name}, and its loss was not confirmed", "Run again.")
    return Act(write)


def _misfit(case: MachineContext, machine: Machine) -> Done | None:
    """A machine is not taken down for a pillar that it could not hold. A new board's hardware is not known yet."""
    if not case.policy.drives or _has_new_board(case, machine):
        return None
    shape = shaping(case, machine)
    if isinstance(shape, Act) and not case.policy.site.is_admin:
        reason = f"its network or storage differs from the pillar, and {case.policy.site.user} may not change them"
        return Done(Outcome.BLOCKED, reason, "Use an administrator's API key.")
    return shape if isinstance(shape, Done) else None


def _has_new_board(case: MachineContext, machine: Machine) -> bool:
    return case.policy.drives and safety.has_other_macs(machine, case.spec)


def _write(case: MachineContext, machine: Machine) -> actions.Action | Ask | Done | None:
    assert case.policy.forfeit is not None
    if _has_new_board(case, machine):
        return _replace_record(case, machine)
    needs_wiping = case.policy.erases or _holds_data(case, machine)
    if machine.status in _RELEASABLE and (needs_wiping or "allocate" not in case.history.done):
        return case.policy.forfeit.release
    if machine.status is Status.FAILED_TESTING and machine.osystem:
        return _override(case, machine)
    if machine.status is Status.READY and needs_wiping:
        return actions.Allocate()  # on a Ready machine a release does nothing, and leaves no event
    if not case.policy.drives and machine.status in BEFORE_READY - IN_PROGRESS:
        return Done(Outcome.FAILED, f"{machine.status_name}, so there is nothing to release")
    return None


def _override(case: MachineContext, machine: Machine) -> actions.OverrideTesting | Ask | Done:
    """MAAS releases a machine that failed a test with an OS on it only from Deployed, where this leads."""
    if case.observed.evidence is None:
        return Ask(Fact.EVIDENCE)
    if objection := safety.unsafe_step(Step.OVERRIDE_TESTING, case, machine):
        reason = f"{machine.status_name}, which must be overridden before a release; {objection}"
        return Done(Outcome.BLOCKED, reason, "Look at its tests in MAAS, and decide there.")
    return actions.OverrideTesting()


def _replace_record(case: MachineContext, machine: Machine) -> actions.Delete | Ask | Done:
    """The record is of a box that no longer exists. The new one may have enlisted itself already."""
    conflicts, conflict_events, afresh = (
        case.observed.conflicts,
        case.observed.conflict_events,
        replace(case, history=History()),
    )
    if conflict_events is None:
        return Ask(Fact.CONFLICT_EVENTS)
    if len(conflicts) > 1 or (conflicts and safety.not_for_adoption(afresh, conflicts[0])):
        return safety.wrong_box(case) or Done(Outcome.BLOCKED)
    if conflicts and (veto := safety.no_new_board(case.spec, conflicts[0], conflict_events)):
        return veto
    if objection := safety.unsafe_step(Step.DELETE, case, machine):
        return Done(Outcome.BLOCKED, f"its MAC has changed, but its record is not deleted: {objection}")
    return actions.Delete()


def _holds_data(case: MachineContext, machine: Machine) -> bool:
    return safety.holds_data(machine, case.observed.log or ()) is not None


def loss(case: MachineContext) -> Loss | None:
    """What taking this machine out of use would cost; None if nothing."""
    machine, lost = case.observed.machine, []
    if machine and safety.is_named(machine, case.spec):
        lost = _at_stake(case, machine)
    elif case.policy.erases:
        lost = [f"everything on {f'the disks of {machine.hostname}' if machine else 'its disks'}, by erasure"]
    if not lost:
        return None
    return replace(subject(case.spec, case.observed), what="; ".join(lost), as_of=case.observed.newest_event)


def subject(spec: MachineSpec, observed: Observation) -> Loss:
    """Which record a loss would be about."""
    machine = observed.machine
    return Loss(spec.name, machine.system_id if machine else "", machine.status_name if machine else "Not in MAAS", "")


def _at_stake(case: MachineContext, machine: Machine) -> list[str]:
    lost, new_board = [], _has_new_board(case, machine)
    if machine.osystem:
        lost.append(f"its {machine.osystem}/{machine.distro_series} system, and whatever runs on it")
    elif _holds_data(case, machine):
        lost.append("the data of its earlier deployment")
    elif machine.status in _RELEASABLE:
        lost.append(f"its status, {machine.status_name}")
    if new_board:
        lost.append(f"its record in MAAS, whose MAC ({machine.macs[0]}) is not the pillar's")
        lost += [f"the name of {rival.hostname}, which takes its place" for rival in case.observed.conflicts]
    # An old board's record is deleted, not released, so the site's own erasing does not reach its disks.
    if case.policy.erases or (lost and case.policy.site.erases_on_release and not new_board):
        lost.append(f"everything on {', '.join(machine.disks) or 'its disks'}, by erasure")
    if lost and machine.in_vm_host:
        lost.append("the VM itself, if MAAS composed it on demand")
    return lost
