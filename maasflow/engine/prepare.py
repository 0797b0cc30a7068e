"""What comes before the loop: connect, lock the journal, resume, confirm the losses, and converge the region."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import TypeVar

from maasflow.engine.dry_run import losses
from maasflow.engine.emitter import EventEmitter
from maasflow.engine.journal import Journal, JournalWriter
from maasflow.engine.locate import external_dependencies, locate
from maasflow.engine.maas_info import with_maas_info, with_scripts
from maasflow.engine.region import converge, without_absent
from maasflow.engine.request import RunRequest
from maasflow.engine.runner import PreparedRun, Runner
from maasflow.maas import Maas
from maasflow.model.errors import BadInput, Busy, MaasflowError, MaasUnavailable, did_you_mean
from maasflow.model.history import History
from maasflow.model.policy import Policy
from maasflow.model.region import RegionSpec
from maasflow.model.region_actions import RegionResult
from maasflow.model.result import Interrupted, MachineResult, Outcome, Result, WaitFailed
from maasflow.model.retry import retry

T = TypeVar("T")


def run(request: RunRequest) -> Result:
    """Take the selected machines to the policy's goal, or raise WaitFailed."""
    try:
        result = _run(request)
    except (MaasflowError, KeyboardInterrupt) as error:
        so_far = error.result if isinstance(error, WaitFailed | Interrupted) else None
        request.on_end(so_far or Result(error=str(error) or "interrupted"))
        raise
    request.on_end(result)
    return result


def _run(request: RunRequest) -> Result:
    selection, policy, emitter = request.selection, request.policy, EventEmitter(request.clock, request.on_event)
    for warning in selection.warnings:
        emitter.notice(warning)
    if not selection.specs and request.region == RegionSpec():
        return Result(policy.goal_name, {name: MachineResult(Outcome.IGNORED) for name in selection.ignored})
    with request.connect() as (maas, info), _journal(request, maas) as journal:
        maas.transport.run_timeout = min(policy.timeout, policy.deploy_timeout)
        request = replace(request, policy=replace(policy, maas=info))
        resumed, region_lock = (journal.resumed, journal.region_lock) if journal else ({}, None)
        prepared = _Preparation(request, maas, emitter, region_lock).prepare(resumed)
        result = Runner(prepared, maas, request.clock, emitter, journal).run()
    if not result.ok:
        raise WaitFailed(result)
    return result


def _journal(request: RunRequest, maas: Maas) -> AbstractContextManager[JournalWriter | None]:
    if not request.journal:
        return nullcontext()
    policy, hostnames = request.policy, {spec.name: spec.hostname.lower() for spec in request.selection.specs}
    journal = Journal(request.state_dir, maas.urls)
    now = request.clock.now()
    # Long after a release or reimage was cut short, the command means a new one.
    horizon = now - policy.timeout - policy.deploy_timeout if policy.release else -inf
    return journal.begin(request.command, policy.goal_name, hostnames, now, policy.writes, horizon)


