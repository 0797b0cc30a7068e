"""`plan`: calls `decide` again and again, as if each write had gone well."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from maasflow.decide import drift, history, images, network, preflight, record, retained_data, safety, storage
from maasflow.decide.annotations import awaited
from maasflow.decide.context import MachineContext
from maasflow.decide.hardware.expected import differences
from maasflow.decide.hardware.objection import is_commissioned
from maasflow.decide.limits import FleetState
from maasflow.decide.phases import release, sync
from maasflow.decide.rollout import goes_first
from maasflow.decide.settings import has_password
from maasflow.decide.state_machine import decide
from maasflow.decide.storage import fio
from maasflow.model import actions
from maasflow.model.decision import Act, Done
from maasflow.model.errors import PillarMismatch
from maasflow.model.hooks import Hook
from maasflow.model.observed import Claim, FailureDetails, MaasEvent, Machine, Observation, ServerMatches
from maasflow.model.plan import Change, Remark
from maasflow.model.result import Outcome
from maasflow.model.scripts import override_warning
from maasflow.model.spec import MachineSpec, Power
from maasflow.model.status import BEFORE_READY, IN_PROGRESS, UNDEPLOYED, Status
from maasflow.model.storage_actions import TagDisk, UntagDisk

_ENDS_READY = frozenset({Status.COMMISSIONING, Status.TESTING, Status.RELEASING, Status.DISK_ERASING})
_NO_AGENT_NAME = (
    "{} on the account {} with no agent_name, so it is taken for ours. Terraform, and a person who allocates by hand, "
    "set none either: if it is theirs, --ignore it, and give each tool an account of its own"
)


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
            first, context = first or decision, _after(context, decision)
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
            context = _see(context, _in(machine, Status.READY, context))
    machine = start.observed.machine
    if machine and machine.status is Status.DEPLOYED and not items:
        items += _drift(start, machine)
    items += _awaited_hooks(name, machine)
    if machine and first and machine.owner and machine.status in UNDEPLOYED and start.observed.claim is Claim.NONE:
        items.append(Remark(name, "warning", _NO_AGENT_NAME.format(machine.status_name, machine.owner)))
    items += [Remark(name, "warning", override_warning(part)) for part in (machine.overridden_parts if machine else ())]
    if first and (warning := retained_data.pruned_warning(start)):
        items.append(Remark(name, "warning", warning))
    return MachinePlan(start, tuple(items), first)


def _awaited_hooks(name: str, machine: Machine | None) -> Iterator[Remark]:
    if machine and machine.status is Status.DEPLOYED and (due := awaited(machine)):
        state = "left drained" if Hook.DRAIN in due else "Deployed"
        yield Remark(name, "warning", f"{state}, and awaits its {' and '.join(due)} hook")


def plan_sync(context: MachineContext) -> MachinePlan:
    """Each write that `sync` would send, or why it would not."""
    name = context.spec.name
    decision = decide(context.spec, context.observed, context.history, context.policy, context.now)
    if isinstance(decision, Act):
        return MachinePlan(context, tuple(Change.of(name, write) for write in sync.writes(context)), decision)
    assert isinstance(decision, Done)
    remarks = (
        () if decision.outcome is Outcome.REACHED else (Remark(name, str(decision.outcome), decision.reason or ""),)
    )
    return MachinePlan(context, remarks, outcome=decision.outcome)


def _every_reason(context: MachineContext, end: Done) -> str:
    """The reason, with what would stop the machine next once that was fixed."""
    reason = end.reason or ""
    later = (each.reason or "" for each in preflight.objections(context, layout=True) if each)
    more = [text for text in later if text.removesuffix(".") not in reason]
    return "; ".join([reason.removesuffix("."), *more]) if more else reason


def plan_fleet(plans: Sequence[MachinePlan], fleet: FleetState) -> Iterator[Change | Remark]:
    """The machines' plans under the rollout limits and the breaker. Those that start together end together."""
    by_name = {plan.context.spec.name: plan for plan in plans}
    items = {name: plan.items for name, plan in by_name.items()}
    for plan in plans:
        fleet.enrol(plan.context)
        fleet.breaker.count(plan.context)
    due = sorted(by_name, key=lambda name: not goes_first(by_name[name].context))
    while due:
        ended = {}
        for name in due:
            plan = by_name[name]
            held = fleet.admit(plan.context, plan.first) if plan.first else None
            if isinstance(held, Done):
                items[name], ended[name] = (Remark(name, str(held.outcome), held.reason or ""),), held.outcome
            elif held is None:
                ended[name] = plan.outcome
            elif name in fleet.rollout.in_flight:  # the breaker holds it
                items[name] = (Remark(name, "waiting", held.why), *plan.items)
        for name, outcome in ended.items():
            fleet.record(by_name[name].context, outcome, written=by_name[name].first is not None)
            if outcome is Outcome.REACHED and by_name[name].context.policy.release:  # its old failure no longer counts
                for phase in (fleet.breaker.commissioning, fleet.breaker.deploying):
                    phase.count(by_name[name].context, passed=True)
        due = fleet.take_due()
    return itertools.chain.from_iterable(items.values())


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


