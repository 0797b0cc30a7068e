"""A compiled state, and the functions and states that an SLS file may name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from maasflow.pillar.jinja.values import plain, values_of
from maasflow.pillar.nodes import MappingNode, Node, SourceLocation
from maasflow.sls import arguments, functions, maasng, states

#: The formula's `cmd.run` that writes an API key to a file. We find credentials ourselves.
LOGIN = "maas_login_admin"
MODULE_RUN = "module.run"
FUNCTIONS = {**functions.FUNCTIONS, **maasng.FUNCTIONS}
STATES = {**states.STATES, **maasng.STATES}


def value_of(node: Node) -> Any:
    """What Salt would pass to a function."""
    return plain(values_of(node))


@dataclass(frozen=True)
class Requisite:
    """One line under `require` or `require_in`. `kind` is a state type, `id` or `sls`."""

    kind: str
    target: str
    place: SourceLocation


@dataclass(frozen=True)
class Call:
    """A call of one of our functions or states. In module.run's new syntax it has a `label`: its key, as written."""

    function: str
    label: str | None
    place: SourceLocation
    args: tuple[Any, ...] = field(repr=False)
    kwargs: Mapping[str, Any] = field(repr=False)
    places: Mapping[str, SourceLocation] = field(repr=False)

    @property
    def target(self) -> arguments.Function | arguments.State:
        """What is called."""
        return FUNCTIONS.get(self.function) or STATES[self.function]

    @classmethod
    def of(cls, function: str, args: Sequence[Any], keywords: MappingNode, label: str | None = None) -> Call:
        """The call with these arguments, each of which keeps its line."""
        kwargs = {key: value_of(node) for key, node in keywords.entries.items()}
        return cls(function, label, keywords.place, tuple(args), kwargs, keywords.places)


@dataclass(frozen=True, eq=False)
class State:
    """One function under one ID."""

    id: str
    sls: str
    place: SourceLocation
    function: str
    name: str
    included_from: tuple[str, ...] = ()
    order: float | None = None
    require: tuple[Requisite, ...] = ()
    require_in: tuple[Requisite, ...] = ()
    arguments: Mapping[str, Any] = field(default_factory=dict, repr=False)
    calls: tuple[Call, ...] = ()

    @property
    def type(self) -> str:
        """`module` for `module.run`."""
        return self.function.partition(".")[0]

    @property
    def is_login(self) -> bool:
        """Whether this is the formula's login."""
        return (self.type, self.id) == ("cmd", LOGIN)

    @property
    def low(self) -> dict[str, Any]:
        """The state as Salt lists it in `__lowstate__`."""
        named = {"state": self.type, "fun": self.function.partition(".")[2], "name": self.name}
        return {**self.arguments, **named, "__id__": self.id, "__sls__": self.sls}
