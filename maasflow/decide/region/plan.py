"""The order in which a region's resources are planned, and what each step must read."""

from collections.abc import Callable

from maasflow.decide.region import network, resources
from maasflow.decide.region.builder import PlanBuilder
from maasflow.decide.region.fabric_names import with_usable_fabric_names
from maasflow.model.region import RegionSpec
from maasflow.model.region_actions import RegionPlan
from maasflow.model.region_state import Ref, Region
from maasflow.model.region_state import ResourceType as Type


def _if(wanted: object, *kinds: Type) -> set[Type]:
    return set(kinds) if wanted else set()


def _steps(spec: RegionSpec) -> list[tuple[Callable[[PlanBuilder, RegionSpec], None], set[Type]]]:
    """Each step, with the resource types that it reads for this pillar. With none, it has nothing to do."""
    subnets = _if(spec.fabrics or spec.vlans or spec.subnets, Type.FABRIC) | _if(spec.subnets, Type.SUBNET)
    vlans = _if(spec.vlans, Type.FABRIC) | _if(any(vlan.place.cidr for vlan in spec.vlans), Type.SUBNET)
    racks = _if(any(vlan.dhcp_on or vlan.primary_rack or vlan.secondary_rack for vlan in spec.vlans), Type.RACK)
    devices = _if(spec.devices, Type.DEVICE) | _if(any(each.mode for each in spec.devices), Type.SUBNET)
    snippets = _if(spec.snippets, Type.SNIPPET) | _if(any(each.subnet for each in spec.snippets), Type.SUBNET)
    return [
        (resources.plan_settings, _if(spec.config, Type.SETTING)),  # a proxy must be set before any download
        (resources.plan_sources, _if(spec.boot_sources, Type.SOURCE)),  # early, so MAAS fetches indexes meanwhile
        (network.plan_fabrics, subnets),
        (network.plan_vlans, subnets | vlans),
        (network.plan_subnets, subnets),
        (network.plan_ranges, _if(any(each.ranges for each in spec.subnets.values()), Type.RANGE)),
        (network.plan_dhcp, vlans | racks),
        (network.plan_relays, vlans),
        (resources.plan_domains, _if(spec.domains or spec.default_domain, Type.DOMAIN)),
        (lambda plan, _: resources.plan_named(plan, Type.ZONE, spec.zones), _if(spec.zones, Type.ZONE)),
        (lambda plan, _: resources.plan_named(plan, Type.POOL, spec.pools), _if(spec.pools, Type.POOL)),
        (lambda plan, _: resources.plan_named(plan, Type.TAG, spec.tags), _if(spec.tags, Type.TAG)),
        (resources.plan_keys, _if(spec.ssh_keys, Type.SSH_KEY)),
        (resources.plan_repositories, _if(spec.repositories, Type.REPOSITORY)),
        (lambda plan, _: resources.plan_scripts(plan, Type.SCRIPT, spec.scripts), _if(spec.scripts, Type.SCRIPT)),
        (lambda plan, _: resources.plan_scripts(plan, Type.TEST, spec.tests), _if(spec.tests, Type.TEST)),
        (network.plan_devices, devices),
        (resources.plan_snippets, snippets),
        (resources.plan_selections, _if(spec.selections, Type.SOURCE, Type.SELECTION, Type.IMAGES)),
        (resources.plan_image_settings, _if(spec.config, Type.SETTING)),
    ]


def types_to_read(spec: RegionSpec) -> set[Type]:
    """The resource types that must be read to plan for this pillar."""
    return {kind for _, kinds in _steps(spec) for kind in kinds}


def plan_region(spec: RegionSpec, region: Region) -> RegionPlan:
    """Every write that the region needs, in an order that MAAS accepts."""
    plan, spec = PlanBuilder(region), with_usable_fabric_names(spec, region)
    for step, kinds in _steps(spec):
        hidden = [ref for ref in region.unreadable if ref.type in kinds and ref == Ref(ref.type)]
        for ref in hidden:
            plan.error(ref.type.section, f"MAAS does not show them: {region.unreadable[ref]}")
        if kinds and not hidden:
            step(plan, spec)
    return plan.build()
