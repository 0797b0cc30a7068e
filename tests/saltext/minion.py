"""A masterless minion in a folder of its own, run by the real salt-call."""

import getpass
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.conftest import ROOT


@dataclass(frozen=True)
class Call:
    """What one salt-call gave."""

    exit_code: int
    returned: object
    log: str

    @property
    def states(self):
        """The results of `state.apply`, by state ID."""
        assert isinstance(self.returned, dict), self.returned
        return {state["__id__"]: state for state in self.returned.values()}


class Minion:
    """Tests fill in `config` and `pillar`, add SLS files, and call."""

    def __init__(self, folder):
        self.folder = folder
        self.pillar = {}
        self.config = {
            "id": "maas01",
            "user": getpass.getuser(),
            "root_dir": str(folder),
            "master": "127.0.0.1",
            "file_roots": {"base": [str(folder / "states"), str(ROOT / "states")]},
            "pillar_roots": {"base": [str(folder / "pillar")]},
            "skip_grains": True,  # the core grains look up the host's name
        }

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def call(self, *arguments):
        self.write("etc/minion", yaml.safe_dump(self.config))
        self.write("pillar/top.sls", "base: {'*': [site]}")
        self.write("pillar/site.sls", yaml.safe_dump(self.pillar))
        salt_call = Path(sys.executable).with_name("salt-call")
        done = subprocess.run(
            [salt_call, "--local", "--config-dir", self.folder / "etc", "--out=json", *arguments],
            env={
                "PATH": os.environ["PATH"],
                "HOME": str(self.folder),
                "LC_ALL": "C.UTF-8",
                "PYTHONPATH": os.pathsep.join(map(str, (Path(__file__).with_name("loopback"), ROOT))),
            },
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.stdout, done.stderr[-3000:]
        assert "Traceback" not in done.stdout + done.stderr, (done.stdout + done.stderr)[-3000:]
        return Call(done.returncode, json.loads(done.stdout)["local"], done.stderr)
