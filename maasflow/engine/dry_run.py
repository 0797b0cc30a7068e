"""Reads what a run would read, and sends nothing: for `plan`, and for the list of what a release would lose."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace

from maasflow.decide import history, record
from maasflow.decide.limits import FleetState
from maasflow.decide.losses import loss_of, record_at_risk
from maasflow.decide.phases import release
from maasflow.decide.plan.fleet import plan_fleet
from maasflow.decide.plan.machine import MachinePlan, plan_machine, plan_sync
from maasflow.decide.rollout import RolloutState
from maasflow.engine.clock import Clock
from maasflow.engine.locate import external_dependencies, locate
from maasflow.engine.maas_info import with_maas_info, with_scripts
from maasflow.engine.machine_run import MachineRun
from maasflow.engine.reconcile import Reconciler, Services
from maasflow.engine.region import differences, without_absent
from maasflow.engine.request import RunRequest
from maasflow.maas import Maas
from maasflow.model.decision import Act, Done, RunHook, Wait
from maasflow.model.errors import MaasUnavailable, RequestRejected
from maasflow.model.history import History
from maasflow.model.hooks import Hook
from maasflow.model.plan import Change, Loss, Plan, Remark
from maasflow.model.policy import Policy
from maasflow.model.result import Outcome
from maasflow.model.spec import MachineSpec
from maasflow.model.status import IN_PROGRESS


def plan(request: RunRequest) -> Plan:
    """What running this request would change. A machine that is New or Allocated is taken to stay so."""
    specs = request.specs
    with request.connect() as (maas, info):
        others = {spec.hostname for spec in request.fleet.machines.values()} - {spec.hostname for spec in specs}
        region = differences(maas, without_absent(maas, request.region, others))
        policy = with_maas_info(replace(request.policy, maas=info), maas, specs, request.region)
        policy = with_scripts(policy, maas, specs, request.region, region.errors)
        if region.changes and request.region.selections:
            policy = replace(policy, maas=replace(policy.maas, images=None))  # the import may bring what is missing
        if not policy.stage:  # a stage does not wait out the grace time
            policy = replace(policy, grace=0)
        new_subnets = any(change.kind in ("fabrics", "subnets") for change in region.changes)
        plans = [_plan(run, maas, request.clock, new_subnets) for run in _read(maas, request.clock, specs, policy)]
        fleet = FleetState(RolloutState(policy.rollout, len(specs), external_dependencies(maas, request.fleet, specs)))
    items = [
        *(Change.of(change.target, change) for change in region.changes),
        *(Remark(target, "failed", why) for target, why in region.errors),
        *plan_fleet(plans, fleet),
    ]
    changes = tuple(item for item in items if isinstance(item, Change))
    remarks = tuple(item for item in items if isinstance(item, Remark))
    return Plan(changes, remarks, region.owners, "upgrade" if policy.upgrade else "deploy")


def _plan(run: MachineRun, maas: Maas, clock: Clock, new_subnets: bool) -> MachinePlan:
    machine, context = run.machine, run.context(clock.now())
    if machine and not _ends_early(run) and run.policy.maas.is_admin and record.needs_power_read(context):
        try:
            context = replace(context, observed=replace(context.observed, power=maas.power(machine)))
        except RequestRejected as error:
            run.fail(error)
    if isinstance(run.override, Done):
        return MachinePlan(context, (Remark(run.name, "failed", run.override.reason or ""),), outcome=Outcome.FAILED)
    return plan_sync(context) if run.policy.sync else plan_machine(context, new_subnets)


def losses(maas: Maas, clock: Clock, specs: Sequence[MachineSpec], policy: Policy) -> Iterator[Loss]:
    """What each machine would lose, of those that no safety rule protects."""
    for run in _read(maas, clock, specs, policy):
        context, stopped = run.context(clock.now()), _ends_early(run) or run.decision == RunHook(Hook.RESTORE)
        if stopped and run.spec.interfaces and not run.override:
            # The region may yet bring the subnets that it lacks, so its network is held against it only in the run.
            stopped = not isinstance(release.PHASE.next(replace(context, spec=replace(run.spec, interfaces=()))), Act)
        if not stopped and policy.deletes and run.machine:  # the list says whether its BMC's login goes with it
            context = replace(context, observed=replace(context.observed, power=maas.power(run.machine)))
        if not stopped and (loss := loss_of(context)):
            yield loss


def _read(maas: Maas, clock: Clock, specs: Sequence[MachineSpec], policy: Policy) -> Iterator[MachineRun]:
    """Each machine with the facts that `decide` asks for, as if every release had been confirmed."""
    found, services = locate(maas, specs), Services(maas, clock, lambda _: None, threading.Event(), None)
    if policy.release:
        confirmed = {spec.name: record_at_risk(spec, found[spec.name]) for spec in specs}
        policy = replace(policy, release=replace(policy.release, confirmed=confirmed))
    for spec in specs:
        run = MachineRun(spec, policy, history.resumed(History(), policy, clock.now()))
        run.see(found[spec.name], clock.now())
        Reconciler(run, services, (), may_write=False)()
        if isinstance(run.override, Wait):
            raise MaasUnavailable(run.override.why)
        if run.machine and run.machine.status in IN_PROGRESS and run.observed.log is None:
            try:
                run.observed = replace(run.observed, log=maas.log(run.machine.system_id))
            except RequestRejected as error:
                run.fail(error)
        run.decision = run.decide(clock.now())
        yield run


def _ends_early(run: MachineRun) -> bool:
    return run.outcome not in (None, Outcome.REACHED)
