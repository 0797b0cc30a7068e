"""Whom to trust for TLS, and which proxy to use, on the way to MAAS."""

from __future__ import annotations

import queue
import re
import socket
import ssl
import tempfile
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import ConnectTimeoutError, InsecureRequestWarning, NewConnectionError, ReadTimeoutError

from maasflow.maas.urls import is_loopback


def send_options(
    urls: Sequence[str], certificates: str | None, insecure: bool, trust_env: bool, resources: ExitStack
) -> dict[str, dict[str, Any]]:
    """For each URL, the keywords of an adapter's `send`. They hold until `resources` is closed."""
    verify: bool | str = not insecure
    if insecure:
        for url in urls:
            warnings.filterwarnings("ignore", f".*'{re.escape(urlsplit(url).hostname or '')}'", InsecureRequestWarning)
    elif certificates:
        bundle = resources.enter_context(tempfile.NamedTemporaryFile("w", suffix=".pem"))  # noqa: SIM115
        bundle.write(certificates)
        bundle.flush()
        verify = bundle.name
    return {url: _route(url, verify, trust_env) for url in urls}


def _route(url: str, verify: bool | str, trust_env: bool) -> dict[str, Any]:
    with requests.Session() as session:
        session.trust_env = trust_env
        found = session.merge_environment_settings(url, {}, None, verify, None)
    return {"verify": found["verify"], "proxies": {} if is_loopback(url) else found["proxies"]}


#: A whole exchange may last this many times its read timeout.
PATIENCE = 2.5
LARGEST_REPLY = 256 << 20
_CONNECTIONS = 16

_Mailbox = queue.SimpleQueue[requests.Response | BaseException]


class BoundedAdapter(HTTPAdapter):
    """Pooled connections with a cap on each whole exchange.

    A socket's timeout starts again with every byte, so it never ends a reply that trickles. Each exchange therefore
    runs in a thread of its own, which the caller can walk away from.
    """

    def __init__(self) -> None:
        super().__init__(pool_maxsize=_CONNECTIONS)
        self._waiting: set[_Mailbox] = set()

    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> requests.Response:
        """The reply, read to its end. `timeout` is a pair: connect, read."""
        mailbox: _Mailbox = queue.SimpleQueue()
        self._waiting.add(mailbox)
        try:
            threading.Thread(target=self._exchange, args=(mailbox, request, options), daemon=True).start()
            outcome = mailbox.get(timeout=options["timeout"][1] * PATIENCE)
        except queue.Empty:
            raise requests.ReadTimeout from None
        finally:
            self._waiting.discard(mailbox)
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def _exchange(self, mailbox: _Mailbox, request: requests.PreparedRequest, options: dict[str, Any]) -> None:
        try:
            with super().send(request, **options) as response:
                body = bytearray()
                for chunk in response.iter_content(1 << 16):
                    body += chunk
                    if len(body) > LARGEST_REPLY or mailbox not in self._waiting:
                        raise requests.ConnectionError
                response._content = bytes(body)
            mailbox.put(response)
        except Exception as error:
            mailbox.put(error)

    def reconnect(self) -> None:
        """Have later requests look the name up and connect afresh. Those under way go on."""
        for pools in (self.poolmanager, *self.proxy_manager.copy().values()):
            pools.clear()

    def close(self) -> None:
        """Drop the connections, and let go of every caller that still waits for a reply."""
        for mailbox in self._waiting.copy():
            mailbox.put(requests.ConnectionError())
        super().close()


@dataclass(frozen=True)
class Silence:
    """Why a request got no whole reply."""

    cause: str
    timed_out: bool = False
    lasting: bool = False  # only a change of settings can help


def explain(error: BaseException) -> Silence:
    """Plain words for what requests raised. Its own text is long, and may hold a proxy's password."""
    causes = list(_causes(error))

    def caused_by(*kinds: type[BaseException]) -> Any:
        return next((cause for cause in causes if isinstance(cause, kinds)), None)

    if untrusted := caused_by(ssl.SSLCertVerificationError):
        why = str(getattr(untrusted, "verify_message", "") or "it is not for this host").rstrip(".")
        advice = "Give its CA in ca_cert (--ca-cert), or skip the check with insecure (--insecure)"
        return Silence(f"its TLS certificate cannot be verified ({why}). {advice}", lasting=True)
    if getattr(caused_by(ssl.SSLError), "reason", "") in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
        return Silence("that port does not speak TLS. Try http://, or MAAS's TLS port, 5443", lasting=True)
    if caused_by(requests.exceptions.InvalidURL, requests.exceptions.InvalidSchema):
        return Silence("the proxy in the environment cannot be used. Check HTTP_PROXY and HTTPS_PROXY", lasting=True)
    if type(error) is OSError and "CA certificate bundle" in str(error):
        return Silence("the CA file in REQUESTS_CA_BUNDLE or CURL_CA_BUNDLE does not exist", lasting=True)

    via = " (through the proxy in the environment)" if caused_by(requests.exceptions.ProxyError) else ""
    if caused_by(ConnectionRefusedError):
        return Silence(f"the connection was refused{via}")
    if caused_by(socket.gaierror):
        return Silence(f"the host name cannot be resolved{via}")
    if caused_by(NewConnectionError):
        return Silence(f"the host cannot be reached{via}")
    if caused_by(requests.ConnectTimeout, ConnectTimeoutError):
        return Silence(f"the connection timed out{via}", timed_out=True)
    if caused_by(requests.Timeout, ReadTimeoutError, TimeoutError):
        return Silence(f"the reply timed out{via}", timed_out=True)
    return Silence(f"the connection was lost before a whole reply came{via}")


def _causes(error: BaseException) -> Iterator[BaseException]:
    # Not __context__: it may be an earlier request's fault.
    yield error
    inner = {id(item): item for item in (error.__cause__, getattr(error, "reason", None), *error.args)}
    for item in inner.values():
        if isinstance(item, BaseException):
            yield from _causes(item)
