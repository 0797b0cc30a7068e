import json

import pytest

from maasflow.pillar import load


def test_a_mac_used_twice_names_both_places(region):
    [error] = region("""\
        machines:
          a: {pxe_interface_mac: "52:54:00:00:00:AA"}
          b: {interfaces: {nic: {mac: 5254.0000.00aa}}}
    """).errors

    assert (error.line, error.key) == (5, "maas:region:machines:b:interfaces:nic:mac")
    assert "a (1.sls:4)" in error.message


@pytest.mark.parametrize("other", ["kvm01", "KVM01", "kvm01.example.com"])
def test_a_hostname_used_twice_names_both_places(region, other):
    [error] = region(f"machines:\n  kvm01:\n  {other}: {{zone: east}}\n").errors

    assert error.line == 5
    assert "1.sls:4" in error.message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("zone: a", "no MAC"),
        ("pxe_interface_mac: 525400000001\npower_parameters: {power_user: a}", "no power_type"),
        ("pxe_interface_mac: 525400000001\npower_parameters:\n  power_pass: #secret", "must be in quotes"),
        ("pxe_interface_mac: 525400000001\npower_parameters: {power_type: manual, colour: b}", "not known"),
        ("pxe_interface_mac: 525400000001\npower_type: qqq", "no power type"),
    ],
)
def test_a_likely_typo_is_a_warning(machine, text, words):
    checked = machine(text)

    [warning] = checked.warnings
    assert checked.ok
    assert words in warning.message


@pytest.mark.parametrize(
    ("text", "too_short"),
    [
        ("timeout: {ready: 60, deployed: 60}", []),
        ("timeout: {attempts: 1}", ["ready"]),
        ("timeout: {attempts: 1, ready: 31m, deployed: 1h}", ["deployed"]),
        ("timeout: {attempts: 1}\nmaas_config: {node_timeout: 10}", []),
        ("timeout: {attempts: 1, ready: 1h}\nmaas_config: {node_timeout: 90}", ["ready", "deployed"]),
    ],
)
def test_a_timeout_too_short_for_maas_to_declare_a_failure_is_a_warning(region, text, too_short):
    assert [warning.key for warning in region(text).warnings] == [f"maas:region:timeout:{key}" for key in too_short]


@pytest.mark.parametrize(
    "case", ["formula-storage-pillar", "readme-mixed-forms", "readme-nova", "readme-raid-lvm-anchors"]
)
def test_the_formulas_own_pillars_are_understood(shared, case):
    folder = shared / "pillars" / case
    checked = load([folder / "input.sls"])

    # One has a RAID 10 of two disks, and one has underscores in its hostnames.
    assert checked.ok == (case not in ("formula-storage-pillar", "readme-mixed-forms"))
    assert json.loads((folder / "expected.json").read_text())["machines"] == {
        name: {
            "macs": list(spec.macs),
            "power_type": spec.power.type if spec.power else "manual",
            "architecture": spec.architecture,
            "distro_series": spec.distro_series,
            "static_ips": list(spec.static_ips),
        }
        for name, spec in checked.fleet.machines.items()
    }
