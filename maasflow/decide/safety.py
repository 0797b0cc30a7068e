"""Which machines must get no write. Each rule returns the decision that blocks one, or None.

The manual lists these as the safety promises. The rules of single actions are in `steps.py`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from maasflow.decide.context import MachineContext
from maasflow.decide.retained_data import holds_data
from maasflow.model.actions import Action, Allocate, Commission, Create, Delete, Deploy, MarkBroken, Update
from maasflow.model.decision import Ask, Done, Wait
from maasflow.model.identity import serial_key
from maasflow.model.observed import (
    AGENT,
    Claim,
    EventType,
    Fact,
    MaasEvent,
    MaasInfo,
    Machine,
    Observation,
    ServerMatches,
)
from maasflow.model.result import Outcome
from maasflow.model.spec import MachineSpec
from maasflow.model.status import BEFORE_READY, IN_PROGRESS, RESCUE, UNRELEASED, Status

USE_ADMIN_KEY = "Use an administrator's API key."
_CORRECT_SERIAL = "Correct serial or power_address in the pillar, or rename that machine in MAAS."


def _blocked(reason: str, advice: str) -> Done:
    return Done(Outcome.BLOCKED, reason, advice)


def locked_or_foreign(machine: Machine, maas: MaasInfo) -> Done | None:
    """Block a machine that is locked, another user's or in rescue mode, even for `release` and `--reimage`."""
    status = machine.status_name
    if machine.locked:
        return _blocked(f"{status}, but locked", "If it is meant to change, ask whoever locked it.")
    if machine.owner not in (None, maas.user):
        return _blocked(f"{status}, but owned by {machine.owner}", f"Ask {machine.owner} to release it.")
    if machine.status in RESCUE:
        return _blocked(f"{status}: somebody is working on it", "Exit rescue mode when that work is done.")
    return None


def protected_reason(machine: Machine, maas: MaasInfo) -> Done | None:
    """Block a machine whose record shows that it is in use, or is somebody else's."""
    status = machine.status_name
    if veto := locked_or_foreign(machine, maas):
        return veto
    if machine.status is Status.DEPLOYED:
        return _blocked("Deployed, so it may be in use", "Wait for 'Ready|Deployed', or release it if it is unused.")
    if machine.status in (Status.TESTING, Status.FAILED_TESTING) and machine.osystem:
        return _blocked(f"{status}, with an operating system on it", "Look at its tests in MAAS, and decide there.")
    return None


def may_be_claimed(machine: Machine) -> bool:
    """True if it can have an agent name. A failed deployment can lose its owner, and keep that."""
    return machine.owner is not None or machine.status in (Status.FAILED_DEPLOYMENT, Status.DEPLOYED, *UNRELEASED)


def foreign_claim(machine: Machine, claim: Claim | None) -> Done | None:
    """Block a machine that another tool holds on our account."""
    if claim is Claim.OTHER:
        reason = f"{machine.status_name}, but held by another tool (its agent_name is not ours)"
        return _blocked(reason, "Let that tool, such as Juju, repair or release it.")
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
    """Block a Broken machine, unless the mark is our own."""
    if machine.status is not Status.BROKEN:
        return None
    comment = broken_comment(log) or ""
    if comment.startswith(f"{AGENT}:"):
        return None
    reason = "marked Broken, and not by maasflow" + (f": {comment}" if comment else "")
    return _blocked(reason, "Mark it fixed in MAAS once it has been repaired.")


def release_confirmed(context: MachineContext, machine: Machine) -> bool:
    """True if the user has confirmed that this machine may lose what is on it, and it has not yet."""
    confirmed_loss, history = context.confirmed_loss, context.history
    if confirmed_loss is None or history.released_or_deployed or not is_named(machine, context.spec):
        return False
    if not confirmed_loss.system_id:
        return not set(context.spec.macs).isdisjoint(machine.macs) or has_serial(machine, context.spec)
    return history.deleted or confirmed_loss.system_id == machine.system_id


