"""Failures as MAAS and curtin report them: their cause, the lines that are shown, and the recipes that answer them."""

import json

import pytest

from maasflow.decide.diagnosis import diagnose
from maasflow.model.observed import FailureDetails
from maasflow.model.status import status_named
from maasflow.report.causes import by_cause, short_excerpt
from tests.conftest import ROOT
from tests.harness import PASSWORD, Lab, held_rack

BOOT = ["PXE Request - installation", "Performing PXE boot", "Loading ephemeral"]
CURTIN = [*BOOT, "Node installation - 'curtin' curtin command install"]
FAILED = "Marking node failed - Installation failed (refer to the installation log for more information)."
TIMED_OUT = "Marking node failed - time-out during deployment"
ACTIVITY = "Marking node failed - Activity task failed"
WRONG_PASSWORD = "Failed to query node's BMC - Incorrect password.  Check BMC configuration and try again."
NO_ACCESS = "Marking node failed - No rack controllers can access the BMC of node kvm01"
REDEPLOY, FIO = ["redeploy", "redeploy"], ["redeploy", "redeploy-after-fio"]
CASES = ROOT.parent / "shared/cases/diagnosis.json"


def deploy(hardware, recovery=None, attempts=2, **scenario):
    lab = Lab(1, {"recovery": recovery or {}}, machines=held_rack(1, "Ready"), hardware={"*": hardware}, **scenario)
    return lab.deploy(attempts=attempts).machines["kvm01"]


def replayed(events, **more):
    return {"deploy": "replay", "replay": {"events": events, **more}}


def curtin(output, command="curthooks", earlier=""):
    """A deployment in which one step of curtin prints this and fails."""
    step = f"cmd-install/stage-x/builtin/cmd-{command}"
    unmounting = "".join(
        f"Running command ['umount', '/target/{n}'] with allowed return codes [0]\n" for n in range(30)
    )
    stage = f"{earlier}start: {step}: a step\n{output}\n{unmounting}finish: {step}: FAIL: a step\n"
    exception = f"Unexpected error while running command.\nCommand: ['curtin', '{command}']\nExit code: 3\nReason: -"
    repeated = stage.replace("\n", "\n" + " " * 8)
    log = f"{stage}curtin: Installation failed with exception: {exception}\nStdout: {repeated}\nStderr: ''\n"
    return replayed([*CURTIN, FAILED], install_log=log)


@pytest.mark.parametrize(
    ("entry", "key", "recoveries"),
    [
        ("storage", "storage", FIO),
        ("mirror", "mirror", REDEPLOY),
        ("bad-image", "bad-image", REDEPLOY),
        ("no-pxe", "no-pxe", REDEPLOY),
        ("no-metadata", "no-metadata", REDEPLOY),
        ("hang", "maas-timeout", REDEPLOY),
        ("cloud-init", "cloud-init", REDEPLOY),
    ],
)
def test_fio_runs_only_if_the_disks_can_be_the_cause(entry, key, recoveries):
    machine = deploy({"deploy": entry})

    assert (machine.cause.key, machine.recoveries) == (key, recoveries)


