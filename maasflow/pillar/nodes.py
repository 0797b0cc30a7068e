"""The pillar as a tree of nodes that record their file and line. Nodes are shared, so do not change one."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from maasflow.model.errors import BadInput
from maasflow.pillar import limits

#: The keys and list positions that lead to a value.
KeyPath = tuple[str | int, ...]


class SourceLocation(NamedTuple):
    """A file and a line in it. Both are None for data that came from Python."""

    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        return ":".join(str(part) for part in self if part)


class SourceError(BadInput):
    """An error that stops the reading of one source."""

    def __init__(self, message: str, place: SourceLocation) -> None:
        super().__init__(message)
        self.place = place


class LimitError(SourceError):
    """A size or time limit was exceeded. The rest of the tree is skipped, since each file might exceed it again."""


class Unquoted(str):
    """A scalar written without quotes, which YAML could have read as a number or a boolean."""

    __slots__ = ()


class ReferenceOrigin(NamedTuple):
    """The reclass reference that supplied a value. `place` is None if the reference was part of a longer string."""

    reference: str
    place: SourceLocation | None


@dataclass(slots=True)
class Scalar:
    """Text as it was typed, or None. A boolean comes only from data that something else has parsed."""

    place: SourceLocation
    value: str | bool | None = field(repr=False)
    via: ReferenceOrigin | None = field(default=None, kw_only=True)

    def data(self) -> Any:
        """The value without its place."""
        return self.value


@dataclass(slots=True)
class Rendered(Scalar):
    """A scalar that needs no more resolving: `${` in it is literal text."""


@dataclass(slots=True)
class Blank(Scalar):
    """A key with nothing after it. It reads as `null`, but is more often a slip, such as a lost indent."""


@dataclass(slots=True)
class ErrorNode(Scalar):
    """A value that could not be resolved. It reads as None, and is reported only if maasflow uses its key."""

    why: str = ""


@dataclass(slots=True)
class SequenceNode:
    """A list."""

    place: SourceLocation
    items: list[Node] = field(default_factory=list)
    via: ReferenceOrigin | None = field(default=None, kw_only=True)

    def data(self) -> Any:
        """A new list, without places."""
        return [item.data() for item in self.items]


class Repeat(NamedTuple):
    """A key that one mapping sets twice."""

    key: str
    first: SourceLocation
    again: SourceLocation
    same_value: bool = False


@dataclass(slots=True)
class MappingNode:
    """A mapping. `places` has the location of each key."""

    place: SourceLocation = field(default_factory=SourceLocation)
    entries: dict[str, Node] = field(default_factory=dict)
    places: dict[str, SourceLocation] = field(default_factory=dict)
    repeats: tuple[Repeat, ...] = ()
    via: ReferenceOrigin | None = field(default=None, kw_only=True)

    def data(self) -> Any:
        """A new dictionary, without places."""
        return {key: node.data() for key, node in self.entries.items()}

    def find(self, path: KeyPath) -> Node | None:
        """The node at this path, or None."""
        trail = [self, *(node for _, node, _ in self.trail(path))]
        return trail[-1] if len(trail) > len(path) else None

    def trail(self, path: KeyPath) -> Iterator[tuple[str | int, Node, SourceLocation]]:
        """Each step of the path with its node and the place of its key, as far as the tree goes."""
        node: Node = self
        for step in path:
            if isinstance(node, MappingNode) and isinstance(step, str) and step in node.entries:
                place = node.places[step]
                node = node.entries[step]
            elif isinstance(node, SequenceNode) and isinstance(step, int) and step < len(node.items):
                node = node.items[step]
                place = node.place
            else:
                return
            yield step, node, place


Node = Scalar | SequenceNode | MappingNode


def is_null(node: Node) -> bool:
    """True for an empty value or `null`."""
    return isinstance(node, Scalar) and node.value is None and not isinstance(node, ErrorNode)


def children(node: Node) -> Iterable[tuple[str | int, Node]]:
    """The keys or positions of a mapping or a list, each with its node. A scalar has none."""
    if isinstance(node, Scalar):
        return ()
    return node.entries.items() if isinstance(node, MappingNode) else enumerate(node.items)


def repeats_in(node: Node) -> Iterator[Repeat]:
    """Every key that is set twice, at any depth."""
    if isinstance(node, MappingNode):
        yield from node.repeats
    for _, child in children(node):
        yield from repeats_in(child)


def from_data(data: Mapping[Any, Any]) -> MappingNode:
    """Build nodes from data that Python or Salt has already rendered."""
    nowhere = SourceLocation()
    count = 0

    def table(value: Mapping[Any, Any], depth: int) -> MappingNode:
        entries = {str(key): node(item, depth + 1) for key, item in value.items()}
        return MappingNode(nowhere, entries, dict.fromkeys(entries, nowhere))

    def node(value: object, depth: int) -> Node:
        nonlocal count
        count += 1
        if depth > limits.DEPTH or count > limits.VALUES:
            raise SourceError(limits.TOO_DEEP if depth > limits.DEPTH else limits.TOO_MANY, nowhere)
        if value is None or isinstance(value, str | bool):
            return Scalar(nowhere, value)
        if isinstance(value, Mapping):
            return table(value, depth)
        if isinstance(value, list | tuple | set | frozenset):
            return SequenceNode(nowhere, [node(item, depth + 1) for item in value])
        if isinstance(value, bytes):
            return Scalar(nowhere, value.decode(errors="surrogateescape"))
        return Scalar(nowhere, Unquoted(value) if isinstance(value, int | float) else str(value))

    return table(data, 0)


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pause the garbage collector. Nodes form no cycles, and it takes a third of a large pillar's load time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
