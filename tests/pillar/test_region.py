import csv

import pytest

from maasflow.model.region import DeviceSpec, GroupSpec, RangeSpec, SelectionSpec, VlanPlace, VlanSpec
from maasflow.model.secret import Secret
from maasflow.pillar import load

NET = "subnets: {pxe: {cidr: 192.0.2.0/24, fabric: f, iprange: {start: 192.0.2.100, end: 192.0.2.200}}}\n"
BOX = "machines: {a: {interface: {mac: '52:54:00:00:00:01', ip: %s, subnet: %s}}}\n"
DEVICE = "devices: {%s: {mac: '52:54:00:00:00:%s', interface: {ip_address: %s, subnet: pxe}}}\n"
SOUND = NET + BOX % ("192.0.2.9", "pxe")


def subnet(keys):
    return f"subnets: {{s: {{cidr: 192.0.2.0/24, {keys}}}}}\n"


def clean(checked):
    assert (checked.errors, checked.warnings) == ((), ())
    return checked.fleet.region


def test_every_form_of_a_vlan_and_a_range_gives_the_same_kind_of_spec(region):
    spec = clean(
        region("""
        fabrics:
          one: {name: site, vlan: {7: {mtu: 9000}}, vlans: {7: {relay: 0}}}
        subnets:
          cidr:192.0.2.0/24:
            iprange: {start: 192.0.2.10, end: 192.0.2.20}
            vlans: {untagged: {dhcp_on: 'yes', primary_rack: rack01}}
          data:
            cidr: 198.51.100.0/24
            fabric: one
            dns_servers: 192.0.2.2, 192.0.2.3
            ipranges: {1: {start: 198.51.100.1, end: 198.51.100.9, type: Reserved}}
        devices: {bmc.example.com: {mac: 52-54-00-00-00-AA, interface: {ip_address: 198.51.100.5, subnet: data}}}
        """)
    )

    assert spec.vlans == (
        VlanSpec(VlanPlace(0, cidr="192.0.2.0/24"), dhcp_on=True, primary_rack="rack01"),
        VlanSpec(VlanPlace(7, "site"), mtu=9000, relay=VlanPlace(0, "site")),
    )
    data = spec.subnets["data"]
    assert (data.fabric, data.dns_servers) == ("site", ("192.0.2.2", "192.0.2.3"))
    assert data.ranges == (RangeSpec("198.51.100.1", "198.51.100.9", "reserved"),)
    assert spec.devices == (
        DeviceSpec("bmc", ("52:54:00:00:00:aa",), "example.com", None, "static", "198.51.100.5", "198.51.100.0/24"),
    )


def test_the_formulas_habits_are_normalised_and_logins_are_secret(region):
    spec = clean(
        region("""
        zones: [a]
        pools: {b: {description: B}}
        sshprefs: ["ssh-ed25519 AAAA old", "ssh-ed25519  AAAA new\\n"]
        boot_sources: {m: {url: "http://u:hunter2@example.com/"}}
        boot_sources_selections: {x: {release: 20.10, arches: amd64, labels: '"*"'}}
        maas_config: {ntp_external_only: '0', dnssec_validation: no, vcenter_password: hunter2, kernel_opts: ''}
        """)
    )

    assert (spec.zones, spec.pools) == ((GroupSpec("a"),), (GroupSpec("b", "B"),))
    assert spec.ssh_keys == ("ssh-ed25519 AAAA new",)
    url = Secret("http://u:hunter2@example.com/")
    assert spec.selections == (SelectionSpec("ubuntu", "20.10", url, ("amd64",), None, ("*",)),)
    assert list(spec.config.values()) == [False, "no", Secret("hunter2"), ""]
    assert "hunter2" not in repr(spec)


def test_a_script_is_read_from_beside_its_pillar_file(tmp_path):
    (tmp_path / "a.sh").write_bytes(b"\xef\xbb\xbf#!/bin/sh\r\n")
    (tmp_path / "p.sls").write_text("maas: {region: {commissioning_scripts: {a: a.sh, b: {content: x}, c: gone.sh}}}")

    checked = load([tmp_path / "p.sls"])

    assert [script.content for script in checked.fleet.region.scripts] == ["#!/bin/sh\n", "x", None]
    assert [warning.key for warning in checked.warnings] == ["maas:region:commissioning_scripts:c"]


def test_what_we_do_not_act_on_is_said_once(region):
    checked = region("admin: {a: b}\ndatabase: {a: b}\nboot_resources: {a: }\nboot_sources_delete_all_others: true")

    assert checked.ok
    assert [warning.line for warning in checked.warnings] == [3, 5, 6]
    assert checked.warnings[0].message.endswith("admin, database.")


