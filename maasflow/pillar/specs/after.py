"""Resolves each machine's `after` to the keys of other machines, and reports unknown names and cycles."""

import functools
import itertools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from maasflow.model.errors import did_you_mean
from maasflow.model.matching import is_glob
from maasflow.model.spec import MachineSpec
from maasflow.pillar.machine_index import Index
from maasflow.pillar.nodes import KeyPath
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.sections.region import REGION

_HINTS = 10  # each is a search through every name
_CYCLES = 10
_NAMES_SHOWN = 8

Matching = Callable[[str], tuple[str, ...]]


def resolve_after(machines: Mapping[str, MachineSpec], problems: ProblemCollector) -> Mapping[str, MachineSpec]:
    """The machines, with keys in place of the names and globs in `after`."""
    if not any(spec.after for spec in machines.values()):
        return machines
    index = Index(machines.values())
    matching = functools.cache(lambda pattern: tuple(spec.name for spec in index.matching(pattern)))
    _check_names(machines, matching, problems)
    cycles = list(itertools.islice(_cycles(machines, matching), _CYCLES))
    for cycle in cycles:
        shown = cycle if len(cycle) <= _NAMES_SHOWN else [*cycle[: _NAMES_SHOWN - 1], "...", cycle[-1]]
        chain = " after ".join([*shown, cycle[0]])
        problems.error(_path(cycle[0]), f"These machines wait for each other: {chain}. Remove one after.")

    @functools.cache
    def keys(patterns: tuple[str, ...]) -> dict[str, None]:
        return dict.fromkeys(itertools.chain.from_iterable(map(matching, patterns)))

    shared = functools.cache(lambda patterns: tuple(keys(patterns)))

    def after(spec: MachineSpec) -> tuple[str, ...]:
        if cycles:
            return ()
        if spec.name in keys(spec.after):
            return tuple(name for name in keys(spec.after) if name != spec.name)
        return shared(spec.after)

    return {name: replace(spec, after=after(spec)) if spec.after else spec for name, spec in machines.items()}


def _path(name: str) -> KeyPath:
    return (*REGION, "machines", name, "after")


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


def _cycles(machines: Mapping[str, MachineSpec], matching: Matching) -> Iterator[list[str]]:
    """Groups of machines that wait for each other. No machine is in two groups."""
    graph = _graph(machines, matching)
    while True:
        # Edges point at what is waited for, so that a cycle is reported in that order, from its first machine.
        sorter: TopologicalSorter[Hashable] = TopologicalSorter(dict.fromkeys(machines, ()))
        for node, targets in graph.items():
            for target in targets:
                sorter.add(target, node)
        try:
            sorter.prepare()
        except CycleError as error:
            cycle = [node for node in error.args[1][:-1] if isinstance(node, str)]
            yield cycle
            graph.update(dict.fromkeys(cycle, ()))
        else:
            return


def _graph(machines: Mapping[str, MachineSpec], matching: Matching) -> dict[Hashable, Sequence[Hashable]]:
    """What each machine waits for. A pattern is a node too, so that a shared glob is expanded only once."""
    graph: dict[Hashable, Sequence[Hashable]] = {}
    members = functools.cache(lambda pattern: frozenset(matching(pattern)))
    first_member: dict[str, str] = {}
    for name, spec in machines.items():
        graph[name] = waits_for = list[Hashable]()
        for pattern in spec.after:
            if name not in members(pattern):
                waits_for.append((pattern,))
                graph[pattern,] = matching(pattern)
            elif (first := first_member.setdefault(pattern, name)) == name:
                waits_for += [other for other in matching(pattern) if other != name]
            else:  # two machines that share a glob which matches both are a cycle already
                waits_for.append(first)
    return graph
