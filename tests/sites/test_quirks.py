"""Where MAAS stores a region or a network differently from how it was sent, the pillar still converges."""

import pytest
import requests

import maasflow
from maasflow.maas.region import read_images
from maasflow.model.errors import MaasUnusable
from maasflow.sim.scenario import RELEASES
from tests.engine.region.builders import RegionLab
from tests.harness import Lab, definition, held, mac, rack
from tests.sites.network import nic_mac

UNPLACED = {"*": {"nics": 3, "unplaced_nics": True}}
V6 = "2001:db8:1::/64"
each_version = pytest.mark.parametrize("version", RELEASES)


def fabrics(lab):
    return [fabric["name"] for fabric in lab.sim.call("admin", "GET", "fabrics/")[1]]


def interfaces(lab, hostname="kvm01"):
    return {each.name: each for each in lab.sim.machine(hostname).interfaces}


def deploys_once(lab, **arguments):
    result = lab.deploy(**arguments)
    sent = len(lab.sim.writes)
    assert result.ok, result
    assert lab.deploy(**arguments).ok
    assert len(lab.sim.writes) == sent
    return lab


def bonded(number):
    nics = {f"nic{slot}": {"mac": nic_mac(number, slot)} for slot in (0, 1)}
    return definition(number, interfaces=nics | {"bond0": {"type": "bond", "parents": list(nics), "mode": "auto"}})


def test_a_fabric_goes_with_its_last_nic_and_its_name_cannot_be_taken():
    lab = deploys_once(Lab({"kvm01": bonded(1)}, hardware=UNPLACED))

    assert fabrics(lab) == ["fabric-0", "fabric-2"]
    assert lab.sim.call("admin", "POST", "fabrics/", name="fabric-1") == (400, {"name": ["Reserved fabric name."]})


def test_an_export_has_no_fabric_that_commissioning_made_and_deploys_to_an_empty_maas():
    exported = maasflow.export(secrets=True, **deploys_once(Lab(2, hardware=UNPLACED)).connection)

    assert [name for name in (f"fabric-{number}" for number in range(1, 5)) if name in exported.text] == []
    deploys_once(Lab({}, hardware=UNPLACED), pillar=exported.data)


@pytest.mark.parametrize("hardware", [UNPLACED, {"*": {"nics": 3}}])
def test_a_pillar_that_pins_fabrics_that_commissioning_made_still_deploys(hardware):
    machines = rack(2)
    for number, pinned in ((1, (4, 1)), (2, (1, 9))):
        spare = {
            f"eth{slot}": {"mac": nic_mac(number, slot), "vlan": {"fabric": f"fabric-{n}", "vid": 0}, "mode": "link_up"}
            for slot, n in enumerate(pinned, 1)
        }
        machines[f"kvm0{number}"]["interfaces"] = {"eth0": {"mac": mac(number)}, **spare}
    region = {"fabrics": {f"fabric-{number}": {"vlans": {"0": {"dhcp": False}}} for number in (1, 4, 9)}}

    lab = deploys_once(Lab(machines, region, hardware=hardware))

    assert [write for write in lab.sim.writes if "fabrics" in write.path or "vlan" in write.params] == []


def test_a_numbered_fabric_that_has_a_subnet_is_made_under_a_name_that_maas_takes():
    spare = {"mac": nic_mac(1, 2), "vlan": {"fabric": "fabric-1", "vid": 0}, "mode": "link_up"}
    region = {"fabrics": {"fabric-1": {}}, "subnets": {"198.51.100.0/24": {"fabric": "fabric-1"}}}
    machine = definition(1, interfaces={"eth0": {"mac": mac(1)}, "eth2": spare})

    lab = deploys_once(Lab({"kvm01": machine}, region, hardware=UNPLACED))

    assert interfaces(lab)["eth2"].vlan.fabric.name == "fabric_1"
    assert lab.sim.call("admin", "GET", "subnets/198.51.100.0/24/")[1]["vlan"]["fabric"] == "fabric_1"


def test_a_change_to_a_subnet_keeps_its_disabled_boot_architectures():
    lab = RegionLab()
    lab.ask("PUT", "subnets/1/", disabled_boot_architectures="pxe,uefi_amd64_tftp", allow_dns="false")

    lab.reach({"subnets": {"192.0.2.0/24": {"description": "boot"}}})

    subnet = lab.get("subnets/1/")
    assert (subnet["disabled_boot_architectures"], subnet["allow_dns"]) == (["pxe", "uefi_amd64_tftp"], False)
    assert lab.ask("PUT", "subnets/1/", name="boot")["disabled_boot_architectures"] == ["uefi_amd64_tftp"]


@pytest.mark.parametrize(
    ("name", "written", "stored"),
    [
        ("remote_syslog", "192.0.2.9", "192.0.2.9:514"),
        ("remote_syslog", "Logs.example.com:601", "logs.example.com:601"),
        ("remote_syslog", "2001:db8::9", "[2001:db8::9]:514"),
        ("remote_syslog", "[2001:db8::9]", "[2001:db8::9]:514"),
        ("http_proxy", "192.0.2.9:3128", "http://192.0.2.9:3128"),
        ("default_dns_ttl", "060", 60),
    ],
)
def test_a_setting_that_maas_rewrites_converges(name, written, stored):
    lab = RegionLab()

    assert len(lab.reach({"maas_config": {name: written}})) == 1
    assert lab.get("maas/", "get_config", name=name) == stored