def used_since_confirmation(context: MachineContext, machine: Machine) -> Done | None:
    """Block if anyone allocated, deployed or marked the machine broken after the user confirmed its release."""
    loss = context.confirmed_loss
    if loss is None or loss.as_of is None:
        return None
    log, history = context.observed.log or (), context.history
    since = [entry for entry in log if entry.id > loss.as_of]
    if any(entry.kind is EventType.MARKED_BROKEN for entry in since) and (veto := broken_by_others(machine, log)):
        return veto
    ours = history.has_completed(Allocate) and context.observed.claim is Claim.OURS
    claimed = may_be_claimed(machine) and any((e.before, e.after) == (Status.READY, Status.ALLOCATED) for e in since)
    our_try = ours and history.pending is not None and history.pending.write.is_a(Deploy)
    begun = not our_try and any(entry.after is Status.DEPLOYING for entry in since)
    deployed = loss.status != Status.DEPLOYING.value and any(entry.kind is EventType.DEPLOYED for entry in since)
    if (claimed and not ours) or begun or deployed:
        reason = f"{machine.status_name}: somebody has claimed or deployed it since its loss was confirmed"
        return _blocked(reason, "If that can go too, run again.")
    return None


def is_named(machine: Machine, spec: MachineSpec) -> bool:
    """True if the machine has the hostname that the pillar gives."""
    return machine.hostname.lower() == spec.hostname.lower()


def named_machine(spec: MachineSpec, observed: Observation) -> Machine | None:
    """The machine with the pillar's hostname. One that merely has its MAC is another machine until it is adopted."""
    return observed.machine if observed.machine and is_named(observed.machine, spec) else None


def has_other_macs(machine: Machine, spec: MachineSpec) -> bool:
    """True if the pillar and MAAS both have MACs for the machine, and agree on none."""
    return bool(spec.own_macs and machine.macs) and set(spec.own_macs).isdisjoint(machine.macs)


def has_serial(machine: Machine, spec: MachineSpec) -> bool:
    """True if commissioning has found the serial number that the pillar gives."""
    wanted = serial_key(spec.serial)
    return wanted is not None and serial_key(machine.hardware.serial) == wanted


def has_other_serial(machine: Machine, spec: MachineSpec) -> bool:
    """True if the pillar and MAAS both have a real serial number for the machine, and they differ."""
    return bool(serial_key(spec.serial) and serial_key(machine.hardware.serial)) and not has_serial(machine, spec)


def with_matches(spec: MachineSpec, observed: Observation, matches: ServerMatches) -> Observation:
    """What is known once MAAS has been searched for a server that has no MAC in the pillar."""
    if named_machine(spec, observed):
        return replace(observed, matches=matches)
    # A serial that several have identifies none of them. They are passed over only if the BMC settles it.
    settled = len(matches.by_serial) > 1 and any(machine in matches.by_serial for machine in matches.by_bmc)
    found = tuple(
        {each.system_id: each for each in (*matches.by_bmc, *(() if settled else matches.by_serial))}.values()
    )
    if len(found) != 1:
        return Observation(None, found, matches=matches)
    return (
        replace(observed, matches=matches) if observed.machine == found[0] else Observation(found[0], matches=matches)
    )


def bmc_of_another(context: MachineContext, action: Action) -> Ask | Done | None:
    """With no MAC, a mistyped address would switch on another server. So no write uses one that another machine has."""
    spec, matches, machine = context.spec, context.observed.matches, context.observed.machine
    powers = isinstance(action, Create | Delete | Commission) or (isinstance(action, Update) and action.settings.power)
    if not (powers and spec.known_by_serial and spec.bmc and context.policy.maas.is_admin):
        return None
    if matches is None:
        return Ask(Fact.MATCHES)
    if matches.rack:
        return _blocked(f"{spec.name}'s BMC {spec.bmc} belongs to the rack controller {matches.rack}", _CORRECT_SERIAL)
    others = [other for other in matches.by_bmc if not machine or other.system_id != machine.system_id]
    return _blocked("; ".join(_shares(other, spec) for other in others), _CORRECT_SERIAL) if others else None


