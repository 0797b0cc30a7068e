"""How a box can stand when the night begins, and what is asked of it."""

from dataclasses import dataclass, field

from tests.harness import PASSWORD, box, held, mac
from tests.soak.troubles import Trouble

USER_DATA_TOKEN = "join-7c1e5b90d3"
SECRETS = (PASSWORD, USER_DATA_TOKEN)
KEPT = {"zone": "east", "pool": "gold", "domain": "example.com", "description": "row 7", "tags": ["gpu", "nvme"]}
DISKS = {"sda": "500G", "sdb": "500G"}


@dataclass(frozen=True)
class Command:
    """What the operator types. `goal` is None for `deploy`, and a status for `wait`."""

    goal: str | None = None
    attempts: int = 2
    left_out: int | None = None  # the number of a box that is not selected
    ignored: int | None = None
    rollout: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class Story:
    """One box. Where it is the night's first, it also sets the site, the first command and the first troubles."""

    status: str | None = None  # None: MAAS does not have it
    record: dict = field(default_factory=dict)
    known_as: str = "kvm"  # its name in MAAS, before the number
    definition: dict = field(default_factory=dict)  # None takes a key out
    hardware: dict = field(default_factory=dict)
    macs: str = "right"  # or "wrong"; "second": MAAS has only the pillar's second MAC; "shared": another has that
    arrives: bool = True  # given the budget, and left alone
    user: str = "admin"
    erases: bool = False
    command: Command = Command()
    troubles: tuple[Trouble, ...] = ()

    def pillar(self, number):
        """The definitions that this box adds to the pillar."""
        keys = box(number, user_data=f"#cloud-config\ntoken: {USER_DATA_TOKEN}\n") | self.definition
        if self.macs in ("second", "shared"):
            keys["interfaces"] = {"eth1": {"mac": mac(100 + number), "name": "eth1"}}
        others = {f"other{number}": {}} if self.known_as == "other" else {}
        return {f"kvm{number}": {key: value for key, value in keys.items() if value is not None}, **others}

    def machines(self, number):
        """What MAAS holds of it at the start."""
        if self.status is None:
            return {}
        record = held(number, self.status, **KEPT) | self.record
        if self.macs in ("wrong", "second"):
            record["mac"] = mac(100 + number)
        rival = {f"db{number}": held(100 + number, "Deployed")} if self.macs == "shared" else {}
        return {f"{self.known_as}{number}": record, **rival}

    def cost(self, hardware):
        """The most attempts that these faults can take, on the way to Ready or on the way from there."""
        faults = {stage: sum(e != "ok" for e in hardware.get(stage, ())) for stage in ("commission", "test", "deploy")}
        early = faults["commission"] + faults["test"]
        failed = self.status not in (None, "New", "Commissioning", "Ready")
        # A box that is past Ready meets its commissioning faults only under fio, on the second budget.
        if self.status in ("Ready", "Allocated", "Failed deployment", "Broken", "Releasing failed"):
            late, early = faults["deploy"] + failed + early, 0
        else:
            # An override passes over the faults that are left, and fio meets them.
            left = early if self.status == "Failed testing" else max(faults["test"] - 1, 0)
            late, early = faults["deploy"] + left, early + failed
        return max(early, late + 2 * hardware.get("encrypted_disks", False))


def stopped(status, **keys):
    """A box that a promise keeps from arriving."""
    return Story(status, arrives=False, **keys)


def recipes(table):
    return {"recovery": {"recipes": table}}


def met(*troubles):
    return tuple(Trouble(*trouble) for trouble in troubles)


FAILED, UNDEPLOYED = "Failed commissioning", "Failed deployment"
ENCRYPTED = {"encrypted_disks": True}
ONCE, NEVER = Command(attempts=1), Command(attempts=0)

