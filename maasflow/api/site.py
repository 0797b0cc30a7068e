"""What a run must know of the site beyond its machines, read once before it starts."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace

from maasflow.maas import Maas
from maasflow.maas.region import read_images, read_topology
from maasflow.model.errors import RequestRejected, TransientError
from maasflow.model.policy import Policy
from maasflow.model.region import RegionSpec
from maasflow.model.spec import MachineSpec

log = logging.getLogger(__name__)


def with_site(policy: Policy, maas: Maas, specs: Sequence[MachineSpec]) -> Policy:
    """The policy, knowing the subnets and the images if the run may need them."""
    site = policy.site
    if not (specs and policy.writes):
        return policy
    if any(spec.interfaces for spec in specs):
        site = replace(site, topology=read_topology(maas))
    if policy.deploys:
        try:
            site = replace(site, images=read_images(maas))
        except (RequestRejected, TransientError) as error:
            log.warning("MAAS's images cannot be listed (%s), so a missing one shows only at its deployment", error)
    return replace(policy, site=site)


def with_cidrs(spec: MachineSpec, region: RegionSpec) -> MachineSpec:
    """The spec, with CIDRs for the subnets that the pillar declares: MAAS need not know the pillar's keys."""
    if not (region.subnets and spec.interfaces):
        return spec
    interfaces = (
        replace(
            nic, links=tuple(replace(k, subnet=k.subnet and (region.cidr_of(k.subnet) or k.subnet)) for k in nic.links)
        )
        for nic in spec.interfaces
    )
    return replace(spec, interfaces=tuple(interfaces))
