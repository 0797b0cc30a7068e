"""The states in which a machine can start a history, each with its first command."""

from dataclasses import dataclass, field

from tests.harness import PASSWORD, definition, held, mac
from tests.soak.commands import Command
from tests.soak.faults import Fault
from tests.soak.hooks import HOOKS
from tests.soak.steps import EDITS, USER_DATA_TOKEN, Edit, LoseJournal, Prune, Resume, Run, Sleep, Somebody

SECRETS = (PASSWORD, USER_DATA_TOKEN)
KEPT = {"zone": "east", "pool": "gold", "domain": "example.com", "description": "row 7", "tags": ["gpu", "nvme"]}
DISKS = {"sda": "500G", "sdb": "500G"}


@dataclass(frozen=True)
class Scenario:
    """One machine. A history's first scenario also sets the site, the first command and the first faults."""

    status: str | None = None  # None: MAAS does not have it
    record: dict = field(default_factory=dict)
    known_as: str = "kvm"  # its name in MAAS, before the number
    definition: dict = field(default_factory=dict)  # None takes a key out
    hardware: dict = field(default_factory=dict)
    # Or "wrong". "mistyped": wrong, and a machine with data has the pillar's. "second": MAAS has only the pillar's
    # second MAC. "shared": another machine has that.
    macs: str = "right"
    reaches_goal: bool = True  # given the budget, and left alone
    user: str = "admin"
    erases: bool = False
    command: Command = field(default_factory=Command)
    faults: tuple[Fault, ...] = ()
    edits: tuple[str, ...] = ()  # made to its definition from the start
    version: str | None = None  # None: any
    neighbours: tuple[str, ...] = ()  # the scenarios of the rest of its rack
    before: tuple = ()  # steps before the first command
    rival: Run | None = None  # runs at the same time as the first command
    then: tuple = ()  # steps between the first command and its resumption

    def pillar(self, number):
        """The definitions that this machine adds to the pillar."""
        keys = definition(number, user_data=f"#cloud-config\ntoken: {USER_DATA_TOKEN}\n") | self.definition
        keys["role"] = f"role-kvm{number}"
        for edit in self.edits:
            keys |= EDITS[edit](number)
        if "serial" in keys:
            keys["serial"] += str(number)
        if self.macs in ("second", "shared"):
            keys["interfaces"] = {"eth1": {"mac": mac(100 + number), "name": "eth1"}}
        others = {f"other{number}": {}} if self.known_as == "other" else {}
        return {f"kvm{number}": {key: value for key, value in keys.items() if value is not None}, **others}

    def machines(self, number):
        """What MAAS holds of it at the start."""
        if self.status is None:
            return {}
        record = held(number, self.status, **KEPT) | self.record
        if self.macs in ("wrong", "mistyped", "second"):
            record["mac"] = mac(100 + number)
        rival = {f"db{number}": held(100 + number, "Deployed")} if self.macs == "shared" else {}
        if self.macs == "mistyped":
            rival = {f"db{number}": held(number, "Ready", held_data=True)}
        return {f"{self.known_as}{number}": record, **rival}

    def servers(self, number, faults):
        """Its hardware, with these faults."""
        if "serial" not in self.hardware:
            return {f"kvm{number}": faults | self.hardware}
        serial = {"serial": f"{self.hardware['serial']}{number}"}
        return {f"{self.known_as}{number}": serial, f"kvm{number}": faults | self.hardware | serial}

    def cost(self, hardware):
        """The most attempts that these faults can take, on the way to Ready or on the way from there."""
        faults = {stage: sum(e != "ok" for e in hardware.get(stage, ())) for stage in ("commission", "test", "deploy")}
        early = faults["commission"] + faults["test"]
        failed = self.status not in (None, "New", "Commissioning", "Ready")
        # A machine that is past Ready meets its commissioning faults only under fio, on the second budget.
        if self.status in ("Ready", "Allocated", "Failed deployment", "Broken", "Releasing failed", "Deployed"):
            late, early = faults["deploy"] + failed + early, 0
        else:
            # An override passes over the faults that are left, and fio meets them.
            left = early if self.status == "Failed testing" else max(faults["test"] - 1, 0)
            late, early = faults["deploy"] + left, early + failed
        return max(early, late + 2 * hardware.get("encrypted_disks", False))


