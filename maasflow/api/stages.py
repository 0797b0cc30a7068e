"""Parts of `deploy` by themselves, for those who take the road in stages, as Salt's states do."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from maasflow.api import policies
from maasflow.api.arguments import Number
from maasflow.api.connection import Connection
from maasflow.api.pillars import Pillar, valid_fleet
from maasflow.api.requests import request
from maasflow.api.selection import Names, select
from maasflow.decide.stages import STAGES
from maasflow.engine import dry_run
from maasflow.engine.prepare import run
from maasflow.engine.request import RunRequest, StateDir
from maasflow.model.errors import BadInput, did_you_mean
from maasflow.model.events import Listener
from maasflow.model.observed import Machine
from maasflow.model.plan import Plan
from maasflow.model.policy import Selection
from maasflow.model.region import RegionSpec
from maasflow.model.result import Result
from maasflow.model.spec import Fleet, MachineSpec
from maasflow.model.status import Status

# A fabric is known by the subnets that it holds, and DHCP needs their ranges, so those two go together.
_NETWORKS = ("fabrics", "vlans", "subnets")
_SECTIONS = {
    "fabrics": _NETWORKS,
    "subnets": _NETWORKS,
    "domain": ("default_domain",),
    "sshprefs": ("ssh_keys",),
    "package_repositories": ("repositories",),
    "dhcp_snippets": ("snippets",),
    "commissioning_scripts": ("scripts",),
    "maas_config": ("config",),
    "boot_sources_selections": ("selections",),
    **{name: (name,) for name in ("domains", "zones", "pools", "tags", "devices", "boot_sources")},
}


def advance(stage: str, **arguments: Any) -> Result:
    """Take machines through one stage. It has the arguments of `wait_for_machine_status`, but for `req_status`.

    `ready` is the whole road to Ready, with recoveries. `created`, `network`, `storage` and `deploying` send their
    writes and wait for nothing; there a machine counts as reached also if its status leaves the stage nothing to do.
    """
    return run(_stage_order(stage, **arguments))


def plan_advance(stage: str, **arguments: Any) -> Plan:
    """What `advance` would change."""
    return dry_run.plan(_stage_order(stage, **arguments))


def _stage_order(
    stage: str,
    *,
    pillar: Pillar = None,
    machines: Names = None,
    ignore_machines: Names = None,
    timeout: Number = None,
    attempts: Number = None,
    poll_time: Number = None,
    grace: Number = None,
    state_dir: StateDir = None,
    journal: bool = True,
    on_event: Listener | None = None,
    **connection: Any,
) -> RunRequest:
    if stage not in STAGES:
        raise BadInput(f'"{stage}" is not a stage. Choose from: {", ".join(STAGES)}.')
    fleet, limits = valid_fleet(pillar), STAGES[stage]
    selection = select(fleet, machines, ignore_machines)
    policy = policies.driving(policies.watching(fleet, selection, attempts, poll_time, grace), fleet, timeout)
    if limits:
        policy = replace(policy, stage=limits, attempts=0)
    else:
        policy = replace(policy, goal=frozenset({Status.READY, Status.DEPLOYED}))
    selection = replace(selection, specs=tuple(_for_stage(spec, stage) for spec in selection.specs))
    return request(
        fleet,
        selection,
        policy,
        connection,
        name=f"stage {stage}",
        journal=journal,
        state_dir=state_dir,
        on_event=on_event,
    )


def _for_stage(spec: MachineSpec, stage: str) -> MachineSpec:
    interfaces = spec.interfaces if stage not in ("created", "storage") else ()
    return replace(
        spec, interfaces=interfaces, storage=None if stage in ("created", "network") else spec.storage, after=()
    )


def configure_region(**arguments: Any) -> Result:
    """Give the region what the pillar asks for, or only its `sections`, such as `subnets`. Touches no machine."""
    return run(_region_order(**arguments))


def plan_region(**arguments: Any) -> Plan:
    """What `configure_region` would change."""
    return dry_run.plan(_region_order(**arguments))


def _region_order(
    *,
    pillar: Pillar = None,
    sections: Collection[str] | None = None,
    timeout: Number = None,
    state_dir: StateDir = None,
    journal: bool = True,
    on_event: Listener | None = None,
    **connection: Any,
) -> RunRequest:
    fleet, nobody = valid_fleet(pillar), Selection((), (), (), (), ())
    policy = policies.driving(policies.watching(fleet, nobody, 0, None, None), fleet, timeout)
    region = fleet.region if sections is None else only_sections(fleet.region, sections)
    return request(
        fleet,
        nobody,
        policy,
        connection,
        name="region",
        journal=journal,
        state_dir=state_dir,
        on_event=on_event,
        region=region,
    )


def only_sections(region: RegionSpec, sections: Collection[str]) -> RegionSpec:
    """The region with nothing but these keys of `maas:region`."""
    names = [sections] if isinstance(sections, str) else sections
    for name in names:
        if name not in _SECTIONS:
            raise BadInput(f'"{name}" is not a section of the region.{did_you_mean(name, _SECTIONS)}')
    return RegionSpec(**{field: getattr(region, field) for name in names for field in _SECTIONS[name]})


def inventory(*, machines: Collection[str] | None = None, **connection: Any) -> list[Machine]:
    """Every machine in MAAS, or those with these hostnames, whether or not a pillar has them."""
    names = machines.replace(",", " ").split() if isinstance(machines, str) else machines
    with Connection.of(connection).open(Fleet()) as (maas, _):
        return maas.everything() if names is None else maas.find(hostnames=names)
