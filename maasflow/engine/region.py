"""Compares a region with the pillar, and sends what differs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from maasflow.decide.region import plan_region, types_to_read
from maasflow.engine.clock import Clock
from maasflow.maas import Maas
from maasflow.maas.region import NotIndexed, RegionWriter, available_images, is_importing, read_region
from maasflow.model.errors import ApiError, MaasUnavailable, PillarMismatch, RequestRejected, TransientError
from maasflow.model.events import Listener, Notice, Sent
from maasflow.model.region import RegionSpec
from maasflow.model.region_actions import BootImage, Import, RegionPlan, RegionResult, ResourceChange
from maasflow.model.region_state import DEFAULTS, Ref, Region, ResourceType
from maasflow.model.text import duration

__all__ = ["RegionPlan", "RegionResult", "converge", "differences", "read_all", "without_absent"]

#: Seconds between looks. It is also the time that an unconfirmed write gets to land.
_PAUSE = 5.0
#: Seconds that MAAS gets to start on work that it does in the background: an index, an import.
_GRACE = 120.0
_STUMBLES = 3


def differences(maas: Maas, spec: RegionSpec) -> RegionPlan:
    """What `converge` would send. It reads only the kinds of thing that the pillar mentions."""
    return plan_region(spec, _read(maas, spec))


def converge(maas: Maas, spec: RegionSpec, clock: Clock, tell: Listener, timeout: float) -> RegionResult:
    """Give the region what the pillar asks for. Misfits are among the errors; an Outage past the timeout is raised."""
    return _Convergence(maas, spec, clock, tell, timeout).run()


def without_absent(maas: Maas, spec: RegionSpec, hostnames: Iterable[str]) -> RegionSpec:
    """The spec without the snippets for those of these machines that MAAS lacks, since it would refuse them."""
    nodes = {snippet.name: snippet.node.partition(".")[0].lower() for snippet in spec.snippets if snippet.node}
    ours = {hostname for hostname in hostnames if hostname.lower() in nodes.values()}
    absent = {name.lower() for name in ours} - {machine.hostname.lower() for machine in maas.find(hostnames=ours)}
    return replace(spec, snippets=tuple(each for each in spec.snippets if nodes.get(each.name) not in absent))


def read_all(maas: Maas) -> Region:
    """Everything that a pillar can say about a region."""
    return read_region(maas, set(ResourceType) - {ResourceType.IMAGES}, DEFAULTS)


def _read(maas: Maas, spec: RegionSpec) -> Region:
    return read_region(maas, types_to_read(spec), spec.config)


def _identity(change: ResourceChange) -> object:
    """What makes it the same change in a later plan."""
    return change.name, change.ref, tuple(edit.key for edit in change.edits if edit.key != "description")


class _Convergence:
    """Reads, plans and writes until a plan holds nothing that is still worth sending."""

    def __init__(self, maas: Maas, spec: RegionSpec, clock: Clock, tell: Listener, timeout: float) -> None:
        self._maas, self._spec, self._clock, self._tell = maas, spec, clock, tell
        self._timeout, self._deadline = timeout, clock.now() + timeout
        self._made: dict[object, ResourceChange] = {}
        self._errors: list[tuple[Ref, str]] = []
        self._settled: set[object] = set()
        self._unconfirmed: ResourceChange | None = None
        self._stumbles: Counter[object] = Counter()

    def run(self) -> RegionResult:
        away = False
        while True:
            try:
                if result := self._pass():
                    return result
                away = False
            except (MaasUnavailable, TransientError) as fault:
                if self._clock.now() >= self._deadline:
                    raise MaasUnavailable(str(fault)) from None
                if not away:
                    self._notice(f"The region will be read again when MAAS answers: {fault}")
                away = True
                self._pause()

    def _pass(self) -> RegionResult | None:
        region = _read(self._maas, self._spec)
        plan = plan_region(self._spec, region)
        due = {_identity(change): change for change in plan.changes}
        doubt = self._unconfirmed
        if doubt and (_identity(doubt) not in due or (isinstance(doubt, Import) and is_importing(self._maas))):
            self._made[_identity(doubt)] = doubt
        self._unconfirmed = None
        if due.keys() <= self._settled:
            return self._result(plan)
        writer = RegionWriter(self._maas, region)
        for identity, change in due.items():
            if identity not in self._settled:
                if isinstance(change, Import):
                    self._import(writer, change)
                else:
                    # A source that has a selection has its index too.
                    self._send(writer, change, patient=not region.every(ResourceType.SELECTION, change.ref.parent))
                self._settled.add(identity)
        return None

    def _result(self, plan: RegionPlan) -> RegionResult:
        for change in plan.changes:
            if _identity(change) in self._made and not isinstance(change, Import):
                self._notice(f"MAAS took the change to {change.target}, and still differs: {change.summary}")
        errors = [(ResourceChange(ref).target, why) for ref, why in self._errors]
        return RegionResult(tuple(self._made.values()), (*plan.misfits, *dict.fromkeys(errors)))

    def _send(self, writer: RegionWriter, change: ResourceChange, patient: bool = False) -> bool:
        """Whether MAAS took it. If that is not known, the fault ends this pass."""
        try:
            self._offer(writer, change, patient)
        except PillarMismatch as why:
            self._errors.append((change.ref, str(why)))
            return False
        except ApiError as fault:
            self._tell(Sent(self._clock.now(), change.target, change.name, change.summary, str(fault)))
            if isinstance(fault, RequestRejected) or self._stumbled_enough(change, fault):
                self._errors.append((change.ref, str(fault)))
                return False
            self._unconfirmed = change
            raise
        self._made[_identity(change)] = change
        self._tell(Sent(self._clock.now(), change.target, change.name, change.summary))
        return True

    def _stumbled_enough(self, change: ResourceChange, fault: ApiError) -> bool:
        if not isinstance(fault, TransientError):
            return False
        self._stumbles[_identity(change)] += 1
        return self._stumbles[_identity(change)] >= _STUMBLES or self._clock.now() >= self._deadline

    def _offer(self, writer: RegionWriter, change: ResourceChange, patient: bool) -> None:
        """Send it; again after a refusal only while MAAS may still be fetching a new source's index."""
        until = min(self._deadline, self._clock.now() + _GRACE)
        told = False
        while True:
            try:
                return writer.send(change)
            except NotIndexed:
                if not patient or self._clock.now() >= until:
                    raise
            if not told:
                self._notice(f"Waiting for MAAS to fetch the index of {change.ref.parent}")
            told = True
            self._pause()

    def _import(self, writer: RegionWriter, change: Import) -> None:
        refused = {ref for ref, _ in self._errors}
        images = [image for image in change.images if image.selection not in refused]
        if not images:
            return
        started = _identity(change) in self._made
        # MAAS starts no import while one runs, and that one may have begun before the selection was made.
        if not started and is_importing(self._maas):
            if not self._await(images, grace=0):
                return
            started = self._clock.now() >= self._deadline
        if started or self._send(writer, Import(change.ref, images=tuple(images))):
            for image in self._await(images, _GRACE):
                late = self._clock.now() >= self._deadline
                why = f"is still missing after {duration(self._timeout)}" if late else "did not come with the import"
                self._errors.append((image.selection, f"The image {image} {why}. MAAS's log tells why."))

    def _await(self, images: list[BootImage], grace: float) -> list[BootImage]:
        """Wait for an import to end, and give what is still missing."""
        self._notice(f"Waiting for MAAS to import {', '.join(map(str, images))}")
        start_by = self._clock.now() + grace
        for _ in self._looks():
            if is_importing(self._maas):
                start_by = self._clock.now()
            elif not (missing := self._missing(images)) or self._clock.now() >= start_by:
                return missing
        return self._missing(images)

    def _missing(self, images: list[BootImage]) -> list[BootImage]:
        held = available_images(self._maas)
        return [image for image in images if not image.is_among(held)]

    def _looks(self) -> Iterator[None]:
        while self._clock.now() < self._deadline:
            yield
            self._pause()

    def _pause(self) -> None:
        self._clock.sleep(min(_PAUSE, self._deadline - self._clock.now()))

    def _notice(self, text: str) -> None:
        self._tell(Notice(self._clock.now(), text))
