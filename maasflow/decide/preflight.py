"""Everything that would stop a machine on its way to the goal, checked together before a write."""

from collections.abc import Iterator
from dataclasses import replace

from maasflow.decide import images, record, safety, scripts
from maasflow.decide.causes import REFUSED
from maasflow.decide.config_changes import config_changes
from maasflow.decide.context import MachineContext
from maasflow.decide.hardware.objection import wrong_hardware
from maasflow.model.decision import Act, Done
from maasflow.model.errors import did_you_mean
from maasflow.model.observed import MaasInfo, Machine
from maasflow.model.result import Outcome
from maasflow.model.spec import MachineSpec
from maasflow.model.status import BEFORE_READY, Status


def objection(context: MachineContext, layout: bool) -> Done | None:
    """All objections as one outcome. `layout`: also compare the machine's hardware with all that the pillar says."""
    return combined(*objections(context, layout))


def combined(*objections: Done | None) -> Done | None:
    """The first objection, with every one's reason."""
    found = [each for each in objections if each]
    reasons = list(dict.fromkeys(each.reason or "" for each in found))
    if len(reasons) < 2:
        return found[0] if found else None
    return replace(found[0], reason="; ".join(reason.removesuffix(".") for reason in reasons))


def objections(context: MachineContext, layout: bool) -> Iterator[Done | None]:
    """The result of each check."""
    wrong = wrong_hardware(context) if layout else None
    yield wrong
    yield images.missing(context)
    yield from missing_groups(context.spec, context.policy.maas)
    yield from scripts.objections(context)
    yield not_deletable(context)
    machine, policy = context.observed.machine, context.policy
    if machine is None or not policy.deploys or safety.has_other_macs(machine, context.spec):
        return  # a new board's hardware is not known yet
    compares = layout and machine.status not in BEFORE_READY
    changes = config_changes(context, machine, beside_expect=wrong is not None) if compares else None
    if isinstance(changes, Done):
        yield changes
    if policy.release and not context.history.released_or_deployed and machine.status is not Status.READY:
        yield _lacks_rights(context, machine, isinstance(changes, Act))


def not_deletable(context: MachineContext) -> Done | None:
    """Block `release --delete` before its release, if the deletion could not follow."""
    machine, maas = context.observed.machine, context.policy.maas
    if not (context.policy.deletes and machine):
        return None
    if machine.in_vm_host:
        reason = "it belongs to a VM host, and such a machine is never deleted"
        return Done(Outcome.BLOCKED, reason, "Leave out --delete, or remove the VM in MAAS.")
    reason = f"only an administrator can delete a machine, and {maas.user} is not one"
    return None if maas.is_admin else Done(Outcome.BLOCKED, reason, safety.USE_ADMIN_KEY)


def missing_groups(spec: MachineSpec, maas: MaasInfo) -> Iterator[Done]:
    """An outcome for each zone, pool or domain of the machine's that MAAS lacks."""
    for kind, known in maas.groups.items():
        if (wanted := getattr(spec, kind)) and wanted not in known:
            reason = f'MAAS has no {kind} "{wanted}".{did_you_mean(wanted, known)}'
            yield Done(Outcome.FAILED, reason, f"Correct it, or declare it under maas:region:{kind}s.", REFUSED)


def _lacks_rights(context: MachineContext, machine: Machine, reconfigures: bool) -> Done | None:
    """A server is not taken down for changes that the key cannot make."""
    maas = context.policy.maas
    if maas.is_admin:
        return None
    differences = {
        "network or storage": reconfigures,
        "record": record.update(context, machine, commissions=False) is not None,
        "list of tags": not set(context.spec.tags) <= set(machine.tags),
    }
    what = " and its ".join(name for name, differs in differences.items() if differs)
    reason = f"its {what} differs from the pillar, and {maas.user} may not change them"
    return Done(Outcome.BLOCKED, reason, safety.USE_ADMIN_KEY) if what else None
