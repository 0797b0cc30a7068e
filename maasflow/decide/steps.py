"""The safety rules of each action, and the write that each recipe step stands for."""

from collections.abc import Callable
from fnmatch import fnmatchcase

from maasflow.decide import images, network, record, safety, scripts, storage
from maasflow.decide.context import MachineContext
from maasflow.decide.storage import fio
from maasflow.model import actions
from maasflow.model.actions import Action, Step
from maasflow.model.decision import Done
from maasflow.model.observed import AGENT, Machine
from maasflow.model.result import Outcome
from maasflow.model.spec import Fio, MachineSpec
from maasflow.model.status import UNRELEASED, Status
from maasflow.model.storage_actions import FIO_TAG

#: Gives the reason why the write may not be sent to this machine, or None.
Rule = Callable[[MachineContext, Machine], str | None]


def not_in_use(context: MachineContext, machine: Machine) -> str | None:
    """The machine is not in use, and is nobody else's."""
    veto = safety.protected_reason(machine, context.policy.maas)
    return veto.reason if veto else None


def is_ours(context: MachineContext, machine: Machine) -> str | None:
    """The machine may be in use, but is not locked, and is nobody else's."""
    veto = safety.locked_or_foreign(machine, context.policy.maas)
    return veto.reason if veto else None


def needs_admin(context: MachineContext, machine: Machine) -> str | None:
    """No recipe starts that the key cannot finish."""
    maas = context.policy.maas
    return None if maas.is_admin else f"recipes need an administrator's API key, and {maas.user} is not one"


def not_in_vm_host(context: MachineContext, machine: Machine) -> str | None:
    """MAAS destroys a VM when its record is deleted and, if it was composed on demand, when it is released."""
    if machine.in_vm_host:
        return "it belongs to a VM host, and such a machine is never deleted, released or marked broken"
    return None


def can_be_created_again(context: MachineContext, machine: Machine) -> str | None:
    """The pillar has what a new record needs."""
    spec = context.spec
    if not (spec.pxe_macs or spec.created_from_bmc) or spec.power is None:
        return "the pillar lacks the MAC or the power settings to create it again"
    if spec.known_by_serial and safety.has_other_serial(machine, spec):
        return f"its record is of another server, with the serial {machine.hardware.serial}"
    return None


def keeps_bmc_login(context: MachineContext, machine: Machine) -> str | None:
    """The record does not hold the only copy of the BMC's credentials."""
    power, held = context.spec.power, context.observed.power
    only_in_maas = power and held and held.credentials_kept and "power_pass" not in power.parameters
    return "only MAAS has its BMC's credentials" if only_in_maas or (power and power.credentials_kept) else None


def keeps_architecture(context: MachineContext, machine: Machine) -> str | None:
    """The new record would have the architecture that commissioning found."""
    wanted = context.spec.architecture
    if machine.architecture and machine.disks and machine.architecture.split("/")[0] != wanted.split("/")[0]:
        return f"MAAS found it to be {machine.architecture}, and the pillar would create it as {wanted}"
    return None


def keeps_bonds_and_raids(context: MachineContext, machine: Machine) -> str | None:
    """The pillar describes every bond, bridge, VLAN interface and RAID that the record has."""
    lost = (*network.not_in_pillar(context.spec, machine), *storage.not_in_pillar(context.spec, machine))
    return f"only MAAS knows of its {', '.join(lost)}" if lost else None


def keeps_boot_disk(context: MachineContext, machine: Machine) -> str | None:
    """A new record boots from whichever disk comes first. That matters once one was chosen, or installed on."""
    installed = machine.osystem or any(map(context.history.times_in, (Status.DEPLOYING, Status.FAILED_DEPLOYMENT)))
    settled = installed or machine.disks[:1] != (machine.boot_disk,)
    if settled and not context.policy.erases and storage.depends_on_boot_disk(context.spec, machine):
        return f"only MAAS knows that it boots from {machine.boot_disk}: give disk_layout a type and a bootable_device"
    return None


def _site_erasure(context: MachineContext) -> str | None:
    erases = context.policy.maas.erases_on_release
    if erases is None:
        return "MAAS's enable_disk_erasing_on_release could not be read"
    return "this MAAS erases every disk on release" if erases else None


def causes_no_erasure(context: MachineContext, machine: Machine) -> str | None:
    """A recovery never makes MAAS erase the disks."""
    erasure = _site_erasure(context)
    return erasure and f"only a release would free it, and {erasure}"


def skips_no_erasure(context: MachineContext, machine: Machine) -> str | None:
    """A recovery never frees a machine whose disks MAAS still has to erase."""
    erasure = _site_erasure(context) if machine.status in UNRELEASED else None
    return erasure and f"marking it broken would skip the erasing of its disks: {erasure}"


def has_fio_disks(context: MachineContext, machine: Machine) -> str | None:
    """MAAS would run fio on every disk if it were given none."""
    return None if fio_disks(context.spec, machine) else "fio has no disk that it may overwrite"


def serial_is_confirmed(context: MachineContext, machine: Machine) -> str | None:
    """No test writes to a disk until commissioning has found the pillar's serial."""
    spec = context.spec
    confirmed = not spec.serial or safety.has_serial(machine, spec)
    return (
        None if confirmed else f"MAAS has not found the serial {spec.serial} in it, so no test may write to its disks"
    )


def deploys_to_disk(context: MachineContext, machine: Machine) -> str | None:
    """A deployment to memory writes to no disk, so fio may not either."""
    return "it is deployed to memory, so fio cannot help" if images.in_memory(context, machine) else None


