"""Whether a target in top.sls matches the minion."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from maasflow.pillar.minion import LET_SALT, Minion, lookup
from maasflow.pillar.tree import Place, Unreadable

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


def matches(target: str, matcher: str, minion: Minion, place: Place, delimiter: str = ":") -> bool:
    """Whether it does. A matcher that needs a master or a real minion is refused."""
    if matcher in ("grain", "grain_pcre"):
        minion.ask(target.split(delimiter, 1)[0], lambda: place)
    try:
        match matcher:
            case "compound":
                return _compound(target, minion, place)
            case "glob":
                return fnmatchcase(minion.id, target)
            case "list":
                return minion.id in target.split(",")
            case "pcre":
                return bool(re.match(target, minion.id))
            case "grain":
                return _has(minion.grains, target, delimiter, fnmatchcase)
            case "grain_pcre":
                return _has(minion.grains, target, delimiter, lambda text, pattern: bool(re.match(pattern, text)))
    except (re.error, OverflowError, RecursionError) as fault:
        raise Unreadable(f"This target is not a regular expression: {fault}.", place) from None
    raise Unreadable(f'The matcher "{matcher}" is not supported. {LET_SALT}', place)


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


def _compound(target: str, minion: Minion, place: Place) -> bool:
    # For each open bracket: an earlier alternative matched, the present one still can, and "not" is pending.
    outer: list[tuple[bool, bool, bool]] = []
    earlier, present, negated, wants_operand = False, True, False, True
    for word in target.split():
        if word == "not":
            negated, wants_operand = not negated, True
        elif wants_operand == (word in ("and", "or", ")")) or (word == ")" and not outer):
            raise Unreadable(_MALFORMED, place)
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
        raise Unreadable(_MALFORMED, place)
    return earlier or present


def _word(word: str, minion: Minion, place: Place) -> bool:
    prefixed = _PREFIXED.fullmatch(word)
    if not prefixed:
        return matches(word, "glob", minion, place)
    letter, delimiter, pattern = (group for group in prefixed.groups() if group is not None)
    return matches(pattern, _LETTERS.get(letter, f"{letter}@"), minion, place, delimiter or ":")
