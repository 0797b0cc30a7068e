"""The execution functions, against the simulator."""

import csv
import re

import pytest

from maasflow import api
from maasflow.model.errors import BadInput
from maasflow.model.result import MachineResult, Outcome, Result
from maasflow.saltext.modules import maas as salt_module
from maasflow.sls import Context, result_from_data, result_to_data
from maasflow.sls.arguments import parse_arguments, salt_options
from maasflow.sls.functions import FUNCTIONS
from tests.harness import PASSWORD, Lab, definition, held, mac
from tests.sites.region import ssh_key
from tests.sls.calls import call, context_of

NOTHING = {"success": [], "updated": [], "errors": {}}
SUBNET = {"cidr": "198.51.100.0/24", "fabric": "storage"}
NETWORKS = {"fabrics": {"storage": {}}, "subnets": {"san": SUBNET}}


def site(*statuses, **keys):
    machines = {f"kvm{n:02}": held(n, status) for n, status in enumerate(statuses, 1) if status}
    return Lab(keys.pop("definitions", len(statuses)), machines=machines, **keys)


def test_every_function_of_the_formula_is_here(shared):
    with (shared / "formula-functions.tsv").open() as table:
        names = {row["name"] for row in csv.DictReader(table, delimiter="\t") if row["name"].startswith("maas.")}

    assert set(FUNCTIONS) - names == {
        f"maas.{name}" for name in ("audit", "deploy", "inventory", "plan", "sync", "upgrade")
    }
    assert names <= set(FUNCTIONS)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_salt_has_each_function_under_its_own_name(name, monkeypatch):
    monkeypatch.setattr(salt_module, "run_function", lambda function, *_: function)
    for dunder in ("__salt__", "__opts__"):
        monkeypatch.setattr(salt_module, dunder, {}, raising=False)

    assert getattr(salt_module, name.removeprefix("maas."))() is FUNCTIONS[name]


def test_the_formulas_steps_take_machines_to_deployed():
    address = {"mac": mac(1), "ip": "192.0.2.50", "subnet": "192.0.2.0/24"}
    lab = site(None, "Ready", definitions={"kvm01": definition(1, interface=address), "kvm02": definition(2)})

    assert call(lab, "process_machines") == {**NOTHING, "success": ["kvm01"], "updated": ["kvm02"]}
    assert lab.status("kvm01") != "Ready"
    assert call(lab, "wait_for_machine_status") is True
    assert call(lab, "process_assign_machines_ip") == {**NOTHING, "success": ["kvm01"], "updated": ["kvm02"]}
    assert call(lab, "deploy_machines", "kvm01") == {**NOTHING, "success": ["kvm01"]}
    assert call(lab, "machines_status")["summary"] == {"Deploying": 1, "Ready": 1}
    assert call(lab, "deploy_machines", "kvm01,kvm02") == {**NOTHING, "success": ["kvm02"], "updated": ["kvm01"]}
    assert call(lab, "wait_for_machine_status", req_status="deployed") is True


def test_the_status_lists_machines_outside_the_pillar_and_needs_no_valid_one():
    lab = site("Ready", "Deployed", definitions={"kvm01": {"pxe_interface_mac": "no"}})

    row = {"hostname": "kvm02", "system_id": lab.sim.machine("kvm02").system_id, "status": "Deployed"}
    assert call(lab, "machines_status", "kvm02,absent") == {"machines": [row], "summary": {"Deployed": 1}}


def test_a_failed_machine_fails_the_network_step_and_is_passed_over_by_the_deploy_step():
    lab = site("Failed commissioning", "Deployed")

    network, deploy = call(lab, "process_assign_machines_ip"), call(lab, "deploy_machines")

    assert (network["result"], list(network["errors"]), network["updated"]) == (False, ["kvm01"], ["kvm02"])
    assert deploy == {**NOTHING, "updated": ["kvm01", "kvm02"], "comment": network["comment"]}
    assert "kvm01: left alone: it is Failed commissioning" in deploy["comment"]
    assert not lab.writes()


def test_a_machine_with_another_mac_is_an_error_and_the_others_are_created():
    lab = Lab(2, machines={"kvm01": held(9, "Ready")})

    answer = call(lab, "process_machines")

    assert (answer["result"], answer["retcode"], answer["success"]) == (False, 1, ["kvm02"])
    assert mac(9) in answer["errors"]["kvm01"]
    assert mac(9) in answer["comment"]
    assert not lab.writes("kvm01")


