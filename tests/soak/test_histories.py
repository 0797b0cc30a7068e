"""The short soak. `python -m tests.soak.soak --replay SCENARIO` or `--replay SCENARIO:0` shows one of its histories."""

import pytest

from tests.soak import soak
from tests.soak.histories import drawn, plain
from tests.soak.scenarios import SCENARIOS


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_promise_holds_and_every_machine_that_can_reach_the_goal_does(scenario):
    assert plain(scenario).play().oracle.breaches == []
    assert drawn(0, scenario).play().oracle.breaches == []


def test_a_seed_replays_exactly(capsys):
    assert soak.main(["--replay", "erase-twice-at-once:1"]) == 0
    first = capsys.readouterr().out

    assert soak.main(["--replay", "erase-twice-at-once:1"]) == 0
    assert capsys.readouterr().out == first
    assert "sends release" in first
