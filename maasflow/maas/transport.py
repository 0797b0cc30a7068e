"""Signed requests to MAAS's API, with retries, and failover between the URLs of one region."""

import logging
import math
import random
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar
from urllib.parse import quote, urlencode

import requests
from oauthlib.oauth1 import Client
from requests.adapters import BaseAdapter

from maasflow.maas.credentials import Credentials
from maasflow.maas.http import HttpClient
from maasflow.maas.redact import Redactor
from maasflow.maas.responses import (
    UNEXPECTED_REPLY,
    FailedRequest,
    MaybeNotMaas,
    NotMaas,
    Retryable,
    TimedOut,
    Unauthorized,
    parse_reply,
    why_unauthorized,
)
from maasflow.model.errors import MaasUnavailable, MaasUnusable, RequestRejected
from maasflow.model.retry import backoff, retry
from maasflow.model.text import counted, duration

log = logging.getLogger("maasflow.maas")

T = TypeVar("T")
#: Query or form fields. A list is a repeated field, and None is left out.
Fields = Mapping[str, str | int | Sequence[str] | None]

#: Seconds to connect, and to wait for the next byte. A create can take MAAS a minute.
TIMEOUT = (10.0, 120.0)
#: The same at first contact. A URL that timed out then gets the brief one, so that a silent host is reported soon.
FIRST_TIMEOUT = (8.0, 8.0)
BRIEF_TIMEOUT = (1.0, 1.0)
TRIES = 4
#: A MAAS that is starting or stopping can refuse a good key. After this many seconds the key counts as revoked.
KEY_REVOKED_AFTER = 120.0
_SHORTEST_READ_TIMEOUT = 8.0  # a list of 200 machines takes MAAS half of this
_QUICK_TRIES = 7  # at first contact; after that many, FIRST_TIMEOUT applies again and the pauses grow
_LONGEST_PAUSE = 60.0


def path(*segments: str | int) -> str:
    """`machines/abc123/`, with each segment encoded so that it stays one segment."""
    for segment in segments:
        if segment in ("", ".", ".."):
            raise RequestRejected(f'"{segment}" cannot be the name of anything in MAAS')
    return "".join(quote(str(segment), safe="", errors="replace") + "/" for segment in segments)


def encode(fields: Fields) -> str:
    """The fields as a query string or a form body."""
    return urlencode({name: value for name, value in fields.items() if value is not None}, True, errors="replace")


@dataclass(frozen=True)
class _Call(Generic[T]):
    method: str
    path: str
    query: Fields
    form: Fields
    shape: type[T]

    def __str__(self) -> str:
        return f"{self.method} {self.path}" + (f"?op={self.query['op']}" if self.query.get("op") else "")


_WHOAMI: _Call[dict[str, Any]] = _Call("GET", path("users"), {"op": "whoami"}, {}, dict)


