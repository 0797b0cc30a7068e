"""Spares, `--until ready`, and canaries by name or by role."""

import pytest

import maasflow
from maasflow.api import advance
from maasflow.report.summary import verdict_words
from tests.harness import Lab, definition, held_rack, outcomes

LVM = {"type": "lvm"}


def test_a_spare_is_configured_and_never_deployed():
    lab = Lab({"kvm01": definition(1, goal="ready", disk_layout=LVM), "kvm02": definition(2)})
    planned = maasflow.plan(pillar=lab.pillar, **lab.connection)

    assert lab.deploy().ok
    assert [change.action for change in planned.changes if change.target == "kvm01"] == ["create", "storage"]
    assert (lab.status("kvm01"), lab.status("kvm02")) == ("Ready", "Deployed")
    assert "set_storage_layout" in lab.writes("kvm01")
    sent = len(lab.writes())
    assert lab.deploy().ok
    assert lab.wait("Deployed").ok
    assert advance("deploying", pillar=lab.pillar, **lab.connection).ok
    assert len(lab.writes()) == sent


def test_a_spare_is_not_counted_as_deployed():
    words = verdict_words(Lab({"kvm01": definition(1, goal="ready"), "kvm02": definition(2)}).deploy())

    assert words.startswith("1 of 1 machine reached Deployed in ")
    assert words.endswith("; 1 spare reached Ready.")


def test_a_spare_that_a_wait_recovers_stops_at_ready():
    lab = Lab({"kvm01": definition(1, goal="ready")}, machines=held_rack(1, "Failed commissioning"))

    assert (lab.wait("Deployed").ok, lab.status("kvm01")) == (True, "Ready")


def test_until_ready_leaves_only_the_deployment_for_the_next_run():
    lab = Lab({"kvm01": definition(1, disk_layout=LVM)})

    result = lab.deploy(until="ready")
    sent = len(lab.writes())

    assert (result.ok, result.goal, lab.status("kvm01")) == (True, "Ready", "Ready")
    assert (lab.deploy().ok, lab.writes()[sent:]) == (True, ["allocate", "deploy"])


def test_a_spare_does_not_pass_for_the_canary():
    lab = Lab(3, hardware={"kvm02": {"deploy": "fail"}})
    lab.definitions["kvm01"]["goal"] = "ready"

    assert list(outcomes(lab.deploy(canary=1, attempts=0)).values()) == ["reached", "failed", "skipped"]


def started(lab):
    """The machines in waves: those that were created before the first deployment ended, and the rest."""
    creates = [(write.hostname, write.at) for write in lab.sim.writes if write.action == "create"]
    return [name for name, at in creates if at < lab.began + 900]


def with_roles(**scenario):
    machines = {f"kvm0{n}": definition(n, role="ceph" if n > 3 else "web") for n in range(1, 7)}
    return Lab(machines, {"roles": {"web": {"description": "w"}, "ceph": {"description": "c"}}}, **scenario)


@pytest.mark.parametrize(
    ("canary", "first"), [("per-role", ["kvm01", "kvm04"]), ("kvm03,kvm05", ["kvm03", "kvm05"]), (["*6"], ["kvm06"])]
)
def test_the_chosen_canaries_go_first(canary, first):
    lab = with_roles()

    assert (lab.deploy(canary=canary).ok, started(lab)) == (True, first)


def test_a_roles_canary_is_its_first_machine_that_needs_work():
    lab = with_roles(machines=held_rack(1, "Deployed"))

    assert (lab.deploy(canary="per-role").ok, sorted(started(lab))) == (True, ["kvm02", "kvm04"])


@pytest.mark.parametrize("canary", ["per-role", "kvm04"])
def test_nothing_more_starts_once_one_of_them_has_failed(canary):
    lab = with_roles(hardware={"kvm04": {"deploy": "fail"}})

    assert list(outcomes(lab.deploy(canary=canary, attempts=0)).values()).count("skipped") >= 4


def test_a_canary_that_comes_after_another_role_does_not_hold_that_role_back():
    lab = with_roles()
    lab.region["roles"]["ceph"]["after"] = ["kvm01", "kvm02", "kvm03"]

    assert lab.deploy(canary="per-role").ok


def test_a_misspelt_canary_is_refused():
    lab = Lab(2, {"rollout": {"canary": ["kvm1"]}})

    assert 'Did you mean "kvm01"' in str(maasflow.check(lab.pillar).errors[0])
    with pytest.raises(maasflow.BadInput, match='Did you mean "per-role"'):
        Lab(2).deploy(canary="per-roles")
