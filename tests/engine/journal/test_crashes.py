"""A run that dies before any one of its writes, and is carried on long after."""

import itertools

import pytest

from tests.harness import Lab, held


class Death(BaseException):
    """Nothing in the engine catches this."""


def die():
    raise Death


@pytest.mark.parametrize("lost", range(6), ids=["delete", "create", "first tag", "second tag", "allocate", "deploy"])
def test_a_write_that_never_left_is_sent_by_the_next_run_though_the_machine_has_moved_since(lost):
    lab = Lab(1, machines={"kvm01": held(1, "Failed commissioning", zone="east", tags=["gpu", "ssd"])}, zones=["east"])
    numbers = itertools.count()
    lab.once(lambda request: request.is_write and next(numbers) == lost, die)
    with pytest.raises(Death):
        lab.deploy()
    lab.clock.sleep(1000)

    result = lab.deploy()

    machine = lab.sim.machine("kvm01")
    assert (result.ok, result.machines["kvm01"].recoveries) == (True, ["recreate"])
    assert (machine.zone, sorted(machine.tags)) == ("east", ["gpu", "ssd"])
    assert lab.writes() == ["delete", "create", "update_nodes", "update_nodes", "allocate", "deploy"]