class Transport:
    """One MAAS's API. Thread-safe."""

    def __init__(
        self,
        credentials: Credentials,
        sleep: Callable[[float], object],
        now: Callable[[], float],
        adapter: BaseAdapter | None,
        trust_env: bool,
    ) -> None:
        self.urls = credentials.urls
        self.requests = 0
        self.pushbacks = 0  # 429 and 503 replies, which mean that MAAS is overloaded
        self.run_timeout = math.inf  # one stalled request must not outlast the run by much
        self.redactor = Redactor()
        consumer, token, secret = credentials.key.text.split(":")
        self.redactor.add([credentials.key, consumer, token, secret])
        self._signer = Client(consumer, "", token, secret, signature_method="PLAINTEXT")
        self._key, self._key_source, self._sleep = credentials.key, credentials.source, sleep
        self._pool = UrlPool(self.urls, now)
        self._http = HttpClient(self.urls, credentials.certificates, credentials.insecure, trust_env, adapter)
        self._lock = threading.Lock()
        self._closed = False
        self._this_thread = threading.local()

    def holds_key(self, text: str) -> bool:
        """True if the API key is in this text."""
        return self._key.text in text

    def close(self) -> None:
        """Drop the connections. Calls in progress, and any later ones, raise MaasUnavailable."""
        self._closed = True
        self._http.close()

    @contextmanager
    def read_timeout(self, seconds: float) -> Iterator[None]:
        """Within the block, this thread waits this long for a reply, or to the end of the run's timeout."""
        self._this_thread.read_timeout = min(seconds, max(self.run_timeout, _SHORTEST_READ_TIMEOUT))
        try:
            yield
        finally:
            del self._this_thread.read_timeout

    def first_contact(self, tries: int) -> dict[str, Any]:
        """Our user's record, from the first URL that answers. Raises MaasUnusable; with 0 tries there is no limit."""
        failures: dict[str, FailedRequest] = {}
        timed_out: set[str] = set()

        def usable_urls() -> list[str]:
            return [url for url in self.urls if url not in failures or _may_come_up(failures[url])]

        def ask_each() -> dict[str, Any]:
            for url in usable_urls():
                try:
                    user = self._whoami(url, BRIEF_TIMEOUT if url in timed_out else FIRST_TIMEOUT)
                except FailedRequest as failure:
                    failures[url] = failure
                    if isinstance(failure, TimedOut):
                        timed_out.add(url)
                    continue
                for other in failures.keys() - {url}:
                    log.warning("MAAS at %s cannot be used: %s", other, failures[other].text)
                self._pool.answered(url)
                return user
            raise self._combined(failures)

        def pause(failure: FailedRequest, attempt: int) -> float:
            if isinstance(failure, Unauthorized) or not usable_urls():
                raise self._unusable(failure.text) from None
            if attempt == tries:
                raise self._unusable(f"gave up after {counted(tries, 'attempt')}: {failure.text}") from None
            if attempt % _QUICK_TRIES == 0:
                timed_out.clear()
            longest = 2.0 if attempt < _QUICK_TRIES else 15.0
            return _pause(_WHOAMI, failure, attempt, tries, backoff(attempt, 0.25, longest), longest + 1)

        return retry(ask_each, FailedRequest, pause, self._sleep)

    def get(self, where: str, shape: type[T], query: Fields | None = None) -> T:
        """Read JSON of type `shape`, retrying after brief failures."""
        call = _Call("GET", where, query or {}, {}, shape)

        def pause(failure: Retryable, attempt: int) -> float | None:
            out_of_time = isinstance(failure, TimedOut) and attempt * _SHORTEST_READ_TIMEOUT >= self.run_timeout
            if attempt == TRIES or out_of_time:
                return None
            return _pause(call, failure, attempt, TRIES, backoff(attempt, 0.5, 8.0), _LONGEST_PAUSE)

        try:
            return retry(lambda: self._read_from_any_url(call), Retryable, pause, self._sleep)
        except FailedRequest as failure:
            raise (MaasUnavailable if isinstance(failure, Retryable) else failure.error)(failure.text) from None

    def write(self, method: str, where: str, shape: type[T], form: Fields | None = None, op: str | None = None) -> T:
        """Send a write once. It was decided on the read just before it, so only a new read can justify a retry."""
        try:
            return self._call(self._pool.working, _Call(method, where, {"op": op}, form or {}, shape))
        except FailedRequest as failure:
            self._raise_if_key_revoked(failure)
            raise failure.error(failure.text) from None

    def _read_from_any_url(self, call: _Call[T]) -> T:
        failures: dict[str, FailedRequest] = {}
        for url in self._pool.in_order():
            try:
                self._verify(url)
                return self._call(url, call)
            except (Retryable, NotMaas) as failure:
                failures[url] = failure
        combined = self._combined(failures)
        self._raise_if_key_revoked(combined)
        raise combined

    def _verify(self, url: str) -> None:
        """Check a URL before its first use: another server's 404 is no deleted machine, nor its 401 a revoked key."""
        try:
            if not self._pool.is_verified(url):
                self._whoami(url, FIRST_TIMEOUT)
        except FailedRequest as failure:
            self._pool.failed(url)
            raise (FailedRequest if self._closed else Retryable)(failure.text) from None

    def _whoami(self, url: str, timeout: tuple[float, float]) -> dict[str, Any]:
        user = self._request(url, _WHOAMI, timeout)
        if not user.get("username"):
            raise MaybeNotMaas(UNEXPECTED_REPLY)
        return user

    def _call(self, url: str, call: _Call[T]) -> T:
        """Send one request, and tell the pool whether MAAS answered at this URL."""
        usual = min(TIMEOUT[1], max(self.run_timeout / TRIES, _SHORTEST_READ_TIMEOUT))
        read_timeout = getattr(self._this_thread, "read_timeout", usual)
        try:
            value = self._request(url, call, (TIMEOUT[0], read_timeout))
        except FailedRequest as failure:
            (self._pool.failed if isinstance(failure, Retryable | NotMaas) else self._pool.answered)(url)
            raise
        self._pool.answered(url)
        return value

    def _request(self, url: str, call: _Call[T], timeout: tuple[float, float]) -> T:
        if self._closed:
            raise FailedRequest("the connection to MAAS has been closed")
        with self._lock:
            self.requests += 1
        try:
            return self._parse(call, self._http.send(url, self._signed(url, call), timeout))
        except (Retryable, NotMaas) as failure:
            if self._closed:
                raise FailedRequest(failure.text, failure.error) from None
            self._http.reconnect()
            raise

    def _signed(self, root: str, call: _Call[T]) -> requests.Request:
        # MAAS accepts a nonce once, so every try is signed again. PLAINTEXT covers neither the path nor the body.
        headers = dict(self._signer.sign(root)[1])
        if call.method in ("POST", "PUT"):
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        url = f"{root}/api/2.0/{call.path}"
        return requests.Request(call.method, url, headers, data=encode(call.form), params=encode(call.query))

    def _parse(self, call: _Call[T], response: requests.Response) -> T:
        log.debug("%s: HTTP %s, %s bytes", call, response.status_code, len(response.content))
        if response.status_code in (429, 503):
            with self._lock:
                self.pushbacks += 1
        if response.status_code == 401:
            if b"Nonce already used" in response.content:
                raise Retryable("the request reached MAAS twice, and the first reply was lost")
            raise Unauthorized(why_unauthorized(response, self._key_source))
        return parse_reply(response, call.shape, self.redactor)

    def _combined(self, failures: Mapping[str, FailedRequest]) -> FailedRequest:
        """One failure for all URLs: the type of the one that decides what happens next, with every URL's message."""
        chief = max(
            failures.values(),
            key=lambda each: (isinstance(each, Unauthorized), isinstance(each, Retryable), -each.retry_after),
        )
        same = len({failure.text for failure in failures.values()}) == 1
        return replace(chief, text=chief.text if same else "; ".join(f"{u}: {failures[u].text}" for u in self.urls))

    def _raise_if_key_revoked(self, failure: FailedRequest) -> None:
        if self._pool.key_refused_for(isinstance(failure, Unauthorized)) >= KEY_REVOKED_AFTER:
            raise self._unusable(failure.text) from None

    def _unusable(self, cause: str) -> MaasUnusable:
        return MaasUnusable(f"Cannot use MAAS at {' or '.join(self.urls)}: {cause.rstrip('.')}.")


