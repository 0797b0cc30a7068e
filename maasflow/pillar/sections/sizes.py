"""Sizes of disks, partitions and volumes."""

from __future__ import annotations

import functools
import re
from decimal import Decimal
from typing import Annotated

from pydantic import PlainValidator

from maasflow.model.storage import Size
from maasflow.pillar.sections.section import Guess
from maasflow.pillar.sections.values import as_text

_SIZE = re.compile(r"(\d{1,19}(?:\.\d{1,9})?) *(?:([kmgtp])(i?)b?|(b))?", re.ASCII | re.IGNORECASE)
_SMALLEST = 4 * 2**20  # MAAS has no smaller partition or volume


@functools.lru_cache(maxsize=1024)  # most machines repeat the same few
def _parse(text: str) -> Size:
    if percentage := re.fullmatch(r"(100|[1-9][0-9]?) *%", text):
        return Size(int(percentage[1]), percent=True)
    if not (match := _SIZE.fullmatch(text)):
        raise ValueError(f'"{text}" is not a size: write one such as 512M, 1.5T or 20GiB, or from 1% to 100%.')
    number, prefix, binary, in_bytes = Decimal(match[1]), match[2], match[3], match[4]
    if prefix:
        number *= (1024 if binary else 1000) ** ("kmgtp".index(prefix.lower()) + 1)
    elif not in_bytes and number < _SMALLEST:  # as GiB, a larger number would be petabytes
        number *= 2**30
    if number < _SMALLEST:
        raise ValueError(f'"{text}" is too small: MAAS needs at least 4MiB.')
    return Size(int(number))


def _gib_if_bare(value: object) -> Size:
    return _parse(as_text(value).strip())


def _with_unit(value: object) -> Size:
    text = as_text(value).strip()
    size = _parse(text)
    if text[-1].isdigit() and Decimal(text) < _SMALLEST:
        raise Guess(f"{text} has no unit, and is taken for {text}GiB. Write that, or {text}G.", f"{text}GiB")
    return size


def _capacity(value: object) -> int:
    size = _with_unit(value)
    if size.percent:
        raise ValueError("A disk cannot be chosen by a percentage: write the size on its label, such as 960G.")
    return size.amount


#: In MAAS's own layouts, where the formula reads a bare number as GiB.
LayoutSize = Annotated[Size | None, PlainValidator(_gib_if_bare)]
PartSize = Annotated[Size | None, PlainValidator(_with_unit)]
Capacity = Annotated[int | None, PlainValidator(_capacity)]
