from maasflow.engine.scheduling import FEWEST_WORKERS, MOST_WORKERS, Throttle
from tests.harness import Lab

QUICK = [("create", 1.0)]


def test_concurrency_halves_once_for_each_round_of_pushback_and_recovers_slowly():
    throttle = Throttle()

    throttle.note(began=0, now=1, writes=[], pushbacks=1)
    throttle.note(began=0, now=2, writes=[], pushbacks=2)
    assert throttle.limit == MOST_WORKERS // 2
    for moment in range(3, 9):
        throttle.note(moment, moment, [], pushbacks=moment)
    assert throttle.limit == FEWEST_WORKERS
    limits = [throttle.note(9, 9, QUICK, pushbacks=8) or throttle.limit for _ in range(40)]
    assert (limits[0], limits[-1]) == (FEWEST_WORKERS, MOST_WORKERS)


def test_a_write_much_slower_than_its_kind_counts_as_strain():
    throttle = Throttle()

    throttle.note(0, 1, [*QUICK, ("deploy", 9.0), ("create", 3.0)], 0)
    assert throttle.limit == MOST_WORKERS
    throttle.note(1, 2, [("create", 5.0)], 0)
    assert throttle.limit == MOST_WORKERS // 2


def test_a_run_is_throttled_while_maas_says_429(monkeypatch):
    limits, note = [], Throttle.note
    monkeypatch.setattr(Throttle, "note", lambda self, *turn: note(self, *turn) or limits.append(self.limit))
    lab = Lab(20, api={"script": [{"fault": "429", "op": "create", "nth": list(range(1, 21))}]})

    assert lab.deploy().ok
    assert (min(limits), limits[-1]) == (FEWEST_WORKERS, MOST_WORKERS)
