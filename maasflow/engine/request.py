"""What a caller asks of the engine, and the facts about MAAS that a run of it needs."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace

from maasflow.decide.preflight import missing_groups
from maasflow.engine.clock import Clock
from maasflow.maas import Maas
from maasflow.maas.region import read_images, read_names, read_topology
from maasflow.model.errors import BadInput, RequestRejected, TransientError
from maasflow.model.events import Listener
from maasflow.model.observed import MaasInfo
from maasflow.model.plan import Loss
from maasflow.model.policy import Mode, Policy, Selection
from maasflow.model.region import RegionSpec
from maasflow.model.result import Result
from maasflow.model.spec import Fleet, MachineSpec
from maasflow.model.status import Status
from maasflow.model.text import abridged

log = logging.getLogger(__name__)

StateDir = str | os.PathLike[str] | None
Confirm = Callable[[Sequence[Loss]], bool]
_COMMANDS = {Mode.DEPLOY: "deploy", Mode.RELEASE: "release", Mode.REIMAGE: "deploy --reimage"}


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """One call of a public function, with its arguments parsed."""

    fleet: Fleet
    selection: Selection
    policy: Policy
    connect: Callable[[], AbstractContextManager[tuple[Maas, MaasInfo]]]
    clock: Clock
    name: str | None = None  # for a part of `deploy`: "region", or "stage ready"
    journal: bool = True
    state_dir: StateDir = None
    on_event: Listener | None = None
    on_end: Callable[[Result], None] = lambda result: None  # also if the run fails or is interrupted
    confirm: Confirm | None = None
    region: RegionSpec = field(default_factory=RegionSpec)  # to be converged first

    @property
    def command(self) -> str:
        """What the journal stores of the command. Only an equal one resumes its run, so these words never change."""
        policy = self.policy
        if self.name:
            return self.name
        if policy.upgrade:
            return "upgrade --all" if policy.upgrade.all else "upgrade"
        if policy.sync:
            return "sync --credentials" if policy.sync.credentials else "sync"
        if policy.mode is Mode.WAIT:
            return "wait " + " or ".join(status.value for status in Status if status in policy.goal)
        flags = vars(policy.release.action) | {"delete": policy.deletes} if policy.release else {}
        return _COMMANDS[policy.mode] + "".join(f" --{key.replace('_', '-')}" for key, on in flags.items() if on)

    @property
    def specs(self) -> list[MachineSpec]:
        """The selected machines. `after` holds only for a run that provisions."""
        specs = (spec if self.policy.provisions else replace(spec, after=()) for spec in self.selection.specs)
        return [_with_cidrs(spec, self.fleet.region) for spec in specs]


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


def _with_cidrs(spec: MachineSpec, region: RegionSpec) -> MachineSpec:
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
