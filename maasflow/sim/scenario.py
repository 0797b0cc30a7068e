"""The schema of a scenario."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    Field,
    IPvAnyAddress,
    PlainValidator,
    TypeAdapter,
    field_validator,
    model_validator,
)

from maasflow.sim.config import DEFAULTS
from maasflow.sim.scenario_check import (
    FaultName,
    Mac,
    Names,
    NestedValueError,
    Rate,
    Seconds,
    Section,
    Tries,
    check_keys,
    listed,
    read_cidr,
    read_memory,
    read_nics,
    read_size,
    read_speed,
    read_status,
    tries,
    word_from,
)
from maasflow.sim.status import Status

MAX_CPUS = 4096
POWER_FAULTS = ("power-refused", "bmc-dead", "bmc-unreachable", "bmc-password")
CAUSES = (*POWER_FAULTS, "no-pxe", "no-metadata", "storage", "mirror", "cloud-init")
# The release of MAAS that the simulator follows for each version.
RELEASES = {"3.4": "3.4.10", "3.5": "3.5.13", "3.6": "3.6.5", "3.7": "3.7.3"}


class Durations(Section):
    """How long each stage takes."""

    commission: Seconds = 0.4
    test: Seconds = 0.2
    deploy: Seconds = 0.6
    release: Seconds = 0.1
    erase: Seconds = 0.6
    import_: Seconds = Field(default=0.6, alias="import")
    index: Seconds = 0.1
    bmc: Seconds = 140  # one try of a power command that the BMC never answers
    power: Seconds | None = None  # a power command that it answers; None for the version's default
    query: Seconds = 1.5  # the power query of a stale save


class Disk(Section):
    """A physical disk."""

    size: Annotated[int, BeforeValidator(read_size)] = 500 * 10**9
    model: str = "SIMDISK"
    serial: str | None = None
    tags: Names = ("ssd", "sata")
    secure_erase: bool = False


def _disk(value: Any) -> Any:
    return value if value is None or isinstance(value, Mapping) else {"size": value}


class Nic(Section):
    """A physical NIC. Without a `mac` it gets one of those that the machine was created with, or a new one."""

    mac: Mac | None = None
    speed: Annotated[int, BeforeValidator(read_speed)] = 10_000
    link_speed: Annotated[int, BeforeValidator(read_speed)] | None = None  # None if it runs at its full speed
    link: Annotated[str, BeforeValidator(word_from("state of a link", "up", "down"))] = "up"
    vendor: str = "Example Corporation"
    product: str = "Simulated Network Connection"


_NAMED_NICS = TypeAdapter(dict[str, Nic])


def _nics(value: Any) -> int | dict[str, Nic] | None:
    # A union would report each error once for each of its members.
    nics = None if value is None else read_nics(value)
    return _NAMED_NICS.validate_python(nics) if isinstance(nics, dict) else nics


class Replay(Section):
    """What a `replay` try leaves in MAAS. Each event is its type, then perhaps " - " and its description."""

    events: Names = ()
    events_after_failure: Names = ()
    install_log: str | None = None


class Hardware(Section):
    """A server's parts, and the outcome of each try at each stage."""

    nics: Annotated[int | dict[str, Nic] | None, PlainValidator(_nics)] = None
    disks: dict[str, Annotated[Disk, BeforeValidator(_disk)]] = Field(default={"sda": Disk()})
    commission: Annotated[Tries, tries("stay-new", "replay", *CAUSES)] = ("ok",)
    test: Annotated[Tries, tries()] = ("ok",)
    deploy: Annotated[Tries, tries("stay-allocated", "replay", "bad-image", *CAUSES)] = ("ok",)
    release: Annotated[Tries, tries(*POWER_FAULTS, "polled-off")] = ("ok",)
    failing_test: str | None = None
    encrypted_disks: bool = False
    unplaced_nics: bool = False
    renames: Annotated[tuple[dict[str, str], ...], BeforeValidator(listed), Field(min_length=1)] = ({},)
    seconds: Durations = Durations()
    routed_bmc: bool = False
    stale_save: Annotated[tuple[Annotated[Status, BeforeValidator(read_status)], ...], BeforeValidator(listed)] = ()
    replay: Replay | None = None
    product: str | None = None
    serial: str | None = None
    firmware: str | None = None
    cpus: Annotated[int, Field(ge=1, le=MAX_CPUS)] = 8
    memory: Annotated[int, BeforeValidator(read_memory)] = 16384  # MiB

    @model_validator(mode="after")
    def _has_something_to_replay(self) -> Hardware:
        if self.replay is None and "replay" in (*self.commission, *self.deploy):
            raise NestedValueError("A try is replay, so give its events here, as in {events: [PXE Request]}.", "replay")
        return self


def _vm_host(name: Any) -> Any:
    return {True: "vmhost", False: ""}[name] if name in (0, 1) else name


