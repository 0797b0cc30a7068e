"""What interfaces and storage devices share: each is built on others, and errors point into one part of a machine."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from maasflow.pillar.nodes import KeyPath
from maasflow.pillar.problems import ScopedProblems


def dependency_order(built_on: Mapping[str, Sequence[str]], path: KeyPath, problems: ScopedProblems) -> list[str]:
    """The keys, each after those that it is built on; as written, if that is such an order or there is none."""
    position = {key: index for index, key in enumerate(built_on)}
    if all(position[part] < position[key] for key, parts in built_on.items() for part in parts):
        return list(built_on)
    try:
        return list(TopologicalSorter(built_on).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        problems.error((*path, cycle[0]), f"This is built on itself: {' on '.join(cycle)}. Break the circle.")
        return list(built_on)
