"""The road ahead of one machine: `decide`, asked again and again as if each write had gone well."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from maasflow.decide import configure, history, network, release, safety, storage
from maasflow.decide.context import MachineContext
from maasflow.decide.state_machine import decide
from maasflow.model import actions
from maasflow.model.decision import Act, Done
from maasflow.model.errors import PillarMismatch
from maasflow.model.observed import Claim, FailureDetails, MaasEvent, Machine, Observation
from maasflow.model.plan import Change, Remark
from maasflow.model.result import Outcome
from maasflow.model.spec import Power
from maasflow.model.status import IN_PROGRESS, Status

_ENDS_READY = frozenset({Status.COMMISSIONING, Status.TESTING, Status.RELEASING, Status.DISK_ERASING})
_LEADS_TO: dict[type[actions.Action], Status] = {
    actions.Allocate: Status.ALLOCATED,
    actions.Deploy: Status.DEPLOYED,
    actions.MarkBroken: Status.BROKEN,
    **dict.fromkeys((actions.Commission, actions.RunFio, actions.MarkFixed, actions.Release), Status.READY),
}


def road_ahead(case: MachineContext, subnets_to_come: bool = False) -> Iterator[Change | Remark]:
    """Each write that `deploy` would send, or why it would not. The case must hold the facts that `decide` asks for."""
    name, outlined = case.spec.name, list[Change]()
    while True:
        machine = case.observed.machine
        if machine and (machine.status is Status.READY or case.policy.forfeit):
            case = _set_aside(case, machine, subnets_to_come, outlined)
        decision = decide(case.spec, case.observed, case.history, case.policy, case.now)
        if isinstance(decision, Act):
            if isinstance(decision.action, actions.Allocate) and machine and not release.give_up(case, machine):
                yield from outlined
            yield from _changes(case, decision)
            case = _after(case, decision)
            continue
        if isinstance(decision, Done):
            if decision.outcome is not Outcome.REACHED:
                yield Remark(name, str(decision.outcome), decision.reason or "")
            return
        if machine is None or machine.status not in IN_PROGRESS:
            return
        yield Remark(name, "waiting", f"{machine.status_name}: MAAS is working on it")
        if machine.status not in _ENDS_READY or safety.bystander(machine, case.policy.site):
            return
        case = _see(case, _in(machine, Status.READY, case))


def _set_aside(case: MachineContext, machine: Machine, subnets_to_come: bool, outlined: list[Change]) -> MachineContext:
    """Give in outline what can be compared only once the box has been commissioned, or the region configured."""
    spec = case.spec
    if spec.interfaces and (not machine.disks or (subnets_to_come and _misfits(case, machine))):
        outlined.append(Change(spec.name, "network", False, network.outline(spec)))
        spec = replace(spec, interfaces=())
    if spec.storage and not machine.disks:
        outlined.append(Change(spec.name, "storage", False, storage.outline(spec)))
        spec = replace(spec, storage=None)
    return replace(case, spec=spec)


def _misfits(case: MachineContext, machine: Machine) -> bool:
    try:
        network.changes(case.spec, machine, case.policy.site.topology)
    except PillarMismatch:
        return True
    return False


def _changes(case: MachineContext, act: Act) -> Iterator[Change]:
    recipe = act.starts.name if act.starts else case.history.attempts[-1].recipe if act.step else None
    for action in (act.action, *act.then):
        summary = f"{action.summary} (recipe {recipe})" if recipe else action.summary
        yield Change(case.spec.name, action.name, action.destructive, summary)


def _after(case: MachineContext, act: Act) -> MachineContext:
    action, machine = act.action, case.observed.machine
    case = replace(case, history=history.confirmed(history.sending(case.history, act, case.observed, case.now)))
    if isinstance(action, actions.NetworkChange | actions.StorageChange):
        return replace(case, spec=replace(case.spec, interfaces=(), storage=None))
    if isinstance(action, actions.Delete):
        return _see(case, next(iter(case.observed.conflicts), None))
    if isinstance(action, actions.Create):
        blank = Machine("to come", "", Status.READY, Status.READY.value, macs=action.macs)
        return _see(case, _updated(blank, action.settings))
    assert machine is not None
    if isinstance(action, actions.Update):
        return _see(case, _updated(machine, action.settings))
    if isinstance(action, actions.MarkBroken):
        return _see(case, _in(machine, Status.BROKEN, case), (safety.our_mark(action, machine),))
    return _see(case, _in(machine, _status_after(action, machine), case))


def _status_after(action: actions.Action, machine: Machine) -> Status:
    if isinstance(action, actions.OverrideTesting):
        return Status.DEPLOYED if machine.osystem else Status.READY
    if isinstance(action, actions.Abort):
        return Status.ALLOCATED if machine.status is Status.DEPLOYING else Status.NEW
    return _LEADS_TO.get(type(action), machine.status)


def _in(machine: Machine, status: Status, case: MachineContext) -> Machine:
    if status is machine.status:
        return machine
    owner = case.policy.site.user if status in (Status.ALLOCATED, Status.DEPLOYED) else None
    return replace(machine, status=status, status_name=status.value, owner=owner)


def _updated(machine: Machine, changes: actions.Settings) -> Machine:
    fields = {key: value for key, value in vars(changes).items() if value is not None and key != "power"}
    return replace(machine, power_type=changes.power.type if changes.power else machine.power_type, **fields)


def _see(case: MachineContext, machine: Machine | None, log: tuple[MaasEvent, ...] | None = None) -> MachineContext:
    if log is None:
        # Until it is released, a server's old deployment is still in its events.
        same = machine and case.observed.machine and machine.system_id == case.observed.machine.system_id
        log = case.observed.log or () if same and not case.history.cleared else ()
    observed = Observation(machine, (), log, Claim.OURS, FailureDetails(), case.observed.power or Power())
    return replace(case, observed=observed, history=history.seen(case.history, observed, case.policy, case.now))


def drift(case: MachineContext, machine: Machine) -> Iterator[Remark]:
    """How a Deployed machine differs from the pillar. Nothing acts on it."""
    spec = case.spec
    update = configure.update(case, machine, commissions=False)
    texts = [update.summary] if update else []
    texts += [actions.AddTag(tag).summary for tag in spec.tags if tag not in machine.tags]
    if configure.runs_another(spec, machine):
        texts.append(f"deploy {spec.distro_series}, not {machine.distro_series}")
    texts += _summaries(lambda: network.changes(spec, machine, case.policy.site.topology))
    texts += _summaries(lambda: storage.changes(spec, machine))
    return (Remark(spec.name, "drift", text) for text in texts)


def _summaries(changes: Callable[[], tuple[actions.Action, ...]]) -> list[str]:
    try:
        return [change.summary for change in changes()]
    except PillarMismatch as misfit:
        return [str(misfit)]
