"""A simulation's MAAS has what the pillar speaks of, and leaves to `deploy` what the pillar declares."""

from pathlib import Path

import pytest

from maasflow.api import check
from maasflow.cli.simulate import scenario_for
from maasflow.sim import Simulator

RACK = """\
maas:
  region:
    zones: {east: {}}
    fabrics:
      core:
        vlans:
          30: {dhcp: true, primary_rack: ctl01.example.com}
    subnets:
      own: {cidr: 203.0.113.0/24, fabric: core, vlan: 30, iprange: {start: 203.0.113.100, end: 203.0.113.199}}
    boot_sources_selections:
      focal: {os: ubuntu, release: focal, arches: [amd64]}
    machines:
      kvm01:
        zone: east
        pool: lab
        distro_series: focal
        power_parameters: {power_type: manual}
        pxe_interface_mac: "52:54:00:00:00:01"
        interfaces:
          boot: {mac: "52:54:00:00:00:01", mode: auto}
          a: {mac: "52:54:00:00:00:02", name: eth0}
          b: {mac: "52:54:00:00:00:03"}
          bond0: {type: bond, parents: [a, b], mode: auto, subnet: backend}
          data: {type: vlan, parents: [bond0], vid: 20, mode: static, subnet: data, ip: 198.51.100.9}
        disk_layout:
          type: custom
          disk:
            one: {type: physical, match: {serial: S1}}
            two: {type: physical, match: {tag: nvme, model: FAST}}
            md0: {type: raid, level: 1, devices: [one, two]}
            vg0: {type: lvm, devices: [md0], volume: {root: {size: 3T, type: ext4, mount: /}}}
      arm01:
        architecture: arm64/generic
        distro_series: bionic
        domain: example.com
        disk_layout: {type: bcache, root_device: vdb, root_size: 900G}
"""
# What each real pillar gives: the exit code, and words that say how it ended or why it could not.
REAL = {
    "formula-storage-pillar": (2, "RAID 10 needs at least 3 devices"),
    "fuel-2018-param-refs": (0, "5 of 5 machines reached Deployed"),
    "fuel-2020-timeouts": (1, "Invalid SSH public key"),
    "pharos-duplicate-macs": (2, "cmp002 has the same MAC address as kvm02"),
    "pharos-mixed-arch": (0, "5 of 5 machines reached Deployed"),
    "readme-mixed-forms": (2, 'MAAS refuses the hostname "virsh_example"'),
    "readme-nova": (0, "1 of 1 machine reached Deployed"),
    "readme-raid-lvm-anchors": (0, "1 of 1 machine reached Deployed"),
    "tcpqa-16-nodes-lvm": (0, "16 of 16 machines reached Deployed"),
    "tcpqa-ip-refs": (2, "172.16.49.67 is outside its subnet, 10.10.0.0/16"),
    "tcpqa-null-interface": (1, "00-maas-05-simplify-network-interfaces cannot be read"),
}


def stand_in(**scenario):
    Path("pillar").write_text(RACK)
    return Simulator(scenario_for(check("pillar").fleet, scenario))


def test_a_pillar_that_needs_much_of_its_site_simulates_to_deployed(maasflow):
    Path("pillar").write_text(RACK)

    ended = maasflow("deploy", "--simulate")

    assert ended.code == 0, ended.out + ended.err
    assert "2 of 2 machines reached Deployed" in ended.out + ended.err


def test_the_site_has_what_is_named_and_not_what_is_declared():
    site = stand_in().site

    assert {subnet.name: subnet.vlan.vid for subnet in site.network.subnets.values()} == {
        "192.0.2.0/24": 0,
        "backend": 0,
        "data": 20,
    }
    assert [fabric.name for fabric in site.network.fabrics.values()] == ["fabric-0"]
    assert [list(site.groups[kind])[1:] for kind in ("zone", "pool", "domain")] == [[], ["lab"], ["example.com"]]
    assert (site.ubuntu_series, site.images.held["ubuntu/bionic"]) == (["bionic", "jammy", "noble"], ["amd64", "arm64"])
    assert [rack.hostname for rack in site.region.racks] == ["ctl01"]
    assert [(machine.hostname, machine.status_name) for machine in site.machines.values()] == [("arm01", "Ready")]


def test_the_scenario_wins_key_by_key_and_keeps_its_machines():
    hardware = {"kvm*": {"disks": {"sda": "10G"}}, "kvm01": {"deploy": "fail"}}

    sim = stand_in(hardware=hardware, machines={"db01": {}, "arm01": {"status": "Broken"}})

    box = sim.box("kvm01").hardware
    assert (list(box.disks), len(box.nics), box.deploy) == (["sda"], 3, ("fail",))
    assert {machine.hostname: machine.status_name for machine in sim.machines()} == {"arm01": "Broken", "db01": "Ready"}


def test_a_box_that_maas_holds_under_another_name_has_the_pillars_hardware():
    machine = stand_in(machines={"wise-gnu": {"mac": "52:54:00:00:00:01"}}).machine("wise-gnu")

    assert (len(machine.macs), machine.storage.disks[0].serial) == (3, "S1")


@pytest.mark.parametrize("case", REAL)
def test_a_real_pillar_is_simulated_or_refused_with_the_reason(maasflow, shared, case):
    folder = shared / "pillars" / case
    files = [*folder.glob("params.yml"), *folder.glob("input.*")]

    ended = maasflow("deploy", "--simulate", *(f"--pillar={file}" for file in files))

    code, words = REAL[case]
    assert (ended.code, words in ended.out + ended.err) == (code, True), ended.out + ended.err


def test_no_real_pillar_is_left_out(shared):
    assert {folder.name for folder in (shared / "pillars").iterdir() if folder.is_dir()} == set(REAL)
