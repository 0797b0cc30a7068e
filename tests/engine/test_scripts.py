"""Tests and burn-in: the scripts that a pillar names, uploads and gives parameters."""

import pytest

import maasflow
from maasflow.report.json_output import status_document
from maasflow.report.summary import summary
from maasflow.report.text import status_listing
from tests.harness import Lab, definition, held, outcomes, rack

DISKS = {"sda": "500G", "sdb": "2T"}
BURN_IN = """#!/bin/sh
# --- Start MAAS 1.0 script metadata ---
# name: burn-in
# tags: [acceptance]
# hardware_type: storage
# destructive: true
# parameters:
#   passes: {type: string}
#   api_token: {type: password}
# --- End MAAS 1.0 script metadata ---
"""


def lab_with(region=None, scenario=None, **keys):
    return Lab({"kvm01": definition(1, **keys)}, region, **(scenario or {}))


def ran(lab, kind="TESTING"):
    """The scripts in each of the machine's sets of results."""
    sets = [each for each in lab.sim.machine("kvm01").results if each.kind.name == kind]
    return [{result.name: result.parameters for result in each.results} for each in sets]


def plan(lab, **arguments):
    return maasflow.plan(pillar=lab.pillar, **lab.connection, **arguments)


def text(lines):
    return "\n".join(line.text for line in lines)


@pytest.mark.parametrize("machines", [{}, {"kvm01": held(1, "New")}])
def test_the_named_tests_run_with_their_parameters(machines):
    parameters = {"internet-connectivity": {"url": "http://mirror.example.com"}}
    keys = {"testing_scripts": ["7z", "internet-connectivity"], "script_parameters": parameters}
    lab = lab_with(scenario={"machines": machines}, **keys)

    assert lab.deploy().ok
    assert ran(lab) == [{"7z": {}, **parameters}]


@pytest.mark.parametrize("none", ["none", []])
def test_no_test_runs_if_the_pillar_says_none(none):
    lab = lab_with(testing_scripts=none)

    assert lab.deploy().ok
    assert ran(lab) == []


def test_every_mistake_is_named_before_any_write():
    keys = {"testing_scripts": ["memtestr"], "commissioning_scripts": ["fio"], "script_parameters": {"deployed": 1}}
    lab = lab_with(zone="nowhere", **keys)

    reason = lab.deploy().machines["kvm01"].reason

    assert lab.writes() == []
    assert all(words in reason for words in ("nowhere", "memtester", "belongs in testing_scripts", '"deployed"'))


def test_a_misspelt_test_stops_a_reimage_before_the_release():
    lab = lab_with(scenario={"machines": {"kvm01": held(1, "Deployed")}}, testing_scripts=["memtestr"])

    assert outcomes(lab.deploy(machines="kvm01", reimage=True)) == {"kvm01": "failed"}
    assert lab.writes() == []


@pytest.mark.parametrize("word", ["memtester", "memory"])
def test_a_named_test_is_never_overridden(word):
    hardware = {"kvm01": {"test": ["fail"], "failing_test": "memtester"}}
    lab = lab_with(scenario={"hardware": hardware}, testing_scripts=[word])

    result = lab.deploy().machines["kvm01"]

    assert (result.status, lab.writes()) == ("Failed testing", ["create"])
    assert "memtester is in testing_scripts" in result.reason


@pytest.mark.parametrize(("recipes", "used"), [({}, "recreate"), ({"recreate": False}, "recommission")])
def test_a_recovery_runs_the_named_tests_again(recipes, used):
    hardware = {"kvm01": {"commission": ["fail", "ok"]}}
    lab = lab_with({"recovery": {"recipes": recipes}}, {"hardware": hardware}, testing_scripts=["memtester"])

    result = lab.deploy()

    assert (result.ok, result.machines["kvm01"].recoveries, ran(lab)[-1]) == (True, [used], {"memtester": {}})
    assert lab.deploy().machines["kvm01"].overridden_earlier == ()


