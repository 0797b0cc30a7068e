"""Day one: a shipping list of 40 servers of three kinds, a short file of roles, and one deploy."""

import pytest

import maasflow
from maasflow.report.plan import plan_listing
from tests.harness import VERSIONS, Lab, bmc, mac

ROLES = """\
maas:
  region:
    timeout: {ready: 2h, deployed: 4h, attempts: 2}
    roles:
      base:
        distro_series: noble
        power_parameters: {power_type: ipmi}
        expect: {nics: [{speed: 25G, link: up, count: 2}]}
        interfaces:
          boot: {match: {pxe: true}}
          bond0: {type: bond, parents: {match: {speed: 25G, link: up}, count: 2}, bond_mode: 802.3ad}
        disk_layout:
          type: custom
          bootable_device: first
          disk:
            first: {match: {size: "<1T"}, partition_schema: {part1: {size: 100%}}}
            second: {match: {size: "<1T"}, partition_schema: {part1: {size: 100%}}}
            md0: {type: raid, level: 1, partitions: [first-part1, second-part1], fs_type: ext4, mount: /}
      ceph: {role: base, tags: [ceph], expect: {memory: 512GiB, disks: [{size: 16T, count: 2}]}}
      kvm: {role: base, tags: [kvm], expect: {memory: 256GiB}}
      ctl: {role: base, tags: [ctl], expect: {memory: 64GiB}}
"""
KINDS = {"ceph": (12, "512GiB"), "kvm": (25, "256GiB"), "ctl": (3, "64GiB")}
SERVERS = [(f"{role}{n:02}", role) for role, (count, _) in KINDS.items() for n in range(1, count + 1)]
NICS = {"eno1": {"speed": "1G"}, "ens1f0": {"speed": "25G"}, "ens1f1": {"speed": "25G"}}
FAULTS = {
    "ceph07": {"memory": "448GiB"},
    "kvm03": {"nics": NICS | {"ens1f1": {"speed": "25G", "link": "down"}}},
    "ctl02": {"serial": "OTHER1"},
}


def hardware(number, role):
    disks = {"sda": "480G", "sdb": "480G"} | ({"sdc": "16T", "sdd": "16T"} if role == "ceph" else {})
    return {"serial": f"XK{number:04}", "memory": KINDS[role][1], "nics": NICS, "disks": disks}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_shipping_list_and_roles_give_bonded_mirrored_machines(version, tmp_path):
    rows = ["Hostname,Role,Service Tag,MAC,BMC IP,BMC User,BMC Password"]
    for n, (name, role) in enumerate(SERVERS, 1):  # the vendor gives no MAC for the controllers
        rows.append(f"{name},{role},XK{n:04},{'' if role == 'ctl' else mac(n)},{bmc(n)},root,vendor-pw")
    (tmp_path / "list.csv").write_text("\n".join(rows))
    (tmp_path / "roles.sls").write_text(ROLES)
    (tmp_path / "rack.sls").write_text(maasflow.import_csv(tmp_path / "list.csv").text)
    pillar = [tmp_path / "roles.sls", tmp_path / "rack.sls"]
    servers = {name: hardware(n, role) | FAULTS.get(name, {}) for n, (name, role) in enumerate(SERVERS, 1)}
    lab = Lab({}, version=version, hardware=servers)
    planned = plan_listing(maasflow.plan(pillar=pillar, **lab.connection))

    result = lab.deploy(pillar=pillar)

    assert sum(len(line.rows(100)) for line in planned) < 100
    assert {name: end.cause.key for name, end in result.machines.items() if not end.ok} == dict.fromkeys(
        FAULTS, "wrong-hardware"
    )
    for name, _ in SERVERS:
        machine, box = lab.sim.machine(name), lab.sim.box(name)
        built = (machine.status_name, "bond" in [nic.type for nic in machine.interfaces], len(machine.storage.raids))
        assert built == (("Ready", False, 0) if name in FAULTS else ("Deployed", True, 1))
        assert (box.deployments, bool(box.wiped)) == (name not in FAULTS, False)
    sent = len(lab.writes())
    lab.deploy(pillar=pillar)
    assert len(lab.writes()) == sent