def stopped(status, **keys):
    """A machine that a promise keeps from reaching the goal."""
    return Scenario(status, reaches_goal=False, **keys)


def recipes(table):
    return {"recovery": {"recipes": table}}


def injected(*faults):
    return tuple(Fault(*fault) for fault in faults)


FAILED, UNDEPLOYED = "Failed commissioning", "Failed deployment"
ENCRYPTED = {"encrypted_disks": True}
ONE_DISK = {"disks": {"sda": "500G"}}  # so that deleting the record loses no choice of boot disk
ONCE, NEVER = Command(attempts=1), Command(attempts=0)
RELEASE, ERASE = Command("release", attempts=0), Command("release", attempts=0, erase=True)
REIMAGE, ERASE_AND_REIMAGE = Command("reimage"), Command("reimage", erase=True)

NO_MIRROR = {"deploy": ["mirror"]}
DEAD_BMC = {"release": ["bmc-dead", "ok"]}


def limited(verb, attempts=0, **rollout):
    return Command(verb, attempts, rollout=tuple(rollout.items()))


def upgrade(verb="upgrade", attempts=1, hooks=HOOKS, **rollout):
    return Command(verb, attempts, rollout=tuple(rollout.items()), hooks=hooks)


def outdated(zone="east", **keys):
    """A running server whose pillar has a newer image."""
    return Scenario("Deployed", JAMMY | {"zone": zone}, **{"edits": ("noble",), "command": UPGRADE, **keys})


UPGRADE, ONE_MORE, JAMMY = upgrade(), ("upgrade",), {"distro_series": "jammy"}
SYNC, RETIRE = Command("sync", attempts=0), Command("retire", attempts=0)
SERIAL, OTHER_SERIAL, MORE_CPUS = {"serial": "XK2P"}, {"serial": "ZZ9Q"}, ("more-cpus",)
BY_SERIAL = SERIAL | {"pxe_interface_mac": None}
BURN_IN = {"testing_scripts": ["badblocks-destructive"]}

