"""Compares a region with the pillar, and sends what differs."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from maasflow.decide.region import plan_region, types_to_read
from maasflow.engine.clock import Clock
from maasflow.engine.journal.region_lock import holder, take
from maasflow.maas import Maas
from maasflow.maas.region import NotIndexed, RegionWriter, available_images, is_importing, read_region
from maasflow.model.errors import ApiError, Busy, MaasUnavailable, PillarMismatch, RequestRejected, TransientError
from maasflow.model.events import Listener, Notice, Sent
from maasflow.model.region import RegionSpec
from maasflow.model.region_actions import BootImage, Import, RegionPlan, RegionResult, ResourceChange, describe_errors
from maasflow.model.region_state import DEFAULTS, Ref, Region, ResourceType
from maasflow.model.retry import retry
from maasflow.model.text import duration

__all__ = ["RegionPlan", "RegionResult", "converge", "differences", "read_all", "without_absent"]

#: Seconds between polls. An unconfirmed write also gets this long to take effect.
_POLL = 5.0
#: Seconds that MAAS gets to start on work that it does in the background: an index, an import.
_GRACE = 120.0
#: Seconds between tries to take the lock, which cost MAAS nothing.
_LOCK_POLL = 0.5
_MAX_TRANSIENT_ERRORS = 3


def differences(maas: Maas, spec: RegionSpec) -> RegionPlan:
    """What `converge` would send. Only the resource types that the pillar mentions are read."""
    return plan_region(spec, _read(maas, spec))


def converge(
    maas: Maas, spec: RegionSpec, clock: Clock, emit: Listener, timeout: float, lock: Path | None = None
) -> RegionResult:
    """Make the region match the pillar, holding the `lock` if anything differs.

    Raises MaasUnavailable if an outage lasts beyond the timeout, and Busy if another run holds the lock that long.
    """
    with ExitStack() as held:
        return _Convergence(maas, spec, clock, emit, timeout, lock, held).run()


def without_absent(maas: Maas, spec: RegionSpec, hostnames: Iterable[str]) -> RegionSpec:
    """The spec without the DHCP snippets of any of these machines that MAAS lacks: it would refuse them."""
    nodes = {snippet.name: snippet.node.partition(".")[0].lower() for snippet in spec.snippets if snippet.node}
    ours = {hostname for hostname in hostnames if hostname.lower() in nodes.values()}
    absent = {name.lower() for name in ours} - {machine.hostname.lower() for machine in maas.find(hostnames=ours)}
    return replace(spec, snippets=tuple(each for each in spec.snippets if nodes.get(each.name) not in absent))


def read_all(maas: Maas) -> Region:
    """Read every resource and setting that a pillar can describe."""
    return read_region(maas, set(ResourceType) - {ResourceType.IMAGES}, DEFAULTS, skip_failing=True)


def _read(maas: Maas, spec: RegionSpec) -> Region:
    return read_region(maas, types_to_read(spec), spec.config, skip_failing=True)


def _identity(change: ResourceChange) -> object:
    """A key that identifies the same change in a later plan."""
    return change.name, change.ref, tuple(edit.key for edit in change.edits if edit.key != "description")


class _Convergence:
    """Reads, plans and writes until every planned change has been sent or has failed."""

    def __init__(
        self,
        maas: Maas,
        spec: RegionSpec,
        clock: Clock,
        emit: Listener,
        timeout: float,
        lock: Path | None,
        held: ExitStack,
    ) -> None:
        self._lock, self._held = lock, held  # the lock is None once it is held
        self._maas, self._spec, self._clock, self._emit = maas, spec, clock, emit
        self._timeout, self._deadline = timeout, clock.now() + timeout
        self._applied: dict[object, ResourceChange] = {}
        self._errors: list[tuple[Ref, str]] = []
        self._handled: set[object] = set()
        self._pending: ResourceChange | None = None
        self._transient_errors: Counter[object] = Counter()

    def run(self) -> RegionResult:
        def pause(error: ApiError, failures: int) -> float:
            if self._clock.now() >= self._deadline:
                raise MaasUnavailable(str(error)) from None
            if failures == 1:
                self._notice(f"The region will be read again when MAAS answers: {error}")
            return self._interval()

        while True:
            if result := retry(self._pass, (MaasUnavailable, TransientError), pause, self._clock.sleep):
                return result

    def _pass(self) -> RegionResult | None:
        """Read, plan and send once. None means that another pass is needed."""
        region = _read(self._maas, self._spec)
        plan = plan_region(self._spec, region)
        due = {_identity(change): change for change in plan.changes}
        pending = self._pending
        if pending and (_identity(pending) not in due or (isinstance(pending, Import) and is_importing(self._maas))):
            self._applied[_identity(pending)] = pending
        self._pending = None
        if due.keys() <= self._handled:
            return self._result(plan)
        if self._lock:
            self._wait_for(self._lock)
            self._lock = None
            return None  # another run may have made these changes since our read
        writer = RegionWriter(self._maas, region)
        for identity, change in due.items():
            if identity not in self._handled:
                if isinstance(change, Import):
                    self._import(writer, change)
                else:
                    # A source that has a selection has its index too.
                    self._send(
                        writer, change, wait_for_index=not region.every(ResourceType.SELECTION, change.ref.parent)
                    )
                self._handled.add(identity)
        return None

    def _wait_for(self, lock: Path) -> None:
        if take(lock, self._held):
            return
        self._notice(f"Waiting for another run ({holder(lock)}) to finish its changes to the region")
        while not take(lock, self._held):
            if self._clock.now() >= self._deadline:
                raise Busy(
                    f"Another run ({holder(lock)}) is still changing the region after {duration(self._timeout)}. "
                    "Let it finish, or end it, and run again."
                )
            self._clock.sleep(min(_LOCK_POLL, self._interval()))

    def _result(self, plan: RegionPlan) -> RegionResult:
        for change in plan.changes:
            if _identity(change) in self._applied and not isinstance(change, Import):
                self._notice(f"MAAS took the change to {change.target}, and still differs: {change.summary}")
        errors, owners = describe_errors(self._errors)
        return RegionResult(tuple(self._applied.values()), plan.errors + errors, plan.owners + owners)

    def _send(self, writer: RegionWriter, change: ResourceChange, wait_for_index: bool = False) -> bool:
        """True if MAAS accepted the change, False if it failed for good. If that is unknown, the error is raised."""
        try:
            self._write(writer, change, wait_for_index)
        except PillarMismatch as why:
            self._errors.append((change.ref, str(why)))
            return False
        except ApiError as error:
            self._emit(Sent(self._clock.now(), change.target, change.name, change.summary, str(error)))
            if isinstance(error, RequestRejected) or self._out_of_retries(change, error):
                self._errors.append((change.ref, str(error)))
                return False
            self._pending = change
            raise
        self._applied[_identity(change)] = change
        self._emit(Sent(self._clock.now(), change.target, change.name, change.summary))
        return True

    def _out_of_retries(self, change: ResourceChange, error: ApiError) -> bool:
        if not isinstance(error, TransientError):
            return False
        self._transient_errors[_identity(change)] += 1
        return self._transient_errors[_identity(change)] >= _MAX_TRANSIENT_ERRORS or self._clock.now() >= self._deadline

    def _write(self, writer: RegionWriter, change: ResourceChange, wait_for_index: bool) -> None:
        """Send the change. A refusal is retried only while MAAS may still be fetching a new source's index."""
        until = min(self._deadline, self._clock.now() + _GRACE)

        def pause(_: NotIndexed, failures: int) -> float | None:
            if not wait_for_index or self._clock.now() >= until:
                return None
            if failures == 1:
                self._notice(f"Waiting for MAAS to fetch the index of {change.ref.parent}")
            return self._interval()

        retry(lambda: writer.send(change), NotIndexed, pause, self._clock.sleep)

    def _import(self, writer: RegionWriter, change: Import) -> None:
        refused = {ref for ref, _ in self._errors}
        images = [image for image in change.images if image.selection not in refused]
        if not images:
            return
        started = _identity(change) in self._applied
        # MAAS starts no import while one runs, and that one may have begun before the selection was made.
        if not started and is_importing(self._maas):
            if not self._wait_for_import(images, grace=0):
                return
            started = self._clock.now() >= self._deadline
        if started or self._send(writer, Import(change.ref, images=tuple(images))):
            for image in self._wait_for_import(images, _GRACE):
                late = self._clock.now() >= self._deadline
                why = f"is still missing after {duration(self._timeout)}" if late else "did not come with the import"
                self._errors.append((image.selection, f"The image {image} {why}. MAAS's log tells why."))

    def _wait_for_import(self, images: list[BootImage], grace: float) -> list[BootImage]:
        """Wait for an import to end, and return the images that are still missing."""
        self._notice(f"Waiting for MAAS to import {', '.join(map(str, images))}")
        start_by = self._clock.now() + grace
        while self._clock.now() < self._deadline:
            if is_importing(self._maas):
                start_by = self._clock.now()
            elif not (missing := self._missing(images)) or self._clock.now() >= start_by:
                return missing
            self._clock.sleep(self._interval())
        return self._missing(images)

    def _missing(self, images: list[BootImage]) -> list[BootImage]:
        held = available_images(self._maas)
        return [image for image in images if not image.is_among(held)]

    def _interval(self) -> float:
        return min(_POLL, self._deadline - self._clock.now())

    def _notice(self, text: str) -> None:
        self._emit(Notice(self._clock.now(), text))
