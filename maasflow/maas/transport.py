"""Signed requests to MAAS's API, and the rules for trying one again."""

from __future__ import annotations

import itertools
import logging
import random
import re
import tempfile
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast
from urllib.parse import quote, urlencode, urlsplit

import requests
from requests.adapters import BaseAdapter
from requests_oauthlib import OAuth1
from urllib3.exceptions import HTTPError, InsecureRequestWarning

from maasflow import __version__
from maasflow.maas.address import is_loopback
from maasflow.maas.credentials import Credentials
from maasflow.maas.replies import Fault, fault_of, value_of, why_unauthorized
from maasflow.maas.secrecy import Secrets
from maasflow.maas.wire import BoundedAdapter, explain
from maasflow.model.errors import MaasUnusable, Outage, Refused
from maasflow.model.text import counted, duration

log = logging.getLogger("maasflow.maas")

T = TypeVar("T")
#: Query or form fields. A list is a repeated field, and None is left out.
Fields = Mapping[str, str | int | Sequence[str] | None]

#: Seconds to connect, and to wait for the next byte. A create can take MAAS a minute.
TIMEOUT = (10.0, 120.0)
#: The same for first contact: one patient try, then brief ones, so that a silent host is reported soon.
FIRST_TIMEOUT = (8.0, 8.0)
BRIEF_TIMEOUT = (1.0, 1.0)
TRIES = 4
_ROUND = 7  # tries at first contact, after which patience starts again and the pauses grow
_LONGEST_PAUSE = 60.0
_FRESH_FOR = 10.0  # a write that has to wait longer is decided again, not repeated


def path(*segments: str | int) -> str:
    """`machines/abc123/`, with each segment encoded so that it stays one segment."""
    for segment in segments:
        if segment in ("", ".", ".."):
            raise Refused(f'"{segment}" cannot be the name of anything in MAAS')
    return "".join(quote(str(segment), safe="", errors="replace") + "/" for segment in segments)


@dataclass(frozen=True)
class _Call:
    method: str
    path: str
    query: Fields
    form: Fields
    shape: type

    def __str__(self) -> str:
        return f"{self.method} {self.path}" + (f"?op={self.query['op']}" if self.query.get("op") else "")


