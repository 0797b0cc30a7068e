import re

import pytest

from maasflow.decide.diagnosis import CAUSES, UNKNOWN, diagnose
from maasflow.maas import connect, find_credentials
from maasflow.model import actions
from maasflow.model.errors import ApiError
from maasflow.model.observed import EventType, FailedScript, FailureDetails, MaasEvent
from maasflow.model.status import Status
from tests.conftest import ROOT
from tests.harness import Lab, held

STALE = "Failed to power on node - Power on for the node failed: Could not contact node's BMC: timed out"
TIMED_OUT = "Marking node failed - Node operation 'Deploying' timed out after 30 minutes."
FAILED = "Marking node failed - Unexpected failure."
BOOTED = "Performing PXE boot"


def events(*lines):
    """A deployment's events, each written as MAAS writes a status message."""
    began = MaasEvent(0, "abc", EventType.STATUS_CHANGED, "Node changed status", after=Status.DEPLOYING)
    parts = (line.partition(" - ")[::2] for line in lines)
    return (began, *(MaasEvent(number, "abc", EventType.OTHER, *part) for number, part in enumerate(parts, 1)))


class Bench:
    """One machine in the simulator, seen through the client."""

    def __init__(self, status, hardware=None):
        lab = Lab(machines={"kvm01": held(1, status)}, hardware={"kvm01": hardware or {}})
        credentials = find_credentials(lab.connection["url"], lab.sim.api_key)
        self.maas = connect(credentials, sleep=lab.clock.sleep, now=lab.clock.now, adapter=lab.sim.adapter())
        self.maas.site()
        self.sleep, self.system_id = lab.clock.sleep, lab.sim.machine("kvm01").system_id

    def cause(self, *writes, seconds=7200):
        reply = None
        try:
            for write in writes:
                self.maas.perform(write, self.system_id)
        except ApiError as refusal:
            reply = str(refusal)
        self.sleep(seconds)
        machine = self.maas.read(self.system_id)
        return diagnose(machine.status, reply or machine.message, self.maas.evidence(machine)).key


NAMED = [
    (name, name)
    for name in ("bmc-unreachable", "bmc-password", "no-pxe", "no-metadata", "storage", "mirror", "cloud-init")
]
EITHER_STAGE = [*NAMED, ("power-refused", "power"), ("hang", "maas-timeout"), ("ok", "unknown")]
DEPLOY = (actions.Allocate(), actions.Deploy())


@pytest.mark.parametrize(("entry", "key"), [*EITHER_STAGE, ("fail", "commissioning-script"), ("stay-new", "power")])
def test_a_simulated_commissioning_is_put_down_to_its_cause(entry, key):
    assert Bench("New", {"commission": [entry]}).cause(actions.Commission()) == key


@pytest.mark.parametrize(
    ("entry", "key"),
    [*EITHER_STAGE, ("fail", "storage"), ("stay-allocated", "not-started"), ("bad-image", "bad-image")],
)
def test_a_simulated_deployment_is_put_down_to_its_cause(entry, key):
    assert Bench("Ready", {"deploy": [entry]}).cause(*DEPLOY) == key


def test_a_failed_test_is_the_hardwares():
    assert Bench("New", {"test": ["fail"]}).cause(actions.Commission()) == "hardware-test"


def test_encrypted_disks_are_a_matter_of_storage():
    assert Bench("Ready", {"encrypted_disks": True}).cause(*DEPLOY) == "storage"


def test_a_series_that_maas_lacks_is_a_missing_image():
    assert Bench("Ready").cause(actions.Allocate(), actions.Deploy("plucky")) == "missing-image"


@pytest.mark.parametrize(("entry", "key"), [("ok", "still-moving"), ("no-pxe", "no-pxe")])
def test_a_machine_that_is_still_deploying_is_judged_by_how_far_it_came(entry, key):
    assert Bench("Ready", {"deploy": [entry]}).cause(*DEPLOY, seconds=400) == key


def test_an_earlier_try_is_not_blamed():
    bench = Bench("Ready", {"deploy": ["mirror", "no-pxe"]})

    assert bench.cause(*DEPLOY) == "mirror"
    assert bench.cause(actions.Release()) == "unknown"
    assert bench.cause(*DEPLOY) == "no-pxe"


@pytest.mark.parametrize(
    ("reply", "key"),
    [
        ("HTTP 503: No more IPs available in subnet: 192.0.2.0/30.", "no-free-address"),
        ("Failed to allocate the required AUTO IP addresses", "no-free-address"),
        ("The IP address 192.0.2.7 is already in use.", "no-free-address"),
        ("Ephemeral operating system ubuntu focal is unavailable.", "missing-image"),
        ("hwe_kernel: hwe-22.04 is not available for ubuntu/noble on amd64/generic.", "missing-image"),
        ("architecture: 'arm64/generic' is not a valid architecture.", "missing-image"),
        ("Unable to connect to any rack controller abc; no connections available.", "no-rack"),
        ("No rack controllers can access the BMC of node kvm01", "bmc-unreachable"),
        ("HTTP 500: ExitError: exit status 1", "power"),
        ("HTTP 500: Error determining BMC task queue for machine abc", "power"),
        ("Power control software is missing from the rack controller 'rack1'.", "power"),
        ("storage: Specify a storage device to be able to deploy this node.", "storage"),
        ("network: Node must be configured to use a network", "no-network"),
    ],
)
def test_a_refusal_outweighs_the_event_that_blames_the_credentials(reply, key):
    reverted = "Aborting DEPLOYING and reverting to ALLOCATED. Unable to power control the node."
    evidence = FailureDetails(events=events(f"Failed to query node's BMC - (admin) - {reverted}"))

    assert diagnose(Status.ALLOCATED, reply, evidence).key == key


