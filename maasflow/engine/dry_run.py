"""Read what a run would read, and send nothing: for `plan`, and for the list of what a release would lose."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace

from maasflow.decide import configure, history, plan, release
from maasflow.decide.context import MachineContext
from maasflow.engine.clock import Clock
from maasflow.engine.locate import locate
from maasflow.engine.machine_run import MachineRun
from maasflow.engine.reconcile import Reconciler, Services
from maasflow.maas import Maas
from maasflow.model.decision import Act, Done, Wait
from maasflow.model.errors import MaasUnavailable
from maasflow.model.history import History
from maasflow.model.plan import Change, Loss, Remark
from maasflow.model.policy import Policy
from maasflow.model.result import Outcome
from maasflow.model.spec import MachineSpec
from maasflow.model.status import IN_PROGRESS, Status


def _informed(
    maas: Maas, clock: Clock, specs: Sequence[MachineSpec], policy: Policy
) -> Iterator[tuple[MachineContext, bool]]:
    """Each machine with the facts that `decide` asks for, and whether that ends it short of the goal."""
    found, means = locate(maas, specs), Services(maas, clock, lambda _: None, threading.Event(), None)
    if policy.forfeit:
        taken = {spec.name: release.subject(spec, found[spec.name]) for spec in specs}
        policy = replace(policy, forfeit=replace(policy.forfeit, confirmed=taken))
    for spec in specs:
        track = MachineRun(spec, policy, history.carried(History(), policy, clock.now()))
        track.see(found[spec.name], clock.now())
        Reconciler(track, means, (), may_write=False)()
        if track.override:
            raise MaasUnavailable(
                track.override.why if isinstance(track.override, Wait) else str(track.override.reason)
            )
        if track.machine and track.machine.status in IN_PROGRESS and track.observed.log is None:
            track.observed = replace(track.observed, log=maas.log(track.machine.system_id))
        decision = track.decide(clock.now())
        yield track.case(clock.now()), isinstance(decision, Done) and decision.outcome is not Outcome.REACHED


def machines_plan(
    maas: Maas, clock: Clock, specs: Sequence[MachineSpec], policy: Policy, subnets_to_come: bool
) -> Iterator[Change | Remark]:
    """What `deploy` would do to each machine. One that is New or Allocated is taken to stay so."""
    # An errand does not wait out the grace time.
    for case, stopped in _informed(maas, clock, specs, policy if policy.errand else replace(policy, grace=0)):
        machine = case.observed.machine
        if machine and not stopped and policy.site.is_admin and configure.needs_power_read(case):
            case = replace(case, observed=replace(case.observed, power=maas.power(machine)))
        road = list(plan.road_ahead(case, subnets_to_come))
        yield from road
        if machine and machine.status is Status.DEPLOYED and not road:
            yield from plan.drift(case, machine)


def losses(maas: Maas, clock: Clock, specs: Sequence[MachineSpec], policy: Policy) -> Iterator[Loss]:
    """What each machine would lose, of those that no safety promise protects."""
    for case, stopped in _informed(maas, clock, specs, policy):
        machine = case.observed.machine
        if machine and stopped and case.spec.interfaces:
            # The region may yet bring the subnets that it lacks, so its network is held against it only in the run.
            unwired = replace(case, spec=replace(case.spec, interfaces=()))
            stopped = not isinstance(release.give_up(unwired, machine), Act)
        if not stopped and (loss := release.loss(case)):
            yield loss
