"""Pillar data as templates see it: numbers compute as in Salt but print as typed, and values keep their location."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from maasflow.pillar.nodes import (
    Node,
    Scalar,
    SequenceNode,
    SourceError,
    SourceLocation,
    Unquoted,
    repeats_in,
)

_RESOLVER: Any = yaml.resolver.Resolver()
_CONSTRUCTOR: Any = yaml.constructor.SafeConstructor()
_WHOLE = re.compile(r"0|[1-9][0-9]{0,17}")


class LocatedValue:
    """A template value with its location and its text as typed."""

    place: SourceLocation
    typed: str

    def __str__(self) -> str:
        return self.typed


class _Text(LocatedValue, str):
    pass


class _Number(LocatedValue):
    def __repr__(self) -> str:
        return self.typed

    def __format__(self, spec: str) -> str:
        return super().__format__(spec) if spec else self.typed


class _Whole(_Number, int):
    pass


class _Fraction(_Number, float):
    pass


class _Keys(dict[Any, Any]):
    """A dict in which a key of digits matches both the number and the string, since its quoting is not recorded."""

    def __missing__(self, key: object) -> Any:
        if key in self:
            return self[int(str(key))]
        raise KeyError(key)

    def __contains__(self, key: object) -> bool:
        has = super().__contains__
        return has(key) or (isinstance(key, str) and bool(_WHOLE.fullmatch(key)) and has(int(key)))

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401 - this is get


def values_of(node: Node) -> Any:
    """Convert a node to new Python data for a template."""
    if isinstance(node, Scalar):
        return _scalar(node.value, node.place) if isinstance(node.value, str) else node.value
    if isinstance(node, SequenceNode):
        return [values_of(item) for item in node.items]
    return _Keys(
        (_scalar(Unquoted(key) if _WHOLE.fullmatch(key) else key, node.places[key]), values_of(value))
        for key, value in node.entries.items()
    )


def refuse_repeats(node: Node) -> None:
    """Raise SourceError for a duplicate key, as Salt does. Converting the node to a dict would hide it."""
    for repeat in repeats_in(node):
        raise SourceError(f"This key is set twice, here and at {repeat.first}. Remove or rename one.", repeat.again)


def plain(value: Any) -> Any:
    """Data that JSON and YAML can write. A number that would not come back as it was typed becomes text."""
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [plain(item) for item in value]
    if isinstance(value, _Whole | _Fraction):
        number = int(value) if isinstance(value, int) else float(value)
        return number if str(number) == value.typed else value.typed
    return "".join([value, ""]) if isinstance(value, str) else value


def located_values(value: Any, *, sort: bool = False) -> Iterator[LocatedValue]:
    """Each key and value from a file, in the order in which they are printed."""
    if isinstance(value, LocatedValue):
        yield value
    elif isinstance(value, dict):
        for key in sorted(value, key=str) if sort else value:
            yield from located_values([key, value[key]], sort=sort)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from located_values(item, sort=sort)


def _scalar(text: str, place: SourceLocation) -> Any:
    kind = _RESOLVER.resolve(yaml.ScalarNode, text, (True, False)) if isinstance(text, Unquoted) else ""
    value: LocatedValue = _Text(text)
    try:
        if kind.endswith(":bool"):
            return text.lower() in ("true", "yes", "on")
        if kind.endswith(":int"):
            digits = text if text.startswith(("0x", "0b")) else text.lstrip("0") or "0"  # Salt reads no octal
            value = _Whole(_CONSTRUCTOR.construct_yaml_int(yaml.ScalarNode(kind, digits)))
        elif kind.endswith(":float"):
            value = _Fraction(_CONSTRUCTOR.construct_yaml_float(yaml.ScalarNode(kind, text)))
    except (ValueError, IndexError, OverflowError):
        pass  # it only looked like a number
    value.place, value.typed = place, str(text)
    return value
