"""The example pillar and scenario, as editors, Windows and people save them again."""

import re

import pytest

from maasflow.pillar import load
from maasflow.sim.scenario import Scenario
from maasflow.sim.scenario_check import ScenarioError, check
from maasflow.sim.scenario_file import load_scenario
from tests.conftest import ROOT

FORMS = {
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16 from Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "classic Mac line ends": lambda text: text.replace("\n", "\r").encode(),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 20).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "blanks at line ends": lambda text: text.replace("\n", "   \n").encode(),
    "blank lines at the end": lambda text: (text + "\n  \n\n").encode(),
    "document markers": lambda text: f"---\n{text}...\n".encode(),
    "a comment with accents": lambda text: f"# Zo\xeb's rack\n{text}".encode(),
    "numbers in quotes": lambda text: re.sub(r"(?m)^( +\w+: )(\d+)$", r'\1"\2"', text).encode(),
    "booleans in capitals": lambda text: text.replace(": true", ": TRUE").replace(": false", ": False").encode(),
    "booleans as words": lambda text: text.replace(": true", ": yes").replace(": false", ": no").encode(),
}


def scenario(path):
    return check(Scenario, load_scenario(path))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("example", "read"), [("pillar/maas.sls", lambda path: load([path])), ("scenario.yaml", scenario)]
)
def test_an_example_that_is_saved_again_reads_the_same(tmp_path, example, read, form):
    saved = tmp_path / "r\xe4ck 1.YAML"
    saved.write_bytes(FORMS[form]((ROOT / example).read_text()))

    assert read(saved) == read(ROOT / example)


@pytest.mark.parametrize(
    ("clean", "pasted", "cause"),
    [("# ", "```yaml\n# ", "Markdown fence"), ("\n  ", "\n\t", "with a tab"), (": 2", ":\xa02", "no-break")],
)
def test_what_a_paste_leaves_in_an_example_is_named(tmp_path, clean, pasted, cause):
    for name in ("pillar/maas.sls", "scenario.yaml"):
        text = (ROOT / name).read_text().replace(clean, pasted, 1)
        (tmp_path / name.rpartition("/")[2]).write_text(text, encoding="utf-8")

    assert cause in load([tmp_path / "maas.sls"]).errors[0].message
    with pytest.raises(ScenarioError, match=cause):
        load_scenario(tmp_path / "scenario.yaml")
