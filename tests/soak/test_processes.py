"""The soak's oracle on the real program: its own process and threads, SIGKILL, loopback and the real clock."""

import json
import os
import subprocess
import sys
import threading
import time
from random import Random
from subprocess import PIPE
from types import SimpleNamespace

import pytest

from tests.harness import VERSIONS
from tests.soak.commands import Command
from tests.soak.faults import API_FAULTS, Fault
from tests.soak.histories import History
from tests.soak.steps import Run
from tests.soak.world import World

SECONDS = {"commission": 0.1, "test": 0.05, "deploy": 0.1, "release": 0.05, "erase": 0.05, "power": 0.02}
TIMEOUT = 80
RACKS = {
    "deploy": ("absent", "failed-commissioning", "failed-deployment", "configured", "owned", "repaired", "locked"),
    "reimage": ("reimage", "reimage-configured", "reimage", "reimage-owned"),
}


class ProcessWorld(World):
    """A run is a process. Its faults come at the `nth` write that MAAS receives, from whichever thread."""

    def __init__(self, history):
        super().__init__(history, SimpleNamespace(now=time.time, sleep=time.sleep), SECONDS)
        self.url = self.pillar_file = self.process = None
        self.faults, self.writes, self.kills = (), 0, 0
        self.one_at_a_time = threading.Lock()
        self.sim.before_request = self._inject

    def _inject(self, request):
        with self.one_at_a_time:
            if self.process.poll() is not None:
                raise ConnectionError("sent by another thread of the dead process")
            self.writes += request.is_write
            for fault in (fault for fault in self.faults if request.is_write and fault.nth == self.writes):
                if fault.what in API_FAULTS:
                    self.sim.set_api(script=[API_FAULTS[fault.what] | {"path": request.path, "nth": 1}])
                    continue
                self.process.kill()
                self.process.wait()
                self.kills += 1
                if fault.what == "kill-before":
                    raise ConnectionError("the process died before the request had left it whole")

    def call(self, job, faults):
        command = job.command
        line = [sys.executable, "-m", "maasflow", "deploy", "--json", "--pillar", self.pillar_file, "--url", self.url]
        line += [f"--attempts={command.attempts}", "--poll=0.1", "--timeout=60", f"--state-dir={self.state_dir}"]
        line += [f"--{name.replace('_', '-')}={value}" for name, value in command.rollout]
        if command.releases:
            line += ["--reimage", "--yes", "--machine=kvm*", *["--erase"] * command.erase]
            job.confirm(SimpleNamespace(machine=name) for name in job.selected if name not in job.released)
        environment = {**os.environ, "MAAS_API_KEY": self.key, "no_proxy": "127.0.0.1"}
        with self.one_at_a_time:
            self.sim.job, self.faults, self.writes = job, faults, 0
            self.process = subprocess.Popen(line, env=environment, text=True, stdout=PIPE, stderr=PIPE)
        try:
            out, err = self.process.communicate(timeout=TIMEOUT)
        finally:
            self.process.kill()
        self.keep_secrets(out, err)
        assert "Traceback" not in err
        if self.process.returncode < 0:
            return None
        return {name: (end["outcome"], end["reason"]) for name, end in json.loads(out)["machines"].items()}


@pytest.mark.parametrize("verb", RACKS)
def test_every_promise_holds_for_a_real_process_that_is_killed_and_resumed(verb, tmp_path):
    dice = Random(f"{verb} {os.environ.get('MAASFLOW_SOAK_SEED', 0)}")
    command = Command(verb, rollout=(("max_in_flight", 2),), erase=True) if verb == "reimage" else Command(verb)
    kill = Fault(dice.choice(("kill-before", "kill-after")), nth=dice.randint(4, 8))
    faults = (Fault(dice.choice(("lost", "truncated", "500-applied")), nth=dice.randint(1, 3)), kill)
    history = History(tuple((name, {}) for name in RACKS[verb]), (Run(command, faults),), dice.choice(VERSIONS))
    world = ProcessWorld(history)
    world.pillar_file = tmp_path / "pillar.json"
    world.pillar_file.write_text(json.dumps(world.pillar_data))

    with world.sim.serve() as server:
        world.url = server.url
        history.play(world)

    assert world.kills == 1
    assert [machine.box.deployments for machine in world.sim.machines()].count(1) == {"deploy": 4, "reimage": 3}[verb]
