"""The states maas.*, against the simulator."""

import re

import pytest

from maasflow.model.events import Changed, Sent
from maasflow.model.result import MachineResult, Outcome, Result
from maasflow.sls.returns import Writes
from tests.harness import Lab, held
from tests.sls.calls import state


@pytest.mark.parametrize(
    ("function", "changed"),
    [("ready", {"kvm01"}), ("deployed", {"kvm01", "tag gpu"}), ("region_configured", {"tag gpu"})],
)
def test_a_state_plans_its_changes_makes_them_and_then_has_none(function, changed):
    lab = Lab(2, {"tags": ["gpu"]}, machines={"kvm02": held(2, "Deployed")})

    foreseen = state(lab, function, test=True)
    assert (foreseen["result"], set(foreseen["changes"]), lab.writes()) == (None, changed, [])
    made = state(lab, function)
    assert (made["name"], made["result"], set(made["changes"])) == ("all", True, changed)
    written = lab.writes()
    for test in (True, False):
        again = state(lab, function, test=test)
        assert (again["result"], again["changes"], lab.writes()) == (True, {}, written)


def test_a_failed_state_has_the_cause_and_what_it_did_change():
    lab = Lab(2, machines={"kvm01": held(1, "Failed testing")}, hardware={"kvm02": {"commission": ["fail"]}})

    answer = state(lab, "ready", attempts=1)

    assert answer["result"] is False
    assert re.search(r"kvm02\s+1 of 1 attempt", answer["comment"])
    assert {name: (each["old"], each["new"], each["recoveries"]) for name, each in answer["changes"].items()} == {
        "kvm01": ("Failed testing", "Ready", ["override-testing"]),
        "kvm02": (None, "Failed commissioning", ["recreate"]),
    }


def test_a_machine_that_reaches_its_goal_by_itself_is_no_change():
    lab = Lab(1, machines={"kvm01": held(1, "Ready")})
    lab.person("admin", "commission", "kvm01")

    answers = [state(lab, "ready", test=test) for test in (True, False)]

    assert [(each["result"], each["changes"]) for each in answers] == [(True, {}), (True, {})]
    assert lab.status("kvm01") == "Ready"


def test_a_test_run_fails_where_the_real_one_would():
    answer = state(Lab(1, machines={"kvm01": held(1, "Failed deployment", owner="dbteam")}), "deployed", test=True)

    assert (answer["result"], answer["changes"]) == (False, {})
    assert "dbteam" in answer["comment"]


@pytest.mark.parametrize(
    ("name", "kwargs", "chosen"),
    [
        ("kvm02", {}, {"kvm02"}),
        ("KVM02", {}, {"kvm02"}),
        ("kvm0[12]", {}, {"kvm01", "kvm02"}),
        ("kvm02", {"machines": ["kvm03"]}, {"kvm03"}),
        ("the whole rack, please", {"ignore_machines": "kvm01"}, {"kvm02", "kvm03"}),
    ],
)
def test_a_name_that_is_a_machines_chooses_that_machine(name, kwargs, chosen):
    assert set(state(Lab(3), "deployed", name, test=True, **kwargs)["changes"]) == chosen


@pytest.mark.parametrize(
    ("function", "kwargs", "message"),
    [
        ("deployed", {"name": "kvm1"}, 'Did you mean "kvm01"?'),
        ("deployed", {"machines": []}, "no name in it"),
        ("deployed", {"machines": None}, "no name in it"),
        ("ready", {"machine": "kvm01"}, 'Did you mean "machines"?'),
        ("region_configured", {"sections": ["tag"]}, 'Did you mean "tags"?'),
    ],
)
def test_a_wrong_state_fails_and_sends_nothing(function, kwargs, message):
    lab = Lab(1, {"tags": ["gpu"]})

    answer = state(lab, function, **kwargs)

    assert (answer["result"], answer["changes"], lab.writes()) == (False, {}, [])
    assert message in answer["comment"]


def test_sections_narrow_the_region():
    answer = state(Lab(0, {"tags": ["gpu"], "zones": ["east"]}), "region_configured", sections="zones")

    assert list(answer["changes"]) == ["zone east"]
    assert answer["comment"].endswith("MAAS is as the pillar says.")


@pytest.mark.parametrize(
    ("errors", "outcome", "status", "actions"),
    [
        (["refused"], Outcome.FAILED, "Ready", 0),
        (["reply lost"], Outcome.REACHED, "Deployed", 1),
        (["503", None], Outcome.REACHED, "Deployed", 1),
    ],
)
def test_an_unconfirmed_write_is_a_change_only_if_it_took_effect(errors, outcome, status, actions):
    writes = Writes()
    for event in (Changed(0, "a", "Ready"), *(Sent(0, "a", "deploy", "deploy it", error) for error in errors)):
        writes(event)

    assert len(writes.to_machine("a", Result(machines={"a": MachineResult(outcome, status)}))) == actions


def test_a_test_run_refuses_a_value_that_the_real_run_would():
    answer = state(Lab(), "deployed", test=True, timeout="soon")

    assert answer["result"] is False
    assert '"soon" is not a time' in answer["comment"]


def test_a_state_named_by_one_machines_fqdn_does_not_deploy_the_whole_pillar():
    lab = Lab(2, machines={"kvm01": held(1, "Ready"), "kvm02": held(2, "Ready")})

    state(lab, "deployed", "kvm01.dc1.example.com")

    assert (lab.status("kvm01"), lab.writes("kvm02")) == ("Deployed", [])
