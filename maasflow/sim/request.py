"""Takes an HTTP request apart as MAAS does."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any
from urllib.parse import parse_qsl, unquote

from werkzeug.datastructures import MultiDict
from werkzeug.formparser import FormDataParser
from werkzeug.http import parse_options_header

from maasflow.sim.wire import API


@dataclass(frozen=True)
class Request:
    """A request. `path` is below the API's root, or starts with a slash if it is outside it."""

    method: str
    path: str
    op: str | None
    fields: MultiDict[str, str] = field(repr=False)

    @classmethod
    def parse(cls, method: str, target: str, form: MultiDict[str, str]) -> Request:
        """Find the op, which may be in the query, the form or the path. A write's fields are its form alone."""
        path, _, query_text = target.partition("?")
        path, query = unquote(path).removeprefix(API), MultiDict(parse_qsl(query_text, keep_blank_values=True))
        op = query.get("op") or form.get("op")
        parent, _, last = path.rpartition("/")
        if last.startswith("op-"):
            path, op = f"{parent}/", last.removeprefix("op-")
        return cls(method, path, op, form if method in ("POST", "PUT") else query)


def as_form(fields: Mapping[str, Any]) -> MultiDict[str, str]:
    """Python values as form fields: a list is a repeated field, and None is left out."""
    return MultiDict(
        (name, json.dumps(item) if isinstance(item, bool | dict) else str(item))
        for name, value in fields.items()
        for item in (value if isinstance(value, list | tuple) else [value])
        if item is not None
    )


def parse_body(content_type: str, body: bytes) -> MultiDict[str, str]:
    """The fields of a URL-encoded, multipart or JSON body. A file is a field like any other."""
    if not body:
        return MultiDict()
    mimetype, options = parse_options_header(content_type)
    if mimetype == "application/json":
        try:
            return as_form(dict(json.loads(body)))
        except (ValueError, TypeError):
            return MultiDict()
    _, form, files = FormDataParser().parse(BytesIO(body), mimetype, len(body), options)
    for name, file in files.items(multi=True):
        form.add(name, file.read().decode(errors="replace"))
        file.close()
    return form
