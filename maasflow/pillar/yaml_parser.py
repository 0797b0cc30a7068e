"""Parses YAML or JSON into nodes. It reads the parser's events, so that scalars stay text as typed."""

import base64
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import yaml

from maasflow.pillar import limits
from maasflow.pillar.files import SourceText
from maasflow.pillar.nodes import (
    Blank,
    MappingNode,
    Node,
    Rendered,
    Repeat,
    Scalar,
    SequenceNode,
    SourceError,
    SourceLocation,
    Unquoted,
    is_null,
)
from maasflow.pillar.redact import mask_quoted

_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_CORE = "tag:yaml.org,2002:"
_TEXT_TAGS = frozenset({_CORE + "str", _CORE + "python/unicode", _CORE + "python/str"})
_TAGS = _TEXT_TAGS | {_CORE + name for name in ("int", "float", "bool", "null", "map", "seq", "binary", "timestamp")}
_YAML_WORDS = frozenset({*":,]}-", "<block end>", "<scalar>", "<stream end>", "<document start>"})
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
_ESCAPE = re.compile(r"\\\\|(\\ud[89ab]..\\ud[c-f]..)", re.I)


def is_json(text: SourceText) -> bool:
    """True if the text is a JSON object. JSON is never rendered, so braces in its strings are not Jinja."""
    if not re.match(r'\s*\{\s*"', text.content):
        return False
    try:
        json.loads(_one_object(text.content), object_pairs_hook=len, parse_int=len)
    except (ValueError, RecursionError):
        return False
    return True


def parse_json(text: SourceText) -> Iterator[Node]:
    """Parse a JSON document as YAML, after replacing its tabs and surrogate pairs, which YAML refuses."""
    content = _ESCAPE.sub(lambda match: json.loads(f'"{match[1]}"') if match[1] else match[0], text.content)
    return parse_yaml(replace(text, content=_one_object(content).replace("\t", " ")))


def _one_object(content: str) -> str:
    """Join the objects that `salt --out json` prints, one for each minion, into one."""
    return re.sub(r"\}([ \t]*\n\s*)\{", r",\1 ", content)


def parse_yaml(text: SourceText) -> Iterator[Node]:
    """Yield the root node of each document that is not empty."""
    if control := _CONTROL.search(text.content):
        message = "This line holds a control character: remove it, or save the file as UTF-8 text."
        raise SourceError(message, text.place_at(control.start()))
    try:
        yield from _TreeBuilder(text).documents()
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text) from None


class _TreeBuilder:
    def __init__(self, text: SourceText) -> None:
        self._text = text
        self._next = _PARSER(text.content).get_event
        self._anchors: dict[str, tuple[Node, int, int]] = {}  # each with its count of values and its height
        self._values = self._deepest = 0
        self._line, self._place = -1, SourceLocation()

    def documents(self) -> Iterator[Node]:
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent) and not is_null(root := self._node(event, 0)):
                yield root

    def _node(self, event: Any, depth: int) -> Node:
        if event.start_mark.line != self._line:
            self._line = event.start_mark.line
            self._place = self._text.place(self._line + 1)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), depth)
        if event.tag is not None and event.tag not in _TAGS:
            raise SourceError('YAML reads a value that starts with "!" as a tag: put it in quotes.', self._place)
        if event.anchor is None:
            return self._content(event, depth)
        values, deepest, self._deepest = self._values, self._deepest, depth
        node = self._content(event, depth)
        self._anchors[event.anchor] = (node, self._values - values, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return node

    def _alias(self, anchor: str, depth: int) -> Node:
        if anchor not in self._anchors:
            message = (
                'This alias has no finished anchor above it. If it is text that starts with "*", put it in quotes.'
            )
            raise SourceError(message, self._place)
        node, values, height = self._anchors[anchor]
        self._count(values, depth + height)
        return node

    def _count(self, values: int, depth: int) -> None:
        self._values += values
        if self._values > limits.VALUES:
            raise SourceError(limits.TOO_MANY, self._place)
        if depth > self._deepest:
            self._deepest = depth
            if depth > limits.DEPTH:
                raise SourceError(limits.TOO_DEEP, self._place)

    def _content(self, event: Any, depth: int) -> Node:
        if isinstance(event, yaml.ScalarEvent):
            value = event.value
            self._count(1 + len(value) // limits.CHARACTERS_PER_VALUE, depth)
            if event.tag in _TEXT_TAGS:
                return Rendered(self._place, value)
            if event.tag == _CORE + "binary":
                return Rendered(self._place, _decoded(value, self._place))
            if event.style:
                return Scalar(self._place, value)
            if not value:
                return Blank(self._place, None)
            return Scalar(self._place, None if value in _NULLS else Unquoted(value))
        self._count(1, depth)
        if isinstance(event, yaml.MappingStartEvent):
            return self._table(depth + 1)
        items = SequenceNode(self._place)
        while not isinstance(event := self._next(), yaml.SequenceEndEvent):
            items.items.append(self._node(event, depth + 1))
        return items

    def _table(self, depth: int) -> MappingNode:
        table = MappingNode(self._place)
        bases: list[Node] = []
        repeats = []
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            key, place = self._node(event, depth), self._place
            if not isinstance(key, Scalar):
                raise SourceError("A list or a mapping is used as a key. If it is text, quote it.", place)
            name = getattr(event, "value", "") if key.value is None else str(key.value)
            value = self._node(self._next(), depth)
            if name == "<<" and isinstance(key.value, Unquoted):
                bases += value.items if isinstance(value, SequenceNode) else [value]
                continue
            if name in table.entries:
                repeats.append(Repeat(name, table.places[name], place, table.entries[name].data() == value.data()))
            table.entries[name], table.places[name] = value, place
        for base in bases:
            if not isinstance(base, MappingNode):
                raise SourceError('"<<" takes an alias of a mapping, or a list of those.', table.place)
            repeats += base.repeats
            for name in [name for name in base.entries if name not in table.entries]:
                table.entries[name], table.places[name] = base.entries[name], base.places[name]
        table.repeats = tuple(repeats)
        return table


def _decoded(binary: str, place: SourceLocation) -> str:
    try:
        return base64.b64decode(binary).decode(errors="surrogateescape")
    except ValueError:
        raise SourceError('"!!binary" takes base64. If this is text, put it in quotes.', place) from None


def _explain(error: yaml.MarkedYAMLError, text: SourceText) -> SourceError:
    """Convert a YAML error, leaving out its excerpt, which could show a password."""
    lines = text.content.rstrip("\n").split("\n")
    line = min(error.problem_mark.line + 1 if error.problem_mark else 1, len(lines))
    place = text.place(line)
    if re.match(r" *\t", lines[line - 1]):
        return SourceError("This line is indented with a tab: YAML takes only spaces.", place)
    if lines[line - 1].startswith("```"):
        return SourceError("This is a Markdown fence, copied with the text: remove both fences.", place)
    if re.match(r"\S+:\n +-{10}\n", text.content):
        return SourceError('This is Salt\'s output for the screen: dump it again with "--out json".', place)
    said = mask_quoted(" ".join(filter(None, (error.problem, error.context))), _YAML_WORDS)
    if error.context_mark and error.context_mark.line + 1 < line:
        said += f" that starts on line {text.place(error.context_mark.line + 1).line}"
    return SourceError(f"YAML: {said}. Check the indentation, and put quotes around text with punctuation.", place)
