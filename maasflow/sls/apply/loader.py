"""From SLS names to states that are ready to run. Nothing here talks to MAAS."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from maasflow.api._options import BadArgument
from maasflow.model.checked import Checked
from maasflow.model.errors import BadInput, BadPillar, Problem
from maasflow.pillar.minion import Minion
from maasflow.pillar.nodes import SourceError
from maasflow.sls.apply.compile import states_of
from maasflow.sls.apply.order import Ordered, in_order
from maasflow.sls.apply.render import FileRoots, Problems, render
from maasflow.sls.apply.state import Call
from maasflow.sls.context import Context


@dataclass(frozen=True)
class Program:
    """The states in their order, and the warnings about their files."""

    states: Ordered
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
    problems = Problems()
    files = render(wanted, FileRoots(tuple(folders)), minion, test, problems)
    defined = states_of(files, problems)
    # A state that did not compile would be reported again, as a missing requisite.
    states = {} if problems.problems else in_order(defined, [file.name for file in files], problems)
    for state in defined:
        with problems.catching(state.id):
            for call in state.calls:
                _check_arguments(call, Context(pillar, {}))
    if problems.problems:
        raise BadPillar(dict.fromkeys(problems.problems))
    warning = 'This asks for the grain "{0}", which is not given. If the minion has it, add --grain {0}=VALUE.'
    lacking = minion.take_missing_grains()
    return Program(states, tuple(Problem(warning.format(grain), *place) for grain, place in lacking.items()))


def _check_arguments(call: Call, context: Context) -> None:
    """Parse a call's arguments now, so that a misspelt one in the last state stops the first."""
    try:
        call.target.parse(context, *call.args, **call.kwargs)
    except BadInput as error:
        argument = error.argument if isinstance(error, BadArgument) else ""
        raise SourceError(str(error), call.places.get(argument, call.place)) from None
