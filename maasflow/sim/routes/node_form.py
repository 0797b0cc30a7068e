"""Reads the fields of a request about an interface or a disk, and gathers what is wrong with them as MAAS does."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

from maasflow.sim.routing import Call
from maasflow.sim.wire import Refusal, bad_choice, not_one_of

REQUIRED = "This field is required."


class NodeForm:
    """A field that is absent or wrong reads as empty. `check` refuses the request if any was wrong."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.errors: dict[str, list[str]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.call.fields

    def complain(self, name: str, message: str) -> None:
        """Note a fault in a field, or in `__all__`."""
        self.errors.setdefault(name, []).append(message)

    def check(self) -> None:
        """Refuse with every fault so far."""
        if self.errors:
            raise Refusal(400, self.errors)

    def text(self, name: str, *, required: bool = False) -> str:
        """A field without the space around it."""
        value = self.call.text(name).strip()
        if required and not value:
            self.complain(name, REQUIRED)
        return value

    def choice(self, name: str, choices: Iterable[object], *, required: bool = False, listed: bool = False) -> str:
        """One of some values. Some of MAAS's fields have them `listed` in the refusal."""
        value, known = self.text(name, required=required), [str(choice) for choice in choices]
        if value and value not in known:
            self.complain(name, not_one_of(value, name, known) if listed else bad_choice(value))
            return ""
        return value

    def number(self, name: str, least: int = 0, most: int | None = None) -> int | None:
        """A whole number."""
        value = self.text(name)
        if value and not re.fullmatch(r"-?[0-9]{1,20}", value):
            self.complain(name, "Enter a whole number.")
            return None
        return self._within(name, int(value), least, most) if value else None

    def size(self, name: str, least: int, most: int) -> int | None:
        """Bytes, with or without a decimal unit."""
        size = self.share(name, None)
        return None if size is None else self._within(name, size, least, most)

    def share(self, name: str, whole: int | None) -> int | None:
        """Bytes or, where there is a `whole`, a percentage of it."""
        value = self.text(name)
        found = re.fullmatch(r"(-?[0-9]{1,20})([KMGTPE%]?)", value.upper())
        if found and found[2] != "%":
            return int(int(found[1]) * 1000 ** " KMGTPE".index(found[2] or " "))
        if found and whole is not None:
            return math.ceil(whole * (int(found[1]) / 100))
        if value:
            self.complain(name, "Enter a valid value.")
        return None

    def _within(self, name: str, value: int, least: int, most: int | None) -> int | None:
        if value < least:
            self.complain(name, f"Ensure this value is greater than or equal to {least}.")
        elif most is not None and value > most:
            self.complain(name, f"Ensure this value is less than or equal to {most}.")
        else:
            return value
        return None


def mandatory(call: Call, name: str) -> str:
    """A parameter that MAAS reads without a form."""
    if name not in call.fields:
        raise Refusal(400, f"No provided {name}!")
    return call.text(name)


def retagged(call: Call, tags: list[str], *, add: bool) -> list[str]:
    """Some tags with the request's tag added or removed. Neither minds a repeat."""
    tag = mandatory(call, "tag")
    return list(dict.fromkeys([*tags, tag])) if add else [other for other in tags if other != tag]
