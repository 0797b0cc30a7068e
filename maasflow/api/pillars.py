"""The `pillar` argument that every public function takes."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from maasflow.model.checked import Checked
from maasflow.model.errors import BadInput, BadPillar
from maasflow.model.spec import Fleet
from maasflow.pillar import Source, load
from maasflow.pillar.machine_index import is_glob
from maasflow.pillar.schema import json_schema

Pillar = Source | Sequence[Source] | Checked | None


def check(
    pillar: Pillar = None,
    *,
    minion_id: str | None = None,
    grains: Mapping[str, Any] | Sequence[str] | None = None,
    overrides: Sequence[str] = (),
) -> Checked:
    """Read and validate a pillar, offline: a path, a mapping, or several of them. The default is `./pillar`.

    `top.sls` and templates see `minion_id` and `grains` (a mapping, or texts such as `site:rack=r1`). `overrides` are
    texts such as `maas:region:timeout:attempts=3`. The other functions take the result as their `pillar`.
    """
    if isinstance(pillar, Checked):
        if minion_id is not None or grains or overrides:
            raise BadInput("This pillar is read already: give minion_id, grains and overrides with its path.")
        return pillar
    if pillar is None:
        pillar = "pillar"
    sources = [pillar] if isinstance(pillar, str | os.PathLike | Mapping) else list(pillar)
    return load(sources, minion_id=minion_id, grains=grains, overrides=overrides)


def pillar_schema() -> dict[str, Any]:
    """A JSON Schema of the pillar, for editors."""
    return json_schema()


def refuse_globs(machines: Sequence[str]) -> None:
    """For a call that has no pillar. A glob is never matched against all that MAAS holds."""
    if names := next(filter(is_glob, machines), None):
        raise BadInput(
            f'"{names}" has a glob, which matches only machines in a pillar, and there is no ./pillar. '
            "Give --pillar, or name each hostname in full."
        )


def valid_fleet(pillar: Pillar) -> Fleet:
    """The fleet, or BadPillar with every error."""
    checked = check(pillar)
    if checked.errors:
        raise BadPillar(checked.errors)
    return checked.fleet
