"""What interfaces and storage devices share: each is built on others, and errors point into one part of a machine."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from maasflow.pillar.nodes import KeyPath
from maasflow.pillar.problems import ProblemCollector


@dataclass
class ScopedProblems:
    """Findings under one key. Once a value there has been left out as wrong, more remarks would only mislead."""

    problems: ProblemCollector
    root: KeyPath

    def __post_init__(self) -> None:
        self._quiet = self.problems.has_error(self.root)

    def error(self, path: KeyPath, message: str) -> None:
        """Note an error at this path below the key."""
        if not self._quiet:
            self.problems.error((*self.root, *path), message)

    def warn(self, path: KeyPath, message: str) -> None:
        """Note a warning at this path below the key."""
        if not self._quiet:
            self.problems.warn((*self.root, *path), message)


def dependency_order(built_on: Mapping[str, Sequence[str]], path: KeyPath, problems: ScopedProblems) -> list[str]:
    """The keys, each after those that it is built on; as written, if that is such an order or there is none."""
    position = {key: index for index, key in enumerate(built_on)}
    if all(position[part] < position[key] for key, parts in built_on.items() for part in parts):
        return list(built_on)
    try:
        return list(TopologicalSorter(built_on).static_order())
    except CycleError as error:
        circle = error.args[1][::-1]
        problems.error((*path, circle[0]), f"This is built on itself: {' on '.join(circle)}. Break the circle.")
        return list(built_on)
