"""What the pillar asks for."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum

from maasflow.model.expect import Expect
from maasflow.model.identity import BMC_TYPES, bmc_key
from maasflow.model.network import InterfaceSpec
from maasflow.model.recipe import BUILT_IN, Recipe
from maasflow.model.region import RegionSpec
from maasflow.model.scripts import ScriptChoice
from maasflow.model.secret import Secret
from maasflow.model.status import Status
from maasflow.model.storage import StorageSpec
from maasflow.model.text import parse_count

DEFAULT_READY = 1200.0
DEFAULT_DEPLOYED = 7200.0
_MAAS_CHOOSES = ScriptChoice()
#: As `canary`: the first machine of each role that needs work.
PER_ROLE = "per-role"


@dataclass(frozen=True)
class Power:
    """How MAAS switches a machine on. Parameters carry MAAS's names; passwords and tokens are Secrets."""

    type: str = "manual"
    parameters: Mapping[str, str | Secret] = field(default_factory=dict)
    credentials_kept: bool = False  # only MAAS has them, so its record must not be lost
    #: In what was read from MAAS: the users, passwords and addresses with a password that `parameters` leaves out.
    login: Mapping[str, Secret] = field(default_factory=dict, compare=False)
    holds_password: bool = field(default=False, compare=False)  # `login` has a password, a token or a key


class Fio(str, Enum):
    """Which disks the fio step overwrites."""

    USED = "used"
    ALL = "all"
    NONE = "none"


class FioWhen(str, Enum):
    """Which failures `redeploy-after-fio` answers."""

    USEFUL = "useful"
    ALWAYS = "always"


@dataclass(frozen=True)
class Recovery:
    """How far recipes may go, for the site or for one machine."""

    fio: Fio = Fio.USED
    never_override: tuple[str, ...] = ()
    breaker: bool = True
    recipes: tuple[Recipe, ...] = BUILT_IN  # in the order in which they are considered
    fio_when: FioWhen = FioWhen.USEFUL


@dataclass(frozen=True)
class Share:
    """A number of machines, or a percentage of those selected."""

    amount: float
    percent: bool = False

    def of(self, total: int) -> int:
        """The number of machines; at least one."""
        return max(1, math.ceil(self.amount * total / 100 if self.percent else self.amount))


@dataclass(frozen=True)
class Rollout:
    """How fast a run may start machines. The defaults mean no limit."""

    max_in_flight: int = 0
    canary: int = 0
    max_failures: Share | None = None
    #: In place of a number of canaries: their names or globs, or PER_ROLE alone.
    canary_names: tuple[str, ...] = ()
    one_zone: bool = False  # machines of only one zone may be unavailable at any time

    def with_canary(self, canary: int | tuple[str, ...]) -> "Rollout":
        """The same limits, with the canaries that `parse_canary` gave."""
        count, names = (canary, ()) if isinstance(canary, int) else (0, canary)
        return replace(self, canary=count, canary_names=names)


@dataclass(frozen=True)
class Timeouts:
    """The pillar's `timeout` section, in seconds. `ready` and `deployed` are None where it sets none."""

    ready: float | None = None
    deployed: float | None = None
    attempts: int = 0
    poll: float = 30.0
    grace: float = 60.0


@dataclass(frozen=True)
class MachineSpec:
    """One machine as the pillar describes it. None means that the pillar does not say."""

    name: str  # its key in the pillar, and in every result
    hostname: str  # the name without a domain
    macs: tuple[str, ...] = ()  # every MAC, in lower-case colon form, the PXE ones first
    pxe_macs: tuple[str, ...] = ()  # those that identify the hardware, and that it is created with
    architecture: str = "amd64/generic"
    power: Power | None = None
    zone: str | None = None
    pool: str | None = None
    domain: str | None = None
    tags: tuple[str, ...] = ()
    description: str | None = None
    distro_series: str | None = None
    hwe_kernel: str | None = None
    user_data: Secret | None = None
    skip_bmc_config: bool = False
    interfaces: tuple[InterfaceSpec, ...] = ()  # parents first; with none, its network is left alone
    storage: StorageSpec | None = None
    static_ips: tuple[str, ...] = ()
    after: tuple[str, ...] = ()  # names of the machines that must be Deployed before this one starts
    recovery: Recovery = Recovery()  # the site's, with this machine's own laid over it
    goal: Status = Status.DEPLOYED  # or READY, for a spare
    serial: str | None = None  # the system's serial number
    roles: tuple[str, ...] = ()  # those that it names, in order, then those that they inherit
    inherited_roles: int = 0  # how many of `roles` it does not name itself
    expect: Expect | None = None
    scripts: ScriptChoice = _MAAS_CHOOSES
    min_hwe_kernel: str | None = None
    enable_hw_sync: bool | None = None
    ephemeral_deploy: bool | None = None

    @property
    def role(self) -> str | None:
        """Its main role: the last one that it names itself."""
        return self.roles[-1 - self.inherited_roles] if self.roles else None

    @property
    def own_macs(self) -> tuple[str, ...]:
        """The MACs by which the hardware is known: its PXE ones or, if it has none, all."""
        return self.pxe_macs or self.macs

    @property
    def known_by_serial(self) -> bool:
        """True if it has no MAC, so that its serial and its BMC must identify the hardware."""
        return bool(self.serial) and not self.macs

    @property
    def bmc(self) -> str | None:
        """Its BMC's address as it is compared; None unless the BMC is the server's own."""
        address = self.power.parameters.get("power_address") if self.power and self.power.type in BMC_TYPES else None
        return bmc_key(address.text if isinstance(address, Secret) else address or "")

    @property
    def created_from_bmc(self) -> bool:
        """True if it is created with no MAC. MAAS can do that for IPMI only."""
        return self.known_by_serial and bool(self.bmc and self.power and self.power.type == "ipmi")


@dataclass(frozen=True)
class Fleet:
    """A validated pillar."""

    machines: Mapping[str, MachineSpec] = field(default_factory=dict)
    timeouts: Timeouts = Timeouts()
    recovery: Recovery = Recovery()
    rollout: Rollout = Rollout()
    region: RegionSpec = field(default_factory=RegionSpec)


def parse_goal(value: object) -> Status:
    """`ready` or `deployed`, in any letter case."""
    goal = {"ready": Status.READY, "deployed": Status.DEPLOYED}.get(str(value).strip().lower())
    if goal is None:
        raise ValueError(f'"{value}" is not a goal: write ready or deployed.')
    return goal


def parse_canary(value: object) -> int | tuple[str, ...]:
    """A count, or else names and globs, as a list or with commas between them."""
    texts = value if isinstance(value, list | tuple) else [value]
    names = tuple(part for text in texts for part in re.split(r"[,\s]+", str(text)) if part)
    if isinstance(value, bool | dict) or (value is texts and not names) or not re.search(r"[a-zA-Z*]", "".join(names)):
        return parse_count(value)
    return (PER_ROLE,) if [name.lower().replace("_", "-") for name in names] == [PER_ROLE] else names


def parse_share(value: object) -> Share:
    """A share from `3` or `10%`. The ValueError says how to write one."""
    match = re.fullmatch(r"(\d{1,9})|(\d{1,3}(?:\.\d+)?)\s*%", str(value).strip(), re.ASCII)
    if not match or float(match[2] or 0) > 100:
        raise ValueError(f'"{value}" is neither a count nor a percentage: write 3, or 10%.')
    return Share(float(match[1] or match[2]), percent=match[1] is None)