def _may_come_up(failure: FailedRequest) -> bool:
    return isinstance(failure, Retryable) and not isinstance(failure, NotMaas)


def _pause(call: _Call[T], failure: FailedRequest, attempt: int, tries: int, delay: float, longest: float) -> float:
    """Log a retry, and return the seconds until it: `delay` with jitter, or Retry-After up to `longest`."""
    seconds = max(delay * random.uniform(0.5, 1.0), min(failure.retry_after, longest))
    count = f"{attempt} of {tries}" if tries else attempt
    log.warning("%s failed (try %s): %s; trying again in %s", call, count, failure.text, duration(seconds))
    return seconds


class UrlPool:
    """Tracks which of a region's URLs to use, and for how long MAAS has refused the key. Thread-safe."""

    def __init__(self, urls: tuple[str, ...], now: Callable[[], float]) -> None:
        self._urls, self._now = urls, now
        self._lock = threading.Lock()
        self._first = 0
        self._verified = set(urls) if len(urls) == 1 else set()
        self._refused_since: float | None = None
        self.working = urls[0]  # the URL that answered last

    def in_order(self) -> tuple[str, ...]:
        """Every URL, in the order in which to try them."""
        first = self._first
        return self._urls[first:] + self._urls[:first]

    def is_verified(self, url: str) -> bool:
        """True if our MAAS has answered at this URL. A mistyped one may lead anywhere."""
        return url in self._verified

    def answered(self, url: str) -> None:
        """Keep using this URL."""
        with self._lock:
            moved = url != self.working
            self.working, self._first, self._refused_since = url, self._urls.index(url), None
            self._verified.add(url)
        if moved:
            log.warning("Using MAAS at %s", url)

    def failed(self, url: str) -> None:
        """Move on to the next URL, unless another thread has done so already."""
        with self._lock:
            if self._urls[self._first] == url:
                self._first = (self._first + 1) % len(self._urls)

    def key_refused_for(self, refused: bool) -> float:
        """Record whether a failed call was a 401, and return the seconds for which every call has been one."""
        with self._lock:
            if not refused or self._refused_since is None:
                self._refused_since = self._now() if refused else None
                return 0.0
            return self._now() - self._refused_since
