"""The safety promises. Each function gives the reason why we must keep our hands off, or None."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase

from maasflow.decide import network, storage
from maasflow.decide.context import MachineContext
from maasflow.model.actions import MarkBroken
from maasflow.model.decision import Done
from maasflow.model.observed import AGENT, Claim, EventType, MaasEvent, MaasInfo, Machine, Observation
from maasflow.model.recipe import Step
from maasflow.model.result import Outcome
from maasflow.model.spec import Fio, MachineSpec
from maasflow.model.status import BEFORE_READY, RESCUE, Status

_BEING_RELEASED = (Status.RELEASING, Status.FAILED_RELEASING)


def _blocked(reason: str, advice: str) -> Done:
    return Done(Outcome.BLOCKED, reason, advice)


def not_ours_to_take(machine: Machine, site: MaasInfo) -> Done | None:
    """Promise 1, the part that holds even for `release` and `--reimage`."""
    status = machine.status_name
    if machine.locked:
        return _blocked(f"{status}, but locked", "If it is meant to change, ask whoever locked it.")
    if machine.owner not in (None, site.user):
        return _blocked(f"{status}, but owned by {machine.owner}", f"Ask {machine.owner} to release it.")
    if machine.status in RESCUE:
        return _blocked(f"{status}: somebody is working on it", "Exit rescue mode when that work is done.")
    return None


def bystander(machine: Machine, site: MaasInfo) -> Done | None:
    """Promise 1, as far as the record shows it: the machine is in use, or is somebody else's."""
    status = machine.status_name
    if veto := not_ours_to_take(machine, site):
        return veto
    if machine.status is Status.DEPLOYED:
        return _blocked("Deployed, so it may be in use", "Wait for 'Ready|Deployed', or release it if it is unused.")
    if machine.status in (Status.TESTING, Status.FAILED_TESTING) and machine.osystem:
        return _blocked(f"{status}, with an operating system on it", "Look at its tests in MAAS, and decide there.")
    return None


def may_be_claimed(machine: Machine) -> bool:
    """Whether it can have an agent name. A failed deployment can lose its owner, and keep that."""
    return machine.owner is not None or machine.status in (Status.FAILED_DEPLOYMENT, Status.DEPLOYED, *_BEING_RELEASED)


def foreign_claim(machine: Machine, claim: Claim | None) -> Done | None:
    """Promise 1: another tool holds the machine on our account."""
    if claim is Claim.OTHER:
        reason = f"{machine.status_name}, but held by another tool (its agent_name is not ours)"
        return _blocked(reason, "Let that tool (Terraform, Juju, ...) repair or release it.")
    return None


def broken_comment(log: Iterable[MaasEvent]) -> str | None:
    """The comment with which a Broken machine was marked this time; None if MAAS marked it itself."""
    for entry in log:
        if entry.kind is EventType.MARKED_BROKEN:
            return entry.text
        if entry.before is Status.BROKEN:
            break  # anything older belongs to an earlier breakage
    return None


def our_mark(write: MarkBroken, machine: Machine) -> MaasEvent:
    """The event that our own write leaves."""
    return MaasEvent(0, machine.system_id, EventType.MARKED_BROKEN, text=write.comment)


def broken_by_others(machine: Machine, log: Iterable[MaasEvent]) -> Done | None:
    """Promise 1: a machine stays Broken unless the mark is our own."""
    if machine.status is not Status.BROKEN:
        return None
    comment = broken_comment(log) or ""
    if comment.startswith(f"{AGENT}:"):
        return None
    reason = "marked Broken, and not by maasflow" + (f": {comment}" if comment else "")
    return _blocked(reason, "Mark it fixed in MAAS once it has been repaired.")


def holds_data(machine: Machine, log: Iterable[MaasEvent]) -> Done | None:
    """Promise 2: a server that was deployed, and never released, still has its data."""
    left_deployed = False  # its arrival there may have been pruned from the log
    for entry in log:
        if entry.kind is EventType.RELEASE_ASKED:
            return None
        if entry.kind is EventType.DEPLOYED or entry.after is Status.DEPLOYED:
            return _with_data(machine)
        left_deployed |= entry.before is Status.DEPLOYED
    return _with_data(machine) if left_deployed else None


