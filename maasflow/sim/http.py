"""HTTP as MAAS speaks it: parses requests, and builds replies and refusals."""

from __future__ import annotations

import json
import re
from base64 import b64decode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any
from urllib.parse import parse_qsl, unquote

from pydantic_core import from_json, to_json
from werkzeug.datastructures import MultiDict
from werkzeug.formparser import FormDataParser
from werkzeug.http import parse_options_header
from werkzeug.sansio.multipart import Data, Epilogue, Field, File, MultipartDecoder

API = "/MAAS/api/2.0/"
JSON = "application/json; charset=utf-8"
TEXT = "text/plain; charset=utf-8"
HTML = "text/html; charset=utf-8"

Record = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    """One HTTP reply."""

    status: int
    body: bytes = b""
    content_type: str = TEXT
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, value: object, status: int = 200) -> Reply:
        """A JSON reply, indented as MAAS's are, which is half of their size."""
        return cls(status, to_json(value, indent=4), JSON)

    def parsed(self) -> Any:
        """The body as data if it is JSON, else as text."""
        return from_json(self.body) if self.content_type.startswith("application/json") else self.body.decode()


class Refusal(Exception):
    """An error reply from MAAS: either text, or a list of messages for each field."""

    def __init__(self, status: int, content: str | Mapping[str, Sequence[str]] = "", content_type: str = TEXT) -> None:
        super().__init__(status)
        if isinstance(content, str):
            self.reply = Reply(status, content.encode(), content_type, {"Retry-After": "10"} if status == 503 else {})
        else:
            self.reply = Reply(status, to_json(content), JSON)


def invalid(name: str, message: str) -> Refusal:
    """The 400 for one bad form field."""
    return Refusal(400, {name: [message]})


def not_found(kind: str) -> Refusal:
    """The 404 for an object that does not exist."""
    return Refusal(404, f"No {kind} matches the given query.")


def bad_choice(value: str) -> str:
    """MAAS's message for a value that is not among a field's choices."""
    return f"Select a valid choice. {value} is not one of the available choices."


def not_one_of(value: str, kind: str, choices: Sequence[str]) -> str:
    """MAAS's message for an invalid value, in the form that lists the valid ones."""
    listed = ", ".join(f"'{choice}'" for choice in choices)
    return f"'{value}' is not a valid {kind}.  It should be one of: {listed}."


def conflict() -> Reply:
    """The page for a database conflict, which asks for a retry whether or not one can help."""
    page = (
        "<!DOCTYPE html>\n<html><head><title>Error: Conflict Error</title></head>\n"
        "<body><h2>Conflict error. Try your request again, as it will most likely succeed.</h2></body></html>\n"
    )
    return Reply(409, page.encode(), HTML, {"Retry-After": "5"})


def parse_mac(text: str) -> str | None:
    """Any spelling of a MAC address in lower case with colons, or None if it is not one."""
    digits = re.sub(r"[:.-]", "", text.strip().lower())
    if not re.fullmatch(r"[0-9a-f]{12}", digits):
        return None
    return ":".join(digits[at : at + 2] for at in range(0, 12, 2))


class Upload(str):
    """A field that was sent as a file. Where MAAS expects a file, it ignores a plain field."""

    content: bytes

    def __new__(cls, content: bytes) -> Upload:
        """The string value is the decoded content."""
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
