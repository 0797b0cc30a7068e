import json

from maasflow.model.checked import Checked
from maasflow.model.errors import Problem
from maasflow.model.observed import Machine
from maasflow.model.result import MachineResult, Outcome, Result
from maasflow.model.secret import Secret
from maasflow.model.spec import Fleet, MachineSpec, Power, Timeouts
from maasflow.model.status import Status
from maasflow.report.json_output import check_document, result_document, status_document
from maasflow.report.text import status_listing
from tests.report.builders import LOG, MIRROR, make_result

NOWHERE = {"fqdn": None, "ip_addresses": [], "zone": None, "pool": None, "tags": [], "distro_series": None}
IN_MAAS = {"a": Machine("4y3h7n", "a", Status.READY, "Ready", "two\nlines", locked=True), "b": None}


def test_a_result_has_the_fields_that_scripts_read_and_whole_seconds_are_integers():
    late = MachineResult(Outcome.TIMED_OUT, "New", "4y3h7n", ["recreate"], "late", "wait")

    text = json.dumps(result_document(Result("Ready", {"a": late}, 431.0, 57)))

    assert text.startswith('{"format": 1, "ok": false, "seconds": 431, "requests": 57, "error": null')
    assert json.loads(text)["machines"]["a"] == {
        "outcome": "timed_out",
        "status": "New",
        "system_id": "4y3h7n",
        "recoveries": ["recreate"],
        "reason": "late",
        "advice": "wait",
        "overridden_tests": [],
        "cause": None,
        "failures": [],
        "hooks": [],
        "erasure": None,
        **NOWHERE,
    }


def test_check_fills_in_the_defaults_and_holds_no_secret():
    ipmi = MachineSpec("b", "b", power=Power("ipmi", {"power_pass": Secret("hunter2")}), user_data=Secret("hunter2"))
    fleet = Fleet({"a": MachineSpec("a", "a"), "b": ipmi}, Timeouts(deployed=0.5))

    document = check_document(Checked(fleet, warnings=(Problem("odd", "maas.sls", 3, "maas:x"),)))

    assert json.dumps(document["timeout"]) == '{"ready": 1200, "deployed": 0.5, "attempts": 0}'
    assert [machine["power_type"] for machine in document["machines"].values()] == ["manual", "ipmi"]
    assert document["warnings"] == [{"file": "maas.sls", "line": 3, "key": "maas:x", "message": "odd"}]
    assert "hunter2" not in repr(document)


def test_status_is_null_for_a_machine_that_maas_lacks():
    assert status_document(IN_MAAS)["machines"] == {
        "a": {"status": "Ready", "system_id": "4y3h7n", **NOWHERE},
        "b": {"status": None, "system_id": None, **NOWHERE},
    }


def test_status_for_people_is_one_row_for_each_machine():
    assert [row for line in status_listing(IN_MAAS) for row in line.rows()] == [
        "Machine  Status          Address  System ID  Owner  Last event",
        "a        Ready (locked)  -        4y3h7n     -      two lines",
        "b        Not in MAAS     -        -          -      -",
        "",
        "2 machines: 1 Ready, 1 Not in MAAS.",
    ]


def test_a_repaired_failure_is_listed_but_is_no_cause():
    document = result_document(make_result("recovered", "mirror"))
    repaired, lost = document["machines"].values()

    assert (repaired["cause"], lost["cause"]) == (None, "mirror")
    assert [(each["cause"], each["excerpt"]) for each in repaired["failures"]] == [("mirror", LOG)]
    assert document["causes"] == {"mirror": {"title": MIRROR.title, "check": MIRROR.check, "machines": ["kvm2"]}}
