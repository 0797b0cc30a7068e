"""Replies and refusals as MAAS puts them on the wire."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json, to_json

API = "/MAAS/api/2.0/"
JSON = "application/json; charset=utf-8"
TEXT = "text/plain; charset=utf-8"
HTML = "text/html; charset=utf-8"

Record = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    """One HTTP reply."""

    status: int
    body: bytes = b""
    content_type: str = TEXT
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, value: object, status: int = 200) -> Reply:
        """A JSON reply, indented as MAAS's are, which is half of their size."""
        return cls(status, to_json(value, indent=4), JSON)

    def parsed(self) -> Any:
        """The body as data if it is JSON, else as text."""
        return from_json(self.body) if self.content_type == JSON else self.body.decode()


class Refusal(Exception):
    """MAAS says no: with text, or with messages for each field."""

    def __init__(self, status: int, said: str | Mapping[str, Sequence[str]] = "", content_type: str = TEXT) -> None:
        super().__init__(status)
        if isinstance(said, str):
            self.reply = Reply(status, said.encode(), content_type, {"Retry-After": "10"} if status == 503 else {})
        else:
            self.reply = Reply(status, to_json(said), JSON)


def invalid(name: str, message: str) -> Refusal:
    """The 400 for one bad form field."""
    return Refusal(400, {name: [message]})


def not_found(kind: str) -> Refusal:
    """The 404 for an object that does not exist."""
    return Refusal(404, f"No {kind} matches the given query.")


def bad_choice(value: str) -> str:
    """What MAAS says of a value that is not on a field's list."""
    return f"Select a valid choice. {value} is not one of the available choices."


def not_one_of(value: str, kind: str, choices: Sequence[str]) -> str:
    """What MAAS says of a bad value where it lists the good ones."""
    listed = ", ".join(f"'{choice}'" for choice in choices)
    return f"'{value}' is not a valid {kind}.  It should be one of: {listed}."


def conflict() -> Reply:
    """The page for a database conflict, which asks for a retry whether or not one can help."""
    page = (
        "<!DOCTYPE html>\n<html><head><title>Error: Conflict Error</title></head>\n"
        "<body><h2>Conflict error. Try your request again, as it will most likely succeed.</h2></body></html>\n"
    )
    return Reply(409, page.encode(), HTML, {"Retry-After": "5"})


def parse_mac(text: str) -> str | None:
    """Any spelling of a MAC address in lower case with colons, or None if it is not one."""
    digits = re.sub(r"[:.-]", "", text.strip().lower())
    if not re.fullmatch(r"[0-9a-f]{12}", digits):
        return None
    return ":".join(digits[at : at + 2] for at in range(0, 12, 2))
