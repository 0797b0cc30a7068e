"""Holds the simulator to every recorded pair of a status and a call."""

import json

import pytest

from tests.sim.builders import Harness

OWNERS = {"none": None, "caller": "admin", "other": "other"}
OPS = ["commission", "test", "allocate", "deploy", "release", "abort", "mark_broken", "mark_fixed"]
OPS += ["override_failed_testing", "DELETE"]


@pytest.fixture(scope="module")
def rows(shared):
    return json.loads((shared / "maas-recordings" / "transitions.json").read_text())["rows"]


def standing(harness):
    machine = harness.sim.machine("n1")
    return machine and (machine.status_name, machine.owner)


def test_the_calls_below_are_all_that_were_recorded(rows):
    assert {row["op"] for row in rows} == set(OPS)


@pytest.mark.parametrize("op", OPS)
def test_a_call_has_the_recorded_effect_in_every_status_and_for_every_owner(rows, op):
    for row in (row for row in rows if row["op"] == op):
        held = {"status": row["from_name"], "owner": OWNERS[row["owner"]], "locked": row["locked"]}
        harness = Harness(machines={"n1": held})
        system_id = harness.sim.machine("n1").system_id

        code, body = harness.act("n1", method=op) if op == "DELETE" else harness.act("n1", op)

        assert code == row["code"], row
        assert standing(harness) == (row["to_name"] and (row["to_name"], OWNERS[row["to_owner"]])), row
        if "error" in row:
            said = body if isinstance(body, str) else json.dumps(body)
            assert said == row["error"].replace("{system_id}", system_id), row
        if code == 200:
            assert body["status"] == row.get("body_status", row["to"]), row
        if "then" in row:
            harness.wait()
            assert standing(harness) == (row["then_name"], OWNERS[row["then_owner"]]), row
