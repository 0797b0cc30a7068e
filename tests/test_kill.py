"""The real program, killed with SIGKILL and started again, against a simulator that is served on the real clock."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack

import pytest

from maasflow import api
from maasflow.sim import Simulator
from tests.harness import held, rack

SECONDS = {"commission": 0.1, "test": 0.05, "deploy": 0.1, "release": 0.05}
TIMEOUT = 120
LANDS, LOST = True, False


class Site:
    """A served MAAS, and the processes that deploy to it."""

    def __init__(self, folder, stack, definitions, **scenario):
        self.sim = Simulator({"seconds": SECONDS, **scenario})
        self._stack, self._serving = stack, stack.enter_context(ExitStack())
        self.server = self._serving.enter_context(self.sim.serve())
        self._pillar = folder / "pillar.json"
        self._pillar.write_text(json.dumps({"maas": {"region": {"machines": rack(definitions)}}}))

    def start(self, *options):
        command = [sys.executable, "-m", "maasflow", "deploy", "--json", "--pillar", self._pillar, *options]
        command += ["--url", self.server.url, "--attempts", "2", "--poll", "0.1", "--timeout", "100"]
        environment = {**os.environ, "MAAS_API_KEY": self.sim.api_key, "no_proxy": "127.0.0.1"}
        process = subprocess.Popen(command, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process

    def restart_api(self):
        self._serving.close()
        self.server = self._serving.enter_context(self.sim.serve(self.server.port))

    def deploy_through(self, kills):
        """Run the same command until it ends by itself. Each kill comes as MAAS receives that write, once."""
        kills, one_at_a_time, processes = dict(kills), threading.Lock(), []

        def before(request):
            with one_at_a_time:
                process = processes[-1]
                if process.poll() is not None:
                    raise ConnectionError("sent by another thread of the dead process")
                lands = kills.pop((request.hostname, request.action), None) if request.is_write else None
                if lands is not None:
                    process.kill()
                    process.wait()
                if lands is LOST:
                    raise ConnectionError("the process died before the request had left it whole")

        self.sim.before_request = before
        for _ in range(len(kills) + 1):
            processes.append(self.start())
            code, report = ended(processes[-1])
            if code != -signal.SIGKILL:
                break
        assert not kills, report
        return code, report

    def granted(self, hostname):
        return Counter(
            write.action for write in self.sim.writes if (write.hostname, write.status // 100) == (hostname, 2)
        )


def ended(process):
    out, err = process.communicate(timeout=TIMEOUT)
    assert "Traceback" not in err
    return process.returncode, json.loads(out or "null")


def recoveries(report):
    return {name: machine["recoveries"] for name, machine in report["machines"].items()}


@pytest.fixture
def make_site(tmp_path):
    with ExitStack() as stack:
        yield lambda definitions, **scenario: Site(tmp_path, stack, definitions, **scenario)


@pytest.mark.parametrize("lands", [LANDS, LOST], ids=["the write lands", "the write is lost"])
def test_a_rollout_that_is_killed_in_every_recipe_ends_with_the_rack_deployed(make_site, lands):
    site = make_site(
        3,
        machines={"kvm01": held(1, "Failed commissioning", zone="east", pool="gold", tags=["gpu", "ssd"])},
        hardware={"kvm02": {"deploy": ["fail", "ok"]}},
        zones=["east"],
        pools=["gold"],
    )
    writes = [("kvm01", "delete"), ("kvm01", "create"), ("kvm02", "mark_broken"), ("kvm02", "mark_fixed")]

    code, report = site.deploy_through(dict.fromkeys([*writes, ("kvm03", "allocate"), ("kvm03", "deploy")], lands))

    assert code == 0, report
    assert [machine.status_name for machine in site.sim.machines()] == ["Deployed"] * 3
    assert recoveries(report) == {"kvm01": ["recreate"], "kvm02": ["redeploy"], "kvm03": []}
    assert [site.granted(name)["create"] for name in rack(3)] == [1, 1, 1]
    assert [site.granted(name)["deploy"] for name in rack(3)] == [1, 2, 1]
    assert [site.granted(name)[action] for name, action in writes] == [1, 1, 1, 1]
    kvm01 = site.sim.machine("kvm01")
    assert (kvm01.zone, kvm01.pool, {"gpu", "ssd"} - set(kvm01.tags)) == ("east", "gold", set())
    assert sum(len(machine.recoveries) for run in api.history() for machine in run.machines.values()) == 2


def test_attempts_stay_spent_through_a_kill_and_are_fresh_after_a_run_that_ended(make_site):
    site = make_site(1, hardware={"kvm01": {"commission": ["fail"] * 4 + ["ok"]}})

    code, report = site.deploy_through({("kvm01", "delete"): LANDS})
    assert (code, recoveries(report), site.granted("kvm01")["delete"]) == (1, {"kvm01": ["recreate"] * 2}, 2)

    code, report = site.deploy_through({})
    assert (code, recoveries(report), site.granted("kvm01")["delete"]) == (0, {"kvm01": ["recreate"] * 2}, 4)


def test_a_second_run_exits_4_and_the_first_is_killed_and_the_api_restarts_under_the_third(make_site):
    site = make_site(2)
    received, go_on = threading.Semaphore(0), threading.Event()

    def hold_up_kvm01(request):
        if (request.hostname, request.action) == ("kvm01", "deploy") and not go_on.is_set():
            received.release()
            go_on.wait(TIMEOUT)
            raise ConnectionError("the API went down")

    site.sim.before_request = hold_up_kvm01
    first = site.start("--machine", "kvm01")
    assert received.acquire(timeout=TIMEOUT)
    rival, neighbour = site.start(), site.start("--machine", "kvm02")
    code, report = ended(rival)
    assert code == 4
    assert f"deploy, pid {first.pid} on " in report["error"]
    assert "holds kvm01" in report["error"]
    assert ended(neighbour)[0] == 0

    first.kill()
    first.wait()
    third = site.start()
    assert received.acquire(timeout=TIMEOUT)
    site.restart_api()
    go_on.set()

    assert ended(third)[0] == 0
    assert [machine.status_name for machine in site.sim.machines()] == ["Deployed"] * 2
    assert [(site.granted(name)["create"], site.granted(name)["deploy"]) for name in rack(2)] == [(1, 1)] * 2
