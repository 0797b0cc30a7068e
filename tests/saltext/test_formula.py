"""Moving from the formula, under the real salt-call: the files in states/, the maasng names, and the manual's page."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from tests.conftest import ROOT
from tests.manual import examples
from tests.saltext.conftest import POWER_PASSWORD

PAGE = "docs/from-the-formula.rst"
IN_ORDER = dict(re.findall(r"^``(maas\.[\w.]+)`` +``(\w+)``$", (ROOT / PAGE).read_text(), re.M))
BY_HAND = """
warm:
  module.run: [name: maasng.wait_for_http_code, url: {{ pillar.maasflow.url }}/api/2.0/version/, expected: [200, 405]]
images:
  module.run: [name: maasng.boot_resources_import, action: import, wait: True]
racks:
  module.run: [name: maasng.sync_and_wait_bs_to_all_racks]
site:
  maasng.fabric_present: [description: null]
layout:
  maasng.disk_layout_present: [hostname: kvm01, layout_type: custom, require: [module: warm]]
sda:
  maasng.disk_partition_present: [hostname: kvm01, partition_schema: {part1: {size: 20G, type: ext4, mount: /}}]
"""


def test_the_command_prints_the_checkouts_states():
    [command] = re.findall(r"folder that ``(.*?)`` prints", (ROOT / PAGE).read_text())
    program, *arguments = shlex.split(command)

    printed = subprocess.check_output([Path(sys.executable).with_name(program), *arguments], text=True)

    assert Path(printed.strip()) == ROOT / "states"


def test_the_files_in_order_deploy_a_new_machine_beside_a_users_own_and_log_no_secret(minion, site):
    maas = site({})
    power = {"power_type": "ipmi", "power_address": "192.0.2.11", "power_user": "a", "power_password": POWER_PASSWORD}
    kvm01 = {"pxe_interface_mac": "52:54:00:00:00:01", "power_parameters": power, "disk_layout": {"type": "lvm"}}
    minion.pillar["maas"]["region"] |= {"zones": ["hall"], "machines": {"kvm01": kvm01}}
    log = minion.folder / "debug.log"
    # The other tests have the default setting of module.run.
    minion.config |= {"use_superseded": ["module.run"], "log_file": str(log), "log_level_logfile": "debug"}
    minion.write("states/mine.sls", *examples(PAGE, "jinja"))

    call = minion.call("state.apply", ",".join([*IN_ORDER, "mine", "maas.machines.status"]))

    assert call.exit_code == 0, call.returned
    ran = sorted(call.states, key=lambda name: call.states[name]["__run_num__"])
    assert ran == ["maas_login_admin", *IN_ORDER.values(), "my_wait", "check_machines_status"]
    assert call.states["maas_login_admin"]["changes"] == {}
    assert list(call.states["maas_region"]["changes"]) == ["zone hall"]
    assert list(call.states["maas_machines_storage"]["changes"]) == ["kvm01"]
    assert maas.machine("kvm01").status_name == "Deployed"
    # At this level Salt logs the pillar's own file; what follows is ours.
    ours = log.read_text().split("maas/region.sls", 1)[1] + str(call)
    assert POWER_PASSWORD not in ours
    assert maas.api_key.split(":")[-1] not in ours


def test_the_maasng_names_take_the_formulas_syntax_and_see_their_siblings(minion, site):
    site({"kvm01": "Ready"})
    minion.write("states/mine.sls", BY_HAND)

    call = minion.call("state.apply", "mine")

    assert call.exit_code == 0, call.returned
    changed = [list(call.states[name]["changes"]) for name in ("site", "layout", "sda")]
    assert changed == [["fabric site"], ["kvm01"], []]


def test_on_a_maas_host_the_login_saves_the_key_for_its_owner_and_keeps_it_after_a_failure(minion, tmp_path):
    minion.pillar = {"maas": {"region": {"admin": {"username": "o'neil $HOME"}}}}
    shown = minion.call("state.show_sls", "maas").returned["maas_login_admin"]["cmd"]
    login = {key: value for each in shown if isinstance(each, dict) for key, value in each.items()}
    script = f"{login['onlyif']} && {login['name']}".replace("/var/lib/maas", shlex.quote(str(tmp_path)))
    environment, saved = {"PATH": str(tmp_path), **login["env"][0]}, tmp_path / ".maas_credentials"

    for program, code in [('echo "$2"', 0), ("exit 3", 3)]:
        minion.write("maas-region", f"#!/bin/sh\n{program}\n").chmod(0o700)
        assert subprocess.run(["/bin/sh", "-c", script], env=environment, capture_output=True).returncode == code
        assert (saved.read_text(), saved.stat().st_mode & 0o777) == ("--username=o'neil $HOME\n", 0o600)
