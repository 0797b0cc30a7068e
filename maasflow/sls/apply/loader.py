"""From SLS names to states that are ready to run. Nothing here talks to MAAS."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maasflow.model.checked import Checked
from maasflow.model.errors import BadInput, BadPillar, Problem
from maasflow.pillar.minion import Minion
from maasflow.pillar.nodes import SourceError
from maasflow.sls.apply.compile import states_of
from maasflow.sls.apply.order import Sequenced, in_order
from maasflow.sls.apply.registry import FUNCTIONS, STATES, own_arguments
from maasflow.sls.apply.render import FileRoots, Problems, render
from maasflow.sls.apply.state import MODULE_RUN, Call, State
from maasflow.sls.context import Context
from maasflow.sls.maasng.state import State as MaasngState


@dataclass(frozen=True)
class Program:
    """The states in their order, and what is doubtful about their files."""

    states: Sequenced
    warnings: tuple[Problem, ...]


def load(names: Sequence[str], folders: Sequence[Path], pillar: Checked, test: bool = False) -> Program:
    """Render, compile and order. The first folder that has a file wins. `BadPillar` lists every fault."""
    for folder in folders:
        if not folder.is_dir():
            raise BadInput(f"{folder} is not a folder. --states takes the root under which SLS files lie.")
    wanted = [name.strip() for listed in names for name in listed.split(",") if name.strip()]
    if not wanted:
        raise BadInput("Name an SLS to apply, such as maas.machines.")
    minion = pillar.minion if isinstance(pillar.minion, Minion) else Minion(None, {})
    faults = Problems()
    files = render(wanted, FileRoots(tuple(folders)), minion, test, faults)
    defined = states_of(files, faults)
    # A state that did not compile would be reported again, as a missing requisite.
    states = {} if faults.problems else in_order(defined, [file.name for file in files], faults)
    context = Context(pillar, NoWay(), test=True, lowstate=[state.low for state in defined])
    for state in defined:
        with faults.catching(state.id):
            try_out(state, context)
    if faults.problems:
        raise BadPillar(dict.fromkeys(faults.problems))
    doubt = 'This asks for the grain "{0}", which is not given. If the minion has it, add --grain {0}=VALUE.'
    lacking = minion.take_missing_grains()
    return Program(states, tuple(Problem(doubt.format(grain), *place) for grain, place in lacking.items()))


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
