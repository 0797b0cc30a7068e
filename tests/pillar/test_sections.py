import pytest
import yaml

from maasflow.model.secret import Secret
from maasflow.model.spec import Fio, Power, Recovery, Timeouts
from maasflow.pillar import load

MAC = "52:54:00:12:34:56"


@pytest.fixture
def spec(machine):
    def run(text):
        checked = machine(text)
        assert checked.errors == ()
        return checked.fleet.machines["kvm01"]

    return run


def test_timeouts_take_units_and_quoted_numbers(region):
    checked = region('timeout: {ready: 2h, deployed: "9000", attempts: "2", poll: 0.2, grace: 0}')

    assert checked.fleet.timeouts == Timeouts(7200, 9000, 2, 0.2, 0)


@pytest.mark.parametrize(
    ("text", "key", "words"),
    [
        ("timeout: soon", "timeout", "mapping"),
        ("timeout: {ready: soon}", "timeout:ready", '"soon" is not a time'),
        ("timeout: {deployed: 0}", "timeout:deployed", "more than 0"),
        ("timeout: {poll: 0s}", "timeout:poll", "more than 0"),
        ("timeout: {attempts: -1}", "timeout:attempts", "0 or more"),
        ("timeout: {atempts: 1}", "timeout:atempts", 'Did you mean "attempts"'),
        ("recovery: {fio: nome}", "recovery:fio", 'Did you mean "none"'),
        ("machines: [a]", "machines", "mapping"),
        ("machines: {a: b}", "machines:a", "mapping"),
        ("machines: {a b: }", "machines:a b", "no space"),
        ("machines: {a.x: {domain: y}}", "machines:a.x:domain", "in x"),
        ("machines: {a: {recovery: {fi0: all}}}", "machines:a:recovery:fi0", "fio"),
        ("machines: {a: {pxe_interface_mac: 52:54:00:00:01}}", "machines:a:pxe_interface_mac", "5 groups"),
        (f"machines: {{a: {{pxe_interface_mac: [{MAC}, x]}}}}", "machines:a:pxe_interface_mac:1", "not a MAC"),
        ("machines: {a: {interface: {ip: 192.0.2}}}", "machines:a:interface:ip", "not an IP"),
        ("machines: {a: {user_data: [x]}}", "machines:a:user_data", "not a list"),
        ("machines: {a: {power_parameters: {key: 'ENC[x]'}}}", "machines:a:power_parameters:key", "encrypted"),
    ],
)
def test_a_wrong_value_is_one_error_with_its_file_line_and_key(region, text, key, words):
    checked = region(text)

    [error] = checked.errors
    assert (error.file, error.line, error.key) == ("1.sls", 3, f"maas:region:{key}")
    assert words in error.message
    assert checked.warnings == () or key == "machines:a b"


def test_all_errors_come_at_once_with_the_rest_understood(machine):
    checked = machine(f"skip_bmc_config: maybe\nzone: [a]\npxe_interface_mac: {MAC}\ndistro_serie: x\n")

    assert [error.line for error in checked.errors] == [5, 6]
    assert checked.fleet.machines["kvm01"].macs == (MAC,)
    assert [(warning.line, '"distro_series"' in warning.message) for warning in checked.warnings] == [(8, True)]


@pytest.mark.parametrize("typed", [MAC, "52-54-00-12-34-56", "5254.0012.3456", "525400123456", "52:54:0:12:34:56"])
def test_any_spelling_of_a_mac_is_read(spec, typed):
    assert spec(f"pxe_interface_mac: {typed}").macs == (MAC,)


def test_a_mac_that_yaml_made_a_number_of_is_recovered_with_a_warning():
    checked = load([{"maas": {"region": {"machines": {"a": yaml.safe_load(f"pxe_interface_mac: {MAC}")}}}}])

    assert checked.ok
    assert checked.fleet.machines["a"].macs == (MAC,)
    assert "quotes" in checked.warnings[0].message


def test_interface_beats_pxe_interface_mac_and_the_pxe_mac_comes_first(spec):
    machine = spec(f"""\
        interfaces:
          a: {{mac: "02:00:00:00:00:AA", mode: STATIC, ip: 192.0.2.6}}
          b: {{mac: {MAC}, mode: dhcp, ip: 192.0.2.7}}
        pxe_interface_mac: "02:00:00:00:00:01"
        interface: {{mac: {MAC}, ip: 192.0.2.5}}
    """)

    assert (machine.macs, machine.pxe_macs) == ((MAC, "02:00:00:00:00:aa"), (MAC,))
    assert machine.static_ips == ("192.0.2.5", "192.0.2.6")


@pytest.mark.parametrize("typed", ["20.10", "0755", "no", "1e3", "2024-01-02", "0x1F"])
def test_text_stays_as_typed(spec, typed):
    machine = spec(f"distro_series: {typed}\npower_parameters:\n  power_pass: {typed}")

    assert (machine.distro_series, machine.power.parameters) == (typed, {"power_pass": Secret(typed)})


@pytest.mark.parametrize(
    ("text", "power"),
    [
        ("zone: a", None),
        ("power_parameters:", None),
        ("power_type: IPMI", Power("ipmi")),
        ("power_type: a\npower_parameters: {power_type: b}", Power("b")),
        ("power_parameters: {power_password: a}", Power("manual", {"power_pass": Secret("a")})),
        ("power_parameters: {power_password: a, power_pass: b}", Power("manual", {"power_pass": Secret("b")})),
        (
            "power_parameters: {power_nova_id: 1, power_os_password: p, k_g: k}",
            Power("manual", {"nova_id": "1", "os_password": Secret("p"), "k_g": Secret("k")}),
        ),
    ],
)
def test_power_is_read_in_the_formulas_spellings(spec, text, power):
    assert spec(text).power == power


def test_user_data_is_text_or_a_mapping_that_means_what_was_typed(spec):
    config = "a: 0644\nb: '0644'\nc: yes\nd: 'yes'\ne: [1.50, ~, a b]\nf: |\n  x\n  y\n"
    written = spec("user_data:\n" + "".join(f"  {line}\n" for line in config.splitlines())).user_data.text

    assert written.startswith("#cloud-config\n")
    assert yaml.safe_load(written) == yaml.safe_load(config)
    assert spec("user_data: |\n  #!/bin/sh\n  true").user_data == Secret("#!/bin/sh\ntrue\n")


def test_a_machines_recovery_overrides_the_sites(region):
    fleet = region(
        "recovery: {fio: none, never_override: smart}\nmachines: {a: {recovery: {breaker: 'no'}}, b: }"
    ).fleet

    assert fleet.machines["a"].recovery == Recovery(Fio.NONE, ("smart",), breaker=False)
    assert fleet.machines["b"].recovery == fleet.recovery == Recovery(Fio.NONE, ("smart",))


def test_a_key_with_a_domain_is_split(region):
    machine = region("machines: {kvm01.lab.example.com: }").fleet.machines["kvm01.lab.example.com"]

    assert (machine.hostname, machine.domain) == ("kvm01", "lab.example.com")