@pytest.mark.parametrize(
    ("section", "region", "name"),
    [
        ("fabrics", NETWORKS, "storage"),
        ("subnets", NETWORKS, "san"),
        ("tags", {"tags": ["gpu"]}, "gpu"),
        ("sshprefs", {"sshprefs": [ssh_key(1, "ops")]}, "ssh-ed2551"),
        ("devices", {"devices": {"pdu": {"mac": mac(99)}}}, "pdu"),
        ("dhcp_snippets", {"dhcp_snippets": {"lease": {"value": "max-lease-time 60;"}}}, "lease"),
        ("package_repositories", {"package_repositories": {"ours": {"url": "http://example.com/apt"}}}, "ours"),
        ("boot_sources", {"boot_sources": {"a": {"url": "http://u:pass@example.com/", "keyring_file": "/k"}}}, None),
    ],
)
def test_a_section_is_created_once_and_no_other_is(section, region, name):
    lab, name = Lab(0, {"zones": ["elsewhere"], **region}), name or "http://example.com"

    assert call(lab, f"process_{section}", test=True)["success"] == [name]
    assert not lab.sim.writes
    assert call(lab, f"process_{section}") == {**NOTHING, "success": [name]}
    written = len(lab.sim.writes)
    assert call(lab, f"process_{section}") == {**NOTHING, "updated": [name]}
    assert len(lab.sim.writes) == written
    assert [change["target"] for change in call(lab, "plan")["changes"]] == ["zone elsewhere"]


@pytest.mark.parametrize(
    ("section", "value", "name"), [("maas_config", {"maas_name": "lab"}, "maas_name"), ("domain", "lab", "lab")]
)
def test_a_setting_is_updated(section, value, name):
    lab = Lab(0, {section: value})

    assert call(lab, f"process_{section}") == {**NOTHING, "updated": [name]}
    assert lab.sim.writes
    assert not call(lab, "plan")["changes"]


def test_an_item_that_cannot_be_made_is_an_error_by_its_name(tmp_path):
    (tmp_path / "good").write_text("#!/bin/sh\ntrue\n")
    lab = Lab(0, {"commissioning_scripts": {name: str(tmp_path / name) for name in ("good", "absent")}})

    answer = call(lab, "process_commissioning_scripts")

    assert (answer["result"], answer["success"], list(answer["errors"])) == (False, ["good"], ["absent"])
    assert re.search(r"absent cannot\s+be\s+read", answer["comment"])


@pytest.mark.parametrize("test", [False, True])
def test_an_error_of_a_vlan_is_reported_under_its_fabric(test):
    lab = Lab(0, {"fabrics": {"storage": {"vlans": {"10": {"primary_rack": "absent"}}}}})

    answer = FUNCTIONS["maas.process_fabrics"](context_of(lab, test))

    assert list(answer["errors"]) == ["storage"]
    assert "no rack controller absent" in answer["errors"]["storage"]


def test_only_the_named_devices_are_made():
    lab = Lab(0, {"devices": {f"pdu{n}": {"mac": mac(n)} for n in (1, 2)}})

    assert 'no device "pdu3"' in call(lab, "process_devices", "pdu2,pdu3")["comment"]
    assert call(lab, "process_devices", "pdu2")["success"] == ["pdu2"]
    assert call(lab, "process_devices") == {**NOTHING, "success": ["pdu1"], "updated": ["pdu2"]}


def test_boot_resources_fail_only_if_the_pillar_has_any():
    lab = Lab(0, {"boot_resources": {"mine": {"title": "Mine", "content": "/srv/mine.tgz"}}})

    assert "uploads no images" in call(lab, "process_boot_resources")["comment"]
    assert call(Lab(0), "process_boot_resources") == NOTHING


@pytest.mark.parametrize("name", FUNCTIONS)
def test_no_function_writes_in_a_test_run(name):
    lab = site(None, "Ready", "Failed testing", region={**NETWORKS, "domain": "lab", "timeout": {"attempts": 2}})

    answer = FUNCTIONS[name](context_of(lab, test=True), test=False)

    assert "is not an argument" not in str(answer)
    assert not lab.sim.writes


def test_deploy_returns_the_document_and_on_request_the_whole_result():
    lab = Lab(2, hardware={"kvm02": {"deploy": ["fail"]}})

    answer = call(lab, "deploy", attempts=1, details=True)

    assert (answer["format"], answer["ok"], answer["result"], answer["retcode"]) == (1, False, False, 1)
    assert re.search(r"kvm02\s+1 of 1 attempt", answer["comment"])
    assert PASSWORD not in str(answer)
    result = result_from_data(answer)
    assert result.machines["kvm02"].timeline
    assert result.machines["kvm02"].failures[0].cause.title
    assert result_to_data(result).items() <= answer.items()
    assert call(lab, "deploy", machines="kvm01").keys().isdisjoint({"details", "result", "retcode", "comment"})


