"""What a scenario may say, and the check of it."""

from __future__ import annotations

import difflib
import ipaddress
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    IPvAnyAddress,
    ValidationError,
    field_validator,
    model_validator,
)

from maasflow.sim.config import DEFAULTS
from maasflow.sim.status import Status
from maasflow.sim.wire import parse_mac

Place = tuple[str | int, ...]
CAUSES = ("power-refused", "bmc-unreachable", "bmc-password", "no-pxe", "storage", "mirror", "cloud-init")
FAULTS = ("409", "429", "500", "502", "503", "504", "refused", "reset", "lost", "truncated", "stall")
_STATUSES = {name.lower(): status for status in Status for name in (status.label, status.name.replace("_", " "))}


class ScenarioError(ValueError):
    """A scenario that cannot be used. The text names the place and the fix."""


class _Misfit(ValueError):
    """A problem at a key below the value that is being checked."""

    def __init__(self, message: str, *below: str) -> None:
        super().__init__(message)
        self.below = below


def _unknown(kind: str, word: object, known: Iterable[str]) -> str:
    names = list(known)
    near = difflib.get_close_matches(str(word), names, n=1)
    fix = f'Did you mean "{near[0]}"?' if near else f"Use one of: {', '.join(names)}."
    return f"{str(word)[:60]!r} is not a known {kind}. {fix}"


def _check_keys(value: Any, known: Iterable[str], kind: str = "key") -> None:
    if not isinstance(value, Mapping):
        raise ValueError("Write keys and values here, as in {key: value}.")
    for key in value:
        if key not in known:
            raise _Misfit(_unknown(kind, key, known), str(key))


def _word(kind: str, *known: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        word = str(value).strip().lower().replace("_", "-")
        if word not in known:
            raise ValueError(_unknown(kind, value, known))
        return word

    return read


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _tries(*more: str) -> BeforeValidator:
    read = _word("try at this stage", "ok", "fail", "hang", *more)
    return BeforeValidator(lambda value: [read("power-refused" if str(e) == "503" else e) for e in _listed(value)])


def _mac(value: Any) -> str:
    mac = parse_mac(value) if isinstance(value, str) else None
    if mac is None:
        raise ValueError(f'{value!r} is not a MAC address. Write six pairs, as in "52:54:00:00:01:01".')
    return mac


def _status(value: Any) -> Status:
    name = re.sub(r"[\s_-]+", " ", str(value).strip().lower())
    if name not in _STATUSES:
        raise ValueError(_unknown("status", str(value).capitalize(), (status.label for status in Status)))
    return _STATUSES[name]


def _size(value: Any) -> int:
    found = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) *(?:([KMGT])(I?))?B?", str(value).strip().upper())
    size = found and float(found[1]) * (1024 if found[3] else 1000) ** " KMGT".index(found[2] or " ")
    if not size or size < 1e9:
        raise ValueError(f"{value!r} is not the size of a disk. Write 1G or more, as in 500G or 2T.")
    return int(size)


def _cidr(value: Any) -> str:
    try:
        return str(ipaddress.ip_network(str(value)))
    except ValueError:
        raise ValueError(f"{value!r} is not a subnet. Write its first address and length: 192.0.2.0/24.") from None


def _nics(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(name): None if mac is None else _mac(mac) for name, mac in value.items()}
    if not re.fullmatch(r"\d\d?", str(value)) or not 1 <= int(value) <= 32:
        raise ValueError("Write a count from 1 to 32, or each NIC's name and MAC address.")
    return int(value)


Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Rate = Annotated[float, Field(ge=0, le=1)]
Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Mac = Annotated[str, BeforeValidator(_mac)]
FaultName = Annotated[str, BeforeValidator(_word("fault", *FAULTS))]
Tries = Annotated[tuple[str, ...], Field(min_length=1)]


