"""Parts of `deploy` by themselves, which Salt's states run one at a time."""

from collections.abc import Collection
from dataclasses import replace

from typing_extensions import Unpack

from maasflow.api._connection import open_maas
from maasflow.api._options import BadArgument, Given, InventoryOptions, RegionOptions, StageOptions, parses_options
from maasflow.api._request import request_for
from maasflow.decide.stages import STAGES
from maasflow.engine import dry_run
from maasflow.engine.prepare import run
from maasflow.engine.request import RunRequest
from maasflow.model.errors import BadInput, did_you_mean
from maasflow.model.observed import Machine
from maasflow.model.plan import Plan
from maasflow.model.policy import Mode
from maasflow.model.region import RegionSpec
from maasflow.model.result import Result
from maasflow.model.spec import Fleet, MachineSpec, Rollout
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


@parses_options
def advance(stage: str, **options: Unpack[StageOptions]) -> Result:
    """Take machines through one stage. It has the arguments of `wait_for_machine_status`, but for `req_status`.

    `ready` runs until Ready, with recoveries. `created`, `network`, `storage` and `deploying` send their writes and
    wait for nothing; there a machine counts as reached also if its status leaves the stage nothing to do.
    """
    return run(_stage_request(stage, options))


@parses_options
def plan_advance(stage: str, **options: Unpack[StageOptions]) -> Plan:
    """What `advance` would change."""
    return dry_run.plan(_stage_request(stage, options))


def _stage_request(name: str, given: Given) -> RunRequest:
    if name not in STAGES:
        raise BadInput(f'"{name}" is not a stage. Choose from: {", ".join(STAGES)}.')
    if stage := STAGES[name]:
        request = request_for(Mode.DEPLOY, given, rollout=Rollout(), stage=stage, attempts=0)
    else:
        request = request_for(Mode.DEPLOY, given, rollout=Rollout(), goal=frozenset({Status.READY, Status.DEPLOYED}))
    selection = replace(request.selection, specs=tuple(_for_stage(spec, name) for spec in request.selection.specs))
    return replace(request, name=f"stage {name}", selection=selection, region=RegionSpec())


def _for_stage(spec: MachineSpec, stage: str) -> MachineSpec:
    interfaces = spec.interfaces if stage not in ("created", "storage") else ()
    return replace(
        spec, interfaces=interfaces, storage=None if stage in ("created", "network") else spec.storage, after=()
    )


@parses_options
def configure_region(**options: Unpack[RegionOptions]) -> Result:
    """Give the region what the pillar asks for, or only its `sections`, such as `subnets`. Touches no machine."""
    return run(_region_request(options))


@parses_options
def plan_region(**options: Unpack[RegionOptions]) -> Plan:
    """What `configure_region` would change."""
    return dry_run.plan(_region_request(options))


def _region_request(given: Given) -> RunRequest:
    request, sections = request_for(Mode.DEPLOY, given, attempts=0), given["sections"]
    return replace(
        request, name="region", region=request.region if sections is None else only_sections(request.region, sections)
    )


def only_sections(region: RegionSpec, sections: Collection[str]) -> RegionSpec:
    """The region with nothing but these keys of `maas:region`."""
    names = [sections] if isinstance(sections, str) else sections
    for name in names:
        if name not in _SECTIONS:
            raise BadArgument(f'"{name}" is not a section of the region.{did_you_mean(name, _SECTIONS)}', "sections")
    return RegionSpec(**{field: getattr(region, field) for name in names for field in _SECTIONS[name]})


@parses_options
def inventory(**options: Unpack[InventoryOptions]) -> list[Machine]:
    """Every machine in MAAS, or those with these hostnames, whether or not a pillar has them."""
    machines = options["machines"]
    names = machines.replace(",", " ").split() if isinstance(machines, str) else machines
    with open_maas(options, Fleet()) as (maas, _):
        return maas.everything() if names is None else maas.find(hostnames=names)
