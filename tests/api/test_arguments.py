import subprocess
import sys

import pytest

import maasflow
from tests.harness import Lab, held, outcomes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"req_status": "Redy"}, '"Redy" is not a MAAS status. Did you mean "Ready"'),
        ({"req_status": ""}, "The statuses are: New,"),
        ({"attempts": -1}, 'attempts: "-1" is not a count'),
        ({"attempts": True}, 'attempts: "True" is not a count'),
        ({"timeout": "soon"}, 'timeout: "soon" is not a time'),
        ({"timeout": float("nan")}, "is not a time"),
        ({"poll_time": 0}, "poll: must be more than 0"),
        ({"machines": ["web*"]}, 'No machine in the pillar matches "web\\*"'),
        ({"machines": [""]}, "has no name in it"),
        ({"insecur": True}, 'Did you mean "insecure"'),
        ({"insecure": "false"}, "insecure: pass True or False"),
        ({"api_key": "only:two"}, "consumer"),
        ({"pillar": {"maas": {"region": {"timeout": {"attempts": -1}}}}}, "maas:region:timeout:attempts"),
    ],
)
def test_bad_input_is_refused_before_any_request(arguments, message):
    lab = Lab()

    with pytest.raises(maasflow.BadInput, match=message):
        lab.wait(**arguments)
    assert not lab.sim.log


@pytest.mark.parametrize(
    ("req_status", "pillar", "argument", "seconds"),
    [
        ("Ready", {"ready": 100, "deployed": 200}, None, 100),
        ("deployed", {"ready": 100, "deployed": 200}, None, 200),
        ("READY|deployed", {"ready": 100, "deployed": 200}, None, 100),
        ("Ready", {"ready": 100}, "5m", 300),
        ("Ready", {}, None, 7200),
    ],
)
def test_the_timeout_is_the_argument_else_the_pillars_else_the_default(req_status, pillar, argument, seconds):
    lab = Lab(region={"timeout": pillar}, machines={"kvm01": held(1, "New")})

    assert lab.wait(req_status, timeout=argument).seconds == pytest.approx(seconds, abs=1)


def test_names_may_be_globs_comma_separated_and_in_any_case():
    lab = Lab(12, machines={f"kvm{number:02}": held(number, "Ready") for number in range(1, 13)})

    result = lab.wait(machines=["KVM01,kvm02.maas", "kvm1?"], ignore_machines="kvm11, kvm99")

    assert outcomes(result) == dict.fromkeys(["kvm01", "kvm02", "kvm10", "kvm12"], "reached") | {"kvm11": "ignored"}
    assert 'No machine to ignore matches "kvm99"' in lab.events[0].text


def test_with_no_machine_to_wait_for_the_wait_succeeds():
    assert Lab({}).wait().ok


def test_a_failed_wait_raises_with_the_result():
    lab = Lab(machines={"kvm01": held(1, "Failed testing")})

    with pytest.raises(maasflow.WaitFailed, match="kvm01: failed: recovery is off") as caught:
        maasflow.wait_for_machine_status(pillar=lab.pillar, attempts=0, **lab.connection)
    assert caught.value.result.machines["kvm01"].status == "Failed testing"


def test_status_reads_and_does_not_write():
    lab = Lab(3, machines={"kvm01": held(1, "Ready"), "stray": held(2, "Deployed")})

    found = maasflow.status(pillar=lab.pillar, **lab.connection)

    assert {name: m and m.status_name for name, m in found.items()} == {"kvm01": "Ready", "kvm02": None, "kvm03": None}
    assert lab.writes() == []


def test_importing_the_package_starts_nothing_and_configures_no_logging():
    code = (
        "import logging, threading, maasflow; maasflow.deploy, maasflow.WaitFailed;"
        "print(threading.active_count(), logging.root.handlers, logging.getLogger('maasflow').level)"
    )

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1 [] 0\n"


def test_an_empty_list_of_machines_deploys_none():
    lab = Lab()

    with pytest.raises(maasflow.BadInput, match="has no name in it"):
        lab.deploy(machines=[])
    assert not lab.sim.log


@pytest.mark.parametrize(("timeout", "warned"), [(None, True), ("2h", False)])
def test_attempts_with_the_default_timeout_are_warned_of(timeout, warned):
    lab = Lab(region={"timeout": {}})

    lab.deploy(attempts=2, timeout=timeout)

    assert ("no recipe could fire" in str(lab.events[0])) is warned


@pytest.mark.parametrize("separator", [",", " ", ", "])
def test_past_runs_are_found_with_several_urls_in_the_environment(monkeypatch, separator):
    lab = Lab()
    monkeypatch.setenv("MAAS_API_URL", separator.join([lab.connection["url"], "http://127.0.0.1:5241/MAAS"]))
    lab.deploy(url=None)

    assert outcomes(maasflow.api.report()) == {"kvm01": "reached"}
    assert len(maasflow.history()) == 1
