"""The HTTP layer: TLS trust, proxies, a total timeout for each request, and messages for connection errors."""

import queue
import re
import socket
import ssl
import tempfile
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import BaseAdapter, HTTPAdapter
from urllib3.exceptions import (
    ConnectTimeoutError,
    HTTPError,
    InsecureRequestWarning,
    NewConnectionError,
    ReadTimeoutError,
)

from maasflow.maas.responses import MaybeNotMaas, Retryable, TimedOut
from maasflow.maas.urls import is_loopback
from maasflow.model.version import __version__

HEADERS = {"Accept": "application/json", "Accept-Encoding": "gzip", "User-Agent": f"maasflow/{__version__}"}
#: A whole request may last this many times its read timeout.
TOTAL_TIMEOUT_FACTOR = 2.5
LARGEST_REPLY = 256 << 20
_CONNECTIONS = 16

_Mailbox = queue.SimpleQueue[requests.Response | BaseException]


class HttpClient:
    """Sends requests to a fixed set of root URLs. Thread-safe.

    It uses an adapter without a session, so no redirect is followed, no cookie is kept, and ~/.netrc cannot replace
    the Authorization header.
    """

    def __init__(
        self,
        urls: Sequence[str],
        certificates: str | None,
        insecure: bool,
        trust_env: bool = True,
        adapter: BaseAdapter | None = None,
    ) -> None:
        self._adapter = adapter or BoundedAdapter()
        self._resources = ExitStack()
        self._resources.callback(self._adapter.close)
        verify: bool | str = not insecure
        if insecure:
            for host in (re.escape(urlsplit(url).hostname or "") for url in urls):
                warnings.filterwarnings("ignore", f".*'{host}'", InsecureRequestWarning)
        elif certificates:
            bundle = self._resources.enter_context(tempfile.NamedTemporaryFile("w", suffix=".pem"))  # noqa: SIM115
            bundle.write(certificates)
            bundle.flush()
            verify = bundle.name
        self._options = {url: _send_options(url, verify, trust_env) for url in urls}

    def send(self, root: str, request: requests.Request, timeout: tuple[float, float]) -> requests.Response:
        """Send a request to a URL under `root`. Raises Retryable if no complete reply comes."""
        prepared = request.prepare()
        prepared.headers.update(HEADERS)
        try:
            response = self._adapter.send(prepared, timeout=timeout, **self._options[root])
            _ = response.content  # reading the body can fail too
        except (OSError, HTTPError) as error:
            raise _connection_failure(error) from None
        return response

    def reconnect(self) -> None:
        """Drop the pooled connections, in case the host name now resolves to another address."""
        if isinstance(self._adapter, BoundedAdapter):
            self._adapter.reconnect()

    def close(self) -> None:
        """Close the connections and remove the temporary CA file."""
        self._resources.close()


def _send_options(url: str, verify: bool | str, trust_env: bool) -> dict[str, Any]:
    with requests.Session() as session:
        session.trust_env = trust_env
        found = session.merge_environment_settings(url, {}, None, verify, None)
    return {"verify": found["verify"], "proxies": {} if is_loopback(url) else found["proxies"]}


class BoundedAdapter(HTTPAdapter):
    """Pooled connections with a time limit on each whole request.

    A socket's timeout restarts with every byte, so it never ends a reply that trickles in. Each request therefore runs
    in its own thread, which the caller abandons at the limit.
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
            outcome = mailbox.get(timeout=options["timeout"][1] * TOTAL_TIMEOUT_FACTOR)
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
        """Make later requests resolve the host name and connect again. Requests in progress continue."""
        for pools in (self.poolmanager, *self.proxy_manager.copy().values()):
            pools.clear()

    def close(self) -> None:
        """Drop the connections, and fail every request that is still waiting for a reply."""
        for mailbox in self._waiting.copy():
            mailbox.put(requests.ConnectionError())
        super().close()


def _connection_failure(error: BaseException) -> Retryable:
    """Describe what requests raised. Its own text is long, and may hold a proxy's password."""
    causes = list(_causes(error))

    def caused_by(*kinds: type[BaseException]) -> Any:
        return next((cause for cause in causes if isinstance(cause, kinds)), None)

    if untrusted := caused_by(ssl.SSLCertVerificationError):
        why = str(getattr(untrusted, "verify_message", "") or "it is not for this host").rstrip(".")
        advice = "Give its CA in ca_cert (--ca-cert), or skip the check with insecure (--insecure)"
        return MaybeNotMaas(f"its TLS certificate cannot be verified ({why}). {advice}")
    if getattr(caused_by(ssl.SSLError), "reason", "") in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
        return MaybeNotMaas("that port does not speak TLS. Try http://, or MAAS's TLS port, 5443")
    if caused_by(requests.exceptions.InvalidURL, requests.exceptions.InvalidSchema):
        return MaybeNotMaas("the proxy in the environment cannot be used. Check HTTP_PROXY and HTTPS_PROXY")
    if type(error) is OSError and "CA certificate bundle" in str(error):
        return MaybeNotMaas("the CA file in REQUESTS_CA_BUNDLE or CURL_CA_BUNDLE does not exist")

    via = " (through the proxy in the environment)" if caused_by(requests.exceptions.ProxyError) else ""
    if caused_by(ConnectionRefusedError):
        return Retryable(f"the connection was refused{via}")
    if caused_by(socket.gaierror):
        return Retryable(f"the host name cannot be resolved{via}")
    if caused_by(NewConnectionError):
        return Retryable(f"the host cannot be reached{via}")
    if caused_by(requests.ConnectTimeout, ConnectTimeoutError):
        return TimedOut(f"the connection timed out{via}")
    if caused_by(requests.Timeout, ReadTimeoutError, TimeoutError):
        return TimedOut(f"the reply timed out{via}")
    return Retryable(f"the connection was lost before a whole reply came{via}")


def _causes(error: BaseException) -> Iterator[BaseException]:
    # Not __context__: it may be an earlier request's fault.
    yield error
    inner = {id(item): item for item in (error.__cause__, getattr(error, "reason", None), *error.args)}
    for item in inner.values():
        if isinstance(item, BaseException):
            yield from _causes(item)
