"""Checks of machines: duplicates, names that MAAS would refuse, and missing MACs or power settings."""

import base64
import functools
import re
from collections.abc import Hashable, Iterable, Iterator

from maasflow.model.errors import did_you_mean
from maasflow.model.identity import serial_key
from maasflow.model.spec import Fleet
from maasflow.pillar.nodes import KeyPath, MappingNode, Scalar, is_null
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.sections.machine import split_name
from maasflow.pillar.sections.region import MACHINES, RegionSection

_LABEL = re.compile(r"(?!-)[A-Za-z0-9-]{1,63}(?<!-)")
_DOMAIN = re.compile(r"[\w-]{1,63}(?:\.[\w-]{1,63})*\.?", re.ASCII)
_TAG = re.compile(r"[\w-]{1,256}", re.ASCII)
_ARCHITECTURE = re.compile(r"[a-z0-9]+(?:/[\w.+-]+)?", re.ASCII)
_MIN_KERNEL = re.compile(r"(ga|hwe)-\S+")

_BASE64 = re.compile(r"[A-Za-z0-9+/=\s]{8,}", re.ASCII)
_GZIP = b"\x1f\x8b"
_PROCESSORS = ("amd64", "arm64", "armhf", "i386", "ppc64el", "riscv64", "s390x")
ARCHITECTURE_ALIASES = {"x86_64": "amd64", "x86-64": "amd64", "x64": "amd64", "aarch64": "arm64", "ppc64le": "ppc64el"}


def check_unique(what: str, uses: Iterable[tuple[Hashable, str, KeyPath]], problems: ProblemCollector) -> None:
    """Report each value that a second machine uses. A use is the value, the machine, and the path under it."""
    first: dict[Hashable, tuple[str, KeyPath]] = {}
    for value, name, path in uses:
        owner, owner_path = first.setdefault(value, (name, path))
        if owner != name:
            place = problems.place_of((*MACHINES, owner, *owner_path))
            other = f"{owner} ({place})" if place.file else owner
            shown = f": {value}" if isinstance(value, str) else ""  # power parameters may hold a password
            message = f"{name} has the same {what} as {other}{shown}. Each machine needs its own."
            if path and _is_from_role(owner, owner_path, problems) and _is_from_role(name, path, problems):
                message = f"Several machines get this {what} from their role{shown}. Each machine needs its own."
                problems.error((*MACHINES, owner, *owner_path), message)
            problems.error((*MACHINES, name, *path), message)


def _is_from_role(name: str, path: KeyPath, problems: ProblemCollector) -> bool:
    keys = (*MACHINES, name, *(step for step in path if isinstance(step, str)))
    return problems.tree.find(keys) is not None and problems.written.find(keys) is None


