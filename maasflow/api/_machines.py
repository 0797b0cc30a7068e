"""Plan, deploy, upgrade, sync, wait for and release machines, and read their status."""

from typing_extensions import Unpack

from maasflow.api._connection import open_maas
from maasflow.api._options import (
    BadArgument,
    DeployOptions,
    PlanOptions,
    PlanSyncOptions,
    ReleaseOptions,
    StatusOptions,
    SyncOptions,
    UpgradeOptions,
    WaitOptions,
    parses_options,
)
from maasflow.api._pillar import valid_fleet
from maasflow.api._request import request_for, sync_request, upgrade_request
from maasflow.api._selection import select
from maasflow.decide.safety import named_machine
from maasflow.engine import dry_run
from maasflow.engine.locate import locate
from maasflow.engine.prepare import run
from maasflow.model.observed import Machine
from maasflow.model.plan import Plan
from maasflow.model.policy import Mode
from maasflow.model.result import Result


@parses_options
def wait_for_machine_status(**options: Unpack[WaitOptions]) -> Result:
    """Wait until the machines have one of the statuses, and repair up to `attempts` failures of each.

    An argument beats the pillar, which beats the default. Raises WaitFailed if a machine does not reach the status.
    """
    return run(request_for(Mode.WAIT, options))


@parses_options
def deploy(**options: Unpack[DeployOptions]) -> Result:
    """Configure the region; then create, commission, configure and deploy the machines, each at its own pace.

    `timeout` and `attempts` apply until Ready, and again from there. It is safe to call again, unless `reimage` is
    set: see `release`. Raises WaitFailed if a machine does not reach Deployed.
    """
    return run(request_for(Mode.REIMAGE if options["reimage"] else Mode.DEPLOY, options))


@parses_options
def plan(**options: Unpack[PlanOptions]) -> Plan:
    """Every write that `deploy` would send if nothing more went wrong, and what it would leave. Sends none."""
    if options["upgrade"]:
        return dry_run.plan(upgrade_request(options))
    for name in ("all", "max_unavailable", "one_at_a_time"):
        if options.get(name):
            raise BadArgument(f"{name.replace('_', '-')} is about an upgrade: add --upgrade.", name)
    return dry_run.plan(request_for(Mode.REIMAGE if options["reimage"] else Mode.DEPLOY, options))


@parses_options
def upgrade(**options: Unpack[UpgradeOptions]) -> Result:
    """Reimage the selected machines that are outdated, a few at a time, and recover those that are down.

    `confirm` is shown what would be lost, before any write, and can say no. Raises WaitFailed if a machine does not end
    Deployed and verified.
    """
    return run(upgrade_request(options))


@parses_options
def sync(**options: Unpack[SyncOptions]) -> Result:
    """Send the pillar's tags, zone, pool, description and power settings, also to Deployed machines.

    It changes no status. Raises WaitFailed if a machine's record does not show them afterwards.
    """
    return run(sync_request(options))


@parses_options
def plan_sync(**options: Unpack[PlanSyncOptions]) -> Plan:
    """What `sync` would change."""
    return dry_run.plan(sync_request(options))


@parses_options
def release(**options: Unpack[ReleaseOptions]) -> Result:
    """Release the named machines, if they are ours, and wait until they are Ready; with `delete`, then delete them.

    `confirm` is shown what would be lost, before any write, and can say no. Raises WaitFailed if one is not released.
    """
    return run(request_for(Mode.RELEASE, options, attempts=0, grace=0.0))


@parses_options
def status(**options: Unpack[StatusOptions]) -> dict[str, Machine | None]:
    """What MAAS says of each machine in the pillar; None for one that it lacks."""
    fleet = valid_fleet(options["pillar"])
    specs = select(fleet, options).specs
    with open_maas(options, fleet) as (maas, _):
        found = locate(maas, specs)
    return {spec.name: named_machine(spec, found[spec.name]) for spec in specs}
