"""Mistakes that would otherwise go unnoticed, and valid habits that must be accepted."""

import pytest

from maasflow.model.errors import BadPillar
from maasflow.pillar import load
from maasflow.pillar.spreadsheet.machines import import_csv
from tests.pillar.trees import plant

KVM = "maas:\n  region:\n    machines:\n      kvm01:\n        pxe_interface_mac: 52:54:00:00:00:01\n"
IPMI = KVM + "        power_parameters:\n          power_type: ipmi\n          power_address: "


def lines(problems):
    return [problem.line for problem in problems]


@pytest.mark.parametrize(
    ("text", "home"),
    [
        ("recovery: {fio: none}", "maas:region or a machine"),
        ("  recovery: {fio: none}", "maas:region or a machine"),
        ("      recovery: {fio: none}", "recovery"),
        ("    fio: none", "recovery"),
        ("        fio: none", "recovery"),
        ("    disk_layout: {root_device: sdb}", "a machine"),
        ("        interface: {disk_layout: {root_device: sdb}}", "a machine"),
        ("        root_device: sdb", "disk_layout"),
        ("    goal: ready", "a machine or a role"),
        ("    expect: {cpus: 64}", "a machine or a role"),
        ("  goal: ready", "a machine or a role"),
    ],
)
def test_a_key_that_decides_what_is_erased_is_an_error_at_the_wrong_depth(files, text, home):
    [error] = files(KVM + text).errors

    assert error.line == 6
    assert f"belongs under {home}." in error.message


@pytest.mark.parametrize(
    ("text", "home"), [("  timeout: {ready: 1}", "maas:region"), ("        power_user: a", "power_parameters")]
)
def test_another_key_at_the_wrong_depth_is_told_where_it_belongs(files, text, home):
    checked = files(KVM + text)

    assert not checked.errors
    assert f"belongs under {home}." in checked.warnings[0].message


@pytest.mark.parametrize("text", ["recovery: {target: tape}", "keytab: !!binary /wA=", "day: !!timestamp 2024-01-01"])
def test_other_formulas_values_pass(files, text):
    checked = files(KVM + text)

    assert not checked.errors + checked.warnings


def test_a_binary_value_is_decoded_or_refused(files):
    assert files(KVM + "        description: !!binary aGk=").fleet.machines["kvm01"].description == "hi"
    assert lines(files(KVM + "        description: !!binary a").errors) == [6]


@pytest.mark.parametrize("zone", ["a", "${site:zone}\nsite: {zone: a}"])
@pytest.mark.parametrize("key", ["maas.region.timeout.attempts", "region:timeout:attempts", "timeout:attempts"])
def test_an_override_that_nothing_reads_is_an_error(tmp_path, key, zone):
    plant(tmp_path, {"a.sls": f"{KVM}        zone: {zone}"})

    [error] = load([tmp_path], overrides=[f"{key}=3"]).errors

    assert error.file == "--set"


def test_an_override_may_feed_a_reference(tmp_path):
    checked = load([plant(tmp_path, {"a.sls": KVM + "        zone: ${site:zone}"})], overrides=["site:zone=b"])

    assert not checked.errors
    assert checked.fleet.machines["kvm01"].zone == "b"


@pytest.mark.parametrize(
    "lookup",
    [
        "grains.get('site')",
        "'site' in grains",
        "grains.site is defined",
        "salt['grains.get']('site:rack')",
        "salt['grains.item']('site').site",
        "salt['grains.filter_by']({'default': 1}, grain='site')",
    ],
)
def test_a_template_that_asks_for_a_grain_that_was_not_given_gets_one_warning(tmp_path, lookup):
    plant(tmp_path, {"a.sls": KVM + f"{{% set a = {lookup} %}}\n" * 2})

    [warning] = load([tmp_path]).warnings

    assert warning.line == 6
    assert "--grain site=" in warning.message
    assert not load([tmp_path], grains=["site=ams"]).warnings


def test_a_target_on_a_grain_that_was_not_given_gets_a_warning(tmp_path):
    plant(tmp_path, {"top.sls": "base:\n  '*': [a]\n  'G@site:ams': [b]\n", "a.sls": KVM})

    assert lines(load([tmp_path]).warnings) == [3]
    assert not load([tmp_path], grains=["site=fra"]).warnings


def test_a_template_for_salt_on_python_2_renders(files):
    loop = "{% for k, v in d.iteritems() if d.has_key(k) %}{{ k }}{{ v }}{% endfor %}"
    checked = files("{% set d = {'a': 1} %}{% do salt.log.debug('x') %}\n" + KVM + "        zone: " + loop)

    assert checked.fleet.machines["kvm01"].zone == "a1"


@pytest.mark.parametrize("password", ["{{ pillar.get('bmc') }}", "'{{ none }}'", "|\n            hunter2"])
def test_a_password_that_is_not_what_was_meant_gets_a_warning(files, password):
    [warning] = files(f"{IPMI}192.0.2.1\n          power_pass: {password}").warnings

    assert warning.line == 9
    assert "hunter2" not in warning.message


@pytest.mark.parametrize(
    ("address", "errors", "warnings"),
    [
        ("192.0.2.311", [8], []),
        ("192.0.2", [8], []),
        ("192.0.2.011:623", [8], []),
        ("192.0.2.1/24", [], [8]),
        ("https://192.0.2.1", [], [8]),
        ("192.0.2.255:6230", [], []),
        ("1.2.example.com", [], []),
        ("2001:db8::1", [], []),
    ],
)
def test_a_bmc_address_must_be_one(files, address, errors, warnings):
    checked = files(IPMI + address)

    assert (lines(checked.errors), lines(checked.warnings)) == (errors, warnings)


def test_a_static_address_that_is_the_gateway_gets_a_warning(files):
    link = "        interface: {mac: '52:54:00:00:00:01', subnet: s, ip: 192.0.2.1}\n"

    checked = files(KVM + link + "    subnets:\n      s: {cidr: 192.0.2.0/24, gateway_ip: 192.0.2.1}")

    assert lines(checked.warnings) == [6]


@pytest.mark.parametrize("log", ["[WARNING ] slow", "/opt/salt/x.py:12: DeprecationWarning: old"])
def test_salts_log_above_a_dump_is_named(files, log):
    [error] = files(log + '\n{"local": {"maas": {"region": {}}}}').errors

    assert "2>&1" in error.message


def test_a_spreadsheet_row_that_lacks_its_address_cell_is_an_error(tmp_path):
    rows = "Host,MAC,BMC IP,User,Password\na,52:54:00:00:00:01,192.0.2.1\nb,52:54:00:00:00:02,root,hunter2\n"

    with pytest.raises(BadPillar, match=r"(?s)rack\.csv:3.*the row is short") as raised:
        import_csv(str(plant(tmp_path, {"rack.csv": rows}) / "rack.csv"), {})

    assert "hunter2" not in str(raised.value)
    assert "rack.csv:2" not in str(raised.value)


@pytest.mark.parametrize(
    "keys", ["region: {machine: %s}", "region: {Machines: %s}", "region: {mashines: %s}", "machines: %s", "regoin: %s"]
)
def test_machines_under_a_misspelt_or_misplaced_key_are_an_error(files, keys):
    [error] = files(KVM, "maas:\n  " + keys % "{kvm02: {zone: a}}").errors

    assert (error.file, error.line) == ("2.sls", 2)
