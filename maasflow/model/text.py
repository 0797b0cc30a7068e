"""Decodes files, parses and formats durations, counts and booleans, and escapes text for printing."""

import json
import re
from collections.abc import Sequence

BOOLEANS = {
    **dict.fromkeys(("true", "yes", "on", "y", "1"), True),
    **dict.fromkeys(("false", "no", "off", "n", "0"), False),
}
_UNITS = {"": 1, "ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_PART = r"(\d+(?:\.\d*)?|\.\d+)\s*(ms|sec|min|s|m|h|d)\s*"
_LONGEST = 366 * 86400
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def decode_text(raw: bytes, errors: str = "strict") -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a byte order mark. `errors` is as for `bytes.decode`."""
    return raw.decode(json.detect_encoding(raw), errors)


def parse_bool(value: object) -> bool:
    """A boolean from `True`, `1` or a word in BOOLEANS, in any letter case. Anything else raises ValueError."""
    word = str(value).strip()
    if word.lower() not in BOOLEANS:
        raise ValueError(f'"{word}" is neither true nor false.')
    return BOOLEANS[word.lower()]


def parse_seconds(value: object) -> float:
    """Seconds from `1200`, `0.2`, `20m` or `1h30m`. The ValueError says how to write one."""
    text = str(value).strip().lower()
    if re.fullmatch(r"\d+(\.\d*)?(e-\d+)?|\.\d+", text, re.ASCII):
        seconds = float(text)
    elif len(text) < 40 and re.fullmatch(f"(?:{_PART})+", text, re.ASCII):
        seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
    else:
        raise ValueError(f'"{value}" is not a time: write seconds (1200), or a number with a unit (20m, 2h).')
    if seconds > _LONGEST:
        raise ValueError(f'"{value}" is more than a year: write seconds (1200), or a number with a unit (20m, 2h).')
    return seconds


def parse_count(value: object) -> int:
    """A whole number, zero or more, from `2` or `"2"`. The ValueError says how to write one."""
    match = re.fullmatch(r"(\d{1,9})(\.0*)?", str(value).strip(), re.ASCII)
    if not match:
        raise ValueError(f'"{value}" is not a count: write a whole number, 0 or more.')
    return int(match[1])


def duration(seconds: float) -> str:
    """`45s`, `20m`, `1h05m`."""
    if seconds < 10:
        return f"{round(seconds, 1):g}s"
    hours, rest = divmod(round(seconds), 3600)
    minutes, rest = divmod(rest, 60)
    if hours:
        return f"{hours}h{minutes:02}m" if minutes else f"{hours}h"
    if minutes:
        return f"{minutes}m{rest:02}s" if rest else f"{minutes}m"
    return f"{rest}s"


def counted(number: int, noun: str) -> str:
    """`1 machine`, `2 machines`."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def abridged(names: Sequence[str], most: int) -> str:
    """The first of the names: `kvm01, kvm02 and 8 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def printable(text: str) -> str:
    """Escape control characters, so that the text cannot control a terminal. Newlines and tabs are kept."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))
