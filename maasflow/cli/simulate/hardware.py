"""Simulated hardware that has what the pillar asks of a machine."""

import re
from typing import Any

from maasflow.cli.simulate.disks import disks_for
from maasflow.cli.simulate.examples import numbers_like, texts_like
from maasflow.cli.simulate.nics import describes_nics, nics_for
from maasflow.model.disks import MIB
from maasflow.model.expect import Expect, Version
from maasflow.model.matching import SIZE_TOLERANCE, Operator
from maasflow.model.spec import MachineSpec
from maasflow.sim.scenario import MAX_CPUS


def hardware_for(spec: MachineSpec, other_board: bool = False) -> dict[str, Any]:
    """The scenario's `hardware` for a machine, where the default would not do. Another board has other MACs."""
    expect, nics = spec.expect or Expect(), nics_for(spec)
    if nics and other_board:
        nics = {name: nic | {"mac": None} for name, nic in nics.items()} if describes_nics(spec) else None
    memory = expect.memory and next(numbers_like(expect.memory, SIZE_TOLERANCE), None)
    hardware = {
        "nics": nics,
        "disks": disks_for(spec),
        "serial": spec.serial,
        "product": expect.product and next(texts_like(expect.product), None),
        "cpus": expect.cpus and min(next(numbers_like(expect.cpus), 1), MAX_CPUS),
        "memory": memory and f"{max(memory // MIB, 1)}MiB",
        "firmware": expect.firmware and _firmware(expect.firmware),
    }
    return {key: value for key, value in hardware.items() if value}


def _firmware(wanted: Version) -> str | None:
    if wanted.operator is Operator.ABOVE:
        return re.sub(r"[0-9]+(?=[^0-9]*$)", lambda last: f"1{last[0]}", wanted.text)
    if wanted.operator is Operator.BELOW:
        return re.sub(r"[0-9]+", "0", wanted.text)
    return next(texts_like(wanted.text.replace("*", "?")), None)
