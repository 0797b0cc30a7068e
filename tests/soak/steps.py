"""The steps of a history. Each is plain data, so a failure prints as what happened."""

from dataclasses import dataclass

from tests.harness import bmc, mac
from tests.soak.commands import Command
from tests.soak.faults import Fault

SUBNET = "192.0.2.0/24"
USER_DATA_TOKEN = "join-7c1e5b90d3"


def _address(offset):
    return lambda number: {
        "interfaces": {
            "pxe": {"mac": mac(number), "mode": "static", "ip": f"192.0.2.{offset + number}", "subnet": SUBNET}
        }
    }


def _power(**login):
    return lambda number: {"power_parameters": {"power_type": "ipmi", "power_address": bmc(number), **login}}


#: The keys that each edit sets in the definition of the machine with this number.
EDITS = {
    "address": _address(100),
    "other-address": _address(150),
    "lvm": lambda _: {"disk_layout": {"type": "lvm"}},
    "flat": lambda _: {"disk_layout": {"type": "flat"}},
    "second-disk": lambda _: {"disk_layout": {"type": "flat", "bootable_device": "sdb"}},
    "noble": lambda _: {"distro_series": "noble"},
    "no-image": lambda _: {"distro_series": "nobel"},
    "no-zone": lambda _: {"zone": "esat"},
    "no-bmc-password": _power(power_user="bmc"),
    "bmc-login-in-maas": _power(credentials="kept"),
    "no-fio": lambda _: {"recovery": {"fio": "none"}},
    "no-fio-recipe": lambda _: {"recovery": {"recipes": {"redeploy-after-fio": False}}},
    "more-cpus": lambda _: {"expect": {"cpus": 64}},
    "user-data": lambda _: {"user_data": f"#cloud-config\nntp: {{}}\ntoken: {USER_DATA_TOKEN}\n"},
    "jammy": lambda _: {"distro_series": "jammy"},
    "settings": lambda _: {"zone": "default", "tags": ["web", "eu"], "description": "row 9"},
    "no-override": lambda _: {"recovery": {"never_override": ["smart*"]}},
}


@dataclass(frozen=True)
class Run:
    """A command. Its `rival` starts `after` seconds later, and shares its journal if it is on the same host."""

    command: Command
    faults: tuple[Fault, ...] = ()
    rival: "Run | None" = None
    host: str = "ours"
    after: float = 0

    def play(self, world):
        world.run(self)


@dataclass(frozen=True)
class Resume:
    """The same command again, if it crashed."""

    def play(self, world):
        if world.unfinished:
            world.run(Run(world.unfinished.command))


@dataclass(frozen=True)
class Somebody:
    action: str
    target: int = 0

    def play(self, world):
        world.somebody(self.action, self.target)


@dataclass(frozen=True)
class Sleep:
    """Time passes, and then we read the status."""

    seconds: float

    def play(self, world):
        world.clock.sleep(self.seconds)
        world.status()


@dataclass(frozen=True)
class Edit:
    what: str
    target: int = 0

    def play(self, world):
        number = self.target % len(world.rack) + 1
        world.edit(f"kvm{number}", EDITS[self.what](number))


@dataclass(frozen=True)
class Prune:
    keep: int = 0

    def play(self, world):
        world.sim.prune_events(keep=self.keep)
        world.oracle.pruned = True


@dataclass(frozen=True)
class LoseJournal:
    def play(self, world):
        world.lose_journal()
