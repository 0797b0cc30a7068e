"""What the pillar says that a server's hardware must be, and how one differs from that."""

import math
from dataclasses import dataclass
from typing import Generic, TypeVar

from maasflow.model.disks import GIB, MIB
from maasflow.model.matching import Comparison, Operator
from maasflow.model.network import NicSelector
from maasflow.model.storage import DiskSelector

Selector = TypeVar("Selector", DiskSelector, NicSelector)

AT_LEAST_ONE = Comparison(1, Operator.AT_LEAST)


@dataclass(frozen=True)
class Parts(Generic[Selector]):
    """A group of like disks or NICs, and how many of them there must be."""

    selector: Selector
    count: Comparison = AT_LEAST_ONE

    @property
    def fewest(self) -> int:
        """The smallest count that passes."""
        if self.count.operator in (Operator.BELOW, Operator.AT_MOST):
            return 0
        return self.count.amount + (self.count.operator is Operator.ABOVE)

    @property
    def most(self) -> float:
        """The largest count that passes."""
        if self.count.operator in (Operator.ABOVE, Operator.AT_LEAST):
            return math.inf
        return self.count.amount - (self.count.operator is Operator.BELOW)


@dataclass(frozen=True)
class Version:
    """A firmware version that the pillar asks for. With no operator it may be a glob."""

    text: str
    operator: Operator = Operator.EQUAL

    def __str__(self) -> str:
        return self.operator.value + self.text


@dataclass(frozen=True)
class Expect:
    """A machine's `expect`. None means that the pillar does not say."""

    product: str | None = None  # a glob
    cpus: Comparison | None = None
    memory: Comparison | None = None  # bytes
    firmware: Version | None = None
    disks: tuple[Parts[DiskSelector], ...] = ()
    nics: tuple[Parts[NicSelector], ...] = ()


@dataclass(frozen=True)
class Difference:
    """One way in which a server is not what `expect` or `serial` says, or not like the rest of its group."""

    what: str  # serial, product, cpus, memory, firmware, disks or nics
    has: str  # "unknown" if MAAS does not know
    expected: str
    text: str  # for people, to follow the machine's name: "has 448 GiB of memory, expected 512 GiB"


def in_memory_units(size: int) -> str:
    """An amount of memory for display, in binary units as on a module's label."""
    return f"{round(size / GIB, 2):g} GiB" if size >= GIB else f"{size // MIB} MiB"
