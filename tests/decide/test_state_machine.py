"""`decide`, for each status in each phase: frozen state in, and a decision out."""

from dataclasses import replace

import pytest

from maasflow.decide.history import on_observed
from maasflow.decide.state_machine import PHASES, decide
from maasflow.model.actions import (
    Allocate,
    Commission,
    Create,
    Delete,
    Deploy,
    MarkBroken,
    MarkFixed,
    OverrideTesting,
    Release,
    Settings,
    Step,
    Update,
)
from maasflow.model.decision import Act, Ask, Done, RunHook, Wait
from maasflow.model.disks import Device, Storage
from maasflow.model.hardware import Hardware
from maasflow.model.history import Attempt, Budget, History
from maasflow.model.hooks import Hook, Hooks
from maasflow.model.observed import Claim, EventType, Fact, FailureDetails, MaasEvent, Machine, Observation
from maasflow.model.plan import Loss
from maasflow.model.policy import Mode, Policy, ReleaseRequest, Sync, Upgrade
from maasflow.model.recipe import BUILT_IN
from maasflow.model.result import Outcome
from maasflow.model.scripts import Script, ScriptChoice, ScriptLibrary
from maasflow.model.spec import MachineSpec, Power
from maasflow.model.status import Status
from maasflow.model.storage_actions import FIO_TAG, UntagDisk

MACS = ("52:54:00:00:00:01",)
KVM01 = MachineSpec("kvm01", "kvm01", MACS, MACS, power=Power("manual"), distro_series="jammy")
RECIPES = {recipe.name: recipe for recipe in BUILT_IN}
CONFIRMED = ReleaseRequest(Release(), {"kvm01": Loss("kvm01", "abc123", "", "", as_of=0)})

WAIT = Policy()
WAIT_AND_REPAIR = Policy(attempts=2)
DEPLOY = Policy(frozenset({Status.DEPLOYED}), Mode.DEPLOY, attempts=2)
RELEASE = Policy(mode=Mode.RELEASE, release=CONFIRMED)
REIMAGE = replace(DEPLOY, mode=Mode.REIMAGE, release=CONFIRMED)

OWNED = {Status.ALLOCATED, Status.DEPLOYING, Status.DEPLOYED, Status.FAILED_DEPLOYMENT}
FRESH = History()


def seen(status, **fields):
    """kvm01 in this status, with every fact read and nothing unusual in any of them."""
    owner = "admin" if status in OWNED else None
    machine = Machine("abc123", "kvm01", status, status.value, owner=owner, macs=MACS)
    machine = replace(machine, architecture="amd64/generic", power_type="manual", **fields)
    return Observation(machine, log=(), claim=Claim.NONE, details=FailureDetails())


def decided(observed, policy, history=FRESH, now=100, spec=KVM01):
    """The decision for a machine that was first seen like this at time 0. The grace time ends at 60."""
    return decide(spec, observed, on_observed(history, observed, policy, 0), policy, now)


def blocked(reason):
    return Done(Outcome.BLOCKED, reason)


def failed(reason):
    return Done(Outcome.FAILED, reason)


REACHED = Done(Outcome.REACHED)
RECREATE = Act(Delete(), Step.DELETE, RECIPES["recreate"])
OVERRIDE = Act(OverrideTesting(), Step.OVERRIDE_TESTING, RECIPES["override-testing"])
REDEPLOY = Act(MarkBroken("maasflow: redeploy"), Step.MARK_BROKEN, RECIPES["redeploy"])
RENAME = Act(Update(Settings(hostname="kvm01")))
UNKNOWN = Wait("a status that maasflow does not know")

