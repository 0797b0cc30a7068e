"""Checks for power settings that MAAS would refuse, or that would switch the wrong hardware."""

import functools
import ipaddress
import re
from collections.abc import Iterator

from maasflow.model.errors import did_you_mean
from maasflow.model.secret import Secret
from maasflow.model.spec import Fleet, Power
from maasflow.pillar.checks.machines import check_unique
from maasflow.pillar.nodes import KeyPath
from maasflow.pillar.power_drivers import DRIVERS, PARAMETERS
from maasflow.pillar.problems import ProblemCollector
from maasflow.pillar.sections.region import MACHINES, RegionSection

_ADDRESS = ("power_parameters", "power_address")
_NO_PASSWORD = (
    "There is a power_user but no power_pass. MAAS may hold the only copy, so no recipe deletes this machine, and its "
    'power type is not changed. Add the password, or "credentials: kept".'
)
_NEVER_IN_AN_ADDRESS = re.compile(r"""[\s"'\u2018-\u201e]""")


def _powered(fleet: Fleet) -> Iterator[tuple[str, Power]]:
    return ((name, spec.power) for name, spec in fleet.machines.items() if spec.power and spec.power.type in DRIVERS)


def _text(value: str | Secret) -> str:
    return (value.text if isinstance(value, Secret) else value).strip()


@functools.lru_cache(maxsize=256)  # a template loop repeats a typo for every machine, and the search is slow
def _nearest_type(word: str) -> str:
    return did_you_mean(word[:100], DRIVERS)


def _types_are_known(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    for name, spec in fleet.machines.items():
        if spec.power and spec.power.type not in DRIVERS:
            inside = ("power_parameters",) if region.machines[name].power_parameters.power_type else ()
            path = (*MACHINES, name, *inside, "power_type")
            message = f'MAAS 3.4 to 3.7 have no power type "{spec.power.type}".'
            # A typo is an error, since `recreate` must be able to create the machine. Others may be new drivers.
            if hint := _nearest_type(spec.power.type):
                problems.error(path, message + hint)
            else:
                problems.warn(path, f"{message} They have: {', '.join(DRIVERS)}.")


def _parameters_fit_the_type(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    for name, power in _powered(fleet):
        path, driver = (*MACHINES, name, "power_parameters"), DRIVERS[power.type]
        lacking = [key for key in driver.required if not _text(power.parameters.get(key, ""))]
        settled = region.machines[name].power_parameters.credentials or problems.has_error(path)
        if lacking and not settled:
            # A machine with no MAC is never created, and MAAS keeps the parameters that it has.
            # Nor need one be whose login only MAAS has: it may have enlisted itself.
            report = problems.error if fleet.machines[name].macs and not power.credentials_kept else problems.warn
            report(path, f"The power type {power.type} needs {', '.join(lacking)} under power_parameters.")
        elif power.credentials_kept and "power_pass" in driver.known and not settled:
            problems.warn(path, _NO_PASSWORD)
        for key in power.parameters if driver.known else ():
            if key in PARAMETERS and key not in driver.known:
                message = f"The power type {power.type} has no {key}, and MAAS may refuse it."
                problems.warn((*path, key), f"{message} It has: {', '.join(sorted(driver.known))}.")


def _spellings_agree(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    # Roles and files merge by key, so a role's power_pass beats the power_password that `import` gave a machine.
    for name, machine in region.machines.items():
        for old, new in machine.power_parameters.overruled().items():
            message = f"This is not used: {new} is set too, here or in a role or another file, and wins."
            problems.warn((*MACHINES, name, "power_parameters", old), f"{message} Use one spelling in both places.")


def _addresses_are_clean(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    for name, power in _powered(fleet):
        address = power.parameters.get("power_address")
        if isinstance(address, str) and _NEVER_IN_AN_ADDRESS.search(address.strip()):
            problems.error((*MACHINES, name, *_ADDRESS), "This address has a quote or a space in it. Remove that.")


def _bmc_addresses_identify_servers(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    for name, power in _powered(fleet):
        address = _text(power.parameters.get("power_address", ""))
        if fleet.machines[name].created_from_bmc and not _is_plain_ip(address):
            message = "With no MAC, MAAS knows the booting server only by the IP address that its BMC reports."
            problems.warn((*MACHINES, name, *_ADDRESS), f"{message} Write just that address, or set pxe_interface_mac.")


def _is_plain_ip(address: str) -> bool:
    try:
        return str(ipaddress.ip_address(address)) == address
    except ValueError:
        return False


def _targets(fleet: Fleet) -> Iterator[tuple[tuple[str, ...], str, KeyPath]]:
    for name, power in _powered(fleet):
        keys = DRIVERS[power.type].target
        address, *slot = [_text(power.parameters.get(key, "")) for key in keys] or [""]
        if address and all(key in power.parameters for key in DRIVERS[power.type].required if key in keys):
            address = (power.type == "ipmi" and fleet.machines[name].bmc) or address.lower().rstrip("/")
            yield (power.type, address, *slot), name, ("power_parameters", keys[0])


def _bmcs_differ(region: RegionSection, fleet: Fleet, problems: ProblemCollector) -> None:
    # MAAS refuses a duplicate BMC only if every parameter is equal, but another user reaches the same hardware.
    check_unique("BMC address", _targets(fleet), problems)


CHECKS = (
    _types_are_known,
    _parameters_fit_the_type,
    _spellings_agree,
    _addresses_are_clean,
    _bmc_addresses_identify_servers,
    _bmcs_differ,
)
