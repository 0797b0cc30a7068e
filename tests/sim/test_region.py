"""The region's endpoints: what they keep, what they refuse, and what they accept in silence."""

import base64
import json

import pytest

from tests.sim.bench import SECONDS, Bench

KEY = "ssh-ed25519 " + base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes(32)).decode()
EVERY = {"subarches": "*", "labels": "*"}
SELECTIONS = "boot-sources/1/selections/"
TAGGED = "fabrics/core/vlans/10/"


def send(bench, method, path, op=None, **fields):
    status, body = bench.sim.call("admin", method, path, op, **fields)
    assert status < 300, body
    return body


def add_range(bench, start, end, kind="dynamic"):
    return send(bench, "POST", "ipranges/", type=kind, start_ip=start, end_ip=end)


def images(bench):
    return {(one["name"], one["architecture"].split("/")[0]) for one in bench.get("boot-resources/")}


@pytest.fixture
def bench():
    bench = Bench(
        networks=[
            {"fabric": "core", "vid": 10, "cidr": "198.51.100.0/24", "name": "data", "gateway_ip": "198.51.100.1"}
        ],
        racks={"rack1": {}, "rack2": {"vids": 20}},
        machines={"kvm01": {"mac": "52:54:00:00:00:01", "tags": "old"}},
        seconds=SECONDS | {"import": 100, "index": 5},
    )
    add_range(bench, "198.51.100.100", "198.51.100.199")
    return bench


def span(first, last, kind="dynamic"):
    return {"type": kind, "start_ip": f"198.51.100.{first}", "end_ip": f"198.51.100.{last}"}


