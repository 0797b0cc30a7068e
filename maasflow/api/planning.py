"""What `deploy` would change."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from maasflow.api import policies
from maasflow.api.arguments import Number
from maasflow.api.pillars import Pillar, valid_fleet
from maasflow.api.requests import request
from maasflow.api.selection import Names, select
from maasflow.engine import dry_run
from maasflow.model.plan import Plan
from maasflow.model.policy import Mode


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
        mode=Mode.REIMAGE if reimage else Mode.DEPLOY,
        rollout=fleet.rollout,
        release=policies.forfeit(reimage, machines, erase, secure_erase, quick_erase),
    )
    return dry_run.plan(request(fleet, selection, policy, connection, region=fleet.region))
