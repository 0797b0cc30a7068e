import io
import json
import os
import pty
import shlex
import socket
import sqlite3
import ssl
import stat
import sys
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import trustme
from werkzeug import Request, Response
from werkzeug.serving import make_server

from maasflow.maas import find_credentials, login
from maasflow.sim import Simulator
from tests.maas.test_credentials import LAB
from tests.maas.test_credentials import log_in as official_login
from tests.manual import example

PASSWORD = " correct hörse&battery=+ "
STORE = Path(".maas.db")


@pytest.fixture
def sim():
    return Simulator({"users": {"admin": {"password": PASSWORD}}})


@pytest.fixture
def url(sim):
    with sim.serve() as server:
        yield server.url


@pytest.fixture
def log_in(maasflow, monkeypatch):
    def log_in(*options, typed=f"{PASSWORD}\n".encode()):  # noqa: B008
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed)))
        ended = maasflow("login", "--username", "admin", "--password-stdin", *options)
        assert "battery" not in ended.out + ended.err
        return ended

    return log_in


@contextmanager
def serving(answer):
    server = make_server("127.0.0.1", 0, Request.application(answer))
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}/MAAS"
    finally:
        server.shutdown()


def like_maas(to_the_password):
    hello = json.dumps({"capabilities": ["authenticate-api"], "resources": []})
    return serving(lambda request: to_the_password if request.method == "POST" else Response(hello))


def test_after_a_login_status_needs_no_option_and_no_secret_was_shown(log_in, maasflow, url, sim, pillar):
    ended = log_in("--url", url, "--json", "-v")

    assert (ended.code, ended.json["url"], ended.json["username"]) == (0, url, "admin")
    assert maasflow("status").code == 0
    assert sim.log[-1].user == "admin"
    assert [part for part in find_credentials().key.text.split(":") if part in ended.out + ended.err] == []
    assert b"battery" not in STORE.read_bytes()


@pytest.mark.parametrize("existed", [False, True])
def test_the_store_is_private_before_the_key_goes_in(log_in, url, monkeypatch, existed):
    if existed:
        STORE.touch()
        STORE.chmod(0o666)
    modes, connect = [], sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda path: modes.append(STORE.stat().st_mode) or connect(path))

    assert log_in("--url", url).code == 0
    assert [stat.S_IMODE(mode) for mode in (*modes, STORE.stat().st_mode)] == [0o600, 0o600]


@pytest.mark.parametrize("saved", ["{}", "{}\r\n", "\ufeff{}\n\n"])
def test_a_password_is_read_from_a_file_as_people_save_it(log_in, url, saved):
    assert log_in("--url", url, typed=saved.format(PASSWORD).encode()).code == 0


@pytest.mark.parametrize(
    ("typed", "cause"),
    [(b"", "empty"), (b"x" * 100_000, "longer"), (b"h\xf6rse", "UTF-8"), (PASSWORD.encode("utf-16"), "UTF-16")],
    ids=["empty", "huge", "latin-1", "utf-16"],
)
def test_an_unusable_password_is_refused_before_any_request(log_in, url, sim, typed, cause):
    ended = log_in("--url", url, typed=typed)

    assert (ended.code, cause in ended.err, sim.log) == (2, True, [])


@pytest.mark.parametrize("typed", [["battery"], ["--password", "battery"], ["--password=battery"]])
def test_a_password_typed_as_an_argument_is_refused_and_not_repeated(log_in, url, typed):
    assert log_in("--url", url, *typed).code == 2


def test_without_a_terminal_it_says_how_to_give_the_password(maasflow, url):
    ended = maasflow("login", "--url", url, "--username", "admin")

    assert (ended.code, "--password-stdin" in ended.err) == (2, True)


def test_on_a_terminal_it_asks_for_the_name_and_for_the_password_unseen(start, url):
    ours, theirs = pty.openpty()
    process = start("login", "--url", url, stdin=theirs, stderr=theirs, start_new_session=True)
    os.close(theirs)
    shown = b""
    for prompt, answer in ((b"User name", "admin"), (b"Password at", PASSWORD)):
        while prompt not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, f"{answer}\n".encode())

    assert "Logged in" in process.communicate(timeout=60)[0]
    assert b"battery" not in shown + os.read(ours, 4096)
    os.close(ours)


