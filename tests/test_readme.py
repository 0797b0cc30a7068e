import re
import shlex
import subprocess

import pytest

from maasflow.cli.program import run
from maasflow.sim import Simulator, load_scenario
from tests.conftest import ROOT
from tests.manual import PAGES, example


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_quick_start_repairs_every_kind_of_failure(capsys):
    *commands, shown = example("quick-start").splitlines()

    assert [run(shlex.split(command.removeprefix("$ maasflow "))) for command in commands] == [0, 0, 0]
    said = "".join(capsys.readouterr())
    assert shown in said
    for status in ("New", "Failed commissioning", "Failed testing", "Allocated", "Failed deployment"):
        assert f": {status} -> " in said
    assert "-> redeploy-after-fio" in said


def test_make_has_the_targets_and_its_demo_deploys_the_rack(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    # A dry run, since a real one would install packages and start this suite again.
    demo, test = (
        subprocess.check_output([*shlex.split(line, comments=True), "--dry-run"], text=True)
        for line in example("make-targets").splitlines()
    )

    assert [tool for tool in ("ruff", "mypy", "lint-imports", "pytest") if f"/bin/{tool}" not in test] == []
    assert run(shlex.split(re.search(r"/bin/maasflow (.*)", demo)[1])) == 0
    assert "12 of 12 machines reached Deployed" in capsys.readouterr().out


def run_python(code, monkeypatch, **site):
    run(["init"])
    sim = Simulator(
        {
            "hardware": {"*": load_scenario("scenario.yaml")["hardware"]["*"]},
            "seconds": dict.fromkeys(("commission", "test", "deploy"), 0),
            **site,
        }
    )
    with sim.serve() as server:
        monkeypatch.setenv("MAAS_API_URL", server.url)
        monkeypatch.setenv("MAAS_API_KEY", sim.api_key)
        exec(code, {})


def test_the_python_example_deploys_a_machine(monkeypatch, capsys):
    run_python(example("deploy-from-python"), monkeypatch)

    assert capsys.readouterr().out.endswith("Deployed []\n")


def test_the_longer_python_example_gets_the_result_of_a_run_that_failed(monkeypatch, capsys):
    held = {"kvm02": {"mac": "52:54:00:00:00:02", "locked": True}}

    run_python(example("catch-a-failed-run"), monkeypatch, machines=held)

    assert "kvm01 reached []\nkvm02 blocked []\nkvm03 reached []\n" in capsys.readouterr().out


def test_every_page_of_the_manual_is_linked():
    linked = set(re.findall(r"<(docs/\S+\.rst)>", (ROOT / "README.rst").read_text()))

    assert linked == set(PAGES) - {"README.rst"}
