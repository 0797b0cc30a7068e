"""What a caller asks of the engine."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

from maasflow.engine.clock import Clock
from maasflow.maas import Maas
from maasflow.model.events import Listener
from maasflow.model.observed import MaasInfo
from maasflow.model.plan import Loss
from maasflow.model.policy import Mode, Policy, Selection
from maasflow.model.region import RegionSpec
from maasflow.model.result import Result
from maasflow.model.spec import Fleet, MachineSpec
from maasflow.model.status import Status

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
