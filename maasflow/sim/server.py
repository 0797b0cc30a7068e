"""Serves the simulator on loopback: HTTP/1.1 with keep-alive, a thread for each connection."""

from __future__ import annotations

import socket
import ssl
import struct
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from maasflow.sim.exchange import Answer

MAX_BODY = 16 * 2**20


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def log_message(self, format: str, *args: Any) -> None:
        """Stay silent: the simulator's own log has every request."""

    def _serve(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > MAX_BODY or "Transfer-Encoding" in self.headers:
            self.send_error(413 if length.isdecimal() and int(length) else 411)
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        headers.setdefault("x-forwarded-proto", self.server.url.partition(":")[0])
        delivery = self.server.answer(self.command, self.path, headers, self.rfile.read(int(length)))
        while delivery.resume:
            self.server.sleep(delivery.delay)
            delivery = delivery.resume()
        fault, reply = delivery.fault, delivery.reply
        if delivery.delay and fault != "refused":
            self.server.sleep(delivery.delay)
        if fault in ("refused", "reset", "lost", "stall") or (fault == "truncated" and not reply.body):
            self._drop(fault)
            return
        self.send_response_only(reply.status)
        fixed = {"Date": delivery.date, "Content-Type": reply.content_type, "Content-Length": str(len(reply.body))}
        for name, value in (fixed | dict(reply.headers)).items():
            self.send_header(name, value)
        self.end_headers()
        if fault == "truncated":
            self.close_connection = True
        self.wfile.write(reply.body[: len(reply.body) // 2] if fault == "truncated" else reply.body)

    def _drop(self, fault: str | None) -> None:
        self.close_connection = True
        if fault == "stall":
            # Returns when the client disconnects.
            self.rfile.read(1)
        elif fault in ("refused", "reset"):
            # With SO_LINGER at 0, closing sends a reset.
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    do_GET = do_POST = do_PUT = do_DELETE = _serve


class Server(ThreadingTCPServer):
    """Listens as soon as it is created, and answers inside a `with` block. `url` is the simulated MAAS's URL."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, answer: Answer, sleep: Callable[[float], object], port: int, tls: ssl.SSLContext | None) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.answer, self.sleep, self._tls = answer, sleep, tls
        self.port: int = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/MAAS"
        self._connections: set[socket.socket] = set()
        self._thread = threading.Thread(target=self.serve_forever, args=(0.02,), name="maas-simulator", daemon=True)

    def __enter__(self) -> Server:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
        for connection in self._connections.copy():
            with suppress(OSError):
                # SSLSocket.shutdown would discard TLS state that another thread is still reading.
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def get_request(self) -> tuple[socket.socket, Any]:
        """Accept a connection. The TLS handshake runs on its own thread, so a slow client blocks no other."""
        connection, address = super().get_request()
        if self._tls:
            connection = self._tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        self._connections.add(connection)
        return connection, address

    def shutdown_request(self, request: Any) -> None:
        """Close a connection, with no orderly shutdown first that would hide a reset."""
        self._connections.discard(request)
        request.close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignore a client that disconnects or rejects the certificate."""
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)
