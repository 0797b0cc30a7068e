from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from maasflow.pillar import yaml_parser

EXAMPLE = (Path(__file__).parents[2] / "pillar/maas.sls").read_text().replace("example-bmc-password", "hunter2")
SLIPS = [*" \n\t:,#'\"[]{}*&!|>%@`\\-?", ": ", "{{", "}}", "{%", "%}", "{#", "<<: ", "\n---\n", "\0", "\xe9"]


@pytest.mark.parametrize("parser", [yaml_parser._PARSER, yaml.SafeLoader])
@pytest.mark.parametrize(
    "text",
    [
        *(
            f"power_parameters:\n  power_pass: {typed}\n  power_user: a"
            for typed in (
                *("*hunter2", "!hunter2", "&hunter2", "@hunter2", "'hunter2", '"\\hunter2"', "a: hunter2", "[hunter2]"),
                *("{hunter2}", "a{{hunter2}}", "a{{b hunter2", "{%hunter2%}", "a{{ 'a'|hunter2 }}", "ENC[hunter2]"),
                *("\u201chunter2\u201d", "hunter2\n  power_pass: hunter2"),
            )
        ),
        "power_parameters: {power_pass: a,hunter2}",
        "power_parameters: {power_pass:hunter2}",
        "power_parameters: power_pass=hunter2",
        "pxe_interface_mac: 525400000001\n  power_pass:hunter2",
        "user_data: {hunter2: 1, hunter2: 2}",
        "user_data: [hunter2]",
        "power_type: ipmi\n  power_pass:hunter2",
        "user_data: |\n  echo ${#hunter2} {{ a hunter2 }}",
    ],
)
def test_a_typo_beside_a_secret_is_reported_without_it(machine, monkeypatch, parser, text):
    monkeypatch.setattr(yaml_parser, "_PARSER", parser)
    checked = machine(text)

    assert [problem for problem in checked.errors + checked.warnings if "no MAC" not in problem.message]
    assert "hunter2" not in repr(checked)


def test_a_password_in_an_address_is_a_secret(machine):
    checked = machine("power_parameters: {power_type: virsh, power_address: 'qemu+ssh://a:hunter2@example.com/system'}")

    assert checked.ok
    assert "hunter2" not in repr(checked)


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(300, len(EXAMPLE)), st.integers(0, 3), st.sampled_from(SLIPS)), max_size=3))
def test_a_mangled_pillar_gives_a_fleet_or_located_errors_and_no_secret(files, slips):
    text = EXAMPLE.replace("rack_size = 12", "rack_size = 2")
    for at, cut, typed in slips:
        text = text[:at] + typed + text[at + cut :]

    checked = files(text.encode())

    assert all(error.file == "1.sls" and 1 <= error.line <= text.count("\n") + 1 for error in checked.errors)
    assert "hunter2" not in repr(checked.errors + checked.warnings)
