"""The scripts, their parameters and the skips in a request to commission or test."""

from maasflow.sim.boot import ScriptOptions
from maasflow.sim.http import bad_choice, invalid
from maasflow.sim.machine import Machine
from maasflow.sim.region import Script
from maasflow.sim.routing import Call
from maasflow.sim.scripts import Kind


def _chosen(call: Call, field: str, kind: Kind) -> list[Script] | None:
    """The scripts that a field selects by name or tag; None if it is empty. Only the tests can be `none`."""
    words = [word for word in call.text(field).split(",") if word]
    chosen: list[Script] = []
    for word in words:
        named = [each for each in call.site.region.scripts if each.kind is kind and word in (each.name, *each.tags)]
        if not named and (word, kind) != ("none", Kind.TESTING):
            raise invalid(field, bad_choice(word))
        chosen += named
    return list({each.name: each for each in chosen}.values()) if words else None


def _disks(machine: Machine | None, field: str, choice: str) -> list[str]:
    """The disks that one choice stands for. A number is an id; any other word selects every disk that has it."""
    words = {
        disk: (disk.name, disk.model, disk.serial, f"{disk.model}:{disk.serial}", *disk.tags)
        for disk in (machine.storage.disks if machine else ())
    }
    if not any(choice in (str(disk.id), *own) for disk, own in words.items()):
        raise invalid(field, bad_choice(choice))
    found = [disk.name for disk, own in words.items() if choice in ((str(disk.id),) if choice.isdigit() else own)]
    if not found:
        raise invalid("storage", "Physical block id does not exist")
    return found


def read_script_options(call: Call, machine: Machine | None) -> ScriptOptions:
    """What the request asks for. `machine` is None for a create, when MAAS knows of no disk or NIC to choose."""
    tests = _chosen(call, "testing_scripts", Kind.TESTING)
    scripts = _chosen(call, "commissioning_scripts", Kind.COMMISSIONING)
    nics = {word for nic in (machine.interfaces if machine else ()) for word in (str(nic.id), nic.name, nic.mac)}
    disks: dict[str, list[str]] = {}
    parameters: dict[str, dict[str, str]] = {}
    # MAAS passes a parameter only to a script that the request names, by name or tag.
    for script in (*(tests or ()), *(scripts or ())):
        for name, kind in script.parameters.items():
            field = f"{script.name}_{name}" if f"{script.name}_{name}" in call.fields else name
            if (value := call.text(field)) in ("", "all"):
                continue
            if kind == "storage":
                disks[script.name] = _disks(machine, field, value)
            elif kind == "interface" and value not in nics:
                raise invalid(field, bad_choice(value))
            else:
                parameters.setdefault(script.name, {})[name] = value
    return ScriptOptions(
        None if tests is None else tuple(each.name for each in tests),
        disks,
        call.flag("skip_networking"),
        call.flag("skip_storage"),
        call.flag("skip_bmc_config"),
        None if scripts is None else tuple(each.name for each in scripts),
        parameters,
    )