def _with_data(machine: Machine) -> Done:
    reason = f"{machine.status_name}, but it was Deployed and has not been released since: it may hold data"
    return _blocked(reason, "If the data can go: maasflow deploy --reimage --machine NAME.")


def is_forfeit(case: MachineContext, machine: Machine) -> bool:
    """Whether a person has confirmed that this machine may lose what is on it, and it has not yet."""
    shown, history = case.shown, case.history
    if shown is None or history.cleared or not is_named(machine, case.spec):
        return False
    if not shown.system_id:
        return not set(case.spec.macs).isdisjoint(machine.macs)
    return history.deleted or shown.system_id == machine.system_id


def in_new_use(case: MachineContext, machine: Machine) -> Done | None:
    """Promises 1 and 2: leave to lose what a list showed does not cover what was put on the machine after it."""
    shown = case.shown
    if shown is None or shown.as_of is None:
        return None
    log, history = case.observed.log or (), case.history
    news = [entry for entry in log if entry.id > shown.as_of]
    if any(entry.kind is EventType.MARKED_BROKEN for entry in news) and (veto := broken_by_others(machine, log)):
        return veto
    ours = "allocate" in history.done and case.observed.claim is Claim.OURS
    claimed = may_be_claimed(machine) and any((e.before, e.after) == (Status.READY, Status.ALLOCATED) for e in news)
    our_try = ours and history.pending is not None and history.pending.action == "deploy"
    begun = not our_try and any(entry.after is Status.DEPLOYING for entry in news)
    deployed = shown.status != Status.DEPLOYING.value and any(entry.kind is EventType.DEPLOYED for entry in news)
    if (claimed and not ours) or begun or deployed:
        reason = f"{machine.status_name}: somebody has claimed or deployed it since its loss was confirmed"
        return _blocked(reason, "If that can go too, run again.")
    return None


def is_named(machine: Machine, spec: MachineSpec) -> bool:
    """Whether the machine has the hostname that the pillar gives."""
    return machine.hostname.lower() == spec.hostname.lower()


def named_machine(spec: MachineSpec, observed: Observation) -> Machine | None:
    """The machine with the pillar's hostname. One that merely has its MAC is somebody else until it is adopted."""
    return observed.machine if observed.machine and is_named(observed.machine, spec) else None


def has_other_macs(machine: Machine, spec: MachineSpec) -> bool:
    """Whether the pillar and MAAS both know the box by MACs, and agree on none."""
    return bool(spec.own_macs and machine.macs) and set(spec.own_macs).isdisjoint(machine.macs)


def wrong_box(case: MachineContext) -> Done | None:
    """Promise 4: the hostname and the MACs must all point to the same machine."""
    spec, machine = case.spec, named_machine(case.spec, case.observed)
    advice = "Check that this is the pillar for this MAAS, and correct one of them."
    if case.policy.drives:
        advice += " If the board was replaced: maasflow deploy --reimage --machine NAME."
    if machine and has_other_macs(machine, spec):
        reason = (
            f"{machine.hostname} has {', '.join(machine.macs)} in MAAS, but {', '.join(spec.own_macs)} in the pillar"
        )
        holders = "".join(f"; {_shares(rival, spec)}" for rival in case.observed.conflicts)
        return _blocked(reason + holders, advice)
    if case.observed.conflicts:
        return _blocked("; ".join(_shares(rival, spec) for rival in case.observed.conflicts), advice)
    return None


def _shares(other: Machine, spec: MachineSpec) -> str:
    shared = ", ".join(mac for mac in spec.macs if mac in other.macs) or "hostname"
    owner = f", owned by {other.owner}" if other.owner else ""
    return f"{spec.name}'s {shared} belongs to {other.hostname} ({other.system_id}, {other.status_name}{owner})"


def not_for_adoption(case: MachineContext, machine: Machine) -> Done | None:
    """Promise 4: a machine with our MAC under another name is ours to rename only if nobody has a use for it."""
    policy, name = case.policy, machine.hostname.lower()
    spoken_for = name in policy.pillar_hostnames or any(fnmatchcase(name, glob.lower()) for glob in policy.ignored)
    # MAAS makes whoever commissions a machine its owner until it is Ready.
    idle = machine.status in BEFORE_READY or (machine.status is Status.READY and machine.owner is None)
    same_box = set(case.spec.own_macs) & set(machine.macs)
    renamed_under_us = case.spec.hostname.lower() in case.history.hostnames or "create" in case.history.done
    if idle and same_box and not (spoken_for or renamed_under_us or bystander(machine, policy.site)):
        return None
    return _blocked(_shares(machine, case.spec), "Correct the MAC in the pillar, or rename that machine in MAAS.")


