"""MAAS's record of a machine, and the hardware that it stands for."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from itertools import chain
from math import inf
from typing import Any

from maasflow.sim.network import Interface
from maasflow.sim.scenario import Hardware, Nic
from maasflow.sim.scripts import Kind, ResultSet
from maasflow.sim.status import Status
from maasflow.sim.storage import Storage

_USUAL_NIC = Nic()


@dataclass(eq=False)
class Box:
    """The hardware, which outlives MAAS's record of it.

    `tries` counts by stage, `wiped` names each disk that a test overwrote, `deployments` counts those that
    succeeded, and `erasures` the releases that erased the disks. `erased` says what the last of those did to each
    disk: `quick`, `secure` or `zeroed`. `os_running` is True while a deployed system runs, whatever MAAS believes.
    """

    name: str
    hardware: Hardware
    macs: list[str] = field(default_factory=list)
    tries: Counter[str] = field(default_factory=Counter)
    wiped: list[str] = field(default_factory=list)
    wiped_serials: set[str | None] = field(default_factory=set)  # names can change from boot to boot
    deployments: int = 0
    erasures: int = 0
    erased: dict[str, str] = field(default_factory=dict)
    os_running: bool = False
    superblocks_wiped: set[str | None] = field(default_factory=set)  # the serials of the disks that curtin has cleared

    def upcoming(self, stage: str) -> str:
        """The scenario's outcome for the next try at a stage, without counting the try."""
        entries: tuple[str, ...] = getattr(self.hardware, stage)
        return entries[min(self.tries[stage], len(entries) - 1)]

    def attempt(self, stage: str) -> str:
        """Count a try at a stage, and return the scenario's outcome for it."""
        entry = self.upcoming(stage)
        self.tries[stage] += 1
        return entry

    def name_of(self, part: str) -> str:
        """What the latest commissioning called a NIC or a disk that the scenario names."""
        renames = self.hardware.renames
        return renames[min(max(self.tries["commission"], 1), len(renames)) - 1].get(part, part)

    def nics(self) -> dict[str, str]:
        """The name and MAC of each NIC, as commissioning finds them."""
        nics = self.hardware.nics
        spare = iter(self.macs[1:])
        derived = (f"{first:02x}{self.macs[0][2:]}" for first in range(2, 256, 4))
        free = (mac for mac in derived if mac not in self.macs)
        if isinstance(nics, dict):
            given = {nic.mac for nic in nics.values()}
            unnamed = (mac for mac in chain(self.macs, free) if mac not in given)
            return {name: nic.mac or next(unnamed) for name, nic in nics.items()}
        others = range(1, max(nics or 0, len(self.macs)))
        return {"eth0": self.macs[0]} | {f"eth{n}": next(spare, None) or next(free) for n in others}

    def nic(self, name: str) -> Nic:
        """The speed, link and make of a NIC that `nics` names."""
        return self.hardware.nics[name] if isinstance(self.hardware.nics, dict) else _USUAL_NIC


@dataclass(eq=False, slots=True)
class Event:
    """One entry in a machine's event log."""

    id: int
    machine: Machine = field(repr=False)
    level: str
    type: str
    description: str
    username: str
    created: float
    visible_from: float
    missed_by_cursors: bool


@dataclass(eq=False)
class Machine:
    """MAAS's record of a machine. Change its hostname, MACs, status and power settings through the Site."""

    number: int
    system_id: str
    hostname: str
    box: Box = field(repr=False)
    architecture: str = "amd64/generic"
    status: Status = Status.NEW
    previous_status: Status = Status.NEW
    status_message: str | None = None
    owner: str | None = None
    agent_name: str = ""
    locked: bool = False
    zone: str = "default"
    pool: str = "default"
    domain: str = "maas"
    tags: list[str] = field(default_factory=list)
    description: str = ""
    annotations: dict[str, str] = field(default_factory=dict)
    pod: str = ""
    osystem: str = ""
    distro_series: str = ""
    hwe_kernel: str | None = None
    min_hwe_kernel: str = ""
    user_data: str | None = field(default=None, repr=False)
    power_type: str = ""
    power_parameters: dict[str, Any] = field(default_factory=dict, repr=False)
    power_state: str = "unknown"
    boot_method: str | None = None
    probed: Hardware | None = field(default=None, repr=False)  # what the last commissioning found
    interfaces: list[Interface] = field(default_factory=list, repr=False)
    boot_interface: Interface | None = field(default=None, repr=False)
    storage: Storage = field(default_factory=Storage, repr=False)
    events: list[Event] = field(default_factory=list, repr=False)
    results: list[ResultSet] = field(default_factory=list, repr=False)
    current: dict[Kind, ResultSet] = field(default_factory=dict, repr=False)
    # Incremented by each change of status, which cancels the changes scheduled before it.
    epoch: int = 0
    error_description: str = ""
    ephemeral_deploy: bool = False
    enable_hw_sync: bool = False
    powering_off_until: float = -inf
    # From MAAS 3.6, when the workflow of a deployment times out. It outlives a status that is forced back.
    workflow_until: float = -inf

    @property
    def cpu_count(self) -> int:
        """The cores that commissioning found."""
        return self.probed.cpus if self.probed else 0

    @property
    def memory(self) -> int:
        """The MiB of memory that commissioning found."""
        return self.probed.memory if self.probed else 0

    @property
    def in_memory(self) -> bool:
        """True if a deployment runs from memory and leaves the disks alone."""
        return self.ephemeral_deploy or not self.storage.devices

    def switch_off(self) -> None:
        """Cut the power, and let MAAS know."""
        self.power_state, self.box.os_running = "off", False

    def end_workflow(self) -> None:
        """End the workflow of the current deployment."""
        self.workflow_until = -inf

    @property
    def status_name(self) -> str:
        """MAAS's label for the status."""
        return self.status.label

    @property
    def macs(self) -> list[str]:
        """The MAC of each physical interface."""
        return [interface.mac for interface in self.interfaces if interface.type == "physical"]