@pytest.mark.parametrize(("word", "destructive"), [("storage", True), ("fio", True), ("badblocks", False)])
def test_the_plan_marks_a_destructive_test(word, destructive):
    create = plan(lab_with(testing_scripts=[word])).changes[0]

    assert (create.action, create.destructive, "overwrite" in create.summary) == ("create", destructive, destructive)


def test_a_destructive_test_of_one_disk_writes_to_no_other():
    keys = {"testing_scripts": ["memtester", "badblocks-destructive"], "script_parameters": {"storage": "sdb"}}
    lab = lab_with(scenario={"hardware": {"*": {"disks": DISKS}}}, **keys)

    create, test, *_ = plan(lab).changes

    assert (create.destructive, test.destructive) == (False, True)
    assert test.summary == "test with badblocks-destructive; badblocks-destructive overwrites sdb"
    assert lab.deploy().ok
    assert lab.deploy(machines="kvm01", reimage=True).ok
    assert lab.sim.machine("kvm01").box.wiped == ["sdb"]


def test_a_test_that_is_added_later_does_not_wipe_a_machine_that_was_in_service():
    lab = lab_with(scenario={"hardware": {"*": {"disks": DISKS}}})
    assert lab.deploy().ok
    lab.definitions["kvm01"] |= {"testing_scripts": ["fio"], "script_parameters": {"storage": "sdb"}}

    assert lab.deploy(machines="kvm01", reimage=True).ok
    assert lab.sim.machine("kvm01").box.wiped == []


def test_an_uploaded_test_can_be_planned_and_run_by_its_tag():
    keys = {"testing_scripts": ["acceptance"], "script_parameters": {"passes": 3, "api_token": "t0ken-s3cret"}}
    lab = lab_with({"testing_scripts": {"burn-in": {"content": BURN_IN}}}, **keys)

    ahead = plan(lab)

    assert [(change.target, change.destructive) for change in ahead.changes[:2]] == [
        ("testing script burn-in", False),
        ("kvm01", True),
    ]
    assert lab.deploy().ok
    assert ran(lab) == [{"burn-in": {"passes": "3", "api_token": "t0ken-s3cret"}}]
    assert plan(lab).changes == ()
    assert "t0ken" not in f"{ahead}{lab.events}{maasflow.check(pillar=lab.pillar)}"


@pytest.mark.parametrize(("named", "others"), [(None, ["one", "two"]), (["two"], ["two"]), ("none", [])])
def test_the_pillar_chooses_among_the_uploaded_commissioning_scripts(named, others):
    scripts = {name: {"content": "#!/bin/sh\n"} for name in ("one", "two")}
    lab = lab_with({"commissioning_scripts": scripts}, commissioning_scripts=named)

    assert lab.deploy().ok
    assert [name for name in ran(lab, "COMMISSIONING")[0] if name in scripts] == others


@pytest.mark.parametrize("named", [None, "none"])
def test_a_script_that_runs_by_default_gets_its_parameter(named):
    region = {"commissioning_scripts": {"mine": {"content": "#!/bin/sh\n"}}}
    lab = lab_with(region, commissioning_scripts=named, script_parameters={"maas_auto_ipmi_user": "ops"})

    assert lab.deploy().ok
    assert ran(lab, "COMMISSIONING")[0]["30-maas-01-bmc-config"] == {"maas_auto_ipmi_user": "ops"}
    assert ("mine" in ran(lab, "COMMISSIONING")[0]) == (named is None)


@pytest.mark.parametrize("section", ["testing_scripts", "commissioning_scripts"])
@pytest.mark.parametrize("older", [False, True])
def test_a_machine_does_not_go_on_without_a_script_that_could_not_be_uploaded(section, older):
    lab = Lab({}, {section: {"mine": {"content": "#!/bin/sh\n"}}})
    assert not older or lab.deploy().ok
    lab.region[section] = {"mine": {"content": "no shebang"}}
    lab.definitions = {"kvm01": definition(1, **{section: ["mine"]}), "kvm02": definition(2, **{section: "none"})}

    result = lab.deploy()

    assert outcomes(result) == {"kvm01": "failed", "kvm02": "reached"}
    assert "mine could not be uploaded" in result.machines["kvm01"].reason
    assert lab.status("kvm01") is None


