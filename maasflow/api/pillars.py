"""The `pillar` argument that every public function takes."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from maasflow.model.checked import Checked
from maasflow.model.errors import BadPillar
from maasflow.model.spec import Fleet
from maasflow.pillar import load

Source = str | os.PathLike[str] | Mapping[str, Any]
Pillar = Source | Sequence[Source] | Checked | None


def check(pillar: Pillar = None) -> Checked:
    """Read and validate a pillar, offline: a path, a mapping, or several of them. The default is `./pillar`."""
    if isinstance(pillar, Checked):
        return pillar
    if pillar is None:
        pillar = "pillar"
    return load([pillar] if isinstance(pillar, str | os.PathLike | Mapping) else list(pillar))


def valid_fleet(pillar: Pillar) -> Fleet:
    """The fleet, or BadPillar with every error."""
    checked = check(pillar)
    if checked.errors:
        raise BadPillar(checked.errors)
    return checked.fleet
