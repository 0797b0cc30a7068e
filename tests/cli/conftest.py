"""The command line, called in this process or as a program, in an empty folder and with no credentials."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from maasflow.cli.program import run

PILLAR = """\
maas:
  region:
    timeout: {ready: 2h, deployed: 4h}
    machines:
{%- for n in (1, 2) %}
      kvm0{{ n }}:
        pxe_interface_mac: "52:54:00:00:00:0{{ n }}"
        power_parameters: {power_type: ipmi, power_address: 192.0.2.1{{ n }}, power_user: root, power_password: hunter2}
{%- endfor %}
"""


@dataclass
class Ended:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TERM", "xterm")
    for name in ("MAAS_API_URL", "MAAS_API_KEY", "NO_COLOR", "COLUMNS", "LINES"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def pillar():
    """./pillar, a file with two machines."""
    Path("pillar").write_text(PILLAR)
    return Path("pillar")


@pytest.fixture
def maasflow(capsys):
    return lambda *arguments: Ended(run(arguments), *capsys.readouterr())


@pytest.fixture
def start():
    """Starts the real program, and ends it if the test did not."""
    started = []

    def start(*arguments, env=None, python=(), **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        command = [sys.executable, *python, "-m", "maasflow", *arguments]
        started.append(subprocess.Popen(command, text=True, env=os.environ | (env or {}), **streams))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
