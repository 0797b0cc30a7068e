"""The single values of a scenario, read as people type them."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from maasflow.sim.scenario_check import unknown
from maasflow.sim.status import Status
from maasflow.sim.wire import parse_mac

FAULTS = ("409", "429", "500", "502", "503", "504", "refused", "reset", "lost", "truncated", "stall")
_STATUSES = {name.lower(): status for status in Status for name in (status.label, status.name.replace("_", " "))}


def word_from(kind: str, *known: str) -> Callable[[Any], str]:
    """A reader for one of these words, in any letter case."""

    def read(value: Any) -> str:
        word = str(value).strip().lower().replace("_", "-")
        if word not in known:
            raise ValueError(unknown(kind, value, known))
        return word

    return read


def listed(value: Any) -> Any:
    """A single value stands for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def tries(*more: str) -> BeforeValidator:
    """A reader for a stage's tries, which may be ok, fail, hang or one of these."""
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


def read_size(value: Any) -> int:
    """The bytes in a size such as 500G or 2TiB."""
    found = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) *(?:([KMGT])(I?))?B?", str(value).strip().upper())
    size = found and float(found[1]) * (1024 if found[3] else 1000) ** " KMGT".index(found[2] or " ")
    if not size or size < 1e9:
        raise ValueError(f"{value!r} is not the size of a disk. Write 1G or more, as in 500G or 2T.")
    return int(size)


def read_cidr(value: Any) -> str:
    """A subnet, in MAAS's spelling."""
    try:
        return str(ipaddress.ip_network(str(value)))
    except ValueError:
        raise ValueError(f"{value!r} is not a subnet. Write its first address and length: 192.0.2.0/24.") from None


def read_nics(value: Any) -> Any:
    """A count of NICs, or each one's name and MAC."""
    if isinstance(value, Mapping):
        return {str(name): None if mac is None else _mac(mac) for name, mac in value.items()}
    if not re.fullmatch(r"\d\d?", str(value)) or not 1 <= int(value) <= 32:
        raise ValueError("Write a count from 1 to 32, or each NIC's name and MAC address.")
    return int(value)


Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Rate = Annotated[float, Field(ge=0, le=1)]
Names = Annotated[tuple[str, ...], BeforeValidator(listed)]
Mac = Annotated[str, BeforeValidator(_mac)]
FaultName = Annotated[str, BeforeValidator(word_from("fault", *FAULTS))]
Tries = Annotated[tuple[str, ...], Field(min_length=1)]
