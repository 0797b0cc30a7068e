"""What an HTTP reply means: a value, or a fault of a certain kind, in words for people."""

from __future__ import annotations

import html
import json
import re
import time
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import requests

from maasflow.maas.redact import Secrets
from maasflow.model.errors import MaasflowError, MaasUnavailable, RequestRejected, TransientError
from maasflow.model.text import duration, printable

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
    """MAAS itself says that there is no such thing."""


class Conflict(TransientError):
    """MAAS's database refused the change: two writes collided, or a value that must be unique is taken."""


@dataclass(frozen=True)
class Fault:
    """One try that failed."""

    text: str
    error: type[MaasflowError] = MaasUnavailable
    transient: bool = True  # the same request may work in a moment
    unauthorized: bool = False  # the key, or the signature's time, was refused
    timed_out: bool = False
    foreign: bool = False  # what answered is not MAAS, or cannot be trusted
    retry_after: float = 0.0


_PLAIN_YES = (b"OK", b"Import of boot resources started")


def value_of(response: requests.Response, shape: type) -> Any:
    """The JSON of a 2xx reply if it has the shape, else a Fault. `object` also takes no content, and a plain yes."""
    if shape is object and (response.status_code == 204 or response.content.strip() in _PLAIN_YES):
        return None
    try:
        value = json.loads(response.content)
    except (ValueError, RecursionError):
        if response.content.lstrip()[:1] in (b"", b"{", b"["):
            return Fault("the reply was cut short")
        return Fault(f"the reply is {'an HTML page' if _is_html(response) else 'not JSON'}", foreign=True)
    return value if isinstance(value, shape) else Fault("the reply is not what MAAS would send", foreign=True)


def fault_of(response: requests.Response, secrets: Secrets) -> Fault:
    """What a reply means that is neither a success nor a 401."""
    code = response.status_code
    if code < 400:
        target = re.sub(r"(?<=//)[^/]*@|[?#].*", "", response.headers.get("Location", "")) or "another place"
        text = f"it redirects to {_line(secrets.scrub(target))}. No secret is sent on: if that is MAAS, use its URL"
        return Fault(text, transient=False, foreign=True)
    said = _words(response)
    words = _line(secrets.scrub(said))
    labelled = f"HTTP {code}: {words}" if words else f"HTTP {code}"
    wait = _retry_after(response)
    if code == 409 and "Retry-After" in response.headers:
        return Fault("MAAS's database reported a conflict (HTTP 409)", Conflict, retry_after=wait)
    if code in (408, 429, 502, 504) or (code >= 500 and (_is_html(response) or _GENERIC.search(said))):
        return Fault(labelled, retry_after=wait)
    if code >= 500:
        return Fault(words, TransientError if code in (500, 503) else MaasUnavailable, retry_after=wait)
    if code == 409:
        return Fault(words or labelled, TransientError, transient=False)
    if code == 400 and _NO_RACK.search(said.strip()):
        return Fault(f"{words} (MAAS says this while no rack controller is connected, or has the image)")
    # A proxy that has lost MAAS also says 404, which must not pass for a deleted machine.
    if code == 404 and (_is_html(response) or not said or _NO_ROUTE.search(said)):
        return Fault(
            labelled, RequestRejected if "API endpoint" in said else MaasUnavailable, transient=False, foreign=True
        )
    if _is_html(response):
        return Fault(f"{labelled} (an HTML page)", RequestRejected, transient=False, foreign=True)
    text = words or (_FORBIDDEN if code == 403 else labelled)
    return Fault(text, NotFound if code == 404 else RequestRejected, transient=False)


def why_unauthorized(response: requests.Response, source: str) -> str:
    """The cause of a 401. Its body can hold the key's real secret, so none of it is repeated."""
    expired = re.search(rb"Expired timestamp(?:: given (\d{1,12}) and now (\d{1,12}))?", response.content)
    theirs = _moment(response.headers.get("Date", ""))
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


def _words(response: requests.Response) -> str:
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
    then = _moment(header)
    return 0.0 if then is None else max(0.0, then - (_moment(response.headers.get("Date", "")) or time.time()))


def _moment(header: str) -> float | None:
    try:
        parsed = parsedate_tz(header)
        return mktime_tz(parsed) if parsed else None
    except (ValueError, OverflowError):
        return None
