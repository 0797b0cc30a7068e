"""Writes data as editable YAML that Salt and our loader both read back unchanged."""

import math
import re
from collections.abc import Iterator, Mapping

_STEP = "  "
_LONGEST_KEY = 200  # YAML looks only 1024 bytes ahead for a key's colon
_PLAIN = re.compile(r"[A-Za-z][\w./-]*(?: [\w./-]+)*|\d{1,3}(?:\.\d{1,3}){3}", re.ASCII)
_YAML_WORDS = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})
# A brace that would open Jinja, which sees the file before YAML undoes its escapes.
_OPENING = re.compile(r"\{(?=[{%#])")
# Salt has no references, so it would keep the backslash of reclass's escape. It ignores a tag.
_REFERENCE = re.compile(r"\$\{[\w.-]+:")
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r"}


def pillar_text(data: Mapping[str, object], comment: str = "") -> str:
    """The data as an SLS file, under a comment. It takes mappings, lists, text, numbers, booleans and None."""
    remarks = [f"# {_escaped(line)}".rstrip() for line in comment.splitlines()]
    return "".join(f"{line}\n" for line in (*remarks, *(_entries(data, "") if data else ["{}"])))


def _entries(table: Mapping[str, object], margin: str) -> Iterator[str]:
    for key, value in table.items():
        name = _scalar(key)
        if len(name) > _LONGEST_KEY:
            yield f"{margin}? {name}"
            name = ""
        yield from _value(f"{margin}{name}:", value, margin + _STEP)


def _value(lead: str, value: object, margin: str) -> Iterator[str]:
    """The lines of a value that follows `lead`, which ends in a colon or a dash."""
    if isinstance(value, str) and _REFERENCE.search(value):
        lead += " !!str"
    if isinstance(value, Mapping) and value:
        first, *rest = _entries(value, margin)
        yield from [lead + first[len(lead) :]] if lead.endswith("-") else [lead, first]
        yield from rest
    elif isinstance(value, list | tuple) and value:
        yield lead
        for item in value:
            yield from _value(f"{margin}-", item, margin + _STEP)
    elif isinstance(value, str) and "\n" in value.strip("\n"):
        first, *rest = _paragraph(value)
        yield f"{lead} {first}"
        yield from (line and margin + line for line in rest)
    else:
        yield f"{lead} {_scalar(value)}"


def _paragraph(text: str) -> list[str]:
    """A multi-line string: a literal block if that keeps it exact, otherwise a quoted string split over lines."""
    lines = text.removesuffix("\n").split("\n")
    # An editor that trims trailing spaces must not change the value.
    tidy = all(line.isprintable() and not line.endswith(" ") for line in lines)
    if tidy and lines[0][:1].strip() and lines[-1] and not _OPENING.search(text):
        return ["|" if text.endswith("\n") else "|-", *lines]
    pieces = [re.sub("^ ", r"\\ ", _escaped(piece)) for piece in re.findall(r"[^\n]*\n|[^\n]+", text)]
    return ('"' + "\\\n".join(pieces) + '"').split("\n")


def _scalar(value: object) -> str:
    if isinstance(value, str):
        return value if _PLAIN.fullmatch(value) and value.lower() not in _YAML_WORDS else f'"{_escaped(value)}"'
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return re.sub(r"^(-?\d+)e", r"\1.0e", repr(value))  # without a point, YAML 1.1 takes 1e+16 for text
    if isinstance(value, Mapping | list | tuple):
        return "{}" if isinstance(value, Mapping) else "[]"
    raise TypeError(f"A pillar cannot hold this {type(value).__name__}.")


def _escaped(text: str) -> str:
    return _OPENING.sub(r"\\x7b", "".join(map(_character, text)))


def _character(character: str) -> str:
    if "\ud800" <= character <= "\udfff":
        raise ValueError("A pillar cannot hold half of a surrogate pair.")
    if character.isprintable() or character in _ESCAPES:
        return _ESCAPES.get(character, character)
    return character.encode("unicode_escape").decode()
