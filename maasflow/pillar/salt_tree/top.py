"""Reads a tree's top.sls: which targets match the minion, and which files it gets in what order."""

import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from maasflow.model.patterns import SIMPLIFY, Pattern
from maasflow.pillar import limits
from maasflow.pillar.jinja.values import refuse_repeats, values_of
from maasflow.pillar.minion import LET_SALT, Minion, lookup
from maasflow.pillar.nodes import MappingNode, Node, Scalar, SequenceNode, SourceError, SourceLocation, is_null

_SHAPE = 'A top.sls has "base:", targets such as "\'*\':" under that, and a list of names under each target.'
_TARGETS_SHOWN = 20
_LETTERS = {
    "G": "grain",
    "P": "grain_pcre",
    "L": "list",
    "E": "pcre",
    "I": "pillar",
    "J": "pillar_pcre",
    "S": "ipcidr",
    "N": "nodegroup",
    "R": "range",
}
_PREFIXED = re.compile(r"([GPIJ])(.)@(.+)|([A-Z])()@(.+)")
_MALFORMED = 'This target is malformed. Join its parts with "and", "or" and "not", with spaces around each bracket.'


class Entry(NamedTuple):
    """A name in top.sls."""

    name: str
    place: SourceLocation
    optional: bool


def entries_for(top: MappingNode, minion: Minion, file: str) -> list[Entry]:
    """The names under the targets that match, each once."""
    refuse_repeats(top)
    found: list[tuple[int, Entry]] = []
    seen: list[str] = []
    for environment, targets in top.entries.items():
        if environment == "include":
            raise SourceError(f'"include" in top.sls is not supported. {LET_SALT}', top.places[environment])
        if is_null(targets):
            continue
        if not isinstance(targets, MappingNode):
            raise SourceError(_SHAPE, top.places[environment])
        for target, body in targets.entries.items():
            seen.append(f'"{target}"')
            given = _target(target, body, targets.places[target], minion)
            if given and environment != "base" and len(top.entries) > 1:
                message = f'This matches in the environment "{environment}", whose folder is not known. {LET_SALT}'
                raise SourceError(message, targets.places[target])
            found += given
    if not found:
        shown = ", ".join(seen[:_TARGETS_SHOWN] + ["…"] * (len(seen) > _TARGETS_SHOWN)) or "none"
        message = f'No target gives the minion "{minion.id}" a file. The targets are: {shown}.'
        raise SourceError(f"{message} Say whose pillar you want with --minion-id, or --grain.", SourceLocation(file, 1))
    entries: dict[str, Entry] = {}
    for _, entry in sorted(found, key=lambda pair: pair[0]):
        entries.setdefault(entry.name, entry)
    return list(entries.values())


def _target(target: str, body: Node, place: SourceLocation, minion: Minion) -> list[tuple[int, Entry]]:
    if is_null(body):
        return []
    if not isinstance(body, SequenceNode) or any(isinstance(item, SequenceNode) for item in body.items):
        raise SourceError(_SHAPE, place)
    options = {
        key: value for item in body.items if isinstance(item, MappingNode) for key, value in values_of(item).items()
    }
    if not matches(target, str(options.get("match", "compound")), minion, place):
        return []
    order = str(options.get("order"))
    rank = int(order) if order.removeprefix("-").isdecimal() and len(order) < 20 else 0
    names = [item for item in body.items if isinstance(item, Scalar) and item.value]
    return [(rank, Entry(str(name.value), name.place, bool(options.get("ignore_missing")))) for name in names]


def matches(target: str, matcher: str, minion: Minion, place: SourceLocation, delimiter: str = ":") -> bool:
    """True if the target matches the minion. A matcher that needs a master or a real minion raises SourceError."""
    if matcher in ("grain", "grain_pcre"):
        minion.note_grain(target.split(delimiter, 1)[0], lambda: place)
    try:
        match matcher:
            case "compound":
                return _compound(target, minion, place)
            case "glob":
                return fnmatchcase(minion.id, target)
            case "list":
                return minion.id in target.split(",")
            case "pcre":
                return _pcre(minion.id, target)
            case "grain":
                return _has(minion.grains, target, delimiter, fnmatchcase)
            case "grain_pcre":
                return _has(minion.grains, target, delimiter, _pcre)
    except (re.error, OverflowError, RecursionError) as error:
        raise SourceError(f"This target is not a regular expression: {error}.", place) from None
    except TimeoutError:
        message = f"This regular expression runs for more than {limits.TARGET_SECONDS} s, the limit. {SIMPLIFY}"
        raise SourceError(message, place) from None
    raise SourceError(f'The matcher "{matcher}" is not supported. {LET_SALT}', place)


def _pcre(text: str, pattern: str) -> bool:
    return bool(Pattern(pattern, 0, limits.TARGET_SECONDS).match(text))


def _has(grains: Any, target: str, delimiter: str, fits: Callable[[str, str], bool]) -> bool:
    """A value may hold the delimiter too, so every split into a path and a pattern is tried."""
    parts = target.split(delimiter)
    for cut in range(1, len(parts)):
        found, pattern = lookup(grains, parts[:cut], {}), delimiter.join(parts[cut:])
        for member in found if isinstance(found, list) else [found]:
            texts = list(member) if isinstance(member, Mapping) else [member]
            if any(fits(str(text).lower(), pattern.lower()) for text in texts):
                return True
    return False


def _compound(target: str, minion: Minion, place: SourceLocation) -> bool:
    # For each open bracket: an earlier alternative matched, the present one still can, and "not" is pending.
    outer: list[tuple[bool, bool, bool]] = []
    earlier, present, negated, wants_operand = False, True, False, True
    for word in target.split():
        if word == "not":
            negated, wants_operand = not negated, True
        elif wants_operand == (word in ("and", "or", ")")) or (word == ")" and not outer):
            raise SourceError(_MALFORMED, place)
        elif word == "(":
            outer.append((earlier, present, negated))
            earlier, present, negated = False, True, False
        elif word in ("and", "or"):
            wants_operand = True
            if word == "or":
                earlier, present = earlier or present, True
        else:
            if word == ")":
                value = earlier or present
                earlier, present, negated = outer.pop()
            else:
                value = _word(word, minion, place)
            present, negated, wants_operand = present and value != negated, False, False
    if outer or wants_operand:
        raise SourceError(_MALFORMED, place)
    return earlier or present


def _word(word: str, minion: Minion, place: SourceLocation) -> bool:
    prefixed = _PREFIXED.fullmatch(word)
    if not prefixed:
        return matches(word, "glob", minion, place)
    letter, delimiter, pattern = (group for group in prefixed.groups() if group is not None)
    return matches(pattern, _LETTERS.get(letter, f"{letter}@"), minion, place, delimiter or ":")
