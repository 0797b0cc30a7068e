"""The `expect` of each group that `audit` found, as pillar data."""

from typing import Any

from maasflow.model.audit import Audit
from maasflow.model.disks import in_units
from maasflow.model.expect import Expect, in_memory_units
from maasflow.model.matching import in_speed_units
from maasflow.model.text import counted
from maasflow.pillar.yaml_writer import pillar_text


def expect_roles(audit: Audit) -> dict[str, Any]:
    """A role for each group, which holds what most of its machines have."""
    return {name: {"expect": _expect(group.expect)} for name, group in audit.groups.items()}


def _expect(expect: Expect) -> dict[str, Any]:
    """A group's `expect`, whose numbers are all exact."""
    disks = [
        {"size": each.selector.size and in_units(each.selector.size), "tag": ",".join(each.selector.tags)}
        | {"count": each.count.amount}
        for each in expect.disks
    ]
    nics = [
        {"speed": each.selector.speed and in_speed_units(each.selector.speed.amount)}
        | {"link": each.selector.link_up and "up", "count": each.count.amount}
        for each in expect.nics
    ]
    data = {
        "product": expect.product,
        "cpus": expect.cpus and expect.cpus.amount,
        "memory": expect.memory and in_memory_units(expect.memory.amount).replace(" ", ""),
        "firmware": expect.firmware and expect.firmware.text,
        "disks": list(map(_stated, disks)),
        "nics": list(map(_stated, nics)),
    }
    return _stated(data)


def _stated(data: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if value}


def expect_pillar(audit: Audit, roles: dict[str, Any]) -> str:
    """Those roles as a pillar file."""
    notes = [
        f"{name}: {counted(len(group.machines), 'machine')}, such as {group.machines[0]}"
        for name, group in audit.groups.items()
    ]
    comment = "\n".join(("What most machines of each group have. Give each machine its group as its role.", *notes))
    return pillar_text({"maas": {"region": {"roles": roles}}}, comment)
