"""Hooks that are shell commands."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import maasflow
from maasflow.engine.hooks import HookProcesses
from maasflow.report.json_output import result_document
from tests.harness import PASSWORD, Lab, held_rack, interrupt, outcomes


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False).stdout
    return bool(state.strip()) and not state.strip().startswith("Z")


def ends(pid):
    return any(not is_running(pid) or time.sleep(0.05) for _ in range(200))


def test_a_command_gets_the_machine_and_not_the_key(tmp_path, monkeypatch):
    lab = Lab()
    for name in ("MAAS_API_KEY", "SAME_KEY"):
        monkeypatch.setenv(name, lab.sim.api_key)

    assert lab.deploy(verify=f"env > {tmp_path}/env").ok

    lines = (tmp_path / "env").read_text().splitlines()
    address = lab.sim.call("admin", "GET", "machines/")[1][0]["ip_addresses"][0]
    assert {"MAASFLOW_HOSTNAME=kvm01", "MAASFLOW_FQDN=kvm01.maas", f"MAASFLOW_IP={address}"} <= set(lines)
    assert [line for line in lines if lab.sim.api_key in line] == []


def test_verify_is_tried_until_it_passes_and_only_for_a_new_deployment(tmp_path):
    lab, command = Lab(), f"echo try >> {tmp_path}/tries; test $(wc -l < {tmp_path}/tries) = 3"

    assert (lab.deploy(verify=command).ok, lab.deploy(verify=command).ok) == (True, True)
    assert (tmp_path / "tries").read_text().count("try") == 3
    assert list(lab.sim.machine("kvm01").annotations) == ["maasflow.user-data"]


def test_the_last_lines_are_reported_as_text_and_without_secrets():
    result = Lab().deploy(verify=f"seq 100; printf '\\377 {PASSWORD}\\n' >&2; exit 3", hook_timeout=5)

    [hook] = result_document(result)["machines"]["kvm01"]["hooks"]
    assert (hook["passed"], hook["error"], hook["output"].split("\n")[-2]) == (False, "exit code 3", "100")
    assert PASSWORD not in repr(result)
    assert maasflow.api.report().machines["kvm01"].hooks == result.machines["kvm01"].hooks


def test_on_failure_gets_the_cause_once_and_its_own_failure_is_a_warning(tmp_path):
    lab = Lab(2, hardware={"kvm01": {"deploy": "mirror"}})

    result = lab.deploy(attempts=0, on_failure=f'echo "$MAASFLOW_HOSTNAME $MAASFLOW_CAUSE" >> {tmp_path}/log; false')

    assert (outcomes(result), (tmp_path / "log").read_text()) == (
        {"kvm01": "failed", "kvm02": "reached"},
        "kvm01 mirror\n",
    )
    assert any("on-failure hook failed" in getattr(event, "text", "") for event in lab.events)


def test_on_failure_runs_when_maas_is_lost():
    lab, calls = Lab(), []
    lab.after(200, lambda: lab.sim.set_api(outages=[{"start": 0, "end": 99999, "fault": "reset"}]))

    lab.deploy(timeout=600, on_failure=calls.append)

    assert ["MAAS did not answer" in call.reason for call in calls] == [True]


@pytest.mark.parametrize("trouble", ["hangs", "Ctrl-C"])
def test_a_run_that_has_lost_maas_ends_with_its_result_whatever_on_failure_does(trouble):
    lab, calls = Lab(3), []
    lab.after(200, lambda: lab.sim.set_api(outages=[{"start": 0, "end": 99999, "fault": "reset"}]))

    def on_failure(call):
        calls.append(call.hostname)
        lab.clock.sleep(61) if trouble == "hangs" else interrupt()

    result = lab.deploy(timeout=600, on_failure=on_failure, hook_timeout=60)

    assert (calls, set(outcomes(result).values())) == (["kvm01"], {"timed_out"})


def test_a_command_that_hangs_is_ended_with_its_children(tmp_path):
    code, _ = HookProcesses().run(
        f"(trap '' TERM; exec sleep 600) & echo $! > {tmp_path}/pid; wait", dict(os.environ), 1
    )

    assert (code, ends(int((tmp_path / "pid").read_text()))) == (None, True)


@pytest.mark.parametrize("value", ["", "  ", ["true"], True])
def test_a_hook_that_is_no_command_is_refused(value):
    with pytest.raises(maasflow.BadInput, match="verify: give a shell command"):
        Lab().deploy(verify=value)


def test_ctrl_c_ends_a_hooks_process_group(tmp_path):
    lab, pid = Lab(machines=held_rack(1, "Deployed")), tmp_path / "pid"
    (tmp_path / "pillar.json").write_text(json.dumps(lab.pillar))
    drain = f"sleep 600 & echo $! > {pid}.new; mv {pid}.new {pid}; wait"
    with lab.sim.serve() as server:
        command = [sys.executable, "-m", "maasflow", "upgrade", "--all", "--yes", "--drain", drain, "--url", server.url]
        environment = os.environ | {
            "MAAS_API_KEY": lab.sim.api_key,
            "PYTHONPATH": str(Path(maasflow.__file__).parents[1]),
        }
        with subprocess.Popen([*command, "--pillar", "pillar.json"], cwd=tmp_path, env=environment) as run:
            while not pid.exists() and run.poll() is None:
                time.sleep(0.05)
            run.send_signal(signal.SIGINT)

    assert (run.returncode, ends(int(pid.read_text())), lab.writes()) == (130, True, ["set_workload_annotations"])


def test_what_a_hook_has_started_gets_time_to_clean_up(tmp_path):
    inner = f"trap 'sleep 0.3; touch {tmp_path}/clean; exit' TERM; sleep 60 & wait"

    code, _ = HookProcesses().run(f'sh -c "{inner}"; true', dict(os.environ), 1.0)

    assert (code, (tmp_path / "clean").exists()) == (None, True)


def test_old_output_of_a_hook_does_not_stay_on_the_disk():
    shrinks = 'until [ "$(stat -L -c %s /dev/fd/2)" -lt 100000 ]; do sleep 0.05; done'

    code, output = HookProcesses().run(f"seq 500000; {shrinks}; echo end", dict(os.environ), 60.0)

    assert (code, output.split()[-2:]) == (0, ["500000", "end"])


def test_a_command_whose_exit_code_cannot_be_learnt_has_not_passed():
    lab, before = Lab(machines=held_rack(1, "Deployed")), signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        result = lab.run(maasflow.upgrade, all=True, drain="exit 1")
    finally:
        signal.signal(signal.SIGCHLD, before)

    assert (outcomes(result), "release" in lab.writes()) == ({"kvm01": "failed"}, False)
    assert "SIGCHLD" in result.machines["kvm01"].reason


def test_a_resumed_run_verifies_a_machine_that_it_deploys_again():
    lab, verified = Lab(2), []
    lab.once(lambda request: (request.op, request.hostname) == ("deploy", "kvm02"), interrupt)
    with pytest.raises(maasflow.Interrupted):
        lab.deploy(verify=lambda call: verified.append(call.hostname), max_in_flight=1)
    lab.person("admin", "release", "kvm01")
    lab.clock.sleep(100)

    assert lab.deploy(verify=lambda call: verified.append(call.hostname)).ok
    assert verified.count("kvm01") == lab.writes("kvm01").count("deploy") == 2


def test_a_verify_does_not_count_for_a_deployment_that_began_while_it_ran():
    lab, verified = Lab(machines=held_rack(1, "Ready")), []

    def verify(call):
        verified.append(lab.sim.box("kvm01").deployments)
        if len(verified) == 1:  # as maasflow on another host would
            lab.person("admin", "release", "kvm01")
            lab.clock.sleep(100)
            lab.person("admin", "allocate", "kvm01", agent_name="maasflow")
            lab.person("admin", "deploy", "kvm01", distro_series="jammy")

    assert (lab.deploy(verify=verify).ok, verified) == (True, [1, 2])


def test_on_failure_gives_a_machine_that_timed_out_no_more_time():
    late = {"deploy": ["mirror", "ok"], "seconds": {"deploy": 1500}}
    lab = Lab(3, machines=held_rack(3, "Ready"), hardware={"kvm01": late})

    result = lab.deploy(timeout=900, max_in_flight=1, on_failure=lambda call: None)

    assert (outcomes(result)["kvm01"], lab.writes("kvm01")) == ("timed_out", ["allocate", "deploy"])
