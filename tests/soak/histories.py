"""The state machine: runs, crashes, API faults and other people, in any order."""

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.soak.night import Night
from tests.soak.people import DEEDS
from tests.soak.stories import STORIES, Command
from tests.soak.troubles import API_FAULTS, CRASHES, Trouble

#: The short run gives each story this many histories. The first is the simplest: the story alone.
HISTORIES_PER_STORY = 4


BOXES = st.sampled_from([None, None, 0, 1, 2])


def tries(*faults):
    return st.lists(st.sampled_from(faults), max_size=2).map(lambda failures: [*failures, "ok"])


def sometimes(*rare, usually=None):
    return st.sampled_from([usually] * 3 * len(rare) + list(rare))


def troubles(names, on, most):
    return st.builds(Trouble, st.sampled_from(list(names)), st.just(on), st.integers(1, most), BOXES)


BOOT = ("fail", "hang", "power-refused", "bmc-unreachable", "no-pxe", "mirror", "cloud-init")
HARDWARE = st.fixed_dictionaries(
    {},
    optional={"commission": tries("stay-new", *BOOT), "test": tries("fail"), "deploy": tries("stay-allocated", *BOOT)},
)
STORY_NAMES = st.sampled_from(list(STORIES))
TROUBLES = st.lists(
    st.one_of(
        troubles(CRASHES, "write", 5),
        troubles(API_FAULTS, "write", 5),
        troubles(DEEDS, "read", 40),
        troubles(DEEDS, "after write", 5),
        troubles([*API_FAULTS, *CRASHES, "outage"], "read", 40),
        troubles(["outage"], "write", 5),
        troubles(DEEDS, "allocate", 1),
    ),
    max_size=3,
)
COMMANDS = st.builds(
    Command,
    goal=st.sampled_from([None, None, "Ready", "Deployed"]),
    attempts=st.sampled_from([2, 1, 0, 3]),
    left_out=sometimes(1, 2),
    ignored=sometimes(1, 2),
    rollout=sometimes((("max_in_flight", 1),), (("canary", 1),), (("max_failures", 1),), usually=()),
)


class BrokenPromise(AssertionError):
    """The oracle has objected."""


class Histories(RuleBasedStateMachine):
    """A night in the life of a small rack. After every step, no promise has been broken."""

    def __init__(self, opening, tally):
        super().__init__()
        self.opening, self.tally, self.night = opening, tally, None

    @initialize(
        data=st.data(),
        faults=HARDWARE,
        others=st.lists(st.tuples(STORY_NAMES, HARDWARE), max_size=2),
        erases=sometimes(True, usually=False),
        lost_events=sometimes(0.3, usually=0),
        troubles=TROUBLES,
        restarted=st.sampled_from([True, False]),
    )
    def evening(self, data, faults, others, erases, lost_events, troubles, restarted):
        story = STORIES[data.draw(self.opening, label="story")]
        boxes = [(story, faults), *((STORIES[name], hardware) for name, hardware in others)]
        self.night, self.command = Night(boxes, story.user, story.erases or erases, lost_events), story.command
        self.night.run(self.command, [*story.troubles, *troubles])
        if restarted and self.night.unfinished:
            self.night.run(self.command)

    @rule(troubles=TROUBLES)
    def again(self, troubles):
        self.night.run(self.command, troubles)

    @rule(command=COMMANDS, troubles=TROUBLES)
    def another_command(self, command, troubles):
        self.command = command
        self.night.run(command, troubles)

    @rule(deed=st.sampled_from(list(DEEDS)), box=st.integers(0, 2), then=st.sampled_from([0, 5, 60]))
    def somebody_acts(self, deed, box, then):
        self.night.somebody(deed, box)
        self.night.clock.sleep(then)

    @rule(seconds=st.sampled_from([5, 60, 3600]))
    def time_passes_and_we_look(self, seconds):
        self.night.clock.sleep(seconds)
        self.night.look()

    @precondition(lambda self: self.night.unfinished)
    @rule()
    def the_journal_is_lost(self):
        self.night.lose_journal()

    @invariant()
    def every_promise_holds(self):
        if self.night.oracle.breaches:
            raise BrokenPromise("\n".join(self.night.oracle.breaches))

    def teardown(self):
        """In the morning, a command that crashed is given once more, in peace."""
        if self.night is None:
            return
        try:
            if self.night.unfinished and not self.night.oracle.breaches:
                self.night.run(self.night.unfinished)
                self.every_promise_holds()
            if not self.night.oracle.breaches:
                self.tally.append(len(self.night.sim.log))
        finally:
            self.night.close()


def live(story, histories, tally, dice=0, shrink=True):
    """Run histories that open with this story, or with any. `tally` gets the requests of each that held."""
    opening = st.just(story) if story else STORY_NAMES
    limits = settings(
        max_examples=histories,
        stateful_step_count=4,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(f"{story} {dice}")(lambda: Histories(opening, tally)), settings=limits)
