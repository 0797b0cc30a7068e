"""Addresses in `status` and in a run, and `inventory` as the real tools read it. Nothing connects to a machine."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import yaml

import maasflow
from maasflow import api
from maasflow.model.observed import Machine
from maasflow.model.spec import MachineSpec
from maasflow.model.status import Status
from maasflow.report.inventory import FORMATS, inventory_of
from maasflow.report.json_output import result_document, status_document
from maasflow.report.text import status_listing
from tests.harness import Lab, definition, held, mac
from tests.sls.calls import call

MACHINE = Machine("abc123", "x", Status.DEPLOYED, "Deployed", fqdn="x.maas", ip_addresses=("192.0.2.5",))
HOSTILE = ["{{ 7*7 }}", "{% raw %}", "a\n  ProxyCommand false", "sdb://env/HOME", "-oUser=x", "n[1:3]", "*", "a b:c"]


@pytest.fixture(scope="module")
def deployed():
    """Two Deployed machines whose links are `auto`, a spare, and the result of their run."""
    machines = {
        "kvm01": definition(1, role="ceph", zone="east-1", tags=["ssd"]),
        "kvm02": definition(2),
        "kvm03": definition(3, goal="ready"),
    }
    lab = Lab(machines, {"zones": ["east-1"], "roles": {"base": {}, "ceph": {"role": "base"}}})
    return lab, lab.deploy(journal=False)


def inventory(lab, **arguments):
    return maasflow.inventory(pillar=lab.pillar, **lab.connection, **arguments)


def addresses(result):
    return {name: each.ip_addresses[0] for name, each in result.machines.items() if each.ip_addresses}


def hostile(format):
    """Each text as a name, an address, an FQDN and every kind of group; and names that YAML takes for other types."""
    pairs = [(MachineSpec(name, name), MACHINE) for name in ("no", "010", "1e3")]
    for number, text in enumerate(HOSTILE):
        pairs += [
            (MachineSpec(text, text), MACHINE),
            (MachineSpec("address", "x"), replace(MACHINE, ip_addresses=(f"fe80::1%{text}",))),
            (MachineSpec("fqdn", "x"), replace(MACHINE, ip_addresses=(), fqdn=text)),
            (MachineSpec(f"n{number}", "x", roles=(text,)), replace(MACHINE, zone=text, pool=text, tags=(text,))),
        ]
    written = inventory_of(pairs, format, None)
    assert sum("is left out" in warning for warning in written.warnings) == 3 * len(HOSTILE)
    return written.text, dict.fromkeys(["no", "010", "1e3", *(f"n{n}" for n in range(len(HOSTILE)))], "192.0.2.5")


def ansible_reads(text, folder):
    (folder / "hosts.yml").write_text(text)
    command = [sys.executable, "-m", "ansible", "inventory", "-i", "hosts.yml", "--list"]
    env = os.environ | {"HOME": str(folder), "LC_ALL": "C.UTF-8", "ANSIBLE_INVENTORY_UNPARSED_FAILED": "true"}
    ended = subprocess.run(command, cwd=folder, env=env, input="", capture_output=True, text=True, timeout=60)
    assert (ended.returncode, "[WARNING]" in ended.stderr) == (0, False), ended.stderr
    return json.loads(ended.stdout)


def salt_reads(text, folder):
    config, roster = pytest.importorskip("salt.config"), pytest.importorskip("salt.roster")
    (folder / "roster").write_text(text)
    (folder / "master").write_text(yaml.safe_dump({"root_dir": str(folder), "roster_file": str(folder / "roster")}))
    return roster.Roster(config.master_config(str(folder / "master")), "flat").targets("*", "glob")


def test_a_run_and_status_give_the_address_of_an_auto_link(deployed):
    lab, result = deployed
    machines = maasflow.status(pillar=lab.pillar, **lab.connection)
    [address] = [link.auto_ip for nic in machines["kvm01"].network for link in nic.links if link.auto_ip]
    expected = {"fqdn": "kvm01.maas", "ip_addresses": [address], "zone": "east-1", "pool": "default", "tags": ["ssd"]}

    for document in (result_document(result), status_document(machines)):
        assert document["machines"]["kvm01"].items() >= (expected | {"distro_series": "jammy"}).items()
    assert address in status_listing(machines)[1].text
    assert (
        status_document({"gone": None})["machines"]["gone"].keys()
        == status_document(machines)["machines"]["kvm01"].keys()
    )


def test_ansible_reads_the_hosts_and_the_groups(deployed, tmp_path):
    lab, result = deployed

    read = ansible_reads(inventory(lab, user="ubuntu").text, tmp_path)

    assert read.pop("_meta")["hostvars"] == {
        name: {"ansible_host": address, "ansible_user": "ubuntu"} for name, address in addresses(result).items()
    }
    assert {group: members["hosts"] for group, members in read.items() if group != "all"} == {
        **{group: ["kvm01"] for group in ("role_base", "role_ceph", "zone_east_1", "tag_ssd")},
        "zone_default": ["kvm02"],
        "pool_default": ["kvm01", "kvm02"],
    }


def test_salt_reads_the_roster(deployed, tmp_path):
    lab, result = deployed

    read = salt_reads(call(lab, "inventory", format="roster", user="ubuntu"), tmp_path)

    assert read == {name: {"host": address, "user": "ubuntu"} for name, address in addresses(result).items()}
    assert list(read) == ["kvm01", "kvm02"]


def test_hostile_names_stay_text_for_ansible(tmp_path):
    text, expected = hostile("ansible")

    read = ansible_reads(text, tmp_path)

    assert read["_meta"]["hostvars"] == {name: {"ansible_host": address} for name, address in expected.items()}
    assert read["zone____7_7___"] == {"hosts": ["n0"]}


def test_hostile_names_stay_text_for_salt(tmp_path):
    text, expected = hostile("roster")

    assert salt_reads(text, tmp_path) == {name: {"host": address} for name, address in expected.items()}


def test_hostile_names_stay_text_for_ssh():
    text, expected = hostile("ssh")

    assert text == "\n".join(f"Host {name}\n  HostName {address}\n" for name, address in expected.items())


@pytest.mark.skipif(not shutil.which("ssh"), reason="ssh is not installed")
def test_ssh_reads_the_configuration(deployed, tmp_path):
    lab, result = deployed
    (tmp_path / "config").write_text(inventory(lab, format="ssh", user="ubuntu").text)

    # -G prints the settings, and does not connect.
    read = subprocess.check_output(["ssh", "-G", "-F", tmp_path / "config", "kvm02"], text=True, timeout=30)

    assert {f"hostname {addresses(result)['kvm02']}", "user ubuntu"} <= set(read.splitlines())


def test_groups_that_get_one_name_and_a_missing_address_are_warnings():
    machine = replace(MACHINE, tags=("a-b", "a_b"), ip_addresses=())

    written = inventory_of([(MachineSpec("x", "x"), machine)], "ansible", None)

    assert written.warnings == (
        "MAAS knows no address of x, so it is given as x.maas.",
        "The group tag_a_b stands for each of: 'a-b', 'a_b'.",
    )


@pytest.mark.parametrize("format", FORMATS)
def test_another_server_under_the_pillars_name_is_left_out(format):
    found = inventory(Lab(machines={"kvm01": held(1, "Deployed") | {"mac": mac(9)}}), format=format)

    assert ("kvm01" in found.text, found.machines, len(found.warnings)) == (False, {}, 1)


@pytest.mark.parametrize("arguments", [{"format": "ini"}, {"user": "a\nProxyCommand false"}])
def test_a_bad_format_or_user_is_refused(arguments):
    with pytest.raises(maasflow.BadInput, match="is not a"):
        inventory(Lab(), **arguments)


def test_the_apis_inventory_still_lists_every_machine(deployed):
    assert sorted(each.hostname for each in api.inventory(**deployed[0].connection)) == ["kvm01", "kvm02", "kvm03"]
