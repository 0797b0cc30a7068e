"""A machine's `expect`: what its hardware must be."""

import re
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, Field, PlainValidator

from maasflow.model.expect import AT_LEAST_ONE, Expect, Parts, Version
from maasflow.model.matching import Comparison, Operator, is_glob, split_operator
from maasflow.model.text import parse_count
from maasflow.pillar.sections.disks import MatchSection
from maasflow.pillar.sections.matching import NicMatchSection, comparison_of
from maasflow.pillar.sections.section import Section, Unknown
from maasflow.pillar.sections.values import Name, as_text

MAX_GROUPS = 64
_MEMORY = re.compile(r"(\d{1,9}(?:\.\d{1,6})?) *([mgt])i?b?", re.ASCII | re.IGNORECASE)
_comparison_of_counts = comparison_of(parse_count)


def _memory(text: str) -> int:
    # Memory is sold in binary units, so 512G is 512GiB. In decimal units it would be 7% less, and never match.
    match = _MEMORY.fullmatch(text)
    size = int(Decimal(match[1]) * 1024 ** ("mgt".index(match[2].lower()) + 2)) if match else 0
    if not size:
        raise ValueError(f'"{text}" is not an amount of memory: write one with its unit, such as 512GiB.')
    return size


def _cpus(text: str) -> int:
    if count := parse_count(text):
        return count
    raise ValueError("No server has 0 CPUs: write 1 or more, or leave this out.")


def _count(value: object) -> Comparison:
    count = _comparison_of_counts(value)
    if count == Comparison(0, Operator.BELOW):
        raise ValueError("No count is below 0: write 0 for none.")
    return count


def _version(value: object) -> Version:
    text = as_text(value).strip()
    operator, version = split_operator(text)
    can_be_ordered = re.search("[0-9]", version) and not is_glob(version) and not re.search("[<>=,]", version)
    if not version or version[0] in "=!" or not (operator is Operator.EQUAL or can_be_ordered):
        raise ValueError(f'"{text}" is not a version: write one such as 1.13.2, "1.13.*" or ">=1.13".')
    return Version(version, operator)


def _groups(value: object) -> object:
    if not isinstance(value, list):
        raise ValueError("This must be a list of groups, such as [{count: 2}].")
    if None in value:
        raise ValueError("A group here is empty: give it a count or what its parts must be, or remove it.")
    if len(value) > MAX_GROUPS:
        raise ValueError(f"This has over {MAX_GROUPS} groups: give like parts one group with a count.")
    return value


HowMany = Annotated[Comparison | None, PlainValidator(_count)]
_HOW_MANY = 'How many there must be, such as 2 or ">=2". By default at least one.'


class ExpectedDisksSection(MatchSection):
    """A group of like disks."""

    count: HowMany = Field(default=None, description=_HOW_MANY)


class ExpectedNicsSection(NicMatchSection):
    """A group of like NICs."""

    count: HowMany = Field(default=None, description=_HOW_MANY)


class ExpectSection(Section):
    """What the hardware must be, as commissioning finds it."""

    unknown = Unknown.ERROR

    product: Name = Field(default=None, description="The system's product name, or a glob such as PowerEdge R7*.")
    cpus: Annotated[Comparison | None, PlainValidator(comparison_of(_cpus))] = Field(
        default=None, description='CPU threads, as MAAS counts them: 64, or ">=64".'
    )
    memory: Annotated[Comparison | None, PlainValidator(comparison_of(_memory))] = Field(
        default=None, description='Such as 512GiB, which is met within 3%, or ">=512GiB".'
    )
    firmware: Annotated[Version | None, PlainValidator(_version)] = Field(
        default=None, description="""The mainboard's firmware: a version, a glob, or ">=1.13"."""
    )
    disks: Annotated[tuple[ExpectedDisksSection, ...], BeforeValidator(_groups)] = Field(
        default=(), description="Groups of disks, each with the keys of a disk's match, and count."
    )
    nics: Annotated[tuple[ExpectedNicsSection, ...], BeforeValidator(_groups)] = Field(
        default=(), description="Groups of NICs, each with the keys of a NIC's match, and count."
    )

    def spec(self) -> Expect:
        """The expectation."""
        disks = tuple(Parts(group.spec(), group.count or AT_LEAST_ONE) for group in self.disks)
        nics = tuple(Parts(group.spec(), group.count or AT_LEAST_ONE) for group in self.nics)
        return Expect(self.product, self.cpus, self.memory, self.firmware, disks, nics)