@pytest.mark.parametrize(
    ("method", "path", "fields", "said"),
    [
        ("POST", "fabrics/", {"name": "core"}, "already exists"),
        ("POST", "fabrics/core/vlans/", {"vid": 10}, "already exists"),
        ("POST", "fabrics/core/vlans/", {"vid": 4095}, "between 0 and 4094"),
        ("POST", "fabrics/core/vlans/", {"vid": 11, "dhcp_on": True, "primary_rack": "rack1"}, "dynamic IP range"),
        ("PUT", TAGGED, {"mtu": 100, "name": "small"}, "552"),
        ("PUT", TAGGED, {"dhcp_on": True}, "primary rack controller is set"),
        ("PUT", TAGGED, {"dhcp_on": True, "primary_rack": "rack2"}, "rack2 is not one of"),
        ("PUT", TAGGED, {"primary_rack": "rack1", "secondary_rack": "rack1"}, "must be different"),
        ("PUT", "vlans/5001/", {"relay_vlan": 5002}, "valid choice"),
        ("POST", "subnets/", {"cidr": "198.51.100.7/24"}, "already exists"),
        ("POST", "subnets/", {"cidr": "203.0.113.0/24", "fabric": 1, "vid": 11}, "No VLAN with vid 11"),
        ("PUT", "subnets/data/", {"gateway_ip": "203.0.113.1", "name": "other"}, "within CIDR"),
        ("PUT", "subnets/data/", {"dns_servers": "ns.example.com"}, "Invalid IP address"),
        ("POST", "ipranges/", span(1, 9), "existing IP address"),
        ("POST", "ipranges/", span(90, 210, "reserved"), "existing range"),
        ("POST", "ipranges/", span(200, 255), "Broadcast"),
        ("PUT", "ipranges/1/", {"end_ip": "203.0.113.9"}, "End IP address must be within"),
        ("POST", "tags/", {"name": "gpu", "definition": "//node["}, "XPath"),
        ("POST", "account/prefs/sshkeys/", {"key": "ssh-rsa PLACEHOLDER"}, "Invalid SSH public key"),
        ("POST", "package-repositories/", {"name": "a", "url": "ppa:a/b", "arches": "x86"}, "valid architecture"),
        ("PUT", "package-repositories/1/", {"enabled": False}, "may not be disabled"),
        ("PUT", "package-repositories/1/", {"components": "main"}, "disabled_components"),
        ("POST", "dhcp-snippets/", {"name": "a", "value": "#", "node": "kvm01", "subnet": "data"}, "same time"),
        ("POST", "scripts/", {"name": "a", "script": "echo"}, "shebang"),
        ("PUT", "scripts/fio", {"script": "#!/bin/sh"}, "default scripts"),
        ("POST", "devices/", {"hostname": "kvm01", "mac_addresses": "52:54:00:00:00:02"}, "already exists"),
        ("POST", "devices/", {"hostname": "pdu", "mac_addresses": "52:54:00:00:00:01"}, "in use on kvm01"),
        ("POST", "maas/?op=set_config", {"name": "default_distro_series", "value": "focal"}, "not a valid release"),
        ("POST", "maas/?op=set_config", {"name": "dnssec_validation", "value": "true"}, "valid choice"),
        ("POST", "boot-sources/", {"url": "http://mirror.example.com/"}, "One of keyring_data"),
        ("POST", SELECTIONS, {"os": "ubuntu", "release": "focal", "arches": "amd64,arm64"}, "No available images"),
        ("POST", SELECTIONS, {"os": "ubuntu", "release": "noble"}, "already exists"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(bench, method, path, fields, said):
    lists = ["fabrics/", "subnets/", "ipranges/", "tags/", "package-repositories/", "dhcp-snippets/", "scripts/"]
    lists += ["devices/", "boot-sources/", SELECTIONS, "account/prefs/sshkeys/"]
    before = [bench.get(one) for one in lists]

    status, body = bench.sim.call("admin", method, path, **fields)

    assert (status, said in json.dumps(body)) == (400, True), body
    assert [bench.get(one) for one in lists] == before


@pytest.mark.parametrize(
    ("path", "first", "second"),
    [
        ("dhcp-snippets/", {"name": "a", "value": "#"}, {"name": "a", "value": "#"}),
        ("subnets/", {"cidr": "203.0.113.0/24"}, {"cidr": "203.0.113.0/25"}),
        ("account/prefs/sshkeys/", {"key": KEY}, {"key": KEY + "\n"}),
    ],
)
def test_some_duplicates_are_accepted_in_silence(bench, path, first, second):
    before = len(bench.get(path))

    send(bench, "POST", path, **first)
    send(bench, "POST", path, **second)

    assert len(bench.get(path)) == before + 2


def test_dhcp_takes_the_place_of_a_relay(bench):
    relayed = send(bench, "PUT", TAGGED, relay_vlan=5001, mtu=9000)
    served = send(bench, "PUT", TAGGED, dhcp_on=True, primary_rack="rack1")

    assert relayed["relay_vlan"]["fabric"] == "fabric-0"
    assert [served[key] for key in ("dhcp_on", "primary_rack", "relay_vlan", "mtu")] == [True, "rack01", None, 9000]
    assert [rack["system_id"] for rack in bench.get("rackcontrollers/")] == ["rack01", "rack02"]


def test_only_the_vlan_field_moves_a_subnet(bench):
    assert send(bench, "PUT", "subnets/data/", fabric=0, vid=0)["vlan"]["vid"] == 10
    assert send(bench, "PUT", "subnets/cidr:198.51.100.0/24/", vlan=5001)["vlan"]["vid"] == 0


def test_a_deployed_machine_gets_an_address_outside_every_range(bench):
    add_range(bench, "192.0.2.1", "192.0.2.49", "reserved")
    add_range(bench, "192.0.2.50", "192.0.2.99")

    bench.act("kvm01", "deploy")

    assert bench.record("kvm01")["ip_addresses"] == ["192.0.2.100"]


def test_new_nodes_join_the_default_domain_and_old_ones_follow_a_rename(bench):
    domain = send(bench, "POST", "domains/", name="example.com", authoritative=False)
    send(bench, "POST", f"domains/{domain['id']}/", "set_default")
    send(bench, "PUT", "domains/0/", name="old.example.com")
    send(bench, "PUT", "tags/old/", name="new", kernel_opts="quiet")

    assert not domain["authoritative"]
    assert bench.create("kvm02", 2)[1]["fqdn"] == "kvm02.example.com"
    assert [bench.record("kvm01")[key] for key in ("fqdn", "tag_names")] == ["kvm01.old.example.com", ["new"]]
    assert bench.get("tags/new/")["kernel_opts"] == "quiet"


def test_a_device_holds_its_name_its_mac_and_its_address(bench):
    device = send(bench, "POST", "devices/", hostname="pdu", mac_addresses="52:54:00:00:00:09")
    link = {"mode": "STATIC", "subnet": "cidr:192.0.2.0/24", "ip_address": "192.0.2.70"}
    send(bench, "POST", f"nodes/{device['system_id']}/interfaces/eth0/", "link_subnet", **link)

    assert send(bench, "PUT", device["resource_uri"], description="row 1")["ip_addresses"] == ["192.0.2.70"]
    assert set(bench.create("pdu", 9)[1]) == {"hostname", "mac_addresses"}


def test_a_script_keeps_each_version_that_differs(bench):
    send(bench, "POST", "scripts/", name="probe", type="commissioning", script="#!/bin/sh\n")
    for _ in range(2):
        script = send(bench, "PUT", "scripts/probe", script="#!/bin/sh\necho\n")

    assert len(script["history"]) == 2
    assert bench.get("scripts/probe", "download") == "#!/bin/sh\necho\n"
    assert [one["name"] for one in bench.get("scripts/", type="commissioning") if not one["default"]] == ["probe"]


def test_the_main_archive_is_a_setting_and_a_repository(bench):
    mirror = "http://mirror.example.com/ubuntu/"

    send(bench, "POST", "maas/", "set_config", name="main_archive", value=mirror)

    assert bench.get("maas/", "get_config", name="main_archive") == mirror
    assert bench.get("package-repositories/")[0]["url"] == mirror


def test_a_selected_image_is_there_once_the_import_has_ended(bench):
    before = images(bench)
    send(bench, "POST", SELECTIONS, os="ubuntu", release="focal", arches="arm64", **EVERY)
    send(bench, "POST", "boot-resources/", "import")

    bench.wait(99)
    assert (bench.get("boot-resources/", "is_importing"), images(bench)) == (True, before)
    bench.wait(1)
    assert (bench.get("boot-resources/", "is_importing"), images(bench) - before) == (
        False,
        {("ubuntu/focal", "arm64")},
    )
    assert bench.create("arm01", 2, architecture="arm64/generic", commission=False)[0] == 200


def test_an_import_drops_what_is_no_longer_selected(bench):
    send(bench, "PUT", f"{SELECTIONS}1/", arches="arm64")
    send(bench, "POST", "boot-resources/", "import")
    bench.wait()

    assert images(bench) == {("ubuntu/jammy", "arm64"), ("ubuntu/noble", "amd64")}


def test_nothing_can_be_selected_from_a_source_until_its_index_is_fetched(bench):
    send(bench, "POST", "boot-sources/", url="http://mirror.example.com/", keyring_filename="/keys.gpg")

    def select():
        return bench.sim.call("admin", "POST", "boot-sources/2/selections/", os="ubuntu", release="focal")[0]

    assert select() == 400
    bench.wait(5)
    assert select() == 200


@pytest.mark.parametrize("path", ["fabrics/", "subnets/", "scripts/", "boot-sources/", "package-repositories/"])
def test_only_an_admin_changes_the_region(bench, path):
    assert bench.sim.call("guest", "POST", path, name="a")[0] == 403


def test_a_keyring_counts_only_as_a_file():
    bench, url = Bench(), "http://mirror.example.com/"

    assert bench.sim.call("admin", "POST", "boot-sources/", url=url, keyring_data="AAAA")[0] == 400
    assert send(bench, "POST", "boot-sources/", url=url, keyring_data=b"\x99\x02\x0d")["keyring_data"] == "mQIN"
