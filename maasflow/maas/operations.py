"""Turns each machine action into its API request."""

import base64
from contextlib import suppress
from functools import singledispatch

from maasflow.maas.parse import Record, parse_machine, url_passwords
from maasflow.maas.responses import Conflict, NotFound
from maasflow.maas.transport import Fields, Transport, path
from maasflow.model import actions
from maasflow.model.errors import RequestRejected, TransientError
from maasflow.model.observed import AGENT, Machine
from maasflow.model.scripts import NONE, ScriptChoice
from maasflow.model.secret import Secret

_MULTIPLE_CHOICE = "workaround_flags"
_ALWAYS_RUNS = "50-maas-01-commissioning"
_WITHOUT_FIELDS = {
    actions.MarkFixed: "mark_fixed",
    actions.OverrideTesting: "override_failed_testing",
    actions.Abort: "abort",
}


@singledispatch
def send(action: actions.Action, transport: Transport, system_id: str) -> Machine | None:
    """Send one action. Returns the machine's record, or None if the reply has none."""
    if type(action) not in _WITHOUT_FIELDS:
        raise TypeError(f"MAAS has no call for {type(action).__name__}")
    return operate(transport, system_id, _WITHOUT_FIELDS[type(action)])


def operate(transport: Transport, system_id: str, op: str, form: Fields | None = None) -> Machine:
    """Send one of a machine's operations."""
    return parse_machine(transport.write("POST", path("machines", system_id), dict, form, op), transport.redactor)


def _flag(on: bool) -> str | None:
    return "1" if on else None


def _settings_form(settings: actions.Settings, transport: Transport) -> Fields:
    form = {name: getattr(settings, name) for name in ("hostname", "architecture", "zone", "pool", "domain")}
    form |= {"description": settings.description, "min_hwe_kernel": settings.min_hwe_kernel}
    if settings.power is not None:
        form["power_type"] = settings.power.type
        for name, value in settings.power.parameters.items():
            transport.redactor.add([value] if isinstance(value, Secret) else url_passwords(value))
            text = value.text if isinstance(value, Secret) else value
            form[f"power_parameters_{name}"] = text.replace(",", " ").split() if name == _MULTIPLE_CHOICE else text
    return form


def _scripts_form(choice: ScriptChoice) -> Fields:
    form = {name: value.text if isinstance(value, Secret) else value for name, value in choice.parameters}
    if choice.tests is not None:
        form["testing_scripts"] = ",".join(choice.tests) or NONE
    if choice.commissioning is not None:
        # The form refuses `none` here. Naming one of MAAS's own scripts, which always run, leaves out the others.
        form["commissioning_scripts"] = ",".join(choice.commissioning) or _ALWAYS_RUNS
    return form


@send.register
def _create(action: actions.Create, transport: Transport, system_id: str) -> Machine:
    form: Fields = {
        "power_type": "manual",  # without one MAAS answers 500
        **_scripts_form(action.scripts),
        **_settings_form(action.settings, transport),
        "mac_addresses": action.macs,
        "skip_bmc_config": _flag(action.skip_bmc_config),
    }
    try:
        return parse_machine(transport.write("POST", path("machines"), dict, form), transport.redactor)
    except Conflict as conflict:
        raise TransientError(f"{conflict}: another machine probably has this BMC address") from None


@send.register
def _update(action: actions.Update, transport: Transport, system_id: str) -> Machine:
    form = _settings_form(action.settings, transport)
    return parse_machine(transport.write("PUT", path("machines", system_id), dict, form), transport.redactor)


@send.register
def _add_tag(action: actions.AddTag, transport: Transport, system_id: str) -> None:
    if _ensure_tag(transport, action.tag).get("definition"):
        return
    reply = transport.write("POST", path("tags", action.tag), dict, {"add": system_id}, "update_nodes")
    if reply.get("added") == 0:
        raise NotFound(f"MAAS has no machine {system_id} to tag")


def _ensure_tag(transport: Transport, name: str) -> Record:
    try:
        return _find_tag(transport, name) or transport.write("POST", path("tags"), dict, {"name": name})
    except (RequestRejected, TransientError):
        if tag := _find_tag(transport, name):  # another machine's worker has made it just now
            return tag
        raise


def _find_tag(transport: Transport, name: str) -> Record | None:
    tags = transport.get(path("tags"), list)
    return next((tag for tag in tags if isinstance(tag, dict) and tag.get("name") == name), None)


@send.register
def _delete(action: actions.Delete, transport: Transport, system_id: str) -> None:
    with suppress(NotFound):
        transport.write("DELETE", path("machines", system_id), object)


def _commission_form(keep_network: bool, keep_storage: bool, skip_bmc_config: bool) -> Fields:
    skips = {"skip_networking": keep_network, "skip_storage": keep_storage, "skip_bmc_config": skip_bmc_config}
    return {name: _flag(skip) for name, skip in skips.items()}


@send.register
def _commission(action: actions.Commission, transport: Transport, system_id: str) -> Machine:
    form = _commission_form(action.keep_network, action.keep_storage, action.skip_bmc_config)
    return operate(transport, system_id, "commission", {**_scripts_form(action.scripts), **form})


@send.register
def _run_tests(action: actions.RunTests, transport: Transport, system_id: str) -> Machine:
    return operate(transport, system_id, "test", _scripts_form(action.scripts))


@send.register
def _run_fio(action: actions.RunFio, transport: Transport, system_id: str) -> Machine:
    # MAAS runs fio on every disk if it is given no choice, or no skip_storage.
    if not action.disks or not action.choice:
        raise ValueError("fio needs the disks that it may overwrite")
    form = {**_scripts_form(action.scripts), "testing_scripts": "fio", "fio_storage": action.choice}
    return operate(transport, system_id, "commission", {**form, **_commission_form(True, True, action.skip_bmc_config)})


@send.register
def _allocate(action: actions.Allocate, transport: Transport, system_id: str) -> Machine:
    reply = transport.write("POST", path("machines"), dict, {"system_id": system_id, "agent_name": AGENT}, "allocate")
    machine = parse_machine(reply, transport.redactor)
    if machine.system_id != system_id:
        raise RequestRejected(
            f"MAAS allocated {machine.hostname} instead of the machine that was asked for: release it"
        )
    return machine


@send.register
def _deploy(action: actions.Deploy, transport: Transport, system_id: str) -> Machine:
    # MAAS ignores `osystem`: it finds "custom/name" and "centos/8" from `distro_series` alone.
    form = {"distro_series": action.distro_series or None, "hwe_kernel": action.hwe_kernel or None, "agent_name": AGENT}
    form |= dict.fromkeys(action.options, "true")
    if action.user_data is not None:
        transport.redactor.add([action.user_data])
        form["user_data"] = base64.b64encode(action.user_data.text.encode(errors="replace")).decode()
    return operate(transport, system_id, "deploy", form)


@send.register
def _mark_broken(action: actions.MarkBroken, transport: Transport, system_id: str) -> Machine:
    return operate(transport, system_id, "mark_broken", {"comment": action.comment})


@send.register
def _annotate(action: actions.Annotate, transport: Transport, system_id: str) -> Machine:
    return operate(transport, system_id, "set_workload_annotations", dict(action.values))
