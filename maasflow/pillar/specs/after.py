"""Resolves each machine's `after` to the keys of other machines, and refuses an order that cannot be kept."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from maasflow.model.errors import did_you_mean
from maasflow.model.spec import MachineSpec
from maasflow.pillar.machine_index import Index, is_glob
from maasflow.pillar.nodes import KeyPath
from maasflow.pillar.problems import ProblemCollector

_HINTS = 10  # each is a search through every name
_CIRCLES = 10
_NAMES_SHOWN = 8

Matching = Callable[[str], tuple[str, ...]]


class _Pattern(NamedTuple):
    """A stop of its own on the walk, so that a glob which thousands of machines share is followed once."""

    text: str
    without: str | None = None  # the machine that wrote it, if the glob covers that one too


def in_order(machines: Mapping[str, MachineSpec], problems: ProblemCollector) -> Mapping[str, MachineSpec]:
    """The machines, with keys in place of the names and globs in `after`."""
    if not any(spec.after for spec in machines.values()):
        return machines
    index = Index(machines.values())
    matching = functools.cache(lambda pattern: tuple(spec.name for spec in index.matching(pattern)))
    _check_names(machines, matching, problems)
    circles = list(itertools.islice(_circles(machines, matching), _CIRCLES))
    for circle in circles:
        shown = circle if len(circle) <= _NAMES_SHOWN else [*circle[: _NAMES_SHOWN - 1], "...", circle[-1]]
        chain = " after ".join([*shown, circle[0]])
        problems.error(_path(circle[0]), f"These machines wait for each other: {chain}. Remove one after.")

    @functools.cache
    def keys(patterns: tuple[str, ...]) -> dict[str, None]:
        return dict.fromkeys(itertools.chain.from_iterable(map(matching, patterns)))

    shared = functools.cache(lambda patterns: tuple(keys(patterns)))

    def after(spec: MachineSpec) -> tuple[str, ...]:
        if circles:
            return ()
        if spec.name in keys(spec.after):
            return tuple(name for name in keys(spec.after) if name != spec.name)
        return shared(spec.after)

    return {name: replace(spec, after=after(spec)) if spec.after else spec for name, spec in machines.items()}


def _path(name: str) -> KeyPath:
    return ("maas", "region", "machines", name, "after")


def _check_names(machines: Mapping[str, MachineSpec], matching: Matching, problems: ProblemCollector) -> None:
    hints: dict[str, str] = {}
    for name, spec in machines.items():
        for pattern in spec.after:
            if not matching(pattern):
                if pattern not in hints and len(hints) < _HINTS:
                    hints[pattern] = did_you_mean(pattern[:100], (other for other in machines if other != name))
                message = f'No machine in the pillar matches "{pattern[:100]}".'
                problems.error(_path(name), message + hints.get(pattern, ""))
            elif matching(pattern) == (name,):
                how = "matches only" if is_glob(pattern) else "is"
                problems.error(_path(name), f'"{pattern}" {how} this machine, which cannot wait for itself.')


def _circles(machines: Mapping[str, MachineSpec], matching: Matching) -> Iterator[list[str]]:
    """Groups of machines that wait for each other; no machine is in two."""
    members = functools.cache(lambda pattern: frozenset(matching(pattern)))

    def onward(stop: str | _Pattern) -> Iterator[str | _Pattern]:
        if isinstance(stop, _Pattern):
            return (name for name in matching(stop.text) if name != stop.without)
        return (_Pattern(text, stop if stop in members(text) else None) for text in machines[stop].after)

    done: set[str | _Pattern] = set()
    for first in machines:
        # The way walked so far, kept by hand: a chain may be longer than Python's stack is deep.
        trail: dict[str | _Pattern, Iterator[str | _Pattern]] = {} if first in done else {first: onward(first)}
        while trail:
            ahead = next((stop for stop in next(reversed(trail.values())) if stop not in done), None)
            if ahead is None:
                done.add(trail.popitem()[0])
            elif ahead in trail:
                stops = list(trail)
                yield [stop for stop in stops[stops.index(ahead) :] if isinstance(stop, str)]
                done.update(trail)
                trail.clear()
            else:
                trail[ahead] = onward(ahead)
