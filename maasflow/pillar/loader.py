"""Loads pillar sources: reads, merges, validates and checks them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from maasflow.model.checked import Checked
from maasflow.pillar.checks import CHECKS
from maasflow.pillar.files import name_of
from maasflow.pillar.formats import from_mapping, pillar_in
from maasflow.pillar.merge import SET, assignment, merge
from maasflow.pillar.minion import Grains, Minion, grains_of
from maasflow.pillar.nodes import MappingNode, SourceLocation, gc_paused
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.reclass.inventory import is_inventory, node_of
from maasflow.pillar.reclass.references import resolve
from maasflow.pillar.rendering import EXPECTED
from maasflow.pillar.roles.blame import blame_roles
from maasflow.pillar.roles.blanks import warn_of_blanks
from maasflow.pillar.roles.expand import expand_roles
from maasflow.pillar.salt_tree.includes import assemble, parts_of
from maasflow.pillar.sections.region import Pillar, RegionSection
from maasflow.pillar.specs.fleet import fleet_of
from maasflow.pillar.validate import validate

Source = str | os.PathLike[str] | Mapping[str, Any]


@gc_paused()
def load(
    sources: Sequence[Source],
    *,
    minion_id: str | None = None,
    grains: Grains | None = None,
    overrides: Sequence[str] = (),
) -> Checked:
    """Read files, folders, `-` and rendered data; later ones win. Bad input gives errors, and never raises."""
    problems = ProblemCollector()
    minion = Minion(minion_id, {})
    with problems.catching():
        minion = Minion(minion_id, grains_of(grains))
    for source in sources:
        for document in _documents(source, minion_id, minion, problems):
            problems.tree = merge(problems.tree, document)
    _override_and_resolve(overrides, problems)
    files = [name_of(source) for source in sources if not isinstance(source, Mapping)]
    if problems.tree.find(("maas", "region")) is None and files and not problems.errors:
        message = f"There is no maas:region in {', '.join(files)}. {EXPECTED}"
        problems.error(("maas", "region"), message, problems.tree.places.get("maas", SourceLocation(files[0], 1)))
    lineages = expand_roles(problems)
    region = validate(Pillar, problems).maas.region
    fleet = fleet_of(region, lineages, problems)
    for check in CHECKS:
        check(region, fleet, problems)
    blame_roles(lineages, problems)
    warn_of_blanks(lineages, problems)
    minion.set_pillar(problems.written)
    minion.expanded = problems.tree
    return replace(problems.result(fleet), minion=minion)


def _override_and_resolve(overrides: Sequence[str], problems: ProblemCollector) -> None:
    roots: set[str] = set()
    for override in overrides:
        with problems.catching():
            assigned = assignment(override)
            roots.update(assigned.entries)
            problems.tree = merge(problems.tree, assigned)
    has_references = resolve(problems)
    # Outside `maas`, only a reference could read the value.
    for root in roots - {"maas"}:
        if not has_references or "." in root or root in ("region", *RegionSection.model_fields):
            message = "Nothing reads this key. Give its whole path, with colons: maas:region:timeout:attempts=3."
            problems.error((), message, SET)


def _documents(
    source: Source, minion_id: str | None, minion: Minion, problems: ProblemCollector
) -> Iterator[MappingNode]:
    with problems.catching():
        if isinstance(source, Mapping):
            yield from_mapping(source, minion_id, problems)
            return
        if is_inventory(os.fspath(source)):
            yield node_of(os.fspath(source), minion_id, problems)
            return
        for file, roots in parts_of(os.fspath(source)):
            documents, errors = assemble(file, roots, minion, problems.tree)
            for error in errors:
                problems.error((), str(error), error.place)
            for grain, place in minion.take_missing_grains().items() if documents and not errors else ():
                message = f'This asks for the grain "{grain}", which is not given, so Salt may give another pillar.'
                problems.warn((), f"{message} If the minion has it, add --grain {grain}=VALUE.", place)
            for document in documents:
                with problems.catching():
                    yield pillar_in(document, minion_id, problems)
