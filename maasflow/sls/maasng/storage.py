"""The storage states. Storage is converged whole, so each applies the layout that all of its machine's states give."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

from maasflow import api
from maasflow.model.checked import Checked
from maasflow.model.errors import BadInput
from maasflow.model.result import Result
from maasflow.model.text import printable
from maasflow.sls.arguments import Data, State, valid_pillar
from maasflow.sls.context import Context
from maasflow.sls.maasng.pillars import siblings, small_pillar, written
from maasflow.sls.returns import Return, converge, reached_statuses, skipped_notes

_SETTINGS = (
    *("root_size", "root_device", "boot_size", "volume_group", "volume_name", "volume_size"),
    *("cache_device", "cache_mode", "cache_size", "cache_no_part", "physical_device", "disk"),
)
#: Salt's keywords that can keep one state from running while the others do.
_CONDITIONS = ("onlyif", "unless", "creates", "onchanges", "onchanges_any", "onfail", "onfail_any", "prereq", "test")

#: A part of a `disk_layout`: each value under its path.
Fragment = dict[tuple[str, ...], Any]


def _fragment(fun: str, name: str, given: Data) -> Fragment:
    """What one state says of its machine's layout."""
    rest = {key: value for key, value in given.items() if key != "hostname"}
    if fun == "select_boot_disk":
        return {("bootable_device",): name}
    if fun == "disk_layout_present":
        disks = rest.pop("disk", {})
        if not (isinstance(disks, Mapping) and all(isinstance(disk, Mapping) for disk in disks.values())):
            raise BadInput("disk: write a mapping of disks, as under disk_layout in the pillar.")
        fragment: Fragment = {("type" if key == "layout_type" else key,): value for key, value in rest.items()}
        return fragment | {
            ("disk", str(key), part): value for key, disk in disks.items() for part, value in disk.items()
        }
    if fun == "volume_present":
        group = str(rest.pop("volume_group_name"))
        return {("disk", group, "volume", name, key): value for key, value in rest.items()}
    kind = {"raid_present": "raid", "volume_group_present": "lvm", "disk_partition_present": "physical"}[fun]
    return {("disk", name, key): value for key, value in {"type": kind, **rest}.items()}


def _joined(fragments: Iterable[Fragment], hostname: str) -> Fragment:
    whole: Fragment = {}
    for fragment in fragments:
        for path, value in fragment.items():
            if not _same(whole.setdefault(path, value), value):
                raise BadInput(f"Two storage states of {hostname} disagree on {':'.join(path)}. Keep one of the two.")
    return whole


def _same(one: Any, other: Any) -> bool:
    """Whether two values read alike. A template turns the pillar's "10" into 10."""
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(_same(value, other[key]) for key, value in one.items())
    return str(one) == str(other)


def _overlay(layout: Data, fragment: Fragment) -> Data:
    for path, value in fragment.items():
        layout = _with(layout, path, value)
    return layout


def _with(data: Any, path: tuple[str, ...], value: Any) -> Data:
    copy = {str(key): each for key, each in data.items()} if isinstance(data, Mapping) else {}
    return copy | {path[0]: _with(copy.get(path[0]), path[1:], value) if path[1:] else value}


def _short(hostname: object) -> str:
    return str(hostname).partition(".")[0].lower()


def _stated(context: Context, fun: str, name: str, given: Data) -> tuple[Fragment, bool]:
    """What the run's states say of this machine, and whether this one is alone in it."""
    hostname = _short(given["hostname"])
    chunks = [chunk for chunk in siblings(context, _BY_FUN) if _short(chunk.get("hostname")) == hostname]
    if len({repr([chunk.get(key) for key in _CONDITIONS]) for chunk in chunks}) > 1:
        raise BadInput(
            f"The storage states of {hostname} are applied together, so one cannot have a condition (onlyif, unless, "
            "test and the like) that the others lack. Give it to all of them, or leave the state out with Jinja."
        )
    fragments = [
        _fragment(chunk["fun"], str(chunk["name"]), _BY_FUN[chunk["fun"]].own_values(chunk)) for chunk in chunks
    ]
    return _joined([_fragment(fun, str(name), given), *fragments], hostname), len(chunks) < 2


def _machine(context: Context, fun: str, name: str, given: Data) -> Checked:
    """A pillar with the machine's layout, and the MACs and architecture that identify it."""
    hostname = str(given["hostname"])
    stated, alone = _stated(context, fun, name, given)
    specs = valid_pillar(context).fleet.machines.values()
    spec = next((each for each in specs if each.hostname.lower() == _short(hostname)), None)
    described = written(context, "machines", spec.name, "disk_layout") if spec else {}
    merged = _overlay(described, stated)
    # States that agree with the pillar were made from it, and lack only what the formula's template does not pass on.
    layout = merged if _same(merged, described) or (alone and ("type",) not in stated) else _overlay({}, stated)
    identity = {"pxe_interface_mac": list(spec.own_macs), "architecture": spec.architecture} if spec else {}
    return small_pillar(
        context, {"machines": {spec.name if spec else hostname.partition(".")[0]: {**identity, "disk_layout": layout}}}
    )


def _converge(context: Context, name: str, **arguments: Any) -> Return:
    left: list[str] = []

    @functools.wraps(api.advance)
    def advance(stage: str, **options: Any) -> Result:
        result = api.advance(stage, **options)
        left.extend(
            printable(f"{key}: {why}") for key, why in skipped_notes(reached_statuses(result), ["Ready"]).items()
        )
        return result

    answer = converge(context, name, advance, api.plan_advance, "storage", **arguments)
    return answer | {"comment": "\n".join([answer["comment"], *left])}


def _from_the_pillar(context: Context, name: str, given: Data) -> Return:
    pillar = valid_pillar(context)
    described = [name for name, spec in pillar.fleet.machines.items() if spec.storage]
    if not described:
        return {"name": name, "result": True, "changes": {}, "comment": "No machine has a disk_layout."}
    return _converge(context, name, pillar=pillar, machines=described)


def _part(fun: str, required: tuple[str, ...] = (), optional: tuple[str, ...] = ()) -> State:
    def run(context: Context, name: str, given: Data) -> Return:
        return _converge(context, name, pillar=_machine(context, fun, name, given))

    return State(f"maasng.{fun}", run, ("hostname", *required), optional)


_PARTS = (
    _part("disk_layout_present", ("layout_type",), _SETTINGS),
    _part("select_boot_disk"),
    _part("disk_partition_present", (), ("partition_schema",)),
    _part("raid_present", ("level",), ("devices", "partitions", "partition_schema")),
    _part("volume_group_present", (), ("devices", "partitions")),
    _part("volume_present", ("volume_group_name", "size"), ("type", "mount")),
)
_BY_FUN = {state.name.removeprefix("maasng."): state for state in _PARTS}
STATES = (*_PARTS, State("maasng.storage_configured", _from_the_pillar))