class InitialMachine(Section):
    """A machine that MAAS holds at the start."""

    mac: Mac | None = None
    status: Annotated[Status, BeforeValidator(read_status)] = Status.READY
    owner: str | None = None
    locked: bool = False
    agent_name: str = ""
    zone: str = "default"
    pool: str = "default"
    domain: str = "maas"
    tags: Names = ()
    description: str = ""
    architecture: str = "amd64/generic"
    pod: Annotated[str, BeforeValidator(_vm_host)] = ""
    osystem: str | None = None
    distro_series: str | None = None
    power_type: str = "ipmi"
    power_parameters: dict[str, str] = Field(default={}, repr=False)
    bond: bool = False
    raid: bool = False
    comment: str | None = None
    held_data: bool = False
    enlisting: bool = False
    commissioned: bool = True


class Account(Section):
    """A user of MAAS."""

    admin: bool | None = None  # by default only the user `admin` is one
    password: str = Field("", repr=False, coerce_numbers_to_str=True)


class Rack(Section):
    """A rack controller. It is on every untagged VLAN, and on the tagged ones with these VIDs, or else on all."""

    vids: Annotated[tuple[int, ...], BeforeValidator(listed)] | None = None
    power_address: str | None = None


class Segment(Section):
    """A fabric, a VLAN on it and a subnet on that, which MAAS holds at the start."""

    fabric: str = "fabric-0"
    vid: Annotated[int, Field(ge=0, le=4094)] = 0
    vlan_name: str | None = None
    vlan_id: int | None = None
    cidr: Annotated[str, BeforeValidator(read_cidr)] | None = None
    name: str | None = None
    gateway_ip: IPvAnyAddress | None = None


class Window(Section):
    """A period, in seconds from when it was set."""

    start: Seconds = 0
    end: Annotated[float, Field(ge=0)] = float("inf")

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Window:
        if self.end < self.start:
            raise NestedValueError("The end is before the start. Both count from the same moment.", "end")
        return self


class Outage(Window):
    """A window in which MAAS does not answer."""

    fault: FaultName = "refused"


class ScriptedFault(Section):
    """A fault for the requests that match."""

    fault: FaultName
    method: str | None = None
    path: str | None = None
    op: str | None = None
    hostname: str | None = None
    nth: Annotated[tuple[Annotated[int, Field(ge=1)], ...], BeforeValidator(listed)] = ()
    applied: bool = False


class Api(Section):
    """The faults between a client and MAAS."""

    seed: int = 0
    latency: Seconds = 0
    charge: bool = False
    clock_skew: Annotated[float, Field(allow_inf_nan=False)] = 0
    max_url: Annotated[int, Field(ge=1)] = 4096
    errors_from: Annotated[str, BeforeValidator(word_from("source of errors", "proxy", "maas"))] = "proxy"
    rates: dict[FaultName, Rate] = Field(default={})
    script: tuple[ScriptedFault, ...] = ()
    outages: tuple[Outage, ...] = ()
    no_rack: tuple[Window, ...] = ()
    lost_events: Rate = 0
    late_events: Rate = 0
    late_by: Seconds = 5
    ignored_filters: Names = ()
    refused_filters: Names = ()


class Scenario(Section):
    """A whole scenario."""

    seconds: Durations = Durations()
    machines: dict[str, InitialMachine] = Field(default={})
    hardware: dict[str, Hardware] = Field(default={})
    base_hardware: dict[str, Hardware] = Field(default={})
    users: dict[str, Account] = Field(default={})
    images: Names = ("jammy", "noble")
    architectures: Names = ("amd64/generic",)
    zones: Names = ()
    pools: Names = ()
    domains: Names = ()
    subnets: Annotated[tuple[Annotated[str, BeforeValidator(read_cidr)], ...], BeforeValidator(listed)] = ()
    networks: tuple[Segment, ...] = ()
    racks: Annotated[dict[str, Rack], Field(min_length=1)] = Field(default={"rack1": Rack()})
    config: dict[str, Any] = Field(default={})
    api: Api = Api()
    version: Annotated[str, BeforeValidator(word_from("version of MAAS", *RELEASES))] = "3.4"
    incomplete_images: Names = ()
    machine_snippets: bool = False

    @field_validator("config")
    @classmethod
    def _settings_that_maas_has(cls, config: dict[str, Any]) -> dict[str, Any]:
        check_keys(config, DEFAULTS, "setting")
        for name, value in config.items():
            if isinstance(DEFAULTS[name], bool) and not isinstance(value, bool):
                raise NestedValueError("Write true or false.", name)
            if type(DEFAULTS[name]) is int and not (type(value) in (int, float) and 0 < value < 1e9):
                raise NestedValueError("Write a number above 0.", name)
        return config

    @field_validator("machines")
    @classmethod
    def _one_machine_for_a_mac(cls, machines: dict[str, InitialMachine]) -> dict[str, InitialMachine]:
        first: dict[str, str] = {}
        for hostname, initial in machines.items():
            if initial.mac and first.setdefault(initial.mac, hostname) != hostname:
                raise NestedValueError(
                    f"{first[initial.mac]} has this MAC address too. Give each its own.", hostname, "mac"
                )
        return machines
