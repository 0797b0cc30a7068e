"""Holds the simulator to what running regions of MAAS 3.4, 3.6 and 3.7 did with power commands and erasure."""

import json

import pytest

from tests.sim.builders import API, SECONDS, Harness

FIELDS = ("status_name", "owner", "error_description")
# What a played machine or the rack's poll caused, at times of their own.
NOT_COMPARED = ("Script result", "Node status event", "Node installation", "Configuring storage", "PXE Request")
NOT_COMPARED += ("Performing PXE boot",)
ERASES = {"enable_disk_erasing_on_release": True}
ERASES |= {"disk_erase_with_quick_erase": True, "disk_erase_with_secure_erase": False}
DEPLOYED = {"status": "Deployed"}
# The file, the recorded machine, how MAAS holds it at the start, its hardware, and MAAS's settings.
STORIES = [
    ("3.7/bmc_create", "mw46ny", None, {"commission": "bmc-password"}, {}),
    ("3.7/bmc_release", "fqaxab", DEPLOYED, {"release": "bmc-unreachable"}, {}),
    ("3.7/bmc_release", "dat6ee", DEPLOYED, {"release": "bmc-dead", "seconds": {"bmc": 45}}, {}),
    ("3.7/bmc_deploy", "sexwr4", {}, {"deploy": "bmc-unreachable", "commission": "bmc-unreachable"}, {}),
    ("3.7/bmc_mark_broken", "ed3fge", {"status": "Failed deployment"}, {"release": "bmc-unreachable"}, {}),
    ("3.7/deploy_timeout", "6f6q4b", {}, {"deploy": "hang"}, {"node_timeout": 1}),
    ("3.7/erase", "cn4ytf", DEPLOYED, {"release": "fail"}, {}),
    ("3.7/erase", "tdskrb", DEPLOYED, {}, ERASES),
    ("3.7/erase", "h4xns4", DEPLOYED, {"release": "fail"}, ERASES),
    ("3.7/erase", "pmknmm", DEPLOYED, {}, ERASES),
    ("3.6/silent_failure", "4sf36d", {}, {"deploy": "bmc-password"}, {}),
]


def read(shared, story):
    return [json.loads(line) for line in (shared / "maas-recordings" / f"{story}.jsonl").read_text().splitlines()]


def feed(events):
    rows = [(event["level"], event["type"], event["description"]) for event in reversed(events)]
    return [row for row in rows if row[1] not in NOT_COMPARED]


def shown(body):
    return [body.get(name) for name in FIELDS] if isinstance(body, dict) else body


def send(harness, line, system_id):
    """Send a recorded request about `system_id` to the simulator's only machine."""
    ours = harness.sim.machines()[0].system_id if harness.sim.machines() else system_id
    path = line["path"].removeprefix("/MAAS/api/2.0/").replace(system_id, ours)
    form = [(name, value.replace(system_id, ours)) for name, value in line["form"]]
    reply = harness.http.request(line["method"], API + path, data=form)
    return reply.status_code, reply.json() if "json" in reply.headers["Content-Type"] else reply.text


@pytest.mark.parametrize(("story", "system_id", "initial", "hardware", "config"), STORIES)
def test_a_story_gets_the_recorded_replies_and_events(shared, story, system_id, initial, hardware, config):
    machines = {} if initial is None else {"n1": initial}
    harness = Harness(version=story[:3], machines=machines, hardware={"*": hardware}, config=config)
    lines = [line for line in read(shared, story) if "path" in line and "/results/" not in line["path"]]
    lines = [line for line in lines if initial is None or system_id in line["path"] + str(line["form"])]
    lines = lines[next(n for n, line in enumerate(lines) if line["method"] == "POST") :]
    end = next(n for n, line in enumerate(lines) if "/events/" in line["path"])

    harness.sim.prune_events()  # the recorded feed begins with the story
    for line in lines[:end]:
        status, body = send(harness, line, system_id)
        assert (status, shown(body)) == (line["status"], shown(line["body"])), line["note"]
        harness.wait(1000 if "erase" in story else 310 if "3.6" in story else 130)

    ours, real = feed(harness.events()), feed(lines[end]["body"]["events"])
    # That feed goes on into a second mark_broken, which was not recorded.
    assert ours == (real[:5] if story == "3.7/bmc_mark_broken" else real)


def test_a_machine_added_as_deployed_is_released_to_new_as_recorded(shared):
    create, release, final, events = (line for line in read(shared, "3.7/release_to_new") if "path" in line)
    harness = Harness(version=3.7)

    assert shown(send(harness, create, "qhx4mw")[1]) == shown(create["body"])
    assert send(harness, release, "qhx4mw")[0] == release["status"]
    assert shown(send(harness, final, "qhx4mw")[1]) == shown(final["body"])
    assert feed(harness.events()) == feed(events["body"]["events"])


def test_a_recovery_on_37_shows_the_recorded_owners(shared):
    harness = Harness(version=3.7, machines={"n1": {}}, hardware={"n1": {"deploy": ["fail", "ok"]}})
    writes = [line for line in read(shared, "3.7/recover_failed_deployment") if line.get("method") == "POST"]

    assert len(writes) == 6
    for line in writes:
        assert shown(send(harness, line, "cn4ytf")[1]) == shown(line["body"]), line["note"]
        harness.wait()


def test_a_deploy_just_after_mark_broken_is_refused_as_recorded(shared):
    harness = Harness(machines={"r36": {"status": "Failed deployment"}}, seconds=SECONDS | {"power": 4})
    writes = [line for line in read(shared, "3.4/power_busy") if "path" in line]

    assert [line["status"] for line in writes] == [200, 200, 200, 503, 200]
    for line in writes:
        status, body = send(harness, line, "88dkmd")
        keys = ("status_name", "power_state", "status_message")
        assert status == line["status"]
        if status == 503:
            assert body == line["body"]
        elif line is not writes[-1]:
            assert [body[key] for key in keys] == [line["body"][key] for key in keys]
        harness.wait(1.2)


def test_a_wrong_password_on_a_routed_bmc_gets_the_recorded_reply(shared):
    harness = Harness(hardware={"r38": {"routed_bmc": True, "commission": "bmc-password"}})
    create = read(shared, "3.4/bmc_password")[1]

    assert send(harness, create, "unknown") == (create["status"], create["body"])


def test_a_record_of_37_has_the_recorded_fields(shared):
    harness = Harness(version=3.7, machines={"n1": DEPLOYED})

    assert harness.record("n1").keys() == read(shared, "3.7/machine")[1]["body"].keys()
