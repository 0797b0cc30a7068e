"""Reads a tree's top.sls: which files this minion gets, and in what order."""

from __future__ import annotations

from typing import NamedTuple

from maasflow.pillar.minion import LET_SALT, Minion
from maasflow.pillar.salt_tree.targets import matches
from maasflow.pillar.tree import Items, Node, Place, Scalar, Table, Unreadable, is_null
from maasflow.pillar.typed import refuse_repeats, values_of

_SHAPE = 'A top.sls has "base:", targets such as "\'*\':" under that, and a list of names under each target.'
_TARGETS_SHOWN = 20


class Entry(NamedTuple):
    """A name in top.sls."""

    name: str
    place: Place
    optional: bool


def entries_for(top: Table, minion: Minion, file: str) -> list[Entry]:
    """The names under the targets that match, each once."""
    refuse_repeats(top)
    found: list[tuple[int, Entry]] = []
    seen: list[str] = []
    for environment, targets in top.entries.items():
        if environment == "include":
            raise Unreadable(f'"include" in top.sls is not supported. {LET_SALT}', top.places[environment])
        if is_null(targets):
            continue
        if not isinstance(targets, Table):
            raise Unreadable(_SHAPE, top.places[environment])
        for target, body in targets.entries.items():
            seen.append(f'"{target}"')
            given = _target(target, body, targets.places[target], minion)
            if given and environment != "base" and len(top.entries) > 1:
                message = f'This matches in the environment "{environment}", whose folder is not known. {LET_SALT}'
                raise Unreadable(message, targets.places[target])
            found += given
    if not found:
        shown = ", ".join(seen[:_TARGETS_SHOWN] + ["…"] * (len(seen) > _TARGETS_SHOWN)) or "none"
        message = f'No target gives the minion "{minion.id}" a file. The targets are: {shown}.'
        raise Unreadable(f"{message} Say whose pillar you want with --minion-id, or --grain.", Place(file, 1))
    entries: dict[str, Entry] = {}
    for _, entry in sorted(found, key=lambda pair: pair[0]):
        entries.setdefault(entry.name, entry)
    return list(entries.values())


def _target(target: str, body: Node, place: Place, minion: Minion) -> list[tuple[int, Entry]]:
    if is_null(body):
        return []
    if not isinstance(body, Items) or any(isinstance(item, Items) for item in body.items):
        raise Unreadable(_SHAPE, place)
    options = {key: value for item in body.items if isinstance(item, Table) for key, value in values_of(item).items()}
    if not matches(target, str(options.get("match", "compound")), minion, place):
        return []
    order = str(options.get("order"))
    rank = int(order) if order.removeprefix("-").isdecimal() and len(order) < 20 else 0
    names = [item for item in body.items if isinstance(item, Scalar) and item.value]
    return [(rank, Entry(str(name.value), name.place, bool(options.get("ignore_missing")))) for name in names]