SCENARIOS = {
    "absent": Scenario(),
    "new": Scenario("New", definition={"tags": ["web"]}),
    "ready": Scenario("Ready", definition={"zone": "default", "tags": ["web"]}),
    "failed-commissioning": Scenario(FAILED, command=Command("wait-ready")),
    "failed-testing": Scenario("Failed testing", command=Command("wait-deployed", attempts=0)),
    "failed-deployment": Scenario(UNDEPLOYED, command=Command("wait-deployed")),
    "stuck-allocated": Scenario("Allocated"),
    "our-claim": Scenario("Allocated", {"agent_name": "maasflow"}),
    "our-mark": Scenario("Broken", {"comment": "maasflow: redeploy"}),
    "our-mark-no-budget": Scenario("Broken", {"comment": "maasflow: redeploy"}, command=NEVER),
    "encrypted": Scenario("Ready", hardware=ENCRYPTED),
    "encrypted-no-fio": stopped("Ready", hardware=ENCRYPTED, definition={"recovery": {"fio": "none"}}),
    "hopeless": stopped(FAILED, hardware={"commission": ["fail"]}, command=ONCE),
    "final-test": stopped("Failed testing", definition={"recovery": {"never_override": ["smart*"]}}),
    "final-test-unread": stopped(
        "Failed testing",
        definition={"recovery": {"never_override": ["smart*"]}},
        faults=injected(("unreadable", "results")),
    ),
    "finish-release": Scenario("Releasing failed", definition=recipes({"finish-release": True})),
    "hung": Scenario(
        "Ready", definition=recipes({"abort-hung": {"stuck_for": 20}}), hardware={"deploy": ["hang", "ok"]}
    ),
    # Protected machines.
    "deployed": Scenario("Deployed", command=Command("wait-ready")),
    "locked": stopped(UNDEPLOYED, record={"locked": True}),
    "rescue": stopped("Rescue mode"),
    "owned": stopped(FAILED, record={"owner": "dbteam"}),
    "other-tool": stopped(UNDEPLOYED, record={"agent_name": "terraform"}),
    "other-tools-claim": stopped("Allocated", record={"agent_name": "juju"}),
    "marked-broken": stopped("Broken", record={"comment": "bad DIMM"}),
    "tested-in-service": stopped("Failed testing", record={"osystem": "ubuntu"}),
    "repaired": stopped("Ready", record={"held_data": True}),
    "only-watched": Scenario("New", command=Command("wait-ready", attempts=0)),
    "left-out": Scenario(FAILED, command=Command(left_out=1), neighbours=("ready",)),
    "ignored": Scenario(FAILED, command=Command(ignored=1), neighbours=("ready",)),
    # Where a recipe would destroy too much, or could not be finished.
    "bond": Scenario(FAILED, {"bond": True}),
    "raid": Scenario(FAILED, {"raid": True}),
    "no-power": Scenario(FAILED, definition={"power_parameters": None}),
    "no-mac": Scenario(FAILED, definition={"pxe_interface_mac": None}),
    "vm-uncommissioned": Scenario(FAILED, {"pod": "vmhost"}),
    "vm-undeployed": stopped(UNDEPLOYED, record={"pod": "vmhost"}),
    "vm-ownerless": stopped(UNDEPLOYED, record={"pod": "vmhost", "owner": None}),
    "ownerless": Scenario(UNDEPLOYED, {"owner": None}),
    "ownerless-erasing": Scenario(UNDEPLOYED, {"owner": None}, erases=True),
    "no-admin": stopped(UNDEPLOYED, record={"owner": "ops"}, user="ops"),
    "no-admin-absent": stopped(None, user="ops"),
    "failed-release": stopped(
        "Releasing failed",
        definition=recipes({"set-aside": {"status": "Releasing failed", "steps": ["mark_broken", "mark_fixed"]}}),
        erases=True,
    ),
    # Which machine is it?
    "wrong-mac": stopped("Ready", macs="wrong"),
    "wrong-serial": stopped("Ready", definition={"serial": "XK2P", "testing_scripts": ["fio"]}),
    "shared-mac": stopped("New", macs="shared"),
    "enlisting": Scenario("Commissioning", {"enlisting": True}, known_as="otter"),
    "enlisted": Scenario("New", known_as="otter"),
    "mac-in-use": stopped("Allocated", known_as="db"),
    "mac-of-a-colleague": stopped(FAILED, known_as="db", record={"owner": "dbteam"}),
    "mac-of-the-ignored": stopped("Ready", known_as="spare"),
    "mac-of-a-neighbour": stopped("Ready", known_as="other"),
    "second-mac-only": stopped("Ready", known_as="otter", macs="second"),
    # Races, which chance alone finds too seldom for a short run.
    "renamed-under-us": Scenario(faults=injected(("rename", "after create"))),
    "taken-before-delete": Scenario(FAILED, {"owner": None}, faults=injected(("commission", "results"))),
    "taken-before-fio": Scenario("Ready", hardware=ENCRYPTED, faults=injected(("claim", "after mark_fixed", 2))),
    "taken-between-marks": Scenario(UNDEPLOYED, faults=injected(("rename", "after mark_broken"))),
    "taken-after-a-tag": Scenario(
        "New", definition={"tags": ["web"]}, faults=injected(("commission", "after update_nodes"))
    ),
    "taken-before-claim": Scenario("Ready", faults=injected(("claim-by-tool", "allocate"))),
    "broken-again": Scenario(
        "Broken", {"comment": "maasflow: redeploy"}, faults=injected(("broken-by-maas", "allocate"))
    ),
    "locked-before-verify": Scenario(
        "Ready", command=Command(hooks=("verify",)), faults=injected(("lock", "after deploy"))
    ),
    "tag-lost": Scenario(FAILED, faults=injected(("outage", "update_nodes"))),
    "create-lost": Scenario(faults=injected(("lost", "create"))),
    "deploy-lost": Scenario("Ready", hardware={"deploy": ["stay-allocated"]}, reaches_goal=False, command=NEVER,
                         faults=injected(("stall", "deploy"))),
    "killed-after-delete": Scenario(FAILED, faults=injected(("kill-after", "delete"))),
    "killed-with-budget-spent": stopped(
        FAILED, hardware={"commission": ["fail"]}, command=ONCE, faults=injected(("kill-after", "create"))
    ),
    "killed-while-broken": Scenario(UNDEPLOYED, command=ONCE, faults=injected(("kill-after", "mark_broken"))),
    # Release and reimage.
    "release": Scenario("Deployed", command=RELEASE),
    "erase-ready": Scenario("Ready", command=ERASE),
    "erase-failed": stopped(
        "Deployed", hardware={"release": ["fail", "ok"]}, command=ERASE,
        faults=(Fault("release", "after release", delay=20),),
    ),
    "erase-unsent": Scenario(
        "Deployed", command=ERASE, faults=injected(("outage", "release"), ("release", "after release"))
    ),
    "reimage": Scenario("Deployed", command=ERASE_AND_REIMAGE),
    "reimage-killed": Scenario("Deployed", command=REIMAGE, faults=injected(("kill-after", "deploy"))),
    "reimage-repaired": stopped("Ready", record={"held_data": True}, command=REIMAGE),
    "reimage-owned": stopped("Deployed", record={"owner": "dbteam"}, command=REIMAGE),
    "reimage-other-tool": stopped("Deployed", record={"agent_name": "terraform"}, command=REIMAGE),
    "reimage-not-listed": stopped(
        "Deployed", record={"locked": True}, command=REIMAGE, faults=injected(("unlock", "after confirm")),
        neighbours=("reimage",),
    ),
    "reimage-in-new-use": Scenario("Allocated", command=REIMAGE, faults=injected(("deploy", "after confirm"))),
    "reimage-marked-broken": Scenario("Deployed", command=REIMAGE, faults=injected(("mark_broken", "after confirm"))),
    "reimage-no-image": stopped("Deployed", definition={"distro_series": "nobel"}, command=REIMAGE),
    "reimage-no-disk": stopped(
        "Deployed", definition={"disk_layout": {"type": "flat", "bootable_device": "sdz"}}, command=REIMAGE
    ),
    "reimage-final-test": stopped(
        "Failed testing", record={"osystem": "ubuntu"}, definition={"recovery": {"never_override": ["smart*"]}},
        command=REIMAGE,
    ),
    "reimage-new-board": stopped("Deployed", macs="wrong", hardware=ONE_DISK, command=REIMAGE),
    "reimage-mistyped-mac": stopped("Deployed", macs="mistyped", hardware=ONE_DISK, command=REIMAGE),
    "release-wrong-mac": stopped("Deployed", macs="wrong", hardware=ONE_DISK, command=RELEASE),
    "reimage-no-zone": stopped("Deployed", edits=("no-zone",), command=REIMAGE),
    "reimage-taken": Scenario("Deployed", command=REIMAGE, faults=(Fault("deploy-alike", "allocate"),)),
    "erase-twice-at-once": Scenario("Deployed", command=ERASE, rival=Run(RELEASE, host="other")),
    "reimage-twice-at-once": Scenario("Deployed", command=ERASE_AND_REIMAGE, rival=Run(REIMAGE, host="other")),
    "deploy-twice-on-one-host": Scenario(UNDEPLOYED, rival=Run(Command(), after=1)),
    # What only the record knows.
    "no-bmc-password": Scenario(FAILED, edits=("no-bmc-password",)),
    "arm": stopped("Deployed", record={"architecture": "arm64/generic"}, macs="wrong", hardware=ONE_DISK,
                   command=REIMAGE),
    "boot-disk-moved": stopped(
        "Ready", macs="wrong", command=REIMAGE, before=(Somebody("move-boot-disk"),)
    ),
    "bmc-login-in-maas": Scenario(FAILED, edits=("bmc-login-in-maas",)),
    "in-memory": stopped(
        "Ready", hardware={"deploy": ["fail"]}, before=(Somebody("deploy-to-memory"), Sleep(60)),
        definition={"recovery": {"fio_when": "always"}}, command=Command(attempts=3),
    ),
    "no-zone": stopped(FAILED, edits=("no-zone",)),
    # Network and storage.
    "configured": Scenario("New", edits=("address", "lvm")),
    "second-disk": Scenario("Ready", edits=("second-disk",), hardware=ENCRYPTED),
    "reimage-configured": Scenario("Deployed", edits=("address", "lvm"), command=REIMAGE),
    "taken-while-configured": Scenario("Ready", edits=("address", "lvm"), faults=injected(("claim", "after write"))),
    "deployed-by-another": Scenario("Ready", faults=injected(("deploy-alike", "allocate"))),
    "deployed-on-our-claim": Scenario("Ready", faults=(Fault("deploy-alike", "allocate", pause=30),)),
    # The pillar changes between a crash and its resumption.
    "fio-turned-off": stopped(
        "Ready", hardware=ENCRYPTED, faults=injected(("ctrl-c-after", "mark_broken", 2)), then=(Edit("no-fio-recipe"),)
    ),
    "layout-changed": stopped(
        "Deployed", command=REIMAGE, faults=injected(("kill-after", "deploy")), then=(Edit("lvm"),)
    ),
    # Pauses, and a history that cannot be read.
    "paused-in-journal": Scenario(FAILED, faults=(Fault("commission", "journal", pause=30),)),
    "paused-before-release": Scenario("Deployed", command=ERASE, faults=(Fault("mark_broken", "journal", pause=30),)),
    "paused-past-timeout": Scenario(FAILED, command=Command("wait-ready"),
                                    faults=(Fault("pause", "delete", pause=2000),)),
    "pruned": stopped(
        "Broken", record={"held_data": True}, before=(Prune(), Somebody("commission"), Sleep(60))
    ),
    # MAAS's own slips, and BMCs.
    "undone": Scenario("Ready", hardware={"stale_save": ["Allocated"]}, command=NEVER),
    "undone-repair": Scenario(UNDEPLOYED, hardware={"stale_save": ["Broken"]}, command=ONCE),
    "undone-past-timeout": stopped(
        UNDEPLOYED, hardware={"stale_save": ["Broken"]}, command=ONCE, faults=(Fault("pause", "allocate", pause=2000),)
    ),
    "bmc-dead": stopped("Deployed", hardware={"release": ["bmc-dead"]}, command=REIMAGE),
    "bmc-dead-reply-lost": Scenario(
        UNDEPLOYED, hardware=DEAD_BMC, version="3.7", faults=injected(("cut-short", "mark_broken")), reaches_goal=False
    ),
    # A fault of the site, and the limits on its harm.
    "no-mirror": stopped("Ready", hardware=NO_MIRROR, command=Command(attempts=3)),
    "in-service-no-mirror": stopped(
        "Deployed", hardware=NO_MIRROR, command=limited("reimage", max_in_flight=1),
        neighbours=("in-service-no-mirror",) * 2,
    ),
    "one-at-a-time": Scenario("Deployed", command=limited("reimage", max_in_flight=1), neighbours=("reimage",)),
    "canary-fails": stopped("Ready", hardware=NO_MIRROR, command=limited("deploy", canary=1), neighbours=("ready",)),
    "too-many-failures": stopped(
        "Ready", hardware=NO_MIRROR, command=limited("deploy", max_in_flight=2, max_failures=1),
        neighbours=("new", "new", "new"),
    ),
    "slow-bmc": Scenario("Deployed", hardware={"seconds": {"power": 8}}, command=REIMAGE),
    "failure-while-others-queue": stopped(
        "Deployed", hardware={"release": ["fail"]}, version="3.7", command=limited("reimage", max_failures=1),
        neighbours=("slow-bmc",) * 9,
    ),
    "site-fault": stopped(FAILED, hardware={"commission": ["fail"]}, command=ONCE, neighbours=("hopeless",) * 4),
    "failed-no-mirror": stopped(UNDEPLOYED, hardware=NO_MIRROR, command=NEVER),
    "site-fault-in-reimage": stopped(
        UNDEPLOYED, hardware=NO_MIRROR, command=limited("reimage"),
        neighbours=(*("failed-no-mirror",) * 4, "reimage"),
    ),
    # A new rack: hardware checks, chosen tests, no MAC, spares and selectors.
    "too-few-cpus": stopped("New", edits=MORE_CPUS, command=Command("until-ready")),
    "too-few-cpus-failed": stopped(UNDEPLOYED, edits=MORE_CPUS),
    "too-few-cpus-in-service": stopped("Deployed", edits=MORE_CPUS, command=REIMAGE),
    "burn-in": Scenario(definition=SERIAL | BURN_IN, hardware=SERIAL),
    "burn-in-wrong-serial": stopped(None, definition=BY_SERIAL | BURN_IN, hardware=OTHER_SERIAL),
    "named-test-fails": stopped("New", definition={"testing_scripts": ["memtester"]}, hardware={"test": ["fail"]}),
    "by-serial": Scenario(definition=BY_SERIAL, hardware=SERIAL | {"commission": ["fail", "ok"]}),
    "by-serial-enlisted": Scenario("Ready", known_as="otter", definition=BY_SERIAL, hardware=SERIAL),
    "by-serial-other-server": stopped("Ready", known_as="otter", definition=BY_SERIAL, hardware=OTHER_SERIAL),
    "by-serial-bmc-in-use": stopped("Deployed", known_as="db", definition=BY_SERIAL),
    "spare": Scenario("New", definition={"goal": "ready"}, edits=("lvm",)),
    "other-role": Scenario(FAILED, command=Command(left_out=1, by_role=True), neighbours=("ready",)),
    # Upgrades.
    "upgrade": outdated(neighbours=ONE_MORE),
    "upgrade-current": Scenario("Deployed", JAMMY, command=UPGRADE, neighbours=ONE_MORE),
    "upgrade-other-zone": outdated("default", command=upgrade(hooks=())),
    "upgrade-by-zone": outdated(
        command=upgrade(max_unavailable=2, one_at_a_time="zone"), neighbours=("upgrade-other-zone", "upgrade")
    ),
    "upgrade-no-mirror": outdated(hardware=NO_MIRROR, reaches_goal=False, command=upgrade(attempts=0),
                                  neighbours=ONE_MORE),
    "upgrade-one-is-down": outdated(neighbours=("marked-broken",)),
    "upgrade-all-killed": Scenario(
        "Deployed", JAMMY, command=upgrade("upgrade-all"), faults=injected(("kill-after", "verify"))
    ),
    "upgrade-gate-fails": outdated(faults=injected(("hook-keeps-failing", "gate"))),
    "upgrade-drain-hangs": outdated(faults=injected(("hook-hangs", "drain")), neighbours=ONE_MORE),
    "upgrade-drain-killed": outdated(faults=injected(("kill-after", "drain")), then=(Edit("jammy"),)),
    "upgrade-locked-in-drain": outdated(faults=injected(("lock", "drain"))),
    "upgrade-verify-fails": outdated(faults=injected(("hook-keeps-failing", "verify")), neighbours=ONE_MORE),
    "upgrade-from-another-host": outdated(
        faults=injected(("kill-before", "verify")), then=(LoseJournal(),), neighbours=ONE_MORE
    ),
    "upgrade-drained-elsewhere": outdated(
        faults=injected(("kill-after", "drain")), then=(LoseJournal(), Edit("jammy")), neighbours=ONE_MORE
    ),
    "upgrade-after-restore": outdated(
        faults=injected(("kill-after", "restore")), then=(LoseJournal(), Edit("user-data"), Resume())
    ),
    # Settings, and retiring a machine.
    "sync": Scenario("Deployed", edits=("settings",), command=SYNC),
    "sync-login": Scenario("Deployed", command=Command("sync", attempts=0, credentials=True),
                           faults=injected(("500", "update"))),
    "sync-locked": stopped("Deployed", record={"locked": True}, edits=("settings",), command=SYNC),
    "sync-other-tool": stopped("Deployed", record={"agent_name": "terraform"}, edits=("settings",), command=SYNC),
    "sync-wrong-mac": stopped("Ready", macs="wrong", edits=("settings",), command=SYNC),
    "retire": Scenario("Deployed", command=Command("retire", attempts=0, erase=True)),
    "retire-taken": Scenario("Ready", command=RETIRE, faults=injected(("claim", "after confirm"))),
    "retire-vm": Scenario("Ready", {"pod": "vmhost"}, command=RETIRE),
    "retire-unerased": Scenario(FAILED, command=Command("retire", attempts=0, erase=True)),
}  # fmt: skip
