"""The fleets that every tool is given, and the least time in which each could be deployed.

These numbers were fixed before any tuning. Do not change them to meet a goal.
"""

from __future__ import annotations

import random
from dataclasses import dataclass
from enum import Enum
from typing import Any

from benchmarks.prices import WRITES
from benchmarks.region import PROCESSES
from maasflow.model.policy import Policy

SEED = 1
MINUTES = {"commission": (5, 10), "test": (1, 5), "deploy": (10, 25)}
ONE_FAULT_IN = 5
TIMEOUT = {"ready": 7200, "deployed": 14400, "attempts": 2}
SERIES = "noble"
#: MAAS takes this long to put back a machine whose BMC does not answer.
FALL_BACK = 5
ONE_DEAD_IN, DEAD_RACK = 20, 24
MAX_UNAVAILABLE = 10
_POWER_SECONDS = {"power": 4, "release": 4}

_BONDED_HARDWARE = {"nics": 2, "disks": {"sda": "500G", "sdb": "2T", "sdc": "2T"}}
_BONDED_ROLE = {
    "interfaces": {"bond0": {"type": "bond", "parents": ["eth0", "eth1"], "bond_mode": "802.3ad"}},
    "disk_layout": {
        "disk": {"md0": {"type": "raid", "level": 1, "devices": ["sdb", "sdc"], "fs_type": "ext4", "mount": "/srv"}}
    },
}

PLAIN_WRITES = ("POST machines", "allocate", "deploy")
_UPGRADE_WRITES = ("release", "allocate", "deploy")
_BONDED_WRITES = ("create_bond", "link_subnet", "POST raids", "format", "mount")
_RECREATE = ("DELETE machines", "POST machines")
_REDEPLOY = ("mark_broken", "mark_fixed", "allocate", "deploy")


class Kind(Enum):
    """What sets a fleet apart."""

    PLAIN = "plain"
    BONDED = "bond and RAID"
    UPGRADE = "upgrade"
    DEAD = "5% dead BMCs"
    DEAD_RACK = "24 dead BMCs"


@dataclass(frozen=True)
class Fault:
    """What a server does wrong, the stages that it must repeat, and the writes of its recipes."""

    hardware: dict[str, Any]
    repeats: tuple[str, ...]
    writes: tuple[str, ...]


NO_FAULT = Fault({}, (), ())
DEAD_BMC = Fault({stage: ["bmc-dead"] for stage in ("commission", "deploy", "release")}, (), ())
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


@dataclass(frozen=True)
class Fleet:
    """Servers, and the version of the MAAS that is to deploy them."""

    servers: tuple[Server, ...]
    version: str = "3.4"
    kind: Kind = Kind.PLAIN

    @classmethod
    def of(cls, size: int, version: str = "3.4", kind: Kind = Kind.PLAIN) -> Fleet:
        """Every fifth server has a fault, the six kinds in turn. A smaller fleet is the start of a larger one."""
        dice = random.Random(SEED)
        servers = []
        for number in range(1, size + 1):
            seconds = {stage: round(60 * dice.uniform(*minutes)) for stage, minutes in MINUTES.items()}
            servers.append(Server(number, seconds, _fault(number, kind)))
        return cls(tuple(servers), version, kind)

    @property
    def healthy(self) -> list[Server]:
        """The servers that can be deployed: all but those with a dead BMC."""
        return [server for server in self.servers if server.fault != DEAD_BMC]

    @property
    def scenario(self) -> dict[str, Any]:
        """For the simulator."""
        parts = _BONDED_HARDWARE if self.kind is Kind.BONDED else {}
        hardware = {
            server.name: {"seconds": server.seconds | _POWER_SECONDS, **parts, **server.fault.hardware}
            for server in self.servers
        }
        running = self.servers if self.kind is Kind.UPGRADE else ()
        machines = {
            server.name: {
                "mac": server.mac,
                "status": "Deployed",
                "distro_series": "jammy",
                "power_parameters": server.power,
            }
            for server in running
        }
        return {"version": self.version, "hardware": hardware, "machines": machines}

    @property
    def pillar(self) -> dict[str, Any]:
        """For maasflow."""
        machines = {
            server.name: {
                "pxe_interface_mac": server.mac,
                "role": "server",
                "power_parameters": {"power_type": "ipmi", **server.power},
            }
            for server in self.servers
        }
        role = {"distro_series": SERIES, **(_BONDED_ROLE if self.kind is Kind.BONDED else {})}
        return {"maas": {"region": {"timeout": TIMEOUT, "roles": {"server": role}, "machines": machines}}}

    def own_time(self, server: Server) -> float:
        """A server's time to Deployed, if every write were free and came at the first possible moment."""
        seconds = server.seconds | {"grace": FALL_BACK + Policy().grace}
        stages = ("deploy",) if self.kind is Kind.UPGRADE else MINUTES
        return sum(seconds[stage] for stage in (*stages, *server.fault.repeats))

    @property
    def write_seconds(self) -> float:
        """The processor seconds of the necessary writes: those of each deployment, and of the recipes."""
        usual = {Kind.UPGRADE: _UPGRADE_WRITES, Kind.BONDED: PLAIN_WRITES + _BONDED_WRITES}.get(self.kind, PLAIN_WRITES)
        return sum(WRITES[self.version][write] for server in self.healthy for write in (*usual, *server.fault.writes))

    @property
    def bound(self) -> float:
        """No tool that sends those writes can be done sooner."""
        own = [self.own_time(server) for server in self.healthy]
        by_maas = self.write_seconds / PROCESSES + min(server.seconds["deploy"] for server in self.healthy)
        by_limit = sum(own) / MAX_UNAVAILABLE if self.kind is Kind.UPGRADE else 0
        return max(*own, by_maas, by_limit)


def _fault(number: int, kind: Kind) -> Fault:
    if (kind is Kind.DEAD and number % ONE_DEAD_IN == 1) or (kind is Kind.DEAD_RACK and number <= DEAD_RACK):
        return DEAD_BMC
    nth, sound = divmod(number, ONE_FAULT_IN)
    fault = NO_FAULT if sound else FAULTS[(nth - 1) % len(FAULTS)]
    # An upgrade commissions nothing, so only the faults of a deployment can show.
    return NO_FAULT if kind is Kind.UPGRADE and "deploy" not in fault.writes else fault
