"""Which machines a call is about."""

import re
from collections.abc import Iterable

from maasflow.api._options import Names
from maasflow.model.errors import BadInput, did_you_mean
from maasflow.model.policy import Selection
from maasflow.model.spec import Fleet, MachineSpec
from maasflow.pillar.machine_index import Index, is_glob


def select(
    fleet: Fleet, machines: Names, ignore_machines: Names, *, any_hostname: bool = False, source: str = "the pillar"
) -> Selection:
    """Resolve names and globs. With `any_hostname`, a plain name need not be in `fleet`, which comes from `source`."""
    wanted = _patterns(machines)
    # An empty list means every machine only to a wait, as in the formula. A filter that found none must not deploy.
    if not wanted and (machines if any_hostname else machines is not None):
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

    known, unwanted = {**fleet.machines, **chosen}, _patterns(ignore_machines)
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


def _patterns(names: Names) -> tuple[str, ...]:
    if names is None:
        return ()
    texts = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return tuple(dict.fromkeys(part for text in texts for part in re.split(r"[,\s]+", str(text)) if part))