class _Preparation:
    """The reads and writes between first contact and the loop."""

    def __init__(self, request: RunRequest, maas: Maas, emitter: EventEmitter, region_lock: Path | None) -> None:
        self._region_lock = region_lock
        self._request, self._maas, self._emitter, self._clock = request, maas, emitter, request.clock

    def prepare(self, resumed: Mapping[str, History]) -> PreparedRun:
        request, maas, specs, began = self._request, self._maas, self._request.specs, self._clock.now()
        self._retry_during_outage(lambda: self._refuse_misspelt(resumed))
        policy = self._confirm_losses(resumed) if request.policy.release else request.policy
        region = self._converge(request.region, policy.deploy_timeout)
        if region.changes:
            policy = replace(policy, maas=maas.site())  # the pillar may just have turned on erasing on release
        policy = self._retry_during_outage(lambda: with_scripts(policy, maas, specs, request.region, region.errors))
        return PreparedRun(
            specs=specs,
            policy=self._retry_during_outage(lambda: with_maas_info(policy, maas, specs)),
            ignored=request.selection.ignored,
            dependencies=self._retry_during_outage(lambda: external_dependencies(maas, request.fleet, specs)),
            began=began,
            region=region,
            resumed=resumed,
            finish_region=self._converge_machine_snippets,
        )

    def _converge(self, region: RegionSpec, timeout: float) -> RegionResult:
        hostnames = [spec.hostname for spec in self._request.fleet.machines.values()]
        possible = self._retry_during_outage(lambda: without_absent(self._maas, region, hostnames))
        return converge(self._maas, possible, self._clock, self._emitter.emit, timeout, self._region_lock)

    def _converge_machine_snippets(self) -> RegionResult:
        """A machine's DHCP snippet needs the machine, and goes when it is deleted, so these come again at the end."""
        snippets = tuple(snippet for snippet in self._request.region.snippets if snippet.node)
        if not snippets:
            return RegionResult()
        try:
            return self._converge(RegionSpec(snippets=snippets), self._request.policy.timeout)
        except Busy as busy:  # too late to refuse the run: its machines are done
            return RegionResult(errors=(("dhcp_snippets", str(busy)),))

    def _retry_during_outage(self, read: Callable[[], T]) -> T:
        policy, clock = self._request.policy, self._clock
        deadline = clock.now() + policy.timeout

        def pause(error: MaasUnavailable, failures: int) -> float | None:
            return min(policy.poll, deadline - clock.now()) if clock.now() < deadline else None

        return retry(read, MaasUnavailable, pause, clock.sleep)

    def _confirm_losses(self, resumed: Mapping[str, History]) -> Policy:
        """The policy, with permission to release exactly the machines whose loss the user has seen."""
        request, maas, policy, specs = self._request, self._maas, self._request.policy, self._request.specs
        assert policy.release is not None
        if released := dict.fromkeys(name for name, history in resumed.items() if history.released_or_deployed):
            names = ", ".join(released)
            if not policy.upgrade:  # the same upgrade again releases nothing
                self._emitter.notice(f"Resuming {names}, released by an unfinished run. For a new release, run again.")
            # A deletion is still to come, and is confirmed for the record that is there now.
            specs = [spec for spec in specs if spec.name not in released or policy.deletes]
        specs = [spec for spec in specs if not (policy.deletes and resumed.get(spec.name, History()).deleted)]
        informed = policy
        if not request.region.selections:  # otherwise the region may yet bring the image that MAAS lacks now
            informed = self._retry_during_outage(lambda: with_maas_info(policy, maas, specs, request.region))
        informed = self._retry_during_outage(lambda: with_scripts(informed, maas, specs, request.region))
        if request.region.config.get("enable_disk_erasing_on_release") is True:
            informed = replace(informed, maas=replace(informed.maas, erases_on_release=True))
        lost = self._retry_during_outage(lambda: list(losses(maas, self._clock, specs, informed)))
        if lost and request.confirm and not request.confirm(lost):
            raise BadInput("Not confirmed, so nothing was changed.")
        confirmed, site_erases = {loss.machine: loss for loss in lost}, informed.maas.erases_on_release is not False
        return replace(policy, release=replace(policy.release, confirmed=confirmed, site_erases=site_erases))

    def _refuse_misspelt(self, resumed: Mapping[str, History]) -> None:
        """A name that neither the pillar nor MAAS knows could only time out, unless this command has deleted it."""
        selection, known = self._request.selection, self._request.fleet.machines
        outside = [spec for spec in selection.specs if spec.name not in known]
        outside = [spec for spec in outside if not (self._request.policy.deletes and spec.name in resumed)]
        for name, observed in locate(self._maas, outside).items():
            if observed.machine is None:
                raise BadInput(f'Neither the pillar nor MAAS has a machine "{name}".{did_you_mean(name, known)}')