@pytest.mark.parametrize(
    ("output", "command", "key", "recoveries"),
    [
        ("E: Failed to fetch http://example.com/a.deb  404  Not Found", "curthooks", "mirror", REDEPLOY),
        ("Error: Failed to download metadata for repo 'baseos'", "curthooks", "mirror", REDEPLOY),
        ("E: Sub-process /usr/bin/dpkg returned an error code (1)", "curthooks", "installer", REDEPLOY),
        ("Stderr: grub-install: error: embedding is not possible", "curthooks", "storage", FIO),
        ("E: Write error - write (28: No space left on device)", "curthooks", "storage", FIO),
        ("ERROR: Could not prepare Boot variable: No space left on device", "curthooks", "installer", REDEPLOY),
        ("gzip: stdin: not in gzip format", "block-meta", "bad-image", REDEPLOY),
        ("tar: Unexpected EOF in archive", "extract", "bad-image", REDEPLOY),
        (
            "--10:00--  http://192.0.2.1:5248/images/custom/root.tgz\n2025-01-01 10:00:00 ERROR 404: Not Found.\n"
            "tar: This does not look like a tar archive",
            "extract",
            "missing-image",
            REDEPLOY,
        ),
        ("RuntimeError: something new", "block-meta", "storage", FIO),
        ("RuntimeError: something new", "curthooks", "installer", FIO),
    ],
)
def test_the_first_error_of_curtins_failed_step_is_shown_and_decides(output, command, key, recoveries):
    survived = "start: cmd-install/a: a\nE: Failed to fetch http://example.com/old\nfinish: cmd-install/a: SUCCESS: a\n"

    machine = deploy(curtin(output, command, earlier=survived))

    failure = machine.failures[0]
    assert (failure.script, machine.cause.key, machine.recoveries) == ("/tmp/install.log", key, recoveries)
    assert output in short_excerpt(failure, 5)
    assert "example.com/old" not in failure.excerpt
    assert "umount" not in failure.excerpt


def test_an_error_in_the_middle_of_a_large_log_is_shown_without_its_secret():
    filler = "".join(f"Unpacking package{number} ...\n" for number in range(20_000))

    machine = deploy(curtin(f"{filler}E: Failed to fetch http://me:{PASSWORD}@example.com\n{filler}"), attempts=0)

    assert "E: Failed to fetch http://me:" in short_excerpt(machine.failures[0])
    assert PASSWORD not in machine.failures[0].excerpt


@pytest.mark.parametrize(
    ("events", "after", "key", "alternative", "recoveries"),
    [
        ([ACTIVITY], [], "power", "bmc-password", REDEPLOY),
        ([ACTIVITY], [WRONG_PASSWORD], "bmc-password", None, ["redeploy"]),
        ([NO_ACCESS], [], "bmc-unreachable", "bmc-password", ["redeploy"]),
        ([], [], "power", "no-pxe", REDEPLOY),
        (BOOT, [], "no-metadata", None, REDEPLOY),
        ([TIMED_OUT], [WRONG_PASSWORD, *BOOT], "no-pxe", None, REDEPLOY),
        ([*CURTIN, TIMED_OUT], ["Marking node failed - Missing boot image x."], "maas-timeout", None, FIO),
        ([*CURTIN, FAILED], ["Node status event - 'curtin' configuring storage"] * 2, "storage", None, FIO),
        ([*CURTIN, FAILED], ["Node status event - 'curtin' configuring storage"], "unknown", None, FIO),
    ],
)
def test_events_count_up_to_the_failure(events, after, key, alternative, recoveries):
    machine = deploy(replayed(events, events_after_failure=after))

    assert (machine.cause.key, machine.cause.alternative, machine.recoveries) == (key, alternative, recoveries)
    assert "Missing boot image" not in machine.reason
    assert machine.failures[0].script is None


def test_a_silent_failure_that_took_long_is_more_likely_no_pxe():
    machine = deploy(replayed([]) | {"seconds": {"deploy": 3600}}, attempts=0, version="3.4")

    assert (machine.cause.key, machine.cause.alternative) == ("no-pxe", "power")


def test_many_events_after_the_failure_do_not_hide_it():
    machine = deploy(replayed([*BOOT, TIMED_OUT], events_after_failure=[WRONG_PASSWORD] * 100), attempts=0)

    assert machine.cause.key == "no-metadata"
    assert TIMED_OUT in machine.failures[0].events


@pytest.mark.parametrize("stage", ["commission", "deploy"])
def test_a_refused_login_is_tried_only_once_more(stage):
    lab = Lab(hardware={"*": {stage: "bmc-password"}}, version="3.4")

    machine = lab.deploy(attempts=5).machines["kvm01"]

    assert (machine.outcome, len(machine.recoveries)) == ("failed", 1)
    assert "may lock its user" in machine.reason


