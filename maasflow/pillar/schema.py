"""A JSON Schema for editors. It describes the input forms; pydantic's own schema would describe the parsed values."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, get_args, get_origin

from pydantic import BeforeValidator, PlainValidator

from maasflow.model.secret import Secret
from maasflow.model.text import BOOLEANS
from maasflow.pillar.sections.region import Pillar
from maasflow.pillar.sections.section import Section, Unknown
from maasflow.pillar.sections.values import OneOf, as_ip, as_mac

Schema = dict[str, Any]

#: Anywhere, a value may be absent, a reclass reference, or Jinja.
_PLACEHOLDER: Schema = {"type": ["null", "string"], "pattern": r"\$\{.+\}|\{\{.+\}\}"}
# An editor's YAML reads 20.10 as a number and may read "no" as a boolean, where we keep the text.
_SCALAR: Schema = {"type": ["string", "number", "boolean"]}
_BY_TYPE: dict[object, Schema] = {
    int: {"type": ["integer", "string"], "minimum": 0, "pattern": r"^\s*(\d|[A-Za-z]+-?\d|[Uu]ntagged)"},
    float: {"type": ["number", "string"], "minimum": 0, "pattern": r"^\s*[\d.]"},
}
_BY_PARSER: dict[object, Schema] = {
    as_ip: {"type": "string", "pattern": r"^\s*((\d{1,3}\.){3}\d{1,3}|[0-9A-Fa-f]*:[0-9A-Fa-f:.]+)?\s*$"},
    as_mac: {
        "type": ["string", "number"],
        "pattern": r"^\s*(([0-9A-Fa-f]{1,2}[:. -]){5}[0-9A-Fa-f]{1,2}|([0-9A-Fa-f]{2}[:. -]?){6})?\s*$",
    },
}


def json_schema() -> Schema:
    """The schema of a pillar file, or of a reclass class."""
    definitions: dict[str, Schema] = {"unsaid": _PLACEHOLDER}
    pillar = _object(Pillar, definitions)
    pillar["properties"]["parameters"] = {"$ref": "#"}
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "maasflow pillar"}
    return head | pillar | {"type": ["object", "null"], "definitions": definitions}


def _object(section: type[Section], definitions: dict[str, Schema]) -> Schema:
    keys: Schema = {key: {} for key in sorted(section.accepted)}
    for key, field in section.model_fields.items():
        keys[key] = {"description": field.description, **_value(field.rebuild_annotation(), definitions)}
    schema = {"type": "object", "properties": keys}
    if section.unknown in (Unknown.WARNING, Unknown.ERROR):
        # In reclass, ~key replaces where key would merge.
        return schema | {"patternProperties": {"^~": {}}, "additionalProperties": False}
    return schema


def _value(kind: Any, definitions: dict[str, Schema]) -> Schema:
    return {"anyOf": [*_forms(kind, (), definitions), {"$ref": "#/definitions/unsaid"}]}


def _forms(kind: Any, parsers: Sequence[object], definitions: dict[str, Schema]) -> list[Schema]:
    """The schemas of the forms that a value of this type may take. A type with a parser also has a short form."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Annotated:
        own = [each.func for each in inner[1:] if isinstance(each, BeforeValidator | PlainValidator)]
        return _forms(inner[0], [*parsers, *own], definitions)
    if origin is dict:
        names = [_SCALAR, {"type": "array", "items": _SCALAR}] if parsers else []
        return [{"type": "object", "additionalProperties": _value(inner[1], definitions)}, *names]
    if origin in (tuple, frozenset):
        one = [] if _is_section(inner[0]) else _forms(inner[0], (), definitions)
        return [{"type": "array", "items": _value(inner[0], definitions)}, *one]
    if inner:
        return [form for each in inner if each is not type(None) for form in _forms(each, parsers, definitions)]
    if _is_section(kind):
        if kind.__name__ not in definitions:
            definitions[kind.__name__] = _object(kind, definitions)
        return [{"$ref": f"#/definitions/{kind.__name__}"}, *([_SCALAR] if parsers else [])]
    return _scalars(kind, parsers)


def _scalars(kind: Any, parsers: Sequence[object]) -> list[Schema]:
    for parser in parsers:
        if isinstance(parser, OneOf):
            return _words(parser.words)
        if parser in _BY_PARSER:
            return [_BY_PARSER[parser]]
    if kind is bool:
        return [{"enum": [True, False, 0, 1]}, *_words(tuple(BOOLEANS))]
    if kind is Secret:  # user data may be a mapping
        return [_SCALAR, {"type": "object"}]
    return [_BY_TYPE.get(kind, _SCALAR)]


def _words(words: Sequence[str]) -> list[Schema]:
    """The words for an editor to offer, and a pattern for them in any letter case."""
    spelt = (re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", word) for word in words)
    pattern = re.sub(r"[.+]", r"\\\g<0>", "|".join(spelt))
    return [{"enum": list(words)}, {"type": "string", "pattern": f"^({pattern})$"}]


def _is_section(kind: object) -> bool:
    return isinstance(kind, type) and get_origin(kind) is None and issubclass(kind, Section)
