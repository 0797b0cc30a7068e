"""Lists of MAAS's records, and the fields that several kinds share."""

from __future__ import annotations

from maasflow.maas.client import Maas
from maasflow.maas.parse import Record
from maasflow.maas.transport import Fields, path


def listed(maas: Maas, *where: str | int, query: Fields | None = None) -> list[Record]:
    """The records of a collection, oldest first."""
    records = [each for each in maas.transport.get(path(*where), list, query) if isinstance(each, dict)]
    return sorted(records, key=number_in)


def number_in(record: Record, field: str = "id") -> int:
    """A field as a whole number; 0 when it is none."""
    value = record.get(field)
    return value if isinstance(value, int) else 0


def record_in(record: Record, field: str) -> Record:
    """The record nested in a field; empty when there is none."""
    value = record.get(field)
    return value if isinstance(value, dict) else {}


def words_in(record: Record, field: str) -> tuple[str, ...]:
    """A field that holds a list of words."""
    value = record.get(field)
    return tuple(str(word) for word in value if word) if isinstance(value, list) else ()


def get_config(maas: Maas, name: str) -> object:
    """One of MAAS's settings. It has no call for several."""
    return maas.transport.get(path("maas"), object, {"op": "get_config", "name": name})
