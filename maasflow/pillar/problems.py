"""Collects errors and warnings, and gives each its file, line and key."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from maasflow.model.checked import Checked
from maasflow.model.errors import Problem
from maasflow.model.secret import MASK
from maasflow.model.spec import Fleet
from maasflow.model.text import printable
from maasflow.pillar.nodes import KeyPath, MappingNode, Scalar, SourceError, SourceLocation
from maasflow.pillar.redact import may_hold_secret


class ProblemCollector:
    """The merged pillar, and the errors and warnings found in it so far."""

    def __init__(self) -> None:
        self.tree = MappingNode()
        #: The same, before each machine got the keys of its roles.
        self.written = self.tree
        #: Whether any of it came from a reclass class.
        self.has_classes = False
        self.errors: list[Problem] = []
        self.warnings: list[Problem] = []
        #: The key that each problem is about.
        self.paths: dict[Problem, KeyPath] = {}
        self._error_paths: set[KeyPath] = set()

    def error(self, path: KeyPath, message: str, place: SourceLocation | None = None) -> None:
        """Record an error, which prevents any run with this pillar."""
        self.errors.append(self._problem(path, message, place))
        self._error_paths.update(path[:length] for length in range(len(path) + 1))

    def warn(self, path: KeyPath, message: str, place: SourceLocation | None = None) -> None:
        """Record a warning about a probable mistake."""
        self.warnings.append(self._problem(path, message, place))

    def has_error(self, path: KeyPath) -> bool:
        """True if there is an error at or under this key. Checks use it to avoid follow-up errors."""
        return path in self._error_paths

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Record a SourceError as an error, and continue."""
        try:
            yield
        except SourceError as error:
            self.error((), str(error), error.place)

    def place_of(self, path: KeyPath) -> SourceLocation:
        """The location of a non-empty scalar; otherwise that of its key, or of the nearest key above it."""
        found = SourceLocation()
        for _, node, key_place in self.tree.trail(path):
            found = node.place if node.via or (isinstance(node, Scalar) and node.value) else key_place
        return found

    def result(self, fleet: Fleet) -> Checked:
        """The result, with the problems in the order of the files' lines."""
        return Checked(fleet, _in_order(self.errors), _in_order(self.warnings))

    def _problem(self, path: KeyPath, message: str, place: SourceLocation | None) -> Problem:
        file, line = place or self.place_of(path)
        # A single value may be short for a list of one, and then the file has no such index.
        if path and isinstance(path[-1], int) and self.tree.find(path) is None:
            path = path[:-1]
        message = self._with_reference(path, message)
        problem = Problem(printable(message), file, line, key_text(path) or None)
        self.paths[problem] = path
        return problem

    def _with_reference(self, path: KeyPath, message: str) -> str:
        passed = [(node, node.via) for _, node, _ in self.tree.trail(path) if node.via]
        if not passed:
            return message
        node, via = passed[-1]
        if isinstance(node, Scalar) and isinstance(node.value, str) and may_hold_secret(via.reference):
            message = message.replace(f'"{node.value.strip()}"', MASK)
        if via.place is None:
            return f"{message} It is made of {via.reference}."
        return f"{message} It comes through {via.reference} at {via.place}."


@dataclass
class ScopedProblems:
    """Reports problems under one key. It reports none if that key had an error already, to avoid follow-ups."""

    problems: ProblemCollector
    root: KeyPath

    def __post_init__(self) -> None:
        self._quiet = self.problems.has_error(self.root)

    def error(self, path: KeyPath, message: str) -> None:
        """Record an error at this path below the key."""
        if not self._quiet:
            self.problems.error((*self.root, *path), message)

    def warn(self, path: KeyPath, message: str) -> None:
        """Record a warning at this path below the key."""
        if not self._quiet:
            self.problems.warn((*self.root, *path), message)


def key_text(path: KeyPath) -> str:
    """The path as messages show it."""
    return printable(":".join(map(str, path)))


def _in_order(problems: list[Problem]) -> tuple[Problem, ...]:
    return tuple(sorted(dict.fromkeys(problems), key=lambda problem: (problem.file or "", problem.line or 0)))
