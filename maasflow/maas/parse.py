"""Parses MAAS's machine records into frozen values. Any field may be missing or null, depending on the version."""

import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

from maasflow.maas.redact import Redactor
from maasflow.model.actions import DEPLOY_OPTIONS
from maasflow.model.disks import BCACHE, CACHE, LVM, MIB, VMFS, Device, Group, Partition, Place, Storage
from maasflow.model.errors import MaasUnavailable
from maasflow.model.hardware import Hardware
from maasflow.model.interfaces import Interface, Link
from maasflow.model.network import BondOptions, BridgeOptions, InterfaceType, LinkMode
from maasflow.model.observed import AGENT, Machine
from maasflow.model.scripts import PARTS
from maasflow.model.secret import Secret
from maasflow.model.spec import Power
from maasflow.model.status import BEFORE_READY, Status, status_named
from maasflow.model.storage import Filesystem
from maasflow.model.topology import Vlan

Record = Mapping[str, Any]

# Status lists MAAS's statuses in the order of their numbers.
_DISKS_UNKNOWN = (Status.NEW, Status.COMMISSIONING, Status.FAILED_COMMISSIONING)
_PASSED = 2  # MAAS's number for that status of a script
_BY_NUMBER = dict(enumerate(Status))
_SECRET_PARAMETER = re.compile(r"pass|token|key|secret|k_g|community")
_LOGIN_PARAMETER = re.compile(r"user|certificate")
_URL_PASSWORD = re.compile(r"(?<=://)([^/:@]*):([^/]*)@")
_Options = TypeVar("_Options", BondOptions, BridgeOptions)
_TYPES = {kind.value: kind for kind in InterfaceType}
_MODES = {mode.value: mode for mode in LinkMode}
_vlan = functools.lru_cache(maxsize=4096)(Vlan)  # a site has few VLANs, and every record repeats them
#: For each kind of group, a member's `used_for`, with the group's name last.
_MEMBER = re.compile(
    rf"(?:(?:Active|(?P<spare>Spare)) (?P<raid>raid-\d+) device|(?P<{LVM}>LVM volume)|(?P<{BCACHE}>Backing device)"
    rf"|(?P<{CACHE}>Cache device)|(?P<{VMFS}>VMFS extent)) for (?P<name>.*)",
    re.DOTALL,
)


def text_in(record: Record, field: str) -> str:
    """A field as text; empty when it is missing or null."""
    value = record.get(field)
    return "" if value is None else str(value)


def number_in(record: Record, field: str = "id") -> int:
    """A field as an integer; 0 if it is missing or not a number."""
    value = record.get(field)
    return int(value) if isinstance(value, int | float) or (isinstance(value, str) and value.isdecimal()) else 0


def record_in(record: Record, field: str) -> Record:
    """The record nested in a field; empty when there is none."""
    value = record.get(field)
    return value if isinstance(value, dict) else {}


def records_in(record: Record, field: str) -> list[Record]:
    """The records nested in a field."""
    value = record.get(field)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _strings(record: Record, field: str) -> tuple[str, ...]:
    value = record.get(field)
    return tuple(map(str, value)) if isinstance(value, list) else ()


def parse_machine(record: object, redactor: Redactor) -> Machine:
    """Parse a machine's record."""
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
        message=redactor.redact(text_in(record, "status_message")),
        error_description=redactor.redact(text_in(record, "error_description")),
        owner=text_in(record, "owner") or None,
        locked=bool(record.get("locked")),
        in_vm_host=bool(record.get("pod")),
        macs=tuple(dict.fromkeys(filter(None, macs))),
        network=parse_network(
            interfaces, record.get("default_gateways"), record_in(record, "boot_interface").get("id")
        ),
        architecture=text_in(record, "architecture"),
        power_state=text_in(record, "power_state"),
        power_type=text_in(record, "power_type"),
        zone=_name(record.get("zone")),
        pool=_name(record.get("pool")),
        domain=_name(record.get("domain")),
        tags=_strings(record, "tag_names"),
        description=text_in(record, "description"),
        osystem=text_in(record, "osystem"),
        distro_series=text_in(record, "distro_series"),
        hwe_kernel=text_in(record, "hwe_kernel"),
        disks=tuple(filter(None, map(_name, disks))),
        boot_disk=_name(record.get("boot_disk")) or None,
        storage=parse_storage(record),
        min_hwe_kernel=text_in(record, "min_hwe_kernel"),
        deploy_options=tuple(option for option in DEPLOY_OPTIONS if record.get(option) is True),
        overridden_parts=_overridden_parts(record, status),
        installation_id=number_in(record, "current_installation_result_id"),
        diskless=record.get("blockdevice_set") == [] and not disks and not _disks_unknown(record, status),
        hardware=_hardware(record),
        releases_to_new=record.get("commissioning_status", _PASSED) != _PASSED,
        fqdn=text_in(record, "fqdn"),
        ip_addresses=_strings(record, "ip_addresses"),
        annotations=tuple(
            (key, str(value))
            for key, value in sorted(record_in(record, "workload_annotations").items())
            if key.startswith(f"{AGENT}.")
        ),
    )