STORIES = {
    "absent": Story(),
    "new": Story("New", definition={"tags": ["web"]}),
    "ready": Story("Ready", definition={"zone": "default", "tags": ["web"]}),
    "failed-commissioning": Story(FAILED, command=Command("Ready")),
    "failed-testing": Story("Failed testing", command=Command("Deployed", attempts=0)),
    "failed-deployment": Story(UNDEPLOYED, command=Command("Deployed")),
    "stuck-allocated": Story("Allocated"),
    "our-claim": Story("Allocated", {"agent_name": "maasflow"}),
    "our-mark": Story("Broken", {"comment": "maasflow: redeploy"}),
    "our-mark-no-budget": Story("Broken", {"comment": "maasflow: redeploy"}, command=NEVER),
    "encrypted": Story("Ready", hardware=ENCRYPTED),
    "encrypted-no-fio": stopped("Ready", hardware=ENCRYPTED, definition={"recovery": {"fio": "none"}}),
    "hopeless": stopped(FAILED, hardware={"commission": ["fail"]}, command=ONCE),
    "final-test": stopped("Failed testing", definition={"recovery": {"never_override": ["smart*"]}}),
    "final-test-unread": stopped(
        "Failed testing",
        definition={"recovery": {"never_override": ["smart*"]}},
        troubles=met(("unreadable", "results")),
    ),
    "finish-release": Story("Releasing failed", definition=recipes({"finish-release": True})),
    "hung": Story(
        "Ready", definition=recipes({"abort-hung": {"stuck_for": 20}}), hardware={"deploy": ["hang", "ok"]}
    ),
    # Bystanders.
    "deployed": Story("Deployed", command=Command("Ready")),
    "locked": stopped(UNDEPLOYED, record={"locked": True}),
    "rescue": stopped("Rescue mode"),
    "owned": stopped(FAILED, record={"owner": "dbteam"}),
    "other-tool": stopped(UNDEPLOYED, record={"agent_name": "terraform"}),
    "other-tools-claim": stopped("Allocated", record={"agent_name": "juju"}),
    "marked-broken": stopped("Broken", record={"comment": "bad DIMM"}),
    "tested-in-service": stopped("Failed testing", record={"osystem": "ubuntu"}),
    "repaired": stopped("Ready", record={"held_data": True}),
    "only-watched": Story("New", command=Command("Ready", attempts=0)),
    "left-out": Story(FAILED, command=Command(left_out=1)),
    "ignored": Story(FAILED, command=Command(ignored=1)),
    # Where a recipe would destroy too much, or could not be finished.
    "bond": Story(FAILED, {"bond": True}),
    "raid": Story(FAILED, {"raid": True}),
    "no-power": Story(FAILED, definition={"power_parameters": None}),
    "no-mac": Story(FAILED, definition={"pxe_interface_mac": None}),
    "vm-uncommissioned": Story(FAILED, {"pod": "vmhost"}),
    "vm-undeployed": stopped(UNDEPLOYED, record={"pod": "vmhost"}),
    "vm-ownerless": stopped(UNDEPLOYED, record={"pod": "vmhost", "owner": None}),
    "ownerless": Story(UNDEPLOYED, {"owner": None}),
    "ownerless-erasing": Story(UNDEPLOYED, {"owner": None}, erases=True),
    "no-admin": stopped(UNDEPLOYED, record={"owner": "ops"}, user="ops"),
    "no-admin-absent": stopped(None, user="ops"),
    "failed-release": stopped(
        "Releasing failed",
        definition=recipes({"set-aside": {"status": "Releasing failed", "steps": ["mark_broken", "mark_fixed"]}}),
        erases=True,
    ),
    # Which box is it?
    "wrong-mac": stopped("Ready", macs="wrong"),
    "shared-mac": stopped("New", macs="shared"),
    "enlisting": Story("Commissioning", {"enlisting": True}, known_as="otter"),
    "enlisted": Story("New", known_as="otter"),
    "mac-in-use": stopped("Allocated", known_as="db"),
    "mac-of-a-colleague": stopped(FAILED, known_as="db", record={"owner": "dbteam"}),
    "mac-of-the-ignored": stopped("Ready", known_as="spare"),
    "mac-of-a-neighbour": stopped("Ready", known_as="other"),
    "second-mac-only": stopped("Ready", known_as="otter", macs="second"),
    # Narrow moments, which chance alone finds too seldom for a short run.
    "renamed-under-us": Story(troubles=met(("rename", "read", 8))),
    "taken-before-delete": Story(FAILED, {"owner": None}, troubles=met(("commission", "results"))),
    "taken-before-fio": Story("Ready", hardware=ENCRYPTED, troubles=met(("claim", "after mark_fixed", 2))),
    "taken-between-marks": Story(UNDEPLOYED, troubles=met(("rename", "after mark_broken"))),
    "taken-after-a-tag": Story("New", definition={"tags": ["web"]}, troubles=met(("commission", "after update_nodes"))),
    "taken-before-claim": Story("Ready", troubles=met(("claim-by-tool", "allocate"))),
    "broken-again": Story("Broken", {"comment": "maasflow: redeploy"}, troubles=met(("broken-by-maas", "allocate"))),
    "tag-lost": Story(FAILED, troubles=met(("outage", "update_nodes"))),
    "create-lost": Story(troubles=met(("lost", "create"))),
    "deploy-lost": Story("Ready", hardware={"deploy": ["stay-allocated"]}, arrives=False, command=NEVER,
                         troubles=met(("stall", "deploy"))),
    "killed-after-delete": Story(FAILED, troubles=met(("kill-after", "delete"))),
    "killed-with-budget-spent": stopped(
        FAILED, hardware={"commission": ["fail"]}, command=ONCE, troubles=met(("kill-after", "create"))
    ),
    "killed-while-broken": Story(UNDEPLOYED, command=ONCE, troubles=met(("kill-after", "mark_broken"))),
}  # fmt: skip
