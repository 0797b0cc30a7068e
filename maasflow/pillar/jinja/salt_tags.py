"""Salt's tags: `import_yaml`, `load_yaml`, and their twins for JSON and text."""

from __future__ import annotations

from jinja2 import nodes
from jinja2.ext import Extension
from jinja2.parser import Parser


class DataTags(Extension):
    """Turns each tag into a call of the environment's `import_data` or `load_data`."""

    tags = {f"{verb}_{kind}" for verb in ("import", "load") for kind in ("yaml", "json", "text")}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node | list[nodes.Node]:
        """The assignment that the tag stands for."""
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
