"""The files in states/, under the real salt-call."""

import re

import pytest

from tests.saltext.conftest import POWER_PASSWORD

WAITS = ("wait_for_ready", "wait_for_ready_or_deployed", "wait_for_deployed")


def test_wait_for_ready_recovers_machines_and_logs_no_secret(minion, site):
    maas = site({"kvm01": "Failed commissioning", "kvm02": "Failed testing"}, attempts=1)

    call = minion.call("--log-level=info", "state.apply", "maas.machines.wait_for_ready")

    assert call.exit_code == 0, call
    assert [maas.machine(name).status_name for name in ("kvm01", "kvm02")] == ["Ready", "Ready"]
    assert re.search(r"WARNING.* kvm01: Failed commissioning -> recreate", call.log)
    assert re.search(r"WARNING.* Recoveries.*\n.*kvm01: recreate\n.*kvm02: override-testing", call.log)
    assert re.search(r"INFO.* kvm01: Ready", call.log)
    assert POWER_PASSWORD not in str(call)
    assert maas.api_key.split(":")[-1] not in str(call)


def test_wait_for_deployed_fails_with_the_cause_when_the_budget_is_spent(minion, site):
    maas = site(dict.fromkeys(("kvm01", "kvm02"), "Failed deployment"), {"kvm02": {"deploy": ["fail"]}}, attempts=1)

    call = minion.call("state.apply", "maas.machines.wait_for_deployed")

    state = call.states["wait_for_machines_deployed"]
    assert call.exit_code != 0
    assert state["result"] is False
    assert re.search(r"1 machine failed \(Failed deployment\):\s+kvm02\s+1 of 1 attempt", state["comment"])
    assert [maas.machine(name).status_name for name in ("kvm01", "kvm02")] == ["Deployed", "Failed deployment"]


def test_wait_for_ready_or_deployed_takes_either_and_by_default_only_watches(minion, site):
    maas = site({"kvm01": "Ready", "kvm02": "Deployed", "kvm03": "Failed commissioning"})

    call = minion.call("state.apply", "maas.machines.wait_for_ready_or_deployed")

    comment = call.states["wait_for_machines_ready_or_deployed"]["comment"]
    assert "2 of 3 machines reached" in comment
    assert re.search(r"\(Failed commissioning\):\s+kvm03", comment)
    assert not maas.writes


@pytest.mark.parametrize(
    ("pillar", "ready", "deployed", "attempts"),
    [
        ({}, 1200, 7200, 0),
        ({"maas": {"region": {"timeout": {"ready": "20m", "deployed": None, "attempts": "2"}}}}, "20m", 7200, "2"),
    ],
)
def test_the_waits_take_their_limits_from_the_pillar_else_the_defaults(minion, pillar, ready, deployed, attempts):
    minion.pillar = pillar

    shown = minion.call("state.show_sls", ",".join(f"maas.machines.{wait}" for wait in WAITS)).returned

    del shown["maas_login_admin"]
    assert {name: state["module"][0]["maas.wait_for_machine_status"] for name, state in shown.items()} == {
        f"wait_for_machines_{name}": [{"req_status": status}, {"timeout": timeout}, {"attempts": attempts}]
        for name, status, timeout in [
            ("ready", "Ready", ready),
            ("ready_or_deployed", "Ready|Deployed", ready),
            ("deployed", "Deployed", deployed),
        ]
    }


def test_test_mode_sends_no_write_even_from_a_template(minion, site):
    maas = site({"kvm01": "Failed commissioning"}, attempts=1)
    minion.write(
        "states/eager.sls",
        "{% set answer = salt['maas.wait_for_machine_status']() %}\n"
        "include: [maas.machines.wait_for_ready]\n"
        "answer: {test.nop: [name: {{ answer.comment | tojson }}]}\n",
    )

    states = minion.call("state.apply", "eager", "test=True").states

    assert "1 machine failed (Failed commissioning)" in states["answer"]["name"]
    assert states["wait_for_machines_ready"]["result"] is None
    assert not maas.writes
