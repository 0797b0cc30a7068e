"""Which image and kernel a machine is to get, and whether MAAS has them."""

import re

from maasflow.decide.causes import MISSING_IMAGE
from maasflow.decide.context import MachineContext
from maasflow.model import actions
from maasflow.model.decision import Done
from maasflow.model.errors import did_you_mean
from maasflow.model.history import DeployImage
from maasflow.model.observed import Images, Machine
from maasflow.model.result import Outcome
from maasflow.model.spec import MachineSpec

#: The systems for which every version of MAAS takes enable_hw_sync. A bare series has none.
_HAVE_HARDWARE_SYNC = ("", "ubuntu", "centos", "rhel", "custom")
_KERNEL = re.compile(r"(ga|hwe)-(\d\d\.\d\d)(-.+)?")


def deployment(context: MachineContext) -> actions.Deploy:
    """The write that installs the pillar's image or else the failed try's, with the options that the try had."""
    spec, before = context.spec, context.history.image
    if not spec.distro_series:
        kernel = spec.hwe_kernel or before.hwe_kernel
        return actions.Deploy(before.distro_series, kernel, spec.user_data, _options(spec, before.options))
    osystem = spec.distro_series.rpartition("/")[0]
    no_sync = osystem not in (*_HAVE_HARDWARE_SYNC, (before.distro_series or "").rpartition("/")[0])
    options = tuple(option for option in before.options if not (no_sync and option == actions.HARDWARE_SYNC))
    return actions.Deploy(spec.distro_series, spec.hwe_kernel, spec.user_data, _options(spec, options))


def _options(spec: MachineSpec, before: tuple[str, ...]) -> tuple[str, ...]:
    """The options that the pillar turns on, and those from before that it does not turn off."""
    stated = {actions.IN_MEMORY: spec.ephemeral_deploy, actions.HARDWARE_SYNC: spec.enable_hw_sync}
    return tuple(
        each for each in actions.DEPLOY_OPTIONS if stated.get(each) or (stated.get(each) is None and each in before)
    )


def image_of(machine: Machine) -> DeployImage:
    """What the machine runs or was being given. Where the pillar names no image, it gets this one again."""
    if machine.osystem in ("", "ubuntu"):
        return DeployImage(machine.distro_series, machine.hwe_kernel or None, machine.deploy_options)
    return DeployImage(f"{machine.osystem}/{machine.distro_series}", options=machine.deploy_options)


def in_memory(context: MachineContext, machine: Machine) -> bool:
    """True if the machine's next deployment is to memory: the pillar says so, or else its latest one was."""
    if context.spec.ephemeral_deploy is not None:
        return context.spec.ephemeral_deploy
    return actions.IN_MEMORY in (image_of(machine) if machine.distro_series else context.history.image).options


def runs_another(spec: MachineSpec, machine: Machine) -> bool:
    """True if the pillar names an image, and the machine has a different one."""
    names = (machine.distro_series, f"{machine.osystem}/{machine.distro_series}")
    return bool(spec.distro_series and machine.distro_series) and spec.distro_series not in names


def lacking(images: Images, series: str | None, architecture: str) -> str | None:
    """A message if MAAS lacks the image, else None. As in MAAS, a name without an OS stands for any OS."""
    wanted, cpu = series or images.default, architecture.partition("/")[0]
    held = sorted(name for name, held_for in images.held if held_for == cpu)
    if not wanted or any(name == wanted or name.endswith(f"/{wanted}") for name in held):
        return None
    hint = did_you_mean(wanted, [name.removeprefix("ubuntu/") for name in held])
    return f"MAAS has no {wanted} image for {cpu}.{hint}"


def _lacking_kernel(images: Images, series: str | None, architecture: str, kernel: str, least: str) -> str | None:
    """A message if MAAS is sure to refuse this kernel, or any for this `min_hwe_kernel`, with an Ubuntu series."""
    series, cpu = (series or images.default or "").removeprefix("ubuntu/"), architecture.partition("/")[0]
    listed = sorted(each for name, held_for, each in images.kernels if (name, held_for) == (f"ubuntu/{series}", cpu))
    if not (offered := [each for each in listed if _KERNEL.fullmatch(each)]):
        return None
    has = f"It has {', '.join(offered)}."
    if not _KERNEL.fullmatch(kernel):  # MAAS chooses for a name such as `generic`
        if all(_is_older(each, least) for each in offered):
            return f"MAAS has no {series} kernel for {cpu} that meets min_hwe_kernel {least}. {has}"
        return None
    if kernel not in offered:
        return f"MAAS has no kernel {kernel} for {series} on {cpu}. {has}"
    return f"The kernel {kernel} is older than min_hwe_kernel {least}." if _is_older(kernel, least) else None


def _is_older(kernel: str, least: str) -> bool:
    """By release, and then plain ga before hwe. How MAAS orders the flavours of one release is left to it."""
    one, other = _KERNEL.fullmatch(kernel), _KERNEL.fullmatch(least)
    if not (one and other):
        return False
    return one[2] < other[2] or (kernel == f"ga-{other[2]}" and other[1] == "hwe")


def missing(context: MachineContext) -> Done | None:
    """Fail a machine whose image or kernel MAAS lacks, before anything is done to it."""
    images, machine = context.policy.maas.images, context.observed.machine
    if images is None or not context.policy.deploys:
        return None
    had = image_of(machine) if machine and machine.distro_series else context.history.image
    spec = context.spec
    series = spec.distro_series or had.distro_series
    architecture = machine.architecture if machine and machine.disks else spec.architecture
    kernel = spec.hwe_kernel or (None if spec.distro_series else had.hwe_kernel) or ""
    least = spec.min_hwe_kernel or (machine.min_hwe_kernel if machine else "")
    reason = lacking(images, series, architecture) or _lacking_kernel(images, series, architecture, kernel, least)
    return Done(Outcome.FAILED, reason, MISSING_IMAGE.check, MISSING_IMAGE) if reason else None
