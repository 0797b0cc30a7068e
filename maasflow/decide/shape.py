"""Give a Ready machine the network and storage that the pillar asks for."""

from __future__ import annotations

from maasflow.decide import network, storage
from maasflow.decide.case import Case
from maasflow.decide.causes import MISFIT
from maasflow.model.actions import Action
from maasflow.model.decision import Act, Done
from maasflow.model.errors import Misfit
from maasflow.model.observed import Machine
from maasflow.model.result import Outcome

#: How often a write may be accepted without making the difference go away.
MOST_ROUNDS = 4


def shaping(case: Case, machine: Machine) -> Act | Done | None:
    """The writes that are still needed. Both halves are worked out first, so that a misfit changes nothing."""
    spec = case.spec
    try:
        writes: tuple[Action, ...] = (
            *network.changes(spec, machine, case.policy.site.topology),
            *storage.changes(spec, machine),
        )
        if case.policy.deploys:
            _require_deployable(case, machine)
    except Misfit as misfit:
        return Done(Outcome.FAILED, str(misfit), MISFIT.check, MISFIT)
    if not writes:
        return None
    if case.history.done.count(writes[0].summary) >= MOST_ROUNDS:
        reason = f'MAAS accepts "{writes[0].summary}", but the machine still differs from the pillar'
        return Done(Outcome.FAILED, reason, "Compare `maasflow plan` with the machine's page in MAAS.", MISFIT)
    return Act(writes[0], then=writes[1:])


def _require_deployable(case: Case, machine: Machine) -> None:
    """MAAS makes these checks only at the deployment, when the machine has been changed and claimed."""
    network.require_link(case.spec, machine)
    images = case.policy.site.images
    series = case.spec.distro_series or case.history.image.distro_series or (images and images.default) or ""
    # Other images, such as ESXi and Windows, may bring a layout of their own.
    if images and any(name == f"ubuntu/{series.removeprefix('ubuntu/')}" for name, _ in images.held):
        storage.require_system(case.spec, machine)
