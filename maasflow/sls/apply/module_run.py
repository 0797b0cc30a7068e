"""`module.run` in its two syntaxes: what a declaration calls, and the comment that Salt would give."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from maasflow.model.errors import did_you_mean
from maasflow.pillar.nodes import MappingNode, SequenceNode, SourceError, SourceLocation, is_null
from maasflow.sls.apply.render import USE_SALT
from maasflow.sls.apply.state import FUNCTIONS, Call, value_of

#: In the old syntax these parameters are written with `m_` in front, since Salt uses their names itself.
_RENAMED = {f"m_{name}": name for name in ("name", "names", "fun", "state", "saltenv")}


def calls_of(name: str, name_place: SourceLocation, arguments: MappingNode) -> tuple[Call, ...]:
    """As in Salt, it is the new syntax if every key has a dot, and else `name` is the function."""
    functions = [key for key in arguments.entries if "." in key]
    if not functions:
        return (_old(name, name_place, arguments),)
    for key in arguments.entries:
        if key not in functions:
            message = f'"{key}" stands beside {functions[0]}. If it is an argument, indent it under that.'
            raise SourceError(message, arguments.places[key])
    return tuple(_new(label, arguments) for label in functions)


def outcome_of(calls: Sequence[Call], test: bool, perform: Callable[[Call], Any]) -> dict[str, Any]:
    """The state's return. A test run calls nothing."""
    first = calls[0]
    if test:
        names = ", ".join(call.function for call in calls)
        new = f"Function{'s' if calls[1:] else ''} {names} to be executed."
        return {"result": None, "comment": new if first.label else f"Module function {names} is set to execute"}
    if not first.label:
        returned = perform(first)
        if not _succeeded(returned):  # under Salt our functions raise here, so that the comment has the cause
            said = f"Module function {first.function} threw an exception. Exception: {_said(returned)}"
            return {"result": False, "comment": said}
        return {"result": True, "comment": f"Module function {first.function} executed", "changes": {"ret": returned}}
    failures, successes, changes = [], [], {}
    for call in calls:
        returned = perform(call)
        if _succeeded(returned):
            successes.append(f"{call.label}: {_said(returned)}")
            changes[call.label] = returned
        else:
            failures.append(f"'{call.label}' failed: {_said(returned)}")
    return {"result": not failures, "comment": ", ".join(failures + successes), "changes": changes}


def _said(returned: Any) -> object:
    return returned.get("comment", "Success") if isinstance(returned, Mapping) else returned


def _succeeded(returned: Any) -> bool:
    if not isinstance(returned, Mapping):
        return returned is not False
    if returned.get("result") is False or returned.get("retcode", 0) != 0:
        return False
    return all(_succeeded(inner) for inner in returned.values() if isinstance(inner, Mapping))


def _old(function: str, place: SourceLocation, arguments: MappingNode) -> Call:
    _require_known(function, place)
    named = FUNCTIONS[function].own_arguments
    args, keywords = [], MappingNode(place)
    for key, node in arguments.entries.items():
        here, parameter = arguments.places[key], _RENAMED.get(key, key)
        if parameter in named:
            _add(keywords, MappingNode(here, {parameter: node}, {parameter: here}))
        elif key == "args":
            if not isinstance(node, SequenceNode):
                raise SourceError('"args" takes a list, as in [kvm01, kvm02].', here)
            args = value_of(node)
        elif key != "kwargs":
            message = f'Salt would not pass "{key}" on to {function}.{did_you_mean(key, [*named, "kwargs", "require"])}'
            raise SourceError(f'{message} If it is an argument, indent it by four spaces under "- kwargs:".', here)
        elif isinstance(node, MappingNode):
            _add(keywords, node)
        else:
            raise SourceError('"kwargs" takes lines of "key: value", indented by four spaces and with no "- ".', here)
    return Call.of(function, args, keywords)


def _new(label: str, arguments: MappingNode) -> Call:
    function, listed, place = label.partition(":")[0], arguments.entries[label], arguments.places[label]
    _require_known(function, place)
    if not (isinstance(listed, SequenceNode) or is_null(listed)):
        raise SourceError(f'{function} takes a list of arguments: start each with "- ".', place)
    args, keywords = [], MappingNode(place)
    for item in listed.items if isinstance(listed, SequenceNode) else ():
        if isinstance(item, MappingNode):
            _add(keywords, item)
        else:
            args.append(value_of(item))
    return Call.of(function, args, keywords, label)


def _add(keywords: MappingNode, more: MappingNode) -> None:
    for key, place in more.places.items():
        if key in keywords.entries:
            raise SourceError(f'"{key}" is given at {keywords.places[key]} too: remove one.', place)
        keywords.entries[key], keywords.places[key] = more.entries[key], place


def _require_known(function: str, place: SourceLocation) -> None:
    if function not in FUNCTIONS:
        hint = did_you_mean(function, FUNCTIONS) if function.startswith("maas") else ""
        message = f'The function "{function}" is not supported: only our maas and maasng functions are.'
        raise SourceError(message + (hint or f" {USE_SALT}"), place)
