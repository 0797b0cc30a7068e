"""Takes an HTTP request apart as MAAS does."""

from __future__ import annotations

import json
from base64 import b64decode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any
from urllib.parse import parse_qsl, unquote

from werkzeug.datastructures import MultiDict
from werkzeug.formparser import FormDataParser
from werkzeug.http import parse_options_header
from werkzeug.sansio.multipart import Data, Epilogue, Field, File, MultipartDecoder

from maasflow.sim.wire import API


class Upload(str):
    """A field that came as a file. Where MAAS wants a file, it ignores any other."""

    content: bytes

    def __new__(cls, content: bytes) -> Upload:
        """As text, it is the content decoded."""
        upload = super().__new__(cls, content.decode(errors="replace"))
        upload.content = content
        return upload


@dataclass(frozen=True)
class Request:
    """A request. `path` is below the API's root, or starts with a slash if it is outside it."""

    method: str
    path: str
    op: str | None
    fields: MultiDict[str, str] = field(repr=False)
    origin: str = "http://localhost:5240"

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
    """Python values as form fields: a list is a repeated field, bytes are a file, and None is left out."""
    return MultiDict(
        (name, _field(item))
        for name, value in fields.items()
        for item in (value if isinstance(value, list | tuple) else [value])
        if item is not None
    )


def _field(value: object) -> str:
    if isinstance(value, bytes):
        return Upload(value)
    return json.dumps(value) if isinstance(value, bool | dict) else str(value)


def parse_body(content_type: str, body: bytes) -> MultiDict[str, str]:
    """The fields of a URL-encoded, multipart or JSON body."""
    if not body:
        return MultiDict()
    mimetype, options = parse_options_header(content_type)
    if mimetype == "application/json":
        try:
            return as_form(dict(json.loads(body)))
        except (ValueError, TypeError):
            return MultiDict()
    if mimetype != "multipart/form-data":
        return FormDataParser().parse(BytesIO(body), mimetype, len(body), options)[1]
    try:
        return MultiDict(_parts(body, options["boundary"]))
    except (KeyError, ValueError):
        return MultiDict()


def _parts(body: bytes, boundary: str) -> Iterator[tuple[str, str]]:
    # Werkzeug's form parser drops a field's headers. MAAS heeds the one for base64, in which its clients send all text.
    decoder = MultipartDecoder(boundary.encode())
    decoder.receive_data(body)
    decoder.receive_data(None)
    content = b""
    while not isinstance(event := decoder.next_event(), Epilogue):
        if isinstance(event, Field | File):
            part, content = event, b""
        elif isinstance(event, Data):
            content += event.data
            if not event.more_data:
                encoded = part.headers.get("Content-Transfer-Encoding") == "base64"
                content = b64decode(content) if encoded else content
                yield part.name, Upload(content) if isinstance(part, File) else content.decode(errors="replace")
