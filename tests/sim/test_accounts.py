import json
from operator import itemgetter

import pytest
import requests

from maasflow.sim import Simulator

LOGIN = "/MAAS/accounts/authenticate/"


@pytest.fixture(scope="module")
def site():
    sim = Simulator({"users": {"admin": {"password": "hunter2"}, "ops": {"password": 1234}, "robot": {}}})
    with sim.serve() as server, requests.Session() as session:
        session.trust_env = False
        yield sim, server.url.removesuffix("/MAAS"), session


def log_in(site, **form):
    _, origin, session = site
    return session.post(origin + LOGIN, form, timeout=30)


def description(site):
    _, origin, session = site
    return session.get(f"{origin}/MAAS/api/2.0/describe/", timeout=30).json()


def actions(described):
    signature = itemgetter("name", "method", "op", "restful")
    return {
        (resource["name"], kind, handler["name"], handler["path"], *handler["params"], *signature(action))
        for resource in described["resources"]
        for kind in ("anon", "auth")
        if (handler := resource[kind])
        for action in handler["actions"]
    }


def test_everything_described_has_the_name_and_the_place_that_it_has_in_maas(site, shared):
    recorded, ours = json.loads((shared / "maas-recordings" / "describe.json").read_text()), description(site)

    assert len(actions(ours)) > 100
    assert actions(ours) - actions(recorded) == set()
    assert ours.keys() == recorded.keys()
    assert ours["handlers"][0].keys() == recorded["handlers"][0].keys()


def test_the_description_points_at_the_address_that_was_asked(site):
    assert {handler["uri"].removesuffix(handler["path"]) for handler in description(site)["handlers"]} == {site[1]}


def test_a_consumer_gets_the_same_key_each_time_and_no_consumer_gets_the_first(site):
    first, again, other, plain = (
        log_in(site, username="ops", password="1234", consumer=name).json() for name in ("a", "a", "b", None)
    )

    assert first == again
    assert len({token["token_secret"] for token in (first, other, plain)}) == 3
    assert "{consumer_key}:{token_key}:{token_secret}".format(**plain) == site[0].key_for("ops")


@pytest.mark.parametrize(("username", "password"), [("admin", "wrong"), ("robot", ""), ("nobody", "hunter2")])
def test_a_bad_login_is_an_empty_403_and_its_password_is_not_logged(site, username, password):
    reply = log_in(site, username=username, password=password)

    assert (reply.status_code, reply.content, site[0].log[-1].params["password"]) == (403, b"", "***")


def test_a_password_does_not_change_who_is_an_admin(site):
    assert [site[0].call(name, "GET", "users/", "whoami")[1]["is_superuser"] for name in ("admin", "ops")] == [
        True,
        False,
    ]


@pytest.mark.parametrize(("ending", "status"), [("--cut--\r\n", 200), ("", 403)])
def test_a_multipart_field_may_be_in_base64_and_a_cut_body_is_an_empty_form(site, ending, status):
    _, origin, session = site
    head = '--cut\r\nContent-Disposition: form-data; name="{}"\r\n'.format
    body = (
        f"{head('username')}\r\nops\r\n{head('password')}Content-Transfer-Encoding: base64\r\n\r\nMTIzNA==\r\n{ending}"
    )

    reply = session.post(
        origin + LOGIN, body, headers={"Content-Type": "multipart/form-data; boundary=cut"}, timeout=30
    )

    assert reply.status_code == status
