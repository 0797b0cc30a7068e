"""Several URLs for one MAAS, a name that moves, and a key that is refused for a while."""

import socket
import threading
from http.server import ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
import requests

from maasflow.maas import connect, find_credentials
from maasflow.model.actions import Release
from maasflow.model.errors import BadInput, MaasUnavailable, MaasUnusable
from tests.maas.scripted import ADMIN, KEY, Script, record, reply
from tests.maas.test_http import GOOD, Handler

A, B = "http://127.0.0.1:1/MAAS", "http://127.0.0.1:2/MAAS"
DOWN = requests.ConnectionError(ConnectionRefusedError())
WELL = ADMIN | record()
BAD = [DOWN, requests.ReadTimeout(), reply("", 503), reply("<html>"), reply("Not Found", 404), reply("", 401), {}]


def region(answers):
    return Script(lambda request: answers[urlsplit(request.url).port], url=[A, B])


def ports(script):
    sent, script.sent[:] = list(script.sent), []
    return [urlsplit(request.url).port for request in sent]


@pytest.mark.parametrize("typed", [f"{A},{B}", f" {A} ,\n{B}/, ", f"{A} {B} {A}/api/2.0/", f"'{A}' '{B}'"])
def test_several_urls_come_from_text_or_a_list(typed, monkeypatch):
    monkeypatch.setenv("MAAS_API_URL", typed)
    for given in (None, [typed], (A, B)):
        assert connect(find_credentials(given, KEY)).urls == (A, B)


@pytest.mark.parametrize(("typed", "place"), [([A, "http://"], "Entry 2 of url"), ([A, "b:5240"], "url"), ([], "url")])
def test_what_is_no_url_is_refused(typed, place):
    with pytest.raises(BadInput, match=rf"^{place} \(--url\) is not a MAAS URL"):
        find_credentials(typed, KEY)


def test_a_stored_key_is_not_sent_to_a_second_host(home):
    (home / ".maas_credentials").write_text(KEY)
    assert find_credentials("http://localhost:5240").key.text == KEY
    with pytest.raises(BadInput, match="No API key"):
        find_credentials(["http://localhost:5240", "http://maas.example.com:5240"])


@pytest.mark.parametrize("bad", BAD)
def test_one_bad_url_costs_first_contact_one_request_and_is_named(bad, caplog):
    script = region({1: bad, 2: WELL})
    script.maas.site()
    script.maas.perform(Release(), "abc123")
    assert (ports(script), script.slept) == ([1, 2, 2, 2, 2], [])
    assert A in caplog.text


def test_first_contact_waits_for_a_good_url_beside_an_unusable_one_and_names_both_causes():
    script = region({1: reply("<html>"), 2: DOWN})
    with pytest.raises(MaasUnusable, match=f"7 attempts: {A}: the reply is an HTML page; {B}: .* refused"):
        script.maas.site()
    assert ports(script) == [1] + [2] * 7


def test_a_key_that_no_url_takes_is_final_at_once():
    script = region({1: DOWN, 2: reply("", 401)})
    with pytest.raises(MaasUnusable, match="refused the API key"):
        script.maas.site()
    assert script.slept == []


def test_a_failed_write_is_not_repeated_elsewhere_and_the_run_moves_on_for_good():
    answers = {1: WELL, 2: WELL}
    script = region(answers)
    script.maas.site()
    answers[1] = reply("", 504)
    with pytest.raises(MaasUnavailable):
        script.maas.perform(Release(), "abc123")
    assert ports(script) == [1, 1, 1, 1]
    answers[1] = WELL
    script.maas.read("abc123")
    script.maas.perform(Release(), "abc123")
    assert (set(ports(script)), script.slept) == ({2}, [])


@pytest.mark.parametrize("bad", BAD)
def test_a_wrong_url_is_not_believed_while_the_right_one_is_down(bad):
    answers = {1: WELL, 2: bad}
    script = region(answers)
    script.maas.site()
    answers[1] = DOWN
    for _ in range(2):
        with pytest.raises(MaasUnavailable):
            script.maas.read("abc123")
        script.slept.append(3600)
    answers[1] = WELL
    assert script.maas.read("abc123").system_id == "abc123"


def test_refusals_on_both_sides_of_a_long_restart_do_not_add_up():
    script = Script(*[reply("", 401)] * 3, DOWN, reply("", 401), record())
    with pytest.raises(MaasUnavailable):
        script.maas.read("abc123")
    script.slept.append(3600)
    assert script.maas.read("abc123").system_id == "abc123"


class Abandoned(Handler):
    """A proxy that keeps its connections open, whether or not MAAS is still behind it."""

    def do_GET(self):
        super().do_GET()
        self.close_connection = False


def test_a_name_that_moves_is_followed_though_the_old_address_still_answers(monkeypatch):
    old = ThreadingHTTPServer(("127.0.0.1", 0), Abandoned)
    try:
        new = ThreadingHTTPServer(("127.0.0.2", old.server_port), Abandoned)
    except OSError:
        old.server_close()
        pytest.skip("this system has only one loopback address")
    address, resolve = ["127.0.0.1"], socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **more: resolve(address[0], *rest, **more))
    for server in (old, new):
        vars(server).update(answer=GOOD, drip=None, seen=[], asked=threading.Event())
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    credentials = find_credentials(f"http://maas.example.com:{old.server_port}", KEY)
    try:
        with connect(credentials, sleep=lambda _: None, trust_env=False) as maas:
            maas.read("abc123")
            address[0], old.answer = "127.0.0.2", b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n"
            assert maas.read("abc123").system_id == "abc123"
    finally:
        for server in (old, new):
            server.shutdown()
            server.server_close()
    assert (len(old.seen), len(new.seen)) == (2, 1)
