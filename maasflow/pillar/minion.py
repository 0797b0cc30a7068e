"""The minion that a pillar is rendered for: what targets and templates may know about it."""

import socket
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from maasflow.pillar.files import SourceText
from maasflow.pillar.jinja.values import values_of
from maasflow.pillar.merge import assignment
from maasflow.pillar.nodes import MappingNode, Node, Scalar, SequenceNode, SourceError, SourceLocation
from maasflow.pillar.yaml_parser import parse_yaml

Grains = Mapping[str, Any] | Sequence[str]

#: The workaround for any Salt feature that maasflow does not support.
LET_SALT = 'Let Salt render it: pipe "salt-call pillar.items --out json" into "--pillar -".'
_GRAIN = SourceLocation("--grain")
_GRAINS_NOTED = 20


class Minion:
    """A minion's id, its grains, and the pillar loaded so far."""

    def __init__(self, minion_id: str | None, grains: Mapping[str, Any]) -> None:
        self.id = str(minion_id or grains.get("id") or socket.gethostname())  # the full name would need DNS
        self.grains = {**grains, "id": self.id}
        self._missing: dict[str, SourceLocation] = {}
        self._asked: set[str] = set()
        self.set_pillar(MappingNode())
        #: The whole pillar, in which each machine has the keys of its roles. Templates do not see it, as in Salt.
        self.expanded = MappingNode()

    def note_grain(self, grain: str, where: Callable[[], SourceLocation]) -> None:
        """Record the first place that asks for a grain that was not given."""
        if grain not in self.grains and grain not in self._asked and len(self._asked) < _GRAINS_NOTED:
            self._asked.add(grain)
            self._missing[grain] = where()

    def take_missing_grains(self) -> dict[str, SourceLocation]:
        """The missing grains recorded since the last call, each with the place that asked for it."""
        lacking, self._missing = self._missing, {}
        return lacking

    def set_pillar(self, pillar: MappingNode) -> None:
        """Set what templates see as the pillar."""
        self._pillar = pillar
        self._values: dict[Any, Any] | None = None

    def pillar(self) -> dict[Any, Any]:
        """The pillar, for a template."""
        if self._values is None:
            self._values = values_of(self._pillar)
        return self._values

    @property
    def pillar_was_read(self) -> bool:
        """True if a template has read the pillar since it was last set."""
        return self._values is not None


class WatchedGrains(dict[Any, Any]):
    """The `grains` of a template. Each lookup is reported to the minion, which records the missing ones."""

    def __init__(self, minion: Minion, where: Callable[[], SourceLocation]) -> None:
        super().__init__(minion.grains)
        self._ask: Callable[[object], None] = lambda grain: minion.note_grain(str(grain), where)

    def __missing__(self, grain: object) -> Any:
        self._ask(grain)
        raise KeyError(grain)

    def __contains__(self, grain: object) -> bool:
        self._ask(grain)
        return super().__contains__(grain)

    def get(self, grain: Any, default: Any = None) -> Any:
        """The grain, or the default."""
        self._ask(grain)
        return super().get(grain, default)


def grains_of(given: Grains | None) -> Mapping[str, Any]:
    """Parse `--grain` values such as `site:rack=r1` and `roles=[db, web]`. A key given twice makes a list."""
    if isinstance(given, Mapping):
        return given
    grains = MappingNode()
    for text in given or ():
        _gather(grains, assignment(text, _GRAIN))
    return dict(values_of(grains))


def lookup(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    """The value at a path such as `a:b:0`."""
    for step in key.split(delimiter) if isinstance(key, str) else key if isinstance(key, list) else [key]:
        names: list[Any] = [step, int(step)] if str(step).removeprefix("-").isdecimal() else [step]
        holders = [item for item in (data if isinstance(data, list) else [data]) if isinstance(item, Mapping)]
        found = [holder[name] for holder in holders for name in names if name in holder]
        if not found and isinstance(data, list) and len(names) > 1 and -len(data) <= names[1] < len(data):
            found = [data[names[1]]]
        if not found:
            return default
        data = found[0]
    return data


def _gather(grains: MappingNode, more: MappingNode) -> None:
    [(key, node)] = more.entries.items()
    before = grains.entries.get(key)
    if isinstance(node, MappingNode):
        inner = before if isinstance(before, MappingNode) else MappingNode()
        _gather(inner, node)
        node = inner
    else:
        node = _listed(node)
        if before is not None:
            parts: list[list[Node]] = [
                part.items if isinstance(part, SequenceNode) else [part] for part in (before, node)
            ]
            node = SequenceNode(_GRAIN, parts[0] + parts[1])
    grains.entries[key], grains.places[key] = node, _GRAIN


def _listed(node: Node) -> Node:
    if not (isinstance(node, Scalar) and str(node.value).startswith("[")):
        return node
    try:
        return next(parse_yaml(SourceText("--grain", str(node.value), lambda _: _GRAIN)))
    except SourceError:
        raise SourceError("Write a list as roles=[db, web].", _GRAIN) from None
