"""Data to pillar text, and back through our loader and through Salt."""

import json
import subprocess
import sys

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from maasflow.pillar import load
from maasflow.pillar.yaml_writer import pillar_text

AWKWARD = [
    *("{{", "{{ 1 }}", "{%", "{% endraw %}", "{#", "{{{", "${x}", "\\${x}", "$${x}", "$[x]", "#!py", "#!py\nrun\n"),
    *("0755", "no", "Y", "~", "null", "", "20.10", "1e3", "52:54:00:12:34:56", "525400123456", "2026-01-01", "1.2.3.4"),
    *("<<", "=", "*a", "&a", "!a", "- a", "a: b", " #", "'", '"', "\\", "---", "...", " ", "\n", "\n\n", "\r\n", "\t"),
    *("\0", "\x1a", "\x1b[2J", "\x85", "\xa0", "\u2028", "\ufeff", "é", "e\u0301", "\U0001f511", "word", "k" * 1100),
]
REFERENCES = ["${a:b}", "x${_param:y}", "\\${maas:region}", "a\n${_param:y}\n"]
TEXTS = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), max_size=6).map("".join)
LEAVES = TEXTS | st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
DATA = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3), max_leaves=8
)


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


@seeded(200)
@given(text=TEXTS.filter(lambda text: "\0" not in text), comment=TEXTS)
def test_our_loader_reads_back_any_text(tmp_path_factory, text, comment):
    machine = {"description": text, "power_parameters": {"power_type": "manual", "power_pass": text}}
    path = tmp_path_factory.getbasetemp() / "written.sls"
    path.write_bytes(pillar_text({"maas": {"region": {"machines": {"kvm01": machine}}}}, comment).encode())

    checked = load([path])

    spec = checked.fleet.machines["kvm01"]
    assert (checked.errors, spec.description, spec.power.parameters["power_pass"].text) == ((), text, text)


@pytest.mark.parametrize("text", REFERENCES)
def test_our_loader_reads_back_what_looks_like_a_reference(files, text):
    checked = files(pillar_text({"maas": {"region": {"machines": {"kvm01": {"description": text}}}}}).encode())

    assert checked.fleet.machines["kvm01"].description == text


def test_salt_reads_back_any_data(tmp_path):
    pytest.importorskip("salt")
    samples = [{text: [text, f"a\n{text}\nb\n", f"{text}\nb"] for text in AWKWARD + REFERENCES}]

    @seeded(200)
    @given(DATA)
    def collect(data):
        samples.append(data)

    collect()
    (tmp_path / "top.sls").write_text("base: {'*': [written]}")
    (tmp_path / "written.sls").write_bytes(pillar_text({"samples": samples}, "!py {{").encode())
    config = {"root_dir": str(tmp_path), "id": "maas01", "pillar_roots": {"base": [str(tmp_path)]}}
    # Core grains would look up this host's name.
    script = (
        "import json, sys, salt.config, salt.pillar\n"
        "opts = salt.config.apply_minion_config(json.loads(sys.argv[1]))\n"
        "print(json.dumps(salt.pillar.Pillar(opts, {}, 'maas01', 'base').compile_pillar()))"
    )
    config |= {"file_client": "local", "cachedir": str(tmp_path / "cache")}

    printed = subprocess.run([sys.executable, "-c", script, json.dumps(config)], capture_output=True, check=True)

    assert json.loads(printed.stdout) == {"samples": samples}


def test_it_is_laid_out_as_a_person_would_write_it():
    data = {"zone": "az1", "count": 2, "nics": [{"ip": "192.0.2.1", "up": True}], "script": "#!/bin/sh\n\n  true\n"}

    assert pillar_text(data, "Rack B2") == (
        "# Rack B2\nzone: az1\ncount: 2\nnics:\n  - ip: 192.0.2.1\n    up: true\nscript: |\n  #!/bin/sh\n\n    true\n"
    )


@seeded(100)
@given(TEXTS)
def test_trimming_the_lines_changes_no_value_and_nothing_controls_a_terminal(text):
    lines = pillar_text({"key": text}).split("\n")

    assert all(line.isprintable() for line in lines)
    assert yaml.safe_load("\n".join(map(str.rstrip, lines))) == {"key": text}


@pytest.mark.parametrize("value", [b"bytes", float("nan"), "\ud800"])
def test_what_would_not_read_back_is_refused(value):
    with pytest.raises((TypeError, ValueError), match="A pillar cannot hold"):
        pillar_text({"key": value})
