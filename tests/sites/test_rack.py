"""A rack with bonds, VLANs, RAID 1 and LVM, from an empty MAAS."""

import pytest

import maasflow
from tests.harness import Lab, definition, mac, outcomes
from tests.sites.builders import holdings, left_out, machines

REGION = {
    "zones": ["hall-a"],
    "fabrics": {"fabric-0": {"vlans": {0: {"mtu": 9000}, 100: {"name": "storage", "mtu": 9000}}}},
    "subnets": {"storage": {"cidr": "198.51.100.0/24", "fabric": "fabric-0", "vlan": 100}},
    "timeout": {"ready": 7200, "deployed": 14400, "attempts": 3},
}
MIRRORED = {
    "type": "custom",
    "bootable_device": "sda",
    "disk": {
        "sda": {"partition_schema": {"part1": {"size": "100%"}}},
        "sdb": {"partition_schema": {"part1": {"size": "100%"}}},
        "md0": {"type": "raid", "level": 1, "partitions": ["sda-part1", "sdb-part1"]},
        "vg0": {
            "type": "lvm",
            "devices": ["md0"],
            "volume": {
                "root": {"size": "100G", "type": "ext4", "mount": "/"},
                "data": {"size": "100%", "type": "xfs", "mount": "/srv"},
            },
        },
    },
}
HARDWARE = {"*": {"nics": 2, "disks": {"sda": "500G", "sdb": "500G", "sdc": "2T"}}}
TROUBLE = {"kvm02": {"commission": ["fail", "ok"]}, "kvm03": {"encrypted_disks": True}}


def server(number):
    interfaces = {
        "nic1": {"mac": mac(number)},
        "nic2": {"mac": "02" + mac(number)[2:]},
        "bond0": {"type": "bond", "parents": ["nic1", "nic2"], "bond_mode": "802.3ad", "mtu": 9000, "mode": "dhcp"},
        "storage": {
            "type": "vlan",
            "parent": "bond0",
            "vid": 100,
            "mode": "static",
            "subnet": "198.51.100.0/24",
            "ip": f"198.51.100.1{number}",
        },
    }
    return definition(number, zone="hall-a", interfaces=interfaces, disk_layout=MIRRORED)


def rack(trouble=None):
    return Lab({f"kvm0{n}": server(n) for n in (1, 2, 3)}, REGION, hardware=HARDWARE | (trouble or {}))


@pytest.fixture(scope="module")
def healthy():
    lab = rack()
    maasflow.deploy(pillar=lab.pillar, journal=False, **lab.connection)
    return lab


def test_the_rack_gets_its_bond_vlan_mirror_and_volumes(healthy):
    record = machines(healthy.sim)["kvm01"]
    interfaces = {each["name"]: each for each in record["interface_set"]}
    mounts = {
        each["name"]: each["filesystem"] and each["filesystem"]["mount_point"] for each in record["blockdevice_set"]
    }

    assert (record["status_name"], record["zone"]["name"]) == ("Deployed", "hall-a")
    assert (interfaces["bond0"]["parents"], interfaces["bond0"]["params"]["bond_mode"]) == (["eth0", "eth1"], "802.3ad")
    assert [link["ip_address"] for link in interfaces["bond0.100"]["links"]] == ["198.51.100.11"]
    assert mounts == {"sda": None, "sdb": None, "sdc": None, "md0": None, "vg0-root": "/", "vg0-data": "/srv"}


def test_machines_that_were_recreated_or_had_fio_end_like_the_rest(healthy):
    lab = rack(TROUBLE)
    result = lab.deploy()

    assert [each.recoveries for each in result.machines.values()] == [
        [],
        ["recreate"],
        ["redeploy", "redeploy-after-fio"],
    ]
    assert holdings(lab.sim) == holdings(healthy.sim)
    assert lab.sim.box("kvm03").wiped == ["sda", "sdb"]


def test_a_wait_gives_recovered_machines_their_network_and_storage_too(healthy):
    lab = rack(TROUBLE)
    assert outcomes(lab.deploy(attempts=0)) == {"kvm01": "reached", "kvm02": "failed", "kvm03": "failed"}

    result = lab.wait("Deployed")

    assert [each.recoveries[-1:] for each in result.machines.values()] == [[], ["recreate"], ["redeploy-after-fio"]]
    assert holdings(lab.sim) == holdings(healthy.sim)


def test_reimaging_ends_in_the_same_rack(healthy):
    lab = rack()
    lab.deploy()

    assert lab.deploy(machines="kvm02", reimage=True, erase=True).ok
    assert holdings(lab.sim) == holdings(healthy.sim)
    assert [lab.sim.box(name).deployments for name in lab.definitions] == [1, 2, 1]


def test_its_export_builds_the_same_rack_in_an_empty_maas(healthy):
    exported, copy = maasflow.export(secrets=True, **healthy.connection), rack()

    assert left_out(exported) == []
    assert copy.deploy(pillar=exported.data).ok
    assert holdings(copy.sim) == holdings(healthy.sim)
