"""Times and counts that callers pass, as numbers or as text."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from maasflow.model.errors import BadInput
from maasflow.model.text import parse_count, parse_seconds

Number = float | str | None
T = TypeVar("T")


def parsed(name: str, value: object, parse: Callable[[object], T]) -> T:
    """The parsed value, or BadInput that names the argument."""
    try:
        return parse(value)
    except ValueError as error:
        raise BadInput(f"{name}: {error}") from None


def seconds(name: str, value: Number, default: float, *, zero: bool = False) -> float:
    """A time, above zero unless `zero` allows it."""
    if value is None:
        return default
    time = parsed(name, value, parse_seconds)
    if not time and not zero:
        raise BadInput(f"{name}: must be more than 0.")
    return time


def count(name: str, value: Number, default: int) -> int:
    """A whole number, zero or more."""
    return default if value is None else parsed(name, value, parse_count)
