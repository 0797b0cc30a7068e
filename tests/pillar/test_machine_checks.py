from pathlib import Path

import pytest

from maasflow.pillar.sections.disks import DiskLayoutSection, DiskSection, MatchSection, PartitionSection
from maasflow.pillar.sections.interfaces import InterfaceSection, VlanChoiceSection


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("power_type: impi", '"ipmi"'),
        ("power_type: ipmi", "needs power_address"),
        ("power_parameters: {power_type: virsh, power_address: a}", "needs power_id"),
        ("power_parameters: {power_type: ipmi, power_address: a, power_pasword: b}", '"power_password"'),
        ("power_parameters: {power_type: ipmi, power_address: '192.0.2.1\"'}", "a quote"),
        ("architecture: aarch64", '"arm64/generic"'),
        ("architecture: amd64/", "not an architecture"),
        ("tags: [a.b]", "refuses the tag"),
        ("domain: a..b", "not a domain"),
        ("disk-layout: {type: lvm}", '"disk_layout"'),
        ("recover: {fio: none}", '"recovery"'),
    ],
)
def test_what_would_fail_later_is_an_error_and_the_machine_is_still_understood(machine, text, words):
    checked = machine(f"pxe_interface_mac: 525400000001\n{text}")

    [error] = checked.errors
    assert words in error.message
    assert checked.fleet.machines["kvm01"].macs == ("52:54:00:00:00:01",)


@pytest.mark.parametrize(("own", "warnings"), [("own-secret", 1), ("shared-secret", 0)])
def test_a_password_that_loses_to_its_other_spelling_gets_a_warning(region, own, warnings):
    checked = region(f"""
        roles:
          base: {{power_parameters: {{power_type: ipmi, power_user: root, power_pass: shared-secret}}}}
        machines:
          kvm01:
            role: base
            pxe_interface_mac: 525400000001
            power_parameters: {{power_address: 192.0.2.1, power_password: {own}}}
    """)

    assert [(warning.key, "power_pass is set too" in warning.message) for warning in checked.warnings] == [
        ("maas:region:machines:kvm01:power_parameters:power_password", True)
    ] * warnings
    assert "-secret" not in str(checked.warnings)


def test_a_near_miss_of_the_regions_recovery_is_an_error(region):
    assert [error.key for error in region("recovry: {fio: none}").errors] == ["maas:region:recovry"]


@pytest.mark.parametrize("name", ["kvm_01", "-kvm", "kvm-", "k" * 64, "küche"])
def test_a_hostname_must_be_a_dns_label(region, name):
    [error] = region(f"machines: {{'{name}': }}").errors

    assert "not a DNS label" in error.message


@pytest.mark.parametrize(
    ("kind", "first", "second", "clash"),
    [
        ("ipmi", "a, power_user: x", "'A:623', power_user: y", True),
        ("ipmi", "'a:6231'", "'a:6232'", False),
        ("virsh", "'qemu+ssh://u:hunter2@a/', power_id: x", "'qemu+ssh://u:hunter2@a/', power_id: x", True),
        ("virsh", "a, power_id: x", "a, power_id: y", False),
    ],
)
def test_two_machines_may_share_an_address_but_not_a_bmc(region, kind, first, second, clash):
    a, b = (f"{{power_parameters: {{power_type: {kind}, power_address: {text}}}}}" for text in (first, second))
    errors = region(f"machines:\n  a: {a}\n  b: {b}").errors

    assert [(error.line, "a (1.sls:4)" in error.message) for error in errors] == [(5, True)] * clash
    assert "hunter2" not in repr(errors)


def test_a_static_ip_used_twice_names_both_places(region):
    [error] = region("""\
        machines:
          a: {interface: {ip: "2001:DB8::1"}}
          b: {interfaces: {nic: {mac: 525400000001, mode: static, ip: "2001:db8:0::1"}}}
    """).errors

    assert (error.key, "a (1.sls:4)" in error.message) == ("maas:region:machines:b:interfaces:nic:ip", True)


@pytest.mark.parametrize(
    "section", [InterfaceSection, VlanChoiceSection, DiskLayoutSection, DiskSection, PartitionSection, MatchSection]
)
def test_the_reference_names_every_key_of_network_and_storage(section):
    page = (Path(__file__).parents[2] / "docs/pillar.rst").read_text()

    assert [key for key in section.model_fields if f"``{key}``" not in page] == []


@pytest.mark.parametrize(("again", "counts"), [("{mode: dhcp}", (0, 1)), ("{mode: auto}", (1, 0))])
def test_a_key_that_is_set_twice_is_only_a_warning_if_the_values_are_the_same(machine, again, counts):
    nic = '{mac: "52:54:00:00:00:01", '
    checked = machine(f"interfaces:\n  one: {nic}mode: dhcp}}\n  one: {nic}{again[1:]}")

    assert (len(checked.errors), len(checked.warnings)) == counts
    assert "set twice, at 1.sls:6 and at 1.sls:7" in (checked.errors + checked.warnings)[0].message


@pytest.mark.parametrize(
    ("text", "warns"),
    [
        ("I2Nsb3VkLWNvbmZpZwo=", True),
        ("|\n  IyEvYmluL3No\n  CmVjaG8gaGkK\n", True),
        ("H4sIAAAAAAAAA1NW5AIA", True),
        ("|\n  #!/bin/sh\n  echo hi\n", False),
        ("reboot when done", False),
    ],
)
def test_user_data_that_is_base64_already_gets_a_warning_that_does_not_show_it(machine, text, warns):
    warnings = machine(f'pxe_interface_mac: "52:54:00:00:00:01"\nuser_data: {text}').warnings

    assert [warning.message[:23] for warning in warnings] == ["This looks like base64."] * warns
    assert text not in str(warnings)
