"""A `requests` transport that calls the simulator in-process, and raises the errors that a socket would."""

import errno
from collections.abc import Callable
from http import HTTPStatus
from http.client import RemoteDisconnected
from io import BytesIO
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPResponse
from urllib3.connection import HTTPConnection
from urllib3.exceptions import MaxRetryError, NewConnectionError, ProtocolError

from maasflow.sim.exchange import Answer


def _refused(request: requests.PreparedRequest) -> requests.ConnectionError:
    host = urlsplit(request.url or "").hostname or "maas"
    cause = ConnectionRefusedError(errno.ECONNREFUSED, "Connection refused")
    reason = NewConnectionError(HTTPConnection(host), f"Failed to establish a new connection: {cause}")
    reason.__cause__ = cause
    return requests.ConnectionError(MaxRetryError(HTTPConnectionPool(host), request.path_url, reason), request=request)


def _dropped(request: requests.PreparedRequest, fault: str) -> requests.ConnectionError:
    cause = (
        ConnectionResetError(errno.ECONNRESET, "Connection reset by peer")
        if fault == "reset"
        else RemoteDisconnected("Remote end closed connection without response")
    )
    return requests.ConnectionError(ProtocolError("Connection aborted.", cause), request=request)


class Adapter(HTTPAdapter):
    """Mount it on a session for "http://". Whatever host a URL names, the simulator answers."""

    def __init__(self, answer: Answer, sleep: Callable[[float], object]) -> None:
        super().__init__()
        self._answer, self._sleep = answer, sleep

    def send(
        self, request: requests.PreparedRequest, stream: bool = False, timeout: Any = None, *_: Any, **__: Any
    ) -> requests.Response:
        """Answer one request. A request that times out has still taken effect."""
        headers = {key.lower(): v.decode() if isinstance(v, bytes) else v for key, v in request.headers.items()}
        body = request.body.encode() if isinstance(request.body, str) else request.body
        delivery = self._answer(
            request.method or "GET", request.path_url, headers, body if isinstance(body, bytes) else b""
        )
        if delivery.fault == "refused":
            raise _refused(request)
        read_timeout = left = timeout[1] if isinstance(timeout, tuple) else timeout
        while delivery.resume and (left is None or delivery.delay <= left):
            self._sleep(delivery.delay)
            left = None if left is None else left - delivery.delay
            delivery = delivery.resume()
        fault, reply = delivery.fault, delivery.reply
        if left is not None and (fault == "stall" or delivery.delay > left):
            self._sleep(left)
            raise requests.ReadTimeout(f"Read timed out. (read timeout={read_timeout})", request=request)
        if delivery.delay:
            self._sleep(delivery.delay)
        if fault in ("reset", "lost", "stall") or (fault == "truncated" and not reply.body):
            raise _dropped(request, fault)
        raw = HTTPResponse(
            BytesIO(reply.body[: len(reply.body) // 2] if fault == "truncated" else reply.body),
            {"Content-Type": reply.content_type, "Content-Length": str(len(reply.body)), "Date": delivery.date}
            | dict(reply.headers),
            reply.status,
            reason=HTTPStatus(reply.status).phrase,
            preload_content=False,
            enforce_content_length=True,
        )
        return self.build_response(request, raw)
