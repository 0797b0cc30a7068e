"""Merges the files that top.sls names, and the files that those include, as Salt does."""

import posixpath
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, reduce
from pathlib import Path
from typing import Any

from maasflow.pillar import limits
from maasflow.pillar.files import STDIN, TOP, Roots, SourceText, files_of, is_file, read
from maasflow.pillar.jinja.values import values_of
from maasflow.pillar.merge import merge, merge_as_salt
from maasflow.pillar.minion import Minion
from maasflow.pillar.nodes import (
    LimitError,
    MappingNode,
    Node,
    Scalar,
    SequenceNode,
    SourceError,
    SourceLocation,
    is_null,
)
from maasflow.pillar.rendering import documents_of
from maasflow.pillar.salt_tree.top import entries_for

_INCLUDE = '"include" takes a list of names. A name may have "key" and a mapping "defaults" indented under it.'


def parts_of(path: str) -> list[tuple[str, Roots]]:
    """The files to load for a source, each with its roots: a tree's top.sls, or else every pillar file."""
    top = Path(path) if Path(path).name == TOP else Path(path, TOP)
    if path == STDIN:
        return [(path, Roots())]
    if path and is_file(top):
        return [(str(top), Roots((top.parent,)))]
    return [(file, Roots.around(file, path)) for file in files_of(path)]


def assemble(
    file: str, roots: Roots, minion: Minion, earlier: MappingNode
) -> tuple[list[MappingNode], list[SourceError]]:
    """The documents of a file or a tree, and the errors of the files that could not be read."""
    text_of = cache(read)
    minion.set_pillar(earlier)
    result = _Pass(roots, minion, text_of)
    documents = result.run(file)
    if minion.pillar_was_read and not any(isinstance(error, LimitError) for error in result.errors):
        # "salt-call --local pillar.items" renders twice, and shows the second pass what the first one gave.
        minion.set_pillar(reduce(merge, documents, earlier))
        result = _Pass(roots, minion, text_of)
        documents = result.run(file)
    return documents, result.errors


class _Pass:
    def __init__(self, roots: Roots, minion: Minion, text_of: Callable[[str], SourceText]) -> None:
        self._roots, self._minion, self._text_of = roots, minion, text_of
        self._own: dict[str, MappingNode] = {}  # each file that was rendered, without its includes
        self._open: list[Path] = []
        self._included = 0
        self.errors: list[SourceError] = []

    def run(self, file: str) -> list[MappingNode]:
        try:
            return [self._tree(file)] if Path(file).name == TOP else self._file(file, {}, 0)
        except SourceError as error:
            self.errors.append(error)
            return []

    def _tree(self, file: str) -> MappingNode:
        top = reduce(merge_as_salt, documents_of(self._text_of(file), self._roots, self._minion, {}), MappingNode())
        pillar = MappingNode()
        for name, place, optional in entries_for(top, self._minion, file):
            files = self._roots.sls(name)
            if not files and not optional:
                self.errors.append(self._missing(name, place))
            for found in files:
                with self._collecting_errors():
                    pillar = reduce(merge_as_salt, self._file(found, {}, 0), pillar)
        return pillar

    def _file(self, file: str, variables: Mapping[str, Any], depth: int) -> list[MappingNode]:
        documents = list(documents_of(self._text_of(file), self._roots, self._minion, variables))
        own = [_without_include(document) for document in documents]
        self._own[file] = reduce(merge_as_salt, own) if own else MappingNode()
        self._open.append(Path(file))
        try:
            return [
                reduce(merge_as_salt, [*self._includes(document, file, depth), rest])
                for document, rest in zip(documents, own, strict=True)
            ]
        finally:
            self._open.pop()

    def _includes(self, document: MappingNode, file: str, depth: int) -> Iterator[MappingNode]:
        listed = document.entries.get("include")
        if listed is None or is_null(listed):
            return
        if not isinstance(listed, SequenceNode):
            raise SourceError(_INCLUDE, document.places["include"])
        for repeat in document.repeats:
            if repeat.key == "include":
                raise SourceError(f'"include" is at {repeat.first} too: make one list of the two.', repeat.again)
        variables: Mapping[str, Any] = {}
        for item in listed.items:
            name, keys, defaults = _include(item)
            variables = variables if defaults is None else defaults  # in Salt they also apply to later bare names
            for found in self._files_for(name, file, item.place):
                with self._collecting_errors():
                    table = self._included_file(found, variables, depth + 1 + len(keys), item.place)
                    for key in reversed(keys) if table.entries else ():
                        table = MappingNode(item.place, {key: table}, {key: item.place})
                    yield table

    def _files_for(self, name: str, file: str, place: SourceLocation) -> list[str]:
        files = self._roots.sls(name.lstrip("."))  # Salt looks at the root even for a relative name
        if name.startswith("."):
            package = posixpath.dirname(self._roots.name_of(file)).replace("/", ".")
            files += self._roots.sls(f"{package}{name}") if package else []
        if not files:
            self.errors.append(self._missing(name, place))
        # A glob may match the file that contains it.
        return [found for found in files if Path(found) != Path(file) or len(files) == 1]

    def _included_file(self, file: str, variables: Mapping[str, Any], depth: int, place: SourceLocation) -> MappingNode:
        if Path(file) in self._open:
            cycle = " > ".join(map(str, [*self._open[self._open.index(Path(file)) :], file]))
            raise SourceError(f"These files include each other in a cycle: {cycle}. Remove one include.", place)
        if depth > limits.DEPTH:
            raise LimitError(limits.TOO_DEEP, place)
        self._included += max(len(self._text_of(file).content), limits.SIZE // limits.INCLUDES)
        if self._included > limits.SIZE:
            raise LimitError(limits.TOO_MANY_INCLUDES, place)
        if file in self._own:  # Salt renders an included file once, whatever the later defaults are
            return self._own[file]
        return reduce(merge_as_salt, self._file(file, variables, depth), MappingNode(place))

    def _missing(self, name: str, place: SourceLocation) -> SourceError:
        stem = name.lstrip(".").replace(".", "/")
        hint = ' Leave ".sls" out of the name.' if name.endswith(".sls") else " Correct the name, or add the file."
        return SourceError(f"There is no {stem}.sls or {stem}/init.sls in {self._roots}.{hint}", place)

    @contextmanager
    def _collecting_errors(self) -> Iterator[None]:
        try:
            yield
        except LimitError:
            raise
        except SourceError as error:
            self.errors.append(error)


def _without_include(document: MappingNode) -> MappingNode:
    entries = {key: node for key, node in document.entries.items() if key != "include"}
    return MappingNode(document.place, entries, {key: document.places[key] for key in entries}, document.repeats)


def _include(item: Node) -> tuple[str, list[str], Mapping[str, Any] | None]:
    """The name, the keys to put the file under, and the variables to render it with."""
    if isinstance(item, Scalar) and item.value:
        return str(item.value), [], None
    if isinstance(item, MappingNode) and len(item.entries) == 1:
        [(name, body)] = item.entries.items()
        options = values_of(body)
        if isinstance(options, dict) and isinstance(defaults := options.get("defaults") or {}, dict):
            return name, str(options["key"]).split(":") if options.get("key") else [], defaults
    raise SourceError(_INCLUDE, item.place)