@pytest.mark.parametrize(
    ("error", "key"),
    [
        ("Failed to complete power action: Redfish request failed with response status code: 401.", "bmc-password"),
        ("Could not contact node's BMC: Could not make SSH connection to HMC - Authentication failed.", "bmc-password"),
        ("Failed talking to node's BMC: Connection was refused by other side: 111.", "bmc-unreachable"),
        ("Failed talking to node's BMC: Failed to login to virsh console.", "bmc-unreachable"),
        ("Failed to complete power action: Redfish request failed with response status code: 500.", "power"),
    ],
)
def test_the_errors_of_other_power_drivers_are_told_apart(error, key):
    said = f"Failed to power on node - Power on for the node failed: {error}"

    assert diagnose(Status.FAILED_DEPLOYMENT, said, FailureDetails(events=events(said))).key == key
    assert diagnose(Status.FAILED_DEPLOYMENT, said, FailureDetails()).key == key


@pytest.mark.parametrize(
    ("lines", "key"),
    [
        (
            [BOOTED, "Configuring storage", "Node installation - 'curtin' configuring storage", TIMED_OUT],
            "maas-timeout",
        ),
        (
            [BOOTED, "Node installation - 'cloudinit' running config-apt-configure with frequency once", FAILED],
            "unknown",
        ),
        ([BOOTED, "Node installation - 'curtin' configuring apt", "Powering on", "Power cycling", FAILED], "unknown"),
        (
            [BOOTED, "Failed to query node's BMC - Connection timed out while performing power action.", FAILED],
            "unknown",
        ),
        (["Failed to query node's BMC - Incorrect password.", TIMED_OUT], "bmc-password"),
        (["Marking node failed - time-out during deployment"], "no-pxe"),
        ([BOOTED, "Rebooting", TIMED_OUT], "no-disk-boot"),
        (["Node installation failure - 'curtin' configuring storage"], "storage"),
        (
            [
                "Node installation failure - 'curtin' installing kernel",
                "Node installation failure - 'cloudinit' running modules for final",
            ],
            "installer",
        ),
    ],
)
def test_this_trys_events_count_and_a_stale_status_message_does_not(lines, key):
    assert diagnose(Status.FAILED_DEPLOYMENT, STALE, FailureDetails(events=events(*lines))).key == key


def test_a_log_that_lacks_its_start_does_not_show_that_there_was_no_boot():
    assert diagnose(Status.FAILED_DEPLOYMENT, "", FailureDetails(events=events(TIMED_OUT)[1:])).key == "maas-timeout"


@pytest.mark.parametrize(
    ("output", "key"),
    [
        ("Err:1 http://archive.example.com/ubuntu noble InRelease\n  403  Forbidden", "mirror"),
        ("E: Release file for http://example.com/InRelease is not valid yet (invalid for another 3h).", "mirror"),
        ("Command: ['unshare', '--fork', 'chroot', '/tmp/target', 'apt-get', 'update']\nExit code: 100", "mirror"),
        ("404 Client Error: Not Found for url: http://192.0.2.1:5248/images/ubuntu/squashfs", "missing-image"),
        ("Command: ['curtin', 'block-meta', 'custom']\nExit code: 3", "storage"),
        ("finish: cmd-install/stage-partitioning: SUCCESS: configuring storage\nGet:1 http://example.com", "installer"),
    ],
)
def test_the_installation_log_is_read(output, key):
    assert (
        diagnose(Status.FAILED_DEPLOYMENT, "", FailureDetails((FailedScript("install.log", False, output),))).key == key
    )


@pytest.mark.parametrize(
    ("output", "key"), [("Input/output error", "hardware-test"), ("E: Unable to locate package fio", "mirror")]
)
def test_a_test_that_could_not_be_installed_is_not_the_hardwares_fault(output, key):
    assert diagnose(Status.FAILED_TESTING, "", FailureDetails((FailedScript("fio", True, output),))).key == key


def test_without_evidence_the_cause_is_unknown():
    assert diagnose(Status.FAILED_DEPLOYMENT, "", FailureDetails()) is UNKNOWN


def test_the_manual_lists_every_cause_as_it_is_reported():
    page = " ".join((ROOT / "docs/causes.rst").read_text().split())

    assert re.findall(r"``(\S+)`` \*\*", page) == [cause.key for cause in CAUSES]
    assert [cause.key for cause in CAUSES if f"``{cause.key}`` **{cause.title}.** {cause.check}" not in page] == []
