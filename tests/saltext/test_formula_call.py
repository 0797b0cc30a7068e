"""The call that the formula's users have in their SLS files, under the real salt-call."""

import re

import pytest

SLS = """\
{%- from "maas/map.jinja" import region with context %}

wait_for_two_machines:
  module.run:
    - name: maas.wait_for_machine_status
    - kwargs:
        machines: [kvm01, kvm02]      # default: every machine in the pillar
        ignore_machines: [kvm03]
        req_status: "Ready|Deployed"  # any letter case; default Ready
        timeout: {{ region.timeout.ready }}
        attempts: {{ region.timeout.attempts }}
        poll_time: 30
    - require:
      - cmd: maas_login_admin
"""


def apply(minion):
    minion.write("states/mine.sls", SLS)
    return minion.call("state.apply", "maas.login,mine")


@pytest.mark.parametrize("superseded", [[], ["module.run"]])
def test_it_runs_beside_the_users_own_login(minion, site, superseded):
    site({"kvm01": "Failed testing", "kvm02": "Deployed"}, attempts=1)
    minion.config["use_superseded"] = superseded
    minion.write(
        "states/mine.sls", SLS + "maas_login_admin:\n  cmd.run:\n    - name: echo mine\n    - shell: /bin/sh\n"
    )

    call = minion.call("state.apply", "mine")

    assert call.exit_code == 0, call
    assert call.states["maas_login_admin"]["changes"]["stdout"] == "mine"
    assert call.states["wait_for_two_machines"]["changes"] == {"ret": True}


def test_it_recovers_machines(minion, site):
    maas = site({"kvm01": "Failed testing", "kvm02": "Deployed", "kvm03": "Failed testing"}, attempts=1)

    call = apply(minion)

    assert call.exit_code == 0, call
    assert call.states["wait_for_two_machines"]["changes"] == {"ret": True}
    assert [maas.machine(name).status_name for name in ("kvm01", "kvm03")] == ["Ready", "Failed testing"]


def test_it_fails_with_the_cause_in_the_comment_when_the_budget_is_spent(minion, site):
    site({"kvm01": "Ready", "kvm02": "Failed commissioning"}, {"kvm02": {"commission": ["fail"]}}, attempts=1)

    call = apply(minion)

    state = call.states["wait_for_two_machines"]
    assert call.exit_code != 0
    assert state["result"] is False
    assert re.search(r"kvm02\s+1 of 1 attempt", state["comment"])
