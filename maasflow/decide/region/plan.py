"""The order in which a region is changed, and what each stage must know."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from maasflow.decide.region import catalogue, devices, images, network, ranges, settings
from maasflow.decide.region.draft import Draft
from maasflow.model.region import RegionSpec
from maasflow.model.region_actions import RegionPlan
from maasflow.model.region_state import Ref, Region, ResourceType


class Stage(NamedTuple):
    """A part of the plan, and the kinds of thing that it reads for this pillar: none if it has no work."""

    plan: Callable[[Draft, RegionSpec], None]
    reads: Callable[[RegionSpec], set[ResourceType]]


def _if(asked: object, *things: ResourceType) -> set[ResourceType]:
    return set(things) if asked else set()


def _network(spec: RegionSpec) -> set[ResourceType]:
    return _if(spec.fabrics or spec.vlans or spec.subnets, ResourceType.FABRIC) | _if(spec.subnets, ResourceType.SUBNET)


def _vlans(spec: RegionSpec) -> set[ResourceType]:
    return _if(spec.vlans, ResourceType.FABRIC) | _if(any(vlan.place.cidr for vlan in spec.vlans), ResourceType.SUBNET)


def _dhcp(spec: RegionSpec) -> set[ResourceType]:
    served = any(vlan.dhcp_on or vlan.primary_rack or vlan.secondary_rack for vlan in spec.vlans)
    return _vlans(spec) | _if(served, ResourceType.RACK)


STAGES = (
    Stage(
        settings.plan_early, lambda spec: _if(spec.config, ResourceType.SETTING)
    ),  # a proxy comes before any download
    Stage(
        images.plan_sources, lambda spec: _if(spec.boot_sources, ResourceType.SOURCE)
    ),  # MAAS fetches indexes meanwhile
    Stage(network.plan_fabrics, _network),
    Stage(network.plan_vlans, lambda spec: _network(spec) | _vlans(spec)),
    Stage(network.plan_subnets, _network),
    Stage(ranges.plan_ranges, lambda spec: _if(any(each.ranges for each in spec.subnets.values()), ResourceType.RANGE)),
    Stage(network.plan_dhcp, _dhcp),
    Stage(network.plan_relays, _vlans),
    Stage(catalogue.plan_domains, lambda spec: _if(spec.domains or spec.default_domain, ResourceType.DOMAIN)),
    Stage(catalogue.plan_zones, lambda spec: _if(spec.zones, ResourceType.ZONE)),
    Stage(catalogue.plan_pools, lambda spec: _if(spec.pools, ResourceType.POOL)),
    Stage(catalogue.plan_tags, lambda spec: _if(spec.tags, ResourceType.TAG)),
    Stage(catalogue.plan_keys, lambda spec: _if(spec.ssh_keys, ResourceType.SSH_KEY)),
    Stage(catalogue.plan_repositories, lambda spec: _if(spec.repositories, ResourceType.REPOSITORY)),
    Stage(catalogue.plan_scripts, lambda spec: _if(spec.scripts, ResourceType.SCRIPT)),
    Stage(
        devices.plan_devices,
        lambda spec: (
            _if(spec.devices, ResourceType.DEVICE) | _if(any(each.mode for each in spec.devices), ResourceType.SUBNET)
        ),
    ),
    Stage(
        catalogue.plan_snippets,
        lambda spec: (
            _if(spec.snippets, ResourceType.SNIPPET)
            | _if(any(each.subnet for each in spec.snippets), ResourceType.SUBNET)
        ),
    ),
    Stage(
        images.plan_selections,
        lambda spec: _if(spec.selections, ResourceType.SOURCE, ResourceType.SELECTION, ResourceType.IMAGES),
    ),
    Stage(settings.plan_late, lambda spec: _if(spec.config, ResourceType.SETTING)),
)


def things_in(spec: RegionSpec) -> set[ResourceType]:
    """The kinds of thing that must be read to plan for this pillar."""
    return {thing for stage in STAGES for thing in stage.reads(spec)}


def plan_region(spec: RegionSpec, region: Region) -> RegionPlan:
    """Every write that the region needs, in an order that MAAS accepts."""
    draft = Draft(region)
    for stage in STAGES:
        things = stage.reads(spec)
        hidden = [ref for ref in region.unreadable if ref.thing in things and ref == Ref(ref.thing)]
        for ref in hidden:
            draft.misfit(ref.thing.section, f"MAAS does not show them: {region.unreadable[ref]}")
        if things and not hidden:
            stage.plan(draft, spec)
    return draft.plan()
