"""Which machines an upgrade reimages, and which count as unavailable."""

from maasflow.decide import annotations, drift, hooks, safety
from maasflow.decide.context import MachineContext
from maasflow.model.actions import Deploy
from maasflow.model.hooks import Hook
from maasflow.model.observed import Machine
from maasflow.model.result import Upgraded
from maasflow.model.status import Status


def keeps(context: MachineContext, machine: Machine | None) -> bool:
    """True if this is an upgrade, and it does not release this machine. One that is down is only recovered."""
    upgrade = context.policy.upgrade
    if upgrade is None:
        return False
    if machine is None or machine.status is not Status.DEPLOYED or safety.has_other_macs(machine, context.spec):
        return True
    return not (upgrade.all or drift.differences(context, machine))


def is_out_of_service(context: MachineContext) -> bool:
    """True if MAAS shows that the machine is not Deployed, or still awaits a hook."""
    machine = context.observed.machine
    return machine is None or machine.status is not Status.DEPLOYED or bool(annotations.awaited(machine))


def is_only_unverified(context: MachineContext) -> bool:
    """True if a machine that is to be released awaits only verify. It may well be serving, so it needs its turn."""
    machine = context.observed.machine
    if not (context.policy.upgrade and machine and annotations.awaited(machine) == (Hook.VERIFY,)):
        return False
    return not keeps(context, machine)


def is_drained(context: MachineContext) -> bool:
    """True if a drain has begun, in this run or an earlier one, and no restore has passed since."""
    history, machine = context.history, context.observed.machine
    noted = context.policy.upgrade and machine and set(annotations.awaited(machine)) & set(annotations.AROUND_RELEASE)
    return bool(noted or history.hook(Hook.DRAIN)) and not hooks.has_passed(history, Hook.RESTORE)


def work_done(context: MachineContext) -> Upgraded:
    """What an upgrade had to do for a machine that has reached its goal."""
    history = context.history
    if history.released_or_deployed or history.timers.seen_undeployed:
        return Upgraded.INSTALLED
    return Upgraded.HOOKS_ONLY if history.hooks else Upgraded.CURRENT


def why_released(context: MachineContext, machine: Machine) -> str:
    """What is outdated, in a few words; empty if this is no upgrade."""
    if not context.policy.upgrade:
        return ""
    found = drift.differences(context, machine)
    words = [texts[0] if what in ("image", "kernel") else f"change its {what}" for what, texts in found.items()]
    return "to " + "; to ".join(words) if words else "not outdated, but --all was given"


def stays_down(context: MachineContext) -> bool:
    """True if a machine that has not reached its goal is unavailable: out of service, drained, or not proven good."""
    return is_out_of_service(context) or is_drained(context) or context.history.has_completed(Deploy)
