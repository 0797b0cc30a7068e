"""Assembles an export into a pillar that passes `check`."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from maasflow.model.errors import BadPillar, Problem
from maasflow.model.text import printable
from maasflow.pillar.export.roles import fold_roles
from maasflow.pillar.loader import load
from maasflow.pillar.yaml_writer import pillar_text

_ROOT = "maas:region:"
#: The deepest level at which a part can be removed safely. Half a disk layout would mean something else.
_DEPTHS = {"machines": 3, "fabrics": 5, "subnets": 4}
_HEADING = """\
Exported by maasflow. Read `maasflow plan` before you deploy it: every machine here that is not
Deployed yet would be, unless it has `goal: ready`. MAAS does not give out user data, so there is none."""
_WITH_SECRETS = "This file holds passwords. Keep it out of version control."
_WITHOUT_SECRETS = (
    "Secrets are left out. With `credentials: kept`, MAAS keeps the BMC's login, and the machine's record."
)


@dataclass(frozen=True)
class Exported:
    """A pillar for an existing MAAS."""

    text: str = field(repr=False)
    data: Mapping[str, Any] = field(repr=False)
    machines: tuple[str, ...]
    left_out: tuple[str, ...]  # what MAAS has and the pillar omits, each with the reason
    warnings: tuple[str, ...] = ()  # about the selection


def pillar_of(region: dict[str, Any], left_out: Iterable[str], secrets: bool, *, fold: bool = False) -> Exported:
    """The pillar with this `maas:region`. Parts that `check` would refuse are removed, and listed in `left_out`."""
    data, notes = {"maas": {"region": region}}, list(left_out)
    while errors := load([data]).errors:
        faults = {path: error for error in reversed(errors) if (path := _part_at_fault(region, error))}
        if not faults:
            raise BadPillar(errors)
        for path, error in reversed(faults.items()):
            notes.append(f"{': '.join(path[1:] if path[0] == 'machines' else path)}: {error.message}")
            _remove(region, path)
    if fold:
        region |= fold_roles(region.pop("machines"))
    lines = [_HEADING, _WITH_SECRETS if secrets else _WITHOUT_SECRETS]
    lines += [f"Left out: {' '.join(note.split())}" for note in notes]
    return Exported(pillar_text(data, "\n".join(lines)), data, tuple(region.get("machines", ())), tuple(notes))


def keys_beyond(part: Mapping[str, Any], whole: Mapping[str, Any]) -> Iterator[str]:
    """The paths of the keys that `whole` has and `part` lacks."""
    for key, value in whole.items():
        if isinstance(value, Mapping) and (key in part or any(isinstance(each, Mapping) for each in value.values())):
            yield from (f"{key}: {rest}" for rest in keys_beyond(part.get(key, {}), value))
        elif key not in part:
            yield key


def _part_at_fault(region: Mapping[str, Any], error: Problem) -> tuple[str, ...]:
    """The path of the smallest part whose removal fixes this error. Empty if there is none."""
    rest = f"{error.key or ''}:".removeprefix(_ROOT)
    path: list[str] = []
    node: object = region
    while isinstance(node, Mapping) and len(path) < (_DEPTHS.get(path[0], 2) if path else 1):
        # A key may have colons in it, as an IPv6 subnet has.
        key = max((key for key in node if rest.startswith(f"{printable(key)}:")), key=len, default=None)
        if key is None:
            break
        path.append(key)
        node, rest = node[key], rest[len(printable(key)) + 1 :]
    # The error is reported on the whole VLAN, but only its `dhcp` needs to go.
    return (*path, "dhcp") if isinstance(node, Mapping) and node.get("dhcp") is True else tuple(path)


def _remove(table: dict[str, Any], path: tuple[str, ...]) -> None:
    for key in path[:-1]:
        table = table.get(key, {})
    table.pop(path[-1], None)
