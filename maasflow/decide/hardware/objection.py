"""When wrong hardware stops a machine."""

from maasflow.decide import safety
from maasflow.decide.causes import WRONG_HARDWARE
from maasflow.decide.context import MachineContext
from maasflow.decide.hardware.expected import differences
from maasflow.model.actions import RunFio
from maasflow.model.decision import Act, Done
from maasflow.model.observed import Machine
from maasflow.model.policy import Mode
from maasflow.model.result import Outcome
from maasflow.model.status import BEFORE_READY, Status


def is_commissioned(machine: Machine) -> bool:
    """True if no commissioning is still to come, so that the record's hardware can be judged."""
    return machine.status not in BEFORE_READY or (machine.status is Status.FAILED_TESTING and bool(machine.disks))


def wrong_hardware(context: MachineContext) -> Done | None:
    """The outcome of a commissioned machine that is not what the pillar says. `release` takes any hardware."""
    machine = context.observed.machine
    if machine is None or context.policy.mode is Mode.RELEASE or safety.has_other_macs(machine, context.spec):
        return None  # a new board's hardware is not known yet
    return _outcome(context, machine) if is_commissioned(machine) else None


def before_recipe(context: MachineContext, act: Act) -> Done | None:
    """No attempt is spent on the wrong hardware, and fio never runs on hardware that is not shown to be right."""
    if isinstance(act.action, RunFio):
        return _outcome(context, context.machine)
    # A machine that an earlier run marked Broken is still taken out of that.
    return wrong_hardware(context) if act.starts and context.machine.status is not Status.BROKEN else None


def _outcome(context: MachineContext, machine: Machine) -> Done | None:
    found = "; ".join(difference.text for difference in differences(context.spec, machine))
    return Done(Outcome.FAILED, f"it {found}", WRONG_HARDWARE.check, WRONG_HARDWARE) if found else None
