"""A user's regular expression: Python's syntax, run by the `regex` library, since `re` has no timeout."""

from __future__ import annotations

import functools
import re

import regex

#: The most items that a pattern may have with its counted repeats written out, as `regex` does when it compiles.
MAX_ITEMS = 20_000
SIMPLIFY = "Look for a repeat inside a repeat, such as (a|aa)+."
_TOKEN = re.compile(r"\\N\{[^{}]*\}|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{(?=[\d,])(\d*)(?:,\d*)?\}|.", re.DOTALL)
_TOO_LARGE = f"it has more than {MAX_ITEMS:,} items once its repeats are written out, which is the limit"


class Pattern:
    """A compiled expression. Raises `re.error`. Its methods raise TimeoutError after `seconds` of processor time."""

    def __init__(self, text: str, flags: int, seconds: float) -> None:
        self._compiled = _compile(text, flags)
        self._seconds = max(seconds, 0.01)  # to `regex`, below zero means no limit

    # The timeout counts the whole process's time, so `concurrent=False` keeps other threads from using it up.
    def match(self, text: str) -> regex.Match[str] | None:
        """As `re.match`."""
        return self._compiled.match(text, concurrent=False, timeout=self._seconds)

    def search(self, text: str) -> regex.Match[str] | None:
        """As `re.search`."""
        return self._compiled.search(text, concurrent=False, timeout=self._seconds)

    def sub(self, new: str, text: str) -> str:
        """As `re.sub`."""
        return self._compiled.sub(new, text, concurrent=False, timeout=self._seconds)


@functools.lru_cache(maxsize=256)
def _compile(text: str, flags: int) -> regex.Pattern[str]:
    if len(text) > MAX_ITEMS:
        raise re.error(_TOO_LARGE)
    re.compile(text, flags)  # what Python and Salt refuse is refused here too
    tokens = list(_TOKEN.finditer(text))
    if _items(tokens) > MAX_ITEMS:
        raise re.error(_TOO_LARGE)
    try:
        return regex.compile("".join(_as_python_reads(token[0]) for token in tokens), int(flags) | regex.VERSION0)
    except regex.error as error:
        raise re.error(str(error)) from None


def _items(tokens: list[re.Match[str]]) -> int:
    groups, last = [0], 0
    for token in tokens:
        if token[0] == "(":
            groups.append(0)
        elif token[1] is not None:
            groups[-1] += last * max(int(token[1] or 0) - 1, 0)
        elif token[0].isspace():  # in a verbose pattern, a repeat after a space is of the item before it
            groups[-1], last = groups[-1] + 1, max(last, 1)
        else:
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)


def _as_python_reads(token: str) -> str:
    """To `regex` alone, `{e}` asks for a fuzzy match and `[[:digit:]]` holds a class."""
    if token.startswith("["):
        return "[" + re.sub(r"(\\.)|\[", lambda found: found[1] or r"\[", token[1:])
    return r"\{" if token == "{" else token
