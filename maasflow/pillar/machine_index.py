"""Finds machines by the names and globs that people write."""

import fnmatch
import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping

from maasflow.model.errors import did_you_mean
from maasflow.model.matching import is_glob
from maasflow.model.spec import PER_ROLE, MachineSpec

_WILDCARD = re.compile(r"[*?[]")
_LAST_CHARACTER = "\U0010ffff"


class Index:
    """An index of machines by pillar key, hostname and FQDN, in any letter case."""

    def __init__(self, specs: Iterable[MachineSpec]) -> None:
        self._specs = list(specs)
        self._plain: dict[str, int] = {}
        self._full: dict[str, int] = {}
        for position, spec in enumerate(self._specs):
            self._plain[spec.hostname.lower()] = self._plain[spec.name.lower()] = position
            self._full[f"{spec.hostname}.{spec.domain or 'maas'}".lower()] = position
        self._full |= self._plain
        self._sorted = sorted(self._full)

    def matching(self, pattern: str) -> list[MachineSpec]:
        """The machines that match a name or a glob, each once, in the pillar's order."""
        pattern = pattern.lower()
        if not is_glob(pattern):
            position = self._full.get(pattern, self._plain.get(pattern.partition(".")[0]))
            return [] if position is None else [self._specs[position]]
        # Try only names with the glob's prefix, so that thousands of globs stay cheap.
        start = _WILDCARD.split(pattern, maxsplit=1)[0]
        near = self._sorted[bisect_left(self._sorted, start) : bisect_left(self._sorted, start + _LAST_CHARACTER)]
        names = self._full if "." in pattern else self._plain
        found = {names[name] for name in fnmatch.filter(near, pattern) if name in names}
        return [self._specs[position] for position in sorted(found)]


def canaries_among(patterns: tuple[str, ...], machines: Mapping[str, MachineSpec]) -> tuple[str, ...]:
    """The keys of the machines that `canary` names. The ValueError is for a name that fits none."""
    if patterns in ((), (PER_ROLE,)):
        return patterns
    index = Index(machines.values())
    for pattern in patterns:
        if not index.matching(pattern):
            hint = did_you_mean(pattern, (PER_ROLE, *machines))
            raise ValueError(f'"{pattern}" is not a count, {PER_ROLE}, or a machine in the pillar.{hint}')
    return tuple(dict.fromkeys(spec.name for pattern in patterns for spec in index.matching(pattern)))