@pytest.mark.parametrize("version", ["3.5", "3.6", "3.7"])
def test_a_refused_login_that_maas_does_not_name_gets_at_most_three_tries(version):
    machine = deploy({"deploy": "bmc-password"}, attempts=5, version=version)

    assert machine.recoveries in (["redeploy"], REDEPLOY)
    assert "may lock its user" in machine.reason


@pytest.mark.parametrize(
    ("recovery", "recoveries"),
    [
        ({"fio_when": "always"}, FIO),
        ({"recipes": {"redeploy-after-fio": {"message": "failed to fetch"}}}, FIO),
        ({"recipes": {"redeploy-after-fio": True}}, REDEPLOY),
        (
            {"recipes": {"mine": {"status": "Failed deployment", "steps": ["mark_broken", "mark_fixed", "fio"]}}},
            ["mine", "mine"],
        ),
    ],
)
def test_fio_that_the_pillar_asks_for_runs_whatever_the_cause(recovery, recoveries):
    assert deploy({"deploy": "mirror"}, recovery).recoveries == recoveries


def test_a_machine_without_an_installation_result_keeps_its_events_from_3_6():
    lab = Lab(version="3.6", machines=held_rack(1, "Ready"), hardware={"*": replayed([*BOOT, TIMED_OUT])})
    lab.once(lambda request: "/results/" in request.path, lambda: lab.sim.machine("kvm01").current.clear())

    assert lab.deploy(attempts=0).machines["kvm01"].cause.key == "no-metadata"


@pytest.mark.parametrize(("version", "status"), [("3.4", "Failed disk erasing"), ("3.7", "Releasing failed")])
def test_a_failed_erasure_has_its_own_cause(version, status):
    config = {"enable_disk_erasing_on_release": True}
    lab = Lab(version=version, config=config, machines=held_rack(1, "Deployed"), hardware={"*": {"release": "fail"}})
    lab.person("admin", "release", "kvm01", erase=True)

    machine = lab.wait().machines["kvm01"]

    assert (machine.status, machine.cause.key) == (status, "erase")


@pytest.mark.parametrize("version", ["3.5", "3.6", "3.7"])
@pytest.mark.parametrize("entry", ["bmc-dead", "bmc-password", "no-pxe", "no-metadata"])
def test_no_version_blames_the_installer_or_runs_fio_when_none_ran(version, entry):
    machine = deploy({"deploy": entry}, version=version)

    likely = {"power", "bmc-unreachable", "bmc-password"} if entry.startswith("bmc") else {entry}
    assert machine.cause.key in likely
    assert "redeploy-after-fio" not in machine.recoveries


def test_a_group_is_named_for_both_causes_if_one_of_its_machines_fits_both():
    unreachable = "Marking node failed - Could not contact node's BMC"
    hardware = {"kvm01": replayed([unreachable]), "kvm02": replayed([NO_ACCESS])}

    (group,) = by_cause(Lab(2, machines=held_rack(2, "Ready"), hardware=hardware).deploy(attempts=0))

    assert (group.cause.title, len(group.machines)) == ("BMC unreachable, or it refuses the login", 2)


@pytest.mark.skipif(not CASES.exists(), reason="the reported failures are not in this checkout")
def test_reported_failures_get_a_right_cause():
    def lines(events):
        return [f"{kind} - {text}" for kind, text in events]

    wrong = {}
    for case in json.loads(CASES.read_text()):
        if case["status"].startswith("Failed"):
            stage = "deploy" if case["status"] == "Failed deployment" else "commission"
            given = {"install_log": case["install_log"]} | {
                k: lines(case[k]) for k in ("events", "events_after_failure")
            }
            lab = Lab(hardware={"*": {stage: "replay", "replay": given}})
            machine = lab.deploy().machines["kvm01"]
            key = machine.cause.key
            assert ("redeploy-after-fio" in machine.recoveries) == (key == "storage"), case["id"]
        else:
            key = diagnose(status_named(case["status"]), case["message"], FailureDetails()).key
        if key not in case["right_keys"]:
            wrong[case["id"]] = key

    assert wrong == {}
