"""The region's endpoints: what they keep, what they refuse, and what they accept in silence."""

import base64
import json

import pytest

from tests.sim.builders import API, SECONDS, Harness

KEY = "ssh-ed25519 " + base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes(32)).decode()
EVERY = {"subarches": "*", "labels": "*"}
SELECTIONS = "boot-sources/1/selections/"
TAGGED = "fabrics/core/vlans/10/"


def send(harness, method, path, op=None, **fields):
    status, body = harness.sim.call("admin", method, path, op, **fields)
    assert status < 300, body
    return body


def add_range(harness, start, end, kind="dynamic"):
    return send(harness, "POST", "ipranges/", type=kind, start_ip=start, end_ip=end)


def images(harness):
    return {(one["name"], one["architecture"].split("/")[0]) for one in harness.get("boot-resources/")}


@pytest.fixture
def harness():
    harness = Harness(
        networks=[
            {"fabric": "core", "vid": 10, "cidr": "198.51.100.0/24", "name": "data", "gateway_ip": "198.51.100.1"}
        ],
        racks={"rack1": {}, "rack2": {"vids": 20}},
        machines={"kvm01": {"mac": "52:54:00:00:00:01", "tags": "old"}},
        seconds=SECONDS | {"import": 100, "index": 5},
    )
    add_range(harness, "198.51.100.100", "198.51.100.199")
    return harness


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
def test_a_refusal_says_why_and_changes_nothing(harness, method, path, fields, said):
    lists = ["fabrics/", "subnets/", "ipranges/", "tags/", "package-repositories/", "dhcp-snippets/", "scripts/"]
    lists += ["devices/", "boot-sources/", SELECTIONS, "account/prefs/sshkeys/"]
    before = [harness.get(one) for one in lists]

    status, body = harness.sim.call("admin", method, path, **fields)

    assert (status, said in json.dumps(body)) == (400, True), body
    assert [harness.get(one) for one in lists] == before


@pytest.mark.parametrize(
    ("path", "first", "second"),
    [
        ("dhcp-snippets/", {"name": "a", "value": "#"}, {"name": "a", "value": "#"}),
        ("subnets/", {"cidr": "203.0.113.0/24"}, {"cidr": "203.0.113.0/25"}),
        ("account/prefs/sshkeys/", {"key": KEY}, {"key": KEY + "\n"}),
    ],
)
def test_some_duplicates_are_accepted_in_silence(harness, path, first, second):
    before = len(harness.get(path))

    send(harness, "POST", path, **first)
    send(harness, "POST", path, **second)

    assert len(harness.get(path)) == before + 2


def test_dhcp_takes_the_place_of_a_relay(harness):
    relayed = send(harness, "PUT", TAGGED, relay_vlan=5001, mtu=9000)
    served = send(harness, "PUT", TAGGED, dhcp_on=True, primary_rack="rack1")

    assert relayed["relay_vlan"]["fabric"] == "fabric-0"
    assert [served[key] for key in ("dhcp_on", "primary_rack", "relay_vlan", "mtu")] == [True, "rack01", None, 9000]
    assert [rack["system_id"] for rack in harness.get("rackcontrollers/")] == ["rack01", "rack02"]


def test_only_the_vlan_field_moves_a_subnet(harness):
    assert send(harness, "PUT", "subnets/data/", fabric=0, vid=0)["vlan"]["vid"] == 10
    assert send(harness, "PUT", "subnets/cidr:198.51.100.0/24/", vlan=5001)["vlan"]["vid"] == 0


def test_a_deployed_machine_gets_an_address_outside_every_range(harness):
    add_range(harness, "192.0.2.1", "192.0.2.49", "reserved")
    add_range(harness, "192.0.2.50", "192.0.2.99")

    harness.act("kvm01", "deploy")

    assert harness.record("kvm01")["ip_addresses"] == ["192.0.2.100"]


def test_new_nodes_join_the_default_domain_and_old_ones_follow_a_rename(harness):
    domain = send(harness, "POST", "domains/", name="example.com", authoritative=False)
    send(harness, "POST", f"domains/{domain['id']}/", "set_default")
    send(harness, "PUT", "domains/0/", name="old.example.com")
    send(harness, "PUT", "tags/old/", name="new", kernel_opts="quiet")

    assert not domain["authoritative"]
    assert harness.create("kvm02", 2)[1]["fqdn"] == "kvm02.example.com"
    assert [harness.record("kvm01")[key] for key in ("fqdn", "tag_names")] == ["kvm01.old.example.com", ["new"]]
    assert harness.get("tags/new/")["kernel_opts"] == "quiet"


