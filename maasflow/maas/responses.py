"""Turns an HTTP reply into its JSON value, or into a typed exception with a readable message."""

import html
import json
import re
import time
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import TypeVar

import requests

from maasflow.maas.redact import Redactor
from maasflow.model.errors import ApiError, MaasUnavailable, RequestRejected, TransientError
from maasflow.model.text import duration, printable

T = TypeVar("T")

UNEXPECTED_REPLY = "the reply is not what MAAS would send"
_PLAIN_OK = (b"OK", b"Import of boot resources started")
_LONGEST_MESSAGE = 600
_LONGEST_READ = 1 << 17
_CLOCK_TOLERANCE = 300

# A missing image is a JSON error about distro_series or, from 3.5 on, a sentence like this that names an architecture.
_NO_RACK = re.compile(r"operating system \S+ \S+ is unavailable\.?$|No rack controllers are connected")
_GENERIC = re.compile(
    r"^\W*(\d{3}\W*)?((internal )?server error|internal error|error|(service )?(temporarily )?unavailable)?\W*$"
    r"|service (is )?(temporarily )?unavailable|bad gateway|gateway time|upstream|no (available )?server"
    r"|starting up|shutting down|restarting|maintenance|unable to connect to any rack controller"
    # When its database restarts or is overloaded, MAAS passes on PostgreSQL's words.
    r"|could not connect to server|connection to server (at|on) |server closed the connection|terminating connection"
    r"|connection already closed|the database system is|too many clients|remaining connection slots"
    r"|read-only transaction|deadlock detected|could not serialize",
    re.IGNORECASE,
)
_NO_ROUTE = re.compile(r"Unknown API endpoint|404 page not found|default backend")
_FORBIDDEN = "MAAS forbids it (HTTP 403): the machine is locked or not this user's, or the call needs an admin's key"


class NotFound(RequestRejected):
    """A 404 from MAAS itself, not from a proxy: the object does not exist."""


class Conflict(TransientError):
    """MAAS's database refused the change: two writes collided, or a value that must be unique is taken."""


@dataclass(eq=False)
class FailedRequest(Exception):
    """One HTTP request failed. Unless it is a subclass, neither a retry nor another URL would help."""

    text: str
    error: type[ApiError] = MaasUnavailable  # what the client's caller gets
    retry_after: float = 0.0


class Retryable(FailedRequest):
    """The same request may work in a moment."""


class TimedOut(Retryable):
    """No complete reply came in time."""


class Unauthorized(Retryable):
    """The API key, or the signature's timestamp, was refused."""


class NotMaas(FailedRequest):
    """The server at this URL is not MAAS, or cannot be trusted. Another URL may work."""


class MaybeNotMaas(NotMaas, Retryable):
    """An unexpected body or a TLS problem: final at first contact, and retried once MAAS has answered."""


def parse_reply(response: requests.Response, shape: type[T], redactor: Redactor) -> T:
    """The JSON of a 2xx reply, which must be of type `shape`; else FailedRequest. The caller handles a 401.

    With `object` as the shape, an empty reply or a plain "OK" is accepted too, as None.
    """
    if response.status_code >= 300:
        raise _failure(response, redactor)
    plain = shape is object and (response.status_code == 204 or response.content.strip() in _PLAIN_OK)
    try:
        value = None if plain else json.loads(response.content)
    except (ValueError, RecursionError):
        if response.content.lstrip()[:1] in (b"", b"{", b"["):
            raise Retryable("the reply was cut short") from None
        raise MaybeNotMaas(f"the reply is {'an HTML page' if _is_html(response) else 'not JSON'}") from None
    if not isinstance(value, shape):
        raise MaybeNotMaas(UNEXPECTED_REPLY)
    return value


