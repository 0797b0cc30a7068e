"""Reads what a run needs to know of the region: its subnets, zones, pools, domains, images and scripts."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from maasflow.decide.preflight import missing_groups
from maasflow.maas import Maas
from maasflow.maas.region import read_images, read_names, read_scripts, read_topology
from maasflow.model.errors import BadInput, RequestRejected, TransientError
from maasflow.model.observed import MaasInfo
from maasflow.model.policy import Mode, Policy
from maasflow.model.region import RegionSpec
from maasflow.model.region_state import Ref, ResourceType
from maasflow.model.scripts import ScriptChoice, ScriptLibrary
from maasflow.model.spec import MachineSpec
from maasflow.model.text import abridged

log = logging.getLogger(__name__)


def with_maas_info(
    policy: Policy, maas: Maas, specs: Sequence[MachineSpec], to_come: RegionSpec | None = None
) -> Policy:
    """The policy, knowing what the run may need of the region. `to_come` is not applied yet, and counts as there."""
    info = policy.maas
    if not (specs and policy.writes):
        return policy
    if any(spec.interfaces for spec in specs):
        info = replace(info, topology=read_topology(maas))
    if policy.mode is not Mode.RELEASE:
        info = replace(info, groups=dict(_groups(maas, specs, to_come or RegionSpec())))
    if policy.sync:
        _refuse_missing_groups(specs, info)
    if policy.deploys:
        try:
            info = replace(info, images=read_images(maas))
        except (RequestRejected, TransientError) as error:
            log.warning("MAAS's images cannot be listed (%s), so a missing one shows only at its deployment", error)
    return replace(policy, maas=info)


def _refuse_missing_groups(specs: Sequence[MachineSpec], info: MaasInfo) -> None:
    """`sync` leaves the region alone, so a zone or pool that MAAS lacks stops it before its first write."""
    lacking: dict[str, list[str]] = defaultdict(list)
    for spec in specs:
        for end in missing_groups(spec, info):
            lacking[end.reason or ""].append(spec.name)
    if lacking:
        lines = (f"{abridged(names, 1)}: {why}" for why, names in lacking.items())
        advice = "Nothing was changed. Correct it, or declare it under maas:region, which `maasflow deploy` applies."
        raise BadInput("\n".join((*lines, advice)))


def _groups(maas: Maas, specs: Sequence[MachineSpec], to_come: RegionSpec) -> Iterator[tuple[str, frozenset[str]]]:
    declared = {
        "zone": [zone.name for zone in to_come.zones],
        "pool": [pool.name for pool in to_come.pools],
        "domain": [*(domain.name for domain in to_come.domains), to_come.default_domain or ""],
    }
    for kind, names in declared.items():
        if any(getattr(spec, kind) for spec in specs):
            with suppress(RequestRejected, TransientError):  # then MAAS itself judges each write
                yield kind, read_names(maas, kind) | set(filter(None, names))


def with_scripts(
    policy: Policy, maas: Maas, specs: Sequence[MachineSpec], region: RegionSpec, errors: Iterable[tuple[str, str]] = ()
) -> Policy:
    """The policy, knowing the scripts if a machine needs that. The region's count as uploaded, but for its `errors`."""
    why_not = dict(errors)
    failed = {
        script.name: why
        for kind, scripts in ((ResourceType.SCRIPT, region.scripts), (ResourceType.TEST, region.tests))
        for script in scripts
        if (why := why_not.get(str(Ref(kind, script.name)), why_not.get(kind.section)))
    }
    uploads = [script for script in (*region.scripts, *region.tests) if script.described]
    needed = any(uploads or spec.serial or spec.scripts != ScriptChoice() for spec in specs)
    if policy.sync or not (needed and policy.writes and policy.maas.is_admin):  # only an administrator can run a script
        return policy
    try:
        held = {script.name: script for script in read_scripts(maas)}
    except (RequestRejected, TransientError) as error:
        library = ScriptLibrary(error=str(error))
    else:
        for upload in uploads:
            known = held.get(upload.name)
            if upload.described and known is None:
                held[upload.name] = upload.described
            elif upload.described and known and upload.content:  # MAAS keeps what a new text does not mention
                new = upload.described
                held[upload.name] = replace(
                    known,
                    tags=(*known.tags, *new.tags),
                    destructive=known.destructive or new.destructive,
                    parameters={**known.parameters, **new.parameters},
                )
        library = ScriptLibrary(tuple(held.values()), failed)
    return replace(policy, maas=replace(policy.maas, scripts=library))
