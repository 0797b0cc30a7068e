import resource
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from maasflow.pillar import load
from tests.manual import example
from tests.pillar.trees import plant

TOP = "base:\n  '*':\n    - a\n"
KVM = "maas:\n  region:\n    machines:\n      kvm01:\n        "
RACK = """\
{% import_yaml "maas/rack.yaml" as rack %}
maas:
  region:
    machines:
      {%- for name, mac in rack.items() %}
      {{ name }}.{{ grains.site }}:
        pxe_interface_mac: {{ mac }}
      {%- endfor %}
"""


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(files, source="p", **options):
        plant(tmp_path / "p", {"top.sls": TOP, **files})
        return load([source], **{"minion_id": "maas01", **options})

    return run


def maasflow(folder, *arguments):
    return subprocess.run(
        [Path(sys.executable).with_name("maasflow"), *arguments],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=120,
        preexec_fn=lambda: sys.platform == "linux" and resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
    )


def test_the_tree_in_the_manual_gives_its_machine(tmp_path):
    plant(
        tmp_path, {"top.sls": example("tree-top"), "maas/init.sls": RACK, "maas/rack.yaml": "kvm01: 52:54:00:12:34:56"}
    )
    command = example("check-a-tree")

    done = maasflow(tmp_path, *shlex.split(command)[2:], "--json")

    assert done.returncode == 0
    assert "52:54:00:12:34:56" in done.stdout
    assert "kvm01" in done.stdout


@pytest.mark.parametrize(
    ("files", "place", "words"),
    [
        ({"top.sls": "base:\n  'kvm*': [a]"}, "top.sls:1", '"kvm*". Say whose pillar you want with --minion-id'),
        ({"top.sls": "base:\n  10.0.0.0/8: [{match: ipcidr}, a]"}, "top.sls:2", '"ipcidr" is not supported'),
        ({"top.sls": "base:\n  '* and N@g': [a]"}, "top.sls:2", '"nodegroup" is not supported'),
        ({"top.sls": "base:\n  '* and': [a]"}, "top.sls:2", "malformed"),
        ({"top.sls": "base:\n  'E@(': [a]"}, "top.sls:2", "regular expression"),
        ({"top.sls": "base:\n  '*': a"}, "top.sls:2", "list of names"),
        ({"top.sls": "base:\n  '*': [a]\n  '*': [b]"}, "top.sls:3", "twice"),
        ({"top.sls": "base:\n  x: [a]\ndev:\n  '*': [a]"}, "top.sls:4", '"dev"'),
        ({}, "top.sls:3", "no a.sls or a/init.sls"),
        ({"a.sls": "#!py\ndef run(): pass"}, "a.sls:1", '"py" is not supported. Let Salt'),
        ({"a.sls": "#!jinja|yaml|gpg\na: 1"}, "a.sls:1", '"gpg"'),
        ({"a.sls": "\na: {{ salt['cmd.run']('true') }}"}, "a.sls:2", '"cmd.run" is not supported. Let Salt'),
        ({"a.sls": "a: {{ grains['os'] }}"}, "a.sls:1", "--grain"),
        ({"a.sls": "include: b"}, "a.sls:1", "list of names"),
        ({"a.sls": "include:\n  - b"}, "a.sls:2", "no b.sls"),
        ({"a.sls": "{% import_text '../out' as x %}", "../out": "x"}, "a.sls:1", "nothing outside"),
        ({"a.sls": "{% import 'm' as x %}", "m": "\n{{ nothing }}"}, "m:2", "undefined"),
        ({"a.sls": "{% import 'm' as x %}", "m": "\n{% fro %}"}, "m:2", "fro"),
        ({"a.sls": "{% import_yaml 'd' as x %}", "d": "a: 1\na: 2"}, "d:2", "twice"),
        ({"a.sls": "{% load_yaml as x %}\na: 1\nb: ]\n{% endload %}"}, "a.sls:3", "YAML"),
        ({"a.sls": "include: [b]", "b.sls": KVM + "pxe_interface_mac: x"}, "b.sls:5", "MAC"),
        ({"a.sls": KVM + "{% include 'm' %}", "m": "{# #}pxe_interface_mac: x"}, "m:1", "MAC"),
        *(
            (
                {"a.sls": "{% import_yaml 'd' as d %}\n" + KVM + printing, "d": "zone: a\n\npxe_interface_mac: x"},
                "d:3",
                "MAC",
            )
            for printing in ("pxe_interface_mac: {{ d.pxe_interface_mac }}", "{{ d }}", "{{ d | yaml(0) | indent(8) }}")
        ),
    ],
)
def test_a_mistake_in_a_tree_is_one_error_where_it_was_written(tree, files, place, words):
    [error] = tree(files).errors

    assert f"{error.file}:{error.line}" == f"p/{place}"
    assert words in error.message


