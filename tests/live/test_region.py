"""What the client relies on in any MAAS's region and networks. No test changes anything that it did not create."""

from ipaddress import ip_network

import pytest

from maasflow.decide.network import changes
from maasflow.engine.region import read_all
from maasflow.maas.network import NetworkWriter
from maasflow.maas.region import available_images, read_topology
from maasflow.model.errors import RequestRejected
from maasflow.pillar import load
from maasflow.pillar.export.machines import network_of
from maasflow.pillar.export.region import region_of


def subnet_of(bench, region):
    return next(each for each in bench.get("subnets") if each["name"] in region["fabrics"])


def plug_in(bench, machine, vlan):
    bench.send("PUT", "nodes", machine.system_id, "interfaces", machine.network[0].id, vlan=vlan["id"])


def test_a_change_to_a_subnet_keeps_what_the_pillar_does_not_name(bench):
    bench.reach(region := bench.network())
    number, disabled = subnet_of(bench, region)["id"], ["pxe", "uefi_amd64_tftp"]
    bench.send("PUT", "subnets", number, disabled_boot_architectures=",".join(disabled), allow_proxy="false")

    region["subnets"]["test"]["description"] = "changed"
    bench.reach(region)

    after = bench.get("subnets", number)
    assert (sorted(after["disabled_boot_architectures"]), after["allow_proxy"]) == (disabled, False)


def test_a_reserved_range_at_the_start_of_an_ipv6_subnet_converges(bench):
    region = bench.network()
    network = ip_network(region["subnets"]["test"]["cidr"])
    low = {"start": str(network[0x1000]), "end": str(network[2**32 + 9]), "type": "reserved"}
    region["subnets"]["test"]["ipranges"] = {"low": low}

    bench.reach(region)

    with pytest.raises(RequestRejected, match="conflicts"):
        bench.send("POST", "ipranges", type="reserved", start_ip=str(network[5]), end_ip=str(network[9]))


def test_a_fabric_without_a_subnet_goes_with_its_last_nic(bench):
    machine = bench.new_machine()
    first, second = (bench.send("POST", "fabrics", name=bench.new_fabric()) for _ in range(2))

    for fabric in (first, second):
        plug_in(bench, machine, fabric["vlans"][0])

    names = {fabric["name"] for fabric in bench.get("fabrics")}
    assert (first["name"] in names, second["name"] in names) == (False, True)


def test_a_fabric_cannot_be_given_a_number_as_its_name(bench):
    fabric = bench.send("POST", "fabrics", name=bench.new_fabric())
    try:
        with pytest.raises(RequestRejected, match="Reserved"):
            bench.send("PUT", "fabrics", fabric["id"], name="fabric-999999")
    finally:
        bench.send("DELETE", "fabrics", fabric["id"])


def test_a_vlan_interface_gets_the_pillars_name_and_is_exported_with_it(bench):
    bench.reach(region := bench.network())
    machine, topology = bench.new_machine(), read_topology(bench.maas)
    tagged = {"type": "vlan", "parent": "nic", "vid": 42, "name": "storage0", "subnet": next(iter(region["fabrics"]))}
    entry = {"interfaces": {"nic": {"mac": machine.macs[0]}, "storage": tagged}}
    spec = load([{"maas": {"region": {"machines": {machine.hostname: entry}}}}]).fleet.machines[machine.hostname]

    writer = NetworkWriter(bench.maas.transport, machine)
    for change in changes(spec, machine, topology):
        writer.send(change)

    machine = bench.maas.read(machine.system_id)
    assert changes(spec, machine, topology) == ()
    assert network_of(machine, topology)["interfaces"]["storage0"]["name"] == "storage0"


def test_the_region_can_be_read_and_its_export_has_our_subnet(bench):
    bench.reach(region := bench.network(description="exported"))
    ours = region["subnets"]["test"]

    assert region_of(read_all(bench.maas), secrets=False)["subnets"][ours["cidr"]] == ours


def test_an_image_says_whether_it_is_complete(bench):
    images = [each for each in bench.get("boot-resources") if each["name"].startswith("ubuntu/")]
    complete = {
        (each["name"], each["architecture"].partition("/")[0])
        for each in images
        if any(files["complete"] for files in bench.get("boot-resources", each["id"])["sets"].values())
    }

    assert complete
    assert {image for image in available_images(bench.maas) if image[0].startswith("ubuntu/")} == complete