def test_that_also_holds_for_a_commissioning_script_that_runs_by_default():
    lab = lab_with({"commissioning_scripts": {"mine": {"content": "no shebang"}}})

    assert (outcomes(lab.deploy()), lab.status("kvm01")) == ({"kvm01": "failed"}, None)


@pytest.mark.parametrize(("test", "fault"), [("memtester", "bad memory"), ("smartctl-validate", "a bad disk")])
def test_an_override_still_shows_after_its_run(test, fault):
    hardware = {"kvm01": {"test": ["fail"], "failing_test": test}, "kvm02": {"commission": ["fail", "ok"]}}
    lab = Lab(rack(2), {"recovery": {"recipes": {"recreate": False}}}, hardware=hardware)

    first, second = lab.deploy(), lab.deploy()
    status = maasflow.status(pillar=lab.pillar, **lab.connection)
    (remark,) = plan(lab).remarks

    for words in (text(summary(first)), text(summary(second)), text(status_listing(status)), remark.text):
        assert fault in words
        assert ("disk" in words) == ("disk" in fault)
    earlier = [machine.get("overridden_earlier") for machine in status_document(status)["machines"].values()]
    assert earlier == [["storage" if "disk" in fault else "memory"], None]


def test_the_options_of_the_kernel_and_the_deployment_are_sent():
    lab = lab_with(min_hwe_kernel="ga-22.04", enable_hw_sync=True, ephemeral_deploy=True)

    assert lab.deploy().ok
    machine = lab.sim.machine("kvm01")
    assert (machine.min_hwe_kernel, machine.enable_hw_sync, machine.ephemeral_deploy) == ("ga-22.04", True, True)

    lab.definitions["kvm01"] |= {"enable_hw_sync": None, "ephemeral_deploy": False}
    assert lab.deploy(machines="kvm01", reimage=True).ok
    assert (machine.enable_hw_sync, machine.ephemeral_deploy) == (True, False)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"testing_scripts": ["stress-ng-cpu-long"]}, "stress-ng-cpu-long can take 14h"),
        ({"testing_scripts": ["memory"]}, "stress-ng-memory-long can take 14h"),
        ({"testing_scripts": ["none", "fio"]}, "cannot stand beside others"),
        ({"script_parameters": {"storage": ["sda", "sdb"]}}, "storage must be one value"),
        ({"script_parameters": "storage=sda"}, "must be a mapping"),
        ({"min_hwe_kernel": "6.8"}, "such as ga-24.04"),
        ({"enable_hw_sync": True, "distro_series": "esxi/8"}, "no hardware sync"),
    ],
)
def test_check_names_the_problem(keys, words):
    checked = maasflow.check(pillar=lab_with(**keys).pillar)

    (problem,) = (*checked.errors, *checked.warnings)
    assert words in str(problem)


@pytest.mark.parametrize("commissioned", [True, False])
def test_a_reimage_that_ends_in_new_lists_and_plans_its_destructive_tests(commissioned):
    scenario = {"machines": {"kvm01": held(1, "Deployed", commissioned=commissioned)}}
    lab, shown = lab_with(scenario=scenario, testing_scripts=["fio"]), []
    planned = [each.summary for each in plan(lab, machines="kvm01", reimage=True).changes if each.destructive]

    assert lab.deploy(machines="kvm01", reimage=True, confirm=lambda losses: shown.extend(losses) or True).ok

    runs = any("fio" in tests for tests in ran(lab))
    assert runs is not commissioned
    assert ("fio overwrites every disk" in shown[0].what) is runs
    assert any("fio overwrites every disk" in summary for summary in planned) is runs


def test_the_plan_refuses_as_the_run_does_to_reimage_a_machine_whose_disks_were_never_found():
    scenario = {"machines": {"kvm01": held(1, "Deployed", commissioned=False)}}
    lab = lab_with(scenario=scenario, disk_layout={"type": "lvm"})

    planned = plan(lab, machines="kvm01", reimage=True)
    reason = lab.deploy(machines="kvm01", reimage=True).machines["kvm01"].reason

    assert (planned.changes, [each.text for each in planned.remarks], lab.writes()) == ((), [reason], [])
