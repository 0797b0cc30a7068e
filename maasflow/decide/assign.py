"""Assigns disks or NICs to groups that may overlap, so that no group takes a part that another needs."""

from collections import deque
from collections.abc import Hashable, Sequence
from typing import TypeVar

Part = TypeVar("Part", bound=Hashable)


def assign(candidates: Sequence[Sequence[Part]], fewest: Sequence[int], most: Sequence[float]) -> dict[Part, int]:
    """The group of each part, given the parts that fit each group. A part is left out if no group has room for it.

    It is a maximum bipartite matching, first up to each group's `fewest` and then up to its `most`.
    """
    group_of: dict[Part, int] = {}
    sizes = [0] * len(candidates)
    for limits in (fewest, most):
        for group, limit in enumerate(limits):
            while sizes[group] < limit and _grow(group, candidates, group_of):
                sizes[group] += 1
    return group_of


def _grow(start: int, candidates: Sequence[Sequence[Part]], group_of: dict[Part, int]) -> bool:
    """Give a group one more part. Other groups may swap parts to free one, but each keeps its size."""
    gives: dict[int, tuple[Part, int] | None] = {start: None}  # the part that a group would give up, and to which
    queue = deque([start])
    while queue:
        group = queue.popleft()
        for part in candidates[group]:
            if part not in group_of:
                move: tuple[Part, int] | None = (part, group)
                while move:
                    group_of[move[0]] = move[1]
                    move = gives[move[1]]
                return True
            if group_of[part] not in gives:
                gives[group_of[part]] = (part, group)
                queue.append(group_of[part])
    return False