def _known(record: Record, field: str) -> str | None:
    """A field that commissioning fills in, or None where MAAS has no value or says "Unknown"."""
    text = text_in(record, field).strip()
    return None if text in ("", "Unknown") else text


def _hardware(record: Record) -> Hardware:
    info = record_in(record, "hardware_info")
    return Hardware(
        product=_known(info, "system_product"),
        serial=_known(info, "system_serial"),
        cpus=number_in(record, "cpu_count") or None,
        memory=number_in(record, "memory") * MIB or None,
        firmware=_known(info, "mainboard_firmware_version"),
    )


def _overridden_parts(record: Record, status: Status) -> tuple[str, ...]:
    """The record sums up the latest result of each test, and an override leaves those as they are."""
    if status in BEFORE_READY or status is Status.BROKEN:
        return ()
    return tuple(part for part in PARTS if text_in(record, f"{part}_test_status_name") == "Failed")


def _disks_unknown(record: Record, status: Status) -> bool:
    """A machine that was added with `deployed=true` has never been commissioned."""
    return status in _DISKS_UNKNOWN or (status is Status.DEPLOYED and record.get("commissioning_status") == -1)


def _status(record: Record) -> tuple[Status, str]:
    if name := text_in(record, "status_name"):
        return status_named(name), name
    number = record.get("status")
    status = _BY_NUMBER.get(number, Status.UNKNOWN) if isinstance(number, int) else Status.UNKNOWN
    return status, f"Status {number}" if status is Status.UNKNOWN and number is not None else status.value


def _name(nested: object) -> str:
    return text_in(nested, "name") if isinstance(nested, dict) else str(nested or "")


def parse_power(power_type: str, parameters: Record, redactor: Redactor) -> Power:
    """Power settings, with their credentials set apart and registered with the redactor."""
    shown, login, holds_password = {}, {}, False
    for name, value in parameters.items():
        text = parameter_text(value)
        redactor.add(url_passwords(text))
        if _SECRET_PARAMETER.search(name):
            redactor.add([text])
        elif value is not None and not _LOGIN_PARAMETER.search(name):
            shown[name] = _URL_PASSWORD.sub(r"\1@", text)
        if text and shown.get(name) != text:
            login[name] = Secret(text)
            holds_password |= not _LOGIN_PARAMETER.search(name)
    return Power(power_type, shown, bool(parameters.get("power_pass")), login, holds_password)


def parameter_text(value: object) -> str:
    """A power parameter as text. The values of a multiple choice are joined with commas."""
    return ",".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)


def url_passwords(text: str) -> list[str]:
    """The password in an address such as `qemu+ssh://user:password@host/system`, if it has one."""
    return [password for _, password in _URL_PASSWORD.findall(text)]


def parse_network(
    interfaces: Iterable[Record], default_gateways: object, boot_id: object = None
) -> tuple[Interface, ...]:
    """Parse a machine's `interface_set` and `default_gateways`. Interfaces of unknown types are left out."""
    families = default_gateways if isinstance(default_gateways, dict) else {}
    gateways = [record_in(families, family).get("link_id") for family in families]
    return tuple(_interface(item, gateways, boot_id) for item in interfaces if text_in(item, "type") in _TYPES)


def _interface(item: Record, gateways: list[object], boot_id: object) -> Interface:
    kind, params = _TYPES[item["type"]], record_in(item, "params")  # MAAS gives "" for no `params`
    return Interface(
        id=number_in(item),
        name=text_in(item, "name"),
        type=kind,
        mac=str(item.get("mac_address") or "").lower(),
        parents=_strings(item, "parents"),
        vlan=parse_vlan(vlan) if (vlan := record_in(item, "vlan")) else None,
        links=tuple(_link(link, gateways) for link in records_in(item, "links") if text_in(link, "mode") in _MODES),
        tags=_strings(item, "tags"),
        mtu=number_in(params, "mtu") or None,
        enabled=item.get("enabled") is not False,
        bond=_options(BondOptions, "bond", params) if kind is InterfaceType.BOND else None,
        bridge=_options(BridgeOptions, "bridge", params) if kind is InterfaceType.BRIDGE else None,
        speed=number_in(item, "interface_speed") or None,
        link_speed=number_in(item, "link_speed") or None,
        link_up=_link_up(item) if kind is InterfaceType.PHYSICAL else None,
        vendor=_known(item, "vendor"),
        product=_known(item, "product"),
        is_boot=number_in(item) == boot_id,
    )


