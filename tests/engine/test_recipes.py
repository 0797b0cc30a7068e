import pytest

from tests.harness import Lab, definition, held, outcomes, rack

NO_FAULT = ["create", "allocate", "deploy"]
MARKS = ["mark_broken", "mark_fixed"]


@pytest.mark.parametrize(
    ("hardware", "recoveries", "writes"),
    [
        ({}, [], NO_FAULT),
        ({"commission": ["stay-new", "ok"]}, ["recreate"], ["create", "delete", *NO_FAULT]),
        ({"commission": ["fail", "ok"]}, ["recreate"], ["create", "delete", *NO_FAULT]),
        ({"commission": ["hang", "ok"]}, ["recreate"], ["create", "delete", *NO_FAULT]),
        ({"test": ["fail"]}, ["override-testing"], ["create", "override_failed_testing", "allocate", "deploy"]),
        ({"deploy": ["stay-allocated", "ok"]}, ["redeploy"], [*NO_FAULT, *MARKS, "allocate", "deploy"]),
        ({"deploy": ["fail", "ok"]}, ["redeploy"], [*NO_FAULT, *MARKS, "allocate", "deploy"]),
        (
            {"encrypted_disks": True},
            ["redeploy", "redeploy-after-fio"],
            [*NO_FAULT, *MARKS, "allocate", "deploy", *MARKS, "commission", "allocate", "deploy"],
        ),
    ],
)
def test_each_failure_gets_its_recipe_and_ends_deployed(hardware, recoveries, writes):
    lab = Lab(hardware={"kvm01": hardware})

    machine = lab.deploy().machines["kvm01"]

    assert (machine.outcome, machine.status, machine.recoveries) == ("reached", "Deployed", recoveries)
    assert lab.writes() == writes
    assert lab.sim.machine("kvm01").distro_series == "jammy"


def test_a_second_deploy_sends_no_write():
    lab = Lab(rack(3, tags=["compute"], description="rack 1"), hardware={"kvm02": {"deploy": ["fail", "ok"]}})
    lab.deploy()
    before = lab.writes()

    assert lab.deploy().ok
    assert lab.writes() == before


@pytest.mark.parametrize("attempts", [0, 1, 3])
def test_the_budget_is_exact(attempts):
    lab = Lab(hardware={"*": {"commission": ["fail"]}})

    machine = lab.deploy(attempts=attempts).machines["kvm01"]

    assert (machine.outcome, machine.recoveries) == ("failed", ["recreate"] * attempts)
    assert lab.writes().count("create") == attempts + 1


def test_deploy_gives_a_budget_for_each_of_its_two_phases():
    lab = Lab(hardware={"*": {"commission": ["fail", "ok"], "deploy": ["fail", "ok"]}})

    machine = lab.deploy(attempts=1).machines["kvm01"]

    assert (machine.outcome, machine.recoveries) == ("reached", ["recreate", "redeploy"])


def test_waiting_for_ready_a_recovered_machine_is_not_deployed():
    lab = Lab(2, machines={"kvm01": held(1, "Failed commissioning"), "kvm02": held(2, "Failed deployment")})

    assert lab.wait("Ready").ok
    assert (lab.status("kvm01"), lab.status("kvm02")) == ("Ready", "Ready")
    assert "deploy" not in lab.writes()


def test_a_wait_only_watches_a_machine_that_it_has_not_recovered():
    lab = Lab(machines={"kvm01": held(1, "Ready")})

    result = lab.wait("Deployed", timeout=600)

    assert outcomes(result) == {"kvm01": "timed_out"}
    assert result.seconds == pytest.approx(600, abs=1)
    assert lab.writes() == []


def test_a_slow_machine_holds_up_no_other():
    lab = Lab(2, hardware={"kvm01": {"seconds": {"commission": 1700}}})

    lab.deploy()

    at = {w.hostname: w.at - lab.began for w in lab.sim.writes if w.op == "deploy"}
    assert at["kvm02"] < 500 < 1800 < at["kvm01"]


