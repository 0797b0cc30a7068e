"""Folds exported machines that are alike into roles. Each machine still gets exactly the keys that it had."""

import itertools
import re
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from typing import Any

Entry = Mapping[str, Any]

#: Keys, at any depth, in which machines of one kind may differ.
_OWN = frozenset({"pxe_interface_mac", "mac", "ip", "subnet", "gateway", "serial", "zone", "description", "goal"})


def fold_roles(machines: Mapping[str, Entry]) -> dict[str, Any]:
    """The sections `roles` and `machines`. A machine that is like no other stays whole."""
    groups: dict[str, list[str]] = defaultdict(list)
    for name, entry in machines.items():
        power_type = entry.get("power_parameters", {}).get("power_type")
        # The text has the keys in order, which counts among interfaces, disks and partitions.
        groups[repr(_shape({**entry, "power_parameters": power_type}))].append(name)
    roles: dict[str, Entry] = {}
    folded = dict(machines)
    for names in groups.values():
        if len(names) > 1:
            shared = _shared([machines[name] for name in names])
            role = _role_name(names, roles)
            roles[role] = shared
            folded |= {name: {"role": role, **_unshared(machines[name], shared)} for name in names}
    return ({"roles": roles} if roles else {}) | {"machines": folded}


def _shape(value: object) -> object:
    """The value without what tells one machine from another of its kind."""
    if isinstance(value, Mapping):
        # An interface or a disk may have one of those keys as its name.
        return {key: _shape(item) for key, item in value.items() if key not in _OWN or isinstance(item, Mapping)}
    return [_shape(item) for item in value] if isinstance(value, list) else value


def _shared(entries: Sequence[Entry]) -> dict[str, Any]:
    """What all have. A mapping stays even if it is then empty, so that the role fixes the order of the keys."""
    shared = {}
    for key, first in entries[0].items():
        values = [entry.get(key) for entry in entries]
        if all(isinstance(value, Mapping) for value in values):
            shared[key] = _shared([entry[key] for entry in entries])
        elif all(value == first for value in values):
            shared[key] = first
    return shared


def _unshared(entry: Entry, shared: Entry) -> dict[str, Any]:
    own = {}
    for key, value in entry.items():
        if key not in shared:
            own[key] = value
        elif isinstance(value, Mapping) and (inner := _unshared(value, shared[key])):
            own[key] = inner
    return own


def _role_name(hostnames: Sequence[str], taken: Container[str]) -> str:
    """The words that all the hostnames start with, such as `ceph`, and a number if another role has that."""
    words = [re.split(r"\d", name, maxsplit=1)[0].split("-") for name in hostnames]
    common = itertools.takewhile(lambda same_place: len(set(same_place)) == 1, zip(*words, strict=False))
    stem = "-".join(word for word, *_ in common).strip("-") or "group"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)