def _macs_differ(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    uses = ((mac, name, path) for name, machine in region.machines.items() for mac, path in machine.macs().items())
    check_unique("MAC address", uses, problems)


def _hostnames_differ(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    check_unique("hostname", ((spec.hostname.lower(), name, ()) for name, spec in fleet.machines.items()), problems)


def _serials_differ(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    keys = ((serial_key(spec.serial), name) for name, spec in fleet.machines.items())
    check_unique("serial number", ((key.upper(), name, ("serial",)) for key, name in keys if key), problems)


def _static_ips_differ(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    uses = []
    for name, machine in region.machines.items():
        first: dict[tuple[str | int, str], KeyPath] = {}
        for path, ip in machine.static_links():
            uses.append((ip, name, (*path, "ip")))
            # The two forms may repeat each other, since only one is applied.
            if (other := first.setdefault((path[0], ip), path)) != path:
                message = f"{ip} is used twice: {other[1]} has it already. Each link needs its own."
                problems.error((*MACHINES, name, *path, "ip"), message)
    check_unique("static IP address", uses, problems)


def _machines_can_be_found(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    for name, spec in fleet.machines.items():
        path = (*MACHINES, name)
        domain = split_name(name)[1]
        if domain and spec.domain and domain.lower() != spec.domain.lower():
            problems.error((*path, "domain"), f"The machine's name puts it in {domain}. Keep one of the two domains.")
        if spec.known_by_serial and not serial_key(spec.serial):
            message = f'Firmware gives "{spec.serial}" when it has no serial number, so it identifies no server.'
            problems.error((*path, "serial"), f"{message} Set pxe_interface_mac instead.")
        elif spec.serial and not serial_key(spec.serial):
            message = f'Firmware gives "{spec.serial}" when it has no serial number, so no server passes this check.'
            problems.warn((*path, "serial"), f"{message} Remove it.")
        elif not (spec.macs or spec.created_from_bmc or problems.has_error(path)):
            under = "with this serial, or under this hostname" if spec.serial else "under this hostname"
            message = f"This machine has no MAC address, so MAAS must have it already, {under}."
            problems.warn(path, f"{message} Set pxe_interface_mac to have it created, or serial and IPMI power.")


def _power_has_a_type(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    for name, machine in region.machines.items():
        typed = machine.power_type or machine.power_parameters.power_type
        if fleet.machines[name].power and not typed and not problems.has_error((*MACHINES, name)):
            message = 'There is no power_type, so it is "manual" and MAAS cannot switch the machine on.'
            problems.warn((*MACHINES, name, "power_parameters"), f"{message} Set one, such as ipmi.")


def _passwords_are_whole(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    for name in region.machines:
        for key in ("power_pass", "power_password"):
            path = (*MACHINES, name, "power_parameters", key)
            if (node := problems.tree.find(path)) and is_null(node):
                problems.warn(path, 'This is empty. A password that starts with "#" or "&" must be in quotes.')
            elif isinstance(node, Scalar) and "\n" in str(node.value):
                problems.warn(path, 'This holds a line break, which is sent as part of it. After "|" or ">", put "-".')


def _boot_options_are_usable(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    for name, spec in fleet.machines.items():
        if spec.min_hwe_kernel and not _MIN_KERNEL.fullmatch(spec.min_hwe_kernel):
            message = f'MAAS refuses the kernel "{spec.min_hwe_kernel}": write one such as ga-24.04 or hwe-22.04.'
            problems.error((*MACHINES, name, "min_hwe_kernel"), message)
        if spec.enable_hw_sync and (spec.distro_series or "").startswith(("windows/", "esxi/")):
            message = f"MAAS has no hardware sync for {spec.distro_series}. Remove this key."
            problems.error((*MACHINES, name, "enable_hw_sync"), message)


def _is_base64(text: str) -> bool:
    """True if it is base64 of text or of gzip data. What cloud-init reads starts with "#" or a header, so never is."""
    if not _BASE64.fullmatch(text):
        return False
    try:
        decoded = base64.b64decode(text)
        return decoded.startswith(_GZIP) or "".join(decoded.decode().split()).isprintable()
    except ValueError:
        return False


def _user_data_is_not_encoded(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    is_base64 = functools.cache(_is_base64)  # a role gives the same text to every machine
    for name, spec in fleet.machines.items():
        if spec.user_data and is_base64(spec.user_data.text):
            message = "This looks like base64. It is encoded again for MAAS, and cloud-init may then ignore it."
            problems.warn((*MACHINES, name, "user_data"), f"{message} Write the decoded text.")


def _nones(table: MappingNode, path: KeyPath) -> Iterator[KeyPath]:
    for key, node in table.entries.items():
        if isinstance(node, MappingNode) and key != "user_data":
            yield from _nones(node, (*path, key))
        elif isinstance(node, Scalar) and node.value == "None" and key != "description":
            yield (*path, key)


def _no_value_is_a_printed_none(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    machines = problems.tree.find(MACHINES)
    for path in _nones(machines, MACHINES) if isinstance(machines, MappingNode) else ():
        if not problems.has_error(path):
            message = "This is the word that a template prints for a value that is missing, and it is used as text."
            problems.warn(path, f"{message} Give the lookup a value, or write null.")


def _hostnames_are_dns_labels(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    for name, spec in fleet.machines.items():
        if not _LABEL.fullmatch(spec.hostname):
            rule = "use 1 to 63 letters, digits and dashes, with no space or underscore, and no dash at either end"
            problems.error(
                (*MACHINES, name), f'MAAS refuses the hostname "{spec.hostname}", which is not a DNS label: {rule}.'
            )
        elif spec.domain and not _DOMAIN.fullmatch(spec.domain):
            message = f'"{spec.domain}" is not a domain: write one such as lab.example.com.'
            problems.error((*MACHINES, name, "domain") if region.machines[name].domain else (*MACHINES, name), message)


def _architectures_are_known(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    for name, spec in fleet.machines.items():
        processor = spec.architecture.partition("/")[0]
        if processor not in _PROCESSORS or not _ARCHITECTURE.fullmatch(spec.architecture):
            meant = ARCHITECTURE_ALIASES.get(processor.lower(), processor[:100])
            hint = did_you_mean(f"{meant}/generic", [f"{known}/generic" for known in _PROCESSORS])
            message = f'"{spec.architecture}" is not an architecture as MAAS writes them.{hint}'
            problems.error((*MACHINES, name, "architecture"), message)


def _tags_are_words(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    for name, spec in fleet.machines.items():
        for tag in spec.tags:
            if not _TAG.fullmatch(tag):
                message = f'MAAS refuses the tag "{tag}": use up to 256 letters, digits, dashes and underscores.'
                problems.error((*MACHINES, name, "tags"), message)


CHECKS = (
    _hostnames_are_dns_labels,
    _architectures_are_known,
    _tags_are_words,
    _macs_differ,
    _hostnames_differ,
    _serials_differ,
    _static_ips_differ,
    _machines_can_be_found,
    _power_has_a_type,
    _passwords_are_whole,
    _boot_options_are_usable,
    _user_data_is_not_encoded,
    _no_value_is_a_printed_none,
)
