import pytest

from tests.harness import Lab, definition, held, outcomes

NEVER = {"deploy": ["fail"]}


def starts(lab):
    """When each machine was created, in whole rollouts of one healthy machine."""
    return {w.hostname: int((w.at - lab.began) // 1020) for w in lab.sim.writes if w.action == "create"}


def test_no_more_than_max_in_flight_are_under_way_and_the_queue_costs_no_time():
    lab = Lab(5)

    assert lab.deploy(max_in_flight=2, timeout=700).ok
    assert list(starts(lab).values()) == [0, 0, 1, 1, 2]


def test_machines_that_are_already_moving_count_as_in_flight():
    lab = Lab(2, machines={"kvm02": held(2, "Ready")})
    lab.person("admin", "deploy", "kvm02", distro_series="jammy")

    assert lab.deploy(max_in_flight=1).ok
    assert lab.sim.writes[1].at >= lab.began + 600


def test_the_rest_start_when_the_canaries_are_deployed():
    lab = Lab(5, {"rollout": {"canary": 2}})

    assert lab.deploy().ok
    assert list(starts(lab).values()) == [0, 0, 1, 1, 1]


def test_a_failed_canary_keeps_the_rest_from_starting():
    lab = Lab(4, hardware={"kvm02": NEVER})

    result = lab.deploy(canary=2, attempts=0)

    assert list(outcomes(result).values()) == ["reached", "failed", "skipped", "skipped"]
    assert result.machines["kvm03"].reason == "not started: canary kvm02 did not reach Deployed"


def test_a_machine_that_is_deployed_or_blocked_is_no_canary():
    lab = Lab(4, machines={"kvm01": held(1, "Deployed"), "kvm02": held(2, "Ready", held_data=True)})

    lab.deploy(canary=1)

    assert starts(lab) == {"kvm03": 0, "kvm04": 1}


@pytest.mark.parametrize(("limit", "started"), [(0, 1), (2, 2), ("50%", 3)])
def test_after_max_failures_nothing_new_starts(limit, started):
    lab = Lab(6, hardware={"*": NEVER})

    result = lab.deploy(max_in_flight=1, max_failures=limit, attempts=0)

    assert list(outcomes(result).values()) == ["failed"] * started + ["skipped"] * (6 - started)


def test_after_gives_the_order():
    lab = Lab({"web": definition(1, after="db"), "db": definition(2, after=["dns"]), "dns": definition(3)})

    assert lab.deploy().ok
    assert starts(lab) == {"dns": 0, "db": 1, "web": 2}


def test_what_comes_after_a_failure_is_skipped():
    lab = Lab(
        {"web": definition(1, after="db"), "db": definition(2, after="dns"), "dns": definition(3)},
        hardware={"dns": NEVER},
    )

    assert outcomes(lab.deploy(attempts=0)) == {"web": "skipped", "db": "skipped", "dns": "failed"}


@pytest.mark.parametrize(("status", "outcome"), [("Deployed", "reached"), ("Ready", "skipped")])
def test_a_machine_ahead_that_is_not_selected_must_be_deployed_already(status, outcome):
    lab = Lab({"web": definition(1, after="db"), "db": definition(2)}, machines={"db": held(2, status)})

    assert outcomes(lab.deploy(machines="web")) == {"web": outcome}
