"""The network and storage writes that a machine needs to match the pillar."""

from collections.abc import Callable, Iterable

from maasflow.decide import images, network, storage
from maasflow.decide.causes import MISFIT
from maasflow.decide.context import MachineContext
from maasflow.decide.hardware.expected import reports_shortage
from maasflow.model.actions import Action
from maasflow.model.decision import Act, Done
from maasflow.model.errors import PillarMismatch, TooFewParts
from maasflow.model.observed import Machine
from maasflow.model.result import Outcome

#: How often a write may be accepted without making the difference go away.
MAX_ROUNDS = 4


def config_changes(context: MachineContext, machine: Machine, *, beside_expect: bool = False) -> Act | Done | None:
    """The writes that are still needed. Both halves are worked out first, so that a mismatch changes nothing.

    `beside_expect`: the caller fails the machine for its `expect`, so a part that is missing there is not named again.
    """
    spec, writes, mismatches = context.spec, list[Action](), list[PillarMismatch]()
    parts: tuple[Callable[[], Iterable[Action] | None], ...] = (
        lambda: _require_disk(context, machine),
        lambda: network.changes(spec, machine, context.policy.maas.topology),
        lambda: storage.changes(spec, machine),
        lambda: None if mismatches or not context.policy.deploys else _require_deployable(context, machine),
    )
    for part in parts:
        try:
            writes += part() or ()
        except PillarMismatch as mismatch:
            mismatches.append(mismatch)
    if mismatches:
        reasons = [str(each) for each in mismatches if not (beside_expect and _is_in_expect(context, machine, each))]
        return Done(Outcome.FAILED, "; ".join(reasons), MISFIT.check, MISFIT) if reasons else None
    if not writes:
        return None
    if context.history.completed.count(writes[0].record) >= MAX_ROUNDS:
        reason = f'MAAS accepts "{writes[0].summary}", but the machine still differs from the pillar'
        return Done(Outcome.FAILED, reason, "Compare `maasflow plan` with the machine's page in MAAS.", MISFIT)
    return Act(writes[0], then=tuple(writes[1:]))


def _is_in_expect(context: MachineContext, machine: Machine, mismatch: PillarMismatch) -> bool:
    return isinstance(mismatch, TooFewParts) and all(
        reports_shortage(context.spec, machine, selector) for selector in mismatch.selectors
    )


def _require_disk(context: MachineContext, machine: Machine) -> None:
    if context.policy.deploys and machine.diskless and not images.in_memory(context, machine):
        raise PillarMismatch("MAAS knows of no disk in it, and would deploy it to memory, which a reboot clears")


def _require_deployable(context: MachineContext, machine: Machine) -> None:
    """MAAS makes these checks only at the deployment, when the machine has been changed and claimed."""
    network.require_link(context.spec, machine)
    known = context.policy.maas.images
    if known is None or images.in_memory(context, machine):
        return
    series = context.spec.distro_series or context.history.image.distro_series or known.default or ""
    named = sorted(name for name, _ in known.held if series in (name, name.partition("/")[2]))
    # Other images, such as ESXi and Windows, may bring a layout of their own.
    if named and named[-1].startswith(("ubuntu/", "centos/", "rhel/")):
        storage.require_system(context.spec, machine)
        storage.require_support(context.spec, machine, named[-1])
