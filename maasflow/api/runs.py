"""What comes before the loop: first contact, the journal's lock, the confirmation, the region."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import TypeVar

from maasflow.api.connection import Connection
from maasflow.api.selection import Selection
from maasflow.api.site import with_cidrs, with_site
from maasflow.decide.safety import named_machine
from maasflow.engine.dry_run import losses
from maasflow.engine.journal import Journal, JournalWriter
from maasflow.engine.locate import locate
from maasflow.engine.region import RegionResult, converge, without_absent
from maasflow.engine.runner import Job, Run
from maasflow.maas import Maas
from maasflow.model.errors import BadInput, MaasUnavailable, did_you_mean
from maasflow.model.events import Event, Listener, Notice
from maasflow.model.history import History
from maasflow.model.plan import Loss
from maasflow.model.policy import Policy
from maasflow.model.region import RegionSpec
from maasflow.model.result import MachineResult, Outcome, Result, WaitFailed
from maasflow.model.spec import DEFAULT_READY, Fleet, MachineSpec
from maasflow.model.status import Status
from maasflow.model.text import duration

StateDir = str | os.PathLike[str] | None
Confirm = Callable[[Sequence[Loss]], bool]
T = TypeVar("T")
_ERASURES = {"erase": " --erase", "secure_erase": " --secure-erase", "quick_erase": " --quick-erase"}
_TOO_SHORT = (
    f"The timeout is {duration(DEFAULT_READY)}, but MAAS takes 30m by default to fail a commissioning that hangs, "
    "so no recipe could fire for one. Give a longer timeout, such as 2h."
)


@dataclass(frozen=True)
class Order:
    """One call of a public function, with its arguments understood."""

    command: str  # its name in the journal; only the same command carries on from a crash
    fleet: Fleet
    selection: Selection
    policy: Policy
    connection: Connection
    journal: bool = True
    state_dir: StateDir = None
    on_event: Listener | None = None
    confirm: Confirm | None = None
    region: RegionSpec = field(default_factory=RegionSpec)  # to be converged first

    @property
    def specs(self) -> list[MachineSpec]:
        """The selected machines, as the engine takes them."""
        ordered = self.policy.drives
        return [with_cidrs(s if ordered else replace(s, after=()), self.fleet.region) for s in self.selection.specs]

    def tell(self, event: Event) -> None:
        """Pass on an event from before the loop."""
        if self.on_event:
            self.on_event(event)


def run(order: Order) -> Result:
    """Take the selected machines to the policy's goal, or raise WaitFailed."""
    selection, policy, clock = order.selection, order.policy, order.connection.clock
    for warning in selection.warnings:
        order.tell(Notice(clock.now(), warning))
    if policy.attempts and not order.fleet.timeouts.attempts and policy.timeout == DEFAULT_READY:
        # `check` warns of this only where the pillar itself turns recovery on.
        order.tell(Notice(clock.now(), _TOO_SHORT))
    if not selection.specs and order.region == RegionSpec():
        return Result(policy.goal_name, {name: MachineResult(Outcome.IGNORED) for name in selection.ignored})
    with order.connection.open(order.fleet) as (maas, site), _ledger(order, maas) as ledger:
        maas.transport.run_timeout = min(policy.timeout, policy.deploy_timeout)
        job = _prepare(replace(order, policy=replace(policy, site=site)), maas, _carried(order, ledger))
        result = Run(job, maas, clock, order.on_event, ledger)()
    if not result.ok:
        raise WaitFailed(result)
    return result


def _ledger(order: Order, maas: Maas) -> AbstractContextManager[JournalWriter | None]:
    if not order.journal:
        return nullcontext()
    policy, hostnames = order.policy, {spec.name: spec.hostname.lower() for spec in order.selection.specs}
    journal = Journal(order.state_dir, maas.urls)
    # A run that asks for another erasure does not carry on from this one's release.
    release = policy.forfeit.release if policy.forfeit else None
    command = order.command + "".join(flag for name, flag in _ERASURES.items() if getattr(release, name, False))
    return journal.begin(command, policy.goal_name, hostnames, order.connection.clock.now(), policy.writes)


def _carried(order: Order, ledger: JournalWriter | None) -> Mapping[str, History]:
    """What an unfinished run left. Long after a release or reimage was cut short, the command means a new one."""
    policy, carried = order.policy, ledger.carried if ledger else {}
    if ledger is None or policy.forfeit is None:
        return carried
    horizon = order.connection.clock.now() - policy.timeout - policy.deploy_timeout
    recent = {ledger.origins[name] for name, h in carried.items() if h.timeline and h.timeline[-1].start >= horizon}
    return {name: h if ledger.origins[name] in recent else History(keepsake=h.keepsake) for name, h in carried.items()}


