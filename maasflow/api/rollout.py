"""Wait for machines, deploy them, release them, and say how they stand."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from maasflow.api import arguments, policies
from maasflow.api.arguments import Number
from maasflow.api.connection import Connection
from maasflow.api.pillars import Pillar, valid_fleet
from maasflow.api.requests import request
from maasflow.api.selection import Names, select
from maasflow.decide.safety import named_machine
from maasflow.engine.locate import locate
from maasflow.engine.prepare import run
from maasflow.engine.request import Confirm, StateDir
from maasflow.model.events import Listener
from maasflow.model.observed import Machine
from maasflow.model.policy import Mode
from maasflow.model.result import Result
from maasflow.model.spec import DEFAULT_DEPLOYED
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
        policies.watching(fleet, selection, attempts, poll_time, grace),
        goal=goal,
        timeout=arguments.seconds("timeout", timeout, from_pillar or DEFAULT_DEPLOYED),
    )
    return run(request(fleet, selection, policy, connection, journal=journal, state_dir=state_dir, on_event=on_event))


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
    reimage: bool = False,
    erase: bool = False,
    secure_erase: bool = False,
    quick_erase: bool = False,
    confirm: Confirm | None = None,
    state_dir: StateDir = None,
    journal: bool = True,
    on_event: Listener | None = None,
    **connection: Any,
) -> Result:
    """Configure the region; then create, commission, configure and deploy the machines, each at its own pace.

    `timeout` and `attempts` hold for the way to Ready, and again from there. It is safe to call again, unless
    `reimage` is set: see `release`. Raises WaitFailed if a machine does not arrive.
    """
    fleet = valid_fleet(pillar)
    selection = select(fleet, machines, ignore_machines)
    policy = replace(
        policies.driving(policies.watching(fleet, selection, attempts, poll_time, grace), fleet, timeout),
        rollout=policies.rollout(fleet.rollout, max_in_flight, canary, max_failures),
        mode=Mode.REIMAGE if reimage else Mode.DEPLOY,
        release=policies.forfeit(reimage, machines, erase, secure_erase, quick_erase),
    )
    return run(
        request(
            fleet,
            selection,
            policy,
            connection,
            journal=journal,
            state_dir=state_dir,
            on_event=on_event,
            confirm=confirm,
            region=fleet.region,
        )
    )


def release(
    *,
    pillar: Pillar = None,
    machines: Names = None,
    ignore_machines: Names = None,
    erase: bool = False,
    secure_erase: bool = False,
    quick_erase: bool = False,
    confirm: Confirm | None = None,
    timeout: Number = None,
    poll_time: Number = None,
    state_dir: StateDir = None,
    journal: bool = True,
    on_event: Listener | None = None,
    **connection: Any,
) -> Result:
    """Release the named machines, if they are ours, and wait until they are Ready.

    `confirm` is shown what would be lost, before any write, and can say no. Raises WaitFailed if one is not released.
    """
    fleet = valid_fleet(pillar)
    forfeit = policies.forfeit(True, machines, erase, secure_erase, quick_erase)
    selection = select(fleet, machines, ignore_machines, any_hostname=True)
    policy = replace(
        policies.watching(fleet, selection, 0, poll_time, 0),
        timeout=arguments.seconds("timeout", timeout, fleet.timeouts.deployed or DEFAULT_DEPLOYED),
        mode=Mode.RELEASE,
        release=forfeit,
    )
    return run(
        request(
            fleet,
            selection,
            policy,
            connection,
            journal=journal,
            state_dir=state_dir,
            on_event=on_event,
            confirm=confirm,
        )
    )


def status(
    *, pillar: Pillar = None, machines: Names = None, ignore_machines: Names = None, **connection: Any
) -> dict[str, Machine | None]:
    """What MAAS says of each machine in the pillar; None for one that it lacks."""
    fleet = valid_fleet(pillar)
    specs = select(fleet, machines, ignore_machines).specs
    with Connection.of(connection).open(fleet) as (maas, _):
        found = locate(maas, specs)
    return {spec.name: named_machine(spec, found[spec.name]) for spec in specs}
