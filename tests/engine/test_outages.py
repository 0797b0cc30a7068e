"""A run survives outages between it and MAAS, and they cost no machine an attempt."""

from collections import Counter
from contextlib import ExitStack

import pytest

import maasflow
from maasflow.maas import transport
from maasflow.model.result import MaasLost
from tests.harness import Lab, outcomes

FAULTS = ["refused", "reset", "429", "500", "502", "503", "504", "lost", "truncated", "stall"]
WRITES = ["create", "allocate", "deploy"]
#: A clock that is wrong makes the simulator answer 401.
WRONG_CLOCK = 7200


def assert_deployed_unharmed(lab, result):
    assert outcomes(result) == dict.fromkeys(lab.definitions, "reached")
    assert [machine.recoveries for machine in result.machines.values() if machine.recoveries] == []
    done = Counter((w.hostname, w.action) for w in lab.sim.writes if w.fault is None and w.status < 300)
    assert set(done.values()) <= {1}
    assert set(lab.writes()) == set(WRITES)
    assert [machine.status_name for machine in lab.sim.machines()] == ["Deployed"] * len(lab.definitions)


def at_write(lab, action, then):
    lab.once(lambda request: request.is_write and request.action == action, then)


def fault_count(lab):
    return sum(exchange.fault is not None for exchange in lab.sim.log)


@pytest.mark.parametrize("action", WRITES)
@pytest.mark.parametrize(("fault", "source"), [*((f, "proxy") for f in FAULTS), ("500", "maas"), ("503", "maas")])
def test_ten_minutes_of_outage_that_begin_at_a_write_cost_no_attempt(action, fault, source):
    lab = Lab(2, api={"errors_from": source})
    at_write(lab, action, lambda: lab.sim.set_api(outages=[{"end": 600, "fault": fault}]))

    assert_deployed_unharmed(lab, lab.deploy())
    assert fault_count(lab) > 1


@pytest.mark.parametrize("source", ["proxy", "maas"])
@pytest.mark.parametrize("fault", ["refused", "429", "500", "503"])
def test_writes_that_keep_failing_while_reads_work_cost_no_attempt(fault, source):
    script = [{"op": action, "nth": list(range(1, 9)), "fault": fault} for action in WRITES]
    lab = Lab(api={"errors_from": source, "script": script})

    assert_deployed_unharmed(lab, lab.deploy())
    assert fault_count(lab) == 24


@pytest.mark.parametrize("seed", range(4))
def test_a_storm_of_every_fault_costs_no_attempt(seed):
    lab = Lab(3, api={"seed": seed, "errors_from": ["proxy", "maas"][seed % 2]})
    at_write(lab, "create", lambda: lab.sim.set_api(rates=dict.fromkeys(FAULTS, 0.04)))

    assert_deployed_unharmed(lab, lab.deploy())
    assert fault_count(lab) > 10


def test_slow_replies_cost_no_attempt():
    lab = Lab(2)
    at_write(lab, "create", lambda: lab.sim.set_api(latency=8))

    assert_deployed_unharmed(lab, lab.deploy())


@pytest.mark.parametrize("action", ["create", "deploy"])
def test_ten_minutes_without_a_rack_controller_cost_no_attempt(action):
    lab = Lab(2)
    at_write(lab, action, lambda: lab.sim.set_api(no_rack=[{"end": 600}]))

    assert_deployed_unharmed(lab, lab.deploy())
    assert 400 in {write.status for write in lab.sim.writes}


@pytest.mark.parametrize("step", ["mark_broken", "mark_fixed"])
@pytest.mark.parametrize("fault", ["refused", "503", "lost"])
def test_an_outage_in_a_recipe_leaves_it_one_attempt(step, fault):
    lab = Lab(hardware={"kvm01": {"deploy": ["fail", "ok"]}})
    at_write(lab, step, lambda: lab.sim.set_api(outages=[{"end": 600, "fault": fault}]))

    machine = lab.deploy(attempts=1).machines["kvm01"]

    assert (str(machine.outcome), list(machine.recoveries)) == ("reached", ["redeploy"])


def test_a_machine_that_is_taken_while_a_write_is_turned_away_gets_no_second_one():
    lab = Lab(hardware={"kvm01": {"deploy": ["fail", "ok"]}})
    lab.sim.set_api(script=[{"op": "mark_broken", "nth": 1, "fault": "refused"}])

    def take():
        lab.person("admin", "release", "kvm01")
        lab.clock.sleep(60)
        assert lab.person("dbteam", "allocate", "kvm01")[0] == 200

    lab.once(lambda _: fault_count(lab) == 1, take)

    assert outcomes(lab.deploy()) == {"kvm01": "blocked"}
    assert lab.writes().count("mark_broken") == 1


@pytest.mark.parametrize("action", WRITES)
def test_a_key_that_is_refused_around_a_restart_does_not_end_the_run(action):
    lab = Lab(2)

    def restart():
        lab.sim.set_api(clock_skew=WRONG_CLOCK, outages=[{"start": 20, "end": 600, "fault": "refused"}])
        lab.after(lab.clock.now() - lab.began + 660, lambda: lab.sim.set_api(clock_skew=0))

    at_write(lab, action, restart)

    assert_deployed_unharmed(lab, lab.deploy())
    assert sum(exchange.status == 401 for exchange in lab.sim.log) > 2


def test_a_key_that_stays_refused_ends_the_run_within_minutes():
    lab = Lab(2)
    lab.after(60, lambda: lab.sim.set_api(clock_skew=WRONG_CLOCK))

    with pytest.raises(MaasLost, match="clock") as lost:
        maasflow.deploy(pillar=lab.pillar, **lab.connection)

    assert lost.value.exit_code == 3
    assert 180 <= lab.clock.now() - lab.began < 400


@pytest.mark.parametrize("fault", ["reset", "503", "lost", "truncated", "stall"])
def test_over_real_sockets_each_write_survives_a_fault(fault, monkeypatch):
    if fault == "stall":
        monkeypatch.setattr(transport, "TIMEOUT", (10, 0.3))
        monkeypatch.setattr("maasflow.maas.client.BMC_TIMEOUT", 0.3)
    lab = Lab(api={"script": [{"op": action, "nth": 1, "fault": fault} for action in WRITES]})

    with lab.sim.serve() as server:
        assert_deployed_unharmed(lab, lab.deploy(url=server.url, adapter=None))
    assert fault_count(lab) == 3


@pytest.mark.parametrize("controllers", [1, 2])
def test_over_real_sockets_a_run_outlives_a_restart_or_the_loss_of_a_controller(controllers):
    lab = Lab(2)
    with ExitStack() as first, ExitStack() as rest:
        servers = [stack.enter_context(lab.sim.serve()) for stack in (first, rest)[:controllers]]
        plan = [(100, first.close)]
        if controllers == 1:
            plan.append((700, lambda: rest.enter_context(lab.sim.serve(servers[0].port))))
        sleep = lab.clock.sleep

        def sleep_and_restart(seconds):
            sleep(seconds)
            if plan and lab.clock.now() - lab.began >= plan[0][0]:
                plan.pop(0)[1]()

        lab.clock.sleep = sleep_and_restart

        assert_deployed_unharmed(lab, lab.deploy(url=[server.url for server in servers], adapter=None))
    assert not plan
