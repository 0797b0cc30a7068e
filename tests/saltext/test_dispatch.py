"""Batches and silences, with a stand-in for the master on a virtual clock."""

import itertools
import math
from dataclasses import dataclass

import pytest

from maasflow.model.errors import BadInput
from maasflow.saltext.dispatch import Dispatch, Lost, NotSent, Reply, batch_size

SILENCE = 120


@dataclass
class Minion:
    takes: float = 60
    cut_off: tuple = (math.inf, math.inf)  # from when until when nothing gets through
    forgets: float = math.inf
    unheard: bool = False  # its return reaches the cache, but not us


class Master:
    def __init__(self, **minions):
        self.minions = minions
        self.clock = 0
        self.started = {}
        self.ended = {}
        self._due = []
        self._jobs = map(str, itertools.count())

    def run(self, at_once=99, expected=None):
        ends = {}
        for end in Dispatch(self, expected or list(self.minions), at_once, SILENCE):
            assert end.region not in ends
            ends[end.region], self.ended[end.region] = end, self.clock
        return ends

    def _reply(self, after, region, job, value):
        since, until = self.minions[region].cut_off
        if not since <= self.clock + after < until:
            self._due.append((self.clock + after, Reply(region, job, value)))
        return job

    def now(self):
        return self.clock

    def ping(self):
        for region in self.minions:
            self._reply(0, region, "roll", True)
        return "roll"

    def start(self, region):
        self.started[region] = self.clock
        minion = self.minions[region]
        return self._reply(math.inf if minion.unheard else minion.takes, region, f"job-{region}", "done")

    def find_job(self, region, job):
        minion = self.minions[region]
        has_it = self.clock < min(minion.forgets, self.started[region] + minion.takes)
        return self._reply(1, region, next(self._jobs), {"jid": job} if has_it else {})

    def listen(self):
        self._due.sort(key=lambda due: due[0])
        if self._due and self._due[0][0] <= self.clock:
            return self._due.pop(0)[1]
        self.clock += 1
        assert self.clock < 100_000
        return None

    def cached_return(self, region, job):
        return Reply(region, job, "cached") if self.minions[region].unheard else None


def test_a_deploy_may_take_hours_and_outlast_a_short_silence():
    assert Master(east=Minion(takes=30_000, cut_off=(1000, 1085))).run()["east"].value == "done"


def test_the_next_region_starts_as_soon_as_a_place_in_the_batch_is_free():
    master = Master(a=Minion(takes=500), b=Minion(takes=60), c=Minion(takes=60), d=Minion())

    master.run(at_once=2)

    assert master.started == {"a": 0, "b": 0, "c": 60, "d": 120}


def test_a_minion_that_is_down_gets_no_work_and_holds_up_no_batch():
    master = Master(east=Minion(cut_off=(0, math.inf)), west=Minion())

    ends = master.run(at_once=1)

    assert ends["east"] == Lost("east", "Its minion did not answer within 2m, so nothing was started there.")
    assert master.started == {"west": 0}


def test_a_minion_that_falls_silent_is_named_with_its_job_and_gives_up_its_place():
    master = Master(east=Minion(takes=9000, cut_off=(1000, math.inf)), west=Minion())

    ends = master.run(at_once=1)

    assert "fell silent" in ends["east"].why
    assert ends["east"].why.endswith("jobs.lookup_jid job-east")
    assert 1000 + SILENCE <= master.ended["east"] <= 1000 + SILENCE * 1.25
    assert ends["west"].value == "done"


def test_a_job_that_its_minion_no_longer_has_is_not_waited_for():
    assert "ended with no result" in Master(east=Minion(takes=9000, forgets=300)).run()["east"].why


def test_a_return_that_we_missed_is_found_in_the_cache():
    assert Master(east=Minion(unheard=True)).run()["east"].value == "cached"


def test_a_minion_that_matches_though_the_master_did_not_expect_it_is_deployed_too():
    assert set(Master(east=Minion(), west=Minion()).run(expected=["west"])) == {"east", "west"}


def test_a_job_that_the_master_does_not_confirm_fails_that_region_alone():
    class Stumbling(Master):
        def start(self, region):
            if region == "east":
                raise NotSent("Timed out.")
            return super().start(region)

    ends = Stumbling(east=Minion(), west=Minion()).run()

    assert ends["east"].why == "Timed out. The job may have started all the same."
    assert ends["west"].value == "done"


@pytest.mark.parametrize(("batch", "size"), [(None, 10), (3, 3), ("3", 3), ("25%", 3), ("0.5%", 1), ("100 %", 10)])
def test_a_batch_is_a_number_or_a_share_rounded_up(batch, size):
    assert batch_size(batch, 10) == size


@pytest.mark.parametrize("batch", [0, -1, 1.5, "0%", "101%", "half", True, ""])
def test_any_other_batch_is_refused(batch):
    with pytest.raises(BadInput, match="write a number of regions"):
        batch_size(batch, 10)
