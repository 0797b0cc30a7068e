"""What differs between the versions of MAAS: held replies, request slots, workflows and erasure."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from maasflow.sim import ScenarioError, Simulator
from tests.sim.builders import API, SECONDS, Harness, client

VERSIONS = ("3.4", "3.5", "3.6", "3.7")
HOLDING = VERSIONS[1:]
EXIT_ERROR = (500, "ExitError: exit status 1")


def site(version, status="Ready", config=None, **hardware):
    return Harness(version=version, machines={"n1": {"status": status}}, hardware={"n1": hardware}, config=config)


def post(harness, op, hostname="n1", timeout=None, **fields):
    url = f"{API}machines/{harness.sim.machine(hostname).system_id}/?op={op}"
    return harness.http.post(url, data=fields, timeout=timeout)


def give_up(harness, op, hostname="n1", after=120):
    with pytest.raises(requests.ReadTimeout):
        post(harness, op, hostname, timeout=after)


def kinds(harness):
    return [event["type"] for event in reversed(harness.events())]


@pytest.mark.parametrize(("version", "release"), [(None, "3.4.10"), (3.5, "3.5.13"), ("3.6", "3.6.5"), (3.7, "3.7.3")])
def test_the_simulator_answers_as_the_scenarios_version(version, release):
    assert Harness(version=version).get("version/")["version"] == release


def test_a_version_that_is_not_simulated_is_refused():
    with pytest.raises(ScenarioError, match="not a known version of MAAS"):
        Simulator({"version": 2.9})


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("op", "status", "holding"),
    [
        ("commission", "Ready", HOLDING),
        ("release", "Deployed", HOLDING),
        ("mark_broken", "Failed deployment", HOLDING),
        ("abort", "Commissioning", HOLDING),
        ("deploy", "Ready", ["3.5"]),
        ("mark_broken", "Allocated", []),
    ],
)
def test_a_reply_waits_for_a_good_bmc(version, op, status, holding):
    harness = site(version, status)

    assert post(harness, op).ok
    assert (harness.now, harness.sim.peak_slots) == ((4, 1) if version in holding else (0, 0))


@pytest.mark.parametrize("version", HOLDING)
@pytest.mark.parametrize(
    ("op", "status", "meanwhile"),
    [
        ("commission", "New", "Commissioning"),
        ("release", "Deployed", "Releasing"),
        ("mark_broken", "Failed deployment", "Broken"),
        ("abort", "Commissioning", "Commissioning"),
    ],
)
def test_a_dead_bmc_shows_the_new_status_for_three_tries_and_then_the_old(version, op, status, meanwhile):
    patient, impatient = (site(version, status, commission="bmc-dead", release="bmc-dead") for _ in range(2))

    reply = post(patient, op)
    give_up(impatient, op, after=419)

    assert ((reply.status_code, reply.text), patient.now, patient.status("n1")) == (EXIT_ERROR, 420, status)
    assert impatient.status("n1") == meanwhile
    impatient.wait(1)
    assert impatient.status("n1") == status
    assert impatient.sim.box("n1").os_running == (status == "Deployed")


def test_the_old_status_is_forced_over_later_writes_and_the_next_deployment_never_starts():
    harness = site(3.7, "Failed deployment", release=["bmc-dead", "ok"], seconds={"bmc": 50})
    give_up(harness, "mark_broken")
    assert [post(harness, op).status_code for op in ("mark_fixed", "deploy")] == [200, 200]

    harness.wait(30)
    assert harness.status("n1") == "Failed deployment"
    assert all(post(harness, op).ok for op in ("mark_broken", "mark_fixed", "deploy"))
    harness.wait(3600)

    assert harness.record("n1")["error_description"] == "time-out during deployment"
    assert "Performing PXE boot" not in kinds(harness)


def test_a_machine_deleted_during_a_held_call_stays_deleted():
    harness = site(3.7, "Deployed", release="bmc-dead")
    give_up(harness, "release")
    harness.act("n1", method="DELETE")
    harness.wait()

    assert harness.get("machines/", status="deployed") == []


@pytest.mark.parametrize(
    ("op", "status", "failed"),
    [
        ("commission", "New", "Failed commissioning"),
        ("deploy", "Ready", "Failed deployment"),
        ("release", "Deployed", "Releasing failed"),
        ("mark_broken", "Deployed", "Broken"),
    ],
)
def test_34_answers_at_once_and_reports_a_dead_bmc_later(op, status, failed):
    harness = site(3.4, status, commission="bmc-dead", deploy="bmc-dead", release="bmc-dead")

    assert (post(harness, op).ok, harness.now) == (True, 0)
    harness.wait(139)
    assert harness.record("n1")["power_state"] != "error"
    harness.wait(1)

    assert (harness.status("n1"), harness.record("n1")["power_state"]) == (failed, "error")
    assert harness.sim.box("n1").os_running == (status == "Deployed")


def test_35_undoes_a_deployment_whose_bmc_is_dead():
    harness = site(3.5, deploy="bmc-dead")

    assert (post(harness, "deploy").status_code, harness.status("n1")) == (500, "Allocated")


@pytest.mark.parametrize("version", ["3.6", "3.7"])
@pytest.mark.parametrize(
    ("entry", "seconds", "why"),
    [("bmc-dead", 420, "Activity task failed"), ("hang", 3600, "time-out during deployment")],
)
def test_a_workflow_fails_a_deployment_and_on_36_says_nothing(version, entry, seconds, why):
    harness = site(version, deploy=entry)
    assert (post(harness, "deploy").ok, harness.now) == (True, 0)
    harness.wait(seconds - 1)
    assert harness.status("n1") == "Deploying"
    before = len(kinds(harness))

    harness.wait(1)

    said = ("", []) if version == "3.6" else (why, ["Marking node failed", "Node changed status"])
    assert harness.status("n1") == "Failed deployment"
    assert (harness.record("n1")["error_description"], kinds(harness)[before:]) == said


def dead_rack(size):
    machines = {f"n{number}": {"status": "Deployed"} for number in range(size)}
    return {"version": 3.7, "machines": machines, "hardware": {"*": {"release": "bmc-dead"}}}


def test_a_request_waits_while_every_slot_is_held_and_is_handled_though_its_client_left():
    harness = Harness(**dead_rack(17))
    for number in range(17):
        give_up(harness, "release", f"n{number}", after=1)
    assert harness.status("n16") == "Deployed"

    assert harness.http.get(f"{API}version/").ok

    assert (harness.now, harness.status("n16")) == (421, "Releasing")
    assert (harness.sim.peak_slots, harness.sim.longest_wait) == (16, 404)


def test_one_free_slot_keeps_the_api_answering():
    harness = Harness(**dead_rack(15))
    for number in range(15):
        give_up(harness, "release", f"n{number}", after=1)

    assert harness.http.get(f"{API}version/", timeout=1).ok
    assert (harness.sim.peak_slots, harness.sim.longest_wait) == (15, 0)


def test_the_server_holds_replies_and_queues_requests_too():
    clock, asleep, wake = [0], threading.Semaphore(0), threading.Event()

    def sleep(_):
        asleep.release()
        wake.wait(30)

    sim = Simulator(dead_rack(16), now=lambda: clock[0], sleep=sleep)
    with sim.serve() as server, ThreadPoolExecutor(17) as pool:

        def send(method, path):
            with client(sim.api_key) as session:
                reply = session.request(method, f"{server.url}/api/2.0/{path}")
            return reply.status_code, reply.text

        held = [pool.submit(send, "POST", f"machines/{machine.system_id}/?op=release") for machine in sim.machines()]
        assert all(asleep.acquire(timeout=30) for _ in held)
        queued = pool.submit(send, "GET", "machines/?status=releasing")
        assert asleep.acquire(timeout=30)
        clock[0] = 420
        wake.set()

        assert {reply.result() for reply in held} == {EXIT_ERROR}
        assert queued.result() == (200, "[]")
    assert (sim.peak_slots, sim.longest_wait) == (16, 420)


ON_RELEASE = {"enable_disk_erasing_on_release": True}
DISKS = {"sda": {"secure_erase": True}, "sdb": {}}


@pytest.mark.parametrize(
    ("version", "flags", "config", "status", "erased"),
    [
        ("3.4", "erase", {}, "Disk erasing", "secure zeroed"),
        ("3.4", "erase", {"disk_erase_with_secure_erase": False}, "Disk erasing", "zeroed zeroed"),
        ("3.4", "erase quick_erase", {}, "Disk erasing", "secure quick"),
        ("3.4", "secure_erase", {}, "Releasing", ""),
        ("3.4", "erase secure_erase", ON_RELEASE, "Disk erasing", "secure zeroed"),
        ("3.5", "erase", {}, "Disk erasing", "secure quick"),
        ("3.6", "erase secure_erase", {}, "Disk erasing", "secure zeroed"),
        ("3.7", "quick_erase", {}, "Disk erasing", "quick quick"),
        ("3.7", "erase secure_erase", ON_RELEASE, "Releasing", "secure quick"),
        ("3.7", "", ON_RELEASE, "Disk erasing", "secure quick"),
    ],
)
def test_each_disk_is_erased_as_the_version_reads_flags_and_settings(version, flags, config, status, erased):
    harness = site(version, "Deployed", config, disks=DISKS)

    assert post(harness, "release", **dict.fromkeys(flags.split(), "true")).json()["status_name"] == status
    harness.wait()

    box = harness.sim.box("n1")
    assert (harness.status("n1"), " ".join(box.erased.values()), box.os_running) == ("Ready", erased, False)
    proof = "Disks erased" if status == "Disk erasing" else "Release scripts executed successfully."
    assert (proof in kinds(harness)) == bool(erased)


@pytest.mark.parametrize(
    ("entry", "config", "status"),
    [
        ("fail", {}, "Failed disk erasing"),
        ("fail", ON_RELEASE, "Releasing failed"),
        ("bmc-dead", {}, "Failed disk erasing"),
        ("polled-off", ON_RELEASE, "Ready"),
    ],
)
def test_an_erasure_can_end_with_the_disks_untouched(entry, config, status):
    harness = site(3.7, "Deployed", config, release=entry)
    post(harness, "release", erase="true")
    harness.wait()

    assert (harness.status("n1"), harness.sim.box("n1").erased) == (status, {})
    assert not {"Disks erased", "Release scripts executed successfully."} & set(kinds(harness))


@pytest.mark.parametrize(("version", "code"), [("3.4", 200), ("3.5", 500), ("3.6", 500), ("3.7", 500)])
def test_from_3_5_a_create_that_commissions_needs_an_architecture(version, code):
    harness = Harness(version=version)
    fields = {"power_type": "ipmi", "power_parameters_power_address": "192.0.2.9"}

    assert harness.http.post(f"{API}machines/", data=fields).status_code == code
    assert len(harness.sim.machines()) == (code == 200)


def test_an_erasure_with_a_dead_bmc_is_an_invalid_transition_and_no_event_names_the_bmc():
    harness = site(3.7, "Deployed", {}, release="bmc-dead")

    first = post(harness, "release", erase="true")
    assert (first.status_code, first.text) == (409, "Invalid transition: Disk erasing -> Deployed.")
    assert harness.status("n1") == "Failed disk erasing"
    assert "Failed to query node's BMC" not in kinds(harness)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_machine_that_was_never_commissioned_is_released_to_new(version):
    harness = Harness(version=version, machines={"n1": {"status": "Deployed", "commissioned": False}})
    harness.create("n2", 2, deployed=True)
    for hostname in ("n1", "n2"):
        assert harness.status(hostname) == "Deployed"
        post(harness, "release", hostname)
        harness.wait()
        assert harness.status(hostname) == "New"


@pytest.mark.parametrize(
    ("version", "owner", "description"), [("3.4", None, None), ("3.5", None, "fan"), ("3.6", "admin", "fan")]
)
def test_mark_broken_keeps_the_owner_from_36_and_shows_its_comment_from_35(version, owner, description):
    harness = site(version, "Failed deployment")

    broken, fixed = post(harness, "mark_broken", comment="fan").json(), post(harness, "mark_fixed").json()

    assert (broken["owner"], broken.get("error_description")) == (owner, description)
    assert (fixed["owner"], fixed.get("error_description", "")) == (None, "")


def test_34_refuses_a_deploy_until_mark_broken_has_powered_off():
    harness = Harness(machines={"n1": {"status": "Failed deployment"}}, seconds=SECONDS | {"power": 4})

    assert [post(harness, op).status_code for op in ("mark_broken", "mark_fixed", "deploy")] == [200, 200, 503]
    harness.wait(4)
    assert (harness.status("n1"), post(harness, "deploy").status_code) == ("Allocated", 200)


def test_a_wrong_password_on_a_routed_bmc_looks_like_no_route():
    harness = Harness(hardware={"n1": {"routed_bmc": True, "commission": "bmc-password"}})

    assert harness.create("n1") == (503, "No rack controllers can access the BMC of node n1")
    harness.wait()
    assert (harness.status("n1"), "password" in str(harness.events())) == ("New", False)


@pytest.mark.parametrize(
    ("start", "ops", "stale", "owner"),
    [
        ("Failed deployment", ["mark_broken", "mark_fixed"], "Broken", None),
        ("Ready", ["allocate", "deploy"], "Ready", None),
        ("Ready", ["allocate", "deploy"], "Allocated", "admin"),
    ],
)
def test_a_stale_save_puts_a_status_back_once_with_no_event(start, ops, stale, owner):
    harness = site(3.4, start, stale_save=stale)
    assert all(harness.act("n1", op)[0] == 200 for op in ops)
    changes = kinds(harness).count("Node changed status")

    harness.wait()

    assert (harness.status("n1"), harness.record("n1")["owner"]) == (stale, owner)
    assert kinds(harness).count("Node changed status") == changes
    harness.act("n1", ops[-1])
    harness.wait()
    assert harness.status("n1") == ("Ready" if stale == "Broken" else "Deployed")


@pytest.mark.parametrize(("version", "flagged"), [("3.4", False), ("3.7", True)])
def test_a_machine_with_no_disk_is_deployed_to_memory_unasked(version, flagged):
    harness = site(version, disks={})
    harness.act("n1", "deploy")
    harness.wait()

    record = harness.record("n1")
    assert (record["status_name"], record["ephemeral_deploy"]) == ("Deployed", flagged)
    assert record["current_installation_result_id"] is None


def test_a_second_deploy_has_only_the_options_that_it_is_sent():
    harness = site(3.7, deploy=["fail", "ok"])
    harness.act("n1", "deploy", ephemeral_deploy=True, enable_hw_sync=True)
    harness.wait()
    failed = harness.record("n1")

    again = [post(harness, op).json() for op in ("mark_broken", "mark_fixed", "deploy")][-1]

    assert (failed["status_name"], failed["ephemeral_deploy"], failed["enable_hw_sync"]) == ("Failed deployment", 1, 1)
    assert (again["ephemeral_deploy"], again["enable_hw_sync"]) == (False, False)


def test_a_deployment_gets_a_kernel_no_older_than_min_hwe_kernel():
    harness = site(3.4)

    assert harness.act("n1", method="PUT", min_hwe_kernel="newest")[0] == 400
    assert harness.act("n1", method="PUT", min_hwe_kernel="hwe-22.04")[1]["min_hwe_kernel"] == "hwe-22.04"
    assert harness.act("n1", "deploy", distro_series="jammy", hwe_kernel="ga-22.04")[0] == 400
    assert harness.act("n1", "deploy", distro_series="jammy")[1]["hwe_kernel"] == "hwe-22.04"


@pytest.mark.parametrize(
    ("constraints", "expected"),
    [
        ({"cpu_count": 8, "mem": 16384}, "n1"),
        ({"not_tags": "gpu"}, "n2"),
        ({"not_in_zone": "east"}, "n2"),
        ({"tags": "gpu,fast"}, "n1"),
        ({"cpu_count": 9}, 409),
        ({"mem": "plenty"}, 400),
        ({"storage": "root:100"}, 400),
    ],
)
def test_allocate_gives_a_machine_that_meets_the_constraints(constraints, expected):
    harness = Harness(machines={"n1": {"tags": ["gpu", "fast"], "zone": "east"}, "n2": {}})

    status, body = harness.sim.call("admin", "POST", "machines/", "allocate", **constraints)

    assert (body["hostname"] if status == 200 else status) == expected
