"""Applies the rollout limits and the breaker to the machines' plans."""

import itertools
from collections.abc import Iterator, Sequence

from maasflow.decide.limits import FleetState
from maasflow.decide.plan.machine import MachinePlan
from maasflow.decide.rollout import goes_first
from maasflow.model.decision import Done
from maasflow.model.plan import Change, Remark
from maasflow.model.result import Outcome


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
