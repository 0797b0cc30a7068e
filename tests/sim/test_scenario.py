"""Scenario files as people save and mistype them, and the examples in the manual."""

import re

import pytest

from maasflow.sim import ScenarioError, Simulator, load_scenario
from tests.manual import examples

CLEAN = "machines:\n  007: {mac: 52:54:00:00:01:01, status: FAILED_testing}\n  b:\n    mac: 001122334455\napi:\n"
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 8}]\n" for n in range(9))


def load(tmp_path, content):
    path = tmp_path / "scenario.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_scenario(path)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16-le"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        '{\n\t"machines": {"007": {"mac": "5254.0000.0101", "status": "failed testing"},'
        ' "b": {"mac": "001122334455"}}}',
        "machines:\n  007: &a {mac: 52-54-00-00-01-01, status: Failed Testing}\n"
        "  b: {<<: *a, mac: 00:11:22:33:44:55, status: ready}",
    ],
)
def test_a_file_as_people_save_it_means_the_same(tmp_path, content):
    machines = Simulator(load(tmp_path, content)).machines()

    assert [(machine.hostname, *machine.macs, machine.status_name) for machine in machines] == [
        ("007", "52:54:00:00:01:01", "Failed testing"),
        ("b", "00:11:22:33:44:55", "Ready"),
    ]


@pytest.mark.parametrize(
    ("text", "size"), [("500G", 500 * 10**9), ("1.5 tb", 15 * 10**11), ("2Ti", 2**41), ("2TiB", 2**41), (10**9, 10**9)]
)
def test_a_disk_size_has_a_decimal_or_binary_unit_or_none(tmp_path, text, size):
    sim = Simulator(load(tmp_path, f"hardware: {{a: {{disks: {{sda: {text}}}}}}}"))

    assert sim.box("a").hardware.disks["sda"].size == size


def test_an_empty_file_is_the_default_site(tmp_path):
    assert load(tmp_path, "# nothing yet\n") == {}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\nhardwear: {}", ":2: hardwear\n  'hardwear' is not a known key. Did you mean \"hardware\"?"),
        (
            "hardware:\n  a:\n    deploy: [fial]",
            ":3: hardware:a:deploy\n  'fial' is not a known try at this stage. Did",
        ),
        ("hardware: {a: {test: []}}", ":1: hardware:a:test\n"),
        ("hardware: {a: {disks: {sda: 500}}}", "as in 500G or 2T"),
        ("hardware: {a: {disks: {sda: 500G or so}}}", "as in 500G or 2T"),
        ("hardware: {a: {nics: 0}}", "Write a count from 1 to 32"),
        ("machines:\n  a: {status: Deploid}", 'Did you mean "Deployed"?'),
        ("machines:\n  a: {mac: 52:54:00}", "Write six pairs"),
        ("machines:\n  a: {mac: 525400000001}\n  b: {mac: 525400000001}", ":3: machines:b:mac\n  a has this MAC"),
        ("machines:\n  a: {}\n  a: {}", ":3: 'a' is already on line 2"),
        ("seconds: {deploy: -1}", ":1: seconds:deploy\n  This should be greater than or equal to 0."),
        ("seconds: {deploy: .nan}", ":1: seconds:deploy\n"),
        ("config:\n  node_timeout: soon", ":2: config:node_timeout\n  Write a number above 0."),
        ("api: {rates: {418: 1}}", "is not a known fault"),
        ("api: {outages: [{start: 5, end: 1}]}", "The end is before the start"),
        ("subnets: [192.0.2.1/24]", "is not a subnet"),
        ("hardware:\n  *: {}", ":2: this is not YAML"),
        ("- a", "Write keys and values"),
        (b"# caf\xe9", "Save it as UTF-8"),
        (b"a: \x01", "control characters"),
        pytest.param(BOMB, "with its aliases expanded", id="alias bomb"),
        ("a: &a [*a]", "with its aliases expanded"),
        pytest.param("[" * 100, "nested over 20 deep", id="deep"),
    ],
)
def test_a_mistake_is_named_with_its_place_and_its_fix(tmp_path, content, message):
    with pytest.raises(ScenarioError) as caught:
        load(tmp_path, content)

    assert str(caught.value).startswith(str(tmp_path / "scenario.yaml"))
    assert message in str(caught.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ScenarioError, match=r"absent\.yaml: No such file"):
        load_scenario(tmp_path / "absent.yaml")


def test_the_manuals_scenarios_load(tmp_path):
    rack, faults = (Simulator(load(tmp_path, example)) for example in examples("docs/simulator.rst", "yaml"))

    assert rack.machine("db01").locked
    assert faults.site.faults.api.script[0].fault == "lost"


def test_the_manuals_python_prints_what_it_says(capsys):
    (example,) = examples("docs/simulator.rst", "python")
    exec(example, {})

    assert capsys.readouterr().out.splitlines() == re.findall(r"# (.*)", example)
