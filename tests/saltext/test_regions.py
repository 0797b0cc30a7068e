"""Two regions under one real master: the manual's commands for them, and what fails."""

import shlex
import tempfile
import threading
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.manual import example
from tests.saltext.conftest import POWER_PASSWORD
from tests.saltext.regions import MASTER, PATIENCE, Estate

pytestmark = pytest.mark.xdist_group("salt-master")

PLAN, DEPLOY, ORCHESTRATE = (
    shlex.split(line.removeprefix("$ salt-run"))
    for block in (example("runner-commands"), example("orchestrate-command"))
    for line in block.splitlines()
)
BOTH_DEPLOYED = ["Deployed", "Deployed"]


@pytest.fixture(scope="module")
def estate():
    # pytest's own folders have names too long for the Unix sockets that Salt keeps in them.
    with tempfile.TemporaryDirectory() as folder, Estate(Path(folder), ["maas-east", "maas-west"]).running() as running:
        yield running


@pytest.fixture
def east(estate):
    region = estate.regions["maas-east"]
    region.serve(kvm01={"commission": ["fail", "ok"]}, kvm02={"test": ["fail"]})
    return region


@pytest.fixture
def west(estate):
    region = estate.regions["maas-west"]
    region.serve(kvm01={"deploy": ["fail", "ok"]})
    return region


def orchestrate(estate):
    call = estate.salt_run("--out=json", *ORCHESTRATE)
    [states] = call.returned["data"].values()
    [state] = states.values()
    return call.exit_code, state["result"], state["changes"]["return"]


def test_one_orchestration_deploys_two_regions_with_faults_in_both_and_the_master_hears_of_it(estate, east, west):
    began = time.time()

    exit_code, result, report = orchestrate(estate)

    assert (exit_code, result) == (0, True), report
    assert east.statuses == west.statuses == BOTH_DEPLOYED
    assert {name: machine["recoveries"] for name, machine in report["machines"].items()} == {
        "maas-east/kvm01": ["recreate"],
        "maas-east/kvm02": ["override-testing"],
        "maas-west/kvm01": ["redeploy"],
        "maas-west/kvm02": [],
    }
    expected = {
        (region, f"maasflow/machine/kvm01/{kind}")
        for region in estate.regions
        for kind in ("status", "recovery", "outcome")
    }
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        events = estate.events.get_events([(MASTER, "maasflow/*")], after_time=began)
        if expected <= (heard := {(event.data["id"], event.tag) for event in events}):
            break
        time.sleep(0.2)
    assert expected <= heard
    for secret in (POWER_PASSWORD, east.maas.api_key.split(":")[-1]):
        assert secret not in str(list(estate.events.store))


def test_with_one_maas_stopped_the_orchestration_names_that_region_and_finishes_the_other(estate, east, west):
    east.stop_maas()

    exit_code, result, report = orchestrate(estate)

    assert (exit_code, result) == (1, False)
    assert west.statuses == BOTH_DEPLOYED
    assert report["regions"]["maas-west"] == {"ok": True, "error": None}
    assert f"127.0.0.1:{east.port}" in report["regions"]["maas-east"]["error"]
    assert report["comment"].endswith("1 of 2 regions ok; failed: maas-east.")


def test_a_test_run_shows_each_regions_plan_and_sends_no_write(estate, east, west):
    call = estate.salt_run(*PLAN, "timeout=20m")

    assert call.exit_code == 0, call
    assert call.returned.startswith("maas-east/kvm01, maas-east/kvm02, maas-west/kvm01, maas-west/kvm02 (4 machines)")
    assert not east.maas.writes
    assert not west.maas.writes


def test_a_failed_machine_fails_the_run_and_is_in_both_reports_under_its_region(estate, east, west, tmp_path):
    west.serve(kvm02={"deploy": ["fail"]})

    call = estate.salt_run(*DEPLOY, cwd=tmp_path)

    assert call.exit_code == 1, call
    assert "3 of 4 machines reached Deployed" in call.returned
    assert call.returned.endswith("\n1 of 2 regions ok; failed: maas-west.\n")
    cases = ElementTree.parse(tmp_path / "regions.xml").iterfind("*/testcase")
    assert [case.get("name") for case in cases if case.find("failure") is not None] == ["maas-west/kvm02"]
    assert "maas-east/kvm01" in (tmp_path / "regions.html").read_text()


def test_a_target_that_matches_nothing_is_an_error_also_in_the_report(estate, tmp_path):
    call = estate.salt_run("maas.deploy", "tgt=mass-*", "junit=regions.xml", cwd=tmp_path)

    assert call.exit_code == 2
    assert call.returned.startswith('tgt: "mass-*" (glob) matches no minion.')
    assert "matches no minion" in (tmp_path / "regions.xml").read_text()


# Last, because it leaves a minion dead.
def test_a_minion_that_dies_during_the_run_and_a_name_that_is_no_minions_are_named(estate, east, west):
    east.serve(kvm01={"commission": ["hang"]})
    over = threading.Event()

    def kill_once_at_work():
        while not (east.maas.writes or over.wait(0.1)):
            pass
        east.minion.terminate()

    killer = threading.Thread(target=kill_once_at_work)
    killer.start()
    try:
        target = "tgt=maas-east,maas-west,maas-nort"
        call = estate.salt_run("--out=json", "maas.deploy", target, "tgt_type=list", "attempts=1", "silence=15")
    finally:
        over.set()
        killer.join()

    regions = call.returned["regions"]
    assert call.exit_code == 1
    assert {name: region["ok"] for name, region in regions.items()} == {
        "maas-east": False,
        "maas-nort": False,
        "maas-west": True,
    }
    assert "no accepted key" in regions["maas-nort"]["error"]
    assert west.statuses == BOTH_DEPLOYED


def test_an_orchestrations_pillar_cannot_make_a_command_run(estate, east, tmp_path):
    pillar = {"maas": {"orchestrate": {"tgt": "maas-east", "verify": f"touch {tmp_path}/ran"}}}

    call = estate.salt_run("--out=json", "state.orchestrate", "maas.orchestrate", f"pillar={pillar}")

    assert "verify is not for the runner" in str(call.returned)
    assert (call.exit_code, (tmp_path / "ran").exists()) == (1, False)
