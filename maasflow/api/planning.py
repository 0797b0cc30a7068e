"""What `deploy` would change."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from maasflow.api import policies
from maasflow.api.arguments import Number
from maasflow.api.connection import Connection
from maasflow.api.pillars import Pillar, valid_fleet
from maasflow.api.runs import Order
from maasflow.api.selection import Names, select
from maasflow.api.site import with_site
from maasflow.engine.dry_run import machines_plan
from maasflow.engine.region import differences, without_absent
from maasflow.model.plan import Change, Plan, Remark


def plan(
    *,
    pillar: Pillar = None,
    machines: Names = None,
    ignore_machines: Names = None,
    attempts: Number = None,
    reimage: bool = False,
    erase: bool = False,
    secure_erase: bool = False,
    quick_erase: bool = False,
    **connection: Any,
) -> Plan:
    """Every write that `deploy` would send if nothing more went wrong, and what it would leave. Sends none."""
    fleet = valid_fleet(pillar)
    selection = select(fleet, machines, ignore_machines)
    policy = replace(
        policies.driving(policies.watching(fleet, selection, attempts, None, None), fleet, None),
        forfeit=policies.forfeit(reimage, machines, erase, secure_erase, quick_erase),
    )
    return preview(Order("plan", fleet, selection, policy, Connection.of(connection), region=fleet.region))


def preview(order: Order) -> Plan:
    """What running this order would change."""
    specs = order.specs
    with order.connection.open(order.fleet) as (maas, site):
        others = {spec.hostname for spec in order.fleet.machines.values()} - {spec.hostname for spec in specs}
        region = differences(maas, without_absent(maas, order.region, others))
        policy = with_site(replace(order.policy, site=site), maas, specs)
        if region.changes and order.region.selections:
            policy = replace(policy, site=replace(policy.site, images=None))  # the import may bring what is missing
        rewired = any(change.kind in ("fabrics", "subnets") for change in region.changes)
        ahead = list(machines_plan(maas, order.connection.clock, specs, policy, rewired))
    return Plan(
        (
            *(Change.of(change.target, change) for change in region.changes),
            *(c for c in ahead if isinstance(c, Change)),
        ),
        (
            *(Remark(target, "failed", why) for target, why in region.errors),
            *(r for r in ahead if isinstance(r, Remark)),
        ),
        region.owners,
    )
