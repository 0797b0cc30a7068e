"""Detects text that may hold a secret, and keeps it out of messages."""

import re
from collections.abc import Container

from maasflow.model.secret import MASK

MASKED = (
    "Salt has masked this value. Dump the pillar unmasked (pillar.items unmask=True), "
    "or give the real value in a second --pillar file."
)
_SECRET_WORD = re.compile(r"pass|pwd|secret|token|key|credential|certificate|community|k_g|user.?data", re.I)
_LOGIN_IN_URL = re.compile(r"://[^/@:\s]*:[^@\s]*@")
_CIPHERTEXT = re.compile(r"\s*(ENC\[|-----BEGIN PGP MESSAGE|\$ANSIBLE_VAULT;)")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*["]""")


def may_hold_secret(text: str) -> bool:
    """True if this key or line names a password or a similar secret, or holds a URL with a password."""
    return bool(_SECRET_WORD.search(text)) or has_login(text)


def is_masked(text: str) -> bool:
    """True for the placeholder that Salt 3008 prints instead of a value."""
    return text == "**********"


def is_encrypted(text: str) -> bool:
    """Whether this is ciphertext from eyaml, GPG or Ansible Vault."""
    return bool(_CIPHERTEXT.match(text))


def has_login(text: str) -> bool:
    """Whether this holds a URL with a password in it."""
    return bool(_LOGIN_IN_URL.search(text))


def has_folded_line(text: str) -> bool:
    """True if YAML seems to have folded the next line, a `key:value` without its space, into this value."""
    return bool(re.search(r"\s\w+:", text))


def mask_quoted(message: str, harmless: Container[str]) -> str:
    """A parser's message, with whatever it quotes from the file masked."""
    return _QUOTED.sub(lambda match: match[0] if match[0][1:-1] in harmless else MASK, message)


def mask_value(message: str, value: object) -> str:
    """Mask the value in the message if wrong indentation may have folded a secret into it."""
    text = value.strip() if isinstance(value, str) else ""
    if may_hold_secret(text) or len(text) > 60 or has_folded_line(text):
        return message.replace(text, MASK)
    return message