def no_new_board(spec: MachineSpec, rival: Machine, log: Iterable[MaasEvent]) -> Done | None:
    """Promises 2 and 4: a record that may hold data is another server's, and no list showed that loss."""
    if holds_data(rival, log) is None:
        return None
    advice = f"Correct the MAC in the pillar. If it is right and that data can go, release {rival.hostname} first."
    return _blocked(f"{_shares(rival, spec)}, which may hold the data of an earlier deployment", advice)


def fio_disks(spec: MachineSpec, machine: Machine) -> tuple[str, ...]:
    """Promise 3: fio overwrites only the disks that the deployment would."""
    if spec.recovery.fio is Fio.NONE:
        return ()
    used = storage.used_disks(spec, machine)
    return tuple(disk for disk in machine.disks if disk in used or spec.recovery.fio is Fio.ALL)


def unsafe_step(step: Step, case: MachineContext, machine: Machine) -> str | None:
    """Promises 3 and 7: why this step of a recipe may not be taken on this machine."""
    site = case.policy.site
    if step not in (Step.RELEASE, Step.MARK_BROKEN) and not site.is_admin:
        return f"recipes need an administrator's API key, and {site.user} is not one"
    # Releasing counts too: MAAS destroys a VM that was composed on demand when it is released.
    if step in (Step.DELETE, Step.MARK_BROKEN, Step.RELEASE) and machine.in_vm_host:
        return "it belongs to a VM host, and such a machine is never deleted, released or marked broken"
    if step is Step.DELETE:
        return _unsafe_to_delete(case.spec, machine) or _boot_disk_lost(case, machine)
    if step is Step.RELEASE and site.erases_on_release:
        return "only a release would free it, and this MAAS erases every disk on release"
    if step is Step.MARK_BROKEN and site.erases_on_release and machine.status in _BEING_RELEASED:
        return "marking it broken would skip the erasing of its disks, which this MAAS does on release"
    if step is Step.FIO and not fio_disks(case.spec, machine):
        return "fio has no disk that it may overwrite"
    if step is Step.OVERRIDE_TESTING:
        return _final_test(case)
    return None


def _unsafe_to_delete(spec: MachineSpec, machine: Machine) -> str | None:
    if not spec.pxe_macs or spec.power is None:
        return "the pillar lacks the MAC or the power settings to create it again"
    if spec.power.credentials_kept:
        return "only MAAS has its BMC's credentials"
    if machine.architecture and machine.disks and machine.architecture.split("/")[0] != spec.architecture.split("/")[0]:
        return f"MAAS found it to be {machine.architecture}, and the pillar would create it as {spec.architecture}"
    if composites := (*network.not_in_pillar(spec, machine), *storage.not_in_pillar(spec, machine)):
        return f"only MAAS knows of its {', '.join(composites)}"
    return None


def _boot_disk_lost(case: MachineContext, machine: Machine) -> str | None:
    """A new record boots from whichever disk comes first. That matters once one was chosen, or installed on."""
    installed = machine.osystem or any(map(case.history.times_in, (Status.DEPLOYING, Status.FAILED_DEPLOYMENT)))
    settled = installed or machine.disks[:1] != (machine.boot_disk,)
    if settled and not case.policy.erases and storage.depends_on_boot_disk(case.spec, machine):
        return f"only MAAS knows that it boots from {machine.boot_disk}: give disk_layout a type and a bootable_device"
    return None


def _final_test(case: MachineContext) -> str | None:
    never = case.spec.recovery.never_override
    failed = case.observed.evidence.failed_tests if case.observed.evidence else ()
    if never and not failed:
        return "MAAS does not say which test failed, and recovery:never_override is set"
    final = [test for test in failed if any(fnmatchcase(test, glob) for glob in never)]
    return f"{', '.join(final)} is in recovery:never_override" if final else None
