"""Signed requests to MAAS's API, and the rules for trying one again."""

from __future__ import annotations

import logging
import math
import random
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast
from urllib.parse import quote, urlencode

import requests
from requests.adapters import BaseAdapter
from requests_oauthlib import OAuth1
from urllib3.exceptions import HTTPError

from maasflow import __version__
from maasflow.maas.credentials import Credentials
from maasflow.maas.failover import Region
from maasflow.maas.http import BoundedAdapter, explain, send_options
from maasflow.maas.redact import Secrets
from maasflow.maas.responses import Fault, fault_of, value_of, why_unauthorized
from maasflow.model.errors import MaasUnavailable, MaasUnusable, RequestRejected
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
HEADERS = {"Accept": "application/json", "Accept-Encoding": "gzip", "User-Agent": f"maasflow/{__version__}"}
TRIES = 4
_LEAST_PATIENCE = 8.0  # a list of 200 machines takes MAAS half of this
_ROUND = 7  # tries at first contact, after which patience starts again and the pauses grow
_LONGEST_PAUSE = 60.0


def path(*segments: str | int) -> str:
    """`machines/abc123/`, with each segment encoded so that it stays one segment."""
    for segment in segments:
        if segment in ("", ".", ".."):
            raise RequestRejected(f'"{segment}" cannot be the name of anything in MAAS')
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


_WHOAMI = _Call("GET", path("users"), {"op": "whoami"}, {}, dict)