#: `release`, once its loss is confirmed.
RELEASE_PHASE = {
    Status.NEW: failed("New, so there is nothing to release"),
    Status.COMMISSIONING: Wait(),
    Status.FAILED_COMMISSIONING: failed("Failed commissioning, so there is nothing to release"),
    Status.TESTING: Wait(),
    Status.FAILED_TESTING: failed("Failed testing, so there is nothing to release"),
    Status.READY: REACHED,
    Status.ALLOCATED: Act(Release()),
    Status.DEPLOYING: Act(Release()),
    Status.FAILED_DEPLOYMENT: Act(Release()),
    Status.DEPLOYED: Act(Release()),
    Status.RELEASING: Wait(),
    Status.FAILED_RELEASING: Act(Release()),
    Status.DISK_ERASING: Wait(),
    Status.FAILED_DISK_ERASING: Act(Release()),
    Status.BROKEN: Act(Release()),
    Status.ENTERING_RESCUE_MODE: blocked("Entering rescue mode: somebody is working on it"),
    Status.FAILED_ENTERING_RESCUE_MODE: blocked("Failed to enter rescue mode: somebody is working on it"),
    Status.RESCUE_MODE: blocked("Rescue mode: somebody is working on it"),
    Status.EXITING_RESCUE_MODE: blocked("Exiting rescue mode: somebody is working on it"),
    Status.FAILED_EXITING_RESCUE_MODE: blocked("Failed to exit rescue mode: somebody is working on it"),
    Status.MISSING: failed("no recipe answers Missing"),
    Status.RESERVED: Act(Release()),
    Status.RETIRED: failed("no recipe answers Retired"),
    Status.UNKNOWN: UNKNOWN,
}

#: `deploy`, where MAAS has the machine's MAC under the name otter.
ENROL_PHASE = {
    Status.NEW: RENAME,
    Status.COMMISSIONING: Wait("enlisting as otter"),
    Status.FAILED_COMMISSIONING: RENAME,
    Status.TESTING: Wait("enlisting as otter"),
    Status.FAILED_TESTING: RENAME,
    Status.READY: RENAME,
} | {
    status: blocked(f"kvm01's 52:54:00:00:00:01 belongs to otter (abc123, {details})")
    for status, details in {
        Status.ALLOCATED: "Allocated, owned by admin",
        Status.DEPLOYING: "Deploying, owned by admin",
        Status.FAILED_DEPLOYMENT: "Failed deployment, owned by admin",
        Status.DEPLOYED: "Deployed, owned by admin",
        Status.RELEASING: "Releasing",
        Status.FAILED_RELEASING: "Releasing failed",
        Status.DISK_ERASING: "Disk erasing",
        Status.FAILED_DISK_ERASING: "Failed disk erasing",
        Status.BROKEN: "Broken",
        Status.ENTERING_RESCUE_MODE: "Entering rescue mode",
        Status.FAILED_ENTERING_RESCUE_MODE: "Failed to enter rescue mode",
        Status.RESCUE_MODE: "Rescue mode",
        Status.EXITING_RESCUE_MODE: "Exiting rescue mode",
        Status.FAILED_EXITING_RESCUE_MODE: "Failed to exit rescue mode",
        Status.MISSING: "Missing",
        Status.RESERVED: "Reserved",
        Status.RETIRED: "Retired",
        Status.UNKNOWN: "Unknown",
    }.items()
}

COMMISSION_PHASE = {
    Status.NEW: Act(Commission()),
    Status.COMMISSIONING: Wait(),
    Status.FAILED_COMMISSIONING: RECREATE,
    Status.TESTING: Wait(),
    Status.FAILED_TESTING: OVERRIDE,
}

#: `deploy`, where the pillar gives a zone that the machine is not in.
CONFIGURE_PHASE = {Status.READY: Act(Update(Settings(zone="east")))}

DEPLOY_PHASE = {
    Status.READY: Act(Allocate()),
    Status.ALLOCATED: REDEPLOY,
    Status.DEPLOYING: Wait(),
    Status.FAILED_DEPLOYMENT: REDEPLOY,
    Status.DEPLOYED: REACHED,
    Status.RELEASING: Wait(),
    Status.FAILED_RELEASING: failed("finish-release is turned off"),
    Status.DISK_ERASING: Wait(),
    Status.FAILED_DISK_ERASING: failed("no recipe answers Failed disk erasing"),
    Status.BROKEN: blocked("marked Broken, and not by maasflow"),
    Status.ENTERING_RESCUE_MODE: Wait(),
    Status.FAILED_ENTERING_RESCUE_MODE: blocked("Failed to enter rescue mode: somebody is working on it"),
    Status.RESCUE_MODE: blocked("Rescue mode: somebody is working on it"),
    Status.EXITING_RESCUE_MODE: Wait(),
    Status.FAILED_EXITING_RESCUE_MODE: blocked("Failed to exit rescue mode: somebody is working on it"),
    Status.MISSING: failed("no recipe answers Missing"),
    Status.RESERVED: failed("no recipe answers Reserved"),
    Status.RETIRED: failed("no recipe answers Retired"),
    Status.UNKNOWN: UNKNOWN,
}

