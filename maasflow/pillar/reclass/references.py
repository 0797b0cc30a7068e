"""Resolves reclass's `${a:b}` references. A failed one becomes an `ErrorNode`, reported only if it is used."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import cast

from maasflow.model.errors import did_you_mean
from maasflow.pillar import limits
from maasflow.pillar.merge import merge
from maasflow.pillar.nodes import (
    ErrorNode,
    MappingNode,
    Node,
    ReferenceOrigin,
    Rendered,
    Scalar,
    SequenceNode,
    SourceError,
    SourceLocation,
    children,
    is_null,
)
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.reclass.classes import Layers, Reference, merge_class
from maasflow.pillar.reclass.detect_references import ReferenceMarker, starts_reference

_OPENING = re.compile(r"(\\{0,2})\$\{")
_BRACE = re.compile(r"\$\{|\}")
_ESCAPE_IT = r'If "${" is meant as text, write "\${".'
_TOO_MANY = f"References make more than {limits.VALUES:,} values here, which is the limit. Look for a cycle."
_TOO_LONG = f"References make more than {limits.SIZE // 1_000_000} MB of text here, which is the limit."
_TOO_DEEP = f"This is more than {limits.DEPTH} levels and references deep, which is the limit. Look for a cycle."
_HINTS = 20  # the search for a near name is slow, and one missing class leaves thousands unresolved


def resolve(problems: ProblemCollector) -> bool:
    """Resolve the references under `maas`, and no others. Returns True if the pillar has any reference."""
    marker = ReferenceMarker(problems)
    tree = problems.tree = cast(MappingNode, marker.mark(problems.tree))
    if not marker.found or "maas" not in tree.entries:
        return marker.found
    resolver = Resolver(tree)
    try:
        maas = resolver.resolve(tree.entries["maas"])
    except SourceError as past_limit:
        maas = ErrorNode(past_limit.place, None, why=str(past_limit))
    problems.tree = replace(tree, entries=tree.entries | {"maas": maas})
    if isinstance(maas, ErrorNode):
        problems.error(("maas",), maas.why, maas.place)
    if resolver.first_plain and not problems.has_classes:
        message = "This reclass reference is resolved here, but Salt by itself would leave it as text."
        problems.warn((), message, resolver.first_plain)
    return True


class _Unresolved(SourceError):
    """A reference has no value."""


class Resolver:
    """Resolves each node once and shares the result, so that exponential growth is measured without being expanded."""

    def __init__(self, root: MappingNode) -> None:
        self._root = root
        # Caches by id(node). Each entry holds its node, so that the id is not reused.
        self._tops: dict[int, tuple[Node, Node]] = {}
        self._resolved: dict[int, tuple[Node, Node]] = {}
        self._sizes: dict[int, tuple[Node, int, int]] = {}
        self._open: dict[tuple[int, int], Node] = {}
        self._characters = self._merged = self._hints = 0
        #: The first reference that was resolved in a plain file.
        self.first_plain: SourceLocation | None = None

    def resolve(self, node: Node) -> Node:
        """The value, with every reference in it resolved. Raises `SourceError` past a limit."""
        if isinstance(node, Reference | Layers) or not isinstance(node, Scalar):
            return self._memoized(node, self._resolved, self._resolve_children)
        return node

    def measure(self, node: Node) -> tuple[int, int]:
        """How many values, and how many levels, a resolved node would have if it were written out."""
        if isinstance(node, ErrorNode):
            return 10, 0  # an error costs more than a value
        if isinstance(node, Scalar):
            return 1 + (len(node.value) // limits.CHARACTERS_PER_VALUE if isinstance(node.value, str) else 0), 0
        if id(node) not in self._sizes:
            parts = [self.measure(child) for _, child in children(node)]
            height = max((part[1] for part in parts), default=0)
            self._sizes[id(node)] = (node, 1 + sum(part[0] for part in parts), 1 + height)
        return self._sizes[id(node)][1:]

    def _memoized(self, node: Node, known: dict[int, tuple[Node, Node]], work: Callable[[Node], Node]) -> Node:
        if id(node) in known:
            return known[id(node)][1]
        task = (id(node), id(known))
        if task in self._open:
            cycle = list(self._open.values())[list(self._open).index(task) :]
            steps = [f"{_shown(step)} ({step.place})" for step in cycle if isinstance(step, Reference)]
            place = next((step.place for step in cycle if isinstance(step, Reference)), node.place)
            why = f"These references form a cycle: {', '.join(dict.fromkeys(steps))}. Give one a value."
            return ErrorNode(place, None, why=why)
        if len(self._open) > limits.DEPTH:
            raise SourceError(_TOO_DEEP, node.place)
        self._open[task] = node
        try:
            result = work(node)
        except _Unresolved as error:
            result = ErrorNode(error.place, None, why=str(error))
        del self._open[task]
        known[id(node)] = (node, result)
        return result

    def _resolve_children(self, node: Node) -> Node:
        if isinstance(node, MappingNode):
            entries = {key: self.resolve(child) for key, child in node.entries.items()}
            made: Node = MappingNode(node.place, entries, node.places, node.repeats, via=node.via)
        elif isinstance(node, SequenceNode):
            made = SequenceNode(node.place, [self.resolve(item) for item in node.items], via=node.via)
        else:
            return self.resolve(self._resolve_top(node))
        values, height = self.measure(made)
        if values > limits.VALUES or height > limits.DEPTH:
            raise SourceError(_TOO_MANY if values > limits.VALUES else _TOO_DEEP, node.place)
        return made

    def _resolve_top(self, node: Node) -> Node:
        """Resolve the node itself, but not the references in its children."""
        if isinstance(node, Reference | Layers):
            return self._memoized(node, self._tops, self._follow)
        return node

    def _follow(self, node: Node) -> Node:
        if isinstance(node, Layers):
            return self._flatten(node)
        node = cast(Reference, node)
        pieces = list(self._pieces(str(node.value), node, in_class=node.in_class))
        if not node.in_class and not self.first_plain and any(isinstance(piece, tuple) for piece in pieces):
            self.first_plain = node.place
        if len(pieces) == 1 and isinstance(pieces[0], tuple):
            path, found = pieces[0]
            via = ReferenceOrigin(f"${{{path}}}", node.place)
            if isinstance(found, Scalar) and not isinstance(found, ErrorNode):
                return Rendered(found.place, found.value, via=via)
            return replace(found, via=via)
        parts = ", ".join(f"${{{piece[0]}}} from {piece[1].place}" for piece in pieces[:9] if isinstance(piece, tuple))
        return Rendered(node.place, self._joined(pieces, node), via=ReferenceOrigin(parts, None) if parts else None)

    def _flatten(self, node: Layers) -> Node:
        merged: Node | None = None
        for layer, by_class in node.layers:
            later = self._resolve_top(layer)
            if isinstance(merged, ErrorNode) and not isinstance(later, Scalar):
                continue  # an incomplete mapping must not be taken for a complete one
            self._merged += sum(len(side.items) for side in (merged, later) if isinstance(side, SequenceNode))
            if self._merged > limits.VALUES:
                raise SourceError(_TOO_MANY, node.place)
            if isinstance(merged, MappingNode) and isinstance(later, MappingNode) and not by_class:
                merged = merge(merged, later)
            elif merged is not None and by_class and not isinstance(later, Scalar):
                merged = self._merge(merged, later)
            else:
                merged = later
        return merged or node

    def _merge(self, earlier: Node, later: Node) -> Node:
        self._merged += self.measure(later)[0]
        return merge_class(earlier, later)

    def _pieces(self, text: str, node: Reference, *, in_class: bool, depth: int = 0) -> Iterator[_Piece]:
        """The text between references, and each reference's path with its value."""
        if depth > limits.DEPTH // 10:
            raise _Unresolved(f"References are nested more than {limits.DEPTH // 10} deep here.", node.place)
        done = position = 0
        while opening := _OPENING.search(text, position):
            position = opening.end()
            if not in_class and not starts_reference(text, position - 2, self._root.entries):
                continue
            if before := text[done : opening.start()] + {"\\": "${", "\\\\": "\\", "": ""}[opening[1]]:
                yield before
            if opening[1] != "\\":
                end = _closing(text, position, node)
                path = text[position:end]
                if "${" in path:
                    path = self._joined(list(self._pieces(path, node, in_class=True, depth=depth + 1)), node)
                yield path, self._find(path, node)
                position = end + 1
            done = position
        if done < len(text):
            yield text[done:]

    def _find(self, path: str, reference: Reference) -> Node:
        node: Node = self._root
        steps = path.split(":")
        for count, step in enumerate(steps):
            if isinstance(node, ErrorNode):
                break
            if not isinstance(node, MappingNode) or step not in node.entries:
                raise _Unresolved(self._missing(steps, count, node, reference), reference.place)
            node = self._resolve_top(node.entries[step])
        return node

    def _missing(self, steps: list[str], count: int, holder: Node, reference: Reference) -> str:
        # Inside a longer string, "${x}" may be part of a password, so do not quote it.
        if len(steps) == 1 and reference.value != f"${{{steps[0]}}}":
            return f"A reference in this text has no value. {_ESCAPE_IT}"
        self._hints += 1
        near = isinstance(holder, MappingNode) and self._hints <= _HINTS
        hint = did_you_mean(steps[count][:100], list(cast(MappingNode, holder).entries)[:2000]) if near else ""
        path, absent = ":".join(steps)[:200], ":".join(steps[: count + 1])[:200]
        fix = hint or f" Give the file that sets it as another --pillar. {_ESCAPE_IT}"
        return f"The reference ${{{path}}} has no value: nothing sets {absent}.{fix}"

    def _joined(self, pieces: list[_Piece], node: Reference) -> str:
        texts = [piece if isinstance(piece, str) else _as_text(*piece, node) for piece in pieces]
        length = sum(map(len, texts))
        if self._characters + length > limits.SIZE:
            raise SourceError(_TOO_LONG, node.place)
        self._characters += length
        return "".join(texts)


_Piece = str | tuple[str, Node]


def _closing(text: str, position: int, node: Reference) -> int:
    depth = 1
    for brace in _BRACE.finditer(text, position):
        depth += -1 if brace[0] == "}" else 1
        if not depth:
            return brace.start()
    raise _Unresolved(f'A reference here has no closing "}}". {_ESCAPE_IT}', node.place)


def _as_text(path: str, found: Node, node: Reference) -> str:
    if isinstance(found, ErrorNode):
        raise _Unresolved(found.why, found.place)
    if not isinstance(found, Scalar) or is_null(found):
        kind = "empty" if isinstance(found, Scalar) else "a list or a mapping"
        raise _Unresolved(f"${{{path}}} is {kind}, at {found.place}, so it cannot be part of a text.", node.place)
    return str(found.value)


def _shown(node: Reference) -> str:
    """The paths in a text, without the rest of it, which may be secret."""
    return " ".join(re.findall(r"\$\{[\w.-]+(?::[\w./-]+)+\}|^\$\{[\w.-]+\}$", str(node.value))[:3]) or "${…}"
