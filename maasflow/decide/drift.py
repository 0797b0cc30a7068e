"""How a Deployed machine's system differs from the pillar. Only a reimage changes these."""

from collections.abc import Callable

from maasflow.decide import images, network, storage
from maasflow.decide.annotations import user_data_matches
from maasflow.decide.context import MachineContext
from maasflow.model.actions import Action, Deploy
from maasflow.model.errors import PillarMismatch
from maasflow.model.observed import Machine
from maasflow.model.spec import MachineSpec


def differences(context: MachineContext, machine: Machine) -> dict[str, list[str]]:
    """The changes that would end each difference, under "image", "kernel", "network", "storage" and "user data"."""
    spec = context.spec
    other_image = images.runs_another(spec, machine) and not _may_be_renamed(context, machine)
    # A release that MAAS has undone leaves the old system running, and its image out of the record.
    other_image |= bool(spec.distro_series) and not machine.distro_series and not context.history.has_completed(Deploy)
    image = f"deploy {spec.distro_series}, not {machine.distro_series or 'an unknown image'}"
    kernel = f"deploy kernel {spec.hwe_kernel}, not {machine.hwe_kernel}"
    found = {
        "image": [image] if other_image else [],
        "kernel": [kernel] if _other_kernel(spec, machine) else [],
        "network": _summaries(lambda: network.changes(spec, machine, context.policy.maas.topology)),
        "storage": _summaries(lambda: storage.changes(spec, machine)),
        "user data": ["deploy with the pillar's user data"] if user_data_matches(spec, machine) is False else [],
    }
    return {what: changes for what, changes in found.items() if changes}


def _may_be_renamed(context: MachineContext, machine: Machine) -> bool:
    """MAAS may file an image that we asked for under another name, but not under that of another of its images."""
    held = context.policy.maas.images
    is_listed = held and not images.lacking(held, images.image_of(machine).distro_series, machine.architecture)
    return not is_listed and images.deployment(context).record in context.history.completed


def _other_kernel(spec: MachineSpec, machine: Machine) -> bool:
    """MAAS stores a name without a release number, such as `generic` or `hwe-x`, as the kernel that it stands for."""
    wanted = spec.hwe_kernel or ""
    return any(map(str.isdigit, wanted)) and machine.hwe_kernel not in ("", wanted)


def _summaries(changes: Callable[[], tuple[Action, ...]]) -> list[str]:
    try:
        return [change.summary for change in changes()]
    except PillarMismatch as mismatch:
        return [str(mismatch)]