#: `deploy`, where a disk has fio's tag and no fio is due. MAAS takes the write only in Ready.
FIO_TAGS_PHASE = COMMISSION_PHASE | DEPLOY_PHASE | {Status.READY: Act(UntagDisk("sda"))}

#: `deploy`, where the pillar has a serial and MAAS knows none. Whatever is under way, or left alone, stays so.
WRONG_SERIAL = failed("it has an unknown serial, expected XK2P01")
ACCEPT_PHASE = (
    COMMISSION_PHASE
    | DEPLOY_PHASE
    | dict.fromkeys((Status.READY, Status.ALLOCATED, Status.FAILED_DEPLOYMENT), WRONG_SERIAL)
)

#: `upgrade --all` with hooks drains only a running server, and treats any other as `deploy` does.
DRAIN_PHASE = COMMISSION_PHASE | DEPLOY_PHASE | {Status.READY: Act(Allocate()), Status.DEPLOYED: RunHook(Hook.GATE)}
#: `deploy --verify`, where MAAS says that the machine awaits that hook.
VERIFY_PHASE = DRAIN_PHASE | {Status.DEPLOYED: RunHook(Hook.VERIFY)}
#: `deploy`, where the pillar has a serial and no MAC, and MAAS knows no boot method.
AGAIN = Commission(scripts=ScriptChoice(tests=()), purpose="so that MAAS learns whether it boots by UEFI")
UEFI_PHASE = COMMISSION_PHASE | DEPLOY_PHASE | {Status.READY: Act(AGAIN)}
# With manual power and no MAC, it could not be created again.
UEFI_PHASE[Status.FAILED_COMMISSIONING] = Act(Commission(), Step.COMMISSION, RECIPES["recommission"])
#: `deploy`, where a test is for one disk, and so did not go with the commissioning.
TEST_PHASE = COMMISSION_PHASE | DEPLOY_PHASE | {Status.READY: Ask(Fact.TESTS)}

#: `release --delete`, once its loss is confirmed. Only a machine that is free and at rest is deleted.
DELETE_PHASE = RELEASE_PHASE | dict.fromkeys(
    (Status.NEW, Status.FAILED_COMMISSIONING, Status.FAILED_TESTING, Status.READY), Act(Delete(retires="abc123"))
)
#: `sync`, where the pillar has another zone. Only rescue mode stops it.
SYNC_PHASE = dict.fromkeys(Status, Act(Update(Settings(zone="east"), names_power=True))) | {
    status: decision for status, decision in RELEASE_PHASE.items() if "RESCUE" in status.name
}

TABLES = {
    "sync": SYNC_PHASE,
    "delete": DELETE_PHASE,
    "drain": DRAIN_PHASE,
    "verify": VERIFY_PHASE,
    "release": RELEASE_PHASE,
    "enrol": ENROL_PHASE,
    "fio-tags": FIO_TAGS_PHASE,
    "commission": COMMISSION_PHASE,
    "accept": ACCEPT_PHASE,
    "uefi": UEFI_PHASE,
    "test": TEST_PHASE,
    "configure": CONFIGURE_PHASE,
    "deploy": DEPLOY_PHASE,
}

#: What a confirmed reimage does that `deploy` does not.
REIMAGE_DIFFERENCES = {
    Status.ALLOCATED: Act(Release()),
    Status.DEPLOYING: Act(Release()),
    Status.FAILED_DEPLOYMENT: Act(Release()),
    Status.DEPLOYED: Act(Release()),
    Status.FAILED_RELEASING: Act(Release()),
    Status.FAILED_DISK_ERASING: Act(Release()),
    Status.BROKEN: Act(Release()),
    Status.RESERVED: Act(Release()),
    Status.ENTERING_RESCUE_MODE: blocked("Entering rescue mode: somebody is working on it"),
    Status.EXITING_RESCUE_MODE: blocked("Exiting rescue mode: somebody is working on it"),
}

#: What a wait for Ready with attempts does that `deploy` does not.
WAIT_DIFFERENCES = {
    Status.NEW: RECREATE,
    Status.READY: REACHED,
    Status.DEPLOYED: blocked("Deployed, so it may be in use"),
}


def test_every_phase_has_a_table_with_each_of_its_statuses():
    missing = {phase.name: set(phase.statuses or Status) - set(TABLES[phase.name]) for phase in PHASES}

    assert missing == {name: set() for name in TABLES}
    assert {status for phase in PHASES for status in phase.statuses} == set(Status)


