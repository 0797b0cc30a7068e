"""`maasflow upgrade` on the command line."""

import json
import shlex

from maasflow.cli.program import run
from tests.conftest import ROOT
from tests.manual import example

DEMO = shlex.split(example("demo-upgrade").replace("\\\n", ""))[2:]


def test_the_demo_upgrades_the_outdated_machines_and_runs_no_hook(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(ROOT)

    code = run([*DEMO, "--json", "--drain", f"touch {tmp_path}/drained"])

    out, err = capsys.readouterr()
    assert (code, json.loads(out)["machines"]["ceph03"]["recoveries"]) == (0, ["redeploy"])
    assert ("on 5 machines" in err, "runs no hook" in err, list(tmp_path.iterdir())) == (True, True, [])
    assert " ".join(DEMO) in " ".join((ROOT / "Makefile").read_text().replace("\\\n", "").split())


def test_without_a_terminal_it_needs_yes(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)

    assert (run(DEMO[:-1]), "Add --yes" in capsys.readouterr().err) == (2, True)
