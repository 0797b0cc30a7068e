"""Doubt protects: what a run makes of a machine whose oldest events the site has deleted."""

from functools import partial

import pytest

import maasflow
from maasflow.model.events import Notice
from maasflow.sim.status import Status
from tests.engine.journal.test_crashes import Killed, die
from tests.harness import VERSIONS, Lab, held, outcomes


def recommissioned():
    """A server that was marked Broken while in use, and is Ready again with its data. Its log begins in Broken."""
    lab = Lab(machines={"kvm01": held(1, "Deployed")})
    lab.person("admin", "mark_broken", "kvm01", comment="psu")
    lab.clock.sleep(600)
    lab.sim.prune_events()
    lab.person("admin", "commission", "kvm01")
    lab.clock.sleep(3000)
    assert lab.status("kvm01") == "Ready"
    lab.sim.log.clear()
    return lab


def warnings(lab):
    """Those of `plan`, and those of a `deploy` that succeeds."""
    planned = maasflow.plan(pillar=lab.pillar, **lab.connection).remarks
    assert lab.deploy().ok
    said = [event for event in lab.events if isinstance(event, Notice)]
    return [sum("oldest events are gone" in each.text for each in told) for told in (planned, said)]


def test_a_log_that_begins_in_broken_blocks_the_machine():
    lab = recommissioned()

    machine = lab.deploy().machines["kvm01"]

    assert (machine.outcome, lab.writes()) == ("blocked", [])
    assert "begin in Broken: it may hold data" in machine.reason


def test_an_installation_result_blocks_a_machine_with_no_events():
    lab = Lab(machines={"kvm01": held(1, "Deployed")})
    lab.sim.site.place(lab.sim.machine("kvm01"), Status.READY)
    lab.sim.prune_events()

    assert "installation result" in lab.deploy().machines["kvm01"].reason
    assert lab.writes() == []


@pytest.mark.parametrize("status", ["Ready", "Failed deployment", "Failed commissioning"])
@pytest.mark.parametrize("pruned", [False, True])
def test_with_no_sign_of_data_the_plan_and_the_run_go_on_and_say_so_once(status, pruned):
    lab = Lab(machines={"kvm01": held(1, status)})
    if pruned:
        lab.sim.prune_events()

    assert warnings(lab) == [pruned, pruned]


def test_a_release_that_is_left_in_a_pruned_log_needs_no_warning():
    lab = Lab(machines={"kvm01": held(1, "Deployed")})
    lab.sim.prune_events()
    lab.person("admin", "release", "kvm01")
    lab.clock.sleep(600)

    assert warnings(lab) == [0, 0]


@pytest.mark.parametrize("sent", [[], ["allocate"], ["allocate", "release"]])
def test_a_reimage_frees_such_a_machine_wherever_it_was_killed(sent):
    lab = recommissioned()
    lab.once(lambda request: request.is_write and lab.writes() == sent, die)
    with pytest.raises(Killed):
        lab.deploy(machines="kvm01", reimage=True)

    assert lab.deploy(machines="kvm01", reimage=True).ok
    assert lab.writes() == ["allocate", "release", "allocate", "deploy"]


def test_a_release_frees_such_a_machine():
    lab = recommissioned()

    assert lab.run(maasflow.release, machines="kvm01").ok
    assert outcomes(lab.deploy()) == {"kvm01": "reached"}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("command", [maasflow.release, partial(maasflow.deploy, reimage=True)])
def test_a_failed_erasure_whose_events_were_pruned_is_no_success_until_it_is_done_again(command, version):
    hardware = {"kvm01": {"release": ["fail", "ok"], "seconds": {"erase": 300}}}
    lab = Lab(machines={"kvm01": held(1, "Deployed")}, hardware=hardware, version=version)
    lab.once(lambda request: lab.writes() == ["release"], die)
    with pytest.raises(Killed):
        lab.run(command, machines="kvm01", erase=True)
    lab.clock.sleep(600)
    lab.person("admin", "release", "kvm01")
    lab.clock.sleep(100)
    lab.sim.prune_events()
    assert (lab.status("kvm01"), lab.sim.box("kvm01").erasures) == ("Ready", 0)

    result = lab.run(command, machines="kvm01", erase=True)

    if version == "3.4":  # its release was on record, so the resumed run did not ask for another
        assert result.machines["kvm01"].reason == "Ready, but MAAS's events show no finished erasure"
        assert not result.ok
        result = lab.run(command, machines="kvm01", erase=True)
    assert (result.ok, lab.sim.box("kvm01").erasures) == (True, 1)
