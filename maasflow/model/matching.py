"""Describes hardware by what it is: globs and comparisons. `NicSelector` and `DiskSelector` are made of these."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from fnmatch import fnmatchcase
from typing import Any

#: How far a disk or the memory may be from its label. It still tells 480G from 500G.
SIZE_TOLERANCE = 0.03


class Operator(str, Enum):
    """How a value is compared with the pillar's. Each value is what the pillar writes before the number."""

    AT_LEAST = ">="
    AT_MOST = "<="
    ABOVE = ">"
    BELOW = "<"
    EQUAL = ""

    def holds(self, value: Any, wanted: Any) -> bool:
        """True if `value OPERATOR wanted`, for any two things that can be ordered."""
        return _TESTS[self](value, wanted)


_TESTS: dict[Operator, Callable[[Any, Any], bool]] = {
    Operator.AT_LEAST: operator.ge,
    Operator.AT_MOST: operator.le,
    Operator.ABOVE: operator.gt,
    Operator.BELOW: operator.lt,
    Operator.EQUAL: operator.eq,
}


def split_operator(text: str) -> tuple[Operator, str]:
    """The operator that the text starts with, and the rest of the text."""
    found = next(each for each in Operator if text.startswith(each.value))
    return found, text.removeprefix(found.value).strip()


@dataclass(frozen=True)
class Comparison:
    """A number that the pillar asks for, such as `64` or `>=512GiB`."""

    amount: int
    operator: Operator = Operator.EQUAL

    def fits(self, value: int | None, tolerance: float = 0.0) -> bool:
        """True if the value is as asked. None and 0 mean unknown, and never fit.

        A value within the tolerance counts as equal: a "960G" disk of 960.2G fits `<=960G`, and does not fit `>960G`.
        """
        if not value:
            return False
        near = abs(value - self.amount) <= self.amount * tolerance
        return self.operator.holds(self.amount if near else value, self.amount)

    def describe(self, units: Callable[[int], str] = str) -> str:
        """As the pillar would write it, with the number formatted by `units`."""
        return self.operator.value + units(self.amount)


def normalized(text: str) -> str:
    """Text as it is compared. udev writes a model's spaces as underscores, and lsblk does not."""
    return " ".join(text.replace("_", " ").casefold().split())


def is_glob(pattern: str) -> bool:
    """True if the pattern may fit more than one name."""
    return any(character in pattern for character in "*?[")


def name_fits(pattern: str | None, name: str) -> bool:
    """True if a device's name fits a glob with `*`, `?` and `[01]`. None fits any name."""
    return pattern is None or fnmatchcase(name, pattern)


def text_fits(pattern: str | None, text: str | None) -> bool:
    """True if a vendor's text fits a glob with `*` and `?`, in any letter case. Unknown text fits only None."""
    if pattern is None:
        return True
    # Brackets are common in these texts, as in "MT27800 Family [ConnectX-5]", so they stand for themselves.
    return bool(text and fnmatchcase(normalized(text), normalized(pattern).replace("[", "[[]")))


def in_speed_units(speed: int) -> str:
    """A speed in Mbit/s for display: `100M`, `2.5G`, `25G`."""
    return f"{speed / 1000:g}G" if speed >= 1000 else f"{speed}M"
