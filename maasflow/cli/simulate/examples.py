"""Makes up values that fit the pillar's globs and comparisons, and parts that fit several selectors at once."""

import itertools
import re
import string
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from maasflow.model.matching import Comparison, name_fits, text_fits

#: What one selector asks of a part, by attribute. An attribute that it does not mention is left out.
Asked = Mapping[str, Any]

_MAX_EXAMPLES = 300


def _globbed(pattern: str, wildcards: str) -> Iterator[str]:
    pieces = re.split(f"({wildcards})", pattern)
    choices: list[Iterable[str]] = []
    for position, piece in enumerate(pieces):
        lettered = pieces[position - 1] in ("sd", "vd")
        characters = string.ascii_lowercase + string.digits if lettered else string.digits + string.ascii_lowercase
        if position % 2 == 0:
            choices.append([piece])
        elif piece == "*":
            choices.append([*characters, *map("".join, itertools.product(characters[:10], repeat=2))])
        else:
            choices.append([character for character in characters if name_fits(piece, character)])
    return map("".join, itertools.islice(itertools.product(*choices), _MAX_EXAMPLES))


def names_like(pattern: str) -> Iterator[str]:
    """Names of devices that fit a glob."""
    return _globbed(pattern, r"[*?]|\[[^]]+]")


def texts_like(pattern: str) -> Iterator[str]:
    """Vendors' texts that fit a glob, starting with the shortest."""
    shortest = pattern.replace("*", "").replace("?", "0").strip()
    return filter(lambda text: text_fits(pattern, text), itertools.chain([shortest], _globbed(pattern, "[*?]")))


def numbers_like(wanted: Comparison, tolerance: float = 0.0) -> Iterator[int]:
    """Numbers that fit a comparison, the nearest first."""
    amount = wanted.amount
    near = (amount, amount * 9 // 10, -(-amount * 11 // 10), amount // 2, amount * 2)
    return (number for number in near if wanted.fits(number, tolerance))


@dataclass(frozen=True)
class Attribute:
    """One property of a part, such as a NIC's speed."""

    fits: Callable[[Any, Any], bool]  # what is asked, then the value
    examples: Callable[[Any], Iterable[Any]]
    usual: Sequence[Any]  # tried first, in this order
    unique: bool = False

    def choose(self, own: Sequence[Any], others: Sequence[Any], taken: Collection[Any] = ()) -> list[Any]:
        """The value that fits all of `own` and the fewest of `others`, in a list that is empty if there is none."""
        values = itertools.chain(self.usual, *map(self.examples, own))
        fitting = (value for value in values if value not in taken and all(self.fits(each, value) for each in own))
        candidates = itertools.islice(fitting, 12)
        return sorted(candidates, key=lambda value: sum(self.fits(each, value) for each in others))[:1]


@dataclass
class Parts:
    """A server's NICs or disks. Each is the list of selectors that it must fit."""

    attributes: Mapping[str, Attribute]
    selectors: Sequence[Asked]  # all that the pillar has: a part avoids those that are not its own
    parts: list[list[Asked]]

    def example(self, part: Sequence[Asked], earlier: Sequence[Asked] = ()) -> dict[str, Any] | None:
        """A value for each attribute, or None if the selectors contradict each other."""
        found = {}
        for key, attribute in self.attributes.items():
            own = [asked[key] for asked in part if key in asked]
            others = [asked[key] for asked in self.selectors if key in asked and asked not in part]
            taken = {each[key] for each in earlier} - {None} if attribute.unique else ()
            if not (chosen := attribute.choose(own, others, taken)):
                return None
            found[key] = chosen[0]
        return found

    def fits(self, part: Sequence[Asked], asked: Asked) -> bool:
        """True if the part fits this selector too, however it tries to avoid it."""
        values = self.example(part)
        return values is not None and all(self.attributes[key].fits(asked[key], values[key]) for key in asked)

    def provide(
        self, groups: Sequence[tuple[Asked, int, float]], free: Iterable[int], reserved: Collection[int] = ()
    ) -> None:
        """Give each group, a selector with its fewest and most parts, some of the `free` parts, and then new ones.

        A part in `reserved` joins only a group that it cannot avoid, or that asks for all that its first selector does.
        """
        sizes = [0] * len(groups)
        for index in sorted(free, key=lambda index: -sum(map(len, self.parts[index]))):
            part = self.parts[index]
            ranks = {}
            for number, (asked, fewest, most) in enumerate(groups):
                unavoidable, is_short = self.fits(part, asked), sizes[number] < fewest
                allowed = index not in reserved or part[0].items() <= asked.items()
                possible = is_short and allowed and self.example([*part, asked]) is not None
                if possible or (unavoidable and sizes[number] < most):
                    ranks[number] = (unavoidable, is_short, sum(key in each for each in part for key in asked))
            if ranks:
                best = max(ranks, key=ranks.__getitem__)
                part.append(groups[best][0])
                sizes[best] += 1
        for (asked, fewest, _), size in zip(groups, sizes, strict=True):
            self.parts += [[asked] for _ in range(min(fewest - size, _MAX_EXAMPLES))]

    def examples(self) -> list[dict[str, Any] | None]:
        """Each part's values; None for one that cannot exist. Those with the fewest possible names choose first."""
        found: dict[int, dict[str, Any]] = {}
        for index in sorted(range(len(self.parts)), key=self._possible_names):
            if values := self.example(self.parts[index], list(found.values())):
                found[index] = values
        return [found.get(index) for index in range(len(self.parts))]

    def _possible_names(self, index: int) -> int:
        counts = (len(list(names_like(asked["name"]))) for asked in self.parts[index] if "name" in asked)
        return min(counts, default=_MAX_EXAMPLES + 1)


def asked_by(**attributes: Any) -> Asked:
    """A selector, without what it leaves open."""
    return {key: value for key, value in attributes.items() if value not in (None, ())}
