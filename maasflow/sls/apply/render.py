"""SLS names to located trees: finds the files, renders their Jinja, and follows `include`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from maasflow.model.errors import Problem, did_you_mean
from maasflow.pillar import limits
from maasflow.pillar.files import Roots, read, sls_name
from maasflow.pillar.jinja.values import refuse_repeats
from maasflow.pillar.minion import LET_SALT, Minion
from maasflow.pillar.nodes import MappingNode, Scalar, SequenceNode, SourceError, SourceLocation, is_null
from maasflow.pillar.rendering import EXPECTED, documents_of

#: The advice for a feature that only Salt has.
USE_SALT = "Apply this file with Salt."
_EXPECTED = 'An SLS file holds state IDs, each with a function such as "module.run:" indented under it.'


class Problems:
    """What is wrong with the files so far."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []

    @contextmanager
    def catching(self, key: str | None = None) -> Iterator[None]:
        """Note a fault under this state ID, and go on."""
        try:
            yield
        except SourceError as error:
            # The renderer is the pillar's, and so is its advice.
            message = str(error).replace(LET_SALT, USE_SALT).replace(EXPECTED, _EXPECTED)
            self.problems.append(Problem(message, *error.place, key))


class FileRoots(Roots):
    """Salt's `file_roots`. Ours may well lie inside one of the user's, in a virtual environment."""

    def name_of(self, file: str) -> str:
        """The file's path from the nearest root above it."""
        names = [Path(os.path.relpath(file, folder)) for folder in self.folders]
        return min((name.as_posix() for name in names if name.parts[0] != ".."), key=len)

    def hint(self, name: str) -> str:
        """What to do about a name that has no file."""
        if name.endswith(".sls"):
            return ' Leave ".sls" out of the name.'
        return did_you_mean(name, self._names) or " Correct the name, or give its folder with --states."


@dataclass(frozen=True)
class Sls:
    """One rendered file, and the names of those through which it came to be included."""

    name: str
    included_from: tuple[str, ...]
    tree: MappingNode = field(repr=False)


def render(names: Sequence[str], roots: FileRoots, minion: Minion, test: bool, problems: Problems) -> list[Sls]:
    """Each file once, after those that it includes: Salt's order of definition."""
    files: list[Sls] = []
    seen: set[str] = set()

    def take(wanted: str, place: SourceLocation, through: tuple[str, ...]) -> None:
        if len(through) > limits.DEPTH:
            raise SourceError(limits.TOO_DEEP, place)
        found = roots.sls(wanted)
        if not found:
            raise SourceError(f'There is no SLS "{wanted}" in {roots}.{roots.hint(wanted)}', place)
        for file in found:
            path = roots.name_of(file)
            name = sls_name(path)
            if name in seen:
                continue
            seen.add(name)
            tree = _tree_of(file, roots, minion, test)
            for included, line in _includes(tree, path):
                with problems.catching():
                    take(included, line, (*through, name))
            files.append(Sls(name, through, tree))

    for name in names:
        with problems.catching():
            take(name, SourceLocation(), ())
    return files


def _tree_of(file: str, roots: Roots, minion: Minion, test: bool) -> MappingNode:
    trees = list(documents_of(read(file), roots, minion, {"opts": {"id": minion.id, "test": test}}))
    if len(trees) > 1:
        raise SourceError('An SLS file is one YAML document: remove the "---" above this.', trees[1].place)
    tree = trees[0] if trees else MappingNode()
    refuse_repeats(tree)
    return tree


def _includes(tree: MappingNode, path: str) -> Iterator[tuple[str, SourceLocation]]:
    listed = tree.entries.get("include")
    if listed is None or is_null(listed):
        return
    if not isinstance(listed, SequenceNode):
        raise SourceError('"include" takes a list of SLS names, each after a "- ".', tree.places["include"])
    for item in listed.items:
        if not (isinstance(item, Scalar) and isinstance(item.value, str)):
            raise SourceError('Write only the name here, as in "- maas.machines".', item.place)
        rest = item.value.lstrip(".")
        levels, parts = len(item.value) - len(rest), path.split("/")
        if levels > len(parts):
            raise SourceError("This name leads above the root: remove a dot from its start.", item.place)
        yield ".".join([*parts[:-levels], rest]), item.place
