"""A real Salt master, and a real minion for each region with a simulated MAAS of its own. All on 127.0.0.1."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml
from pytestshellutils.utils.ports import get_unused_localhost_port
from saltfactories.manager import FactoriesManager
from saltfactories.plugins.event_listener import EventListener

from maasflow.sim import Simulator
from tests.conftest import ROOT
from tests.saltext.conftest import POWER_PASSWORD
from tests.saltext.minion import Call

MASTER = "master"
PATIENCE = 300  # seconds; spent only when something is broken
_QUIET = {"skip_grains": True, "log_level_logfile": "warning"}  # the core grains look up the host's name


class LoopbackListener(EventListener):
    """Gets a copy of every event on the master's bus."""

    def __attrs_post_init__(self):
        super().__attrs_post_init__()
        self.host = "127.0.0.1"


class Region:
    """A minion, and the MAAS that it faces."""

    def __init__(self, folder, number):
        self.folder = folder
        self.folder.mkdir()
        self.port = get_unused_localhost_port(use_cache=True)
        self._serving = ExitStack()
        power = {"power_type": "ipmi", "power_user": "admin", "power_password": POWER_PASSWORD}
        machines = {
            f"kvm0{box}": {
                "pxe_interface_mac": f"52:54:00:00:0{number}:0{box}",
                "power_parameters": {**power, "power_address": f"192.0.2.{number}{box}"},
            }
            for box in (1, 2)
        }
        self.pillar = {
            "maas": {"region": {"timeout": {"poll": 0.1}, "machines": machines}},
            "maasflow": {
                "url": f"http://127.0.0.1:{self.port}/MAAS",
                "api_key_file": str(folder / "maas.key"),
                "auth_tries": 1,
            },
        }

    def serve(self, **hardware):
        """Start again with an empty MAAS, and no journal."""
        self.stop_maas()
        shutil.rmtree(self.folder / "journal", ignore_errors=True)
        seconds = dict.fromkeys(("commission", "test", "deploy", "release"), 0.1)
        self.maas = Simulator({"seconds": seconds, "hardware": hardware})
        (self.folder / "maas.key").write_text(self.maas.api_key)
        self._serving.enter_context(self.maas.serve(self.port))

    def stop_maas(self):
        self._serving.close()

    @property
    def statuses(self):
        return [self.maas.machine(name).status_name for name in self.pillar["maas"]["region"]["machines"]]


class Estate:
    """The master and its regions."""

    def __init__(self, folder, names):
        self.folder = folder
        self.regions = {name: Region(folder / f"{name}.maas", number) for number, name in enumerate(names, 1)}
        self.events = LoopbackListener(timeout=3600)
        self._environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LC_ALL": "C.UTF-8",
            "PYTHONPATH": str(Path(__file__).with_name("loopback")),
        }

    @contextmanager
    def running(self):
        with ExitStack() as stack:
            stack.enter_context(self.events)
            self.master = self._master()
            stack.enter_context(self.master.started())
            for name, region in self.regions.items():
                region.minion = self.master.salt_minion_daemon(
                    name,
                    overrides={**_QUIET, "loop_interval": 1, "pytest-minion": {"log": {"disabled": True}}},
                )
                region.minion.environ = {**self._environment, "MAASFLOW_STATE_DIR": str(region.folder / "journal")}
                stack.callback(region.stop_maas)
                stack.enter_context(region.minion.started())
            yield self

    def salt_run(self, *arguments, cwd=None):
        """Run the real command. With --out=json, what it returned is parsed."""
        done = subprocess.run(
            [Path(sys.executable).with_name("salt-run"), "--config-dir", self.master.config_dir, *arguments],
            env=self._environment,
            cwd=cwd or self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.stdout, done.stderr[-3000:]
        assert "Traceback" not in done.stdout + done.stderr, (done.stdout + done.stderr)[-3000:]
        return Call(done.returncode, json.loads(done.stdout) if "--out=json" in arguments else done.stdout, done.stderr)

    def _master(self):
        pillar = self.folder / "pillar"
        pillar.mkdir()
        (pillar / "top.sls").write_text(yaml.safe_dump({"base": {name: [name] for name in self.regions}}))
        for name, region in self.regions.items():
            (pillar / f"{name}.sls").write_text(yaml.safe_dump(region.pillar))
        factories = FactoriesManager(
            root_dir=self.folder,
            cwd=self.folder,
            environ=dict(self._environment),
            event_listener=self.events,
            start_timeout=PATIENCE,
            slow_stop=False,
            # No log server runs: each daemon's handler is disabled.
            log_server_host="127.0.0.1",
            log_server_port=0,
            log_server_level="error",
        )
        return factories.salt_master_daemon(
            MASTER,
            overrides={
                **_QUIET,
                "auto_accept": True,
                "worker_threads": 3,
                "timeout": 60,
                "file_roots": {"base": [str(ROOT / "states")]},
                "pillar_roots": {"base": [str(pillar)]},
                "pytest-master": {"log": {"disabled": True}},
            },
        )
