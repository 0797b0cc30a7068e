"""Reads the forms of the region's endpoints, and finds what their paths and fields name."""

from __future__ import annotations

import re
from collections.abc import Iterable
from ipaddress import ip_address
from typing import Protocol, TypeVar

from maasflow.sim.routes.node_form import REQUIRED, NodeForm
from maasflow.sim.routing import Call
from maasflow.sim.wire import not_found


class _Numbered(Protocol):
    @property
    def id(self) -> int: ...


N = TypeVar("N", bound=_Numbered)


def look_up(things: Iterable[N], word: str) -> N | None:
    """The thing with this id or name, or with the value of a specifier such as `cidr:192.0.2.0/24`."""
    key, _, value = word.partition(":")
    if key not in ("id", "name", "cidr"):
        key, value = "id" if word.isdecimal() else "name", word
    things = list(things)
    found = [thing for thing in things if str(getattr(thing, key, None)) == value]
    return next(iter(found or [thing for thing in things if getattr(thing, "cidr", None) == word]), None)


def in_path(call: Call, things: Iterable[N], kind: str, argument: str = "id") -> N:
    """The thing that the path names, or MAAS's 404."""
    thing = look_up(things, call.args[argument])
    if thing is None:
        raise not_found(kind)
    return thing


def is_address(text: str) -> bool:
    """Whether a text is an IP address."""
    try:
        ip_address(text)
    except ValueError:
        return False
    return True


class Form(NodeForm):
    """A form that changes something: a field that is absent keeps the `old` value."""

    def required(self, name: str, old: str = "") -> str:
        """A text that may not be empty, stripped."""
        text = self.call.text(name, old).strip()
        if not text:
            self.complain(name, REQUIRED)
        return text

    def unique(self, name: str, old: str, taken: Iterable[str], kind: str) -> str:
        """A required text that no other thing of its kind has."""
        text = self.required(name, old)
        if text != old and text in taken:
            self.complain(name, f"{kind} with this {name.capitalize()} already exists.")
        return text

    def whole(self, name: str, old: int) -> int:
        """A whole number."""
        number = self.number(name, least=-(10**20))
        return old if number is None else number

    def address(self, name: str, old: str) -> str:
        """An IP address in its shortest form, or nothing."""
        text = self.call.text(name, old).strip()
        if is_address(text):
            return str(ip_address(text))
        if text:
            self.complain(name, "Enter a valid IPv4 or IPv6 address.")
        return ""

    def words(self, name: str, old: list[str], separator: str = ",") -> list[str]:
        """A list, from repeated fields that may each hold several."""
        if name not in self.call.fields:
            return old
        parts = (part.strip() for text in self.call.fields.getlist(name) for part in re.split(separator, text))
        return [part for part in parts if part]

    def pick(self, name: str, things: Iterable[N], old: N | None, *, by_id: bool = False) -> N | None:
        """The thing that a field names. An empty field names nothing."""
        word = self.call.text(name)
        if not word:
            return None if name in self.call.fields else old
        thing = look_up(things, f"id:{word}" if by_id else word)
        if thing is None:
            self.complain(name, "Select a valid choice. That choice is not one of the available choices.")
        return thing
