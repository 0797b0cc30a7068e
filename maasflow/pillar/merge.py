"""Lays one pillar over another."""

from __future__ import annotations

from maasflow.pillar.tree import Table, is_null


def merge(earlier: Table, later: Table) -> Table:
    """Mappings merge deeply, and anything else is replaced. An empty section leaves an earlier one as it is."""
    entries, places = dict(earlier.entries), dict(earlier.places)
    for key, node in later.entries.items():
        before = entries.get(key)
        if isinstance(before, Table) and is_null(node):
            continue
        entries[key] = merge(before, node) if isinstance(before, Table) and isinstance(node, Table) else node
        places[key] = later.places[key]
    return Table(later.place, entries, places, earlier.repeats + later.repeats)
