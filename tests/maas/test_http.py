"""The client on real sockets, all on loopback."""

import json
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from maasflow.maas import connect, find_credentials, transport
from maasflow.model.actions import Release
from maasflow.model.errors import MaasUnavailable, MaasUnusable
from tests.maas.scripted import ADMIN, KEY, record

BODY = json.dumps(ADMIN | record()).encode()
GOOD = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(BODY), BODY)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.seen.append((self.client_address, self.headers))
        self.server.asked.set()
        self.wfile.write(self.server.answer)
        self.close_connection = self.server.answer != GOOD
        while self.server.drip is not None and not self.server.over.wait(0.02):
            self.wfile.write(self.server.drip)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def start(answer=GOOD, drip=None, ca=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        vars(server).update(answer=answer, drip=drip, seen=[], asked=threading.Event(), over=threading.Event())
        server.handle_error = lambda *_: None
        server.url = f"http{'s' if ca else ''}://127.0.0.1:{server.server_port}"
        if ca:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            ca.issue_cert("127.0.0.1").configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.over.set()
        server.shutdown()
        server.server_close()


def client(url, **options):
    return connect(find_credentials(url, KEY, **options), sleep=lambda seconds: None)


def test_eight_threads_share_a_few_connections_and_every_request_is_counted(serve):
    server = serve()
    with client(server.url) as maas, ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(maas.read, ["abc123"] * 80))) == 1
    assert maas.requests == len({headers["Authorization"] for _, headers in server.seen}) == 80
    assert len({address for address, _ in server.seen}) <= 8


def test_neither_netrc_nor_a_password_in_the_url_replaces_the_signature(serve, home):
    (home / ".netrc").write_text("default login joe password hunter2")
    server = serve()
    with client(server.url.replace("//", "//joe:hunter2@")) as maas:
        maas.site()
    assert {headers["Authorization"].split()[0] for _, headers in server.seen} == {"OAuth"}


def test_a_redirect_is_not_followed(serve):
    other = serve()
    server = serve(f"HTTP/1.1 302 Found\r\nLocation: {other.url}/MAAS/\r\nContent-Length: 0\r\n\r\n".encode())
    with client(server.url) as maas, pytest.raises(MaasUnusable, match=other.url):
        maas.site()
    assert other.seen == []


@pytest.mark.filterwarnings("error::urllib3.exceptions.InsecureRequestWarning")
def test_tls_is_verified_unless_that_is_turned_off(serve, home, monkeypatch):
    ca = trustme.CA()
    ca.cert_pem.write_to_path(home / "ca.pem")
    trustme.CA().cert_pem.write_to_path(home / "other.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(home / "other.pem"))
    server = serve(ca=ca)
    with client(server.url) as maas, pytest.raises(MaasUnusable, match=r"--ca-cert.*--insecure"):
        maas.site()
    assert (maas.requests, server.seen) == (1, [])
    for options in ({"ca_cert": home / "ca.pem"}, {"insecure": True}):
        with client(server.url, **options) as maas:
            assert maas.site().user == "admin"


def test_a_ca_bundle_in_the_environment_that_is_missing_is_named(serve, home, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(home / "gone.pem"))
    with client(serve(ca=trustme.CA()).url) as maas, pytest.raises(MaasUnusable, match="REQUESTS_CA_BUNDLE"):
        maas.site()


def test_https_to_a_plain_port_says_so():
    def answer_in_plain_http():
        with listener.accept()[0] as peer, suppress(OSError):
            peer.recv(65536)
            peer.sendall(GOOD)
            peer.recv(65536)

    with socket.create_server(("127.0.0.1", 0)) as listener, client(f"https://127.0.0.1:{port(listener)}") as maas:
        threading.Thread(target=answer_in_plain_http, daemon=True).start()
        with pytest.raises(MaasUnusable, match="does not speak TLS"):
            maas.site()


def port(bound):
    return bound.getsockname()[1]


def test_a_write_to_a_closed_port_is_an_outage():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with client(f"http://127.0.0.1:{port(closed)}") as maas, pytest.raises(MaasUnavailable, match="was refused"):
            maas.perform(Release(), "abc123")
    assert maas.requests == 1


@pytest.mark.parametrize(
    ("answer", "drip", "cause"),
    [
        pytest.param(b"", None, "lost", id="hangs up"),
        pytest.param(GOOD[:-9], None, "lost|cut short", id="stops half way"),
        pytest.param(b"", b"", "timed out", id="says nothing"),
        pytest.param(GOOD[:-9], b"", "timed out", id="stalls"),
        pytest.param(b"HTTP/1.1 200 OK\r\nSlow: ", b"x", "timed out", id="trickles headers"),
        pytest.param(b"HTTP/1.1 200 OK\r\n\r\n", b" ", "timed out", id="trickles a body"),
    ],
)
def test_a_write_without_a_whole_reply_ends_and_is_not_repeated(serve, monkeypatch, answer, drip, cause):
    if drip is not None:
        monkeypatch.setattr(transport, "TIMEOUT", (10, 0.15))
    with client(serve(answer, drip).url) as maas, pytest.raises(MaasUnavailable, match=cause):
        maas.perform(Release(), "abc123")
    assert maas.requests == 1


def test_closing_releases_a_thread_that_waits_for_a_reply(serve):
    server = serve(b"", drip=b"")
    with ThreadPoolExecutor(1) as pool:
        with client(server.url) as maas:
            reading = pool.submit(maas.read, "abc123")
            server.asked.wait(30)
        assert isinstance(reading.exception(30), MaasUnavailable)
    assert maas.requests == 1
