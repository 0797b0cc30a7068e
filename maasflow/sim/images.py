"""Boot sources, their selections, and the imported images."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from maasflow.sim.config import VERSIONS, kernels
from maasflow.sim.scenario import Scenario

_CPUS = ("amd64", "arm64", "armhf", "i386", "ppc64el", "s390x")
_PUBLISHED = (*(f"ubuntu/{series}" for series in VERSIONS), "centos/centos70", "centos/8")
_UPLOADED = "custom/"


@dataclass
class Selection:
    """An image to import, for some architectures."""

    id: int
    os: str
    release: str
    arches: list[str] = field(default_factory=list)
    subarches: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)


@dataclass
class Source:
    """A mirror of images. MAAS knows what it offers from `indexed_at` on."""

    id: int
    created: float
    url: str = field(default="", repr=False)
    keyring_filename: str = ""
    keyring_data: bytes = b""
    indexed_at: float = float("-inf")
    selections: list[Selection] = field(default_factory=list)


def _full_names(names: Iterable[str]) -> set[str]:
    return {name if "/" in name else f"ubuntu/{name}" for name in names}


class Images:
    """Boot images with their architectures: `held` are complete, `failed` are not, and `offered` are on a mirror."""

    def __init__(self, scenario: Scenario, next_id: Callable[[str], int], wall: float) -> None:
        self._failing = _full_names(scenario.incomplete_images)
        names = sorted(_full_names(scenario.images) | self._failing)
        self._seconds, self._listed = scenario.seconds.import_, scenario.architectures
        cpus = list(dict.fromkeys(name.partition("/")[0] for name in self._listed))
        self.held = {name: list(cpus) for name in names if name not in self._failing}
        self.failed = {name: list(cpus) for name in names if name in self._failing}
        self._resource_ids: dict[tuple[str, str, str], int] = {}
        synced = [name for name in names if not name.startswith(_UPLOADED)]
        self.offered = dict.fromkeys((*_PUBLISHED, *synced), tuple(dict.fromkeys((*_CPUS, *cpus))))
        source = Source(next_id("boot source"), wall, "http://images.example/ephemeral-v3/stable/")
        source.keyring_filename = "/usr/share/keyrings/ubuntu-cloudimage-keyring.gpg"
        for name in synced:
            system, release = name.split("/", 1)
            source.selections.append(Selection(next_id("selection"), system, release, list(cpus), ["*"], ["*"]))
        self.sources = [source]
        self._arriving: dict[str, list[str]] = {}
        self._ends: float | None = None

    @property
    def architectures(self) -> list[str]:
        """What a machine's architecture may be: the scenario's, and whatever has been imported."""
        known = {name.partition("/")[0] for name in self._listed}
        imported = (f"{cpu}/generic" for cpus in self.held.values() for cpu in cpus if cpu not in known)
        return list(dict.fromkeys((*self._listed, *imported)))

    @property
    def importing(self) -> bool:
        """True while an import is running."""
        return self._ends is not None

    def resources(self, with_failed: bool) -> dict[int, tuple[str, str, str]]:
        """Each listed image, architecture and kernel, by id. An image is listed from the start of its download."""
        listed = [self.held, self._arriving if self.importing else {}, self.failed if with_failed else {}]
        found = [
            (image, cpu, kernel)
            for images in listed
            for image, cpus in images.items()
            for cpu in cpus
            for kernel in kernels(image.removeprefix("ubuntu/"))
        ]
        return {self._resource_ids.setdefault(each, len(self._resource_ids) + 1): each for each in found}

    def start_import(self, now: float) -> None:
        """Fetch every index, and start importing the current selections. Does nothing during an import."""
        if self.importing:
            return
        self._ends, self._arriving = now + self._seconds, {}
        for source in self.sources:
            source.indexed_at = min(source.indexed_at, now)
            for chosen in source.selections:
                name = f"{chosen.os}/{chosen.release}"
                cpus = self.offered[name] if "*" in chosen.arches else chosen.arches
                if cpus and chosen.subarches and chosen.labels:
                    self._arriving[name] = sorted({*self._arriving.get(name, ()), *cpus})

    def stop_import(self) -> None:
        """Cancel the import, and keep the images as they were."""
        self._ends = None

    def catch_up(self, now: float) -> None:
        """End the import if it is due. MAAS then drops what is no longer selected, unless nothing is."""
        if self._ends is not None and self._ends <= now:
            self._ends = None
            kept = {name: cpus for name, cpus in self.held.items() if name.startswith(_UPLOADED) or not self._arriving}
            self.failed = {name: cpus for name, cpus in self._arriving.items() if name in self._failing}
            self.held = {
                name: cpus for name, cpus in sorted((kept | self._arriving).items()) if name not in self.failed
            }
