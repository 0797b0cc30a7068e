"""However a pillar is damaged, the loader gives a fleet or located errors: no traceback, and no secret."""

import json
import tempfile
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from maasflow.pillar import load

SECRET = "Zq7hunter2"
PLAIN = f"""\
maas:
  region:
    timeout: {{ready: 20m, attempts: 2}}
    subnets:
      pxe:
        cidr: 192.0.2.0/24
    machines:
      kvm01: &first
        pxe_interface_mac: 52:54:00:00:00:01
        tags: [a, b]
        interfaces:
          nic01: {{mac: "52:54:00:00:00:01", mode: static, ip: 192.0.2.9, subnet: pxe}}
        disk_layout:
          type: lvm
          root_device: sda
        power_parameters:
          power_type: ipmi
          power_address: 198.51.100.1
          power_pass: {SECRET}
        user_data: |
          echo ${{HOME}} {SECRET}
"""
CLASS = f"""\
classes:
  - system.maas
parameters:
  _param:
    bmc_password: {SECRET}
    mac: 52:54:00:00:00:02
    net: 198.51.100
    bmc:
      power_type: ipmi
      power_address: ${{_param:net}}.2
      power_pass: ${{_param:bmc_password}}
  maas:
    region:
      ~machines:
        kvm02:
          interface:
            mac: ${{_param:mac}}
          power_parameters: ${{_param:bmc}}
          tags:
            - rack-${{_param:bmc:power_type}}
"""
LOOP = """\
include:
  - site
{% set racks = salt['pillar.get']('racks', [3, 4]) %}
maas:
  region:
    machines:
      {% for n in racks %}
      kvm0{{ n }}:
        pxe_interface_mac: "52:54:00:00:00:0{{ n }}"
      {% endfor %}
"""
DUMP = {"local": yaml.load(PLAIN, yaml.BaseLoader)}
PILLARS = {
    "plain": {"maas.sls": PLAIN},
    "reclass": {"1.yml": CLASS, "2.yml": CLASS.replace("~", "").replace(":02", ":05")},
    "dump": {"maas.json": json.dumps(DUMP, indent=1)},
    "tree": {"top.sls": "base:\n  '*':\n    - racks\n", "racks.sls": LOOP, "site.sls": PLAIN},
}
SLIPS = [*" \t\n:-,'\"{}[]&*!|>#~=\\$\0é\ufeff", "${", "${_param}", "${maas}", "{{", "{%", "---\n", "<<: *first\n", ""]
VALUES = ["", "[]", "{}", "[[a]]", "{a: b}", "-1", "1e999", "no", "''", "${_param:bmc}", "${maas:region}", "*" * 10]


@st.composite
def mangled(draw, text):
    lines = text.splitlines(keepends=True)
    for _ in range(draw(st.integers(1, 3))):
        number = draw(st.integers(0, len(lines) - 1))
        line = lines[number]
        at = draw(st.integers(0, len(line)))
        lines[number] = draw(
            st.sampled_from(["", line * 2, line[2:], "  " + line, line.replace(": ", ":"), line.rstrip("\n")])
            | st.sampled_from(SLIPS).map(lambda slip, line=line, at=at: line[:at] + slip + line[at + 1 :])
            | st.sampled_from(VALUES).map(lambda value, line=line: f"{line.partition(':')[0]}: {value}\n")
        )
    return "".join(lines)


def loaded(texts):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in texts.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        return load([folder], minion_id="mas01")


@pytest.mark.parametrize("kind", PILLARS)
def test_the_undamaged_pillar_is_valid(kind):
    checked = loaded(PILLARS[kind])
    assert (checked.errors, bool(checked.fleet.machines)) == ((), True)


@pytest.mark.parametrize("kind", PILLARS)
@settings(max_examples=200)
@given(data=st.data())
def test_a_mangled_pillar_gives_a_fleet_or_located_errors_and_no_secret(kind, data):
    name = data.draw(st.sampled_from(sorted(PILLARS[kind])))
    checked = loaded(PILLARS[kind] | {name: data.draw(mangled(PILLARS[kind][name]))})
    problems = checked.errors + checked.warnings
    assert all(problem.file and problem.line for problem in problems), problems
    assert SECRET not in repr(problems)
