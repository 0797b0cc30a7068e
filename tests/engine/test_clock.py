import pytest

from maasflow.api import VirtualClock


def test_threads_overlap_in_simulated_time():
    clock, woke = VirtualClock(start=0), []
    for seconds in (30, 10, 20):
        clock.start_thread(lambda seconds=seconds: (clock.sleep(seconds), woke.append(clock.now())))

    clock.sleep(25)

    assert (woke, clock.now()) == ([10, 20], 25)
    clock.sleep(25)
    assert woke == [10, 20, 30]


def test_a_thread_that_is_ended_does_no_more():
    clock, done = VirtualClock(start=0), []

    def work():
        with pytest.raises(SystemExit):
            clock.sleep(10)
        done.append(clock.now())

    clock.end_thread(clock.start_thread(work))
    clock.sleep(20)

    assert done == [0]
