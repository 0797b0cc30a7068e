"""API faults, through the adapter and over a socket."""

import socket
import ssl
from contextlib import ExitStack

import pytest
import requests
import trustme

from maasflow.sim import ScenarioError, Simulator
from tests.sim.builders import API, Harness, client

WHOAMI = "users/?op=whoami"


@pytest.fixture(params=["adapter", "socket"])
def reach(request):
    """Makes a harness with one Ready machine, and gives it with the URL of its API."""
    with ExitStack() as stack:

        def make(**api):
            harness = Harness(machines={"kvm01": {}}, api=api)
            if request.param == "adapter":
                return harness, API
            harness.http = stack.enter_context(client(harness.sim.api_key))
            return harness, stack.enter_context(harness.sim.serve()).url + "/api/2.0/"

        yield make


def deploy(harness, api, timeout=10):
    try:
        url = f"{api}machines/{harness.sim.machine('kvm01').system_id}/op-deploy"
        return harness.http.post(url, timeout=timeout).status_code
    except requests.RequestException as error:
        return type(error)


@pytest.mark.parametrize(
    ("rule", "seen", "status"),
    [
        ({"fault": 503}, 503, "Ready"),
        ({"fault": 409}, 409, "Ready"),
        ({"fault": 504, "applied": True}, 504, "Deploying"),
        ({"fault": "refused"}, requests.ConnectionError, "Ready"),
        ({"fault": "reset"}, requests.ConnectionError, "Ready"),
        ({"fault": "lost"}, requests.ConnectionError, "Deploying"),
        ({"fault": "truncated"}, requests.exceptions.ChunkedEncodingError, "Deploying"),
        ({"fault": "stall"}, requests.ReadTimeout, "Deploying"),
    ],
)
def test_a_scripted_fault_applies_to_the_request_that_matches(reach, rule, seen, status):
    harness, api = reach(script=[{"op": "deploy", "hostname": "kvm*", "nth": 1, **rule}])

    assert harness.http.get(api + WHOAMI).ok
    assert (deploy(harness, api, 0.2 if rule["fault"] == "stall" else 10), harness.status("kvm01")) == (seen, status)
    assert deploy(harness, api) == (200 if status == "Ready" else 409)
    assert [write.fault for write in harness.sim.writes] == [str(rule["fault"]), None]


def test_rates_follow_the_seed(reach):
    def statuses(seed):
        harness, api = reach(seed=seed, rates={502: 0.3, "429": 0.3})
        return [harness.http.get(api + WHOAMI).status_code for _ in range(25)]

    first = statuses(1)
    assert first == statuses(1) != statuses(2)
    assert set(first) == {200, 429, 502}


@pytest.mark.parametrize(("source", "kind"), [("proxy", "text/html"), ("maas", "text/plain")])
def test_an_error_comes_from_the_proxy_or_from_maas(reach, source, kind):
    harness, api = reach(rates={503: 1}, errors_from=source)

    headers = harness.http.get(api + WHOAMI).headers
    assert (headers["Content-Type"].split(";")[0], headers["Retry-After"]) == (kind, "1")


def test_an_outage_counts_from_when_it_was_set(reach):
    harness, api = reach()
    harness.wait(1000)
    harness.sim.set_api(outages=[{"end": 60}], no_rack=[{"start": 60, "end": 120}])
    seen = []
    for _ in range(3):
        seen.append(deploy(harness, api))
        harness.wait(60)

    assert seen == [requests.ConnectionError, 400, 200]


def test_latency_and_cost_pass_on_the_simulators_clock(reach):
    harness, api = reach(latency=2, charge=True)
    harness.http.get(api + "machines/")

    assert harness.now == pytest.approx(2.169)


def test_a_long_url_is_refused(reach):
    harness, api = reach()

    assert [harness.http.get(api + "machines/", params={"id": ["abc123"] * n}).status_code for n in (400, 410)] == [
        200,
        414,
    ]


def test_a_reply_slower_than_the_timeout_is_a_timeout_though_the_write_took_effect():
    harness = Harness(machines={"kvm01": {}}, api={"latency": 30})

    assert (deploy(harness, API, (1, 5)), harness.now, harness.status("kvm01")) == (
        requests.ReadTimeout,
        5,
        "Deploying",
    )


def test_a_late_event_shows_after_its_delay_and_a_lost_one_never_to_a_cursor():
    harness = Harness(machines={"kvm01": {}}, api={"late_events": 1, "late_by": 9})
    harness.sim.prune_events()
    harness.act("kvm01", "allocate")
    assert harness.events(after=0) == []
    harness.wait(9)
    assert len(harness.events(after=0)) == 2

    harness.sim.set_api(late_events=None, lost_events=1)
    harness.act("kvm01", "deploy")
    assert (len(harness.events(after=0)), len(harness.events(hostname="kvm01"))) == (2, 5)


def test_set_api_names_a_key_that_it_does_not_know():
    with pytest.raises(ScenarioError, match='Did you mean "latency"'):
        Simulator().set_api(latancy=1)


def test_the_server_keeps_a_connection_alive_is_silent_and_hangs_up_when_it_stops(capfd):
    with Simulator().serve() as server:
        connection = socket.create_connection(("127.0.0.1", server.port), timeout=10)
        for _ in range(2):
            connection.sendall(b"GET /MAAS/api/2.0/version/ HTTP/1.1\r\n\r\n")
            reply = b""
            while not reply.endswith(b"}"):
                reply += connection.recv(4096) or b"}"
            assert reply.startswith(b"HTTP/1.1 200")

    with connection:
        assert connection.recv(1) == b""
    assert capfd.readouterr() == ("", "")


def test_the_server_speaks_tls():
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    sim = Simulator()
    with (
        sim.serve(ssl_context=context) as server,
        client(sim.api_key) as http,
        authority.cert_pem.tempfile() as trusted,
    ):
        with pytest.raises(requests.exceptions.SSLError):
            http.get(f"{server.url}/api/2.0/{WHOAMI}")
        assert http.get(f"{server.url}/api/2.0/{WHOAMI}", verify=trusted).json()["username"] == "admin"
