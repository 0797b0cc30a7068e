"""Lays one pillar over another."""

from __future__ import annotations

from maasflow.pillar.reclass.classes import ClassTable, deferred, may_refer, merge_class_tables
from maasflow.pillar.tree import Table, is_null


def merge(earlier: Table, later: Table, *, null_erases: bool = False) -> Table:
    """Mappings merge deeply, and anything else is replaced. An empty section leaves an earlier one as it is."""
    if isinstance(later, ClassTable):
        return merge_class_tables(earlier, later)
    entries, places = dict(earlier.entries), dict(earlier.places)
    for key, node in later.entries.items():
        before = entries.get(key)
        if isinstance(before, Table) and is_null(node) and not null_erases:
            continue
        if isinstance(before, Table) and isinstance(node, Table):
            entries[key] = merge(before, node, null_erases=null_erases)
        elif before is not None and isinstance(node, Table) and may_refer(before):
            entries[key] = deferred(before, node, by_class=False)
        else:
            entries[key] = node
        places[key] = later.places[key]
    return Table(later.place, entries, places, earlier.repeats + later.repeats)


def merge_as_salt(earlier: Table, later: Table) -> Table:
    """Within a tree, an empty section erases an earlier one."""
    return merge(earlier, later, null_erases=True)
