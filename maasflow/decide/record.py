"""The writes that give a machine's record the pillar's settings, and those saved from a deleted record."""

from maasflow.decide import network, scripts
from maasflow.decide.causes import BMC_PASSWORD
from maasflow.decide.context import MachineContext
from maasflow.decide.reasons import cause_of
from maasflow.decide.safety import is_named
from maasflow.decide.settings import differing
from maasflow.model import actions
from maasflow.model.decision import Act, Ask
from maasflow.model.history import SavedAttributes
from maasflow.model.observed import Fact, Machine
from maasflow.model.spec import MachineSpec, Power
from maasflow.model.status import Status


def _wanted(context: MachineContext) -> actions.Settings:
    spec, kept = context.spec, context.history.saved or SavedAttributes()
    return actions.Settings(
        hostname=spec.hostname,
        architecture=spec.architecture,
        power=spec.power or Power(),
        zone=spec.zone or kept.zone or None,
        pool=spec.pool or kept.pool or None,
        domain=spec.domain or kept.domain or None,
        description=spec.description or kept.description or None,
        min_hwe_kernel=spec.min_hwe_kernel or kept.min_hwe_kernel or None,
    )


def creation(context: MachineContext) -> actions.Create:
    """The write that adds the machine."""
    spec = context.spec
    return actions.Create(
        _wanted(context), spec.own_macs, spec.skip_bmc_config, scripts=scripts.for_commissioning(context)
    )


def commissioning(context: MachineContext, machine: Machine) -> actions.Commission:
    """The write that commissions in place. It keeps what is set, and lets MAAS set up what a failed one has cleared."""
    spec, storage = context.spec, machine.storage
    wired = bool(machine.disks) and any(interface.addresses for interface in machine.network)
    laid_out = bool(storage.groups) or any(disk.partitions or disk.filesystem for disk in storage.disks)
    wired = wired or bool(network.not_in_pillar(spec, machine))
    return actions.Commission(wired, laid_out, spec.skip_bmc_config, scripts=scripts.for_commissioning(context))


def update(context: MachineContext, machine: Machine, commissions: bool = True) -> actions.Update | None:
    """The write that corrects the record, if it differs. `commissions`: this record is the one that is tried next."""
    wanted = _wanted(context)

    changes = actions.Settings(
        hostname=None if is_named(machine, context.spec) else wanted.hostname,
        architecture=wanted.architecture if _architecture_is_wrong(context.spec, machine) else None,
        power=context.spec.power if _power_differs(context, machine, commissions) else None,
        zone=differing(wanted.zone, machine.zone),
        pool=differing(wanted.pool, machine.pool),
        domain=differing(wanted.domain, machine.domain),
        description=differing(wanted.description, machine.description),
        min_hwe_kernel=differing(wanted.min_hwe_kernel, machine.min_hwe_kernel),
    )
    write = actions.Update(changes)
    return None if changes == actions.Settings() or write.record in context.history.completed else write


def _architecture_is_wrong(spec: MachineSpec, machine: Machine) -> bool:
    """Once MAAS has commissioned the machine it knows best, and the pillar's default says nothing."""
    stated = spec.architecture != MachineSpec.architecture and not machine.disks
    return not machine.architecture or (stated and spec.architecture != machine.architecture)


def _power_was_sent(context: MachineContext) -> bool:
    return context.history.created or any("power" in write.options for write in context.history.completed)


def needs_power_read(context: MachineContext) -> bool:
    """True if the power settings must be read before `update` can compare them."""
    power = context.spec.power
    return bool(power and power.parameters and context.observed.power is None and not _power_was_sent(context))


def _power_differs(context: MachineContext, machine: Machine, commissions: bool) -> bool:
    wanted, held = context.spec.power, context.observed.power
    if wanted is None or _power_was_sent(context):
        return False
    if wanted.type != machine.power_type:
        # MAAS keeps only the parameters that the new type has too, and may hold the only copy of the others.
        return not (wanted.credentials_kept and machine.power_type)
    # Commissioning replaces the BMC credentials with MAAS's own, so they are not compared. But where the BMC
    # may have refused them, the pillar may have been corrected since.
    resends = commissions and wanted.parameters and not wanted.credentials_kept
    if resends and (machine.status is Status.NEW or cause_of(context) is BMC_PASSWORD):
        return True
    theirs = held.parameters if held else {}
    # An address with a password in it is a Secret, and is read back without the password.
    plain = {key: value for key, value in wanted.parameters.items() if isinstance(value, str)}
    return any(key in theirs and theirs[key] != value for key, value in plain.items())


def missing_tag(context: MachineContext, machine: Machine, tags: tuple[str, ...]) -> actions.AddTag | None:
    """The write for the first of these tags that the machine lacks."""
    writes = (actions.AddTag(tag) for tag in tags if tag not in machine.tags)
    return next((write for write in writes if write.record not in context.history.completed), None)


def next_write(context: MachineContext, machine: Machine) -> Ask | Act | None:
    """The next write that brings the record in line with the pillar. A wait only repairs, so it sends none."""
    if not context.policy.provisions:
        return None
    tag = missing_tag(context, machine, context.spec.tags)
    return next_update(context, machine) or (Act(tag) if tag else None)


def next_update(context: MachineContext, machine: Machine, commissions: bool = True) -> Ask | Act | None:
    """`update` as a decision, after a read of the power settings if that is needed."""
    if context.policy.maas.is_admin and needs_power_read(context):
        return Ask(Fact.POWER)
    write = update(context, machine, commissions)
    return Act(write) if write else None
