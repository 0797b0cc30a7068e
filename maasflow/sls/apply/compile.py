"""Rendered files to states. A feature that only Salt has is an error, and is never ignored."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from maasflow.model.errors import did_you_mean
from maasflow.pillar.nodes import MappingNode, Node, Scalar, SequenceNode, SourceError, SourceLocation, is_null
from maasflow.sls.apply.module_run import calls_of
from maasflow.sls.apply.order import LAST
from maasflow.sls.apply.render import USE_SALT, Problems, Sls
from maasflow.sls.apply.state import MODULE_RUN, STATES, Call, Requisite, State, value_of

_REQUISITES = ("listen", "onchanges", "onfail", "prereq", "require", "use", "watch")
_OURS = ("name", "order", "require", "require_in")
#: Keywords that Salt's compiler acts on, whatever the state.
_SALTS = frozenset(
    {f"{requisite}{ending}" for requisite in _REQUISITES for ending in ("", "_in", "_any", "_all", "_stop")}
    | {"aggregate", "check_cmd", "creates", "failhard", "fire_event", "names", "onlyif", "parallel", "retry"}
    | {"reload_grains", "reload_modules", "reload_pillar", "returner", "runas", "saltenv", "umask", "unless"}
).difference(_OURS)


def states_of(files: Sequence[Sls], problems: Problems) -> list[State]:
    """The states in the order of their definition."""
    defined: dict[str, list[State]] = {}
    for file in files:
        for state_id in [key for key in file.tree.entries if key != "include"]:
            with problems.catching(state_id):
                states = list(_declared(file, state_id))
                earlier = defined.setdefault(state_id, states)
                # Each of the formula's files has its own copy of the login.
                if earlier is not states and not all(state.is_login for state in earlier + states):
                    message = f"This ID is used at {earlier[0].place} too. IDs are global: rename one."
                    raise SourceError(message, file.tree.places[state_id])
    return [state for states in defined.values() for state in states]


def _declared(file: Sls, state_id: str) -> Iterator[State]:
    body, place = file.tree.entries[state_id], file.tree.places[state_id]
    if state_id in ("extend", "exclude"):
        raise SourceError(f'"{state_id}" is not supported. {USE_SALT}', place)
    if isinstance(body, Scalar) and isinstance(body.value, str) and "." in body.value:
        body = MappingNode(place, {body.value: SequenceNode(place)}, {body.value: body.place})
    if not (isinstance(body, MappingNode) and body.entries):
        raise SourceError('A state ID needs a function indented under it, such as "module.run:".', place)
    types: set[str] = set()
    for key, listed in body.entries.items():
        function, arguments = _declaration(key, listed, body.places[key])
        state = State(state_id, file.name, place, function, state_id, file.included_from)
        if state.type in types:
            raise SourceError(f'An ID takes one "{state.type}" state: give this one its own ID.', body.places[key])
        types.add(state.type)
        yield _completed(state, arguments, body.places[key])


def _declaration(key: str, listed: Node, place: SourceLocation) -> tuple[str, MappingNode]:
    """The function, from `module.run:` or from `module:` with `- run`, and the arguments."""
    if not isinstance(listed, SequenceNode):
        fix = "remove the colon if it has none" if is_null(listed) else 'start each with "- "'
        raise SourceError(f"A function takes a list of arguments: {fix}.", place)
    function, arguments = key, MappingNode(place)
    for item in listed.items:
        if isinstance(item, Scalar) and "." not in function and str(item.value).isidentifier():
            function += f".{item.value}"
        elif not isinstance(item, MappingNode):
            raise SourceError('Write an argument as "- key: value", with a colon and a space.', item.place)
        elif len(item.entries) != 1:
            raise SourceError('One "- " takes one key. Indent what belongs under it by two more spaces.', item.place)
        else:
            [name] = item.entries
            if name in arguments.entries:
                raise SourceError(f'"{name}" is given at {arguments.places[name]} too: remove one.', item.place)
            arguments.entries[name], arguments.places[name] = item.entries[name], item.places[name]
    return function, arguments


def _completed(state: State, arguments: MappingNode, place: SourceLocation) -> State:
    given = arguments.entries
    # As in Salt, a name that is not text gives way to the ID.
    name = value_of(given["name"]) if "name" in given else None
    state = replace(state, name=name if isinstance(name, str) else state.id, order=_order(given.get("order")))
    if state.is_login:
        return state
    if state.function not in (MODULE_RUN, *STATES):
        hint = did_you_mean(state.function, [MODULE_RUN, *STATES]) if state.type in ("maas", "maasng", "module") else ""
        message = f'The state "{state.function}" is not supported: only module.run and our maas and maasng states are.'
        raise SourceError(message + (hint or f" {USE_SALT}"), place)
    for key in given:
        if key in _SALTS:
            message = f'"{key}" is not supported: only require, require_in and order are. {USE_SALT}'
            raise SourceError(message, arguments.places[key])
    state = replace(state, require=_requisites(given.get("require")), require_in=_requisites(given.get("require_in")))
    own = MappingNode(place, {key: node for key, node in given.items() if key not in _OURS}, arguments.places)
    if state.function == MODULE_RUN:
        calls = calls_of(state.name, arguments.places.get("name", place), own)
    else:
        calls = (Call.of(state.function, [state.name], own),)
    return replace(state, calls=calls, arguments=value_of(own))


def _order(node: Node | None) -> float | None:
    if node is None:
        return None
    order = value_of(node)
    if order in ("first", "last"):
        return 0 if order == "first" else LAST
    if isinstance(order, bool) or not isinstance(order, int | float):
        raise SourceError('"order" takes a number without quotes, first or last.', node.place)
    return order


def _requisites(listed: Node | None) -> tuple[Requisite, ...]:
    if listed is None:
        return ()
    if not isinstance(listed, SequenceNode):
        raise SourceError('Requisites are a list, as in "- module: wait_for_machines".', listed.place)
    return tuple(map(_requisite, listed.items))


def _requisite(item: Node) -> Requisite:
    [(kind, target), *more] = item.entries.items() if isinstance(item, MappingNode) and item.entries else [("id", item)]
    if more or not (isinstance(target, Scalar) and target.value):
        raise SourceError('Write a requisite as "- TYPE: ID", "- ID" or "- sls: NAME".', item.place)
    return Requisite(kind, str(target.value), item.place)