@pytest.mark.parametrize(("status", "decision"), FIO_TAGS_PHASE.items())
def test_a_stale_fio_tag_is_removed_in_ready_and_changes_nothing_elsewhere(status, decision):
    storage = Storage((Device(1, "sda", 10**12, tags=(FIO_TAG,)),))

    assert decided(seen(status, storage=storage), DEPLOY) == decision


@pytest.mark.parametrize("status", DRAIN_PHASE)
def test_the_drain_phase(status):
    policy = replace(REIMAGE, upgrade=Upgrade(all=True), hooks=Hooks({Hook.GATE: "true"}))

    assert decided(seen(status), policy) == DRAIN_PHASE[status]


@pytest.mark.parametrize("status", VERIFY_PHASE)
def test_the_verify_phase(status):
    machine = seen(status, annotations=(("maasflow.awaits", "verify"),))

    assert decided(machine, replace(DEPLOY, hooks=Hooks({Hook.VERIFY: "true"}))) == VERIFY_PHASE[status]


@pytest.mark.parametrize("status", RELEASE_PHASE)
def test_the_release_phase(status):
    assert decided(seen(status), RELEASE) == RELEASE_PHASE[status]


@pytest.mark.parametrize("status", DELETE_PHASE)
def test_the_delete_phase(status):
    assert decided(seen(status), replace(RELEASE, release=replace(CONFIRMED, delete=True))) == DELETE_PHASE[status]


@pytest.mark.parametrize("status", SYNC_PHASE)
def test_the_sync_phase(status):
    policy, spec = Policy(mode=Mode.SYNC, sync=Sync(False)), replace(KVM01, zone="east", power=None)

    assert decided(seen(status), policy, spec=spec) == SYNC_PHASE[status]


@pytest.mark.parametrize("status", ENROL_PHASE)
def test_the_enrol_phase(status):
    assert decided(seen(status, hostname="otter"), DEPLOY) == ENROL_PHASE[status]


@pytest.mark.parametrize("status", COMMISSION_PHASE)
def test_the_commission_phase(status):
    assert decided(seen(status), DEPLOY) == COMMISSION_PHASE[status]


@pytest.mark.parametrize("status", ACCEPT_PHASE)
def test_the_accept_phase(status):
    assert decided(seen(status), DEPLOY, spec=replace(KVM01, serial="XK2P01")) == ACCEPT_PHASE[status]


@pytest.mark.parametrize("status", UEFI_PHASE)
def test_the_uefi_phase(status):
    spec = replace(KVM01, macs=(), pxe_macs=(), serial="XK2P01")

    assert decided(seen(status, hardware=Hardware(serial="XK2P01")), DEPLOY, spec=spec) == UEFI_PHASE[status]


@pytest.mark.parametrize("status", TEST_PHASE)
def test_the_test_phase(status):
    library = ScriptLibrary((Script("smartctl-validate", True, ("commissioning",), parameters={"storage": "storage"}),))
    policy = replace(DEPLOY, maas=replace(DEPLOY.maas, scripts=library))
    spec = replace(KVM01, scripts=ScriptChoice(parameters=(("storage", "sdb"),)))
    without_tests = {Status.NEW: Act(Commission(scripts=ScriptChoice(tests=())))}

    assert decided(seen(status), policy, spec=spec) == (TEST_PHASE | without_tests)[status]


@pytest.mark.parametrize("status", CONFIGURE_PHASE)
def test_the_configure_phase(status):
    assert decided(seen(status), DEPLOY, spec=replace(KVM01, zone="east")) == CONFIGURE_PHASE[status]


@pytest.mark.parametrize("status", DEPLOY_PHASE)
def test_the_deploy_phase(status):
    assert decided(seen(status), DEPLOY) == DEPLOY_PHASE[status]


@pytest.mark.parametrize("status", Status)
def test_a_reimage_releases_and_otherwise_decides_as_deploy_does(status):
    assert decided(seen(status), REIMAGE) == (COMMISSION_PHASE | DEPLOY_PHASE | REIMAGE_DIFFERENCES)[status]


@pytest.mark.parametrize("status", Status)
def test_a_wait_with_attempts_repairs_as_deploy_does(status):
    assert decided(seen(status), WAIT_AND_REPAIR) == (COMMISSION_PHASE | DEPLOY_PHASE | WAIT_DIFFERENCES)[status]


