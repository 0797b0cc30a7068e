"""Show what the runner returns as a summary. `--out=json` shows all of it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def output(data: Mapping[str, Any], **_: Any) -> str:
    """The comment alone."""
    return str(data["comment"])
