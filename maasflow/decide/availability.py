"""Which machines count as unavailable in an upgrade or a reimage, and so take up a slot."""

from maasflow.decide import annotations, hooks, upgrade
from maasflow.decide.context import MachineContext
from maasflow.model.actions import Deploy, Release
from maasflow.model.hooks import Hook
from maasflow.model.policy import Mode
from maasflow.model.status import Status


def is_out_of_service(context: MachineContext) -> bool:
    """True if MAAS shows that the machine is not Deployed, or still awaits a hook."""
    machine = context.observed.machine
    return machine is None or machine.status is not Status.DEPLOYED or bool(annotations.awaited(machine))


def is_only_unverified(context: MachineContext) -> bool:
    """True if a machine that is to be released awaits only verify. It may well be serving, so it needs its turn."""
    machine = context.observed.machine
    if not (context.policy.upgrade and machine and annotations.awaited(machine) == (Hook.VERIFY,)):
        return False
    return not upgrade.keeps(context, machine)


def is_still_serving(context: MachineContext) -> bool:
    """True if an upgrade is to release the machine, and has not taken it out of service yet."""
    if not context.policy.upgrade or context.history.released_or_deployed or is_drained(context):
        return False
    return is_only_unverified(context) or not (stays_down(context) or upgrade.keeps(context, context.observed.machine))


def is_drained(context: MachineContext) -> bool:
    """True if a drain has begun, in this run or an earlier one, and no restore has passed since."""
    history, machine = context.history, context.observed.machine
    noted = context.policy.upgrade and machine and set(annotations.awaited(machine)) & set(annotations.AROUND_RELEASE)
    began = noted or history.hook(Hook.DRAIN) or hooks.is_restore_due(history)
    return bool(began) and not hooks.has_passed(history, Hook.RESTORE)


def stays_down(context: MachineContext) -> bool:
    """True if a machine that has not reached its goal is unavailable: out of service, drained, or not proven good."""
    return is_out_of_service(context) or is_drained(context) or context.history.has_completed(Deploy)


def has_slot(context: MachineContext) -> bool:
    """True if our writes have given the machine a slot. In an upgrade, one that is in service again needs a new one."""
    history = context.history
    may_go_down = history.pending or history.released_or_deployed
    return history.touched and bool(not context.policy.upgrade or may_go_down or stays_down(context))


def is_down(context: MachineContext) -> bool:
    """True if a reimage has begun on a machine that MAAS knew, and it does not run its old system."""
    history, machine = context.history, context.observed.machine
    if context.policy.upgrade:
        return stays_down(context)
    # A checkpoint outlasts a write whose reply was lost, and whose effect somebody else's write then hid.
    if context.policy.mode is not Mode.REIMAGE or not (history.touched or history.checkpoints) or not history.timeline:
        return False
    is_new = history.timeline[0].status is None  # any other may be one that an earlier reimage left out of service
    unreleased = not history.completed or history.completed[-1].is_a(Release)
    return not is_new and not (machine and machine.status is Status.DEPLOYED and unreleased and not history.attempts)