class Transport:
    """One MAAS's API, for any number of threads.

    Requests go straight to an adapter, without a session: so no redirect is followed, no cookie is kept, and
    ~/.netrc cannot replace the signature.
    """

    def __init__(
        self, credentials: Credentials, sleep: Callable[[float], object], adapter: BaseAdapter | None, trust_env: bool
    ) -> None:
        self.urls = credentials.urls
        self.url = self.urls[0]
        self.requests = 0
        self.secrets = Secrets()
        consumer, token, secret = credentials.key.text.split(":")
        self.secrets.keep([credentials.key, consumer, token, secret])
        # Only its signer is used: called as requests' `auth`, OAuth1 logs the signed header, key and all.
        self._signer = OAuth1(consumer, "", token, secret, signature_method="PLAINTEXT", decoding=None).client
        self._source = credentials.source
        self._sleep = sleep
        self._lock = threading.Lock()
        self._closed = False
        self._resources = ExitStack()
        self._adapter = adapter or BoundedAdapter()
        self._resources.callback(self._adapter.close)
        self._route = self._find_route(credentials, trust_env)

    def _find_route(self, credentials: Credentials, trust_env: bool) -> dict[str, Any]:
        verify: bool | str = not credentials.insecure
        if credentials.insecure:
            host = re.escape(urlsplit(self.url).hostname or "")
            warnings.filterwarnings("ignore", f".*'{host}'", InsecureRequestWarning)
        elif credentials.certificates:
            bundle = self._resources.enter_context(tempfile.NamedTemporaryFile("w", suffix=".pem"))  # noqa: SIM115
            bundle.write(credentials.certificates)
            bundle.flush()
            verify = bundle.name
        with requests.Session() as session:
            session.trust_env = trust_env
            found = session.merge_environment_settings(self.url, {}, None, verify, None)
        return {"verify": found["verify"], "proxies": {} if is_loopback(self.url) else found["proxies"]}

    def close(self) -> None:
        """Drop the connections. Calls that are under way, and any later ones, end in an Outage."""
        self._closed = True
        self._resources.close()

    def first_contact(self, where: str, query: Fields, tries: int) -> dict[str, Any]:
        """A read from a MAAS that has not answered yet. It fails with MaasUnusable; 0 tries is for ever."""
        call = _Call("GET", where, query, {}, dict)
        brief = False
        attempt = 0
        while True:
            attempt += 1
            outcome = self._try(call, BRIEF_TIMEOUT if brief else FIRST_TIMEOUT)
            if not isinstance(outcome, Fault):
                return cast("dict[str, Any]", outcome)
            if outcome.foreign or not outcome.transient:
                raise self.unusable(outcome.text)
            if attempt == tries:
                raise self.unusable(f"gave up after {counted(tries, 'attempt')}: {outcome.text}")
            brief = (brief or outcome.timed_out) and attempt % _ROUND != 0
            longest = 2.0 if attempt < _ROUND else 15.0
            pause = max(_backoff(attempt, 0.25, longest), min(outcome.retry_after, longest + 1))
            self._pause(call, outcome, f"{attempt} of {tries}" if tries else str(attempt), pause)

    def unusable(self, cause: str) -> MaasUnusable:
        """The error that ends a run because of this MAAS."""
        return MaasUnusable(f"Cannot use MAAS at {self.url}: {cause.rstrip('.')}.")

    def get(self, where: str, shape: type[T], query: Fields | None = None) -> T:
        """Read JSON of this shape, trying again through brief faults."""
        return cast(T, self._call(_Call("GET", where, query or {}, {}, shape)))

    def write(self, method: str, where: str, shape: type[T], form: Fields | None = None, op: str | None = None) -> T:
        """Send a change. It is sent again only if MAAS provably did not act on it."""
        return cast(T, self._call(_Call(method, where, {"op": op}, form or {}, shape)))

    def _call(self, call: _Call) -> object:
        reading = call.method == "GET"
        for attempt in itertools.count(1):
            outcome = self._try(call, TIMEOUT)
            if _unauthorized(outcome):
                outcome = self._after_401(call, outcome)
            if not isinstance(outcome, Fault):
                return outcome
            repeatable = outcome.transient if reading else outcome.unsent and outcome.retry_after <= _FRESH_FOR
            if not repeatable or attempt == TRIES:
                break
            pause = max(_backoff(attempt, 0.5, 8.0), min(outcome.retry_after, _LONGEST_PAUSE))
            self._pause(call, outcome, f"{attempt} of {TRIES}", pause)
        raise (Outage if reading and outcome.transient else outcome.error)(outcome.text)

    def _after_401(self, call: _Call, first: Fault) -> object:
        # A spent nonce means that a copy of this request has reached MAAS already.
        if not first.unsent and call.method != "GET":
            return replace(first, text="the request reached MAAS twice, and the first reply was lost", error=Outage)
        outcome = self._try(call, TIMEOUT)
        if _unauthorized(outcome):
            raise self.unusable(outcome.text)
        return outcome

    def _pause(self, call: _Call, fault: Fault, attempt: str, seconds: float) -> None:
        log.warning("%s failed (try %s): %s; trying again in %s", call, attempt, fault.text, duration(seconds))
        self._sleep(seconds)

    def _try(self, call: _Call, timeout: tuple[float, float]) -> Any:
        """One request: the reply's value, or a Fault."""
        if self._closed:
            return Fault("the connection to MAAS has been closed", transient=False)
        request = self._signed(call)
        with self._lock:
            self.requests += 1
        try:
            response = self._adapter.send(request, timeout=timeout, **self._route)
            log.debug("%s: HTTP %s, %s bytes", call, response.status_code, len(response.content))
        except (OSError, HTTPError) as error:
            why = explain(error)
            return Fault(
                why.cause, transient=not self._closed, unsent=why.unsent, timed_out=why.timed_out, foreign=why.lasting
            )
        if response.status_code == 401:
            replayed = b"Nonce already used" in response.content
            return Fault(why_unauthorized(response, self._source), MaasUnusable, transient=False, unsent=not replayed)
        if response.status_code < 300:
            return value_of(response, call.shape)
        return fault_of(response, self.secrets)

    def _signed(self, call: _Call) -> requests.PreparedRequest:
        # A nonce is good once, so every try is signed afresh. PLAINTEXT covers neither the path nor the body.
        headers = dict(self._signer.sign(self.url)[1])
        headers |= {"Accept": "application/json", "Accept-Encoding": "gzip", "User-Agent": f"maasflow/{__version__}"}
        if call.method in ("POST", "PUT"):
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        url = f"{self.url}/api/2.0/{call.path}"
        return requests.Request(call.method, url, headers, data=encode(call.form), params=encode(call.query)).prepare()


def encode(fields: Fields) -> str:
    """The fields as a query string or a form body."""
    return urlencode({name: value for name, value in fields.items() if value is not None}, True, errors="replace")


def _unauthorized(outcome: object) -> bool:
    return isinstance(outcome, Fault) and outcome.error is MaasUnusable


def _backoff(attempt: int, first: float, longest: float) -> float:
    return min(longest, first * 2.0 ** min(attempt - 1, 16)) * random.uniform(0.5, 1.0)
