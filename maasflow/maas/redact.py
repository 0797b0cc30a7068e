"""Masks known secrets in text that comes back from MAAS."""

import base64
import html
import json
import re
import threading
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from maasflow.model.secret import MASK, Secret

_PREFIX = 4
_SHORTEST_LINE = 16  # shorter lines of user data, such as "packages:", give nothing away
_SETTING = re.compile(r"(?:pass|secret|token|key)\w{0,20}[\"']?\s?[:=]\s*[\"']?([^\s\"',]{4,})", re.IGNORECASE)


class Redactor:
    """The secrets of one run. The cost of `redact` grows with the text, not with the number of secrets."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: set[str] = set()
        self._spellings: set[str] = set()
        self._lengths: dict[str, frozenset[int]] = {}  # of the spellings that start with these characters
        self._widths: frozenset[int] = frozenset()  # of the keys of _lengths

    def add(self, texts: Iterable[str | Secret]) -> None:
        """Register secrets, along with their escaped and encoded forms and, for user data, single lines."""
        with self._lock:
            for item in texts:
                text = item.text if isinstance(item, Secret) else item
                if text.strip() and text not in self._kept:
                    self._kept.add(text)
                    for spelling in _spellings(text):
                        self._index(spelling)

    def _index(self, spelling: str) -> None:
        prefix = spelling[:_PREFIX]
        self._spellings.add(spelling)
        self._lengths[prefix] = self._lengths.get(prefix, frozenset()) | {len(spelling)}
        self._widths |= {len(prefix)}

    def redact(self, text: str) -> str:
        """The text with a mask in place of each secret."""
        pieces = []
        done = 0
        for start, end in sorted(self._spans(text)):
            if start >= done:
                pieces += [text[done:start], MASK]
            done = max(done, end)
        return "".join(pieces) + text[done:]

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        for width in self._widths:
            for start in range(len(text) - width + 1):
                for length in self._lengths.get(text[start : start + width], ()):
                    end = start + length
                    if end <= len(text) and text[start:end] in self._spellings and not _inside_word(text, start, end):
                        yield start, end


def _inside_word(text: str, start: int, end: int) -> bool:
    """True if the match is a weak password inside a longer word, as "admin" is in "administrator"."""
    found = text[start:end]
    weak = len(found) < 6 or (len(found) < 10 and found.isalpha())
    return weak and (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())


def _spellings(text: str) -> set[str]:
    raw = text.encode(errors="replace")
    spellings = {text.strip(), base64.b64encode(raw).decode(), quote(raw, safe=""), quote_plus(raw)}
    spellings |= {json.dumps(text)[1:-1], repr(text)[1:-1], html.escape(text)}
    if "\n" in text.strip() or text.startswith("#"):  # user data, of which a log quotes a line or a value
        spellings |= {line for line in map(str.strip, text.splitlines()) if len(line) >= _SHORTEST_LINE}
        spellings |= {value for value in _SETTING.findall(text) if value.lower() not in ("true", "false")}
    return spellings