def _prepare(order: Order, maas: Maas, carried: Mapping[str, History]) -> Job:
    clock, specs, began = order.connection.clock, order.specs, order.connection.clock.now()
    _patiently(order, lambda: _refuse_misspelt(maas, order))
    policy = _confirmed(order, maas, carried) if order.policy.forfeit else order.policy
    region = converge(maas, _possible(order, maas, order.region), clock, order.tell, policy.deploy_timeout)
    if region.changes:
        policy = replace(policy, site=maas.site())  # the pillar may just have turned on erasing on release
    return Job(
        specs,
        _patiently(order, lambda: with_site(policy, maas, specs)),
        order.selection.ignored,
        _patiently(order, lambda: _elsewhere(maas, order.fleet, specs)),
        began,
        region,
        carried,
        lambda: _late_snippets(order, maas),
    )


def _possible(order: Order, maas: Maas, region: RegionSpec) -> RegionSpec:
    hostnames = [spec.hostname for spec in order.fleet.machines.values()]
    return _patiently(order, lambda: without_absent(maas, region, hostnames))


def _late_snippets(order: Order, maas: Maas) -> RegionResult:
    """A machine's DHCP snippet needs the machine, and goes when it is deleted, so these come again at the end."""
    snippets = tuple(snippet for snippet in order.region.snippets if snippet.node)
    if not snippets:
        return RegionResult()
    spec = _possible(order, maas, RegionSpec(snippets=snippets))
    return converge(maas, spec, order.connection.clock, order.tell, order.policy.timeout)


def _patiently(order: Order, read: Callable[[], T]) -> T:
    """MAAS has answered once, so an outage is ridden out here as it is in the loop."""
    clock = order.connection.clock
    deadline = clock.now() + order.policy.timeout
    while True:
        try:
            return read()
        except MaasUnavailable:
            if clock.now() >= deadline:
                raise
            clock.sleep(min(order.policy.poll, deadline - clock.now()))


def _confirmed(order: Order, maas: Maas, carried: Mapping[str, History]) -> Policy:
    """The policy, with leave to take out of use exactly the machines whose loss has been shown."""
    policy, specs, clock = order.policy, order.specs, order.connection.clock
    assert policy.forfeit is not None
    if cleared := dict.fromkeys(name for name, history in carried.items() if history.cleared):
        news = f"Carrying on with {', '.join(cleared)}, released by an unfinished run. For a new release, run again."
        order.tell(Notice(clock.now(), news))
        specs = [spec for spec in specs if spec.name not in cleared]
    # The region may yet bring the image that MAAS lacks now.
    informed = policy if order.region.selections else _patiently(order, lambda: with_site(policy, maas, specs))
    if order.region.config.get("enable_disk_erasing_on_release") is True:
        informed = replace(informed, site=replace(informed.site, erases_on_release=True))
    lost = _patiently(order, lambda: list(losses(maas, clock, specs, informed)))
    if lost and order.confirm and not order.confirm(lost):
        raise BadInput("Not confirmed, so nothing was changed.")
    return replace(policy, forfeit=replace(policy.forfeit, confirmed={loss.machine: loss for loss in lost}))


def _refuse_misspelt(maas: Maas, order: Order) -> None:
    """A name that neither the pillar nor MAAS knows could only time out."""
    outside, known = set(order.selection.outside), order.fleet.machines
    for name, observed in locate(maas, [spec for spec in order.selection.specs if spec.name in outside]).items():
        if observed.machine is None:
            raise BadInput(f'Neither the pillar nor MAAS has a machine "{name}".{did_you_mean(name, known)}')


def _elsewhere(maas: Maas, fleet: Fleet, specs: Sequence[MachineSpec]) -> dict[str, Outcome]:
    """How the machines stand that selected ones come after, but that are not selected themselves."""
    names = {name for spec in specs for name in spec.after} - {spec.name for spec in specs}
    outcomes = dict.fromkeys(names, Outcome.IGNORED)
    for name, observed in locate(maas, [fleet.machines[name] for name in names]).items():
        machine = named_machine(fleet.machines[name], observed)
        if machine and machine.status is Status.DEPLOYED:
            outcomes[name] = Outcome.REACHED
    return outcomes
