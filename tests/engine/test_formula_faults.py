"""The eight things that salt-formula-maas gets wrong."""

import logging

import pytest

import maasflow
from tests.harness import PASSWORD, Lab, definition, held, outcomes


@pytest.mark.parametrize(
    ("status", "hardware", "last_recipe"),
    [
        ("Failed deployment", {"encrypted_disks": True}, "redeploy-after-fio"),
        ("Failed testing", {}, "override-testing"),
        ("Failed commissioning", {}, "recreate"),
    ],
)
def test_waiting_for_deployed_no_machine_is_left_in_ready(status, hardware, last_recipe):
    lab = Lab(machines={"kvm01": held(1, status)}, hardware={"*": hardware})

    machine = lab.wait("Deployed").machines["kvm01"]

    assert (machine.status, machine.recoveries[-1]) == ("Deployed", last_recipe)


def test_a_recovery_touches_no_other_machine():
    machines = {"kvm01": held(1, "Failed commissioning"), "kvm02": held(2, "Ready"), "kvm03": held(3, "Ready")}
    lab = Lab(3, machines=machines)

    result = lab.wait("Deployed", machines=["kvm01", "kvm02"], ignore_machines=["kvm02"])

    assert outcomes(result) == {"kvm01": "reached", "kvm02": "ignored"}
    assert {write.hostname for write in lab.sim.writes} == {"kvm01"}


def test_attempts_as_a_string_is_a_limit():
    lab = Lab(machines={"kvm01": held(1, "Failed commissioning")}, hardware={"*": {"commission": ["fail"]}})

    assert lab.wait(attempts="2").machines["kvm01"].recoveries == ["recreate", "recreate"]


def test_with_the_budget_spent_the_run_ends_and_says_why():
    lab = Lab(hardware={"*": {"deploy": ["fail"]}})

    result = lab.deploy(attempts=1, timeout="10h")

    assert result.seconds < 2000
    assert "1 of 1 attempts spent" in result.machines["kvm01"].reason
    assert "Installation failed" in result.machines["kvm01"].reason


@pytest.mark.parametrize("status", ["New", "Allocated"])
def test_new_and_allocated_get_their_grace_time(status):
    lab = Lab(machines={"kvm01": held(1, status)})

    assert lab.wait(grace=200).ok
    assert lab.sim.writes[0].at - lab.began == pytest.approx(200, abs=1)


def test_the_owner_is_asked_for_before_a_recovery():
    lab = Lab(machines={"kvm01": held(1, "Allocated", owner="dbteam")})

    assert lab.wait("Deployed").machines["kvm01"].reason == "Allocated, but owned by dbteam"
    assert lab.writes() == []


def test_a_misspelt_name_is_an_error_at_once():
    lab = Lab(machines={"kvm01": held(1, "Ready")})

    with pytest.raises(maasflow.BadInput, match=r'has a machine "kvn01"\. Did you mean "kvm01"'):
        lab.wait(machines=["kvn01"])
    assert lab.clock.now() == lab.began


def test_a_machine_without_a_definition_is_never_deleted():
    lab = Lab({}, machines={"web": held(9, "Failed commissioning")})

    assert lab.wait(machines=["web"]).machines["web"].recoveries == ["recommission"]
    assert lab.writes() == ["commission"]


def test_a_machine_whose_mac_differs_is_never_deleted():
    lab = Lab(machines={"kvm01": held(2, "Failed commissioning")})

    machine = lab.deploy().machines["kvm01"]

    assert machine.outcome == "blocked"
    assert machine.reason == "kvm01 has 52:54:00:00:00:02 in MAAS, but 52:54:00:00:00:01 in the pillar"
    assert lab.writes() == []


def test_no_secret_is_logged_or_reported(caplog):
    caplog.set_level(logging.DEBUG, logger="maasflow")
    user_data = "#cloud-config\npassword: hunter2hunter2\n"
    lab = Lab(
        {"kvm01": definition(1, user_data=user_data)},
        hardware={"*": {"commission": ["fail", "ok"], "deploy": ["fail"]}},
    )

    result = lab.deploy()

    said = caplog.text + repr(result) + repr(lab.events) + repr(maasflow.check(lab.pillar))
    assert "recreate" in said
    assert not [secret for secret in (PASSWORD, "hunter2", *lab.sim.api_key.split(":")) if secret in said]
