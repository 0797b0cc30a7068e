"""Validates the pillar against the sections' models, and reports each problem with its location."""

import difflib
import functools
import re
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import ValidationError

from maasflow.model.errors import did_you_mean
from maasflow.pillar.nodes import (
    ErrorNode,
    KeyPath,
    MappingNode,
    Node,
    Repeat,
    Scalar,
    SequenceNode,
    children,
    is_null,
    repeats_in,
)
from maasflow.pillar.power_drivers import PARAMETERS
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.redact import mask_value
from maasflow.pillar.sections.section import CoercionWarning, Section, Unknown

#: Keys that decide which machines and disks are erased, each with the section that it belongs in.
_ERASING = {
    "recovery": "maas:region or a machine",
    "fio": "recovery",
    "disk_layout": "a machine",
    "goal": "a machine or a role",
    "expect": "a machine or a role",
    "root_device": "disk_layout",
    "bootable_device": "disk_layout",
}
_HOMES = {
    **dict.fromkeys(("machines", "roles", "timeout", "rollout", "subnets", "fabrics"), "maas:region"),
    **dict.fromkeys((key for key in (*PARAMETERS, "power_password") if key.startswith("power_")), "power_parameters"),
    **_ERASING,
}
_NOT_A_MAPPING = 'This must be a mapping: indent "key: value" lines under it, with a space after each colon.'
_NOT_A_KEY = (
    'A key here has no value, or is not a name. Put a space after each colon, and quotes around text with a ",".'
)


def _misplacement(key: str) -> str | None:
    """The message for a key that belongs in another section. None if no other section has it."""
    home = _HOMES.get(key)
    return home and f"This key has no effect here: it belongs under {home}. Check its indentation."


def _decides_erasing(key: str, node: Node, *, among_others: bool) -> bool:
    """True if ignoring this key could erase other disks. `among_others` means that it may be another formula's."""
    if among_others:
        return key == "recovery" and isinstance(node, MappingNode) and "fio" in node.entries
    return key in _ERASING and not is_null(node)


Model = TypeVar("Model", bound=Section)


def validate(model: type[Model], problems: ProblemCollector) -> Model:
    """Parse the merged pillar. An invalid value is reported and left out, so that all errors are found at once."""
    data = {key: node.data() for key, node in problems.tree.entries.items() if key in model.known_keys()}
    error_nodes = dict(_error_nodes(problems.tree.entries.get("maas"), ("maas",)))
    while True:
        try:
            parsed = model.model_validate(data)
        except ValidationError as faults:
            for error in faults.errors(include_url=False):
                _report_and_drop(error, data, problems, quietly=error["loc"] in error_nodes)
        else:
            _check_keys(parsed, problems.tree, (), problems)
            for path, node in error_nodes.items():
                if _is_used(parsed, path):
                    problems.error(path, node.why, node.place)
            return parsed


def _error_nodes(node: Node | None, path: KeyPath) -> Iterator[tuple[KeyPath, ErrorNode]]:
    if isinstance(node, ErrorNode):
        yield path, node
    elif node is not None:
        for step, child in children(node):
            if type(child) is not Scalar:
                yield from _error_nodes(child, (*path, step))


def _is_used(value: object, path: KeyPath) -> bool:
    """True if maasflow reads this key, or might."""
    for depth, step in enumerate(path):
        if isinstance(value, Section):
            if step not in type(value).model_fields:
                # Below the region's own keys, an accepted key may be another spelling of a field.
                return value.model_extra is not None or (depth > 2 and step in value.accepted)
            value = getattr(value, str(step))
        elif isinstance(value, dict):
            value = value.get(step)
    return True


def _report_and_drop(error: Any, data: dict[str, Any], problems: ProblemCollector, *, quietly: bool) -> None:
    """Report one pydantic error, and drop or replace the value so that the next pass gets past it."""
    path, cause = error["loc"], error.get("ctx", {}).get("error")
    slots = list(_slots(data, path))
    if isinstance(cause, CoercionWarning):
        problems.warn(path, str(cause))
        for holder, step in slots[-1:]:
            holder[step] = cause.value
        return
    message = str(cause) if cause else _NOT_A_MAPPING if error["type"] in ("model_type", "dict_type") else error["msg"]
    if not quietly:
        problems.error(path, mask_value(message, error["input"]))
    holder, step = [slot for slot in slots if isinstance(slot[0], dict)][-1]
    holder[step] = None


