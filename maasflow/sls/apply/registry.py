"""The functions and states that an SLS file may name."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from maasflow.sls import functions, maasng, states
from maasflow.sls.maasng.state import State

FUNCTIONS: dict[str, Callable[..., Any]] = {**functions.FUNCTIONS, **maasng.FUNCTIONS}
STATES: dict[str, Callable[..., Any]] = {**states.STATES, **maasng.STATES}


def own_arguments(name: str) -> list[str]:
    """The arguments that a function or a state takes by name. Its `url` there is not MAAS's."""
    function = FUNCTIONS.get(name) or STATES[name]
    if isinstance(function, State):
        return [*function.required, *function.optional]
    _, *parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