def test_may_be_overridden(context: MachineContext, machine: Machine) -> str | None:
    """No failed test is among those that the pillar names, or makes final."""
    never = context.spec.recovery.never_override
    failed = context.observed.details.failed_tests if context.observed.details else ()
    if never and not failed:
        return "MAAS does not say which test failed, and recovery:never_override is set"
    if context.spec.scripts.tests and not failed:
        return "MAAS does not say which test failed, and testing_scripts is set"
    if named := scripts.named_among(context, failed):
        return f"{', '.join(named)} is in testing_scripts, so it is never overridden"
    final = [test for test in failed if any(fnmatchcase(test, glob) for glob in never)]
    return f"{', '.join(final)} is in recovery:never_override" if final else None


#: The rules of the steps. A recipe starts only if all its steps pass, and each is checked again before it is sent.
STEP_RULES: dict[type[Action], tuple[Rule, ...]] = {
    actions.Delete: (
        needs_admin,
        not_in_vm_host,
        can_be_created_again,
        keeps_bmc_login,
        keeps_architecture,
        keeps_bonds_and_raids,
        keeps_boot_disk,
    ),
    actions.Create: (needs_admin,),
    actions.Commission: (needs_admin,),
    actions.RunFio: (needs_admin, serial_is_confirmed, has_fio_disks, deploys_to_disk),
    actions.OverrideTesting: (needs_admin, test_may_be_overridden),
    actions.MarkBroken: (not_in_vm_host, skips_no_erasure),
    actions.MarkFixed: (needs_admin,),
    actions.Release: (not_in_vm_host, causes_no_erasure),
    actions.Abort: (needs_admin,),
}

#: The rules of the other actions, which `decide` checks for every write.
WRITE_RULES: dict[type[Action], tuple[Rule, ...]] = {
    actions.Update: (not_in_use,),
    actions.AddTag: (not_in_use,),
    actions.ConfigChange: (not_in_use,),
    actions.RunTests: (not_in_use, needs_admin, serial_is_confirmed),
    actions.Allocate: (not_in_use,),
    actions.Annotate: (is_ours,),
    actions.Deploy: (not_in_use,),
}

#: `sync` has these writes and no other. It alone changes the settings of a machine that is in use.
SYNC_RULES: dict[type[Action], tuple[Rule, ...]] = {actions.Update: (is_ours,), actions.AddTag: (is_ours,)}


def objection(kind: type[Action], context: MachineContext, machine: Machine) -> str | None:
    """Why this action may not be sent to the machine; None if it may. One that has no rule may not."""
    rules = STEP_RULES.get(kind) or WRITE_RULES.get(actions.ConfigChange if _configures(kind) else kind)
    rules = SYNC_RULES.get(kind) if context.policy.sync else rules
    if not rules:
        return f"maasflow has no safety rule for {kind.name}"
    return next(filter(None, (rule(context, machine) for rule in rules)), None)


def recipe_objection(sequence: tuple[Step, ...], context: MachineContext, machine: Machine) -> str | None:
    """Why a recipe with these steps may not start; None if it may."""
    status: Status | None = machine.status
    for step in sequence:
        if reason := objection(step.action, context, machine):
            return reason
        if step is Step.FIO and status is not Status.READY and _fio(context, machine).choice == FIO_TAG:
            return "fio on several disks needs a tag on each, and MAAS tags a disk only while its machine is Ready"
        if step is Step.FIO and context.spec.serial and Step.CREATE in sequence:
            return "fio would run on a new record, before its serial is checked"
        status = step.action.status_after(status)
    return None


def _configures(kind: type[Action]) -> bool:
    return issubclass(kind, actions.ConfigChange)


def refusal(context: MachineContext, action: Action) -> Done | None:
    """The last check of any write. Steps were checked where they were chosen, since a confirmed release lifts some."""
    machine = context.observed.machine
    if machine and isinstance(action, actions.RunFio):
        disks = ", ".join(action.disks)
        exact = fio.chosen_by(machine.storage, action.choice) == set(action.disks)
        return None if exact else Done(Outcome.BLOCKED, f"MAAS cannot be told to run fio on {disks} alone")
    if STEP_RULES.get(type(action)):
        return None
    reason = objection(type(action), context, machine) if machine else f"maasflow has no safety rule for {action.name}"
    return Done(Outcome.BLOCKED, reason) if reason else None


def fio_disks(spec: MachineSpec, machine: Machine) -> tuple[str, ...]:
    """The disks that fio may overwrite: by default, only those that the deployment would."""
    if spec.recovery.fio is Fio.NONE:
        return ()
    used = storage.used_disks(spec, machine)
    return tuple(disk for disk in machine.disks if disk in used or spec.recovery.fio is Fio.ALL)


def _fio(context: MachineContext, machine: Machine) -> actions.RunFio:
    disks = fio_disks(context.spec, machine)
    choice, others = fio.choice_for(machine.storage, disks), scripts.for_commissioning(context, with_tests=False)
    return actions.RunFio(True, True, context.spec.skip_bmc_config, disks, choice, scripts=others)


def write_for(step: Step, recipe: str, context: MachineContext, machine: Machine) -> Action:
    """The write that a step of this recipe sends."""
    match step:
        case Step.CREATE:
            return record.creation(context)
        case Step.COMMISSION:
            return record.commissioning(context, machine)
        case Step.FIO:
            return _fio(context, machine)
        case Step.MARK_BROKEN:
            return actions.MarkBroken(f"{AGENT}: {recipe}")
        case _:
            return step.action()