def _slots(data: Any, path: KeyPath) -> Iterator[tuple[Any, str | int]]:
    for step in path:
        if not (step in data if isinstance(data, dict) else isinstance(data, list) and isinstance(step, int)):
            return
        yield data, step
        data = data[step]


def _check_keys(value: object, node: Node, path: KeyPath, problems: ProblemCollector) -> None:
    """Report unknown and repeated keys, in the parts that were parsed and in no others."""
    if not isinstance(node, MappingNode):
        return
    if isinstance(value, Section):
        used = vars(value)
        for key in node.entries:
            if key not in used:
                _report_unknown(type(value), key, node, path, problems)
    elif isinstance(value, dict):
        used = value
    else:  # user data, whose keys are as secret as its values
        for repeat in repeats_in(node):
            _report_repeat(repeat, path, problems)
        return
    passed_on = isinstance(value, Section) and value.unknown is Unknown.PASSED_ON
    for repeat in node.repeats:
        if repeat.key in used or (passed_on and not is_null(node.entries[repeat.key])):
            _report_repeat(repeat, (*path, repeat.key), problems)
    _check_child_keys(used, node, path, problems)


def _check_child_keys(used: dict[str, Any], node: MappingNode, path: KeyPath, problems: ProblemCollector) -> None:
    for key, child in node.entries.items():
        if isinstance(child, MappingNode) and used.get(key) is not None:
            _check_keys(used[key], child, (*path, key), problems)
        elif isinstance(child, SequenceNode) and isinstance(used.get(key), tuple):
            for position, (item, written) in enumerate(zip(used[key], child.items, strict=False)):
                _check_keys(item, written, (*path, key, position), problems)


def _report_repeat(repeat: Repeat, path: KeyPath, problems: ProblemCollector) -> None:
    if repeat.first == repeat.again:
        message = f"This key is set twice by {repeat.first}. In a loop, give each iteration a name of its own."
    else:
        message = f"This key is set twice, at {repeat.first} and at {repeat.again}. Remove or rename one."
    if repeat.same_value:
        problems.warn(path, f"{message} The values are the same, but Salt refuses this in an SLS file.", repeat.again)
    else:
        problems.error(path, message, repeat.again)


def _report_unknown(
    section: type[Section], key: str, table: MappingNode, path: KeyPath, problems: ProblemCollector
) -> None:
    ignored = section.unknown is Unknown.IGNORED
    erasing = _decides_erasing(key, table.entries[key], among_others=ignored)
    if key in section.accepted or (ignored and not erasing):
        return
    passed_on = section.unknown is Unknown.PASSED_ON
    report = problems.error if erasing or section.unknown is Unknown.ERROR else problems.warn
    # In braces, `power_pass:secret` is one key, and so is whatever follows a comma in a password. Name neither.
    if is_null(table.entries[key]) and (passed_on or not re.fullmatch(r"[\w.~-]+", key)):
        (problems.error if passed_on else report)(path, _NOT_A_KEY, table.places[key])
    elif (erasing or not passed_on) and (message := _misplacement(key)):
        (problems.error if key == "machines" else report)((*path, key), message, table.places[key])
    elif meant := _near_miss(section, key):
        problems.error((*path, key), f'This key is not known. Did you mean "{meant}"?', table.places[key])
    else:
        report((*path, key), _unknown_message(section, key), table.places[key])


@functools.lru_cache(maxsize=256)
def _near_miss(section: type[Section], key: str) -> str | None:
    word = key[:100].lower()
    swapped = (name for name in section.critical if sorted(name) == sorted(word))  # difflib misses "gaol"
    return next(swapped, None) or next(iter(difflib.get_close_matches(word, section.critical, n=1, cutoff=0.8)), None)


@functools.lru_cache(maxsize=256)  # a template loop repeats a typo for every machine, and the search is slow
def _unknown_message(section: type[Section], key: str) -> str:
    hint = did_you_mean(key[:100], sorted(section.known_keys()))
    if section.unknown is Unknown.ERROR:
        return f"This key is not known.{hint or ' The keys here are: ' + ', '.join(section.model_fields) + '.'}"
    fate = "goes to MAAS as it is" if section.unknown is Unknown.PASSED_ON else "has no effect"
    return f"This key is not known, and {fate}.{hint}"
