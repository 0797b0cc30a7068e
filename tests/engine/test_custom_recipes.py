import pytest

from tests.harness import Lab, definition, held


def recovery(**recipes):
    return {"recovery": {"recipes": {name.replace("_", "-"): recipe for name, recipe in recipes.items()}}}


@pytest.mark.parametrize(("cause", "recipe"), [("mirror", "let-go"), ("storage", "redeploy")])
def test_a_recipe_of_ones_own_comes_first_when_its_message_matches(cause, recipe):
    own = recovery(let_go={"status": "Failed deployment", "message": "apt|FETCH", "steps": ["release"]})
    lab = Lab(1, own, hardware={"*": {"deploy": [cause, "ok"]}})

    machine = lab.deploy().machines["kvm01"]

    assert (machine.status, machine.recoveries) == ("Deployed", [recipe])


def test_a_built_in_recipe_can_be_turned_off_for_one_machine():
    lab = Lab(
        {"kvm01": definition(1, **recovery(recreate=False)), "kvm02": definition(2)},
        hardware={"*": {"commission": ["fail", "ok"]}},
    )

    assert [machine.recoveries for machine in lab.deploy().machines.values()] == [["recommission"], ["recreate"]]


def test_the_safety_promises_bind_recipes_of_ones_own():
    own = recovery(anew={"status": "Failed deployment", "steps": ["delete", "create"]}, redeploy=False)
    lab = Lab(1, own, machines={"kvm01": held(1, "Failed deployment", bond=True)})

    assert "only MAAS knows of its bond" in lab.deploy().machines["kvm01"].reason
    assert lab.writes() == []


@pytest.mark.parametrize("stage", ["commission", "deploy"])
def test_a_hung_machine_is_aborted_and_tried_again_when_that_is_turned_on(stage):
    lab = Lab(1, recovery(abort_hung={"stuck_for": "12m"}), hardware={"*": {stage: ["hang", "ok"]}})

    result = lab.deploy()

    assert (result.ok, result.machines["kvm01"].recoveries) == (True, ["abort-hung"])
    assert result.seconds < 1020 + 720 + 120


def test_somebody_elses_hung_machine_is_not_aborted():
    lab = Lab(1, recovery(abort_hung=True), machines={"kvm01": held(1, "Deploying", agent_name="juju")})

    assert lab.deploy().machines["kvm01"].outcome == "timed_out"
    assert lab.writes() == []


@pytest.mark.parametrize("status", ["Releasing failed", "Releasing"])
@pytest.mark.parametrize("on", [True, False])
def test_a_stuck_or_failed_release_is_finished_only_when_that_is_turned_on(status, on):
    lab = Lab(1, recovery(finish_release=on), machines={"kvm01": held(1, status)})

    assert lab.wait().ok is on
    assert lab.writes() == ["mark_broken", "mark_fixed"] * on


def test_every_failure_is_on_record_although_the_recipe_erased_it():
    lab = Lab(hardware={"*": {"commission": ["mirror", "bmc-password"]}})

    machine = lab.deploy(attempts=1).machines["kvm01"]

    assert [failure.cause.key for failure in machine.failures] == ["mirror", "bmc-password"]
    assert machine.failures[0].events
    assert machine.cause.key == "bmc-password"
    assert [span.recipe for span in machine.timeline if span.recipe] == ["recreate"]


SLOW = {"status": "Failed deployment", "message": r"(.|..|\s)+\d{9}", "steps": ["release"]}


def test_a_message_that_runs_out_of_time_does_not_match_and_the_run_says_so():
    lab = Lab(1, recovery(slow=SLOW), hardware={"*": {"deploy": ["fail", "ok"]}})

    assert lab.deploy().machines["kvm01"].recoveries == ["redeploy"]
    assert sum("kvm01: the message of slow ran out of time" in getattr(event, "text", "") for event in lab.events) == 1


def test_a_failure_names_the_recipe_whose_message_ran_out_of_time():
    lab = Lab(1, recovery(slow=SLOW, redeploy=False), hardware={"*": {"deploy": ["fail", "ok"]}})

    assert "the message of slow ran out of time" in lab.deploy().machines["kvm01"].reason
