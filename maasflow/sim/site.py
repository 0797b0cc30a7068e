"""The state of one simulated MAAS, with its indexes and its scheduled changes."""

import heapq
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from maasflow.sim.config import DEFAULTS
from maasflow.sim.faults import Faults
from maasflow.sim.hardware import HardwarePool
from maasflow.sim.images import Images
from maasflow.sim.interfaces import Node
from maasflow.sim.machine import Event, Machine
from maasflow.sim.network import Interface, Network
from maasflow.sim.oauth import Users
from maasflow.sim.region import Device, Region
from maasflow.sim.scenario import Scenario
from maasflow.sim.scripts import Kind, Result, ResultSet
from maasflow.sim.status import RESCUE, Status

_ID_LETTERS = "34678abcdefghkmnpqrstwxy"


@dataclass(eq=False)
class Group:
    """A zone, a pool, a domain or a tag."""

    id: int
    name: str
    description: str = ""
    definition: str = ""
    kernel_opts: str = ""
    ttl: int | None = None
    authoritative: bool = True
    is_default: bool = False


def _bmc(power_type: str, parameters: dict[str, Any]) -> str | None:
    return f"{parameters.get('power_user')}@{parameters.get('power_address')}" if power_type == "ipmi" else None


class Site:
    """The state of the simulated MAAS. `now` is the moment of the request or the change that is being handled."""

    def __init__(self, scenario: Scenario, now: float) -> None:
        self.scenario = scenario
        self.version = tuple(int(part) for part in scenario.version.split("."))
        self.now = now
        self.reply_delay = 0.0  # the seconds for which the current request waits for a BMC
        self._wall_offset = time.time() - now
        self._ids: Counter[str] = Counter()
        self._due: list[tuple[float, int, Machine, int | None, Callable[[], None]]] = []
        self.faults = Faults(scenario.api, now)
        self.users = Users({name: user.admin for name, user in scenario.users.items() if user.admin is not None})
        self.network = Network(scenario.subnets, self.next_id, self._interfaces)
        self.region = Region(scenario, self.network)
        self.images = Images(scenario, self.next_id, self.wall)
        self.config = DEFAULTS.copy()
        if self.ubuntu_series and "noble" not in self.ubuntu_series:
            self.config |= dict.fromkeys(
                ("default_distro_series", "commissioning_distro_series"), self.ubuntu_series[-1]
            )
        self.config |= scenario.config
        self.groups: dict[str, dict[str, Group]] = {
            "zone": {"default": Group(self.next_id("zone"), "default")},
            "pool": {"default": Group(0, "default", "Default pool")},
            "domain": {"maas": Group(0, "maas", is_default=True)},
            "tag": {"virtual": Group(0, "virtual")},
        }
        for kind, names in (("zone", scenario.zones), ("pool", scenario.pools), ("domain", scenario.domains)):
            for name in names:
                self.group(kind, name)
        self.machines: dict[str, Machine] = {}
        self.hardware = HardwarePool(scenario)
        self.devices: dict[str, Device] = {}
        self.by_hostname: dict[str, Machine] = {}
        self.by_mac: dict[str, Machine] = {}
        self.by_status: defaultdict[Status, set[Machine]] = defaultdict(set)
        self.events: list[Event] = []
        self._by_bmc: defaultdict[str | None, set[Machine]] = defaultdict(set)

    @property
    def wall(self) -> float:
        """`now` as a date, for records."""
        return self.now + self._wall_offset + self.faults.api.clock_skew

    @property
    def ubuntu_series(self) -> list[str]:
        """The series of Ubuntu that have an image."""
        return [image.removeprefix("ubuntu/") for image in self.images.held if image.startswith("ubuntu/")]

    @property
    def default_domain(self) -> str:
        """The domain of a node that is given none."""
        return next(name for name, domain in self.groups["domain"].items() if domain.is_default)

    def next_id(self, kind: str) -> int:
        """The next number for a kind of object, from 1."""
        self._ids[kind] += 1
        return self._ids[kind]

    def group(self, kind: str, name: str) -> Group:
        """The zone, pool, domain or tag of that name, made if need be."""
        if name not in self.groups[kind]:
            self.groups[kind][name] = Group(self.next_id(kind), name)
        return self.groups[kind][name]

    def after(self, seconds: float, machine: Machine, change: Callable[[], None]) -> None:
        """Schedule a change. It is cancelled if the machine changes status or is deleted first."""
        heapq.heappush(self._due, (self.now + seconds, self.next_id("change"), machine, machine.epoch, change))

    def always_after(self, seconds: float, machine: Machine, change: Callable[[], None]) -> None:
        """Schedule a change that only the machine's deletion cancels."""
        heapq.heappush(self._due, (self.now + seconds, self.next_id("change"), machine, None, change))

    def catch_up(self, now: float) -> None:
        """Apply every scheduled change that is due, each at its own time."""
        while self._due and self._due[0][0] <= now:
            self.now, _, machine, epoch, change = heapq.heappop(self._due)
            if machine.epoch == epoch or (epoch is None and machine.system_id in self.machines):
                change()
        self.now = now
        self.images.catch_up(now)

    @staticmethod
    def system_id(number: int) -> str:
        """The id of the node with this number."""
        # Multiplying by a prime spreads the ids, and never gives one twice.
        scrambled = number * 118_114_309 % len(_ID_LETTERS) ** 6
        return "".join(_ID_LETTERS[scrambled // 24**place % 24] for place in range(6))

    def _interfaces(self) -> Iterator[Interface]:
        nodes: list[Node] = [*self.machines.values(), *self.devices.values()]
        return (interface for node in nodes for interface in node.interfaces)

    def node_named(self, hostname: str) -> Node | None:
        """The machine or device with this hostname, or None."""
        devices = (device for device in self.devices.values() if device.hostname == hostname)
        return self.by_hostname.get(hostname) or next(devices, None)

    def node_with(self, mac: str) -> Node | None:
        """The machine or device that has a physical interface with this MAC, or None."""
        devices = (device for device in self.devices.values() for nic in device.interfaces if nic.mac == mac)
        return self.by_mac.get(mac) or next(devices, None)

    def add_machine(self, hostname: str, macs: list[str]) -> Machine:
        """Add a New machine, with an interface for each MAC."""
        number = self.next_id("machine")
        system_id = self.system_id(number)
        hostname = hostname or f"node-{system_id}"
        machine = Machine(number, system_id, hostname, self.hardware.find(hostname, macs, number))
        machine.domain = self.default_domain
        self.machines[system_id] = self.by_hostname[hostname] = machine
        self.by_status[machine.status].add(machine)
        for index, mac in enumerate(macs):
            self.add_nic(machine, f"eth{index}", mac)
        return machine

    def add_nic(self, machine: Machine, name: str, mac: str) -> Interface:
        """Give a machine a physical interface. It boots from its first."""
        interface = Interface(self.next_id("interface"), name, mac)
        machine.interfaces.append(interface)
        machine.boot_interface = machine.boot_interface or interface
        self.by_mac[mac] = machine
        return interface

    def holder_of(self, mac: str) -> str | None:
        """MAAS's description of the physical interface that has this MAC."""
        node = self.node_with(mac)
        nics = [nic for nic in node.interfaces if nic.mac == mac and nic.type == "physical"] if node else []
        return f"{nics[0].name} (physical) on {node.hostname}" if node and nics else None

    def move_mac(self, node: Node, old: str, new: str | None) -> None:
        """Update the MAC index after a physical interface is added, removed or given another MAC."""
        self.by_mac.pop(old, None)
        if new and isinstance(node, Machine):
            self.by_mac[new] = node

    def remove_machine(self, machine: Machine) -> None:
        """Delete a machine, and its events and results with it."""
        machine.epoch += 1
        del self.machines[machine.system_id], self.by_hostname[machine.hostname]
        self.by_status[machine.status].discard(machine)
        self._by_bmc[_bmc(machine.power_type, machine.power_parameters)].discard(machine)
        for interface in machine.interfaces:
            interface.unlink()
        for mac in machine.macs:
            self.by_mac.pop(mac, None)

    def rename(self, machine: Machine, hostname: str) -> None:
        """Change a machine's hostname. Its hardware takes on the scenario's entries for that name."""
        self.by_hostname[hostname] = self.by_hostname.pop(machine.hostname)
        machine.hostname = hostname
        self.hardware.name(machine.box, hostname)

    def bmc_is_taken(self, power_type: str, parameters: dict[str, Any], but: Machine | None) -> bool:
        """True if another machine has this IPMI address and user."""
        bmc = _bmc(power_type, parameters)
        return bmc is not None and any(machine is not but for machine in self._by_bmc[bmc])

    def set_power(self, machine: Machine, power_type: str, parameters: dict[str, Any]) -> None:
        """Replace a machine's power settings."""
        self._by_bmc[_bmc(machine.power_type, machine.power_parameters)].discard(machine)
        machine.power_type, machine.power_parameters = power_type, parameters
        self._by_bmc[_bmc(power_type, parameters)].add(machine)

    def place(self, machine: Machine, status: Status) -> None:
        """Set a machine's status without adding an event."""
        self.by_status[machine.status].discard(machine)
        self.by_status[status].add(machine)
        machine.status = status
        machine.epoch += 1

    def move(self, machine: Machine, status: Status) -> None:
        """Change a machine's status as MAAS does: with an event, and with no owner in New or Ready."""
        old = machine.status
        if status is old:
            return
        if old not in RESCUE and old is not Status.TESTING:
            machine.previous_status = old
        if status in (Status.NEW, Status.READY):
            machine.owner = None
        self.place(machine, status)
        owner = f" (to {machine.owner})" if status is Status.ALLOCATED else ""
        self.note(machine, "Node changed status", f"From '{old.label}' to '{status.label}'{owner}", "DEBUG")

    def note(self, machine: Machine, kind: str, text: str = "", level: str = "INFO", user: str = "unknown") -> None:
        """Add an event. One at INFO or above becomes the status message."""
        delay, missed = self.faults.event_delay_and_loss()
        event = Event(len(self.events) + 1, machine, level, kind, text, user, self.wall, self.now + delay, missed)
        self.events.append(event)
        machine.events.append(event)
        if level != "DEBUG":
            machine.status_message = f"{kind} - {text}" if text else kind

    def note_request(self, machine: Machine, kind: str, user: str, comment: str = "") -> None:
        """Add the event that says who asked for something."""
        self.note(machine, kind, f"({user}) - {comment}" if comment else f"({user})", "DEBUG", user)

    def begin_results(self, machine: Machine, kind: Kind, scripts: tuple[str, ...]) -> ResultSet:
        """Give a machine a new current set of results, all pending."""
        tags = {script.name: script.tags for script in self.region.scripts}
        results = [Result(self.next_id("result"), name, tags=tags.get(name, ())) for name in scripts]
        machine.current[kind] = ResultSet(self.next_id("results"), kind, self.wall, results)
        machine.results.append(machine.current[kind])
        return machine.current[kind]
