"""Parsers for values that may start with `<`, `<=`, `>` or `>=`, and a NIC's `match`."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, Field, PlainValidator

from maasflow.model.matching import Comparison, split_operator
from maasflow.model.network import NicSelector
from maasflow.pillar.sections.section import CoercionWarning, Section, Unknown
from maasflow.pillar.sections.values import Flag, Name, OneOf, as_text

_SPEED = re.compile(r"(\d{1,7}(?:\.\d{1,3})?) *(?:([mg])(?:be|b(?:it)?(?:ps|/s)?)?)?", re.ASCII | re.IGNORECASE)


def comparison_of(parse: Callable[[str], int]) -> Callable[[object], Comparison]:
    """Adapt the parser of a number, so that an operator may come before the number."""

    def parse_comparison(value: object) -> Comparison:
        text = as_text(value).strip()
        operator, number = split_operator(text)
        if not number or number[0] in "<>=!":
            raise ValueError(f'"{text}" is not a comparison: write a value, alone or after <, <=, > or >=, in quotes.')
        try:
            return Comparison(parse(number), operator)
        except CoercionWarning as warning:
            raise CoercionWarning(str(warning), operator.value + warning.value) from None

    return parse_comparison


def _speed(text: str) -> int:
    match = _SPEED.fullmatch(text)
    speed = int(Decimal(match[1]) * (1000 if match[2] in ("g", "G") else 1)) if match else 0
    # MAAS shows speeds in Mbit/s, but a bare 25 or 100 is more likely meant as Gbit/s.
    if speed < (1 if match and match[2] else 1000):
        raise ValueError(f'"{text}" is not a speed: write one with its unit, such as 100M, 2.5G or 25G.')
    return speed


#: In Mbit/s.
Speed = Annotated[Comparison | None, PlainValidator(comparison_of(_speed))]


class NicMatchSection(Section):
    """Selects NICs. Every key that is set must match."""

    unknown = Unknown.ERROR

    name: Name = Field(default=None, description="Its name in MAAS, or a glob such as ens1f*.")
    vendor: Name = Field(default=None, description="Its vendor, or a glob such as Mellanox*.")
    product: Name = Field(default=None, description="Its product name, or a glob such as *ConnectX-5*.")
    speed: Speed = Field(default=None, description='Such as 25G, or ">=10G".')
    link: Annotated[str | None, BeforeValidator(OneOf("up", "down"))] = Field(
        default=None, description="up or down, at the last commissioning."
    )
    pxe: Flag | None = Field(default=None, description="Whether the machine boots from it.")

    def spec(self) -> NicSelector:
        """The selector for these NICs."""
        link_up = None if self.link is None else self.link == "up"
        return NicSelector(self.name, self.vendor, self.product, self.speed, link_up, self.pxe)