def test_the_result_names_every_overridden_test():
    lab = Lab(hardware={"*": {"test": ["fail"]}})

    assert lab.deploy().machines["kvm01"].overridden_tests == ["smartctl-validate"]


def test_a_test_in_never_override_is_final():
    lab = Lab(region={"recovery": {"never_override": ["smartctl-validate"]}}, hardware={"*": {"test": ["fail"]}})

    machine = lab.deploy().machines["kvm01"]

    assert (machine.outcome, machine.recoveries) == ("failed", [])
    assert "smartctl-validate is in recovery:never_override" in machine.reason


def test_deploy_commissions_a_new_machine_once_for_free():
    lab = Lab(machines={"kvm01": held(1, "New")}, hardware={"*": {"commission": ["stay-new"]}})

    machine = lab.deploy(attempts=0).machines["kvm01"]

    assert (machine.outcome, machine.status) == ("failed", "New")
    assert lab.writes().count("commission") == 1


def test_a_machine_without_power_settings_keeps_those_that_maas_has():
    lab = Lab({"kvm01": {"pxe_interface_mac": held(1, "New")["mac"]}}, machines={"kvm01": held(1, "New")})
    before = dict(lab.sim.machine("kvm01").power_parameters)

    assert lab.deploy().ok
    assert lab.writes() == ["commission", "allocate", "deploy"]
    assert lab.sim.machine("kvm01").power_parameters["power_address"] == before["power_address"]


def test_a_machine_that_maas_refuses_to_create_fails_alone_with_its_words():
    no_address = {"power_type": "ipmi", "power_user": "bmc"}
    lab = Lab({"kvm01": definition(1, power_parameters=no_address), "kvm02": definition(2)})

    result = lab.deploy()

    assert outcomes(result) == {"kvm01": "failed", "kvm02": "reached"}
    assert "MAAS refused to create: power_parameters" in result.machines["kvm01"].reason
    assert lab.writes().count("create") == 2


def test_a_machine_that_a_person_repairs_during_the_run_counts_as_reached():
    lab = Lab(2, hardware={"kvm01": {"test": ["fail"]}, "kvm02": {"seconds": {"deploy": 1700}}})
    lab.after(600, lambda: lab.person("admin", "override_failed_testing", "kvm01"))

    assert lab.deploy(attempts=0).ok


def test_a_machine_outside_the_pillar_is_redeployed_with_the_image_that_it_had():
    lab = Lab({}, machines={"web": held(9, "Ready")}, hardware={"web": {"deploy": ["fail", "ok"]}})
    lab.person("admin", "deploy", "web", distro_series="jammy")

    assert lab.wait("Deployed", machines=["web"]).machines["web"].recoveries == ["redeploy"]
    assert lab.sim.machine("web").distro_series == "jammy"


def test_each_phase_has_its_own_clock():
    lab = Lab(2, hardware={"kvm02": {"deploy": ["hang"]}})

    result = lab.deploy(timeout=700)

    assert outcomes(result) == {"kvm01": "reached", "kvm02": "timed_out"}
    assert result.machines["kvm02"].reason.startswith("still Deploying after 11m40s")
    assert 420 + 700 <= result.seconds <= 420 + 700 + 30


def test_a_budget_that_ends_just_short_of_fio_says_so():
    lab = Lab(hardware={"*": {"encrypted_disks": True}})

    assert lab.deploy(attempts=1).machines["kvm01"].advice.endswith("One more attempt would try redeploy-after-fio.")


@pytest.mark.parametrize(("timeout", "warnings"), [(600, 1), (1200, 1), (1800, 1), (1801, 0)])
def test_a_timeout_that_ends_before_maas_fails_a_hung_machine_gets_one_warning(timeout, warnings):
    lab = Lab(machines={"kvm01": held(1, "Ready")}, region={"timeout": {}})

    lab.wait(attempts=2, timeout=timeout)

    assert sum("no recipe could fire" in getattr(event, "text", "") for event in lab.events) == warnings
