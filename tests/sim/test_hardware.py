"""What the hardware does at each try, and what MAAS records of it."""

from base64 import b64decode, b64encode

import pytest

from tests.sim.builders import Harness

DISKS = {"sda": "500G", "sdb": {"size": "2T", "serial": "S2", "model": "BIG", "tags": ["rotary"]}}


def ready(**hardware):
    return Harness(machines={"kvm01": {"mac": "52:54:00:00:00:01"}}, hardware={"kvm01": hardware})


def output(harness, kind):
    sets = harness.get(f"nodes/{harness.sim.machine('kvm01').system_id}/results/", type=kind, include_output=1)
    return "".join(b64decode(result["output"]).decode() for result in sets[-1]["results"])


def test_a_created_machine_commissions_tests_and_deploys_as_the_clock_moves():
    harness = Harness()
    harness.create("kvm01")
    seen = []
    for seconds in (299, 1, 100):
        harness.wait(seconds)
        seen.append(harness.status("kvm01"))
    harness.act("kvm01", "deploy", distro_series="jammy", hwe_kernel="hwe-22.04", user_data=b64encode(b"#!x").decode())
    harness.wait(600)

    machine = harness.sim.machine("kvm01")
    assert seen == ["Commissioning", "Testing", "Ready"]
    assert (machine.status_name, machine.hwe_kernel, machine.user_data) == ("Deployed", "hwe-22.04", "#!x")
    assert harness.record("kvm01")["ip_addresses"] == ["192.0.2.3"]
    assert harness.sim.box("kvm01").deployments == 1


def test_commissioning_finds_the_nics_and_disks_of_the_last_match_key_by_key():
    harness = Harness(hardware={"kvm01": {"nics": 9, "disks": DISKS}, "kvm*": {"nics": 3}})
    harness.create("kvm01")
    harness.wait()

    record = harness.record("kvm01")
    assert [nic["mac_address"][:2] for nic in record["interface_set"]] == ["52", "02", "06"]
    assert [(disk["name"], disk["size"], len(disk["partitions"])) for disk in record["blockdevice_set"]] == [
        ("sda", 500 * 10**9, 2),
        ("sdb", 2 * 10**12, 0),
    ]


def test_named_nics_get_their_names_at_commissioning():
    harness = Harness(hardware={"*": {"nics": {"eno1": "52:54:00:00:00:aa", "eno2": None}}})
    harness.create("kvm01")
    harness.wait()

    assert harness.record("kvm01")["boot_interface"]["name"] == "eno2"
    assert len(harness.get("machines/", mac_address="52:54:00:00:00:aa")) == 1


def test_tries_survive_delete_and_create():
    harness = Harness(hardware={"kvm01": {"commission": ["stay-new", "fail", "ok"]}})
    seen = []
    for _ in range(4):
        assert harness.create("kvm01")[0] == 200
        harness.wait()
        seen.append(harness.status("kvm01"))
        harness.act("kvm01", method="DELETE")

    assert seen == ["New", "Failed commissioning", "Ready", "Ready"]
    assert harness.sim.box("kvm01").tries == {"commission": 4, "test": 2}
    assert harness.events() == []


@pytest.mark.parametrize(
    ("op", "entry", "status", "said", "logged"),
    [
        ("deploy", "stay-allocated", "Allocated", "reverting to ALLOCATED", ""),
        ("deploy", "hang", "Failed deployment", "timed out after 30 minutes", ""),
        ("deploy", "no-pxe", "Failed deployment", "timed out after 30 minutes", ""),
        ("deploy", "bmc-unreachable", "Failed deployment", "Could not contact node's BMC", ""),
        ("deploy", "bmc-password", "Failed deployment", "Incorrect password", ""),
        ("deploy", "storage", "Failed deployment", "Installation failed", "Input/output error"),
        ("deploy", "mirror", "Failed deployment", "Installation failed", "Failed to fetch"),
        ("deploy", "cloud-init", "Failed deployment", "Installation failed", ""),
        ("commission", "stay-new", "Ready", "reverting to READY", ""),
        ("commission", "hang", "Failed commissioning", "timed out", ""),
        ("commission", "mirror", "Failed commissioning", "Failed commissioning", "Failed to fetch"),
        ("commission", "cloud-init", "Failed commissioning", "cloud-init reported a failure", ""),
        ("test", "hang", "Failed testing", "timed out", ""),
        ("test", "fail", "Failed testing", "Failed testing", "smartctl-validate found errors on /dev/sda"),
    ],
)
def test_a_failure_leaves_its_own_traces(op, entry, status, said, logged):
    harness = ready(**{op: [entry]})
    assert harness.act("kvm01", op)[0] == 200
    harness.wait(1800)

    assert harness.status("kvm01") == status
    assert said in harness.record("kvm01")["status_message"]
    assert logged in output(harness, {"deploy": "installation", "commission": "commissioning", "test": "testing"}[op])
    booted = any(event["type"] == "Performing PXE boot" for event in harness.events())
    assert booted == (op != "test" and not entry.startswith(("stay", "bmc", "no-pxe")))