def test_the_setting_that_the_api_cannot_write_gets_a_warning_and_is_not_exported():
    name = "maas_auto_ipmi_workaround_flags"
    lab, region = RegionLab(config={name: ["idzero"]}), {"maas_config": {name: ["authcap"]}}
    exported = maasflow.export(**lab.connection)

    assert lab.reach(region) == []
    assert "web UI" in maasflow.check({"maas": {"region": region}}).warnings[0].message
    assert name not in str(exported.data)
    assert any(name in note for note in exported.left_out)
    assert lab.sim.call("admin", "POST", "maas/", "set_config", name=name, value="authcap")[0] == 400


def v6_range(kind, end):
    span = {"start": "2001:db8:1::1000", "end": f"2001:db8:1::{end}", "type": kind}
    return {"subnets": {V6: {"ipranges": {"low": span}}}}


@pytest.mark.parametrize(("end", "made"), [("ffff", []), ("1:0:ff", [("2001:db8:1::1:0:0", "2001:db8:1::1:0:ff")])])
def test_what_maas_reserves_of_an_ipv6_subnet_is_not_reserved_again(end, made):
    lab = RegionLab()

    lab.reach(v6_range("reserved", end))

    assert [(each["start_ip"], each["end_ip"]) for each in lab.get("ipranges/")] == made


def test_a_dynamic_range_in_what_maas_reserves_is_reported_with_the_first_free_address():
    ((_, error),) = RegionLab().plan(v6_range("dynamic", "ffff")).errors

    assert "2001:db8:1::1:0:0" in error


def test_a_list_that_the_api_cannot_empty_is_reported_and_the_rest_is_changed():
    lab = RegionLab()
    lab.reach({"package_repositories": {"extra": {"url": "http://mirror.example/x", "components": ["main"]}}})

    ((_, error),) = lab.converge({"package_repositories": {"extra": {"components": [], "enabled": False}}}).errors

    assert "cannot empty its components" in error
    assert lab.get("package-repositories/")[-1]["enabled"] is False


def test_a_snippet_for_a_commissioned_machine_is_tried_once_and_explained():
    lab = RegionLab(machines={"kvm01": held(1, "Ready")})

    ((_, error),) = lab.converge({"dhcp_snippets": {"name": {"value": "# x", "node": "kvm01"}}}).errors

    assert "commissioned" in error
    assert (len(lab.sim.writes), lab.get("dhcp-snippets/")) == (1, [])


@pytest.fixture
def unlistable():
    lab = RegionLab(machines={"kvm01": held(1, "New")}, zones=["east"])
    lab.ask("POST", "dhcp-snippets/", name="name", value="# x", node="kvm01")
    lab.person("admin", "commission", "kvm01")
    assert lab.sim.call("admin", "GET", "dhcp-snippets/")[0] == 500
    return lab


def test_a_section_that_maas_cannot_list_is_left_out_of_an_export(unlistable):
    exported = maasflow.export(**unlistable.connection)

    assert (exported.machines, list(exported.data["maas"]["region"]["zones"])) == (("kvm01",), ["east"])
    assert any(note.startswith("dhcp_snippets: ") and "ScriptSet" in note for note in exported.left_out)


def test_a_section_that_maas_cannot_list_does_not_hold_up_the_others(unlistable):
    result = unlistable.converge({"dhcp_snippets": {"other": {"value": "# y"}}, "zones": ["west"]})

    assert [change.target for change in result.changes] == ["zone west"]
    assert "ScriptSet" in result.errors[0][1]


def test_an_outage_in_the_middle_of_an_export_still_ends_it():
    lab = Lab({})

    def fail_after_the_zones(_request):
        if any("zones" in each.path for each in lab.sim.log):
            raise requests.ConnectionError

    lab.sim.before_request = fail_after_the_zones
    with pytest.raises(MaasUnusable):
        maasflow.export(**lab.connection)


@each_version
def test_an_image_whose_download_failed_does_not_count(version):
    lab = RegionLab(version=version, incomplete_images=["jammy"])

    assert read_images(lab.maas).held == {("ubuntu/noble", "amd64")}
    assert ("ubuntu/jammy" in str(lab.get("boot-resources/"))) is (version != "3.4")
    assert "did not come" in lab.converge({"boot_sources_selections": {"jammy": {"release": "jammy"}}}).errors[0][1]


def tagged(**keys):
    nics = {"nic1": {"mac": mac(1)}, "storage": {"type": "vlan", "parent": "nic1", "vid": 42, "mode": "auto", **keys}}
    return {"kvm01": definition(1, interfaces=nics)}


STORAGE = {"subnets": {"storage": {"cidr": "203.0.113.0/24", "vlan": 42}}}


@each_version
def test_a_vlan_interface_gets_its_name_and_keeps_it_through_an_export(version):
    lab = deploys_once(Lab(tagged(name="storage0"), STORAGE, version))
    exported = maasflow.export(secrets=True, **lab.connection)

    assert maasflow.check(lab.pillar).warnings == ()
    assert list(interfaces(lab)) == ["eth0", "storage0"]
    assert list(interfaces(deploys_once(Lab({}, version=version), pillar=exported.data))) == ["eth0", "storage0"]


def test_a_vlan_interface_that_has_another_name_gets_the_pillars():
    lab = deploys_once(Lab(tagged(), STORAGE))
    lab.person("admin", "release", "kvm01")
    lab.clock.sleep(600)
    lab.definitions = tagged(name="storage0")

    assert list(interfaces(deploys_once(lab))) == ["eth0", "storage0"]


@each_version
def test_the_settings_of_each_version_are_exported(version):
    lab = RegionLab(version=version, config={"max_node_release_results": 5, "default_boot_interface_link_type": "dhcp"})
    settings = lab.export()["maas_config"]

    assert ("max_node_release_results" in settings) is (version >= "3.5")
    assert ("default_boot_interface_link_type" in settings) is (version >= "3.6")
