import pytest

from tests.soak.histories import HISTORIES_PER_SCENARIO, run_histories
from tests.soak.scenarios import SCENARIOS


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_promise_holds_and_every_machine_that_can_reach_the_goal_does(scenario):
    requests = []

    run_histories(scenario, HISTORIES_PER_SCENARIO, requests)

    assert len(requests) >= HISTORIES_PER_SCENARIO
