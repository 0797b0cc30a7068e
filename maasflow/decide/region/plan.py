"""The order in which a region is changed, and what each stage must know."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from maasflow.decide.region import network, resources
from maasflow.decide.region.builder import PlanBuilder
from maasflow.model.region import RegionSpec
from maasflow.model.region_actions import RegionPlan
from maasflow.model.region_state import Ref, Region, ResourceType


class Stage(NamedTuple):
    """A part of the plan, and the kinds of thing that it reads for this pillar: none if it has no work."""

    plan: Callable[[PlanBuilder, RegionSpec], None]
    reads: Callable[[RegionSpec], set[ResourceType]]


def _if(asked: object, *kinds: ResourceType) -> set[ResourceType]:
    return set(kinds) if asked else set()


def _network(spec: RegionSpec) -> set[ResourceType]:
    return _if(spec.fabrics or spec.vlans or spec.subnets, ResourceType.FABRIC) | _if(spec.subnets, ResourceType.SUBNET)


def _vlans(spec: RegionSpec) -> set[ResourceType]:
    return _if(spec.vlans, ResourceType.FABRIC) | _if(any(vlan.place.cidr for vlan in spec.vlans), ResourceType.SUBNET)


def _dhcp(spec: RegionSpec) -> set[ResourceType]:
    served = any(vlan.dhcp_on or vlan.primary_rack or vlan.secondary_rack for vlan in spec.vlans)
    return _vlans(spec) | _if(served, ResourceType.RACK)


STAGES = (
    Stage(
        resources.plan_settings, lambda spec: _if(spec.config, ResourceType.SETTING)
    ),  # a proxy comes before any download
    Stage(
        resources.plan_sources, lambda spec: _if(spec.boot_sources, ResourceType.SOURCE)
    ),  # MAAS fetches indexes meanwhile
    Stage(network.plan_fabrics, _network),
    Stage(network.plan_vlans, lambda spec: _network(spec) | _vlans(spec)),
    Stage(network.plan_subnets, _network),
    Stage(
        network.plan_ranges, lambda spec: _if(any(each.ranges for each in spec.subnets.values()), ResourceType.RANGE)
    ),
    Stage(network.plan_dhcp, _dhcp),
    Stage(network.plan_relays, _vlans),
    Stage(resources.plan_domains, lambda spec: _if(spec.domains or spec.default_domain, ResourceType.DOMAIN)),
    Stage(resources.plan_zones, lambda spec: _if(spec.zones, ResourceType.ZONE)),
    Stage(resources.plan_pools, lambda spec: _if(spec.pools, ResourceType.POOL)),
    Stage(resources.plan_tags, lambda spec: _if(spec.tags, ResourceType.TAG)),
    Stage(resources.plan_keys, lambda spec: _if(spec.ssh_keys, ResourceType.SSH_KEY)),
    Stage(resources.plan_repositories, lambda spec: _if(spec.repositories, ResourceType.REPOSITORY)),
    Stage(resources.plan_scripts, lambda spec: _if(spec.scripts, ResourceType.SCRIPT)),
    Stage(
        network.plan_devices,
        lambda spec: (
            _if(spec.devices, ResourceType.DEVICE) | _if(any(each.mode for each in spec.devices), ResourceType.SUBNET)
        ),
    ),
    Stage(
        resources.plan_snippets,
        lambda spec: (
            _if(spec.snippets, ResourceType.SNIPPET)
            | _if(any(each.subnet for each in spec.snippets), ResourceType.SUBNET)
        ),
    ),
    Stage(
        resources.plan_selections,
        lambda spec: _if(spec.selections, ResourceType.SOURCE, ResourceType.SELECTION, ResourceType.IMAGES),
    ),
    Stage(resources.plan_image_settings, lambda spec: _if(spec.config, ResourceType.SETTING)),
)


def types_to_read(spec: RegionSpec) -> set[ResourceType]:
    """The kinds of thing that must be read to plan for this pillar."""
    return {kind for stage in STAGES for kind in stage.reads(spec)}


def plan_region(spec: RegionSpec, region: Region) -> RegionPlan:
    """Every write that the region needs, in an order that MAAS accepts."""
    plan = PlanBuilder(region)
    for stage in STAGES:
        kinds = stage.reads(spec)
        hidden = [ref for ref in region.unreadable if ref.type in kinds and ref == Ref(ref.type)]
        for ref in hidden:
            plan.misfit(ref.type.section, f"MAAS does not show them: {region.unreadable[ref]}")
        if kinds and not hidden:
            stage.plan(plan, spec)
    return plan.plan()
