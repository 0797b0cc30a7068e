"""Renders one file to YAML documents, with the renderers that its `#!` line names."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from maasflow.pillar.files import Roots, SourceText
from maasflow.pillar.formats import without_jinja
from maasflow.pillar.minion import LET_SALT, Minion
from maasflow.pillar.nodes import MappingNode, Node, SourceError
from maasflow.pillar.yaml_parser import is_json, parse_json, parse_yaml

EXPECTED = 'A pillar starts with "maas:", with "region:" indented under it, and "machines:" under that.'
_SHEBANG = re.compile(r"#!(?!/)(.*)")
_LOG_LINE = re.compile(r"\[(?:DEBUG|INFO|WARNING|ERROR|CRITICAL) *\] |\S+\.py:\d+: \w*Warning: ")
_OLD_NAMES = {"yaml_jinja": "jinja|yaml", "json_jinja": "jinja|json"}


def documents_of(text: SourceText, roots: Roots, minion: Minion, variables: Mapping[str, Any]) -> Iterator[MappingNode]:
    """The file's documents, with its `include` still in them."""
    documents: Iterable[Node]
    if _LOG_LINE.match(text.content):
        raise SourceError('This is a line of Salt\'s log: remove it, or dump again without "2>&1".', text.place(1))
    if is_json(text):
        documents = parse_json(text)
    elif finished := without_jinja(text):
        documents = finished
    elif "jinja" in _renderers(text) and text.has_jinja:
        from maasflow.pillar.jinja.renderer import Renderer  # Jinja is slow to import, and Salt's data needs none

        documents = Renderer(text, roots, minion, variables).documents()
    else:
        documents = parse_yaml(text)
    for document in documents:
        if not isinstance(document, MappingNode):
            raise SourceError(f"This is not a mapping of keys to values. {EXPECTED}", document.place)
        yield document


def _renderers(text: SourceText) -> list[str]:
    shebang = _SHEBANG.match(text.content)
    line = shebang[1].strip() if shebang else ""
    names = [part.split()[0] for part in _OLD_NAMES.get(line, line).split("|") if part.strip()] or ["jinja"]
    for name in names:
        if name not in ("jinja", "yaml", "json"):
            raise SourceError(f'The renderer "{name}" is not supported. {LET_SALT}', text.place(1))
    return names
