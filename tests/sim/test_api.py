"""Signatures, users, filters, the log and the hook."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.sim.builders import API, Harness, signed

FLEET = {
    "a": {"mac": "52:54:00:00:00:0a", "zone": "east", "tags": ["gpu", "big"]},
    "b": {"status": "Deployed", "owner": "dbteam", "agent_name": "juju", "tags": "gpu"},
    "c": {"status": "Failed testing", "pod": "host1"},
}


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ({}, "abc"),
        ({"hostname": ["c", "a"]}, "ac"),
        ({"id": ""}, ""),
        ({"mac_address": "52:54:00:00:00:0A"}, ""),
        ({"mac_address": "52:54:00:00:00:0a"}, "a"),
        ({"not_status": ["ready", "deployed"]}, "c"),
        ({"status": "ready", "hostname": "b"}, ""),
        ({"agent_name": ""}, "ac"),
        ({"not_agent_name": ""}, "b"),
        ({"tags": ["gpu", "big"]}, "a"),
        ({"not_zone": "east"}, "bc"),
    ],
)
def test_a_list_is_filtered(filters, names):
    assert "".join(one["hostname"] for one in Harness(machines=FLEET).get("machines/", **filters)) == names


def test_a_filter_can_be_ignored_or_refused_as_by_an_older_maas():
    harness = Harness(machines=FLEET, api={"ignored_filters": "not_status", "refused_filters": ["not_id"]})

    assert len(harness.get("machines/", not_status="ready")) == 3
    assert harness.get("machines/", not_id="x") == {"not_id": ["No such constraint."]}


def test_a_plain_user_sees_and_does_less():
    harness = Harness(machines=FLEET, users={"boss": {"admin": True}})

    assert [one["hostname"] for one in harness.sim.call("dbteam", "GET", "machines/")[1]] == ["a", "b"]
    assert harness.act("a", "commission", user="dbteam")[0] == 403
    assert harness.act("b", "mark_broken", user="boss")[0] == 403
    assert harness.act("a", "commission", user="boss")[0] == 200


@pytest.mark.parametrize(
    ("fields", "status", "word"),
    [
        ({"hostname": "kvm01"}, 400, "Hostname already exists"),
        ({"hostname": "a_b"}, 400, "underscore"),
        ({"mac_addresses": "52-54-00-00-00-01"}, 400, "already in use on kvm01"),
        ({"zone": "nope"}, 400, "valid choice"),
        ({"power_parameters_nope": "x"}, 400, "Unknown parameter(s): nope"),
        ({"power_parameters": "[1"}, 400, "JSON"),
        ({"power_parameters_power_address": "192.0.2.1"}, 409, "most likely succeed"),
    ],
)
def test_a_refused_create_makes_nothing(fields, status, word):
    harness = Harness()
    harness.create("kvm01")

    reply = harness.create(**{"hostname": "kvm02", "number": 2} | fields)

    assert (reply[0], word in str(reply[1]), len(harness.sim.machines())) == (status, True, 1)


def test_groups_and_settings_can_be_made_and_used():
    harness = Harness(machines={"a": {}})
    for path in ("zones/", "resourcepools/", "domains/", "tags/"):
        assert [harness.sim.call("admin", "POST", path, name="x1")[0] for _ in range(2)] == [200, 400]
    harness.act("a", method="PUT", zone="x1", pool="x1", domain="x1")
    harness.sim.call("admin", "POST", "tags/x1/", "update_nodes", add=harness.sim.machine("a").system_id)
    harness.sim.call("admin", "POST", "maas/", "set_config", name="default_distro_series", value="jammy")

    record = harness.act("a", "deploy")[1]
    assert [record["zone"]["name"], record["pool"]["name"], *record["tag_names"]] == ["x1"] * 3
    assert (record["fqdn"], record["distro_series"]) == ("a.x1", "jammy")


def test_a_signature_is_checked_and_a_nonce_is_good_once():
    harness = Harness()
    key, url = harness.sim.api_key, API + "users/?op=whoami"
    ways = [signed(key, nonce="n"), signed(key, nonce="n"), signed(key + "x"), signed("x" + key), lambda bare: bare]

    assert [harness.http.get(url, auth=way).status_code for way in ways] == [200, 401, 401, 401, 401]


@pytest.mark.parametrize(("skew", "status"), [(0, 200), (600, 401), (-600, 200)])
def test_a_timestamp_is_held_to_the_wall_clock_and_the_skew_but_not_the_virtual_clock(skew, status):
    harness = Harness(api={"clock_skew": skew})
    harness.wait(10**6)

    auth = signed(harness.sim.api_key, timestamp=str(int(time.time())))
    assert harness.http.get(API + "users/?op=whoami", auth=auth).status_code == status


def test_the_log_has_each_request_with_its_cost_and_no_secret():
    harness = Harness(machines=FLEET)
    harness.create("kvm01")
    harness.act("a", "deploy", user="dbteam", user_data="c2VjcmV0")
    harness.wait(7)
    harness.http.get(API + "machines/?hostname=a&hostname=b")

    create, deploy, listing = harness.sim.log
    assert harness.sim.writes == [create, deploy]
    assert (create.hostname, deploy.hostname, deploy.user, deploy.op) == ("kvm01", "a", "dbteam", "deploy")
    assert (listing.at, listing.path, listing.params, listing.records) == (7, "machines/", {"hostname": ["a", "b"]}, 2)
    assert listing.cost == pytest.approx(0.15 + 2 * 0.019)
    for secret in ("bmcpass", "c2VjcmV0", "secret"):
        assert secret not in repr((harness.sim.log, harness.sim.machines()))


def test_the_hook_can_get_in_ahead_of_a_request():
    harness = Harness(machines={"a": {}})
    harness.sim.before_request = lambda coming: harness.act(coming.hostname, coming.op, user="dbteam")

    reply = harness.http.post(API + "machines/?op=allocate", {"system_id": harness.sim.machine("a").system_id})

    assert (reply.status_code, harness.sim.machine("a").owner) == (409, "dbteam")


def test_of_many_claims_at_once_one_wins():
    harness = Harness(machines={"a": {}})
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda number: harness.act("a", "allocate", user=f"user{number}")[0], range(32)))

    assert sorted(replies) == [200] + [409] * 31


def test_a_cursor_pages_through_every_event_once():
    harness = Harness()
    harness.create("kvm01")
    harness.wait()
    seen, cursor = [], 0
    while page := harness.get("events/", "query", level="DEBUG", limit=4, after=cursor)["events"]:
        seen, cursor = page + seen, page[0]["id"]

    assert len(seen) > 20
    assert seen == harness.events() == harness.events(hostname="kvm01")


def test_a_new_power_type_keeps_the_parameters_that_it_shares_with_the_old_one():
    maas = Harness()
    maas.create("kvm01")

    maas.act("kvm01", method="PUT", power_type="redfish")

    kept = {"power_address": "192.0.2.1", "power_user": "bmcuser", "power_pass": "bmcpass", "node_id": ""}
    assert maas.act("kvm01", "power_parameters", "GET") == (200, kept)
