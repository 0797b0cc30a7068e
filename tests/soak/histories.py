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

from tests.harness import VERSIONS
from tests.soak.faults import API_FAULTS, CRASHES, Fault
from tests.soak.other_users import USER_ACTIONS
from tests.soak.scenarios import SCENARIOS, Command
from tests.soak.world import World

#: The short run gives each scenario this many histories. The first is the simplest: the scenario alone.
HISTORIES_PER_SCENARIO = 4


TARGETS = st.sampled_from([None, None, 0, 1, 2])


def tries(*failures):
    return st.lists(st.sampled_from(failures), max_size=2).map(lambda drawn: [*drawn, "ok"])


def sometimes(*rare, usually=None):
    return st.sampled_from([usually] * 3 * len(rare) + list(rare))


def faults_of(names, on, most):
    return st.builds(Fault, st.sampled_from(list(names)), st.just(on), st.integers(1, most), TARGETS)


BOOT = ("fail", "hang", "power-refused", "bmc-unreachable", "no-pxe", "mirror", "cloud-init")
HARDWARE = st.fixed_dictionaries(
    {},
    optional={"commission": tries("stay-new", *BOOT), "test": tries("fail"), "deploy": tries("stay-allocated", *BOOT)},
)
SCENARIO_NAMES = st.sampled_from(list(SCENARIOS))
FAULTS = st.lists(
    st.one_of(
        faults_of(CRASHES, "write", 5),
        faults_of(API_FAULTS, "write", 5),
        faults_of(USER_ACTIONS, "read", 40),
        faults_of(USER_ACTIONS, "after write", 5),
        faults_of([*API_FAULTS, *CRASHES, "outage"], "read", 40),
        faults_of(["outage"], "write", 5),
        faults_of(USER_ACTIONS, "allocate", 1),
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
    """Commands against a small rack. After every step, no safety promise has been broken."""

    def __init__(self, opening, request_counts):
        super().__init__()
        self.opening, self.request_counts, self.world = opening, request_counts, None

    @initialize(
        data=st.data(),
        hardware=HARDWARE,
        others=st.lists(st.tuples(SCENARIO_NAMES, HARDWARE), max_size=2),
        erases=sometimes(True, usually=False),
        lost_events=sometimes(0.3, usually=0),
        version=st.sampled_from(VERSIONS),
        faults=FAULTS,
        restarted=st.sampled_from([True, False]),
    )
    def first_command(self, data, hardware, others, erases, lost_events, version, faults, restarted):
        scenario = SCENARIOS[data.draw(self.opening, label="scenario")]
        rack = [(scenario, hardware), *((SCENARIOS[name], each) for name, each in others)]
        self.world = World(rack, scenario.user, scenario.erases or erases, lost_events, version)
        self.command = scenario.command
        self.world.run(self.command, [*scenario.faults, *faults])
        if restarted and self.world.unfinished:
            self.world.run(self.command)

    @rule(faults=FAULTS)
    def again(self, faults):
        self.world.run(self.command, faults)

    @rule(command=COMMANDS, faults=FAULTS)
    def another_command(self, command, faults):
        self.command = command
        self.world.run(command, faults)

    @rule(action=st.sampled_from(list(USER_ACTIONS)), number=st.integers(0, 2), then=st.sampled_from([0, 5, 60]))
    def somebody_acts(self, action, number, then):
        self.world.somebody(action, number)
        self.world.clock.sleep(then)

    @rule(seconds=st.sampled_from([5, 60, 3600]))
    def time_passes_and_we_read_the_status(self, seconds):
        self.world.clock.sleep(seconds)
        self.world.status()

    @precondition(lambda self: self.world.unfinished)
    @rule()
    def the_journal_is_lost(self):
        self.world.lose_journal()

    @invariant()
    def every_promise_holds(self):
        if self.world.oracle.breaches:
            raise BrokenPromise("\n".join(self.world.oracle.breaches))

    def teardown(self):
        """Run a command that crashed once more, without faults."""
        if self.world is None:
            return
        try:
            if self.world.unfinished and not self.world.oracle.breaches:
                self.world.run(self.world.unfinished)
                self.every_promise_holds()
            if not self.world.oracle.breaches:
                self.request_counts.append(len(self.world.sim.log))
        finally:
            self.world.close()


def run_histories(scenario, histories, request_counts, batch_seed=0, shrink=True):
    """Run histories that open with this scenario, or with any. `request_counts` gets the requests of each that held."""
    opening = st.just(scenario) if scenario else SCENARIO_NAMES
    limits = settings(
        max_examples=histories,
        stateful_step_count=4,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(
        seed(f"{scenario} {batch_seed}")(lambda: Histories(opening, request_counts)), settings=limits
    )
