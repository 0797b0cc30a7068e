"""Lets each function judge its own arguments beforehand, so that a misspelt one in the last state stops the first."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from maasflow.model.errors import BadInput
from maasflow.pillar.nodes import SourceError
from maasflow.sls.apply.catalogue import FUNCTIONS, STATES, own_arguments
from maasflow.sls.apply.state import MODULE_RUN, Call, State
from maasflow.sls.context import Context
from maasflow.sls.maasng.state import State as MaasngState


class _Accepted(Exception):
    """The function has read its arguments, and asks for the way to MAAS."""


class NoWay(Mapping[str, Any]):
    """A connection that ends the call which looks at it."""

    def __getitem__(self, name: str) -> Any:
        raise _Accepted

    def __iter__(self) -> Iterator[str]:
        raise _Accepted

    def __len__(self) -> int:
        raise _Accepted


def try_out(state: State, context: Context) -> None:
    """Raise `SourceError` if a function refuses its arguments. The context's connection is a `NoWay`."""
    for call in state.calls:
        function = (FUNCTIONS if state.function == MODULE_RUN else STATES)[call.function]
        try:
            inspect.signature(function).bind(context, *call.args, **call.kwargs)
        except TypeError as misfit:
            takes = ", ".join(own_arguments(call.function)) or "no arguments"
            raise SourceError(f"{call.function}: {misfit}. It takes: {takes}.", call.place) from None
        try:
            if isinstance(function, MaasngState):
                function.arguments(state.low)
            returned = function(context, *call.args, **call.kwargs)
        except _Accepted:
            continue
        except BadInput as refusal:
            raise _located(str(refusal), call) from None
        if isinstance(returned, Mapping) and returned.get("result") is False:
            raise _located(str(returned.get("comment")), call)


def _located(refusal: str, call: Call) -> SourceError:
    named = (place for key, place in call.places.items() if refusal.startswith((f'"{key}"', f"{key}:")))
    return SourceError(refusal, next(named, call.place))
