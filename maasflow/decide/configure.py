"""The writes that give a machine's record what the pillar, and its own past, ask for."""

from __future__ import annotations

from maasflow.decide import network, storage
from maasflow.decide.causes import BMC_PASSWORD, MISFIT, MISSING_IMAGE
from maasflow.decide.context import MachineContext
from maasflow.decide.reasons import cause_of
from maasflow.decide.safety import is_named
from maasflow.model import actions
from maasflow.model.actions import Action
from maasflow.model.decision import Act, Done
from maasflow.model.errors import PillarMismatch, did_you_mean
from maasflow.model.history import Image, SavedAttributes
from maasflow.model.observed import Images, Machine
from maasflow.model.result import Outcome
from maasflow.model.spec import MachineSpec, Power
from maasflow.model.status import Status


def _wanted(case: MachineContext) -> actions.Settings:
    spec, kept = case.spec, case.history.keepsake or SavedAttributes()
    return actions.Settings(
        hostname=spec.hostname,
        architecture=spec.architecture,
        power=spec.power or Power(),
        zone=spec.zone or kept.zone or None,
        pool=spec.pool or kept.pool or None,
        domain=spec.domain or kept.domain or None,
        description=spec.description or kept.description or None,
    )


def creation(case: MachineContext) -> actions.Create:
    """The write that adds the machine."""
    return actions.Create(_wanted(case), case.spec.own_macs, case.spec.skip_bmc_config)


def commissioning(spec: MachineSpec, machine: Machine) -> actions.Commission:
    """The write that commissions in place. It keeps what is set, and lets MAAS set up what a failed one has cleared."""
    storage = machine.storage
    wired = bool(machine.disks) and any(interface.addresses for interface in machine.network)
    laid_out = bool(storage.groups) or any(disk.partitions or disk.filesystem for disk in storage.disks)
    return actions.Commission(wired or bool(network.not_in_pillar(spec, machine)), laid_out, spec.skip_bmc_config)


def update(case: MachineContext, machine: Machine, commissions: bool = True) -> actions.Update | None:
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


def _power_was_sent(case: MachineContext) -> bool:
    return case.history.created or any(actions.POWER_SETTINGS in write for write in case.history.done)


def needs_power_read(case: MachineContext) -> bool:
    """Whether the power settings must be read before `update` can compare them."""
    power = case.spec.power
    return bool(power and power.parameters and case.observed.power is None and not _power_was_sent(case))


def _power_differs(case: MachineContext, machine: Machine, commissions: bool) -> bool:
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


def missing_tag(case: MachineContext, machine: Machine, tags: tuple[str, ...]) -> actions.AddTag | None:
    """The write for the first of these tags that the machine lacks."""
    writes = (actions.AddTag(tag) for tag in tags if tag not in machine.tags)
    return next((write for write in writes if write.summary not in case.history.done), None)


def deployment(case: MachineContext) -> actions.Deploy:
    """The write that installs the pillar's image or, where it names none, the one that the failed try was given."""
    spec, before = case.spec, case.history.image
    if spec.distro_series:
        return actions.Deploy(spec.distro_series, spec.hwe_kernel, spec.user_data)
    return actions.Deploy(before.distro_series, spec.hwe_kernel or before.hwe_kernel, spec.user_data)


#: How often a write may be accepted without making the difference go away.
MOST_ROUNDS = 4


def shaping(case: MachineContext, machine: Machine) -> Act | Done | None:
    """The writes that are still needed. Both halves are worked out first, so that a misfit changes nothing."""
    spec = case.spec
    try:
        writes: tuple[Action, ...] = (
            *network.changes(spec, machine, case.policy.site.topology),
            *storage.changes(spec, machine),
        )
        if case.policy.deploys:
            _require_deployable(case, machine)
    except PillarMismatch as misfit:
        return Done(Outcome.FAILED, str(misfit), MISFIT.check, MISFIT)
    if not writes:
        return None
    if case.history.done.count(writes[0].summary) >= MOST_ROUNDS:
        reason = f'MAAS accepts "{writes[0].summary}", but the machine still differs from the pillar'
        return Done(Outcome.FAILED, reason, "Compare `maasflow plan` with the machine's page in MAAS.", MISFIT)
    return Act(writes[0], then=writes[1:])


def _require_deployable(case: MachineContext, machine: Machine) -> None:
    """MAAS makes these checks only at the deployment, when the machine has been changed and claimed."""
    network.require_link(case.spec, machine)
    images = case.policy.site.images
    series = case.spec.distro_series or case.history.image.distro_series or (images and images.default) or ""
    # Other images, such as ESXi and Windows, may bring a layout of their own.
    if images and any(name == f"ubuntu/{series.removeprefix('ubuntu/')}" for name, _ in images.held):
        storage.require_system(case.spec, machine)


def image_of(machine: Machine) -> Image:
    """What the machine runs or was being given. Where the pillar names no image, it gets this one again."""
    if machine.osystem in ("", "ubuntu"):
        return Image(machine.distro_series, machine.hwe_kernel or None)
    return Image(f"{machine.osystem}/{machine.distro_series}")


def runs_another(spec: MachineSpec, machine: Machine) -> bool:
    """Whether the pillar names an image, and the machine has a different one."""
    names = (machine.distro_series, f"{machine.osystem}/{machine.distro_series}")
    return bool(spec.distro_series and machine.distro_series) and spec.distro_series not in names


def lacking(images: Images, series: str | None, architecture: str) -> str | None:
    """Words for the image, if MAAS lacks it. As in MAAS, a name without an OS stands for any OS."""
    wanted, cpu = series or images.default, architecture.partition("/")[0]
    held = sorted(name for name, held_for in images.held if held_for == cpu)
    if not wanted or any(name == wanted or name.endswith(f"/{wanted}") for name in held):
        return None
    hint = did_you_mean(wanted, [name.removeprefix("ubuntu/") for name in held])
    return f"MAAS has no {wanted} image for {cpu}.{hint}"


def missing(case: MachineContext) -> Done | None:
    """The end for a machine that could never be deployed, before anything is done to it."""
    images, machine = case.policy.site.images, case.observed.machine
    if images is None:
        return None
    had = image_of(machine) if machine and machine.distro_series else case.history.image
    series = case.spec.distro_series or had.distro_series
    reason = lacking(images, series, machine.architecture if machine and machine.disks else case.spec.architecture)
    return Done(Outcome.FAILED, reason, MISSING_IMAGE.check, MISSING_IMAGE) if reason else None
