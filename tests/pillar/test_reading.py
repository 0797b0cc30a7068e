import io
import json
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from maasflow.pillar import load, yaml_parser

ROOT = Path(__file__).parents[2]
EXAMPLE = (ROOT / "pillar/maas.sls").read_text()
ONE = "maas: {region: {machines: {kvm01: {pxe_interface_mac: '52:54:00:00:00:01', zone: a, tags: [x, y]}}}}\n"


def test_the_example_is_a_rack_of_twelve_with_no_warning():
    checked = load([ROOT / "pillar"])

    assert (checked.errors, checked.warnings) == ((), ())
    assert list(checked.fleet.machines) == [f"kvm{slot:02}" for slot in range(1, 13)]
    assert checked.fleet.timeouts.attempts == 2
    assert set(yaml.safe_load((ROOT / "scenario.yaml").read_text())["hardware"]) <= {"*", *checked.fleet.machines}


@pytest.mark.parametrize(
    "saved",
    [
        *(EXAMPLE.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        *(EXAMPLE.replace("\n", end).encode() for end in ("\r\n", "\r", "  \n")),
        EXAMPLE.rstrip().encode(),
        f"---\n---\n{EXAMPLE}...\n---\nother: 1\n".encode(),
    ],
    ids=range(10),
)
def test_however_the_example_is_saved_it_reads_the_same(files, saved):
    assert files(saved) == files(EXAMPLE)


def test_the_parser_written_in_python_reads_the_same(files, monkeypatch):
    expected = files(EXAMPLE)
    monkeypatch.setattr(yaml_parser, "_PARSER", yaml.SafeLoader)

    assert files(EXAMPLE) == expected


def test_json_is_data_even_with_tabs_emoji_and_braces(files):
    note = "{{ ds.name }} \U0001f680 \\ud83d\\ude80"
    checked = files(json.dumps({"maas": {"region": {"machines": {"a": {"description": note}}}}}, indent="\t"))

    assert checked.fleet.machines["a"].description == note


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"maas:\n region:\n  timeout: soon\n")))

    assert [(error.file, error.line) for error in load(["-"]).errors] == [("<stdin>", 3)]


def test_later_files_merge_mappings_and_replace_lists(files):
    first = files(ONE).fleet.machines["kvm01"]
    merged = files(ONE, "maas: {region: {machines: {kvm01: {tags: [z], pool: p}}}}").fleet.machines["kvm01"]

    assert merged == replace(first, tags=("z",), pool="p")


@pytest.mark.parametrize("empty", ["", "{% if false %}a: 1{% endif %}", "maas:", "maas: {region: {machines: }}"])
def test_an_empty_file_or_section_changes_nothing(files, empty):
    assert files(ONE, empty) == files(empty, ONE) == files(ONE)


def test_a_folder_is_its_pillar_files_in_order(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "notes").mkdir()
    for name in ("notes/top.sls", "notes.txt", ".swap.sls"):
        (tmp_path / name).write_text("[")
    (tmp_path / "a.sls").write_text(ONE)
    (tmp_path / "site/b.yml").write_text(ONE.replace("zone: a", "zone: b"))

    checked = load([tmp_path])

    assert checked.ok
    assert checked.fleet.machines["kvm01"].zone == "b"


def test_rendered_data_is_read_like_a_file(files):
    assert load([yaml.safe_load(ONE) | {"other": object()}]) == files(ONE)


def test_rendered_data_may_lack_a_region_and_a_region_may_lack_machines(files):
    assert load([{}]).ok
    assert files("maas:\n  region:\n").ok


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("", 1, "There is no maas:region"),
        ("region:\n  machines:\n", 1, "There is no maas:region"),
        ("- a\n", 1, "not a mapping"),
        ("maas:\n  region: [a\n", 2, "YAML"),
        ("maas:\n\tregion:\n", 2, "tab"),
        ("maas:\n\xa0\xa0region:\n", 2, "no-break"),
        ("maas:\n  region:\xa0{}\n", 2, "no-break"),
        ("```yaml\nmaas:\n```\n", 1, "Markdown"),
        (b"maas:\n  region: caf\xe9\n", 2, "UTF-8"),
        ("maas:\n  region: \x1b[0m\n", 2, "control character"),
        ("maas:\n  <<: 1\n", 2, "alias of a mapping"),
        ("maas: &a\n  region: *a\n", 2, "anchor"),
        ("maas: !!python/object/apply:print []\n", 1, "tag"),
    ],
)
def test_a_file_that_cannot_be_read_gets_one_error_at_its_line(files, content, line, words):
    [error] = files(content).errors

    assert (error.file, error.line) == ("1.sls", line)
    assert words in error.message


def test_sources_that_are_missing_do_not_hide_the_errors_of_others(tmp_path):
    checked = load([tmp_path / "absent", tmp_path, "", "a\0b", {"maas": {"region": {"timeout": {"attempts": -1}}}}])

    assert len(checked.errors) == 5


def test_anchors_merge_keys_and_their_overrides_are_read(region):
    checked = region("""\
        machines:
          a: &base {zone: one, pool: p}
          b: {zone: two, <<: [*base, {pool: q, domain: d}]}
    """)

    b = checked.fleet.machines["b"]
    assert checked.ok
    assert (b.zone, b.pool, b.domain) == ("two", "p", "d")


def test_a_repeated_key_is_an_error_only_where_we_use_it(region):
    [error] = region("theme: a\ntheme: b\nadmin: {a: 1, a: 2}\ntimeout:\n  poll: 1\n  poll: 2\n").errors

    assert (error.key, error.line) == ("maas:region:timeout:poll", 8)
    assert "1.sls:7" in error.message