def test_a_hang_lasts_for_the_sites_node_timeout():
    harness = Harness(machines={"kvm01": {}}, hardware={"*": {"deploy": "hang"}}, config={"node_timeout": 45})
    harness.act("kvm01", "deploy")
    harness.wait(45 * 60 - 1)
    assert harness.status("kvm01") == "Deploying"
    harness.wait(1)
    assert harness.status("kvm01") == "Failed deployment"


def test_a_refused_power_command_is_a_503_that_leaves_the_claim():
    harness = ready(deploy=[503, "ok"])

    assert [harness.act("kvm01", "deploy")[0], harness.status("kvm01")] == [503, "Allocated"]
    assert harness.act("kvm01", "deploy")[0] == 200


def test_the_named_test_is_the_one_that_fails():
    harness = ready(test="fail", failing_test="memtester")
    harness.act("kvm01", "commission")
    harness.wait()

    assert [event["description"] for event in harness.events() if event["type"] == "Script"] == ["memtester failed"]


@pytest.mark.parametrize(
    ("fields", "wiped", "status"),
    [({}, ["sda", "sdb"], "Deployed"), ({"fio_storage": "BIG:S2", "skip_storage": 1}, ["sdb"], "Failed deployment")],
)
def test_encrypted_disks_deploy_only_once_fio_has_run_on_the_boot_disk(fields, wiped, status):
    harness = ready(encrypted_disks=True, disks=DISKS)
    assert harness.act("kvm01", "commission", testing_scripts="fio", fio_storage="sdz")[0] == 400
    harness.act("kvm01", "commission", testing_scripts="fio", **fields)
    harness.wait()
    harness.act("kvm01", "deploy")
    harness.wait()

    assert (harness.sim.box("kvm01").wiped, harness.status("kvm01")) == (wiped, status)


@pytest.mark.parametrize("skip", [True, False])
def test_commissioning_resets_network_storage_and_bmc_account_unless_told_to_skip_them(skip):
    harness = Harness(machines={"kvm01": {"bond": True, "raid": True}})
    harness.act("kvm01", "commission", skip_networking=skip, skip_storage=skip, skip_bmc_config=skip)
    harness.wait()

    record = harness.record("kvm01")
    assert any(nic["type"] == "bond" for nic in record["interface_set"]) == skip
    assert bool(record["raids"]) == bool(record["virtualblockdevice_set"]) == skip
    assert (harness.act("kvm01", "power_parameters", "GET")[1]["power_pass"] == "held-by-maas") == skip
    assert harness.act("kvm01", "deploy")[0] == 200


@pytest.mark.parametrize(
    ("entry", "erase", "status"),
    [
        ("ok", True, "Ready"),
        ("fail", True, "Failed disk erasing"),
        ("hang", True, "Failed disk erasing"),
        ("fail", False, "Releasing failed"),
        ("hang", False, "Releasing failed"),
    ],
)
def test_a_release_erases_if_the_site_says_so_and_can_fail(entry, erase, status):
    harness = Harness(
        machines={"db01": {"status": "Deployed"}},
        hardware={"db01": {"release": entry}},
        config={"enable_disk_erasing_on_release": erase},
    )
    assert harness.act("db01", "release")[1]["status_name"] == ("Disk erasing" if erase else "Releasing")
    harness.wait(1800)

    assert (harness.status("db01"), harness.sim.box("db01").erasures) == (status, status == "Ready")