def _failure(response: requests.Response, redactor: Redactor) -> FailedRequest:
    code = response.status_code
    if code < 400:
        target = re.sub(r"(?<=//)[^/]*@|[?#].*", "", response.headers.get("Location", "")) or "another place"
        target = _line(redactor.redact(target))
        return NotMaas(f"it redirects to {target}. No secret is sent on: if that is MAAS, use its URL")
    body = _body_text(response)
    message = _line(redactor.redact(body))
    labelled = f"HTTP {code}: {message}" if message else f"HTTP {code}"
    wait = _retry_after(response)
    if code == 409 and "Retry-After" in response.headers:
        return Retryable("MAAS's database reported a conflict (HTTP 409)", Conflict, wait)
    if code in (408, 429, 502, 504) or (code >= 500 and (_is_html(response) or _GENERIC.search(body))):
        return Retryable(labelled, retry_after=wait)
    if code >= 500:
        return Retryable(message, TransientError if code in (500, 503) else MaasUnavailable, wait)
    if code == 409:
        return FailedRequest(message or labelled, TransientError)
    if code == 400 and _NO_RACK.search(body.strip()):
        return Retryable(f"{message} (MAAS says this while no rack controller is connected, or has the image)")
    # A proxy that cannot reach MAAS also answers 404, which must not be taken for a deleted machine.
    if code == 404 and (_is_html(response) or not body or _NO_ROUTE.search(body)):
        return NotMaas(labelled, RequestRejected if "API endpoint" in body else MaasUnavailable)
    if _is_html(response):
        return NotMaas(f"{labelled} (an HTML page)", RequestRejected)
    text = message or (_FORBIDDEN if code == 403 else labelled)
    return FailedRequest(text, NotFound if code == 404 else RequestRejected)


def why_unauthorized(response: requests.Response, source: str) -> str:
    """The cause of a 401. Its body can hold the key's real secret, so none of it is repeated."""
    expired = re.search(rb"Expired timestamp(?:: given (\d{1,12}) and now (\d{1,12}))?", response.content)
    theirs = _parse_date(response.headers.get("Date", ""))
    behind = 0.0 if theirs is None else theirs - time.time()
    if expired and expired[1] and abs(behind) < _CLOCK_TOLERANCE:  # the date is a proxy's
        behind = int(expired[2]) - int(expired[1])
    gap = f"{duration(abs(behind))} {'behind' if behind > 0 else 'ahead of'}" if abs(behind) > 60 else "too far from"
    clock = f"this computer's clock is {gap} MAAS's. Set both clocks right, with NTP for example"
    if expired:
        return f"it refuses every request because {clock}"
    refused = f'it refused the API key ({source}). "sudo maas apikey --username NAME" prints a valid one'
    return f"{refused}. The cause may also be that {clock}" if abs(behind) >= _CLOCK_TOLERANCE else refused


def _is_html(response: requests.Response) -> bool:
    # MAAS labels some plain sentences text/html, so the body decides.
    return bool(
        re.match(rb"(\xef\xbb\xbf)?\s*<(!|\?xml|html|head|body|title|h1|p>|div|center)", response.content, re.I)
    )


def _body_text(response: requests.Response) -> str:
    text = response.content[:_LONGEST_READ].decode(errors="replace")
    if _is_html(response):
        title = re.search(r"<(?:title|h1)>([^<]*)", text, re.IGNORECASE)
        return html.unescape(title[1]) if title else ""
    try:
        return _flatten(json.loads(text))
    except (ValueError, RecursionError):
        return text


def _flatten(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(("" if key == "__all__" else f"{key}: ") + _flatten(item) for key, item in value.items())
    if isinstance(value, list):
        return " ".join(map(_flatten, value))
    return "" if value is None else str(value)


def _line(text: str) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= _LONGEST_MESSAGE else line[:_LONGEST_MESSAGE] + "..."


def _retry_after(response: requests.Response) -> float:
    header = response.headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", header):
        return float(header)
    then = _parse_date(header)
    return 0.0 if then is None else max(0.0, then - (_parse_date(response.headers.get("Date", "")) or time.time()))


def _parse_date(header: str) -> float | None:
    try:
        parsed = parsedate_tz(header)
        return mktime_tz(parsed) if parsed else None
    except (ValueError, OverflowError):
        return None
