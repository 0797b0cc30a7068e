"""An empty folder, a simulated MAAS on loopback, and a PATH on which no real kubectl, ceph or ssh can be found."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from maasflow.sim import Simulator
from tests.how_to.reader import Reader

REAL_PROGRAMS = ("bash", "cat", "grep", "jq", "mkdir", "rm", "xargs")
INSTANT = dict.fromkeys(("commission", "test", "deploy", "release", "erase"), 0)


@pytest.fixture
def reader(tmp_path, tmp_path_factory, capsys, monkeypatch):
    programs = tmp_path_factory.mktemp("bin")
    for path in filter(None, map(shutil.which, REAL_PROGRAMS)):
        (programs / Path(path).name).symlink_to(path)
    monkeypatch.setenv("PATH", f"{Path(__file__).with_name('fakes')}{os.pathsep}{programs}")
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("MAAS_API_URL", "MAAS_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    return Reader(capsys, monkeypatch)


@pytest.fixture
def serve(reader, monkeypatch):
    """Call it with a scenario's keys, to serve that MAAS to the reader's commands."""

    def serve(**scenario):
        sim = Simulator({"version": "3.7", "seconds": INSTANT, **scenario})
        monkeypatch.setenv("MAAS_API_URL", servers.enter_context(sim.serve()).url)
        monkeypatch.setenv("MAAS_API_KEY", sim.api_key)
        return sim

    with ExitStack() as servers:
        yield serve
