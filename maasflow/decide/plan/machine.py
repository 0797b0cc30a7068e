"""Plans one machine: calls `decide` again and again, as if each write had gone well."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from maasflow.decide import drift, images, network, preflight, safety, storage
from maasflow.decide.context import MachineContext
from maasflow.decide.hardware.objection import is_commissioned
from maasflow.decide.phases import release, sync
from maasflow.decide.plan import predict, remarks
from maasflow.decide.state_machine import decide
from maasflow.model import actions
from maasflow.model.decision import Act, Done
from maasflow.model.errors import PillarMismatch
from maasflow.model.observed import Machine
from maasflow.model.plan import Change, Remark
from maasflow.model.result import Outcome
from maasflow.model.spec import MachineSpec
from maasflow.model.status import BEFORE_READY, IN_PROGRESS, Status

_ENDS_READY = frozenset({Status.COMMISSIONING, Status.TESTING, Status.RELEASING, Status.DISK_ERASING})


@dataclass(frozen=True)
class MachinePlan:
    """What `deploy` would do with one machine, if no other machine held it back."""

    context: MachineContext  # as it is now
    items: tuple[Change | Remark, ...]
    first: Act | None = None
    outcome: Outcome = Outcome.REACHED


def plan_machine(context: MachineContext, subnets_to_come: bool = False) -> MachinePlan:
    """Each write that `deploy` would send, or why it would not. The context must hold the facts that `decide` needs."""
    start, name, first = context, context.spec.name, None
    items, deferred = list[Change | Remark](), list[Change]()
    commissions = False
    while True:
        machine = context.observed.machine
        commissions = commissions or machine is None or not is_commissioned(machine)
        if commissions and machine and machine.status is Status.READY:
            context = _with_expected_hardware(context, machine)
        if machine and (machine.status is Status.READY or context.policy.release):
            context = _defer_until_commissioned(context, machine, subnets_to_come, deferred)
        decision = decide(context.spec, context.observed, context.history, context.policy, context.now)
        if isinstance(decision, Act):
            if isinstance(decision.action, actions.Allocate) and not release.PHASE.next(context):
                items, deferred = items + deferred, []
            items += _changes(context, decision, start.spec)
            commissions = commissions or type(decision.action) is actions.Commission
            first, context = first or decision, predict.after_write(context, decision)
        elif isinstance(decision, Done) and decision.outcome is not Outcome.REACHED:
            remark = Remark(name, str(decision.outcome), _every_reason(context, decision))
            return MachinePlan(start, (*items, remark), first, decision.outcome)
        elif isinstance(decision, Done) or machine is None or machine.status not in IN_PROGRESS:
            items += deferred if context.policy.until_ready and machine and machine.status is Status.READY else []
            break
        else:
            items.append(Remark(name, "waiting", f"{machine.status_name}: MAAS is working on it"))
            if machine.status not in _ENDS_READY or safety.protected_reason(machine, context.policy.maas):
                break
            context = predict.once_ready(context)
    machine = start.observed.machine
    if machine and machine.status is Status.DEPLOYED and not items:
        items += remarks.drifted(start, machine)
    return MachinePlan(start, (*items, *remarks.warnings(start, writes=first is not None)), first)


def plan_sync(context: MachineContext) -> MachinePlan:
    """Each write that `sync` would send, or why it would not."""
    name = context.spec.name
    decision = decide(context.spec, context.observed, context.history, context.policy, context.now)
    if isinstance(decision, Act):
        return MachinePlan(context, tuple(Change.of(name, write) for write in sync.writes(context)), decision)
    assert isinstance(decision, Done)
    if decision.outcome is Outcome.REACHED:
        return MachinePlan(context, ())
    return MachinePlan(context, (Remark(name, str(decision.outcome), decision.reason or ""),), outcome=decision.outcome)


def _every_reason(context: MachineContext, end: Done) -> str:
    """The reason, with what would stop the machine next once that was fixed."""
    reason = end.reason or ""
    later = (each.reason or "" for each in preflight.objections(context, layout=True) if each)
    more = [text for text in later if text.removesuffix(".") not in reason]
    return "; ".join([reason.removesuffix("."), *more]) if more else reason


def _with_expected_hardware(context: MachineContext, machine: Machine) -> MachineContext:
    """What a commissioning of the plan will find is not known, so it is taken to be right."""
    found = replace(machine, hardware=replace(machine.hardware, serial=context.spec.serial))
    return replace(context, spec=replace(context.spec, expect=None), observed=replace(context.observed, machine=found))


def _defer_until_commissioned(
    context: MachineContext, machine: Machine, subnets_to_come: bool, deferred: list[Change]
) -> MachineContext:
    """Outline what can be compared only once the machine has been commissioned, or the region configured."""
    spec = context.spec
    # A machine in use is compared as it is, even if it was never commissioned: that decides whether it is released.
    is_free = machine.status in BEFORE_READY | {Status.READY} or safety.has_other_macs(machine, spec)
    unknown = is_free and not machine.disks
    if spec.interfaces and (unknown or (subnets_to_come and _mismatches(context, machine))):
        deferred.append(Change(spec.name, "network", False, network.outline(spec)))
        spec = replace(spec, interfaces=())
    if spec.storage and unknown:
        deferred.append(Change(spec.name, "storage", False, storage.outline(spec)))
        spec = replace(spec, storage=None)
    return replace(context, spec=spec)


def _mismatches(context: MachineContext, machine: Machine) -> bool:
    try:
        network.changes(context.spec, machine, context.policy.maas.topology)
    except PillarMismatch:
        return True
    return False


def _changes(context: MachineContext, act: Act, spec: MachineSpec) -> Iterator[Change]:
    """`spec` is the whole one: the context's loses its layout once that is planned."""
    machine = context.observed.machine
    recipe = act.starts.name if act.starts else context.history.attempts[-1].recipe if act.step else None
    for action in (act.action, *act.then):
        summary = f"{action.summary} (recipe {recipe})" if recipe else action.summary
        deployed = machine if isinstance(action, actions.Deploy) else None
        if deployed and len(deployed.disks) > 1 and not images.in_memory(context, deployed):
            summary += f"; {storage.disk_usage(spec, deployed)}"
        running = machine if machine and machine.status is Status.DEPLOYED else None
        replaced = running if isinstance(action, actions.Release) and context.policy.upgrade else None
        if replaced and (found := drift.differences(context, replaced)):
            summary += f"; outdated: {', '.join(found)}"
        checked = [what for what, asked in (("serial", spec.serial), ("hardware", spec.expect)) if asked]
        again = isinstance(action, actions.Commission) and action.purpose
        if checked and type(action) in (actions.Create, actions.Commission) and not again:
            summary += f"; then check its {' and '.join(checked)}"
        yield Change(context.spec.name, action.name, action.loses_data, summary)
