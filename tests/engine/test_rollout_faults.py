"""The breaker and rollout control, when people repair machines, probes are lost and runs are interrupted."""

import itertools

import pytest

import maasflow
from tests.engine.test_release_races import interrupted
from tests.harness import Lab, definition, held, held_rack, interrupt, outcomes


def must_end(lab):
    """The lab, failing a run that lasts for days, or that spins without a request."""
    now, calls = lab.clock.now, itertools.count()
    lab.after(3 * 86400, lambda: pytest.fail("still running after three days"))
    lab.clock.now = lambda: now() if next(calls) < 200_000 else pytest.fail("the loop spins")
    return lab


def test_two_probes_that_swap_causes_do_not_wait_for_each_other():
    hardware = {"*": {"commission": ["mirror", "fail", "ok"]}, "kvm08": {"commission": ["fail", "mirror", "ok"]}}
    lab = Lab(8, hardware=hardware)

    assert must_end(lab).deploy(poll_time=300).ok


def test_a_failed_canary_that_a_person_repairs_does_not_hang_the_run():
    hardware = {"kvm01": {"commission": ["fail", "ok"]}}
    lab = Lab(3, hardware=hardware)
    lab.after(400, lambda: lab.person("admin", "commission", "kvm01"))

    assert must_end(lab).deploy(canary=2, attempts=0).ok


def test_repaired_machines_do_not_hang_a_run_that_has_reached_max_failures():
    lab = Lab(3, hardware={"kvm01": {"test": ["fail"]}, "kvm02": {"test": ["fail"], "seconds": {"test": 200}}})
    lab.after(600, lambda: [lab.person("admin", "override_failed_testing", name) for name in ("kvm01", "kvm02")])

    assert must_end(lab).deploy(max_in_flight=2, max_failures=2, attempts=0).ok


def test_machines_that_are_enlisting_still_wait_for_the_canary():
    machines = {f"otter{number}": held(number, "Commissioning", enlisting=True) for number in range(1, 5)}
    lab = Lab(4, machines=machines, hardware={"*": {"deploy": ["fail"]}})

    lab.deploy(canary=1, max_in_flight=1, attempts=0)

    assert lab.writes().count("deploy") == 1


def test_a_machine_that_is_enlisting_still_comes_after_another():
    machines = {"otter": held(1, "Commissioning", enlisting=True)}
    lab = Lab(
        {"web": definition(1, after="db"), "db": definition(2)},
        machines=machines,
        hardware={"db": {"deploy": ["fail"]}},
    )

    assert outcomes(lab.deploy(attempts=0)) == {"web": "skipped", "db": "failed"}


def test_the_breaker_still_holds_after_ctrl_c():
    lab = Lab(5, machines=held_rack(5, "Ready"), hardware={"*": {"deploy": ["storage"]}})
    lab.once(lambda _: "commission" in lab.writes(), interrupt)
    with pytest.raises(maasflow.Interrupted):
        lab.deploy()

    lab.deploy()

    assert [name for name in lab.definitions if lab.sim.box(name).wiped] == ["kvm01"]


def test_servers_that_were_deployed_long_ago_do_not_outvote_a_new_rack():
    running = {f"kvm{number:02}": held(number, "Deployed") for number in range(9, 17)}
    lab = Lab(16, machines=running, hardware={"*": {"deploy": ["storage"]}})

    lab.deploy()

    assert [name for name in lab.definitions if lab.sim.box(name).wiped] == ["kvm01"]


def test_a_probe_that_a_colleague_deletes_does_not_fail_the_rest():
    lab = Lab(6, machines=held_rack(6, "Failed commissioning"))
    lab.after(100, lambda: lab.person("admin", "delete", "kvm01"))

    assert list(outcomes(lab.deploy()).values()) == ["failed"] + ["reached"] * 5


def test_a_probe_that_reaches_the_goal_of_a_wait_lets_the_rest_follow():
    wipe = {"status": "Failed deployment", "steps": ["mark_broken", "mark_fixed", "fio"]}
    lab = Lab(6, {"recovery": {"recipes": {"wipe-first": wipe}}}, machines=held_rack(6, "Failed deployment"))

    result = lab.wait("Ready")

    assert result.ok


@pytest.mark.parametrize(
    "machine",
    [held(1, "Failed commissioning", held_data=True), held(1, "Broken"), held(1, "Allocated", agent_name="juju")],
)
def test_a_blocked_machine_stays_blocked_in_a_long_run(machine):
    lab = Lab(5, machines={"kvm01": machine})

    result = lab.deploy(max_in_flight=1, timeout=1200).machines["kvm01"]

    assert result.outcome == "blocked"


def test_a_repaired_probe_that_fails_again_does_not_hang_the_run():
    lab = Lab(8, hardware={"*": {"commission": ["mirror"]}})

    def retry():
        assert lab.person("admin", "commission", "kvm01")[0] == 200

    lab.after(1100, retry)

    assert set(outcomes(must_end(lab).deploy(max_in_flight=5)).values()) == {"failed"}


def test_the_same_probe_goes_on_after_ctrl_c():
    hardware = {"*": {"deploy": ["storage"]}, "kvm01": {"commission": ["fail", "ok"], "deploy": ["storage"]}}
    lab = Lab(6, hardware=hardware)
    interrupted(lab, Lab.deploy, lambda _: lab.clock.now() > lab.began + 1900)

    lab.deploy()

    assert len([name for name in lab.definitions if lab.sim.box(name).wiped]) == 1