def test_a_deploy_that_never_began_gives_its_error_as_a_result():
    answer = call(Lab(1), "deploy", api_key="a:b:c", details=True)

    assert (answer["ok"], answer["retcode"], answer["machines"]) == (False, 1, {})
    assert result_from_data(answer) == Result(error=answer["error"])


@pytest.mark.parametrize("data", [None, "'maas.deploy' is not available.", {"ok": True}, {"details": {"machines": 1}}])
def test_other_data_is_no_result(data):
    with pytest.raises(BadInput, match="details=True"):
        result_from_data(data)


def test_half_a_surrogate_pair_can_be_carried():
    data = result_to_data(Result(machines={"a": MachineResult(Outcome.FAILED, reason="\ud800")}))

    assert result_from_data(data).machines["a"].reason == "\\ud800"


@pytest.mark.parametrize(
    ("function", "args", "kwargs", "message"),
    [
        ("wait_for_machine_status", (), {"atempts": 0}, 'Did you mean "attempts"?'),
        ("plan", (), {"zzz": 0}, "Choose from: machines, "),
        ("deploy", ("kvm01",), {}, "only named arguments"),
        ("deploy", (), {"test": "maybe"}, "test: write true or false"),
        ("process_subnets", ("san",), {}, "only named arguments"),
        ("deploy_machines", (" , ",), {}, "no name in it"),
        ("deploy_machines", ("kvm1",), {}, 'Did you mean "kvm01"?'),
        ("deploy_machines", ("kvm01",), {"machines": "kvm01"}, "Name the machines once"),
    ],
)
def test_a_wrong_call_fails_and_sends_nothing(function, args, kwargs, message):
    lab = site("Ready")

    answer = call(lab, function, *args, **kwargs)

    assert (answer["result"], answer["retcode"]) == (False, 1)
    assert message in answer["comment"]
    assert not lab.sim.writes


def test_a_call_beats_the_settings_and_salts_additions_are_dropped():
    settings = Context({}, {"url": "m", "api_key_file": "m", "ca_cert": "m", "insecure": True})
    kwargs = {"__pub_jid": "1", "url": "call", "profile": "call", "insecure": "false", "timeout": None, "attempts": 0}

    context, given = parse_arguments(settings, kwargs, salt_options(api.deploy))

    assert context.connection == {"url": "call", "profile": "call", "ca_cert": "m", "insecure": False}
    assert given == {"attempts": 0}


def test_a_fault_in_the_pillar_fails_with_its_key():
    lab = Lab(1, {"timeout": {"attempts": -1}})

    assert "maas:region:timeout:attempts" in call(lab, "wait_for_machine_status")["comment"]
    assert [error["key"] for error in call(lab, "deploy")["errors"]] == ["maas:region:timeout:attempts"]


def test_with_no_machine_to_wait_for_the_wait_returns_true():
    assert call(Lab(0), "wait_for_machine_status") is True


def test_an_ignored_machine_is_left_alone():
    lab = site("Failed testing", "Failed testing")

    assert call(lab, "wait_for_machine_status", ignore_machines=["kvm02"], req_status="ready") is True
    assert [lab.status(name) for name in lab.definitions] == ["Ready", "Failed testing"]


@pytest.mark.parametrize("function", ["deploy_machines", "deploy"])
def test_machines_left_empty_by_a_template_does_not_deploy_the_whole_pillar(function):
    lab = Lab(2, machines={"kvm01": held(1, "Ready"), "kvm02": held(2, "Ready")})

    answer = call(lab, function, machines=None)

    assert ("has no name in it" in answer["comment"], lab.writes()) == (True, [])


def test_a_test_run_foretells_the_error_of_assign_ip():
    lab = Lab(machines={"kvm01": held(1, "Failed commissioning")})

    foretold = call(lab, "process_assign_machines_ip", test=True)

    assert list(foretold["errors"]) == list(call(lab, "process_assign_machines_ip")["errors"]) == ["kvm01"]


def test_a_test_run_foretells_no_error_that_deploy_machines_lacks():
    lab = Lab(machines={"kvm01": held(1, "Allocated")})

    foretold = call(lab, "deploy_machines", test=True)

    assert foretold["errors"] == call(lab, "deploy_machines")["errors"]


def test_deploy_machines_reshapes_an_older_claim_and_deploys_it():
    definitions = {"kvm01": definition(1, disk_layout={"type": "lvm"})}
    lab = Lab(definitions, machines={"kvm01": held(1, "Allocated", agent_name="maasflow")})
    lab.sim.machine("kvm01").power_state = "on"  # so that the release takes a moment

    answer = call(lab, "deploy_machines")

    assert (answer["errors"], lab.writes()) == ({}, ["release", "set_storage_layout", "allocate", "deploy"])
