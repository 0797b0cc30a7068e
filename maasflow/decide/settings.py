"""The settings that need no reinstall, and the writes by which `sync` sends those that differ."""

from dataclasses import replace

from maasflow.model.actions import AddTag, Settings, Update
from maasflow.model.observed import Machine
from maasflow.model.secret import Secret
from maasflow.model.spec import MachineSpec, Power


def writes(spec: MachineSpec, machine: Machine, held: Power | None, credentials: bool) -> list[Update | AddTag]:
    """What would end each difference. `held` are the power settings in MAAS; None if they were not read."""
    changes = Settings(
        power=_power_change(spec.power, held or Power(machine.power_type), credentials) if spec.power else None,
        zone=differing(spec.zone, machine.zone),
        pool=differing(spec.pool, machine.pool),
        description=differing(spec.description, machine.description),
    )
    updates = [Update(changes, names_power=True)] if changes != Settings() else []
    return [*updates, *(AddTag(tag) for tag in spec.tags if tag not in machine.tags)]


def differing(wanted: str | None, held: str) -> str | None:
    """The pillar's value, if it has one and MAAS holds another. MAAS strips what it is sent."""
    return wanted if wanted and wanted.strip() != held.strip() else None


def login_of(power: Power) -> dict[str, str | Secret]:
    """The pillar's parameters by which MAAS logs in to the BMC."""
    return {name: value for name, value in power.parameters.items() if isinstance(value, Secret) or "user" in name}


def has_password(power: Power) -> bool:
    """True if the pillar has a whole login for the BMC."""
    secrets = (value.text for value in power.parameters.values() if isinstance(value, Secret))
    return any(secrets) and not power.credentials_kept


def login_differs(wanted: Power, held: Power) -> bool:
    """True if MAAS holds another login than the pillar's."""
    return any(_differs(name, value, held) for name, value in login_of(wanted).items())


def _power_change(wanted: Power, held: Power, credentials: bool) -> Power | None:
    """Only what differs is sent: MAAS keeps each parameter that a PUT leaves out."""
    login, new_type = login_of(wanted), wanted.type != held.type
    plain = {name: value for name, value in wanted.parameters.items() if name not in login}
    changed = {name: value for name, value in plain.items() if new_type or _differs(name, value, held)}
    # A user without its password would not fit the password that MAAS keeps.
    if credentials and has_password(wanted) and (new_type or login_differs(wanted, held)):
        changed |= login
    return replace(wanted, parameters=changed) if changed or new_type else None


def _differs(name: str, value: str | Secret, held: Power) -> bool:
    # An address is compared without its password, unless the pillar gives one.
    both = {**held.parameters, **held.login} if isinstance(value, Secret) else {**held.login, **held.parameters}
    return _stored(name, value) != _stored(name, both.get(name, ""))


def _stored(name: str, value: str | Secret) -> object:
    """The value, without the differences of spelling that MAAS's form removes."""
    text = (value.text if isinstance(value, Secret) else value).strip()
    if name == "workaround_flags":
        return set(text.replace(",", " ").split())
    return text.lower().replace("-", ":") if name == "mac_address" else text


def power_objection(wanted: Power, machine: Machine, held: Power, credentials: bool) -> str | None:
    """Why the pillar's power settings may not be sent; None if they may, or do not differ."""
    change = _power_change(wanted, held, credentials)
    if change is None:
        return None
    if machine.in_vm_host:
        return "its power settings differ, but they are its VM host's"
    if wanted.type == held.type:
        in_url = [name for name, value in change.parameters.items() if isinstance(value, str) and name in held.login]
        lost = next((name for name in in_url if name in held.parameters), None)
        return lost and f"its {lost} in MAAS has a password in it, which the pillar's lacks"
    lead = f"its power type would change from {held.type or 'none'} to {wanted.type}"
    if has_password(wanted):
        return None if credentials else f"{lead}, which needs its login too: add --credentials"
    if wanted.credentials_kept or held.holds_password:
        return f"{lead}, and the pillar has no BMC password"
    return None
