"""Which machines a call is about."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from maasflow.api._options import Given, Names
from maasflow.model.errors import BadInput, did_you_mean
from maasflow.model.matching import is_glob
from maasflow.model.observed import Machine
from maasflow.model.policy import Selection
from maasflow.model.spec import Fleet, MachineSpec
from maasflow.pillar.machine_index import Index

#: The options that select by group, each with the groups that a machine is in.
GROUPS: Mapping[str, Callable[[MachineSpec], Iterable[str | None]]] = {
    "role": lambda spec: spec.roles,
    "zone": lambda spec: [spec.zone],
    "pool": lambda spec: [spec.pool],
    "tag": lambda spec: spec.tags,
}
#: The options that name machines. A call that has none is about every machine.
SELECTORS = ("machines", *GROUPS)
_COMMA = r"\s*,\s*"  # a zone or a pool may have a space in its name
SELECTOR_FLAGS = "--machine, --role, --zone, --pool or --tag"


def names_machines(given: Given) -> bool:
    """True if the options ask for some machines, rather than for all."""
    return any(given.get(name) for name in SELECTORS)


def select(fleet: Fleet, given: Given, *, any_hostname: bool = False, source: str = "the pillar") -> Selection:
    """The machines that fit every option. With `any_hostname`, a plain name need not be in `fleet`, from `source`."""
    machines = given.get("machines")
    wanted, groups = _patterns(machines), {kind: given[kind] for kind in GROUPS if given.get(kind) is not None}
    # An empty list means every machine only to a wait, as in the formula. A filter that found none must not deploy.
    if not wanted and (machines if any_hostname and not groups else machines is not None):
        raise BadInput(f"The list of machines has no name in it. Leave it out to mean every machine in {source}.")
    index = Index(fleet.machines.values())
    chosen = {} if wanted else dict(fleet.machines)
    for pattern in wanted:
        matches = index.matching(pattern)
        if not matches and any_hostname and not is_glob(pattern):
            matches = [MachineSpec(pattern, pattern.partition(".")[0], recovery=fleet.recovery)]
        if not matches:
            raise BadInput(f'No machine in {source} matches "{pattern}".{did_you_mean(pattern, fleet.machines)}')
        chosen.update({spec.name: spec for spec in matches})
    for kind, names in groups.items():
        fitting = _groups_matching(kind, names, fleet, source)
        chosen = {name: spec for name, spec in chosen.items() if not fitting.isdisjoint(GROUPS[kind](spec))}
    if groups and not chosen:
        asked = {"machine": wanted} | {kind: _patterns(names, _COMMA) for kind, names in groups.items()}
        listed = "; ".join(f"{kind} {', '.join(names)}" for kind, names in asked.items() if names)
        raise BadInput(f"No machine in {source} fits all of: {listed}.")

    known, unwanted = {**fleet.machines, **chosen}, _patterns(given.get("ignore_machines"))
    index = Index(known.values())
    hits = {pattern: index.matching(pattern) for pattern in unwanted}
    ignored = {spec.name for matches in hits.values() for spec in matches}
    specs = tuple(spec for name, spec in chosen.items() if name not in ignored)
    return Selection(
        specs,
        tuple(name for name in chosen if name in ignored),
        unwanted,
        tuple(
            f'No machine to ignore matches "{pattern}".{did_you_mean(pattern, known)}'
            for pattern, matches in hits.items()
            if not matches
        ),
    )


def select_in_maas(
    machines: Iterable[Machine], given: Given, pillar: Mapping[str, MachineSpec] | None = None
) -> tuple[list[Machine], tuple[str, ...]]:
    """The records that fit, by hostname, and the warnings. Roles come from `pillar`, by hostname in lower case."""
    roles = {hostname: spec.roles for hostname, spec in (pillar or {}).items()}
    if given.get("role") is not None and not roles:
        raise BadInput("Roles are in a pillar, and this reads only MAAS. Select by --machine, --zone, --pool or --tag.")
    held = {machine.hostname: machine for machine in sorted(machines, key=lambda each: each.hostname)}
    specs = {
        name: MachineSpec(name, name, domain=each.domain, zone=each.zone, pool=each.pool, tags=each.tags)
        for name, each in held.items()
    }
    specs = {name: replace(spec, roles=roles.get(name.lower(), ())) for name, spec in specs.items()}
    selection = select(Fleet(specs), given, source="MAAS")
    return [held[spec.name] for spec in selection.specs], selection.warnings


def _groups_matching(kind: str, names: Names, fleet: Fleet, source: str) -> set[str]:
    """The roles, zones, pools or tags that these names and globs stand for. Each must stand for one that is in use."""
    if not (patterns := _patterns(names, _COMMA)):
        raise BadInput(f"{kind} has no name in it. Leave it out to mean every machine in {source}.")
    known = sorted({group for spec in fleet.machines.values() for group in GROUPS[kind](spec) if group})
    found: set[str] = set()
    for pattern in patterns:
        # MAAS tells "East" from "east", so another letter case counts only if nothing matches as it was typed.
        matches = [group for group in known if fnmatchcase(group, pattern)]
        matches = matches or [group for group in known if fnmatchcase(group.lower(), pattern.lower())]
        if not matches:
            listed = ", ".join(known[:10]) + (", …" if known[10:] else "")
            hint = did_you_mean(pattern, known) or (f" They have: {listed}." if known else f" None has a {kind}.")
            raise BadInput(f'No machine in {source} has the {kind} "{pattern}".{hint}')
        found.update(matches)
    return found


def _patterns(names: Names, between: str = r"[,\s]+") -> tuple[str, ...]:
    if names is None:
        return ()
    texts = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return tuple(dict.fromkeys(part for text in texts for part in re.split(between, str(text).strip()) if part))
