"""Which of a region's texts are secret."""

from __future__ import annotations

import re

from maasflow.model.secret import Secret

_SECRET_SETTING = re.compile(r"pass|secret|token|key|k_g")
_SECRETS = re.compile(
    r"://[^/@:\s]{0,200}:([^@\s]{1,500})@"  # a URL's password
    r"|://([^/@:\s]{1,500})@"  # or a token in place of its user
    r"|\bsecret\s+[\"']?([\w+/=]{8,})"  # a key in dhcpd.conf
    r"|(?:passw(?:or)?d|_pass|secret|token|api_?key)\w{0,20}[\"']?\s?[:=]\s?[\"']?([^\s\"'$]{4,})"
    r"|PRIVATE KEY-----\s+(\S+)",
    re.IGNORECASE,
)


def secrets_in(text: str) -> list[str]:
    """The passwords and keys that a URL, a snippet or a script seems to hold."""
    return ["".join(groups) for groups in _SECRETS.findall(text)]


def guarded(text: str, setting: str = "") -> str | Secret:
    """The text, as a Secret if it holds one or is the value of a setting such as `vcenter_password`."""
    return Secret(text) if text and (_SECRET_SETTING.search(setting) or secrets_in(text)) else text