class Transport:
    """One MAAS's API, for any number of threads.

    Requests go straight to an adapter, without a session: so no redirect is followed, no cookie is kept, and
    ~/.netrc cannot replace the signature.
    """

    def __init__(
        self,
        credentials: Credentials,
        sleep: Callable[[float], object],
        now: Callable[[], float],
        adapter: BaseAdapter | None,
        trust_env: bool,
    ) -> None:
        self.urls = credentials.urls
        self._region = Region(self.urls, now)
        self.requests = 0
        self.pushbacks = 0  # replies that say that MAAS is overloaded
        #: The run's own timeout: one stalled request must not outlast it by much.
        self.patience = math.inf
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
        self._routes = send_options(
            self.urls, credentials.certificates, credentials.insecure, trust_env, self._resources
        )

    def close(self) -> None:
        """Drop the connections. Calls that are under way, and any later ones, end in an Outage."""
        self._closed = True
        self._resources.close()

    def first_contact(self, tries: int) -> dict[str, Any]:
        """Who we are, from the first URL that says so. It fails with MaasUnusable; 0 tries is for ever."""
        faults: dict[str, Fault] = {}
        silent: set[str] = set()
        attempt = 0
        while True:
            attempt += 1
            for url in self.urls:
                if url in faults and _is_hopeless(faults[url]):
                    continue
                outcome = self._whoami(url, BRIEF_TIMEOUT if url in silent else FIRST_TIMEOUT)
                if not isinstance(outcome, Fault):
                    for other in faults.keys() - {url}:
                        log.warning("MAAS at %s cannot be used: %s", other, faults[other].text)
                    self._region.answered(url)
                    return cast("dict[str, Any]", outcome)
                faults[url] = outcome
                if outcome.timed_out:
                    silent.add(url)
            fault = self._sum_up(faults)
            if fault.unauthorized or all(map(_is_hopeless, faults.values())):
                raise self._unusable(fault.text)
            if attempt == tries:
                raise self._unusable(f"gave up after {counted(tries, 'attempt')}: {fault.text}")
            if attempt % _ROUND == 0:
                silent.clear()
            longest = 2.0 if attempt < _ROUND else 15.0
            pause = max(_backoff(attempt, 0.25, longest), min(fault.retry_after, longest + 1))
            self._pause(_WHOAMI, fault, f"{attempt} of {tries}" if tries else str(attempt), pause)

    def _whoami(self, url: str, timeout: tuple[float, float]) -> Any:
        outcome = self._try(url, _WHOAMI, timeout)
        if isinstance(outcome, Fault) or outcome.get("username"):
            return outcome
        return Fault("the reply is not what MAAS would send", foreign=True)

    def _unusable(self, cause: str) -> MaasUnusable:
        return MaasUnusable(f"Cannot use MAAS at {' or '.join(self.urls)}: {cause.rstrip('.')}.")

    def get(self, where: str, shape: type[T], query: Fields | None = None) -> T:
        """Read JSON of this shape, trying again through brief faults."""
        call = _Call("GET", where, query or {}, {}, shape)
        attempt = 0
        while isinstance(outcome := self._read_anywhere(call), Fault):
            attempt += 1
            out_of_time = outcome.timed_out and attempt * _LEAST_PATIENCE >= self.patience
            if not outcome.transient or attempt == TRIES or out_of_time:
                raise (MaasUnavailable if outcome.transient else outcome.error)(outcome.text)
            pause = max(_backoff(attempt, 0.5, 8.0), min(outcome.retry_after, _LONGEST_PAUSE))
            self._pause(call, outcome, f"{attempt} of {TRIES}", pause)
        return cast(T, outcome)

    def write(self, method: str, where: str, shape: type[T], form: Fields | None = None, op: str | None = None) -> T:
        """Send a change, once: it rests on the read just before it, so only a new read can justify another try."""
        outcome = self._ask(self._region.working, _Call(method, where, {"op": op}, form or {}, shape))
        if isinstance(outcome, Fault):
            self._mind_the_key(outcome)
            raise outcome.error(outcome.text)
        return cast(T, outcome)

    def _read_anywhere(self, call: _Call) -> Any:
        """MAAS's answer from the first URL that gives one, else one Fault for them all."""
        faults: dict[str, Fault] = {}
        for url in self._region.in_turn():
            # Some other server's 404 must never pass for a deleted machine, nor its 401 for a revoked key.
            if not self._region.is_known(url) and isinstance(user := self._whoami(url, FIRST_TIMEOUT), Fault):
                self._region.failed(url)
                faults[url] = Fault(user.text, transient=not self._closed)
                continue
            outcome = self._ask(url, call)
            if not _is_silence(outcome):
                return outcome
            faults[url] = outcome
        fault = self._sum_up(faults)
        self._mind_the_key(fault)
        return fault

    def _ask(self, url: str, call: _Call) -> Any:
        outcome = self._try(url, call, (TIMEOUT[0], min(TIMEOUT[1], max(self.patience / TRIES, _LEAST_PATIENCE))))
        if _is_silence(outcome):
            self._region.failed(url)
        else:
            self._region.answered(url)
        return outcome

    def _sum_up(self, faults: Mapping[str, Fault]) -> Fault:
        """The fault that decides what happens next, with the words of them all."""
        chief = max(faults.values(), key=lambda fault: (fault.unauthorized, fault.transient, -fault.retry_after))
        if len({fault.text for fault in faults.values()}) == 1:
            return chief
        return replace(chief, text="; ".join(f"{url}: {faults[url].text}" for url in self.urls))

    def _mind_the_key(self, fault: Fault) -> None:
        if self._region.refusal_has_lasted(fault.unauthorized):
            raise self._unusable(fault.text)

    def _pause(self, call: _Call, fault: Fault, attempt: str, seconds: float) -> None:
        log.warning("%s failed (try %s): %s; trying again in %s", call, attempt, fault.text, duration(seconds))
        self._sleep(seconds)

    def _try(self, url: str, call: _Call, timeout: tuple[float, float]) -> Any:
        """One request: the reply's value, or a Fault."""
        if self._closed:
            return Fault("the connection to MAAS has been closed", transient=False)
        outcome = self._exchange(url, call, timeout)
        if _is_silence(outcome) and isinstance(self._adapter, BoundedAdapter):
            self._adapter.reconnect()
        return outcome

    def _exchange(self, url: str, call: _Call, timeout: tuple[float, float]) -> Any:
        request = self._signed(url, call)
        with self._lock:
            self.requests += 1
        try:
            response = self._adapter.send(request, timeout=timeout, **self._routes[url])
            log.debug("%s: HTTP %s, %s bytes", call, response.status_code, len(response.content))
        except (OSError, HTTPError) as error:
            why = explain(error)
            return Fault(why.cause, transient=not self._closed, timed_out=why.timed_out, foreign=why.lasting)
        if response.status_code in (429, 503):
            with self._lock:
                self.pushbacks += 1
        if response.status_code == 401:
            if b"Nonce already used" in response.content:
                return Fault("the request reached MAAS twice, and the first reply was lost")
            return Fault(why_unauthorized(response, self._source), unauthorized=True)
        if response.status_code < 300:
            return value_of(response, call.shape)
        return fault_of(response, self.secrets)

    def _signed(self, root: str, call: _Call) -> requests.PreparedRequest:
        # A nonce is good once, so every try is signed afresh. PLAINTEXT covers neither the path nor the body.
        headers = dict(self._signer.sign(root)[1]) | HEADERS
        if call.method in ("POST", "PUT"):
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        url = f"{root}/api/2.0/{call.path}"
        return requests.Request(call.method, url, headers, data=encode(call.form), params=encode(call.query)).prepare()


def encode(fields: Fields) -> str:
    """The fields as a query string or a form body."""
    return urlencode({name: value for name, value in fields.items() if value is not None}, True, errors="replace")


def _is_silence(outcome: object) -> bool:
    """Whether MAAS's answer to the request is still to be had, at another time or another URL."""
    return isinstance(outcome, Fault) and (outcome.transient or outcome.foreign)


def _is_hopeless(fault: Fault) -> bool:
    return fault.foreign or not fault.transient


def _backoff(attempt: int, first: float, longest: float) -> float:
    return min(longest, first * 2.0 ** min(attempt - 1, 16)) * random.uniform(0.5, 1.0)
