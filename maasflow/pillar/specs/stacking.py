"""What interfaces and storage devices share: each is built on others, and errors point into one part of a machine."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from maasflow.pillar.findings import Findings
from maasflow.pillar.tree import KeyPath


@dataclass
class Remarks:
    """Findings under one key. Once a value there has been left out as wrong, more remarks would only mislead."""

    findings: Findings
    root: KeyPath

    def __post_init__(self) -> None:
        self._quiet = self.findings.has_error(self.root)

    def error(self, path: KeyPath, message: str) -> None:
        """Note an error at this path below the key."""
        if not self._quiet:
            self.findings.error((*self.root, *path), message)

    def warn(self, path: KeyPath, message: str) -> None:
        """Note a warning at this path below the key."""
        if not self._quiet:
            self.findings.warn((*self.root, *path), message)


def bottom_up(built_on: Mapping[str, Sequence[str]], path: KeyPath, remarks: Remarks) -> list[str]:
    """The keys, each after those that it is built on; as written, if that is such an order or there is none."""
    position = {key: index for index, key in enumerate(built_on)}
    if all(position[part] < position[key] for key, parts in built_on.items() for part in parts):
        return list(built_on)
    try:
        return list(TopologicalSorter(built_on).static_order())
    except CycleError as fault:
        circle = fault.args[1][::-1]
        remarks.error((*path, circle[0]), f"This is built on itself: {' on '.join(circle)}. Break the circle.")
        return list(built_on)
