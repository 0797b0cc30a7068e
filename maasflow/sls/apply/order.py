"""Puts states in the order in which Salt runs them: by `order`, then as defined, with requisites pulled ahead."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase

from maasflow.model.errors import did_you_mean
from maasflow.pillar.nodes import SourceError, SourceLocation
from maasflow.sls.apply.render import Problems
from maasflow.sls.apply.state import LOGIN, Requisite, State

#: Each state in its turn, with those that it requires.
Ordered = dict[State, tuple[State, ...]]
_Needs = dict[State, dict[State, SourceLocation]]

#: What `order: last` stands for. A negative order counts back from it.
LAST = 10**12
#: Salt numbers the states that have no `order` from here.
_FIRST_DEFINED = 10_000


def in_order(defined: Sequence[State], files: Collection[str], problems: Problems) -> Ordered:
    """The order of these states, which come from these SLS files."""
    states = _ranked(defined)
    index = _Index(states, files)
    needs: _Needs = defaultdict(dict)
    for state in states:
        for requisite in state.require:
            with problems.catching(state.id):
                needs[state].update(dict.fromkeys(index.find(requisite), requisite.place))
    for state in defined:
        for requisite in state.require_in:
            with problems.catching(state.id):
                for later in index.find(requisite):
                    needs[later].setdefault(state, requisite.place)
    ordered: Ordered = {}
    with problems.catching():
        for state in states:
            _place(state, needs, ordered)
    return ordered


def _ranked(defined: Sequence[State]) -> list[State]:
    ranks: dict[State, float] = {}
    number = _FIRST_DEFINED
    for state in defined:
        if state.order is None:
            ranks[state], number = number, number + 1
        else:
            ranks[state] = state.order if state.order >= 0 else LAST + state.order
    return sorted(defined, key=lambda state: (ranks[state], state.function.replace(".", state.name, 1)))


class _Index:
    def __init__(self, states: Sequence[State], files: Collection[str]) -> None:
        self._states, self._files = states, files
        self._named: dict[str, list[State]] = defaultdict(list)
        for state in states:
            for name in {state.id, state.name}:
                self._named[name].append(state)
        self._named.setdefault(LOGIN, [State(LOGIN, "", SourceLocation(), "cmd.run", LOGIN)])

    def find(self, requisite: Requisite) -> list[State]:
        kind, target = requisite.kind, requisite.target
        if kind == "sls":
            if not any(fnmatchcase(name, target) for name in self._files):
                raise SourceError(f'The SLS "{target}" is not applied: list it under "include".', requisite.place)
            return [state for state in self._states if fnmatchcase(state.sls, target) or target in state.included_from]
        named = self._named.get(target, [])
        if any(wildcard in target for wildcard in "*?["):
            named = [s for s in self._states if s in named or fnmatchcase(s.id, target) or fnmatchcase(s.name, target)]
        if found := [state for state in named if kind in ("id", state.type)]:
            return found
        hint = f' Write "{named[0].type}: {target}".' if named else did_you_mean(target, self._named)
        hint = hint or " Include the SLS that defines it, or remove this line."
        raise SourceError(f'The requisite "{kind}: {target}" matches no state.{hint}', requisite.place)


def _place(first: State, needs: _Needs, ordered: Ordered) -> None:
    """Depth first, without recursion: a template can chain thousands of states."""
    trail: dict[State, Iterator[State]] = {first: iter(needs[first])}
    while trail:
        state = next(reversed(trail))
        needed = next((each for each in trail[state] if each not in ordered), None)
        if needed is None:
            ordered[state] = tuple(needs[state])
            del trail[state]
        elif needed in trail:
            path = [*trail, needed]
            cycle = " > ".join(each.id for each in path[path.index(needed) :])
            message = f"These states require each other in a cycle: {cycle}. Remove one requisite."
            raise SourceError(message, needs[state][needed])
        else:
            trail[needed] = iter(needs[needed])
