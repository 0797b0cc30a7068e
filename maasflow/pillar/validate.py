"""Parses the tree with the sections' models, and turns their complaints into located problems."""

from __future__ import annotations

import difflib
import functools
import re
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import ValidationError

from maasflow.model.errors import did_you_mean
from maasflow.pillar.findings import Findings
from maasflow.pillar.misplaced import decides_erasing, misplacement
from maasflow.pillar.secrecy import without_value
from maasflow.pillar.sections.section import Guess, Section, Unknown
from maasflow.pillar.tree import Faulty, Items, KeyPath, Node, Repeat, Scalar, Table, is_null

Model = TypeVar("Model", bound=Section)

_NOT_A_MAPPING = 'This must be a mapping: indent "key: value" lines under it, with a space after each colon.'
_NOT_A_KEY = (
    'A key here has no value, or is not a name. Put a space after each colon, and quotes around text with a ",".'
)


def validate(model: type[Model], findings: Findings) -> Model:
    """The tree as far as it can be understood: a value that is wrong is reported, and left out."""
    data = {key: node.data() for key, node in findings.tree.entries.items() if key in model.known_keys()}
    faulty = dict(_faulty(findings.tree.entries.get("maas"), ("maas",)))
    while True:
        try:
            parsed = model.model_validate(data)
        except ValidationError as faults:
            for fault in faults.errors(include_url=False):
                _settle(fault, data, findings, quietly=fault["loc"] in faulty)
        else:
            _review(parsed, findings.tree, (), findings)
            for path, node in faulty.items():
                if _is_used(parsed, path):
                    findings.error(path, node.why, node.place)
            return parsed


def _faulty(node: Node | None, path: KeyPath) -> Iterator[tuple[KeyPath, Faulty]]:
    if isinstance(node, Faulty):
        yield path, node
    elif isinstance(node, Table | Items):
        for step, child in node.entries.items() if isinstance(node, Table) else enumerate(node.items):
            if type(child) is not Scalar:
                yield from _faulty(child, (*path, step))


def _is_used(value: object, path: KeyPath) -> bool:
    """Whether anything reads this key. In doubt it does."""
    for depth, step in enumerate(path):
        if isinstance(value, Section):
            if step not in type(value).model_fields:
                # Below the region's own keys, an accepted key may be another spelling of a field.
                return value.model_extra is not None or (depth > 2 and step in value.accepted)
            value = getattr(value, str(step))
        elif isinstance(value, dict):
            value = value.get(step)
    return True


def _settle(fault: Any, data: dict[str, Any], findings: Findings, *, quietly: bool) -> None:
    """Report one complaint, and change the data so that the next pass gets by it."""
    path, cause = fault["loc"], fault.get("ctx", {}).get("error")
    slots = list(_slots(data, path))
    if isinstance(cause, Guess):
        findings.warn(path, str(cause))
        for holder, step in slots[-1:]:
            holder[step] = cause.value
        return
    message = str(cause) if cause else _NOT_A_MAPPING if fault["type"] in ("model_type", "dict_type") else fault["msg"]
    if not quietly:
        findings.error(path, without_value(message, fault["input"]))
    holder, step = [slot for slot in slots if isinstance(slot[0], dict)][-1]
    holder[step] = None


def _slots(data: Any, path: KeyPath) -> Iterator[tuple[Any, str | int]]:
    for step in path:
        if not (step in data if isinstance(data, dict) else isinstance(data, list) and isinstance(step, int)):
            return
        yield data, step
        data = data[step]


def _review(value: object, node: Node, path: KeyPath, findings: Findings) -> None:
    """Report unknown and repeated keys, in the parts that were parsed and in no others."""
    if not isinstance(node, Table):
        return
    if isinstance(value, Section):
        used = vars(value)
        for key in node.entries:
            if key not in used:
                _unknown(type(value), key, node, path, findings)
    elif isinstance(value, dict):
        used = value
    else:  # user data, whose keys are as secret as its values
        for repeat in _all_repeats(node):
            findings.error(path, _set_twice(repeat), repeat.again)
        return
    passed_on = isinstance(value, Section) and value.unknown is Unknown.PASSED_ON
    for repeat in node.repeats:
        if repeat.key in used or (passed_on and not is_null(node.entries[repeat.key])):
            findings.error((*path, repeat.key), _set_twice(repeat), repeat.again)
    _review_parts(used, node, path, findings)


def _review_parts(used: dict[str, Any], node: Table, path: KeyPath, findings: Findings) -> None:
    for key, child in node.entries.items():
        if isinstance(child, Table) and used.get(key) is not None:
            _review(used[key], child, (*path, key), findings)
        elif isinstance(child, Items) and isinstance(used.get(key), tuple):
            for position, (item, written) in enumerate(zip(used[key], child.items, strict=False)):
                _review(item, written, (*path, key, position), findings)


def _all_repeats(node: Node) -> Iterator[Repeat]:
    if isinstance(node, Table):
        yield from node.repeats
    for child in node.entries.values() if isinstance(node, Table) else node.items if isinstance(node, Items) else ():
        yield from _all_repeats(child)


def _set_twice(repeat: Repeat) -> str:
    if repeat.first == repeat.again:
        return f"This key is set twice by {repeat.first}. In a loop, give each turn a name of its own."
    return f"This key is set twice, at {repeat.first} and at {repeat.again}. Remove or rename one."


def _unknown(section: type[Section], key: str, table: Table, path: KeyPath, findings: Findings) -> None:
    ignored = section.unknown is Unknown.IGNORED
    erasing = decides_erasing(key, table.entries[key], among_others=ignored)
    if key in section.accepted or (ignored and not erasing):
        return
    passed_on = section.unknown is Unknown.PASSED_ON
    report = findings.error if erasing or section.unknown is Unknown.ERROR else findings.warn
    # In braces, `power_pass:secret` is one key, and so is whatever follows a comma in a password. Name neither.
    if is_null(table.entries[key]) and (passed_on or not re.fullmatch(r"[\w.~-]+", key)):
        (findings.error if passed_on else report)(path, _NOT_A_KEY, table.places[key])
    elif (erasing or not passed_on) and (message := misplacement(key)):
        report((*path, key), message, table.places[key])
    elif meant := _near_miss(section, key):
        findings.error((*path, key), f'This key is not known. Did you mean "{meant}"?', table.places[key])
    else:
        report((*path, key), _unknown_message(section, key), table.places[key])


@functools.lru_cache(maxsize=256)
def _near_miss(section: type[Section], key: str) -> str | None:
    return next(iter(difflib.get_close_matches(key[:100].lower(), section.vital, n=1, cutoff=0.8)), None)


@functools.lru_cache(maxsize=256)  # a loop repeats its slip for every machine, and the search is slow
def _unknown_message(section: type[Section], key: str) -> str:
    hint = did_you_mean(key[:100], sorted(section.known_keys()))
    if section.unknown is Unknown.ERROR:
        return f"This key is not known.{hint or ' The keys here are: ' + ', '.join(section.model_fields) + '.'}"
    fate = "goes to MAAS as it is" if section.unknown is Unknown.PASSED_ON else "has no effect"
    return f"This key is not known, and {fate}.{hint}"