def test_a_device_holds_its_name_its_mac_and_its_address(harness):
    device = send(harness, "POST", "devices/", hostname="pdu", mac_addresses="52:54:00:00:00:09")
    link = {"mode": "STATIC", "subnet": "cidr:192.0.2.0/24", "ip_address": "192.0.2.70"}
    send(harness, "POST", f"nodes/{device['system_id']}/interfaces/eth0/", "link_subnet", **link)

    assert send(harness, "PUT", device["resource_uri"], description="row 1")["ip_addresses"] == ["192.0.2.70"]
    assert set(harness.create("pdu", 9)[1]) == {"hostname", "mac_addresses"}


def test_a_script_keeps_each_version_that_differs(harness):
    send(harness, "POST", "scripts/", name="probe", type="commissioning", script="#!/bin/sh\n")
    for _ in range(2):
        script = send(harness, "PUT", "scripts/probe", script="#!/bin/sh\necho\n")

    assert len(script["history"]) == 2
    assert harness.get("scripts/probe", "download") == "#!/bin/sh\necho\n"
    assert [one["name"] for one in harness.get("scripts/", type="commissioning") if not one["default"]] == ["probe"]


def test_the_main_archive_is_a_setting_and_a_repository(harness):
    mirror = "http://mirror.example.com/ubuntu/"

    send(harness, "POST", "maas/", "set_config", name="main_archive", value=mirror)

    assert harness.get("maas/", "get_config", name="main_archive") == mirror
    assert harness.get("package-repositories/")[0]["url"] == mirror


def test_a_selected_image_is_there_once_the_import_has_ended(harness):
    before = images(harness)
    send(harness, "POST", SELECTIONS, os="ubuntu", release="focal", arches="arm64", **EVERY)
    send(harness, "POST", "boot-resources/", "import")

    harness.wait(99)
    arriving = harness.get(f"boot-resources/{harness.get('boot-resources/')[-1]['id']}/")
    assert harness.get("boot-resources/", "is_importing")
    assert (arriving["name"], [each["complete"] for each in arriving["sets"].values()]) == ("ubuntu/focal", [False])
    harness.wait(1)
    assert (harness.get("boot-resources/", "is_importing"), images(harness) - before) == (
        False,
        {("ubuntu/focal", "arm64")},
    )
    assert harness.create("arm01", 2, architecture="arm64/generic", commission=False)[0] == 200


def test_an_import_drops_what_is_no_longer_selected(harness):
    send(harness, "PUT", f"{SELECTIONS}1/", arches="arm64")
    send(harness, "POST", "boot-resources/", "import")
    harness.wait()

    assert images(harness) == {("ubuntu/jammy", "arm64"), ("ubuntu/noble", "amd64")}


def test_nothing_can_be_selected_from_a_source_until_its_index_is_fetched(harness):
    send(harness, "POST", "boot-sources/", url="http://mirror.example.com/", keyring_filename="/keys.gpg")

    def select():
        return harness.sim.call("admin", "POST", "boot-sources/2/selections/", os="ubuntu", release="focal")[0]

    assert select() == 400
    harness.wait(5)
    assert select() == 200


@pytest.mark.parametrize("path", ["fabrics/", "subnets/", "scripts/", "boot-sources/", "package-repositories/"])
def test_only_an_admin_changes_the_region(harness, path):
    assert harness.sim.call("guest", "POST", path, name="a")[0] == 403


def test_a_keyring_counts_only_as_a_file():
    harness, url = Harness(), "http://mirror.example.com/"

    assert harness.sim.call("admin", "POST", "boot-sources/", url=url, keyring_data="AAAA")[0] == 400
    assert send(harness, "POST", "boot-sources/", url=url, keyring_data=b"\x99\x02\x0d")["keyring_data"] == "mQIN"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("maas_proxy_port", "80"),
        ("maas_syslog_port", "5248"),
        ("maas_syslog_port", "70000"),
        ("node_timeout", "0"),
        ("tls_cert_expiration_notification_interval", "91"),
        ("maas_auto_ipmi_k_g_bmc_key", "short"),
        ("hardware_sync_interval", "soon"),
        ("enable_kernel_crash_dump", "true"),
    ],
)
def test_a_setting_that_maas_refuses_is_refused(name, value):
    status, reply = Harness().sim.call("admin", "POST", "maas/", "set_config", name=name, value=value)

    assert (status, list(reply)) == (400, [name])


def test_the_description_is_as_the_official_cli_needs_it():
    reply = Harness().http.get(f"{API}describe/")
    docs = [action["doc"] for handler in reply.json()["handlers"] for action in handler["actions"]]

    assert reply.headers["Content-Type"] == "application/json"
    assert {":param " in doc.partition("\n\n")[2] for doc in docs} == {True}
