"""`--simulate` gives each server what its pillar asks for."""

import pytest
import yaml

import maasflow
from maasflow.cli.simulate import scenario_for
from tests.harness import Lab, definition, held

BOND = "interfaces: {boot: {match: {pxe: true}}, bond0: {type: bond, parents: {match: %s, count: 2}}}\n"
MIRROR = """
disk_layout:
  type: custom
  disk:
    a: {match: %s}
    b: {match: %s}
    md0: {type: raid, level: 1, devices: [a, b], fs_type: ext4, mount: /}
"""
FAST, SMALL = "{speed: 25G, link: up}", '{size: "<1T", tag: ssd}'
CEPH = """
serial: XK2P01
expect:
  product: "PowerEdge R7*"
  cpus: 64
  memory: 512GiB
  firmware: ">=1.13"
  disks: [{size: 16T, count: 12}, {size: "<1T", tag: ssd, count: 2}]
  nics: [{speed: 25G, link: up, count: 2}]
"""
PILLARS = {
    "expect alone": CEPH,
    "expect, a bond and a mirror": CEPH + BOND % FAST + MIRROR % (SMALL, SMALL),
    "selectors alone": BOND % FAST + MIRROR % (SMALL, SMALL),
    "a bond of the usual speed": "interfaces: {bond0: {type: bond, parents: {match: {speed: 10G}, count: 2}}}",
    "a bond of all that are up": "interfaces: {bond0: {type: bond, parents: {match: {link: up}, count: 2}}}",
    "only two NICs": BOND % FAST + "expect: {nics: [{count: 2}]}",
    "parents by name": "interfaces: {boot: {match: {pxe: true}}, bond0: {type: bond, parents: [ens1f0, ens1f1]}}",
    "a name of the simulator's own": "interfaces: {bond0: {type: bond, parents: [eth0, eth1]}}",
    "other words for the same parts": BOND % '{vendor: "Mell*", name: "ens1f[01]"}'
    + MIRROR % ('{model: "*PM893*"}', '{model: "*PM893*"}')
    + 'expect: {nics: [{speed: ">10G", count: 2}, {speed: 1G, pxe: true}], disks: [{size: 960G, count: 2}]}',
    "globs": MIRROR % ('{name: "nvme?n1"}', '{serial: "S4*"}') + 'expect: {disks: [{name: "sd*", count: ">3"}]}',
    "strict bounds": 'expect: {cpus: ">64", memory: "<1T", firmware: ">1.4a", product: "*"}',
    "lower bounds": 'expect: {cpus: "<2", memory: ">1T", firmware: "<2.0"}',
    "overlapping groups": 'expect: {disks: [{size: ">=1T", count: 1}, {size: 16T, count: 2}, {tag: rotary, count: 0}]}',
    "a link that is down": 'expect: {firmware: "2.*", nics: [{link: down, count: 1}, {link: up, count: 3}]}',
    "a flat layout": CEPH + "disk_layout: {type: flat, root_device: {tag: ssd}}",
}


def simulated(text, **scenario):
    lab = Lab({"kvm01": definition(1, **yaml.safe_load(text))})
    checked = maasflow.check(lab.pillar)
    assert checked.errors == ()
    return Lab(lab.definitions, **scenario_for(checked.fleet, scenario))


@pytest.mark.parametrize("case", PILLARS)
def test_a_server_has_what_its_pillar_asks_for(case):
    machine = simulated(PILLARS[case]).deploy().machines["kvm01"]

    assert (machine.reason, machine.status, machine.recoveries) == (None, "Deployed", [])


def test_the_parts_of_the_layout_and_of_expect_are_the_same_ones():
    server = simulated(PILLARS["expect, a bond and a mirror"]).sim.box("kvm01").hardware

    assert [nic.speed for nic in server.nics.values()] == [10_000, 25_000, 25_000]
    assert [disk.size // 10**12 for disk in server.disks.values()] == [0] * 2 + [16] * 12


@pytest.mark.parametrize("machines", [{}, {"kvm01": held(1, "Ready")}])
def test_the_scenario_changes_only_what_it_names(machines):
    lab = simulated(CEPH, machines=machines, hardware={"kvm01": {"memory": "448GiB"}})

    assert lab.deploy().machines["kvm01"].reason == "it has 448 GiB of memory, expected 512 GiB"
