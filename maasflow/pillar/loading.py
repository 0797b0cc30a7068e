"""Runs the stages, from sources to a checked fleet."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from maasflow.model.checked import Checked
from maasflow.pillar.checks import CHECKS
from maasflow.pillar.compose import compose, compose_json, is_json
from maasflow.pillar.findings import Findings
from maasflow.pillar.fleet import fleet_of
from maasflow.pillar.merge import merge
from maasflow.pillar.overrides import assignment
from maasflow.pillar.reading import Text, files_of, name_of, read
from maasflow.pillar.sections.region import Pillar
from maasflow.pillar.tree import Place, Table, Unreadable, from_data
from maasflow.pillar.validate import validate

Source = str | os.PathLike[str] | Mapping[str, Any]

_EXPECTED = 'A pillar starts with "maas:", with "region:" indented under it, and "machines:" under that.'


def load(
    sources: Sequence[Source],
    *,
    minion_id: str | None = None,
    grains: Mapping[str, Any] | Sequence[str] | None = None,
    overrides: Sequence[str] = (),
) -> Checked:
    """Read files, folders, `-` and rendered data; later ones win. Bad input gives errors, and never raises."""
    findings = Findings()
    for source in sources:
        for document in _documents(source, findings):
            findings.tree = merge(findings.tree, document)
    for override in overrides:
        with findings.catching():
            findings.tree = merge(findings.tree, assignment(override))
    files = [name_of(source) for source in sources if not isinstance(source, Mapping)]
    if findings.tree.find(("maas", "region")) is None and files and not findings.errors:
        message = f"There is no maas:region in {', '.join(files)}. {_EXPECTED}"
        findings.error(("maas", "region"), message, findings.tree.places.get("maas", Place(files[0], 1)))
    region = validate(Pillar, findings).maas.region
    fleet = fleet_of(region, findings)
    for check in CHECKS:
        check(region, fleet, findings)
    return findings.about(fleet)


def _documents(source: Source, findings: Findings) -> Iterator[Table]:
    with findings.catching():
        if isinstance(source, Mapping):
            yield from_data({"maas": source.get("maas")})
            return
        for path in files_of(os.fspath(source)):
            with findings.catching():
                yield from _parse(read(path))


def _parse(text: Text) -> Iterator[Table]:
    for document in compose_json(text) if is_json(text) else compose(_rendered(text)):
        if not isinstance(document, Table):
            raise Unreadable(f"This is not a mapping of keys to values. {_EXPECTED}", document.place)
        yield document


def _rendered(text: Text) -> Text:
    if not any(opening in text.content for opening in ("{{", "{%", "{#")):
        return text
    from maasflow.pillar.template import render  # Jinja is slow to import, and Salt's data needs none

    return render(text)
