"""Extracts the pillar from each input format: a plain file, a reclass class, a salt-call dump or a Python mapping."""

import re
from collections.abc import Mapping
from typing import Any

from maasflow.pillar.files import SourceText
from maasflow.pillar.nodes import (
    ErrorNode,
    KeyPath,
    MappingNode,
    Node,
    Rendered,
    SequenceNode,
    SourceError,
    Unquoted,
    from_data,
)
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.reclass.classes import is_class, parameters_of
from maasflow.pillar.redact import MASKED, is_masked, may_hold_secret
from maasflow.pillar.yaml_parser import parse_yaml

_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[+-]?\d+)?", re.I)
_OCTOBER = re.compile(r"\d\d\.1")
_TEMPLATES = (".sls", ".j2", ".jinja")


def is_dump(document: MappingNode) -> bool:
    """True for rendered output: a pillar under a minion's name or `local`, or a node that reclass has rendered."""
    if "__reclass__" in document.entries:
        return True
    return document.entries.keys().isdisjoint(("maas", "parameters", "classes")) and any(
        isinstance(pillar, MappingNode) and pillar.find(("maas", "region")) is not None
        for pillar in document.entries.values()
    )


def from_mapping(data: Mapping[str, Any], minion_id: str | None, problems: ProblemCollector) -> MappingNode:
    """The `maas` part of a pillar, or of a dump, that came from Python."""

    def wanted(pillar: object) -> Any:
        if not isinstance(pillar, Mapping):
            return None
        return {key: pillar[key] for key in ("maas", "_errors") if key in pillar}

    if "maas" not in data:
        dump = from_data({name: wanted(pillar) for name, pillar in data.items()})
        if "parameters" in data:
            return _pillar(dump.entries["parameters"], problems)
        if is_dump(dump):
            return from_dump(dump, minion_id, problems)
    return _pillar(from_data(wanted(data)), problems)


def from_dump(dump: MappingNode, minion_id: str | None, problems: ProblemCollector) -> MappingNode:
    """The `maas` part of the selected minion's pillar."""
    names = ["parameters"] if "__reclass__" in dump.entries else list(dump.entries)
    listed = ", ".join(names[:10]) + (", …" if names[10:] else "")
    if minion_id is None or names in (["local"], ["parameters"]):
        if len(names) > 1:
            raise SourceError(f"This holds several minions ({listed}): name one with --minion-id.", dump.place)
        minion_id = names[0]
    if minion_id not in dump.entries:
        raise SourceError(f'This holds no pillar for the minion "{minion_id}", only for: {listed}.', dump.place)
    return _pillar(dump.entries[minion_id], problems)


def _pillar(pillar: Node, problems: ProblemCollector) -> MappingNode:
    if not isinstance(pillar, MappingNode):
        raise SourceError(
            "Salt gave no pillar for this minion: check that it responds, and dump it again.", pillar.place
        )
    if "_errors" in pillar.entries:
        message = "Salt could not render all of this pillar: fix what _errors lists, and dump it again."
        raise SourceError(message, pillar.places["_errors"])
    entries = {key: _rendered(node, (key,), problems) for key, node in pillar.entries.items() if key == "maas"}
    return MappingNode(pillar.place, entries, {key: pillar.places[key] for key in entries})


def _rendered(node: Node, path: KeyPath, problems: ProblemCollector) -> Node:
    if isinstance(node, MappingNode):
        entries = {key: _rendered(child, (*path, key), problems) for key, child in node.entries.items()}
        return MappingNode(node.place, entries, node.places, node.repeats)
    if isinstance(node, SequenceNode):
        return SequenceNode(node.place, [_rendered(item, (*path, n), problems) for n, item in enumerate(node.items)])
    if not isinstance(node.value, str):
        return node
    if is_masked(node.value):
        return ErrorNode(node.place, None, why=MASKED)
    if isinstance(node.value, Unquoted) and "user_data" not in path[4:5]:
        return _converted(Rendered(node.place, node.value), path, problems)
    return Rendered(node.place, node.value) if "${" in node.value else node


def _converted(node: Rendered, path: KeyPath, problems: ProblemCollector) -> Rendered:
    """Restore, or warn about, a value that YAML converted to a number or a boolean before it was dumped."""
    key, text = str(path[-1]), str(node.value)
    if _OCTOBER.fullmatch(text) and key.endswith(("series", "release")):
        message = f"{text} is taken for {text}0, which YAML turns into that number. Put it in quotes in the pillar."
        problems.warn(path, message, node.place)
        return Rendered(node.place, text + "0")
    if "power_parameters" in path and (may_hold_secret(key) or "user" in key):
        if text in ("true", "false"):
            return Rendered(node.place, text == "true")
        if _NUMBER.fullmatch(text):
            message = "Salt read this as a number, so it may have lost zeros or signs. Put it in quotes in the pillar."
            problems.warn(path, message, node.place)
    return node


def pillar_in(document: MappingNode, minion_id: str | None, problems: ProblemCollector) -> MappingNode:
    """What this document adds to the pillar."""
    if is_dump(document):
        return from_dump(document, minion_id, problems)
    if not is_class(document):
        return document
    problems.has_classes = True
    return parameters_of(document)


def without_jinja(text: SourceText) -> list[Node] | None:
    """The documents of a dump or a class file, in which `{{` is literal text. None if the file may be a template."""
    if text.file.endswith(_TEMPLATES) or not re.search(r"\{[{%#]", text.content):
        return None
    if re.search(r"^maas:", text.content, re.M):
        return None
    try:
        documents = list(parse_yaml(text))
    except SourceError:
        return None
    tables = [document for document in documents if isinstance(document, MappingNode)]
    return documents if any(is_dump(table) or is_class(table) for table in tables) else None
