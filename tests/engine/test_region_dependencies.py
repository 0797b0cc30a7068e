"""Where a machine and the region depend on each other."""

import pytest

import maasflow
from maasflow.api import report
from tests.harness import Lab, definition, held, interrupt, mac, outcomes

TOO_BIG = {"disk_layout": {"type": "flat", "root_size": "900T"}}
NO_SUCH_NIC = {"interfaces": {"b": {"mac": mac(9), "mode": "dhcp"}}}
SNIPPET = {"dhcp_snippets": {"a": {"value": "# a", "node": "kvm01"}}}


def plan(lab, **arguments):
    return maasflow.plan(pillar=lab.pillar, **lab.connection, **arguments)


@pytest.mark.parametrize("keys", [TOO_BIG, NO_SUCH_NIC, {"interfaces": {"a": {"mac": mac(1), "subnet": "nowhere"}}}])
def test_reimage_leaves_running_a_machine_that_could_not_hold_the_pillar(keys):
    lab = Lab({"kvm01": definition(1, **keys)}, machines={"kvm01": held(1, "Deployed")})

    assert plan(lab, machines="kvm01", reimage=True).changes == ()
    assert outcomes(lab.deploy(machines="kvm01", reimage=True)) == {"kvm01": "failed"}
    assert (lab.status("kvm01"), lab.writes()) == ("Deployed", [])


def test_reimage_may_use_a_subnet_that_the_same_run_makes():
    nic = {"a": {"mac": mac(1), "mode": "dhcp"}, "b": {"type": "vlan", "parent": "a", "vid": 7, "subnet": "lan"}}
    region = {"subnets": {"lan": {"cidr": "198.51.100.0/24", "fabric": "fabric-0", "vlan": 7}}}
    lab = Lab({"kvm01": definition(1, interfaces=nic)}, region, machines={"kvm01": held(1, "Deployed")})

    ahead = plan(lab, machines="kvm01", reimage=True)

    assert [change.action for change in ahead.changes[2:]] == ["release", "network", "allocate", "deploy"]
    assert lab.deploy(machines="kvm01", reimage=True).ok


def test_a_new_zone_does_not_hide_a_missing_nic_from_the_plan():
    lab = Lab({"kvm01": definition(1, **NO_SUCH_NIC)}, {"zones": ["east"]}, machines={"kvm01": held(1, "Ready")})

    assert [(remark.target, remark.kind) for remark in plan(lab).remarks] == [("kvm01", "failed")]


def test_the_journal_has_a_snippet_that_was_made_after_the_machines():
    lab = Lab(1, SNIPPET, machine_snippets=True)

    result = lab.deploy()

    assert report(url=lab.connection["url"]).region == result.region != ()


def test_an_interrupt_at_that_snippet_keeps_the_machines_outcomes():
    lab = Lab(1, SNIPPET, machine_snippets=True)
    lab.once(lambda request: request.path == "dhcp-snippets/" and lab.status("kvm01") == "Deployed", interrupt)

    with pytest.raises(maasflow.Interrupted) as stop:
        lab.deploy()

    assert outcomes(stop.value.result) == {"kvm01": "reached"}
    assert [change.target for change in lab.deploy().region] == ["DHCP snippet a"]


def test_a_snippet_for_a_machine_is_made_by_the_run_that_creates_it():
    lab = Lab(2, SNIPPET, machine_snippets=True)

    assert lab.deploy(machines="kvm02").ok
    assert plan(lab, machines="kvm02").changes == ()
    result = lab.deploy()

    assert (result.ok, [change.target for change in result.region]) == (True, ["DHCP snippet a"])
    assert plan(lab).changes == ()
