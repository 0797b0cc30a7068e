"""The writes that move a machine. Each is data: `plan` shows it, `deploy` sends it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from maasflow.model.secret import Secret
from maasflow.model.spec import Power

POWER_SETTINGS = "power settings"


@dataclass(frozen=True)
class Action:
    """One write to MAAS."""

    name: ClassVar[str]
    #: Whether it can lose data or settings.
    destructive: ClassVar[bool] = False

    @property
    def summary(self) -> str:
        """A few words for people, with no secret in them."""
        return self.name.replace("-", " ")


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


@dataclass(frozen=True)
class Create(Action):
    """Add the machine; MAAS commissions it at once."""

    name = "create"
    settings: Settings
    macs: tuple[str, ...]
    skip_bmc_config: bool = False

    @property
    def summary(self) -> str:
        return f"create with {', '.join(self.macs)} and commission"


@dataclass(frozen=True)
class Update(Action):
    """Change fields of the record."""

    name = "update"
    settings: Settings

    @property
    def summary(self) -> str:
        changed = {key: value for key, value in vars(self.settings).items() if value is not None}
        return "set " + ", ".join(POWER_SETTINGS if key == "power" else f"{key} {changed[key]}" for key in changed)


@dataclass(frozen=True)
class AddTag(Action):
    """Put a tag on the machine, and make the tag first if MAAS lacks it. A tag that MAAS computes is left to it."""

    name = "tag"
    tag: str

    @property
    def summary(self) -> str:
        return f"add tag {self.tag}"


@dataclass(frozen=True)
class Delete(Action):
    """Remove the machine, with its settings, events and results."""

    name = "delete"
    destructive = True


@dataclass(frozen=True)
class Commission(Action):
    """Commission in place."""

    name = "commission"
    keep_network: bool = False  # which MAAS would reset
    keep_storage: bool = False
    skip_bmc_config: bool = False


@dataclass(frozen=True)
class RunFio(Commission):
    """Commission with the fio test, which overwrites the start of these disks."""

    name = "fio"
    destructive = True
    disks: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        return f"commission with fio, which overwrites {', '.join(self.disks)}"


@dataclass(frozen=True)
class Allocate(Action):
    """Claim the machine, atomically, under our agent name."""

    name = "allocate"


@dataclass(frozen=True)
class Deploy(Action):
    """Install the operating system."""

    name = "deploy"
    destructive = True
    distro_series: str | None = None
    hwe_kernel: str | None = None
    user_data: Secret | None = None

    @property
    def summary(self) -> str:
        return f"deploy {self.distro_series or 'the default image'}"


@dataclass(frozen=True)
class MarkBroken(Action):
    """Mark the machine broken, which releases it without erasing. The comment lets any later run know it as ours."""

    name = "mark-broken"
    destructive = True
    comment: str


@dataclass(frozen=True)
class MarkFixed(Action):
    """Take a Broken machine back to Ready."""

    name = "mark-fixed"


@dataclass(frozen=True)
class OverrideTesting(Action):
    """Accept a machine whose tests failed."""

    name = "override-testing"


@dataclass(frozen=True)
class Release(Action):
    """Give the machine back to the pool, after erasing its disks if that is asked for."""

    name = "release"
    destructive = True
    erase: bool = False
    secure_erase: bool = False
    quick_erase: bool = False

    @property
    def summary(self) -> str:
        return "release and erase its disks" if self.erase else "release"


@dataclass(frozen=True)
class Abort(Action):
    """Stop a commissioning or a deployment. MAAS answers with the old status, and puts the machine back afterwards."""

    name = "abort"
    destructive = True


@dataclass(frozen=True)
class NetworkChange(Action):
    """One write to a Ready machine's interfaces. It calls things by name, since those before it make their ids."""


@dataclass(frozen=True)
class StorageChange(Action):
    """One write to a Ready machine's storage. It calls things by name, since those before it make their ids."""


@dataclass(frozen=True)
class RegionChange(Action):
    """One write to anything in MAAS but a machine."""

    @property
    def target(self) -> str:
        """What it is about, such as "subnet 192.0.2.0/24"."""
        return "region"
