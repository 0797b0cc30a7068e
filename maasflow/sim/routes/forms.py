"""Validates a request's form fields, and collects the errors in MAAS's words."""

import math
import re
from collections.abc import Iterable
from ipaddress import ip_address
from typing import Protocol, TypeVar

from maasflow.sim.http import Refusal, bad_choice, not_found, not_one_of, parse_mac
from maasflow.sim.interfaces import Node
from maasflow.sim.routing import Call

REQUIRED = "This field is required."


class _Numbered(Protocol):
    @property
    def id(self) -> int: ...


N = TypeVar("N", bound=_Numbered)


def find_object(objects: Iterable[N], word: str) -> N | None:
    """The object with this id, name or specifier, such as `cidr:192.0.2.0/24`. None if there is none."""
    key, _, value = word.partition(":")
    if key not in ("id", "name", "cidr"):
        key, value = "id" if word.isdecimal() else "name", word
    objects = list(objects)
    found = [each for each in objects if str(getattr(each, key, None)) == value]
    return next(iter(found or [each for each in objects if getattr(each, "cidr", None) == word]), None)


def in_path(call: Call, objects: Iterable[N], kind: str, argument: str = "id") -> N:
    """The object that the path names. Raises MAAS's 404 if there is none."""
    match = find_object(objects, call.args[argument])
    if match is None:
        raise not_found(kind)
    return match


def is_address(text: str) -> bool:
    """True if the text is an IP address."""
    try:
        ip_address(text)
    except ValueError:
        return False
    return True


class Form:
    """An absent or invalid field reads as empty, or as `old`. `check` refuses the request if any was invalid."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.errors: dict[str, list[str]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.call.fields

    def add_error(self, name: str, message: str) -> None:
        """Record an error for a field, or for `__all__`."""
        self.errors.setdefault(name, []).append(message)

    def check(self) -> None:
        """Raise a 400 with every error so far, if there is one."""
        if self.errors:
            raise Refusal(400, self.errors)

    def text(self, name: str, old: str = "", *, required: bool = False) -> str:
        """A field stripped of spaces, or `old` if it is absent."""
        value = self.call.text(name, old).strip()
        if required and not value:
            self.add_error(name, REQUIRED)
        return value

    def choice(self, name: str, choices: Iterable[object], *, required: bool = False, listed: bool = False) -> str:
        """One of some values. Some of MAAS's fields have them `listed` in the refusal."""
        value, known = self.text(name, required=required), [str(choice) for choice in choices]
        if value and value not in known:
            self.add_error(name, not_one_of(value, name, known) if listed else bad_choice(value))
            return ""
        return value

    def number(self, name: str, least: int = 0, most: int | None = None) -> int | None:
        """A whole number."""
        value = self.text(name)
        if value and not re.fullmatch(r"-?[0-9]{1,20}", value):
            self.add_error(name, "Enter a whole number.")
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
            self.add_error(name, "Enter a valid value.")
        return None

    def unique(self, name: str, old: str, taken: Iterable[str], kind: str) -> str:
        """A required text that is not among `taken`."""
        text = self.text(name, old, required=True)
        if text != old and text in taken:
            self.add_error(name, f"{kind} with this {name.capitalize()} already exists.")
        return text

    def whole(self, name: str, old: int) -> int:
        """A whole number of either sign, or `old` if the field is absent."""
        number = self.number(name, least=-(10**20))
        return old if number is None else number

    def address(self, name: str, old: str) -> str:
        """An IP address in its shortest form, or "" if the field is empty."""
        text = self.text(name, old)
        if is_address(text):
            return str(ip_address(text))
        if text:
            self.add_error(name, "Enter a valid IPv4 or IPv6 address.")
        return ""

    def words(self, name: str, old: list[str], separator: str = ",") -> list[str]:
        """A list, from repeated fields that may each hold several."""
        if name not in self.call.fields:
            return old
        parts = (part.strip() for text in self.call.fields.getlist(name) for part in re.split(separator, text))
        return [part for part in parts if part]

    def pick(self, name: str, objects: Iterable[N], old: N | None, *, by_id: bool = False) -> N | None:
        """The object that a field names: None if the field is empty, and `old` if it is absent."""
        word = self.call.text(name)
        if not word:
            return None if name in self.call.fields else old
        match = find_object(objects, f"id:{word}" if by_id else word)
        if match is None:
            self.add_error(name, bad_choice("That choice"))
        return match

    def _within(self, name: str, value: int, least: int, most: int | None) -> int | None:
        if value < least:
            self.add_error(name, f"Ensure this value is greater than or equal to {least}.")
        elif most is not None and value > most:
            self.add_error(name, f"Ensure this value is less than or equal to {most}.")
        else:
            return value
        return None


def mandatory(call: Call, name: str) -> str:
    """A required parameter that MAAS reads without a form."""
    if name not in call.fields:
        raise Refusal(400, f"No provided {name}!")
    return call.text(name)


def retagged(call: Call, tags: list[str], *, add: bool) -> list[str]:
    """The tags with the request's tag added or removed. Repeating either is not an error."""
    tag = mandatory(call, "tag")
    return list(dict.fromkeys([*tags, tag])) if add else [other for other in tags if other != tag]


class NodeForm(Form):
    """The hostname, zone, pool, domain and MACs of a machine or device. `settings` has the groups given."""

    def __init__(self, call: Call, node: Node | None) -> None:
        super().__init__(call)
        self.site = call.site
        self.settings: dict[str, str] = {}
        self._groups()
        self.hostname = self._hostname(node)

    def _groups(self) -> None:
        for kind in ("zone", "pool", "domain"):
            name, groups = self.call.text(kind), self.site.groups[kind]
            if name in groups:
                self.settings[kind] = name
            elif name and kind == "domain":
                self.errors[kind] = [f"Unable to find domain {name}"]
            elif name:
                self.errors[kind] = [bad_choice("That choice")]

    def _hostname(self, node: Node | None) -> str:
        hostname, dot, domain = self.call.text("hostname").partition(".")
        if "_" in hostname:
            self.errors["hostname"] = [f"Host label cannot contain underscore: '{hostname}'."]
        elif hostname and not re.fullmatch(r"(?!-)[a-zA-Z0-9-]{1,63}(?<!-)", hostname):
            self.errors["hostname"] = [f"Label contains disallowed characters: '{hostname}'."]
        elif dot and domain not in self.site.groups["domain"]:
            self.errors["hostname"] = ["Nonexistant domain."]
        elif self.site.node_named(hostname) not in (None, node):
            self.errors["hostname"] = ["Node with this Hostname already exists."]
        elif dot:
            self.settings["domain"] = domain
        return hostname

    def macs(self) -> list[str]:
        """The MACs of a new node, which no other may have."""
        macs = []
        for text in filter(None, self.call.fields.getlist("mac_addresses")):
            mac = parse_mac(text)
            if mac is None:
                self.add_error("mac_addresses", f"'{text}' is not a valid MAC address.")
            elif holder := self.site.node_with(mac):
                self.add_error("mac_addresses", f"MAC address {mac} already in use on {holder.hostname}.")
            elif mac not in macs:
                macs.append(mac)
        return macs