def test_a_refused_password_is_tried_once_and_keeps_the_old_login(log_in, url, sim):
    log_in("--url", url)
    before = STORE.read_bytes()

    ended = log_in("--url", url, typed=b"flat battery")

    assert (ended.code, "refused the user name or the password" in ended.err) == (3, True)
    assert [write.status for write in sim.writes] == [200, 403]
    assert STORE.read_bytes() == before


@pytest.mark.parametrize(("listens", "cause"), [(False, "refused"), (True, "timed out")])
def test_a_maas_that_is_down_or_silent_is_exit_3(log_in, monkeypatch, listens, cause):
    monkeypatch.setattr(login, "FIRST_TIMEOUT", (0.2, 0.2))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if listens:
            deaf.listen()
        ended = log_in("--url", f"http://127.0.0.1:{deaf.getsockname()[1]}")

    assert (ended.code, cause in ended.err, STORE.exists()) == (3, True, False)


def test_the_password_does_not_follow_a_redirect(log_in, url, sim):
    with like_maas(Response(status=307, headers={"Location": f"{url}/accounts/authenticate/"})) as front:
        ended = log_in("--url", front)

    assert (ended.code, f"redirects to {url}" in ended.err, sim.log) == (3, True, [])


@pytest.mark.parametrize(("body", "status"), [(f"no such password: {PASSWORD}", 400), ("{}", 200), ("<html>", 200)])
def test_a_reply_without_a_key_stores_nothing_and_repeats_no_password(log_in, body, status):
    with like_maas(Response(body, status)) as front:
        assert (log_in("--url", front).code, STORE.exists()) == (3, False)


def test_a_server_that_is_not_maas_gets_no_password(log_in):
    methods = []
    with serving(lambda request: methods.append(request.method) or Response("{}")) as other:
        assert (log_in("--url", other).code, methods) == (3, ["GET"])


def test_the_tls_option_is_remembered(log_in, maasflow, sim, pillar):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    first, then = (shlex.split(line)[1:] for line in example("login-then-status").splitlines())
    with sim.serve(ssl_context=context) as server:
        assert (log_in("--url", server.url).code, sim.log) == (3, [])
        assert log_in(*(server.url if "://" in word else word for word in first[1:])).code == 0
        Path("ca.pem").unlink()
        assert maasflow(*then).code == 0
        assert not find_credentials().insecure

        assert log_in("--url", server.url, "--insecure").code == 0
        assert maasflow(*then).code == 0


def test_logging_in_again_needs_only_the_profile_and_makes_no_second_key(log_in, url, sim):
    log_in("--url", url, "--profile", "lab")

    assert log_in("--profile", "lab").code == 0
    assert len(sim.call("admin", "GET", "account/", "list_authorisation_tokens")[1]) == 2  # with admin's first
    with closing(sqlite3.connect(STORE)) as store:
        assert store.execute("SELECT name, selected FROM profiles").fetchall() == [("lab", 1)]


def test_the_latest_login_is_the_default_and_is_named_when_there_are_others(log_in, maasflow, url, pillar):
    official_login(Path(), "lab", LAB)
    official_login(Path(), "old", LAB)
    log_in("--url", url, "--profile", "lab")
    with Simulator({"users": {"admin": {"password": PASSWORD}}}).serve() as second:
        log_in("--url", second.url)
        assert find_credentials().urls == (second.url,)
        ended = maasflow("status")

    assert (ended.code, f"for {second.url}, out of several" in ended.err) == (0, True)
    assert [find_credentials(profile=name).urls for name in ("lab", "old")] == [(url,), (LAB,)]


def test_a_damaged_store_is_named_and_left_as_it_is(log_in, url):
    STORE.write_text("not a database, but long enough to be read as one")

    ended = log_in("--url", url)

    assert (ended.code, "cannot be stored in ~/.maas.db" in ended.err) == (2, True)
    assert STORE.read_text().startswith("not a database")
