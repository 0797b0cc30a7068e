"""One section of what a region holds, for callers that do not need the whole of `export`."""

from __future__ import annotations

from typing import Any, Literal

from maasflow.api.connection import Connection
from maasflow.maas.region import read_region
from maasflow.model.region_state import ResourceType
from maasflow.model.spec import Fleet
from maasflow.pillar.export.region import region_of

Section = Literal["subnets", "boot_sources_selections"]

_THINGS: dict[Section, set[ResourceType]] = {
    "subnets": {ResourceType.SUBNET, ResourceType.RANGE},
    "boot_sources_selections": {ResourceType.SOURCE, ResourceType.SELECTION},
}


def held(section: Section, **connection: Any) -> dict[str, Any]:
    """What MAAS has now, as this section of a pillar. It reads no machine."""
    with Connection.of(connection).open(Fleet()) as (maas, _):
        return dict(region_of(read_region(maas, _THINGS[section]), secrets=False).get(section, {}))