def identity_conflict(context: MachineContext) -> Done | None:
    """Block unless the hostname and the MACs all point to the same machine."""
    spec, machine = context.spec, named_machine(context.spec, context.observed)
    advice = "Check that this is the pillar for this MAAS, and correct one of them."
    if spec.known_by_serial:
        advice = _CORRECT_SERIAL
    elif context.policy.provisions:
        advice += " If the board was replaced: maasflow deploy --reimage --machine NAME."
    if machine and has_other_macs(machine, spec):
        reason = (
            f"{machine.hostname} has {', '.join(machine.macs)} in MAAS, but {', '.join(spec.own_macs)} in the pillar"
        )
        holders = "".join(f"; {_shares(other, spec)}" for other in context.observed.conflicts)
        return _blocked(reason + holders, advice)
    releases = context.policy.release and not context.policy.provisions  # a reimage fails it as the wrong hardware
    by_serial = (releases and spec.known_by_serial) or context.policy.deletes or context.policy.sync
    if machine and by_serial and has_other_serial(machine, spec):
        reason = f"{machine.hostname} has the serial {machine.hardware.serial} in MAAS, but {spec.serial} in the pillar"
        return _blocked(reason, advice)
    if context.observed.conflicts:
        return _blocked("; ".join(_shares(other, spec) for other in context.observed.conflicts), advice)
    return None


def _shares(other: Machine, spec: MachineSpec) -> str:
    shared = ", ".join(mac for mac in spec.macs if mac in other.macs) or "hostname"
    if spec.known_by_serial and not is_named(other, spec):
        shared = f"serial {spec.serial}" if has_serial(other, spec) else f"BMC {spec.bmc}"
    owner = f", owned by {other.owner}" if other.owner else ""
    return f"{spec.name}'s {shared} belongs to {other.hostname} ({other.system_id}, {other.status_name}{owner})"


def not_for_adoption(context: MachineContext, machine: Machine) -> Done | None:
    """Block the renaming of a machine that has the pillar's MAC, serial or BMC, if anybody has a use for it."""
    policy, name = context.policy, machine.hostname.lower()
    reserved = name in policy.pillar_hostnames or any(fnmatchcase(name, glob.lower()) for glob in policy.ignored)
    # MAAS makes whoever commissions a machine its owner until it is Ready.
    idle = machine.status in BEFORE_READY or (machine.status is Status.READY and machine.owner is None)
    same_hardware = bool(set(context.spec.own_macs) & set(machine.macs))
    if context.spec.known_by_serial:  # it was found by its serial or its BMC
        same_hardware = not has_other_serial(machine, context.spec)
    history = context.history
    renamed_by_others = context.spec.hostname.lower() in history.hostnames or history.has_completed(Create)
    if idle and same_hardware and not (reserved or renamed_by_others or protected_reason(machine, policy.maas)):
        return None
    if context.spec.known_by_serial:
        other = "" if same_hardware else f", whose serial is {machine.hardware.serial}"
        return _blocked(_shares(machine, context.spec) + other, _CORRECT_SERIAL)
    return _blocked(_shares(machine, context.spec), "Correct the MAC in the pillar, or rename that machine in MAAS.")


def replacement_holds_data(spec: MachineSpec, other: Machine, log: Sequence[MaasEvent]) -> Done | None:
    """Block a new board whose record may hold data: it is another server's, and no list showed that loss."""
    if holds_data(other, log) is None:
        return None
    advice = f"Correct the MAC in the pillar. If it is right and that data can go, release {other.hostname} first."
    return _blocked(f"{_shares(other, spec)}, which may hold the data of an earlier deployment", advice)


def still_enlisting(machine: Machine) -> Wait | None:
    """A machine is not adopted while its enlistment runs."""
    return Wait(f"enlisting as {machine.hostname}") if machine.status in IN_PROGRESS else None


def may_not_create(context: MachineContext) -> Done | None:
    """No machine is created with a key that cannot commission it."""
    maas = context.policy.maas
    reason = f"MAAS shows {maas.user} no such machine, and only an administrator can commission one"
    return None if maas.is_admin else _blocked(reason, USE_ADMIN_KEY)
