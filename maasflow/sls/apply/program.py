"""From SLS names to states that are ready to run. Nothing here talks to MAAS."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from maasflow.model.checked import Checked
from maasflow.model.errors import BadInput, BadPillar, Problem
from maasflow.pillar.minion import Minion
from maasflow.sls.apply.compile import states_of
from maasflow.sls.apply.order import Sequenced, in_order
from maasflow.sls.apply.render import Faults, FileRoots, render
from maasflow.sls.apply.trial import NoWay, try_out
from maasflow.sls.context import Context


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
    faults = Faults()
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
