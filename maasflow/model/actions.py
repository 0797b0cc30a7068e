"""The writes to a machine, each with its traits. They are data: `plan` shows them, and `deploy` sends them."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, ClassVar

from maasflow.model.scripts import ScriptChoice
from maasflow.model.secret import Secret
from maasflow.model.status import RECOVERABLE, RUNNING, UNCOMMISSIONED, UNDEPLOYED, Status

if TYPE_CHECKING:
    from maasflow.model.observed import Features
    from maasflow.model.spec import Power

#: The longest that MAAS holds a write for the BMC: three tries of five minutes, and the pauses between them.
BMC_TIMEOUT = 930.0

#: In these sets, None stands for a machine that MAAS does not have.
Statuses = frozenset[Status | None]

IN_MEMORY, HARDWARE_SYNC = "ephemeral_deploy", "enable_hw_sync"
#: The switches of a deployment that a machine's record shows, under the same names.
DEPLOY_OPTIONS = (IN_MEMORY, HARDWARE_SYNC, "enable_kernel_crash_dump")

_MAAS_CHOOSES = ScriptChoice()


class Step(str, Enum):
    """A write that a recipe may use. The value is the name of its action."""

    DELETE = "delete"
    CREATE = "create"
    COMMISSION = "commission"
    FIO = "fio"
    OVERRIDE_TESTING = "override-testing"
    MARK_BROKEN = "mark-broken"
    MARK_FIXED = "mark-fixed"
    RELEASE = "release"
    ABORT = "abort"

    @property
    def action(self) -> type[Action]:
        """The action that this step sends."""
        return MACHINE_ACTIONS[self.value]


@dataclass(frozen=True)
class WriteRecord:
    """What History keeps of a write. It has no secret, and no text that was written for people."""

    action: str  # the action's name
    value: str = ""  # tells it from other writes of that action: a tag, an image or a digest
    options: frozenset[str] = frozenset()  # a release's erase options, or "power" for an update that has those settings

    def is_a(self, *kinds: type[Action]) -> bool:
        """True if it is a write of one of these actions."""
        return any(self.action == kind.name for kind in kinds)

    @property
    def kind(self) -> type[Action]:
        """The class that has its traits. Network and storage changes have the default ones."""
        return MACHINE_ACTIONS.get(self.action, Action)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Action:
    """One write to MAAS. Its safety rules are in `decide/steps.py`, and it is refused if it has none."""

    name: ClassVar[str]
    #: True if it can lose data or settings.
    destructive: ClassVar[bool] = True
    #: The statuses in which MAAS accepts it as a recipe's step.
    accepted_in: ClassVar[Statuses] = frozenset()
    #: The statuses in which the machine comes to rest afterwards, if all goes well. Empty if it changes no status.
    ends_in: ClassVar[Statuses] = frozenset()
    #: For a write that starts a try: the status in which MAAS works on it.
    runs_in: ClassVar[Status | None] = None
    #: The status in which MAAS leaves the machine if it cannot switch it on.
    stalls_in: ClassVar[Status | None] = None
    #: The statuses that it shows at once, and that MAAS takes back if the BMC then does not answer.
    provisional_in: ClassVar[frozenset[Status]] = frozenset()
    #: True if MAAS itself refuses it once the machine has changed, so that it needs no read first.
    atomic: ClassVar[bool] = False
    #: True if the breaker holds back the recipes that contain it.
    drastic: ClassVar[bool] = False

    @property
    def summary(self) -> str:
        """A few words for people, with no secret in them."""
        return self.name.replace("-", " ")

    @property
    def loses_data(self) -> bool:
        """True if it is destructive, or runs a script that is."""
        return self.destructive

    @property
    def record(self) -> WriteRecord:
        """How History knows this write."""
        return WriteRecord(self.name)

    @classmethod
    def waits_for_bmc(cls, features: Features) -> bool:
        """True if this MAAS holds its reply, and one of its request slots, until the BMC has answered."""
        return features.replies_after_power and bool(cls.provisional_in)

    @classmethod
    def status_after(cls, status: Status | None, has_os: bool = False) -> Status | None:
        """Where a machine in this status comes to rest after the write, if all goes well."""
        return next(iter(cls.ends_in), status)


@dataclass(frozen=True)
class Settings:
    """Fields of a machine's record. None leaves a field as it is, or to MAAS's default."""

    hostname: str | None = None
    architecture: str | None = None
    power: Power | None = None
    zone: str | None = None
    pool: str | None = None
    domain: str | None = None
    description: str | None = None
    min_hwe_kernel: str | None = None

    @property
    def plain(self) -> dict[str, str]:
        """The fields that are set, without the power settings."""
        return {key: value for key, value in vars(self).items() if isinstance(value, str)}


@dataclass(frozen=True)
class Create(Action):
    """Add the machine; MAAS commissions it at once."""

    name = "create"
    destructive = False
    accepted_in = frozenset({None})
    ends_in = frozenset({Status.READY})
    stalls_in = Status.NEW
    provisional_in = frozenset({Status.COMMISSIONING})
    atomic = True

    settings: Settings
    macs: tuple[str, ...]
    skip_bmc_config: bool = False
    scripts: ScriptChoice = field(default=_MAAS_CHOOSES, kw_only=True)

    @property
    def summary(self) -> str:
        how = f"with {', '.join(self.macs)}" if self.macs else "from its BMC's address"
        return f"create {how} and commission{self.scripts.summary}"

    @property
    def loses_data(self) -> bool:
        return bool(self.scripts.destructive)


@dataclass(frozen=True)
class Update(Action):
    """Change fields of the record."""

    name = "update"
    destructive = False

    settings: Settings
    names_power: bool = False  # it has only the power parameters that differ, so its summary names them

    @property
    def summary(self) -> str:
        changed = {key: value for key, value in vars(self.settings).items() if value is not None}
        power = "power settings"
        if self.names_power and self.settings.power:
            power += f" ({', '.join((self.settings.power.type, *self.settings.power.parameters))})"
        return "set " + ", ".join(power if key == "power" else f"{key} {changed[key]}" for key in changed)

    @property
    def record(self) -> WriteRecord:
        return WriteRecord(self.name, _digest(self.settings.plain), frozenset({"power"} if self.settings.power else ()))


@dataclass(frozen=True)
class AddTag(Action):
    """Put a tag on the machine, and make the tag first if MAAS lacks it. A tag that MAAS computes is left to it."""

    name = "tag"
    destructive = False

    tag: str

    @property
    def summary(self) -> str:
        return f"add tag {self.tag}"

    @property
    def record(self) -> WriteRecord:
        return WriteRecord(self.name, self.tag)


@dataclass(frozen=True)
class Delete(Action):
    """Remove the machine, with its settings, events and results."""

    name = "delete"
    accepted_in = RECOVERABLE | {Status.READY, Status.BROKEN}
    ends_in = frozenset({None})
    drastic = True

    retires: str = ""  # for `release --delete`, the record's system id; empty if the machine is to be created again

    @property
    def record(self) -> WriteRecord:
        return WriteRecord(self.name, self.retires)


@dataclass(frozen=True)
class Commission(Action):
    """Commission in place."""

    name = "commission"
    destructive = False
    accepted_in = UNCOMMISSIONED | {Status.READY, Status.BROKEN}
    ends_in = frozenset({Status.READY})
    runs_in = Status.COMMISSIONING
    provisional_in = frozenset({Status.COMMISSIONING})
    stalls_in = Status.NEW

    keep_network: bool = False  # which MAAS would reset
    keep_storage: bool = False
    skip_bmc_config: bool = False
    scripts: ScriptChoice = field(default=_MAAS_CHOOSES, kw_only=True)
    purpose: str = field(default="", kw_only=True)  # of a second commissioning

    @property
    def summary(self) -> str:
        again = f" again, {self.purpose}" if self.purpose else ""
        return f"commission{again}{self.scripts.summary}"

    @property
    def loses_data(self) -> bool:
        return self.destructive or bool(self.scripts.destructive)


@dataclass(frozen=True)
class RunFio(Commission):
    """Commission with the fio test, which overwrites the start of these disks."""

    name = "fio"
    destructive = True
    drastic = True

    disks: tuple[str, ...] = ()
    choice: str = ""  # the one word by which MAAS selects them

    @property
    def summary(self) -> str:
        return f"commission with fio, which overwrites {', '.join(self.disks)}"


@dataclass(frozen=True)
class RunTests(Action):
    """Test a Ready machine, without commissioning it."""

    name = "test"
    destructive = False
    ends_in = frozenset({Status.READY})
    runs_in = Status.TESTING
    provisional_in = frozenset({Status.TESTING})

    scripts: ScriptChoice

    @property
    def summary(self) -> str:
        return self.scripts.summary.removeprefix("; ")

    @property
    def loses_data(self) -> bool:
        return bool(self.scripts.destructive)


@dataclass(frozen=True)
class Allocate(Action):
    """Claim the machine, atomically, under our agent name."""

    name = "allocate"
    destructive = False
    ends_in = frozenset({Status.ALLOCATED})
    atomic = True


@dataclass(frozen=True)
class Annotate(Action):
    """Set workload annotations, which MAAS keeps until the release. An empty value removes one."""

    name = "annotate"
    destructive = False

    values: tuple[tuple[str, str], ...]

    @property
    def summary(self) -> str:
        return "; ".join(f"{'set' if value else 'remove'} annotation {key}" for key, value in self.values)


@dataclass(frozen=True)
class Deploy(Action):
    """Install the operating system."""

    name = "deploy"
    ends_in = frozenset({Status.DEPLOYED})
    runs_in = Status.DEPLOYING
    provisional_in = frozenset({Status.DEPLOYING})
    stalls_in = Status.ALLOCATED

    distro_series: str | None = None
    hwe_kernel: str | None = None
    user_data: Secret | None = None
    options: tuple[str, ...] = ()  # those of DEPLOY_OPTIONS that are turned on

    @property
    def summary(self) -> str:
        options = f" with {', '.join(self.options)}" if self.options else ""
        return f"deploy {self.distro_series or 'the default image'}{options}"

    @property
    def record(self) -> WriteRecord:
        return WriteRecord(self.name, self.distro_series or "")

    @classmethod
    def waits_for_bmc(cls, features: Features) -> bool:
        return features.deploy_waits_for_power


@dataclass(frozen=True)
class MarkBroken(Action):
    """Mark the machine broken, which releases it without erasing. The comment lets any later run know it as ours."""

    name = "mark-broken"
    accepted_in = RECOVERABLE - {Status.NEW}
    ends_in = frozenset({Status.BROKEN})
    provisional_in = frozenset({Status.RELEASING, Status.BROKEN})

    comment: str


@dataclass(frozen=True)
class MarkFixed(Action):
    """Take a Broken machine back to Ready."""

    name = "mark-fixed"
    destructive = False
    accepted_in = frozenset({Status.BROKEN})
    ends_in = frozenset({Status.READY})


@dataclass(frozen=True)
class OverrideTesting(Action):
    """Accept a machine whose tests failed."""

    name = "override-testing"
    destructive = False
    accepted_in = frozenset({Status.FAILED_TESTING})
    ends_in = frozenset({Status.READY})  # no recipe starts on a machine that has an OS

    @classmethod
    def status_after(cls, status: Status | None, has_os: bool = False) -> Status:
        return Status.DEPLOYED if has_os else Status.READY


@dataclass(frozen=True)
class Release(Action):
    """Give the machine back to the pool, after erasing its disks if that is asked for."""

    name = "release"
    accepted_in = UNDEPLOYED | {Status.DEPLOYING, Status.FAILED_RELEASING}  # in Releasing it does nothing
    ends_in = frozenset({Status.READY})
    provisional_in = frozenset({Status.RELEASING, Status.DISK_ERASING})

    erase: bool = False
    secure_erase: bool = False
    quick_erase: bool = False
    awaits_site_erasure: bool = False  # MAAS erases on every release, and that must be proven like one of our own

    @property
    def summary(self) -> str:
        return "release and erase its disks" if self.erase else "release"

    @property
    def record(self) -> WriteRecord:
        return WriteRecord(self.name, options=frozenset({"erase"} if self.erase else ()))


@dataclass(frozen=True)
class Abort(Action):
    """Stop a commissioning or a deployment. MAAS answers with the old status, and puts the machine back afterwards."""

    name = "abort"
    accepted_in = RUNNING
    ends_in = frozenset({Status.NEW, Status.READY, Status.ALLOCATED})  # Ready after a test of a Ready machine

    @classmethod
    def waits_for_bmc(cls, features: Features) -> bool:
        return features.replies_after_power  # it changes the status only afterwards

    @classmethod
    def status_after(cls, status: Status | None, has_os: bool = False) -> Status:
        return Status.ALLOCATED if status is Status.DEPLOYING else Status.NEW


#: Every action above, by name.
MACHINE_ACTIONS: dict[str, type[Action]] = {
    kind.name: kind for base in Action.__subclasses__() for kind in (base, *base.__subclasses__())
}


@dataclass(frozen=True)
class ConfigChange(Action):
    """One write to a Ready machine's network or storage. It uses names, since earlier writes make the ids."""

    destructive = False

    @property
    def record(self) -> WriteRecord:
        return WriteRecord(self.name, _digest(self))


@dataclass(frozen=True)
class NetworkChange(ConfigChange):
    """One write to the machine's interfaces."""


@dataclass(frozen=True)
class StorageChange(ConfigChange):
    """One write to the machine's storage."""


@dataclass(frozen=True)
class RegionChange(Action):
    """One write to anything in MAAS but a machine."""

    destructive = False

    @property
    def target(self) -> str:
        """What it is about, such as "subnet 192.0.2.0/24"."""
        return "region"
