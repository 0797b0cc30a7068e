"""Real salt-call and `maasflow apply` take the same files, each to its own simulator, and must agree."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import maasflow
from maasflow.cli.program import run
from maasflow.pillar.files import sls_name
from maasflow.sim import Simulator
from tests.conftest import ROOT
from tests.harness import rack

STEPS = ("wait_for_ready", "wait_for_ready_or_deployed", "assign_ip", "storage", "deploy", "wait_for_deployed")
OPERATORS_ORDER = [
    *("maas.login", "maas", "maas.region", "maas.machines"),
    *(f"maas.machines.{step}" for step in (*STEPS, "status")),
]
FAULTS = {
    "*": {"disks": {"sda": "500G", "sdb": "500G"}},
    "kvm02": {"commission": ["fail", "ok"]},
    "kvm03": {"test": ["fail"]},
    "kvm04": {"encrypted_disks": True},
}
OWN = """
{%- from "maas/map.jinja" import region with context %}
include:
  - .later

hopeless:
  module.run:
    - name: maas.wait_for_machine_status
    - kwargs: {machines: [kvm02], timeout: {{ region.timeout.ready }}, attempts: 0}
    - require:
      - sls: maas.machines
    - require_in:
      - module: held_up

{% for name in region.machines if name == "kvm01" %}
{{ name }}:
  maas.deployed:
    - order: -1
{% endfor %}

two_functions:
  module.run:
    - maas.machines_status: [kvm02]
    - maas.wait_for_machine_status:
      - machines: [kvm02]
      - attempts: 0
"""
LATER = """
include:
  - maas.machines

at_the_end:
  module.run:
    - name: maas.machines_status
    - args: [kvm01]
    - order: last

held_up:
  module.run:
    - maas.deploy_machines: []

held_up_in_turn:
  maas.deployed:
    - require:
      - held_up
"""


@pytest.fixture
def both(minion, capsys):
    """Applies SLS names both ways at once, and gives what each did."""
    machines = rack(4, skip_bmc_config=True)  # else each BMC gets a random password
    machines["kvm01"]["interface"] = {"mac": "52:54:00:00:00:01", "ip": "192.0.2.21", "subnet": "192.0.2.0/24"}
    machines["kvm04"]["disk_layout"] = {"type": "lvm", "root_device": "sdb", "bootable_device": "sdb"}
    region = {
        "enabled": True,
        "timeout": {"poll": 0.1, "attempts": 2, "ready": 120, "deployed": 120},
        "subnets": {"storage": {"cidr": "198.51.100.0/24", "gateway_ip": "198.51.100.1"}},
        "maas_config": {"ntp_servers": "192.0.2.2"},
        "machines": machines,
    }
    scenario = {"seconds": dict.fromkeys(("commission", "test", "deploy", "release"), 0.1), "hardware": FAULTS}
    salts, ours = Simulator(scenario), Simulator(scenario)
    pillar = minion.write("for-apply.json", json.dumps({"maas": {"region": region}}))
    key = minion.write("key", ours.api_key)
    minion.write("states/site/init.sls", OWN)
    minion.write("states/site/later.sls", LATER)

    def apply(names, test=False):
        with salts.serve() as salts_server, ours.serve() as our_server, ThreadPoolExecutor() as pool:
            minion.pillar = {
                "maas": {"region": region},
                "maasflow": {"url": salts_server.url, "api_key": salts.api_key},
            }
            calling = pool.submit(minion.call, "state.apply", ",".join(names), f"test={test}")
            options = {"--pillar": pillar, "--states": minion.folder / "states", "--api-key-file": key}
            given = [f"{option}={value}" for option, value in options.items()] + ["--test"] * test
            code = run(["apply", *names, *given, "--url", our_server.url, "--json"])
            call = calling.result()
        by_salt = [
            _told(state["__id__"], state["__sls__"], state)
            for state in sorted(call.states.values(), key=lambda state: state["__run_num__"])
        ]
        by_us = [_told(state["id"], state["sls"], state) for state in json.loads(capsys.readouterr().out)["states"]]
        return _ended(by_salt, call.exit_code, salts), _ended(by_us, code, ours)

    return apply


def _told(state_id, sls, state):
    """Without what must differ: the login's words, times, and a slip in Salt's plural."""
    comment = "" if state_id == "maas_login_admin" else re.sub(r" in [\d.ms]+s\b", "", state["comment"])
    comment = comment.replace("FunctionTrue", "Functions")
    return state_id, sls, state["result"], comment, sorted(state["changes"])


def _ended(states, exit_code, simulator):
    connection = {"url": "http://127.0.0.1:5240/MAAS", "api_key": simulator.api_key, "adapter": simulator.adapter()}
    writes = {}
    for write in simulator.writes:
        writes.setdefault(write.hostname, []).append((write.method, write.op))
    return {
        "states": states,
        "failed": exit_code != 0,
        "statuses": {machine.hostname: machine.status_name for machine in simulator.machines()},
        "held": maasflow.export(secrets=True, **connection).data,
        "writes": writes,
    }


def test_every_file_gives_the_same_order_results_and_maas(both):
    files = {sls_name(path.relative_to(ROOT / "states").as_posix()) for path in (ROOT / "states").rglob("*.sls")}
    assert files - {"maas.orchestrate"} == set(OPERATORS_ORDER)

    salt, ours = both(OPERATORS_ORDER)

    assert ours == salt
    assert not ours["failed"]
    assert list(ours["statuses"].values()) == ["Deployed"] * 4
    assert ("POST", "override_failed_testing") in ours["writes"]["kvm03"]
    assert ("POST", "set_storage_layout") in ours["writes"]["kvm04"]


def test_a_users_files_fail_in_the_same_order_and_the_same_way(both):
    salt, ours = both(["site"])

    assert ours == salt
    failing = ["hopeless", "held_up", "held_up_in_turn", "two_functions"]
    assert [state[0] for state in ours["states"] if not state[2]] == failing
    assert ours["statuses"]["kvm01"] == "Deployed"


def test_a_test_run_foresees_the_same_and_writes_nothing(both):
    salt, ours = both([*OPERATORS_ORDER, "site"], test=True)

    assert ours == salt
    assert None in [state[2] for state in ours["states"]]
    assert ours["writes"] == {}
