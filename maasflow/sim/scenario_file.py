"""Loads a scenario from a YAML or JSON file."""

import json
import os
from pathlib import Path
from typing import Any

import yaml

from maasflow.sim.scenario import Scenario
from maasflow.sim.scenario_check import Place, ScenarioError, check

MAX_BYTES = 8 * 2**20
MAX_VALUES = 200_000
MAX_DEPTH = 20
_TEXT_KEYS = (("mac",), ("serial",), ("firmware",), ("product",))
_TAG = "tag:yaml.org,2002:"


def load_scenario(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The scenario in a file, checked in full. Raises ScenarioError."""
    document = _Document(Path(path))
    data = document.read()
    check(Scenario, data, document.where)
    return dict(data or {})


def _paste_hint(text: str) -> str | None:
    """A hint about a Markdown fence, a tab or a no-break space in invalid YAML, or None if it has none."""
    for number, line in enumerate(text.splitlines(), 1):
        if line.startswith("```"):
            return f"Line {number} is a Markdown fence: remove both fences."
        if line.lstrip(" ").startswith("\t"):
            return f"Line {number} is indented with a tab: use spaces."
        if "\xa0" in line.partition("#")[0]:
            return f"Line {number} has a no-break space: use a plain one."
    return None


class _Document:
    """Turns one file into plain data, and remembers the line of each key."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[Place, int] = {(): 1}
        self._values = 0
        self._scalars = yaml.constructor.SafeConstructor()

    def where(self, place: Place) -> str:
        while place not in self._lines:
            place = place[:-1]
        return f"{self._path}:{self._lines[place]}"

    def read(self) -> Any:
        text = self._text()
        try:
            self._check_depth(text)
            root = yaml.compose(text, yaml.CSafeLoader)
            return None if root is None else self._value(root, (), 0)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            fix = 'Indent with spaces, close each bracket, and quote a glob such as "*".'
            raise ScenarioError(
                f"{self._path}:{line}: this is not YAML: {error.problem}. {_paste_hint(text) or fix}"
            ) from None
        except yaml.YAMLError:
            raise ScenarioError(f"{self._path}: this contains control characters. Save it as UTF-8 text.") from None

    def _text(self) -> str:
        try:
            with self._path.open("rb") as file:
                raw = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise ScenarioError(f"{self._path}: {error.strerror}. Give the path of a scenario file.") from None
        if len(raw) > MAX_BYTES:
            raise ScenarioError(f"{self._path}: this is over {MAX_BYTES >> 20} MB. Use globs under hardware.")
        try:
            return raw.decode(json.detect_encoding(raw))
        except UnicodeDecodeError as error:
            line = raw.count(b"\n", 0, error.start) + 1
            raise ScenarioError(f"{self._path}:{line}: this is not UTF-8 or UTF-16. Save it as UTF-8.") from None

    def _check_depth(self, text: str) -> None:
        # The C composer recurses without a limit, so depth is measured before it runs.
        depth = 0
        for event in yaml.parse(text, yaml.CSafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise self._error(event, f"this is nested over {MAX_DEPTH} deep. Close the brackets.")

    def _error(self, at: Any, message: str) -> ScenarioError:
        return ScenarioError(f"{self._path}:{at.start_mark.line + 1}: {message}")

    def _value(self, node: yaml.Node, place: Place, depth: int) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or depth > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels"
            raise self._error(node, f"with its aliases expanded, this is over {limits}. Use globs under hardware.")
        self._lines.setdefault(place, node.start_mark.line + 1)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*place, index), depth + 1) for index, item in enumerate(node.value)]
        if node.tag == _TAG + "null":
            return None
        # YAML would read 52:54:00:00:01:01 as a number in base 60, and the serial 0123 as one in base 8.
        is_text = ":" in node.value or place[-1:] in _TEXT_KEYS or place[-2:-1] == ("nics",)
        if is_text or node.tag.removeprefix(_TAG) not in ("int", "float", "bool"):
            return node.value
        try:
            return self._scalars.construct_object(node)
        except (ValueError, LookupError):
            return node.value

    def _mapping(self, node: yaml.MappingNode, place: Place, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key must be plain text. Put it in quotes.")
            if key.tag == _TAG + "merge":
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(source, yaml.MappingNode):
                        raise self._error(key, "<< needs a mapping. Point it at one, as in <<: *defaults.")
                    merged = self._value(source, place, depth + 1) | merged
            elif key.value in own:
                first = self._lines.get((*place, key.value))
                raise self._error(key, f"{key.value!r} is already on line {first}. Merge the two.")
            else:
                below = (*place, key.value)
                self._lines[below] = key.start_mark.line + 1
                own[key.value] = self._value(value, below, depth + 1)
        return merged | own
