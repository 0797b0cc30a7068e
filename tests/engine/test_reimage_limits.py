"""A limit counts harm: a reimage cannot run away."""

from collections import Counter

import pytest

import maasflow
from maasflow import Changed
from tests.engine.test_release import reimage
from tests.engine.test_release_races import interrupted
from tests.harness import Lab, held, held_rack, outcomes, rack

BROKEN_MIRROR = {"*": {"deploy": "mirror"}}


@pytest.mark.parametrize("limit", [1, 3])
def test_a_server_that_does_not_come_back_keeps_its_slot(limit):
    lab = Lab(10, machines=held_rack(10, "Deployed"), hardware=BROKEN_MIRROR)

    result = reimage(lab, machines="kvm*", max_in_flight=limit)

    assert Counter(outcomes(result).values()) == {"failed": limit, "skipped": 10 - limit}
    assert sum(lab.status(name) == "Deployed" for name in lab.definitions) == 10 - limit


def test_a_server_that_was_being_tested_keeps_its_slot_too():
    lab = Lab(2, machines=held_rack(2, "Deployed"), hardware=BROKEN_MIRROR)
    lab.person("admin", "test", "kvm01")

    reimage(lab, machines="kvm*", max_in_flight=1)

    assert [lab.sim.box(name).os_running for name in lab.definitions].count(False) == 1


def test_a_resumed_reimage_remembers_the_failures_that_it_found():
    machines = held_rack(6, "Deployed") | held_rack(5, "Failed deployment")
    lab = Lab(6, machines=machines, hardware=BROKEN_MIRROR)
    interrupted(lab, reimage, lambda _: lab.writes().count("release") == 5, machines="kvm*")

    assert outcomes(reimage(lab, machines="kvm*"))["kvm06"] == "skipped"
    assert lab.sim.box("kvm06").os_running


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


@pytest.mark.parametrize("version", ["3.4", "3.7"])
def test_a_server_that_an_earlier_reimage_left_down_gets_the_slot_first(version):
    machines = held_rack(3, "Deployed") | {"kvm02": held(2, "Failed deployment")}
    lab = Lab(3, version=version, machines=machines, hardware=BROKEN_MIRROR)

    result = reimage(lab, machines="kvm*", max_in_flight=1, attempts=0)

    assert list(outcomes(result).values()) == ["skipped", "failed", "skipped"]


@pytest.mark.parametrize("version", ["3.4", "3.7"])
@pytest.mark.parametrize("limit", [1, 8])
@pytest.mark.parametrize(("hardware", "running"), [({}, "reached"), (BROKEN_MIRROR, "skipped")])
def test_after_the_breaker_tripped_a_new_reimage_goes_on_if_the_failed_come_back(version, limit, hardware, running):
    machines = held_rack(8, "Deployed") | held_rack(6, "Failed deployment")
    lab = Lab(8, version=version, machines=machines, hardware=hardware)

    result = reimage(lab, machines="kvm*", max_in_flight=limit, attempts=0)

    assert [outcomes(result)[name] for name in ("kvm07", "kvm08")] == [running, running]


def test_the_plan_of_such_a_reimage_shows_that_the_running_servers_are_released():
    lab = Lab(8, machines=held_rack(8, "Deployed") | held_rack(6, "Failed deployment"))

    plan = maasflow.plan(pillar=lab.pillar, reimage=True, machines="kvm*", **lab.connection)

    assert "release" in [change.action for change in plan.changes if change.target == "kvm08"]


@pytest.mark.parametrize("writes", range(1, 7))
def test_a_resumed_reimage_keeps_its_limit(writes):
    lab = Lab(3, machines=held_rack(3, "Deployed"), hardware={"kvm02": {"deploy": "mirror"}})
    limits = {"machines": "kvm*", "max_in_flight": 1, "attempts": 0}
    interrupted(lab, reimage, lambda _: len(lab.writes()) >= writes, **limits)
    lab.clock.sleep(700)

    assert list(outcomes(reimage(lab, **limits)).values()) == ["reached", "failed", "skipped"]
    assert lab.writes().count("release") == 2


@pytest.mark.parametrize("version", ["3.4", "3.7"])
def test_a_release_that_is_sent_again_has_started_and_is_finished_past_the_limit(version):
    hardware = {"kvm02": {"release": "fail", "seconds": {"release": 1, "erase": 1}}}
    lab = Lab(2, version=version, machines=held_rack(2, "Deployed"), hardware=hardware)
    lab.once(lambda request: request.op == "release", lambda: lab.person("admin", "release", "kvm01"))

    result = reimage(lab, machines="kvm*", erase=True, quick_erase=True, max_failures=1)

    assert (outcomes(result), lab.sim.box("kvm01").erasures) == ({"kvm01": "reached", "kvm02": "failed"}, 1)


@pytest.mark.parametrize("version", ["3.4", "3.7"])
def test_a_reimage_that_leaves_a_server_ready_takes_no_other_down_when_it_is_given_again(version):
    refused = {"op": "set_storage_layout", "fault": 409, "nth": list(range(1, 100))}
    definitions = rack(2, disk_layout={"type": "lvm"})
    lab = Lab(definitions, version=version, machines=held_rack(2, "Deployed"), api={"script": [refused]})

    for _ in range(2):
        reimage(lab, machines="kvm*", max_in_flight=1)

    assert [lab.status(name) for name in definitions] == ["Ready", "Deployed"]
