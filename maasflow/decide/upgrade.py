"""Which machines an upgrade reimages, and why."""

from maasflow.decide import drift, safety
from maasflow.decide.context import MachineContext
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
