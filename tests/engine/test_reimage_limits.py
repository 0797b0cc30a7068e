"""A limit counts harm: a reimage cannot run away."""

from collections import Counter

import pytest

from maasflow import Changed
from tests.engine.test_release import reimage
from tests.harness import Lab, held_rack, outcomes

BROKEN_MIRROR = {"*": {"deploy": "mirror"}}


@pytest.mark.parametrize("limit", [1, 3])
def test_a_server_that_does_not_come_back_keeps_its_slot(limit):
    lab = Lab(10, machines=held_rack(10, "Deployed"), hardware=BROKEN_MIRROR)

    result = reimage(lab, machines="kvm*", max_in_flight=limit)

    assert Counter(outcomes(result).values()) == {"failed": limit, "skipped": 10 - limit}
    assert sum(lab.status(name) == "Deployed" for name in lab.definitions) == 10 - limit


def test_the_other_slots_go_on():
    lab = Lab(5, machines=held_rack(5, "Deployed"), hardware={"kvm01": {"deploy": "mirror"}})

    assert Counter(outcomes(reimage(lab, machines="kvm*", max_in_flight=2)).values()) == {"failed": 1, "reached": 4}


def test_no_server_is_released_once_the_breaker_has_tripped():
    lab = Lab(12, machines=held_rack(12, "Deployed"), hardware=BROKEN_MIRROR | {"kvm01": {"deploy": "ok"}})

    result = reimage(lab, machines="kvm*", max_in_flight=7, attempts=3)

    assert "the breaker has tripped" in result.machines["kvm12"].reason
    assert lab.writes().count("release") <= 8


@pytest.mark.parametrize("limit", [{"canary": 1}, {"max_failures": 1, "max_in_flight": 1}])
def test_a_failure_before_the_first_write_counts(limit):
    lab = Lab(4, machines=held_rack(4, "Deployed"))
    lab.definitions["kvm01"]["disk_layout"] = {"type": "flat", "bootable_device": "nvme9n1"}

    result = reimage(lab, machines="kvm*", **limit)

    assert (list(outcomes(result).values()), lab.writes()) == (["failed", "skipped", "skipped", "skipped"], [])


def test_a_machine_that_only_waits_for_a_worker_is_not_released_past_the_limit():
    hardware = {"*": {"release": "fail", "seconds": {"release": 1}}}
    lab = Lab(80, machines=held_rack(80, "Deployed"), hardware=hardware)
    lab.sim.before_request = lambda request: lab.clock.sleep(4 if request.is_write else 0)

    result = reimage(lab, machines="kvm*", max_failures="10%")

    eighth = [event.at for event in lab.events if isinstance(event, Changed) and event.outcome == "failed"][7]
    assert sum(write.at > eighth for write in lab.sim.writes) <= 8
    assert "skipped" in outcomes(result).values()
