"""Runs the stages, from sources to a checked fleet."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from maasflow.model.checked import Checked
from maasflow.pillar.checks import CHECKS
from maasflow.pillar.dialects import pillar_in
from maasflow.pillar.dumps import from_mapping
from maasflow.pillar.findings import Findings
from maasflow.pillar.merge import merge
from maasflow.pillar.minion import Grains, Minion, grains_of
from maasflow.pillar.overrides import SET, assignment
from maasflow.pillar.reading import name_of
from maasflow.pillar.reclass.inventory import is_inventory, node_of
from maasflow.pillar.reclass.references import resolve
from maasflow.pillar.rendering import EXPECTED
from maasflow.pillar.salt_tree.assembly import assemble, parts_of
from maasflow.pillar.sections.region import Pillar, RegionSection
from maasflow.pillar.specs.fleet import fleet_of
from maasflow.pillar.tree import Place, Table, collector_paused
from maasflow.pillar.validate import validate

Source = str | os.PathLike[str] | Mapping[str, Any]


@collector_paused()
def load(
    sources: Sequence[Source],
    *,
    minion_id: str | None = None,
    grains: Grains | None = None,
    overrides: Sequence[str] = (),
) -> Checked:
    """Read files, folders, `-` and rendered data; later ones win. Bad input gives errors, and never raises."""
    findings = Findings()
    minion = Minion(minion_id, {})
    with findings.catching():
        minion = Minion(minion_id, grains_of(grains))
    for source in sources:
        for document in _documents(source, minion_id, minion, findings):
            findings.tree = merge(findings.tree, document)
    _override_and_resolve(overrides, findings)
    files = [name_of(source) for source in sources if not isinstance(source, Mapping)]
    if findings.tree.find(("maas", "region")) is None and files and not findings.errors:
        message = f"There is no maas:region in {', '.join(files)}. {EXPECTED}"
        findings.error(("maas", "region"), message, findings.tree.places.get("maas", Place(files[0], 1)))
    region = validate(Pillar, findings).maas.region
    fleet = fleet_of(region, findings)
    for check in CHECKS:
        check(region, fleet, findings)
    minion.show(findings.tree)
    return replace(findings.about(fleet), minion=minion)


def _override_and_resolve(overrides: Sequence[str], findings: Findings) -> None:
    roots: set[str] = set()
    for override in overrides:
        with findings.catching():
            assigned = assignment(override)
            roots.update(assigned.entries)
            findings.tree = merge(findings.tree, assigned)
    has_references = resolve(findings)
    # Outside `maas`, only a reference could read the value.
    for root in roots - {"maas"}:
        if not has_references or "." in root or root in ("region", *RegionSection.model_fields):
            message = "Nothing reads this key. Give its whole path, with colons: maas:region:timeout:attempts=3."
            findings.error((), message, SET)


def _documents(source: Source, minion_id: str | None, minion: Minion, findings: Findings) -> Iterator[Table]:
    with findings.catching():
        if isinstance(source, Mapping):
            yield from_mapping(source, minion_id, findings)
            return
        if is_inventory(os.fspath(source)):
            yield node_of(os.fspath(source), minion_id, findings)
            return
        for file, roots in parts_of(os.fspath(source)):
            documents, faults = assemble(file, roots, minion, findings.tree)
            for fault in faults:
                findings.error((), str(fault), fault.place)
            for grain, place in minion.take_lacking().items() if documents and not faults else ():
                message = f'This asks for the grain "{grain}", which is not given, so Salt may give another pillar.'
                findings.warn((), f"{message} If the minion has it, add --grain {grain}=VALUE.", place)
            for document in documents:
                with findings.catching():
                    yield pillar_in(document, minion_id, findings)