def _after(context: MachineContext, act: Act) -> MachineContext:
    action, machine = act.action, context.observed.machine
    context = replace(
        context,
        history=history.on_write_succeeded(
            history.on_write_started(context.history, act, context.observed, context.now)
        ),
    )
    if machine and isinstance(action, TagDisk | UntagDisk):
        return _see(context, replace(machine, storage=fio.with_tag_changes(machine.storage, (action, *act.then))))
    if isinstance(action, actions.Release) and action.erase:
        context = replace(context, history=replace(context.history, erased=True))
    if isinstance(action, actions.ConfigChange):
        return replace(context, spec=replace(context.spec, interfaces=(), storage=None))
    if isinstance(action, actions.Delete):
        return _see(context, next(iter(context.observed.conflicts), None))
    if isinstance(action, actions.Create):
        blank = Machine("to come", "", Status.READY, Status.READY.value, macs=action.macs)
        return _with_tests_run(_see(context, _updated(blank, action.settings)), ())
    assert machine is not None
    if isinstance(action, actions.RunTests):
        return _with_tests_run(context, (*(context.observed.tests_run or ()), *(action.scripts.tests or ())))
    if isinstance(action, actions.Update):
        return _see(context, _updated(machine, action.settings))
    if isinstance(action, actions.Annotate):
        return _see(context, replace(machine, annotations=tuple(dict((*machine.annotations, *action.values)).items())))
    if isinstance(action, actions.Commission) and not machine.storage.boot_method:
        machine = replace(machine, storage=replace(machine.storage, boot_method="to come"))
    if isinstance(action, actions.Deploy):
        machine = replace(machine, hwe_kernel=action.hwe_kernel or "")
    if isinstance(action, actions.MarkBroken):
        return _see(context, _in(machine, Status.BROKEN, context), (safety.our_mark(action, machine),))
    return _see(context, _with_next_status(machine, action, context))


def _with_next_status(machine: Machine, action: actions.Action, context: MachineContext) -> Machine:
    status = action.status_after(machine.status, bool(machine.osystem))
    if isinstance(action, actions.Release) and machine.releases_to_new:
        status = Status.NEW
    elif isinstance(action, actions.Commission):
        machine = replace(machine, releases_to_new=False)
    return _in(machine, status or machine.status, context)


def _in(machine: Machine, status: Status, context: MachineContext) -> Machine:
    if status is machine.status:
        return machine
    owner = context.policy.maas.user if status in (Status.ALLOCATED, Status.DEPLOYED) else None
    return replace(
        machine,
        status=status,
        status_name=status.value,
        owner=owner,
        annotations=machine.annotations if owner else (),
        installation_id=0,
    )


def _with_tests_run(context: MachineContext, tests: tuple[str, ...]) -> MachineContext:
    return replace(context, observed=replace(context.observed, tests_run=frozenset(tests)))


def _updated(machine: Machine, changes: actions.Settings) -> Machine:
    fields: dict[str, Any] = changes.plain
    return replace(machine, power_type=changes.power.type if changes.power else machine.power_type, **fields)


def _see(context: MachineContext, machine: Machine | None, log: tuple[MaasEvent, ...] | None = None) -> MachineContext:
    if log is None:
        # Until it is released, a server's old deployment is still in its events.
        same = machine and context.observed.machine and machine.system_id == context.observed.machine.system_id
        log = context.observed.log or () if same and not context.history.released_or_deployed else ()
    observed = Observation(machine, (), log, Claim.OURS, FailureDetails(), context.observed.power or Power())
    observed = replace(observed, matches=ServerMatches(), tests_run=context.observed.tests_run or frozenset())
    return replace(
        context, observed=observed, history=history.on_observed(context.history, observed, context.policy, context.now)
    )


def _drift(context: MachineContext, machine: Machine) -> Iterator[Remark]:
    """How a Deployed machine differs from the pillar, with the command that ends each difference."""
    spec = context.spec
    update = record.update(context, machine, commissions=False)
    found = list(_setting_drift(update.settings, machine)) if update else []
    found += [(actions.AddTag(tag).summary, "sync") for tag in spec.tags if tag not in machine.tags]
    found += [(text, "upgrade") for texts in drift.differences(context, machine).values() for text in texts]
    found += [(f"correct its hardware: it {each.text}", "") for each in differences(spec, machine)]
    return (Remark(spec.name, "drift", text, command) for text, command in found)


def _setting_drift(changes: actions.Settings, machine: Machine) -> Iterator[tuple[str, str]]:
    """`sync` sends some of the settings. The rest need a reinstall, but do not make a machine outdated."""
    synced = actions.Settings(
        power=changes.power, zone=changes.zone, pool=changes.pool, description=changes.description
    )
    rest = replace(changes, power=None, zone=None, pool=None, description=None)
    new_login = changes.power and changes.power.type != machine.power_type and has_password(changes.power)
    for part, command in ((synced, "sync --credentials" if new_login else "sync"), (rest, "upgrade --all")):
        if part != actions.Settings():
            yield actions.Update(part).summary, command
