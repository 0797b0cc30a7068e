"""Validates a scenario and parses its values. Each error names the place and the fix."""

import difflib
import ipaddress
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from maasflow.sim.http import parse_mac
from maasflow.sim.status import Status

FAULTS = ("409", "429", "500", "502", "503", "504", "refused", "reset", "lost", "truncated", "stall")
_BYTE_SIZE = TypeAdapter(ByteSize)
_STATUSES = {name.lower(): status for status in Status for name in (status.label, status.name.replace("_", " "))}
Place = tuple[str | int, ...]


class ScenarioError(ValueError):
    """A scenario that cannot be used. The text names the place and the fix."""


class NestedValueError(ValueError):
    """An error at a key inside the value being validated. `below` is the path to that key."""

    def __init__(self, message: str, *below: str) -> None:
        super().__init__(message)
        self.below = below


def unknown(kind: str, word: object, known: Iterable[str]) -> str:
    """The error message for an unknown word, which suggests the closest known one."""
    names = list(known)
    near = difflib.get_close_matches(str(word), names, n=1)
    fix = f'Did you mean "{near[0]}"?' if near else f"Use one of: {', '.join(names)}."
    return f"{str(word)[:60]!r} is not a known {kind}. {fix}"


def check_keys(value: Any, known: Iterable[str], kind: str = "key") -> None:
    """Refuse anything but a mapping whose keys are all known."""
    if not isinstance(value, Mapping):
        raise ValueError("Write keys and values here, as in {key: value}.")
    for key in value:
        if key not in known:
            raise NestedValueError(unknown(kind, key, known), str(key))


class Section(BaseModel):
    """A mapping in a scenario. A key with no value counts as left out, unless None is a value for it."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, value: Any) -> Any:
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        given = {} if value is None else value
        check_keys(given, fields)
        return {key: item for key, item in given.items() if item is not None or fields[key].default is None}


S = TypeVar("S", bound=Section)


def check(section: type[S], data: object, where: Callable[[Place], str] = lambda _: "scenario") -> S:
    """Validate the data, or raise ScenarioError with every problem. `where` gives the file and line of a key."""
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


def word_from(kind: str, *known: str) -> Callable[[Any], str]:
    """A parser that accepts one of these words, in any letter case."""

    def read(value: Any) -> str:
        word = str(value).strip().lower().replace("_", "-")
        if word not in known:
            raise ValueError(unknown(kind, value, known))
        return word

    return read


def listed(value: Any) -> Any:
    """Wrap a single value in a list."""
    return value if isinstance(value, list | tuple) else [value]


def tries(*more: str) -> BeforeValidator:
    """A validator for a stage's list of outcomes: ok, fail, hang or one of `more`."""
    read = word_from("try at this stage", "ok", "fail", "hang", *more)
    return BeforeValidator(lambda value: [read("power-refused" if str(e) == "503" else e) for e in listed(value)])


def _mac(value: Any) -> str:
    mac = parse_mac(value) if isinstance(value, str) else None
    if mac is None:
        raise ValueError(f'{value!r} is not a MAC address. Write six pairs, as in "52:54:00:00:01:01".')
    return mac


def read_status(value: Any) -> Status:
    """A status, by MAAS's label or by its name in the API."""
    name = re.sub(r"[\s_-]+", " ", str(value).strip().lower())
    if name not in _STATUSES:
        raise ValueError(unknown("status", str(value).capitalize(), (status.label for status in Status)))
    return _STATUSES[name]


def _bytes(value: Any) -> int:
    """The bytes in a size such as 500G or 2TiB, or 0 if it is not one."""
    # ByteSize ignores text after the unit, and takes 2TiB but not 2Ti.
    found = re.fullmatch(r"(\d{1,18}(?:\.\d+)? *(?:[KMGT]I?)?)B?", str(value).strip().upper())
    return int(_BYTE_SIZE.validate_python(f"{found[1]}B")) if found else 0


def read_size(value: Any) -> int:
    """The bytes in a disk's size."""
    if (size := _bytes(value)) < 1e9:
        raise ValueError(f"{value!r} is not the size of a disk. Write 1G or more, as in 500G or 2T.")
    return size


def read_memory(value: Any) -> int:
    """The MiB in an amount of memory. Memory is sold in binary units, so 512G is 512GiB."""
    if (size := _bytes(re.sub(r"(?i)([KMGT])B?$", r"\1i", str(value).strip()))) < 2**20:
        raise ValueError(f"{value!r} is not an amount of memory. Write it with a unit, as in 512GiB.")
    return size // 2**20


def read_speed(value: Any) -> int:
    """The Mbit/s in a speed such as 25G or 100M. A bare number is Mbit/s, and 0 is a NIC that reports none."""
    found = re.fullmatch(r"(\d{1,7}(?:\.\d+)?) *(?:([MG])(?:BE|BPS|B(?:IT)?(?:/S)?)?)?", str(value).strip().upper())
    if not found:
        raise ValueError(f"{value!r} is not the speed of a NIC. Write one such as 25G or 100M.")
    return round(float(found[1]) * (1000 if found[2] == "G" else 1))


def read_cidr(value: Any) -> str:
    """A subnet, in MAAS's spelling."""
    try:
        return str(ipaddress.ip_network(str(value)))
    except ValueError:
        raise ValueError(f"{value!r} is not a subnet. Write its first address and length: 192.0.2.0/24.") from None


def read_nics(value: Any) -> Any:
    """A count of NICs, or each one's name with its MAC or its description."""
    if isinstance(value, Mapping):
        return {
            str(name): nic if isinstance(nic, Mapping) else {"mac": None if nic is None else _mac(nic)}
            for name, nic in value.items()
        }
    if not re.fullmatch(r"\d\d?", str(value)) or not 1 <= int(value) <= 32:
        raise ValueError("Write a count from 1 to 32, or each NIC's name and MAC address.")
    return int(value)


Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Rate = Annotated[float, Field(ge=0, le=1)]
Names = Annotated[tuple[str, ...], BeforeValidator(listed)]
Mac = Annotated[str, BeforeValidator(_mac)]
FaultName = Annotated[str, BeforeValidator(word_from("fault", *FAULTS))]
Tries = Annotated[tuple[str, ...], Field(min_length=1)]