def test_a_template_follows_no_link_out_of_its_tree(tree, tmp_path):
    plant(tmp_path, {"out": "x", "p/a.sls": "{% include 'link' %}"})
    (tmp_path / "p/link").symlink_to(tmp_path / "out")

    assert "nothing outside" in tree({}).errors[0].message


def test_a_single_file_finds_its_tree_and_its_own_folder(tree):
    files = {
        "site/a.sls": "{% import_yaml 'near.yaml' as near %}\ninclude: [b]\n" + KVM + "zone: {{ near }}",
        "site/near.yaml": "20.10",
        "b.sls": KVM + "pool: far",
    }

    spec = tree(files, "p/site/a.sls").fleet.machines["kvm01"]

    assert (spec.zone, spec.pool) == ("20.10", "far")


def test_grains_nest_and_make_lists(tree):
    text = KVM + "description: {{ grains.a.b + 1 }} {{ grains.a.c }} {{ (grains.l + grains.m) | join }} {{ grains.id }}"

    checked = tree({"a.sls": text}, grains=["a:b=1", "a:c=20.10", "l=x", "l=y", "m=[z]"])

    assert checked.fleet.machines["kvm01"].description == "2 20.10 xyz maas01"


def test_an_override_is_text_as_typed_and_its_errors_show_no_secret(tree):
    overrides = [
        "maas:region:machines:kvm01:description={{ a: 0755=",
        "power_pass:hunter2",
        "maas:region:timeout:poll=x",
    ]

    checked = tree({"a.sls": KVM + "description: old"}, overrides=overrides)

    assert checked.fleet.machines["kvm01"].description == "{{ a: 0755="
    assert [error.file for error in checked.errors] == ["--set", "--set"]
    assert "hunter2" not in repr(checked.errors)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a.sls": "{% set l = [1] %}{% for a in l %}{% do l.append(a) %}{% endfor %}"}, "never ends"),
        ({"a.sls": "{% for a in range(99999) %}{% for b in range(99999) %}a: {{ b }}\n" + "{% endfor %}" * 2}, "limit"),
        ({"a.sls": "{{ range(10 ** 10) | list }}"}, "Range too big"),
        ({"a.sls": "{{ 'x' * 10 ** 10 }}"}, "50 MB"),
        ({"a.sls": "include: [b]", "b.sls": "include: [a]"}, "cycle"),
        ({"a.sls": "{% import_yaml 'b' as b %}", "b": "{% import_yaml 'a.sls' as a %}"}, "cycle"),
        ({"a.sls": "{% include 'a.sls' %}"}, "cycle"),
    ],
)
def test_what_would_never_end_is_refused_within_a_gigabyte(tmp_path, files, words):
    done = maasflow(plant(tmp_path, {"top.sls": TOP, **files}), "check", "--pillar", ".")

    assert words in " ".join((done.stdout + done.stderr).split())
    assert "Traceback" not in done.stderr


def test_an_override_applies_where_no_pillar_is_needed(tmp_path):
    done = maasflow(tmp_path, "wait", "--machine", "a", "--simulate", "--set", "maas:region:timeout:poll=x")

    assert "--set: maas:region:timeout:poll" in done.stderr