def _link_up(nic: Record) -> bool | None:
    """None for a NIC that commissioning has not seen, since `link_connected` is true by default."""
    connected = nic.get("link_connected")
    seen = any(nic.get(field) for field in ("vendor", "product", "interface_speed", "link_speed"))
    return connected if connected is False or (connected is True and seen) else None


def parse_vlan(vlan: Record) -> Vlan:
    """A VLAN with only its numbers and names."""
    fabric, name = text_in(vlan, "fabric"), text_in(vlan, "name")
    return _vlan(number_in(vlan), number_in(vlan, "vid"), fabric, number_in(vlan, "fabric_id"), name)


def _link(link: Record, gateways: list[object]) -> Link:
    number, mode = number_in(link), _MODES[link["mode"]]
    ip = link.get("ip_address") if mode is LinkMode.STATIC else None
    auto_ip = link.get("ip_address") if mode is LinkMode.AUTO else None
    return Link(number, mode, record_in(link, "subnet").get("cidr"), ip, number in gateways, auto_ip)


def _options(kind: type[_Options], prefix: str, params: Record) -> _Options:
    return kind(**{field.name: params.get(f"{prefix}_{field.name}") for field in fields(kind)})


def parse_storage(record: Record) -> Storage:
    """Parse a machine's storage. The record lists groups by id only, so they are read from each member's `used_for`."""
    physical = _by_id(record, "physicalblockdevice_set")
    blocks = _by_id(record, "blockdevice_set")
    physical = physical or [block for block in blocks if block.get("type") == "physical"]
    virtual = _by_id(record, "virtualblockdevice_set") or [b for b in blocks if b.get("type") == "virtual"]
    groups = _groups(physical + virtual)
    volume_groups = sorted((group.name for group in groups if group.kind == LVM), key=len, reverse=True)
    devices = [_device(block, None) for block in physical if block.get("name")]
    for block in virtual:
        name = str(block.get("name"))
        makers = [group.name for group in groups if group.name == name and group.kind != LVM]
        makers += [group for group in volume_groups if name.startswith(f"{group}-")]
        devices.append(_device(block, makers[0] if makers else name))
    # A RAID set that no member names must still be listed, so that it counts as missing from the pillar.
    unexplained = _by_id(record, "raids")[sum(group.is_raid for group in groups) :]
    groups += [Group(str(raid.get("name") or raid.get("id")), "raid") for raid in unexplained]
    special = tuple(str(mount.get("mount_point")) for mount in _by_id(record, "special_filesystems"))
    return Storage(tuple(devices), tuple(groups), text_in(record, "bios_boot_method"), special)


def _by_id(record: Record, field: str) -> list[Record]:
    """The records nested in a field, sorted by id."""
    return sorted(records_in(record, field), key=number_in)


def _membership(block: Record) -> re.Match[str] | None:
    return _MEMBER.fullmatch(str(block.get("used_for"))) if block.get("filesystem") else None


def _groups(devices: list[Record]) -> list[Group]:
    found: dict[tuple[str, str], tuple[list[Place], list[Place]]] = {}
    for device in devices:
        for position, block in enumerate([device, *_by_id(device, "partitions")]):
            if use := _membership(block):
                kind = use["raid"] or next(kind for kind in (LVM, BCACHE, CACHE, VMFS) if use[kind])
                members, spares = found.setdefault((use["name"], kind), ([], []))
                (spares if use["spare"] else members).append(Place(str(device.get("name")), position))
    return [Group(*key, tuple(sorted(members)), tuple(sorted(spares))) for key, (members, spares) in found.items()]


def _filesystem(block: Record) -> Filesystem | None:
    found = block.get("filesystem")
    if not isinstance(found, dict) or _membership(block):
        return None
    mount = found.get("mount_point") or None
    options = (mount and found.get("mount_options")) or None
    return Filesystem(str(found.get("fstype")), mount, options, found.get("label") or None)


def _device(block: Record, group: str | None) -> Device:
    partitions = [
        Partition(number_in(part), number_in(part, "size"), _filesystem(part), bool(part.get("bootable")))
        for part in _by_id(block, "partitions")
    ]
    return Device(
        id=number_in(block),
        name=str(block.get("name")),
        size=number_in(block, "size"),
        filesystem=_filesystem(block),
        partitions=tuple(partitions),
        group=group,
        serial=text_in(block, "serial").strip(),
        model=text_in(block, "model").strip(),
        tags=_strings(block, "tags"),
    )
