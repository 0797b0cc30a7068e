"""Draws a history from a seed, and plays it: runs, crashes, API faults, pauses, edits and other people."""

import random
from contextlib import closing
from dataclasses import dataclass, replace
from random import Random

from tests.harness import VERSIONS
from tests.soak.commands import VERBS, Command
from tests.soak.faults import API_FAULTS, CRASHES, HOOK_FAULTS, Fault
from tests.soak.other_users import USER_ACTIONS
from tests.soak.scenarios import SCENARIOS
from tests.soak.steps import EDITS, Edit, LoseJournal, Prune, Resume, Run, Sleep, Somebody
from tests.soak.world import World

BOOT = ("fail", "hang", "power-refused", "bmc-unreachable", "bmc-dead", "no-pxe", "mirror", "cloud-init")
HARDWARE = {
    "commission": ("stay-new", *BOOT),
    "test": ("fail",),
    "deploy": ("stay-allocated", *BOOT),
    "release": ("fail", "hang", "power-refused", "bmc-dead", "polled-off"),
}
#: What may happen, at which kind of request, and within how many of those.
FAULTS = (
    (CRASHES, "write", 5),
    (API_FAULTS, "write", 5),
    (USER_ACTIONS, "read", 40),
    (USER_ACTIONS, "after write", 5),
    ([*API_FAULTS, *CRASHES, "outage"], "read", 40),
    (["outage", "cut-short"], "write", 5),
    (USER_ACTIONS, "allocate", 1),
)
PAUSES = ((USER_ACTIONS, "journal", 5), (USER_ACTIONS, "record", 10), (["pause"], "write", 5))
ROLLOUTS = ({"max_in_flight": 1}, {"max_in_flight": 2}, {"canary": 1}, {"max_in_flight": 1, "max_failures": 1})
UPGRADE_ROLLOUTS = ({"max_unavailable": 2}, {"max_unavailable": 2, "one_at_a_time": "zone"})


class BrokenPromise(AssertionError):
    """The oracle has objected."""


@dataclass(frozen=True)
class History:
    """`rack` has each machine's scenario, and the faults of its hardware."""

    rack: tuple[tuple[str, dict], ...]
    steps: tuple
    version: str
    erases: bool = False
    lost_events: float = 0

    def __str__(self):
        site = f"MAAS {self.version}, erases on release: {self.erases}, lost events: {self.lost_events}"
        machines = (f"kvm{number}: {name} {hardware}" for number, (name, hardware) in enumerate(self.rack, 1))
        return "\n".join((site, *machines, *map(repr, self.steps)))

    def play(self, world=None):
        """Raises BrokenPromise at the first step that breaks one. A command that crashed is given again at the end."""
        random.seed(0)  # the client draws the jitter of its retries from the shared generator
        with closing(world or World(self)) as world:
            for step in (*self.steps, Resume()):
                step.play(world)
                world.oracle.check_bystanders()
                if world.oracle.breaches:
                    raise BrokenPromise("\n".join((*dict.fromkeys(world.oracle.breaches), str(self))))
        return world


def plain(name, faults=()):
    """A scenario with nothing added. Each has its own version of MAAS."""
    scenario = SCENARIOS[name]
    first = Run(scenario.command, (*scenario.faults, *faults), scenario.rival)
    rack = tuple((each, {}) for each in (name, *scenario.neighbours))
    version = scenario.version or Random(name).choice(VERSIONS)
    return History(rack, (*scenario.before, first, *scenario.then), version, scenario.erases)


def drawn(seed, name=None):
    """The history of this seed. It opens with the named scenario, or with any."""
    dice = Dice(f"{name} {seed}")
    name = name or dice.choice(list(SCENARIOS))
    opening, scenario = plain(name, dice.faults(SCENARIOS[name].command)), SCENARIOS[name]
    others = [dice.choice(list(SCENARIOS)) for _ in range(0 if scenario.neighbours else dice.choice((0, 0, 1, 2)))]
    steps, command = list(opening.steps), scenario.command
    for _ in range(dice.randint(1, 3)):
        if dice.chance(0.35):
            command = dice.command()
        steps += dice.steps(command)
    return replace(
        opening,
        rack=tuple((each, dice.hardware()) for each in (name, *scenario.neighbours, *others)),
        steps=tuple(steps),
        version=dice.choice(VERSIONS),
        erases=opening.erases or dice.chance(0.15),
        lost_events=0.3 * dice.chance(0.2),
    )


class Dice(Random):
    def chance(self, share):
        return self.random() < share

    def hardware(self):
        stages = [stage for stage in HARDWARE if self.chance(0.2)]
        return {stage: [*self.choices(HARDWARE[stage], k=self.randint(1, 2)), "ok"] for stage in stages}

    def faults(self, command):
        return tuple(self._fault(command) for _ in range(self.choice((0, 1, 1, 2, 3))))

    def _fault(self, command):
        if command.hooks and self.chance(0.5):
            what = self.choice(list(self.choice((CRASHES, HOOK_FAULTS, USER_ACTIONS))))
            return Fault(what, self.choice(command.hooks), self.choice((1, 1, 2)), self.choice((None, None, 0, 1)))
        pauses = self.chance(0.25)
        names, on, most = self.choice(PAUSES if pauses else FAULTS)
        fault = Fault(self.choice(list(names)), on, self.randint(1, most), self.choice((None, None, 0, 1, 2)))
        return replace(fault, pause=self.choice((15, 15, 60, 2000))) if pauses else fault

    def command(self):
        verb = self.choice(("deploy", "deploy", "reimage", "upgrade", *VERBS))
        drives, releases, upgrades = VERBS[verb].drives, VERBS[verb].releases, Command(verb).upgrades
        rollouts = UPGRADE_ROLLOUTS if upgrades else ROLLOUTS
        return Command(
            verb,
            attempts=self.choice((2, 1, 0, 3)) if drives or verb.startswith("wait") else 0,
            left_out=self.choice((1, 2)) if self.chance(0.15) else None,
            ignored=self.choice((1, 2)) if self.chance(0.15) else None,
            rollout=tuple(self.choice(rollouts).items()) if drives and self.chance(0.5) else (),
            erase=releases and not upgrades and self.chance(0.5),
            hooks=VERBS[verb].hooks if self.chance(0.8 if upgrades else 0.3) else (),
            by_role=self.chance(0.3),
            credentials=verb == "sync" and self.chance(0.5),
        )

    def steps(self, command):
        """Perhaps something between two commands, and then perhaps the command."""
        between = self.choice((
            (),
            (Resume(),),
            (Somebody(self.choice(list(USER_ACTIONS)), self.randrange(3)), Sleep(self.choice((0, 5, 60)))),
            (Sleep(self.choice((5, 60, 3600))),),
            (Edit(self.choice(list(EDITS)), self.randrange(3)), Resume()),
            (self.choice((LoseJournal(), Prune(self.choice((0, 3, 10))))),),
        ))  # fmt: skip
        if not self.chance(0.6):
            return between
        host, after = self.choice(("ours", "other", "other")), self.choice((0, 0.1, 1, 5, 15))
        rival = Run(self.choice((command, self.command())), host=host, after=after) if self.chance(0.15) else None
        return (*between, Run(command, self.faults(command), rival))
