"""Wait for machines, deploy them, and say how they stand."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from maasflow.api import arguments
from maasflow.api.arguments import Number
from maasflow.api.connection import Connection
from maasflow.api.pillars import Pillar, valid_fleet
from maasflow.api.runs import Keeping, StateDir, run
from maasflow.api.selection import Names, Selection, select
from maasflow.decide.safety import is_named
from maasflow.engine.locate import locate
from maasflow.model.events import Listener
from maasflow.model.observed import Machine
from maasflow.model.policy import Policy
from maasflow.model.result import Result
from maasflow.model.spec import DEFAULT_DEPLOYED, DEFAULT_READY, Fleet, Rollout, parse_share
from maasflow.model.status import Status, parse_statuses


def wait_for_machine_status(
    *,
    pillar: Pillar = None,
    machines: Names = None,
    ignore_machines: Names = None,
    req_status: str | Iterable[str] = "Ready",
    timeout: Number = None,
    attempts: Number = None,
    poll_time: Number = None,
    grace: Number = None,
    state_dir: StateDir = None,
    journal: bool = True,
    on_event: Listener | None = None,
    **connection: Any,
) -> Result:
    """Wait until the machines have one of the statuses, and repair up to `attempts` failures of each.

    An argument beats the pillar, which beats the default. Raises WaitFailed if a machine does not arrive.
    """
    fleet, goal = valid_fleet(pillar), parse_statuses(req_status)
    selection = select(fleet, machines, ignore_machines, any_hostname=True)
    from_pillar = fleet.timeouts.deployed if goal == {Status.DEPLOYED} else fleet.timeouts.ready
    policy = replace(
        _policy(fleet, selection, attempts, poll_time, grace),
        goal=goal,
        timeout=arguments.seconds("timeout", timeout, from_pillar or DEFAULT_DEPLOYED),
    )
    return run(fleet, selection, policy, Connection.of(connection), Keeping(journal, state_dir), on_event)


def deploy(
    *,
    pillar: Pillar = None,
    machines: Names = None,
    ignore_machines: Names = None,
    timeout: Number = None,
    attempts: Number = None,
    poll_time: Number = None,
    grace: Number = None,
    max_in_flight: Number = None,
    canary: Number = None,
    max_failures: Number = None,
    state_dir: StateDir = None,
    journal: bool = True,
    on_event: Listener | None = None,
    **connection: Any,
) -> Result:
    """Create, commission and deploy the machines, each at its own pace. Safe to call again.

    `timeout` and `attempts` hold for the way to Ready, and again from there. Raises WaitFailed if a machine does
    not arrive.
    """
    fleet = valid_fleet(pillar)
    selection = select(fleet, machines, ignore_machines)
    policy = replace(
        _policy(fleet, selection, attempts, poll_time, grace),
        goal=frozenset({Status.DEPLOYED}),
        drives=True,
        timeout=arguments.seconds("timeout", timeout, fleet.timeouts.ready or DEFAULT_READY),
        deploy_timeout=arguments.seconds("timeout", timeout, fleet.timeouts.deployed or DEFAULT_DEPLOYED),
        rollout=_rollout(fleet.rollout, max_in_flight, canary, max_failures),
    )
    return run(fleet, selection, policy, Connection.of(connection), Keeping(journal, state_dir), on_event)


def status(
    *, pillar: Pillar = None, machines: Names = None, ignore_machines: Names = None, **connection: Any
) -> dict[str, Machine | None]:
    """What MAAS says of each machine in the pillar; None for one that it lacks."""
    fleet = valid_fleet(pillar)
    specs = select(fleet, machines, ignore_machines).specs
    with Connection.of(connection).open(fleet) as (maas, _):
        found = {name: observed.machine for name, observed in locate(maas, specs).items()}
    return {spec.name: m if (m := found[spec.name]) and is_named(m, spec) else None for spec in specs}


def _policy(fleet: Fleet, selection: Selection, attempts: Number, poll_time: Number, grace: Number) -> Policy:
    return Policy(
        attempts=arguments.count("attempts", attempts, fleet.timeouts.attempts),
        poll=arguments.seconds("poll", poll_time, fleet.timeouts.poll),
        grace=arguments.seconds("grace", grace, fleet.timeouts.grace, zero=True),
        pillar_hostnames=frozenset(spec.hostname.lower() for spec in fleet.machines.values()),
        ignored=selection.ignore_patterns,
    )


def _rollout(pillar: Rollout, max_in_flight: Number, canary: Number, max_failures: Number) -> Rollout:
    return Rollout(
        arguments.count("max_in_flight", max_in_flight, pillar.max_in_flight),
        arguments.count("canary", canary, pillar.canary),
        pillar.max_failures if max_failures is None else arguments.parsed("max_failures", max_failures, parse_share),
    )
