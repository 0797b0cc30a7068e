"""What MAAS says."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from maasflow.model.disks import Storage
from maasflow.model.hardware import Hardware
from maasflow.model.interfaces import Interface
from maasflow.model.scripts import ScriptLibrary
from maasflow.model.spec import Power
from maasflow.model.status import Status
from maasflow.model.topology import Topology

#: The `agent_name` of our claims, and the first word of our comments.
AGENT = "maasflow"


_NO_TOPOLOGY = Topology()
_NO_STORAGE = Storage()
_NO_HARDWARE = Hardware()


@dataclass(frozen=True)
class Images:
    """What MAAS can deploy."""

    held: frozenset[tuple[str, str]] = frozenset()  # such as ("ubuntu/noble", "amd64") and ("custom/rocky9", "arm64")
    default: str | None = None  # what it deploys when asked for nothing
    kernels: frozenset[tuple[str, str, str]] = frozenset()  # listed: such as ("ubuntu/noble", "amd64", "ga-24.04")


@dataclass(frozen=True)
class Features:
    """What differs between MAAS's versions. The defaults are those of 3.4."""

    #: A create, commission, release, `mark_broken` or abort is answered only once the BMC has answered or failed.
    replies_after_power: bool = False
    deploy_waits_for_power: bool = False
    #: A workflow runs each deployment. It outlives a status that is undone, and no other starts until it is stopped.
    deploys_by_workflow: bool = False
    #: A deployment can fail with no event.
    fails_deployments_silently: bool = False
    #: A release script erases the disks, and the site's settings for it beat the request's.
    erases_by_script: bool = False


@dataclass(frozen=True)
class MaasInfo:
    """Who we are to this MAAS, and the settings that change what is safe."""

    user: str
    is_admin: bool = True
    erases_on_release: bool | None = False  # None if the setting could not be read
    topology: Topology = _NO_TOPOLOGY
    images: Images | None = None  # None if MAAS was not asked
    features: Features = Features()
    #: The names that exist, under "zone", "pool" and "domain". A kind is left out if MAAS was not asked.
    groups: Mapping[str, frozenset[str]] = field(default_factory=dict)
    scripts: ScriptLibrary | None = None  # None if MAAS was not asked


@dataclass(frozen=True)
class Machine:
    """A machine's record, cut down to what decisions need."""

    system_id: str
    hostname: str
    status: Status
    status_name: str  # MAAS's own word, also for a status that we do not know
    message: str = ""  # the text of a recent event; often stale
    owner: str | None = None
    locked: bool = False
    in_vm_host: bool = False  # composed by a VM host: deleting it destroys the VM
    macs: tuple[str, ...] = ()  # the one that it boots from first
    architecture: str = ""
    power_type: str = ""
    zone: str = ""
    pool: str = ""
    domain: str = ""
    tags: tuple[str, ...] = ()
    description: str = ""
    osystem: str = ""
    distro_series: str = ""
    hwe_kernel: str = ""
    disks: tuple[str, ...] = ()  # physical disks; none before the first commissioning
    boot_disk: str | None = None
    storage: Storage = _NO_STORAGE
    network: tuple[Interface, ...] = ()
    min_hwe_kernel: str = ""
    deploy_options: tuple[str, ...] = ()  # those that are on; stale unless it has a distro_series
    diskless: bool = False  # it is past commissioning, and MAAS knows of no disk
    error_description: str = ""  # why it was last marked failed or broken; MAAS 3.4 does not say
    power_state: str = ""  # "on", "off", "error" or "unknown", as MAAS last saw it
    installation_id: int = 0  # of its installation results, which each deployment starts anew; 0 if it has none
    hardware: Hardware = _NO_HARDWARE
    overridden_parts: tuple[str, ...] = ()  # such as "memory": a test of it failed, and the machine went on
    fqdn: str = ""
    ip_addresses: tuple[str, ...] = ()  # those of `auto` and DHCP links too
    annotations: tuple[tuple[str, str], ...] = ()  # the workload annotations that are ours
    releases_to_new: bool = False  # it has no commissioning that passed, so a release ends in New and not in Ready

    @property
    def address(self) -> str:
        """The address that hooks, `status` and `inventory` give: the first. Empty if MAAS knows none."""
        return next(iter(self.ip_addresses), "")


class Claim(Enum):
    """Which tool holds a machine, by its `agent_name`."""

    NONE = auto()
    OURS = auto()
    OTHER = auto()


class EventType(Enum):
    """The kinds of MAAS event that decisions rest on."""

    STATUS_CHANGED = auto()
    DEPLOYED = auto()  # a deployment succeeded
    RELEASE_ASKED = auto()  # a user released the machine; marking it broken is not that
    MARKED_BROKEN = auto()  # a user marked it broken
    ERASED = auto()  # its disks were erased
    OTHER = auto()


@dataclass(frozen=True)
class MaasEvent:
    """One of MAAS's events."""

    id: int
    system_id: str
    kind: EventType
    title: str = ""  # MAAS's event type, such as "Node changed status"
    text: str = ""  # its description; for MARKED_BROKEN, the user's comment alone
    before: Status | None = None  # for STATUS_CHANGED
    after: Status | None = None
    created: str = ""  # as MAAS wrote it, in its own time zone


@dataclass(frozen=True)
class FailedScript:
    """A commissioning script, test or installation that did not pass."""

    name: str
    is_test: bool = False
    last_lines: str = ""
    error_lines: str = ""  # those around its first real error; empty if none was recognised
    curtin_command: str = ""  # the one that ended the installation, such as `block-meta`


@dataclass(frozen=True)
class FailureDetails:
    """What MAAS holds about a machine's latest try. A recipe erases it, so it is read first."""

    scripts: tuple[FailedScript, ...] = ()
    events: tuple[MaasEvent, ...] = ()  # from the start of this try until now, oldest first

    @property
    def failed_tests(self) -> tuple[str, ...]:
        """The names of the tests that did not pass, each once."""
        return tuple(dict.fromkeys(script.name for script in self.scripts if script.is_test))


@dataclass(frozen=True)
class ServerMatches:
    """The machines that may be the server which the pillar describes with no MAC."""

    by_bmc: tuple[Machine, ...] = ()
    by_serial: tuple[Machine, ...] = ()
    rack: str | None = None  # the system id of a rack controller that has the BMC


class Fact(Enum):
    """Something that a machine's record lacks, and that costs a request of its own."""

    LOG = auto()
    CLAIM = auto()
    DETAILS = auto()
    POWER = auto()
    CONFLICT_EVENTS = auto()
    MATCHES = auto()
    TESTS = auto()


@dataclass(frozen=True)
class Observation:
    """What MAAS last said about one machine of the pillar. A fact is None until it has been asked for."""

    machine: Machine | None = None  # the one with its hostname or, failing that, the only one with its MAC
    conflicts: tuple[Machine, ...] = ()  # other machines that have its hostname or one of its MACs
    log: tuple[MaasEvent, ...] | None = None  # newest first, back to its last deployment or release
    claim: Claim | None = None
    details: FailureDetails | None = None
    power: Power | None = None
    #: Those of the first of `conflicts`, if there is one. Asking for them also reads `conflicts` again.
    conflict_events: tuple[MaasEvent, ...] | None = None
    matches: ServerMatches | None = None
    tests_run: frozenset[str] | None = None  # those that have come to an end since its last commissioning began

    @property
    def newest_event(self) -> int:
        """The id of the newest entry in the log, or 0."""
        return max((entry.id for entry in self.log or ()), default=0)
