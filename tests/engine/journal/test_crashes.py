"""A run that dies before any one of its writes, and is resumed long after."""

import itertools

import pytest

import maasflow
from tests.engine.journal.builders import query
from tests.harness import Lab, held


class Killed(BaseException):
    """Nothing in the engine catches this."""


def die():
    raise Killed


@pytest.mark.parametrize("lost", range(6), ids=["delete", "create", "first tag", "second tag", "allocate", "deploy"])
def test_a_write_that_never_left_is_sent_by_the_next_run_though_the_machine_has_moved_since(lost):
    lab = Lab(1, machines={"kvm01": held(1, "Failed commissioning", zone="east", tags=["gpu", "ssd"])}, zones=["east"])
    numbers = itertools.count()
    lab.once(lambda request: request.is_write and next(numbers) == lost, die)
    with pytest.raises(Killed):
        lab.deploy()
    lab.clock.sleep(1000)

    result = lab.deploy()

    machine = lab.sim.machine("kvm01")
    assert (result.ok, result.machines["kvm01"].recoveries) == (True, ["recreate"])
    assert (machine.zone, sorted(machine.tags)) == ("east", ["gpu", "ssd"])
    assert lab.writes() == ["delete", "create", "update_nodes", "update_nodes", "allocate", "deploy"]


@pytest.mark.parametrize(("function", "arguments"), [(maasflow.release, {}), (maasflow.deploy, {"reimage": True})])
def test_a_release_or_reimage_after_an_interrupted_recreate_restores_the_machine(function, arguments):
    lab = Lab(1, machines={"kvm01": held(1, "Failed commissioning", zone="east")}, zones=["east"])
    lab.once(lambda request: request.is_write and lab.writes() == ["delete"], die)
    with pytest.raises(Killed):
        lab.deploy()

    result = lab.run(function, machines="kvm01", **arguments)

    assert result.ok
    assert lab.sim.machine("kvm01").zone == "east"


def test_the_journal_has_the_outcome_of_a_release_that_erases():
    lab = Lab(1, machines={"kvm01": held(1, "Deployed")})

    assert lab.run(maasflow.release, machines="kvm01", erase=True).ok
    assert query("SELECT intent, outcome FROM writes") == [("release and erase its disks", "done")]
