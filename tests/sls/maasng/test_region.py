"""The region's states and functions, against the simulator."""

import pytest

import maasflow
from maasflow.sls import Context
from maasflow.sls.maasng import FUNCTIONS
from tests.harness import Lab
from tests.sls.maasng.run import apply, changed, results, state

CIDR = "198.51.100.0/24"
MIRROR = "http://mirror.example.com/maas/images/"
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB op@example.com"
VLAN = {"fabric": "site", "vlan": 10, "mtu": None, "description": "PXE", "primary_rack": "rack1"}
RANGE = {"type_range": "dynamic", "start_ip": "198.51.100.100", "end_ip": "198.51.100.150"}
IMAGE = {"bs_url": MIRROR, "os": "ubuntu", "release": "focal", "arches": "amd64", "subarches": '"*"', "labels": "*"}
SITE = [
    state("boot_source_present", "mirror", url=MIRROR, keyring_file="/usr/share/keyrings/images.gpg"),
    state("boot_sources_selections_present", "focal", **IMAGE),
    state("fabric_present", "site", description=None),
    state("vlan_present_in_fabric", "maas_vlan10_present_for_site", **VLAN),
    state("subnet_present", "pxe", cidr=CIDR, fabric="site", vlan=10, gateway_ip="198.51.100.1"),
    state("iprange_present", "leases", **RANGE, subnet=None, comment=None),
    state("vlan_present_in_fabric", "maas_vlan10_present_for_site_dhcp", **VLAN, dhcp_on=True),
    state("sshkey_present", "admin", sshkey=KEY),
]


def held(lab):
    return maasflow.api.export(**lab.connection).data["maas"]["region"]


def call(lab, function, **arguments):
    return FUNCTIONS[f"maasng.{function}"](Context(lab.pillar, lab.connection), **arguments)


def test_the_states_build_a_region_and_then_change_nothing():
    lab = Lab(0)

    first = apply(lab, *SITE)
    sent, region = lab.writes(), held(lab)
    second = apply(lab, *SITE)

    assert results(first + second) == [True] * 16, first
    assert all(changed(first))
    assert (any(changed(second)), lab.writes()) == (False, sent)
    assert region["fabrics"]["site"]["vlans"]["10"] == {"name": "10", "dhcp": True}
    assert region["subnets"][CIDR] == {
        "cidr": CIDR,
        "name": "pxe",
        "gateway_ip": "198.51.100.1",
        "fabric": "site",
        "vlan": 10,
        "ipranges": {"1": {"start": "198.51.100.100", "end": "198.51.100.150", "type": "dynamic"}},
    }
    assert region["boot_sources_selections"]["focal"]["url"] == MIRROR
    assert region["sshprefs"] == [KEY]


def test_a_test_run_counts_on_the_earlier_states_and_sends_nothing():
    lab = Lab(0)

    answers = apply(lab, *SITE, test=True)

    assert (results(answers), lab.writes()) == ([None] * 8, []), answers
    assert changed(answers)[2:4] == [["fabric site"], ["VLAN 10 of fabric site"]]


@pytest.mark.parametrize("test", [False, True])
@pytest.mark.parametrize(
    ("chunk", "message"),
    [
        (SITE[1], "MAAS has no boot source"),
        (SITE[3], "MAAS has no fabric site"),
        (SITE[4], "MAAS has no fabric site"),
        (SITE[5], 'No subnet in MAAS holds "198.51.100.100"'),
        (SITE[5] | {"subnet": CIDR}, f"MAAS has no subnet {CIDR}"),
        (SITE[5] | {"subnet": "pxe"}, 'No subnet in MAAS is called "pxe"'),
        (SITE[3] | {"vlan": 5000}, "not the number of a VLAN"),
    ],
)
def test_a_state_does_not_create_what_it_stands_on(chunk, message, test):
    lab = Lab(0)

    [answer] = apply(lab, chunk, test=test)

    assert (answer["result"], lab.writes()) == (False, [])
    assert message in answer["comment"]


def test_a_range_finds_a_subnet_that_only_maas_knows():
    lab = Lab(0)

    apply(lab, state("iprange_present", "bmcs", type_range="reserved", start_ip="192.0.2.20", end_ip="192.0.2.29"))

    ranges = held(lab)["subnets"]["192.0.2.0/24"]["ipranges"].values()
    assert {"start": "192.0.2.20", "end": "192.0.2.29", "type": "reserved"} in ranges


def test_finding_a_subnet_or_the_selections_reads_no_machine():
    lab, asked = Lab(0), []
    lab.sim.before_request = lambda request: asked.append(request.path)

    apply(lab, state("iprange_present", "bmcs", type_range="reserved", start_ip="192.0.2.20", end_ip="192.0.2.29"))
    call(lab, "boot_resources_import")

    assert {"subnets/", "boot-sources/"} <= set(asked)
    assert "machines/" not in asked


def test_the_fabric_that_holds_the_pillars_subnet_is_renamed_and_no_subnet_is_made():
    subnets = {"192.0.2.0/24": {"fabric": "site"}, CIDR: {"fabric": "site"}}
    lab = Lab(0, {"fabrics": {"site": {}}, "subnets": subnets})

    apply(lab, state("fabric_present", "site"))

    assert (list(held(lab)["fabrics"]), lab.writes()) == (["site"], ["update"])


def test_other_boot_sources_stay_and_the_comment_says_so():
    lab = Lab(0)

    [answer] = apply(lab, SITE[0] | {"delete_undefined_sources": True})

    assert "other boot sources stay" in answer["comment"]
    assert len(held(lab)["boot_sources"]) == 2


def test_an_import_is_started_only_for_an_image_that_is_missing():
    lab = Lab(0)
    assert (call(lab, "boot_resources_import", wait=True), lab.writes()) == (True, [])

    lab.region["boot_sources_selections"] = {"old": {"release": "focal"}}

    assert (call(lab, "boot_resources_import", wait=True), lab.writes()) == (True, ["create", "import"])
    assert call(lab, "boot_resources_import", action="stop_import")["result"] is False


def test_the_wait_for_a_status_ends_when_it_comes_or_after_two_minutes():
    lab = Lab(0)
    url = lab.connection["url"] + "/api/2.0/version/"

    assert call(lab, "wait_for_http_code", url=url, expected=[200, 405])["result"] is True
    assert "Its last answer was 200" in call(lab, "wait_for_http_code", url=url, expected=405)["comment"]
    assert lab.clock.now() - lab.began == pytest.approx(120, abs=5)
