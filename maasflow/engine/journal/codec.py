"""Frozen values as JSON text, and back. A field that the text lacks gets its default; an unknown one is dropped."""

from __future__ import annotations

import json
from collections.abc import Callable
from enum import Enum
from functools import cache
from typing import Any, TypeVar

from maasflow.model.history import History

T = TypeVar("T")


class CorruptRecord(Exception):
    """The text is not what `encode` wrote."""


def encode(value: object) -> str:
    """ASCII, so that half a surrogate pair in a message of MAAS's cannot stop a record."""
    return json.dumps(value, default=_plain, separators=(",", ":"))


def decode(kind: type[T], text: str) -> T:
    """The value that `encode` was given."""
    key: type = kind
    try:
        value: T = _validator(key)(json.loads(text))
    except (ValueError, TypeError):
        raise CorruptRecord(f"a {kind.__name__} record makes no sense") from None
    return value


def _plain(value: object) -> object:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, frozenset):
        return sorted(value, key=str)
    if isinstance(value, History):
        return {name: field for name, field in vars(value).items() if name != "timers"}
    return vars(value)


@cache
def _validator(kind: type) -> Callable[[object], Any]:
    from pydantic import TypeAdapter  # slow to import, and most runs have nothing to decode

    return TypeAdapter(kind).validate_python
