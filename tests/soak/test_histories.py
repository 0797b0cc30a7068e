import pytest

from tests.soak.histories import HISTORIES_PER_STORY, live
from tests.soak.stories import STORIES


@pytest.mark.parametrize("story", STORIES)
def test_every_promise_holds_and_every_machine_that_can_arrive_does(story):
    requests = []

    live(story, HISTORIES_PER_STORY, requests)

    assert len(requests) >= HISTORIES_PER_STORY
