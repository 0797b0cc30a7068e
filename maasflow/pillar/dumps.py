"""Data that Salt or reclass has already rendered: `salt-call pillar.items`, or a mapping from Python."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from maasflow.pillar.findings import Findings
from maasflow.pillar.reclass.lookalikes import MASKED
from maasflow.pillar.secrecy import hints_at_secret, is_masked
from maasflow.pillar.tree import Bare, Faulty, Items, KeyPath, Node, Rendered, Table, Unreadable, from_data

_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[+-]?\d+)?", re.I)
_OCTOBER = re.compile(r"\d\d\.1")


def is_dump(document: Table) -> bool:
    """Whether a minion's name, or `local`, stands around a pillar."""
    if "__reclass__" in document.entries:
        return True
    return document.entries.keys().isdisjoint(("maas", "parameters", "classes")) and any(
        isinstance(pillar, Table) and pillar.find(("maas", "region")) is not None
        for pillar in document.entries.values()
    )


def from_mapping(data: Mapping[str, Any], minion_id: str | None, findings: Findings) -> Table:
    """The `maas` part of a pillar, or of a dump, that came from Python."""

    def wanted(pillar: object) -> Any:
        if not isinstance(pillar, Mapping):
            return None
        return {key: pillar[key] for key in ("maas", "_errors") if key in pillar}

    if "maas" not in data:
        dump = from_data({name: wanted(pillar) for name, pillar in data.items()})
        if "parameters" in data:
            return _pillar(dump.entries["parameters"], findings)
        if is_dump(dump):
            return from_dump(dump, minion_id, findings)
    return _pillar(from_data(wanted(data)), findings)


def from_dump(dump: Table, minion_id: str | None, findings: Findings) -> Table:
    """The `maas` part of the one minion's pillar that is meant."""
    names = ["parameters"] if "__reclass__" in dump.entries else list(dump.entries)
    listed = ", ".join(names[:10]) + (", …" if names[10:] else "")
    if minion_id is None or names in (["local"], ["parameters"]):
        if len(names) > 1:
            raise Unreadable(f"This holds several minions ({listed}): name one with --minion-id.", dump.place)
        minion_id = names[0]
    if minion_id not in dump.entries:
        raise Unreadable(f'This holds no pillar for the minion "{minion_id}", only for: {listed}.', dump.place)
    return _pillar(dump.entries[minion_id], findings)


def _pillar(pillar: Node, findings: Findings) -> Table:
    if not isinstance(pillar, Table):
        raise Unreadable("Salt gave no pillar for this minion: see that it answers, and dump it again.", pillar.place)
    if "_errors" in pillar.entries:
        message = "Salt could not render all of this pillar: mend what _errors lists, and dump it again."
        raise Unreadable(message, pillar.places["_errors"])
    entries = {key: _rendered(node, (key,), findings) for key, node in pillar.entries.items() if key == "maas"}
    return Table(pillar.place, entries, {key: pillar.places[key] for key in entries})


def _rendered(node: Node, path: KeyPath, findings: Findings) -> Node:
    if isinstance(node, Table):
        entries = {key: _rendered(child, (*path, key), findings) for key, child in node.entries.items()}
        return Table(node.place, entries, node.places, node.repeats)
    if isinstance(node, Items):
        return Items(node.place, [_rendered(item, (*path, n), findings) for n, item in enumerate(node.items)])
    if not isinstance(node.value, str):
        return node
    if is_masked(node.value):
        return Faulty(node.place, None, why=MASKED)
    if isinstance(node.value, Bare) and "user_data" not in path[4:5]:
        return _converted(Rendered(node.place, node.value), path, findings)
    return Rendered(node.place, node.value) if "${" in node.value else node


def _converted(node: Rendered, path: KeyPath, findings: Findings) -> Rendered:
    """A value that YAML has read as a number or a boolean, so that what was typed may be lost."""
    key, text = str(path[-1]), str(node.value)
    if _OCTOBER.fullmatch(text) and key.endswith(("series", "release")):
        message = f"{text} is taken for {text}0, which YAML turns into that number. Put it in quotes in the pillar."
        findings.warn(path, message, node.place)
        return Rendered(node.place, text + "0")
    if "power_parameters" in path and (hints_at_secret(key) or "user" in key):
        if text in ("true", "false"):
            return Rendered(node.place, text == "true")
        if _NUMBER.fullmatch(text):
            message = "Salt read this as a number, so it may have lost zeros or signs. Put it in quotes in the pillar."
            findings.warn(path, message, node.place)
    return node
