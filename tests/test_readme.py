import re
import shlex

import pytest

from maasflow.cli.invocation import run
from maasflow.sim import Simulator
from tests.conftest import ROOT
from tests.manual import examples


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_quick_start_repairs_every_kind_of_failure(capsys):
    commands = examples("README.rst", "console")[0].splitlines()

    assert [run(shlex.split(command.removeprefix("$ maasflow "))) for command in commands] == [0, 0, 0]
    said = "".join(capsys.readouterr())
    for status in ("New", "Failed commissioning", "Failed testing", "Allocated", "Failed deployment"):
        assert f": {status} -> " in said
    assert "-> redeploy-after-fio" in said


def test_the_python_example_deploys_a_machine(monkeypatch, capsys):
    run(["init"])
    site = {"seconds": dict.fromkeys(("commission", "test", "deploy"), 0)}
    sim = Simulator(site)
    with sim.serve() as server:
        monkeypatch.setenv("MAAS_API_URL", server.url)
        monkeypatch.setenv("MAAS_API_KEY", sim.api_key)
        exec(examples("README.rst", "python")[0], {})

    assert capsys.readouterr().out.endswith("Deployed []\n")


def test_every_page_of_the_manual_is_linked():
    linked = set(re.findall(r"<(docs/\S+\.rst)>", (ROOT / "README.rst").read_text()))

    assert linked == {f"docs/{page.name}" for page in (ROOT / "docs").glob("*.rst")}
