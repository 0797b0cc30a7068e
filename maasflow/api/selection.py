"""Which machines a call is about."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from maasflow.model.errors import BadInput, did_you_mean
from maasflow.model.spec import Fleet, MachineSpec

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class Selection:
    """The outcome of `machines` and `ignore_machines`."""

    specs: tuple[MachineSpec, ...]
    ignored: tuple[str, ...]  # machines that would have been selected
    ignore_patterns: tuple[str, ...]
    outside: tuple[str, ...]  # selected by a plain name that the pillar lacks
    warnings: tuple[str, ...]


def select(fleet: Fleet, machines: Names, ignore_machines: Names, *, any_hostname: bool = False) -> Selection:
    """Resolve names and globs. With `any_hostname`, a plain name need not be in the pillar."""
    wanted = _patterns(machines)
    if machines and not wanted:
        raise BadInput("The list of machines has no name in it. Leave it out to mean every machine in the pillar.")
    index = _Index(fleet.machines.values())
    chosen = {} if wanted else dict(fleet.machines)
    for pattern in wanted:
        matches = index.matching(pattern)
        if not matches and any_hostname and not _is_glob(pattern):
            matches = [MachineSpec(pattern, pattern.partition(".")[0], recovery=fleet.recovery)]
        if not matches:
            raise BadInput(f'No machine in the pillar matches "{pattern}".{did_you_mean(pattern, fleet.machines)}')
        chosen.update({spec.name: spec for spec in matches})

    known, unwanted = {**fleet.machines, **chosen}, _patterns(ignore_machines)
    index = _Index(known.values())
    hits = {pattern: index.matching(pattern) for pattern in unwanted}
    ignored = {spec.name for matches in hits.values() for spec in matches}
    specs = tuple(spec for name, spec in chosen.items() if name not in ignored)
    return Selection(
        specs,
        tuple(name for name in chosen if name in ignored),
        unwanted,
        tuple(spec.name for spec in specs if spec.name not in fleet.machines),
        tuple(
            f'No machine to ignore matches "{pattern}".{did_you_mean(pattern, known)}'
            for pattern, matches in hits.items()
            if not matches
        ),
    )


def _patterns(names: Names) -> tuple[str, ...]:
    if names is None:
        return ()
    texts = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return tuple(dict.fromkeys(part for text in texts for part in re.split(r"[,\s]+", str(text)) if part))


def _is_glob(pattern: str) -> bool:
    return any(sign in pattern for sign in "*?[")


class _Index:
    """Machines by every name that a person might call them: key, hostname and FQDN, in any letter case."""

    def __init__(self, specs: Iterable[MachineSpec]) -> None:
        self._by_name = {
            name.lower(): spec
            for spec in specs
            for name in (spec.hostname, spec.name, f"{spec.hostname}.{spec.domain or 'maas'}")
        }
        self._plain = {name.lower(): spec for spec in self._by_name.values() for name in (spec.hostname, spec.name)}

    def matching(self, pattern: str) -> list[MachineSpec]:
        pattern = pattern.lower()
        if _is_glob(pattern):
            names = self._by_name if "." in pattern else self._plain
            return [spec for name, spec in names.items() if fnmatchcase(name, pattern)]
        spec = self._by_name.get(pattern) or self._plain.get(pattern.partition(".")[0])
        return [spec] if spec else []
