"""Whether MAAS has the image that a machine is to get."""

from __future__ import annotations

from maasflow.decide.case import Case
from maasflow.decide.causes import MISSING_IMAGE
from maasflow.model.decision import Done
from maasflow.model.errors import did_you_mean
from maasflow.model.history import Image
from maasflow.model.observed import Images, Machine
from maasflow.model.result import Outcome
from maasflow.model.spec import MachineSpec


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


def missing(case: Case) -> Done | None:
    """The end for a machine that could never be deployed, before anything is done to it."""
    images, machine = case.policy.site.images, case.observed.machine
    if images is None:
        return None
    had = image_of(machine) if machine and machine.distro_series else case.history.image
    series = case.spec.distro_series or had.distro_series
    reason = lacking(images, series, machine.architecture if machine and machine.disks else case.spec.architecture)
    return Done(Outcome.FAILED, reason, MISSING_IMAGE.check, MISSING_IMAGE) if reason else None
