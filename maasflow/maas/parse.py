"""MAAS's machine records as frozen values. A field may be missing or null: they vary from version to version."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from maasflow.maas.disk_records import parse_storage
from maasflow.maas.interface_records import parse_network
from maasflow.maas.redact import Secrets
from maasflow.model.errors import MaasUnavailable
from maasflow.model.observed import Machine
from maasflow.model.spec import Power
from maasflow.model.status import Status, status_named

Record = Mapping[str, Any]

# Status lists MAAS's statuses in the order of their numbers.
_BY_NUMBER = dict(enumerate(Status))
_SECRET_PARAMETER = re.compile(r"pass|token|key|secret|k_g|community")
_LOGIN_PARAMETER = re.compile(r"user|certificate")
_URL_PASSWORD = re.compile(r"(?<=://)([^/:@]*):([^/]*)@")


def text_in(record: Record, field: str) -> str:
    """A field as text; empty when it is missing or null."""
    value = record.get(field)
    return "" if value is None else str(value)


def records_in(record: Record, field: str) -> list[Record]:
    """The records nested in a field."""
    value = record.get(field)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def parse_machine(record: object, secrets: Secrets) -> Machine:
    """What decisions need of a machine's record."""
    if not isinstance(record, dict) or not record.get("system_id"):
        raise MaasUnavailable("the reply is not a machine's record")
    status, status_name = _status(record)
    interfaces = records_in(record, "interface_set")
    macs = (text_in(item, "mac_address").lower() for item in [record.get("boot_interface") or {}, *interfaces])
    disks = records_in(record, "physicalblockdevice_set") or [
        device for device in records_in(record, "blockdevice_set") if device.get("type") == "physical"
    ]
    return Machine(
        system_id=text_in(record, "system_id"),
        hostname=text_in(record, "hostname"),
        status=status,
        status_name=status_name,
        message=secrets.scrub(text_in(record, "status_message")),
        owner=text_in(record, "owner") or None,
        locked=bool(record.get("locked")),
        in_vm_host=bool(record.get("pod")),
        macs=tuple(dict.fromkeys(filter(None, macs))),
        network=parse_network(interfaces, record.get("default_gateways")),
        architecture=text_in(record, "architecture"),
        power_type=text_in(record, "power_type"),
        zone=_name(record.get("zone")),
        pool=_name(record.get("pool")),
        domain=_name(record.get("domain")),
        tags=tuple(map(str, record.get("tag_names") or ())),
        description=text_in(record, "description"),
        osystem=text_in(record, "osystem"),
        distro_series=text_in(record, "distro_series"),
        hwe_kernel=text_in(record, "hwe_kernel"),
        disks=tuple(filter(None, map(_name, disks))),
        boot_disk=_name(record.get("boot_disk")) or None,
        storage=parse_storage(record),
    )


def _status(record: Record) -> tuple[Status, str]:
    if name := text_in(record, "status_name"):
        return status_named(name), name
    number = record.get("status")
    status = _BY_NUMBER.get(number, Status.UNKNOWN) if isinstance(number, int) else Status.UNKNOWN
    return status, f"Status {number}" if status is Status.UNKNOWN and number is not None else status.value


def _name(nested: object) -> str:
    return text_in(nested, "name") if isinstance(nested, dict) else str(nested or "")


def parse_power(power_type: str, parameters: Record, secrets: Secrets) -> Power:
    """Power settings without their credentials, which from now on are scrubbed from what MAAS says."""
    shown = {}
    for name, value in parameters.items():
        text = parameter_text(value)
        secrets.keep(url_passwords(text))
        if _SECRET_PARAMETER.search(name):
            secrets.keep([text])
        elif value is not None and not _LOGIN_PARAMETER.search(name):
            shown[name] = _URL_PASSWORD.sub(r"\1@", text)
    return Power(power_type, shown)


def parameter_text(value: object) -> str:
    """A power parameter as text. A multiple choice has commas between its words."""
    return ",".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)


def url_passwords(text: str) -> list[str]:
    """The password in an address such as `qemu+ssh://user:password@host/system`, if it has one."""
    return [password for _, password in _URL_PASSWORD.findall(text)]
