"""Parsers and types for pillar values. Each parser gets the text as typed, and its error says how to write it."""

import ipaddress
import re
from collections.abc import Callable
from typing import Annotated, TypeVar

from pydantic import BeforeValidator, PlainValidator

from maasflow.model.errors import did_you_mean
from maasflow.model.secret import Secret
from maasflow.model.text import parse_bool, parse_count, parse_seconds
from maasflow.pillar.nodes import Unquoted
from maasflow.pillar.redact import has_folded_line, has_login
from maasflow.pillar.sections.section import CoercionWarning

Value = TypeVar("Value")

_MAC_GROUPS = re.compile(r"[0-9a-f]{1,2}(?:[:. -][0-9a-f]{1,2}){5}")
_MAC_RUNS = re.compile(r"[0-9a-f]{12}|[0-9a-f]{4}(?:[:. -][0-9a-f]{4}){2}|[0-9a-f]{6}[:-][0-9a-f]{6}")
_MAC_SEPARATOR = re.compile("[:. -]")
_UNSENDABLE = re.compile("[\0\ud800-\udfff]")


def as_text(value: object) -> str:
    """The text exactly as typed. The error never shows it."""
    if isinstance(value, bool):
        raise ValueError("This was read as true or false before it came here: put it in quotes.")
    if not isinstance(value, str):
        found = "empty" if value is None else "a list" if isinstance(value, list) else "a mapping"
        raise ValueError(f"This must be one value, but it is {found}. If it is text, put it in quotes.")
    if _UNSENDABLE.search(value):
        raise ValueError("This holds a character that is not text: type it again.")
    return str(value)


class OneOf:
    """A parser for one of these words, in any letter case."""

    def __init__(self, *words: str) -> None:
        self.words = words

    def __call__(self, value: object) -> str:
        word = as_text(value).strip()
        if word.lower() not in self.words:
            raise ValueError(f'"{word}" is not one of: {", ".join(self.words)}.{did_you_mean(word[:100], self.words)}')
        return word.lower()


def _name(value: object) -> str | None:
    text = as_text(value).strip()
    if has_folded_line(text):
        raise ValueError("The next line runs on into this value: indent it less, with a space after its colon.")
    return text or None


def from_text(parse: Callable[[object], Value]) -> Callable[[object], Value]:
    """Adapt a parser to pillar values: it gets a boolean or trimmed text, and a list or a mapping is refused."""
    return lambda value: parse(value if isinstance(value, bool) else as_text(value).strip())


as_flag = from_text(parse_bool)
_seconds = from_text(parse_seconds)


def _positive_seconds(value: object) -> float:
    if seconds := _seconds(value):
        return seconds
    raise ValueError("This must be more than 0: write seconds (1200), or a number with a unit (20m, 2h).")


def as_ip(value: object) -> str | None:
    """An address as MAAS writes it."""
    text = _name(value)
    try:
        return text and str(ipaddress.ip_address(text))
    except ValueError:
        raise ValueError(f'"{text}" is not an IP address: write one such as 192.0.2.10, with no prefix.') from None


def as_mac(value: object) -> str:
    """A MAC in lower-case colon form."""
    typed = as_text(value).strip()
    text = typed.lower()
    groups = _MAC_SEPARATOR.split(text)
    if _MAC_GROUPS.fullmatch(text):
        return ":".join(group.zfill(2) for group in groups)
    if _MAC_RUNS.fullmatch(text):
        return ":".join(re.findall("..", "".join(groups)))
    # YAML 1.1, and so Salt, reads an unquoted 52:54:00:12:34:56 as a number in base 60.
    if isinstance(value, Unquoted) and re.fullmatch("[1-9][0-9]{9,10}", text) and 10 <= int(text) // 60**5 <= 99:
        first, rest = divmod(int(text), 60**5)
        mac = ":".join(f"{group:02}" for group in (first, *(rest // 60**power % 60 for power in range(4, -1, -1))))
        raise CoercionWarning(
            f"{text} is taken for {mac}, which YAML turns into that number. Put the MAC in quotes.", mac
        )
    why = f"it has {len(groups)} groups, not 6" if 3 < len(groups) != 6 else "write six pairs of digits 0-9 and a-f"
    raise ValueError(f'"{typed}" is not a MAC address: {why}.')


def _url(value: object) -> str | Secret | None:
    text = _name(value)
    if text and not re.fullmatch(r"(?:[A-Za-z][\w+.-]*://|ppa:)\S+", text):
        raise ValueError("This is not a URL: write one such as http://mirror.example.com/ubuntu, with no space.")
    return Secret(text) if text and has_login(text) else text


def as_list(value: object) -> object:
    """Wrap a single value in a list. An empty string is an empty list."""
    return value if isinstance(value, list) else [] if value == "" else [value]


def as_names(value: object) -> tuple[str, ...]:
    """Split a list, or a string, into names at commas and spaces."""
    items = value if isinstance(value, list) else [value]
    texts = (_name(item) or "" for item in items if item is not None)
    return tuple(name for text in texts for name in text.replace(",", " ").split())


Text = Annotated[str | None, BeforeValidator(as_text)]
#: Trimmed text. An empty string becomes None.
Name = Annotated[str | None, BeforeValidator(_name)]
#: A list, or names with commas between them.
Names = Annotated[tuple[str, ...], BeforeValidator(as_names)]
Flag = Annotated[bool, BeforeValidator(as_flag)]
Count = Annotated[int, BeforeValidator(from_text(parse_count))]
Seconds = Annotated[float, BeforeValidator(_seconds)]
PositiveSeconds = Annotated[float, BeforeValidator(_positive_seconds)]
Ip = Annotated[str | None, BeforeValidator(as_ip)]
#: A Secret when it holds a login.
Url = Annotated[str | Secret | None, PlainValidator(_url)]
#: One MAC or a list, each in lower-case colon form.
Macs = Annotated[tuple[Annotated[str, BeforeValidator(as_mac)], ...], BeforeValidator(as_list)]