@pytest.mark.parametrize(
    ("policy", "now", "expected"),
    [
        (DEPLOY, 0, Act(Create(Settings("kvm01", "amd64/generic", Power("manual")), MACS))),
        (WAIT_AND_REPAIR, 59, Wait("not in MAAS", 60)),
        (WAIT_AND_REPAIR, 60, failed("MAAS has no such machine")),
        (RELEASE, 60, failed("MAAS has no such machine")),
    ],
)
def test_only_deploy_creates_a_machine_that_maas_lacks(policy, now, expected):
    assert decided(Observation(), policy, now=now) == expected


@pytest.mark.parametrize("status", Status)
def test_no_status_gets_a_write_from_a_wait_without_attempts(status):
    assert isinstance(decided(seen(status), WAIT), Wait | Done)


@pytest.mark.parametrize("status", Status)
def test_no_status_gets_a_write_that_is_locked_or_another_users(status):
    for policy in (WAIT_AND_REPAIR, DEPLOY, RELEASE, REIMAGE):
        for observed in (seen(status, locked=True), seen(status, owner="dbteam")):
            assert isinstance(decided(observed, policy), Wait | Done), (policy.mode, observed.machine)


@pytest.mark.parametrize("status", [status for status, step in RELEASE_PHASE.items() if step == Act(Release())])
@pytest.mark.parametrize("policy", [RELEASE, REIMAGE], ids=["release", "reimage"])
def test_no_status_is_released_without_confirmation(status, policy):
    unconfirmed = replace(policy, release=ReleaseRequest(Release()))

    assert decided(seen(status), unconfirmed) == blocked(f"{status.value}; releasing it was not confirmed")


@pytest.mark.parametrize(
    ("unread", "fact"),
    [(("log", "details", "claim"), Fact.LOG), (("details", "claim"), Fact.DETAILS), (("claim",), Fact.CLAIM)],
)
def test_the_facts_are_asked_for_before_a_recipe_and_the_claim_last(unread, fact):
    observed = replace(seen(Status.FAILED_DEPLOYMENT), **dict.fromkeys(unread))

    assert decided(observed, DEPLOY) == Ask(fact)


@pytest.mark.parametrize(
    ("claim", "now", "expected"),
    [
        (Claim.OURS, 0, Act(Deploy("jammy"))),
        (Claim.NONE, 59, Wait("", 60)),
        (Claim.NONE, 60, REDEPLOY),
        (Claim.OTHER, 60, blocked("Allocated, but held by another tool (its agent_name is not ours)")),
    ],
)
def test_an_allocated_machine_is_deployed_only_under_our_claim(claim, now, expected):
    assert decided(replace(seen(Status.ALLOCATED), claim=claim), DEPLOY, now=now) == expected


def test_a_recipe_under_way_goes_on_without_a_new_attempt():
    mark = MaasEvent(1, "abc123", EventType.MARKED_BROKEN, text="maasflow: redeploy")
    history = History(
        Budget.TO_DEPLOYED,
        attempts=(Attempt("redeploy", Budget.TO_DEPLOYED),),
        remaining_steps=(Step.MARK_FIXED,),
        next_step_statuses=frozenset({Status.BROKEN}),
    )

    assert decided(replace(seen(Status.BROKEN), log=(mark,)), DEPLOY, history) == Act(MarkFixed(), Step.MARK_FIXED)


@pytest.mark.parametrize(
    ("budget", "expected"),
    [(Budget.TO_READY, REDEPLOY), (Budget.TO_DEPLOYED, failed("2 of 2 attempts spent"))],
)
def test_attempts_count_only_against_their_own_budget(budget, expected):
    history = History(attempts=(Attempt("recommission", budget),) * 2)

    assert decided(seen(Status.FAILED_DEPLOYMENT), DEPLOY, history) == expected


@pytest.mark.parametrize(("status", "timeout"), [(Status.COMMISSIONING, 500), (Status.DEPLOYING, 900)])
def test_each_budget_has_its_own_timeout(status, timeout):
    policy = replace(DEPLOY, timeout=500, deploy_timeout=900)

    assert decided(seen(status), policy, now=timeout - 1) == Wait()
    assert decided(seen(status), policy, now=timeout).outcome is Outcome.TIMED_OUT
