"""The writes that give a machine's record what the pillar, and its own past, ask for."""

from __future__ import annotations

from maasflow.decide import network
from maasflow.decide.case import Case
from maasflow.decide.causes import BMC_PASSWORD
from maasflow.decide.reasons import cause_of
from maasflow.decide.safety import is_named
from maasflow.model import actions
from maasflow.model.history import Keepsake
from maasflow.model.observed import Machine
from maasflow.model.spec import MachineSpec, Power
from maasflow.model.status import Status


def _wanted(case: Case) -> actions.Settings:
    spec, kept = case.spec, case.history.keepsake or Keepsake()
    return actions.Settings(
        hostname=spec.hostname,
        architecture=spec.architecture,
        power=spec.power or Power(),
        zone=spec.zone or kept.zone or None,
        pool=spec.pool or kept.pool or None,
        domain=spec.domain or kept.domain or None,
        description=spec.description or kept.description or None,
    )


def creation(case: Case) -> actions.Create:
    """The write that adds the machine."""
    return actions.Create(_wanted(case), case.spec.own_macs, case.spec.skip_bmc_config)


def commissioning(spec: MachineSpec, machine: Machine) -> actions.Commission:
    """The write that commissions in place. It keeps what is set, and lets MAAS set up what a failed one has cleared."""
    storage = machine.storage
    wired = bool(machine.disks) and any(interface.addresses for interface in machine.network)
    laid_out = bool(storage.groups) or any(disk.partitions or disk.filesystem for disk in storage.disks)
    return actions.Commission(wired or bool(network.undescribed(spec, machine)), laid_out, spec.skip_bmc_config)


def update(case: Case, machine: Machine, commissions: bool = True) -> actions.Update | None:
    """The write that corrects the record, if it differs. `commissions`: this record is the one that is tried next."""
    wanted = _wanted(case)

    def differing(want: str | None, have: str) -> str | None:
        return want if want != have else None

    changes = actions.Settings(
        hostname=None if is_named(machine, case.spec) else wanted.hostname,
        architecture=wanted.architecture if _architecture_is_wrong(case.spec, machine) else None,
        power=case.spec.power if _power_differs(case, machine, commissions) else None,
        zone=differing(wanted.zone, machine.zone),
        pool=differing(wanted.pool, machine.pool),
        domain=differing(wanted.domain, machine.domain),
        description=differing(wanted.description, machine.description),
    )
    write = actions.Update(changes)
    return None if changes == actions.Settings() or write.summary in case.history.done else write


def _architecture_is_wrong(spec: MachineSpec, machine: Machine) -> bool:
    """Once MAAS has seen the box it knows best, and the pillar's default says nothing."""
    stated = spec.architecture != MachineSpec.architecture and not machine.disks
    return not machine.architecture or (stated and spec.architecture != machine.architecture)


def _power_was_sent(case: Case) -> bool:
    return case.history.created or any(actions.POWER_SETTINGS in write for write in case.history.done)


def needs_power_read(case: Case) -> bool:
    """Whether the power settings must be read before `update` can compare them."""
    power = case.spec.power
    return bool(power and power.parameters and case.observed.power is None and not _power_was_sent(case))


def _power_differs(case: Case, machine: Machine, commissions: bool) -> bool:
    wanted, held = case.spec.power, case.observed.power
    if wanted is None or _power_was_sent(case):
        return False
    if wanted.type != machine.power_type:
        return not (wanted.credentials_kept and machine.power_type)  # MAAS drops the old type's credentials
    # Commissioning replaces the BMC credentials with MAAS's own, so they are not compared. But where the BMC
    # may have refused them, the pillar may have been corrected since.
    resends = commissions and wanted.parameters and not wanted.credentials_kept
    if resends and (machine.status is Status.NEW or cause_of(case) is BMC_PASSWORD):
        return True
    theirs = held.parameters if held else {}
    # An address with a password in it is a Secret, and is read back without the password.
    plain = {key: value for key, value in wanted.parameters.items() if isinstance(value, str)}
    return any(key in theirs and theirs[key] != value for key, value in plain.items())


def missing_tag(case: Case, machine: Machine, tags: tuple[str, ...]) -> actions.AddTag | None:
    """The write for the first of these tags that the machine lacks."""
    writes = (actions.AddTag(tag) for tag in tags if tag not in machine.tags)
    return next((write for write in writes if write.summary not in case.history.done), None)


def deployment(case: Case) -> actions.Deploy:
    """The write that installs the pillar's image or, where it names none, the one that the failed try was given."""
    spec, before = case.spec, case.history.image
    if spec.distro_series:
        return actions.Deploy(spec.distro_series, spec.hwe_kernel, spec.user_data)
    return actions.Deploy(before.distro_series, spec.hwe_kernel or before.hwe_kernel, spec.user_data)
