"""Orders interfaces and storage devices so that each comes after those that it is built on."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from maasflow.pillar.nodes import KeyPath
from maasflow.pillar.problems import ScopedProblems


def dependency_order(built_on: Mapping[str, Sequence[str]], path: KeyPath, problems: ScopedProblems) -> list[str]:
    """The keys in dependency order. The written order is kept if it is valid, or after a cycle is reported."""
    position = {key: index for index, key in enumerate(built_on)}
    if all(position[part] < position[key] for key, parts in built_on.items() for part in parts):
        return list(built_on)
    try:
        return list(TopologicalSorter(built_on).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        problems.error((*path, cycle[0]), f"This is built on itself: {' on '.join(cycle)}. Break the cycle.")
        return list(built_on)
