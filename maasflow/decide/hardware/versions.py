"""Compares firmware versions as vendors write them: `2.13.0`, `1.4a`, `U46 v1.72`, `IVE164L-2.80`."""

import re

from maasflow.model.expect import Version
from maasflow.model.matching import Operator, text_fits

_DOTTED = re.compile(r"\d+(?:\.\d+)+[a-z]?", re.ASCII | re.IGNORECASE)


def version_fits(wanted: Version, found: str | None) -> bool:
    """True if the version is as asked. One that is unknown, or of another scheme, never fits."""
    if wanted.operator is Operator.EQUAL and text_fits(wanted.text, found):
        return True
    if not found or "*" in wanted.text or "?" in wanted.text:
        return False
    # A bare number is compared with the number inside the vendor's text, not with a board's name before it.
    if _DOTTED.fullmatch(wanted.text) and (number := _DOTTED.search(found)):
        found = number[0]
    has, asked = _fields(found), _fields(wanted.text)
    same_scheme = all(isinstance(one, int) == isinstance(other, int) for one, other in zip(has, asked, strict=False))
    same_family = has and asked and (isinstance(has[0], int) or has[0] == asked[0])
    return bool(same_scheme and same_family) and wanted.operator.holds(has, asked)


def _fields(version: str) -> list[int | str]:
    """Its runs of digits and of letters. 1.13.0 has the same as v1.13."""
    runs = re.findall(r"[0-9]{1,18}|[a-z]+", re.sub(r"\bv(?=[0-9])", "", version.lower()))
    fields = [int(run) if run.isdigit() else run for run in runs]
    while len(fields) > 1 and fields[-1] == 0:
        fields.pop()
    return fields