@pytest.mark.parametrize(
    ("text", "key", "words"),
    [
        (NET + BOX % ("198.51.100.9", "pxe"), "machines:a:interface:ip", "outside its subnet"),
        (BOX % ("198.51.100.9", "192.0.2.0/24"), "machines:a:interface:ip", "outside its subnet"),
        (NET + BOX % ("192.0.2.100", "other"), "machines:a:interface:ip", "inside the dynamic range"),
        (SOUND + DEVICE % ("d", "02", "192.0.2.200"), "devices:d:interface:ip_address", "inside the dynamic range"),
        (SOUND + DEVICE % ("d", "02", "192.0.2.9"), "devices:d:interface:ip_address", "address of the machine a"),
        (SOUND + DEVICE % ("d", "01", "192.0.2.8"), "devices:d:mac", "MAC of the machine a"),
        (SOUND + DEVICE % ("A", "02", "192.0.2.8"), "devices:A", "hostname of the machine a"),
        ("devices: {d: {mac: aabbccddeeff}, e: {mac: aabbccddeeff}}", "devices:e:mac", "of the device d"),
        ("devices: {d: }", "devices:d", "no mac"),
        (subnet("gateway_ip: 198.51.100.1"), "subnets:s:gateway_ip", "outside"),
        (subnet("iprange: {start: 192.0.2.1, end: '2001:db8::1'}"), "subnets:s:iprange:end", "outside"),
        (subnet("iprange: {start: 192.0.2.9, end: 192.0.2.1}"), "subnets:s:iprange", "backwards"),
        (
            subnet("ipranges: {1: {start: 192.0.2.1, end: 192.0.2.5}, 2: {start: 192.0.2.5, end: 192.0.2.9}}"),
            "subnets:s:ipranges:2",
            "overlaps",
        ),
        (subnet("fabric: f") + "fabrics: {f: {vlans: {0: {dhcp: true}}}}", "fabrics:f:vlans:0", "dynamic range"),
        (subnet("vlans: {untagged: {dhcp_on: true}}"), "subnets:s:vlans:untagged", "dynamic range"),
        ("subnets: {192.0.2.0/24: , b: {cidr: 192.0.2.0/24}}", "subnets:b:cidr", "once"),
        ("subnets: {b: {cidr: 192.0.2.0}}", "subnets:b:cidr", "not a subnet"),
        ("fabrics: {f: {vlans: {4095: }}}", "fabrics:f:vlans:4095", "not the number"),
        ("maas_config: {ntp_external_only: maybe}", "maas_config:ntp_external_only", "neither"),
        ("maas_config: {enable_disk_erasing: true}", "maas_config:enable_disk_erasing", "erased"),
        ("sshprefs: [hello]", "sshprefs:0", "public SSH key"),
    ],
)
def test_what_maas_would_refuse_is_one_located_error(region, text, key, words):
    (error,) = region(text).errors

    assert (error.file, error.key) == ("1.sls", f"maas:region:{key}")
    assert words in error.message


@pytest.mark.parametrize(
    "text",
    [
        NET + BOX % ("198.51.100.9", "only-in-maas"),
        SOUND + DEVICE % ("d", "02", "192.0.2.201") + "fabrics: {f: {vlans: {0: {dhcp: true}}}}",
        "fabrics: {f: {vlans: {0: {dhcp: true}}}}",
        "subnets: {s: {cidr: '2001:db8::/64', gateway_ip: 'fe80::1'}}",
    ],
)
def test_what_maas_may_already_have_or_allows_is_no_error(region, text):
    assert region(text).errors == ()


def test_every_key_of_the_formula_is_known(shared):
    def unknown(path):
        data = "x"
        for key in reversed(path.split(":")):
            data = {key.replace("*", "1"): data}
        checked = load([data])
        return any("is not known" in problem.message for problem in (*checked.errors, *checked.warnings))

    with (shared / "formula-keys.tsv").open() as table:
        paths = [row["path"] for row in csv.DictReader(table, delimiter="\t")]

    assert unknown("maas:region:subnets:*:cider")
    assert [path for path in paths if not path.endswith("*") and unknown(path)] == []


@pytest.mark.parametrize("name", ["main_archive", "ports_archive"])
@pytest.mark.parametrize(("url", "errors"), [("http://b.example.com/u", 1), ("http://a.example.com/u/", 0)])
def test_an_archive_cannot_have_one_url_as_a_setting_and_another_as_a_repository(name, url, errors):
    sections = {"maas_config": {name: "http://a.example.com/u"}, "package_repositories": {name: {"url": url}}}

    checked = load([{"maas": {"region": sections}}])

    assert [error.key for error in checked.errors] == [f"maas:region:maas_config:{name}"] * errors


def mixed(other, ranges="1: {type: dynamic, start: 192.0.2.100, end: 192.0.2.200}"):
    return f"""
    subnets: {{pxe: {{cidr: 192.0.2.0/24, ipranges: {{{ranges}}}}}}}
    machines:
      a: {{interface: {{mac: '52:54:00:00:00:01', ip: 192.0.2.9, subnet: pxe}}}}
      b: {{interface: {{mac: '52:54:00:00:00:02', ip: 192.0.2.10}}}}
      c: {{pxe_interface_mac: '52:54:00:00:00:03', {other}}}
    """


def link(keys):
    return f"interfaces: {{x: {{mac: '52:54:00:00:00:03', {keys}}}}}"


@pytest.mark.parametrize("text", [mixed(""), mixed(link("mode: auto")), mixed(link("subnet: pxe"), "")])
def test_static_addresses_that_an_auto_link_could_take_get_one_warning(region, text):
    (warning,) = region(text).warnings

    assert "MAAS may give 192.0.2.9 to c first" in str(warning)


@pytest.mark.parametrize(
    "text",
    [
        mixed(link("mode: dhcp")),
        mixed(link("subnet: 198.51.100.0/24")),
        mixed("", ranges=""),
        mixed(link("subnet: pxe"), "1: {type: reserved, start: 192.0.2.9, end: 192.0.2.10}"),
    ],
)
def test_static_addresses_that_no_auto_link_could_take_get_none(region, text):
    assert len(clean(region(text)).subnets) == 1
