"""Which machines an upgrade reimages, and which count as unavailable."""

from maasflow.decide import annotations, drift, hooks, safety
from maasflow.decide.context import MachineContext
from maasflow.model.actions import Deploy
from maasflow.model.hooks import Hook
from maasflow.model.observed import Machine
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


def stays_down(context: MachineContext) -> bool:
    """True if a machine that has not reached its goal is unavailable: out of service, drained, or not proven good."""
    history = context.history
    drained = history.hook(Hook.DRAIN) is not None and not hooks.has_passed(history, Hook.RESTORE)
    return is_out_of_service(context) or drained or history.has_completed(Deploy)
