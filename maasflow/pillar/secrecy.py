"""Tells which text may hold a secret, and keeps it out of messages."""

from __future__ import annotations

import re
from collections.abc import Container

from maasflow.model.secret import MASK

_SECRET_WORD = re.compile(r"pass|pwd|secret|token|key|credential|certificate|community|k_g|user.?data", re.I)
_LOGIN_IN_URL = re.compile(r"://[^/@:\s]*:[^@\s]*@")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*["]""")


def hints_at_secret(text: str) -> bool:
    """Whether this key, or this line, names a password or the like."""
    return bool(_SECRET_WORD.search(text)) or has_login(text)


def has_login(text: str) -> bool:
    """Whether this holds a URL with a password in it."""
    return bool(_LOGIN_IN_URL.search(text))


def without_quotations(message: str, harmless: Container[str]) -> str:
    """A parser's message, with whatever it quotes from the file masked."""
    return _QUOTED.sub(lambda match: match[0] if match[0][1:-1] in harmless else MASK, message)


def without_value(message: str, value: object) -> str:
    """A message about a value, with that value masked if a slip of indentation may have run a secret into it."""
    if isinstance(value, str) and (hints_at_secret(value) or len(value) > 60 or re.search(r"\s\S+:", value)):
        return message.replace(value.strip(), MASK)
    return message
