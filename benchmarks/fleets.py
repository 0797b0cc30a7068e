"""The fleets that every tool is given, and the least time in which each could be deployed.

These numbers were fixed before the first measurement. Do not change them to meet a goal.
"""

from __future__ import annotations

import random
from dataclasses import dataclass
from typing import Any

from benchmarks.costs import price
from maasflow.model.policy import Policy

SEED = 1
MINUTES = {"commission": (5, 10), "test": (1, 5), "deploy": (10, 25)}
ONE_FAULT_IN = 5
TIMEOUT = {"ready": 7200, "deployed": 14400, "attempts": 2}
SERIES = "noble"
#: MAAS takes this long to put back a machine whose BMC does not answer.
FALL_BACK = 5

PLAIN_WRITES = ("create", "allocate", "deploy")
_RECREATE = ("delete", "create")
_REDEPLOY = ("mark_broken", "mark_fixed", "allocate", "deploy")


@dataclass(frozen=True)
class Fault:
    """What a server does wrong, the stages that it must repeat, and the writes of its recipes."""

    hardware: dict[str, Any]
    repeats: tuple[str, ...]
    writes: tuple[str, ...]


NO_FAULT = Fault({}, (), ())
FAULTS = (
    Fault({"commission": ["stay-new", "ok"]}, ("grace",), _RECREATE),
    Fault({"commission": ["fail", "ok"]}, ("commission",), _RECREATE),
    Fault({"test": ["fail"]}, (), ("override_failed_testing",)),
    Fault({"deploy": ["stay-allocated", "ok"]}, ("grace",), _REDEPLOY),
    Fault({"deploy": ["fail", "ok"]}, ("deploy",), _REDEPLOY),
    Fault({"encrypted_disks": True}, ("deploy", "commission", "test", "deploy"), (*_REDEPLOY * 2, "commission")),
)


@dataclass(frozen=True)
class Server:
    """One server: how long each stage takes it, and its fault."""

    number: int
    seconds: dict[str, int]
    fault: Fault

    @property
    def name(self) -> str:
        """Its hostname."""
        return f"node{self.number:05}"

    @property
    def mac(self) -> str:
        """The MAC that it boots from."""
        return "52:54:00:" + self.number.to_bytes(3, "big").hex(":")

    @property
    def power(self) -> dict[str, str]:
        """Its BMC's address and account."""
        return {"power_address": f"2001:db8::{self.number:x}", "power_user": "bmc", "power_pass": "example-password"}

    @property
    def ideal(self) -> float:
        """Its own time to Deployed, if every write were free and came at the first possible moment."""
        seconds = self.seconds | {"grace": FALL_BACK + Policy().grace}
        return sum(seconds[stage] for stage in (*MINUTES, *self.fault.repeats))


@dataclass(frozen=True)
class Fleet:
    """Servers that MAAS does not know yet."""

    servers: tuple[Server, ...]

    @classmethod
    def of(cls, size: int) -> Fleet:
        """Every fifth server has a fault, the six kinds in turn. A smaller fleet is the start of a larger one."""
        dice = random.Random(SEED)
        servers = []
        for number in range(1, size + 1):
            seconds = {stage: round(60 * dice.uniform(*minutes)) for stage, minutes in MINUTES.items()}
            nth, sound = divmod(number, ONE_FAULT_IN)
            servers.append(Server(number, seconds, NO_FAULT if sound else FAULTS[(nth - 1) % len(FAULTS)]))
        return cls(tuple(servers))

    @property
    def scenario(self) -> dict[str, Any]:
        """For the simulator."""
        hardware = {server.name: {"seconds": server.seconds, **server.fault.hardware} for server in self.servers}
        return {"hardware": hardware, "api": {"charge": True}}

    @property
    def pillar(self) -> dict[str, Any]:
        """For maasflow."""
        machines = {
            server.name: {
                "pxe_interface_mac": server.mac,
                "distro_series": SERIES,
                "power_parameters": {"power_type": "ipmi", **server.power},
            }
            for server in self.servers
        }
        return {"maas": {"region": {"timeout": TIMEOUT, "machines": machines}}}

    @property
    def ideal(self) -> float:
        """The seconds that the slowest server needs."""
        return max(server.ideal for server in self.servers)

    @property
    def write_limit(self) -> float:
        """The seconds that MAAS needs for the writes of a deployment and the recipes, one after the other."""
        return sum(price(write) for server in self.servers for write in (*PLAIN_WRITES, *server.fault.writes))