class Section(BaseModel):
    """A mapping in a scenario. A key with no value counts as left out, unless None is a value for it."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, value: Any) -> Any:
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        given = {} if value is None else value
        _check_keys(given, fields)
        return {key: item for key, item in given.items() if item is not None or fields[key].default is None}


class Durations(Section):
    """How long each stage takes."""

    commission: Seconds = 0.4
    test: Seconds = 0.2
    deploy: Seconds = 0.6
    release: Seconds = 0.1
    erase: Seconds = 0.6
    import_: Seconds = Field(default=0.6, alias="import")
    index: Seconds = 0.1


class Disk(Section):
    """A disk in a box."""

    size: Annotated[int, BeforeValidator(_size)] = 500 * 10**9
    model: str = "SIMDISK"
    serial: str | None = None
    tags: Names = ("ssd", "sata")


def _disk(value: Any) -> Any:
    return value if value is None or isinstance(value, Mapping) else {"size": value}


class Hardware(Section):
    """What a box is, and what it does at each try."""

    nics: Annotated[int | dict[str, str | None] | None, BeforeValidator(_nics)] = None
    disks: dict[str, Annotated[Disk, BeforeValidator(_disk)]] = {"sda": Disk()}
    commission: Annotated[Tries, _tries("stay-new", *CAUSES)] = ("ok",)
    test: Annotated[Tries, _tries()] = ("ok",)
    deploy: Annotated[Tries, _tries("stay-allocated", *CAUSES)] = ("ok",)
    release: Annotated[Tries, _tries("power-refused")] = ("ok",)
    failing_test: str | None = None
    encrypted_disks: bool = False
    unplaced_nics: bool = False
    renames: Annotated[tuple[dict[str, str], ...], BeforeValidator(_listed), Field(min_length=1)] = ({},)
    seconds: Durations = Durations()


class Held(Section):
    """A machine that MAAS holds at the start."""

    mac: Mac | None = None
    status: Annotated[Status, BeforeValidator(_status)] = Status.READY
    owner: str | None = None
    locked: bool = False
    agent_name: str = ""
    zone: str = "default"
    pool: str = "default"
    domain: str = "maas"
    tags: Names = ()
    description: str = ""
    architecture: str = "amd64/generic"
    pod: Annotated[str, BeforeValidator(lambda name: {True: "vmhost", False: ""}[name] if name in (0, 1) else name)] = (
        ""
    )
    osystem: str | None = None
    distro_series: str | None = None
    power_type: str = "ipmi"
    power_parameters: dict[str, str] = Field(default={}, repr=False)
    bond: bool = False
    raid: bool = False
    comment: str | None = None
    held_data: bool = False
    enlisting: bool = False


class Account(Section):
    """A user of MAAS."""

    admin: bool | None = None  # by default only the user `admin` is one
    password: str = Field("", repr=False, coerce_numbers_to_str=True)


class Rack(Section):
    """A rack controller. It is on every untagged VLAN, and on the tagged ones with these VIDs, or else on all."""

    vids: Annotated[tuple[int, ...], BeforeValidator(_listed)] | None = None


class Segment(Section):
    """A fabric, a VLAN on it and a subnet on that, which MAAS holds at the start."""

    fabric: str = "fabric-0"
    vid: Annotated[int, Field(ge=0, le=4094)] = 0
    vlan_name: str | None = None
    vlan_id: int | None = None
    cidr: Annotated[str, BeforeValidator(_cidr)] | None = None
    name: str | None = None
    gateway_ip: IPvAnyAddress | None = None


class Window(Section):
    """A stretch of time, in seconds from when it was set."""

    start: Seconds = 0
    end: Annotated[float, Field(ge=0)] = float("inf")

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Window:
        if self.end < self.start:
            raise _Misfit("The end is before the start. Both count from the same moment.", "end")
        return self


class Outage(Window):
    """A window in which MAAS does not answer."""

    fault: FaultName = "refused"


class Scripted(Section):
    """A fault for the requests that match."""

    fault: FaultName
    method: str | None = None
    path: str | None = None
    op: str | None = None
    hostname: str | None = None
    nth: Annotated[tuple[Annotated[int, Field(ge=1)], ...], BeforeValidator(_listed)] = ()
    applied: bool = False


class Api(Section):
    """What goes wrong between a client and MAAS."""

    seed: int = 0
    latency: Seconds = 0
    charge: bool = False
    clock_skew: Annotated[float, Field(allow_inf_nan=False)] = 0
    max_url: Annotated[int, Field(ge=1)] = 4096
    errors_from: Annotated[str, BeforeValidator(_word("source of errors", "proxy", "maas"))] = "proxy"
    rates: dict[FaultName, Rate] = {}
    script: tuple[Scripted, ...] = ()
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
    machines: dict[str, Held] = {}
    hardware: dict[str, Hardware] = {}
    base_hardware: dict[str, Hardware] = {}
    users: dict[str, Account] = {}
    images: Names = ("jammy", "noble")
    architectures: Names = ("amd64/generic",)
    zones: Names = ()
    pools: Names = ()
    domains: Names = ()
    subnets: Annotated[tuple[Annotated[str, BeforeValidator(_cidr)], ...], BeforeValidator(_listed)] = ()
    networks: tuple[Segment, ...] = ()
    racks: Annotated[dict[str, Rack], Field(min_length=1)] = {"rack1": Rack()}
    config: dict[str, Any] = {}
    api: Api = Api()

    @field_validator("config")
    @classmethod
    def _settings_that_maas_has(cls, config: dict[str, Any]) -> dict[str, Any]:
        _check_keys(config, DEFAULTS, "setting")
        for name, value in config.items():
            if isinstance(DEFAULTS[name], bool) and not isinstance(value, bool):
                raise _Misfit("Write true or false.", name)
            if type(DEFAULTS[name]) is int and not (type(value) in (int, float) and 0 < value < 1e9):
                raise _Misfit("Write a number above 0.", name)
        return config

    @field_validator("machines")
    @classmethod
    def _one_machine_for_a_mac(cls, machines: dict[str, Held]) -> dict[str, Held]:
        first: dict[str, str] = {}
        for hostname, held in machines.items():
            if held.mac and first.setdefault(held.mac, hostname) != hostname:
                raise _Misfit(f"{first[held.mac]} has this MAC address too. Give each its own.", hostname, "mac")
        return machines


S = TypeVar("S", bound=Section)


def check(section: type[S], data: object, where: Callable[[Place], str] = lambda _: "scenario") -> S:
    """The data as a section, or a ScenarioError with every problem; `where` names the file and line of a key."""
    try:
        return section.model_validate(data)
    except ValidationError as error:
        problems = []
        for problem in error.errors()[:20]:
            cause = problem.get("ctx", {}).get("error")
            place = (*(part for part in problem["loc"] if part != "[key]"), *getattr(cause, "below", ()))
            message = str(cause) if cause else problem["msg"].replace("Input", "This").replace("tuple", "list") + "."
            problems.append(f"{where(place)}: {':'.join(map(str, place)) or 'the top level'}\n  {message}")
        raise ScenarioError("\n".join(problems)) from None