def test_an_abort_cancels_what_was_due():
    harness = ready()
    harness.act("kvm01", "deploy")
    assert harness.act("kvm01", "abort")[1]["status_name"] == "Deploying"
    harness.wait()

    assert (harness.status("kvm01"), harness.sim.box("kvm01").deployments) == ("Allocated", 0)


def test_a_rescue_ends_where_it_began_and_a_lock_stops_it():
    harness = Harness(machines={"db01": {"status": "Deployed", "locked": True}})
    assert harness.act("db01", "rescue_mode")[0] == 403
    seen = []
    for op in ("unlock", "rescue_mode", "exit_rescue_mode", "lock"):
        assert harness.act("db01", op)[0] == 200
        harness.wait()
        seen.append(harness.status("db01"))

    assert seen == ["Deployed", "Rescue mode", "Deployed", "Deployed"]


def test_a_seeded_machine_keeps_its_status_but_one_that_enlists_ends_in_new():
    harness = Harness(
        machines={"a": {"status": "deploying"}, "wise-owl": {"enlisting": True}}, hardware={"kvm01": {"test": "fail"}}
    )
    assert harness.status("wise-owl") == "Commissioning"
    harness.wait(10**6)
    assert (harness.status("a"), harness.status("wise-owl")) == ("Deploying", "New")

    harness.act("wise-owl", method="PUT", hostname="kvm01")
    harness.act("kvm01", "commission")
    harness.wait()
    assert (harness.sim.machine("wise-owl"), harness.status("kvm01")) == (None, "Failed testing")


def test_held_data_and_a_comment_show_in_the_events():
    harness = Harness(machines={"db01": {"status": "Broken", "held_data": True, "comment": "bad DIMM"}, "kvm01": {}})

    told = [(event["type"], event["description"]) for event in harness.events(hostname="db01")]
    assert told[:2] == [("User marking node broken", "(admin) - bad DIMM"), ("Deployed", "")]
    assert [event["description"] for event in harness.events(hostname="kvm01")] == ["From 'New' to 'Commissioning'"]


@pytest.mark.parametrize(("series", "osystem"), [("custom/rocky9", "custom"), ("rocky9", "custom"), ("8", "centos")])
def test_images_of_other_systems_deploy(series, osystem):
    harness = Harness(machines={"kvm01": {}}, images=["noble", "custom/rocky9", "centos/8"])

    assert harness.act("kvm01", "deploy", distro_series=series)[1]["osystem"] == osystem
    assert {image["name"] for image in harness.get("boot-resources/")} == {"ubuntu/noble", "rocky9", "centos/8"}


def test_a_named_subnet_runs_out_and_a_release_frees_an_address():
    harness = Harness(subnets=["198.51.100.0/29"], machines={f"n{number}": {} for number in range(5)})
    replies = [harness.act(f"n{number}", "deploy") for number in range(5)]
    assert replies[4] == (503, "No more IPs available in subnet: 198.51.100.0/29.")
    assert harness.status("n4") == "Allocated"

    harness.act("n0", "release")
    harness.wait()
    assert harness.act("n4", "deploy")[1]["ip_addresses"] == ["198.51.100.3"]


def test_the_default_subnet_serves_more_machines_than_it_has_addresses():
    harness = Harness(machines={f"n{number}": {} for number in range(260)})

    assert {harness.act(f"n{number}", "deploy")[0] for number in range(260)} == {200}
    assert len({machine.system_id for machine in harness.sim.machines()}) == 260


@pytest.mark.parametrize(("disk", "status"), [("sda", "Deployed"), ("sdb", "Failed deployment")])
def test_a_wiped_disk_is_known_under_its_new_name(disk, status):
    harness = ready(encrypted_disks=True, disks=DISKS, renames=[{}, {}, {"sda": "sdb", "sdb": "sda"}])
    harness.act("kvm01", "commission", testing_scripts="fio", fio_storage=disk, skip_storage=1)
    harness.wait()
    for operation in ("commission", "deploy"):
        harness.act("kvm01", operation)
        harness.wait()

    assert harness.status("kvm01") == status
