"""The commonly used filters, tests and tags (`import_yaml`, `load_yaml` and so on) that Salt adds to Jinja."""

import base64
import hashlib
import json
import re
import shlex
from collections.abc import Callable, Iterable
from typing import Any

import regex
import yaml
from jinja2 import nodes, pass_environment
from jinja2.ext import Extension
from jinja2.parser import Parser

from maasflow.model.patterns import Pattern
from maasflow.pillar.jinja.sandbox import Sandbox
from maasflow.pillar.jinja.values import plain
from maasflow.pillar.minion import lookup

_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_ONE_LINE = 2**30


def printed(value: Any) -> str:
    """A list or a mapping as `{{ value }}` writes it: Python's form, with text that YAML reads back unchanged."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{printed(key)}: {printed(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(printed, value)) + "]"
    return _double_quoted(value) if isinstance(value, str) and "\\" in repr(value) else repr(value)


def _yaml(value: Any, flow_style: bool = True) -> str:
    text = yaml.dump(plain(value), Dumper=_DUMPER, default_flow_style=flow_style, allow_unicode=True, width=_ONE_LINE)
    return text.strip().removesuffix("\n...")


def _json(value: Any, sort_keys: bool = True, indent: int | None = None) -> str:
    return json.dumps(plain(value), sort_keys=sort_keys, indent=indent and min(indent, 16), ensure_ascii=False)


def _double_quoted(value: Any) -> str:
    return yaml.dump(plain(str(value)), Dumper=_DUMPER, default_style='"', allow_unicode=True, width=_ONE_LINE).strip()


def _to_bool(value: Any) -> bool:
    if isinstance(value, str):
        return value.lower() in ("yes", "1", "true")
    return value > 0 if isinstance(value, int) else isinstance(value, list | dict | set) and bool(value)


def _pattern(sandbox: Sandbox, pattern: str, ignorecase: bool = False, multiline: bool = False) -> Pattern:
    return Pattern(plain(pattern), (re.I if ignorecase else 0) | (re.M if multiline else 0), sandbox.seconds_left())


@pass_environment
def _regex_match(sandbox: Sandbox, text: str, *args: Any, **flags: Any) -> tuple[Any, ...] | None:
    return _groups(_pattern(sandbox, *args, **flags).match(text))


@pass_environment
def _regex_search(sandbox: Sandbox, text: str, *args: Any, **flags: Any) -> tuple[Any, ...] | None:
    return _groups(_pattern(sandbox, *args, **flags).search(text))


@pass_environment
def _regex_replace(sandbox: Sandbox, text: str, pattern: str, new: str, *args: Any, **flags: Any) -> str:
    return _pattern(sandbox, pattern, *args, **flags).sub(new, text)


@pass_environment
def _is_match(sandbox: Sandbox, text: str, *args: Any, **flags: Any) -> bool:
    return bool(_pattern(sandbox, *args, **flags).match(text))


def _groups(found: "regex.Match[str] | None") -> tuple[Any, ...] | None:
    return (found.groups() or (found[0],)) if found else None


def _unique(values: Iterable[Any]) -> list[Any]:
    values = list(values)
    try:
        return list(dict.fromkeys(values))
    except TypeError:  # mappings or lists
        return [value for position, value in enumerate(values) if values.index(value) == position]


def _difference(these: Any, those: Any) -> list[Any]:
    return _unique(item for item in these if item not in those)


def _digest(name: str) -> Callable[[Any], str]:
    return lambda text: hashlib.new(name, str(text).encode(), usedforsecurity=False).hexdigest()


#: These write data out, with its keys sorted.
WRITERS: dict[str, Callable[..., str]] = {
    "yaml": _yaml,
    "json": _json,
    "tojson": lambda value, indent=None, sort_keys=True: _json(value, sort_keys, indent),
    "yaml_encode": lambda value: _double_quoted(value) if isinstance(plain(value), str) else _yaml(value),
    "yaml_dquote": _double_quoted,
    "yaml_squote": lambda value: "'" + str(value).replace("'", "''") + "'",
}

FILTERS: dict[str, Callable[..., Any]] = {
    "to_bool": _to_bool,
    "quote": lambda text: shlex.quote(str(text)),
    "regex_escape": re.escape,
    "regex_match": _regex_match,
    "regex_search": _regex_search,
    "regex_replace": _regex_replace,
    "sequence": lambda value: value if isinstance(value, list | tuple | set | dict) else [value],
    "is_list": lambda value: isinstance(value, list),
    "unique": _unique,
    "union": lambda these, those: _unique([*these, *those]),
    "intersect": lambda these, those: _unique(item for item in these if item in those),
    "difference": _difference,
    "symmetric_difference": lambda these, those: _difference(these, those) + _difference(those, these),
    "traverse": lookup,
    "base64_encode": lambda text: base64.b64encode(str(text).encode()).decode(),
    "base64_decode": lambda text: base64.b64decode(text).decode(),
    **{name: _digest(name) for name in ("md5", "sha1", "sha256", "sha512")},
}

TESTS: dict[str, Callable[..., bool]] = {"match": _is_match}


class DataTags(Extension):
    """Turns each tag into a call of the environment's `import_data` or `load_data`."""

    tags = {f"{verb}_{kind}" for verb in ("import", "load") for kind in ("yaml", "json", "text")}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node | list[nodes.Node]:
        """Compile the tag to an assignment."""
        line = parser.stream.current.lineno
        verb, kind = parser.stream.current.value.split("_")
        if verb == "import":
            parsed = parser.parse_import()
            context = nodes.DerivedContextReference() if parsed.with_context else nodes.Const(None)
            return [_assign(parsed.target, "import_data", [parsed.template, nodes.Const(kind), context], line)]
        next(parser.stream)
        parser.stream.expect("name:as")
        name = parser.stream.expect("name").value
        body = parser.parse_statements(("name:endload",), drop_needle=True)
        # Lines can be counted from the start of the block unless a statement in it repeats or drops some.
        straight = len(body) == 1 and isinstance(body[0], nodes.Output)
        first = body[0].lineno if straight else line
        where = [nodes.Const(value) for value in (kind, parser.filename, first, straight)]
        return [
            nodes.AssignBlock(nodes.Name(name, "store"), None, body).set_lineno(line),
            _assign(name, "load_data", [nodes.Name(name, "load"), *where], line),
        ]


def _assign(name: str, method: str, arguments: list[nodes.Expr], line: int) -> nodes.Node:
    call = nodes.Call(nodes.EnvironmentAttribute(method), arguments, [], None, None)
    return nodes.Assign(nodes.Name(name, "store"), call).set_lineno(line)
