"""How a Deployed machine's system differs from the pillar. Only a reimage changes these."""

from collections.abc import Callable

from maasflow.decide import images, network, storage
from maasflow.decide.context import MachineContext
from maasflow.model.actions import Action
from maasflow.model.errors import PillarMismatch
from maasflow.model.observed import Machine


def differences(context: MachineContext, machine: Machine) -> dict[str, list[str]]:
    """The changes that would end each difference, under "image", "network" and "storage"."""
    spec = context.spec
    # MAAS may file an image that we asked for under another name.
    other_image = (
        images.runs_another(spec, machine) and images.deployment(context).record not in context.history.completed
    )
    found = {
        "image": [f"deploy {spec.distro_series}, not {machine.distro_series}"] if other_image else [],
        "network": _summaries(lambda: network.changes(spec, machine, context.policy.maas.topology)),
        "storage": _summaries(lambda: storage.changes(spec, machine)),
    }
    return {what: changes for what, changes in found.items() if changes}


def _summaries(changes: Callable[[], tuple[Action, ...]]) -> list[str]:
    try:
        return [change.summary for change in changes()]
    except PillarMismatch as mismatch:
        return [str(mismatch)]
