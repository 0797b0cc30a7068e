"""Points the problems that machines get from a role into that role, and reports each once."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from maasflow.model.errors import Problem
from maasflow.model.text import abridged, printable
from maasflow.pillar.nodes import KeyPath, MappingNode, SequenceNode
from maasflow.pillar.problems import ProblemCollector, key_text
from maasflow.pillar.roles.expand import TYPO_OF_ROLE, Lineage
from maasflow.pillar.sections.region import MACHINES, ROLES

_NAMES_SHOWN = 3


def blame_roles(lineages: Mapping[str, Lineage], problems: ProblemCollector) -> None:
    """Rewrite the problems of machines that have roles."""
    if lineages:
        blame = _Blame(lineages, problems)
        problems.errors, problems.warnings = list(blame.once(problems.errors)), list(blame.once(problems.warnings))


class _Blame:
    def __init__(self, lineages: Mapping[str, Lineage], problems: ProblemCollector) -> None:
        self._written, self._lineages, self._problems = problems.written, lineages, problems

    def once(self, found: Sequence[Problem]) -> Iterator[Problem]:
        """The problems, with one in place of all that have the same cause in a role."""
        groups: dict[tuple[KeyPath, str], dict[str, Problem]] = defaultdict(dict)
        for problem in found:
            path = self._problems.paths[problem]
            name, inner = str(path[3]) if path[:3] == MACHINES and path[3:] else "", path[4:]
            if name not in self._lineages:
                yield problem
            elif self._lineages[name].broken:
                # Its other problems may follow from the missing role.
                if inner[:1] == ("role",) or problem.message == TYPO_OF_ROLE:
                    yield problem
            elif role := self._role_of(name, inner, problem):
                wording = re.sub(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", "", problem.message)
                groups[(*ROLES, role, *inner), wording][name] = problem
            else:
                yield problem
        in_roles = {(problem.key, problem.message) for problem in found}
        for (path, _), group in groups.items():
            if not any((key_text(path), problem.message) in in_roles for problem in group.values()):
                yield from self._folded(path, group)

    def _folded(self, path: KeyPath, group: Mapping[str, Problem]) -> Iterator[Problem]:
        """One problem at this path in a role, unless the machines' own keys may be the cause."""
        role, inner = str(path[3]), path[4:]
        first = next(iter(group.values()))
        is_all = len(group) > 1 and all(name in group for name, each in self._lineages.items() if role in each.layers)
        own = {name for name in group if self._has_own(name, inner)}
        if own and is_all:
            file, line = self._problems.place_of(path)
            yield replace(first, file=file, line=line, key=key_text(path))
            return
        yield from (problem for name, problem in group.items() if name in own)
        if names := [name for name in group if name not in own]:
            whom = "" if is_all else f" This is for {printable(abridged(names, _NAMES_SHOWN))}."
            first = group[names[0]]
            yield replace(first, message=first.message + whom, key=key_text(path))

    def _role_of(self, name: str, inner: KeyPath, problem: Problem) -> str | None:
        """The strongest role that wrote the value. None if the machine wrote it all."""
        existing = self._existing_path(name, inner)
        own = self._written.find((*MACHINES, name, *existing))
        layers = self._lineages[name].layers[::-1]
        if not existing:  # such as a key that is no name, which only its place leads to
            place = (problem.file, problem.line)
            return next((role for role in layers if problem.line and place in self._places((*ROLES, role))), None)
        if own is not None and not isinstance(own, MappingNode):
            return None
        return next((role for role in layers if self._written.find((*ROLES, role, *existing)) is not None), None)

    def _places(self, path: KeyPath) -> list[object]:
        table = self._written.find(path)
        return list(table.places.values()) if isinstance(table, MappingNode) else []

    def _has_own(self, name: str, inner: KeyPath) -> bool:
        existing = self._existing_path(name, inner)
        return bool(existing) and self._written.find((*MACHINES, name, *existing)) is not None

    def _existing_path(self, name: str, inner: KeyPath) -> KeyPath:
        """As much of the path as the expanded machine has, down to a list, since one layer wrote all of that."""
        steps: list[str | int] = []
        for step, node, _ in list(self._problems.tree.trail((*MACHINES, name, *inner)))[4:]:
            steps.append(step)
            if isinstance(node, SequenceNode):
                break
        return tuple(steps)
