"""A success needs proof, and everything is checked before the first destructive step."""

import pytest

import maasflow
from maasflow.sim.status import Status
from tests.engine.test_old_reads import pausing
from tests.engine.test_release import reimage, release
from tests.engine.test_release_races import interrupted
from tests.harness import Lab, bmc, definition, held, held_rack, outcomes

TWO_DISKS = {"*": {"disks": {"sda": "500G", "sdb": "500G"}}}


@pytest.mark.parametrize(("user", "agent"), [("bob", ""), ("admin", "juju"), ("admin", "")])
def test_a_machine_that_another_deploys_first_is_not_reached_and_is_no_canary(user, agent):
    lab = Lab(2, machines=held_rack(2, "Ready"), users={"bob": {"admin": False}})

    def take():
        lab.person(user, "allocate", "kvm01", agent_name=agent)
        lab.person(user, "deploy", "kvm01", distro_series="jammy", agent_name=agent)

    lab.once(lambda request: request.op == "allocate", take)

    assert outcomes(lab.deploy(canary=1))["kvm01"] == "blocked"
    assert lab.wait("Deployed", machines="kvm01").ok
    assert lab.deploy(machines="kvm01").ok  # it was Deployed when this run began


def test_a_machine_that_an_administrator_deploys_on_our_claim_is_not_reached():
    lab = Lab(machines=held_rack(1, "Ready"), users={"bob": {"admin": True}})
    lab.sim.set_api(script=[{"op": "allocate", "fault": "lost"}])
    lab.once(lambda _: "allocate" in lab.writes(), lambda: lab.person("bob", "deploy", "kvm01", distro_series="jammy"))

    assert lab.deploy().machines["kvm01"].reason == "Deployed by somebody else during the run"


def test_a_machine_that_an_administrator_deploys_on_an_earlier_claim_of_ours_is_not_reached():
    lab = Lab(machines=held_rack(1, "Ready"), users={"bob": {"admin": True}})
    lab.person("admin", "allocate", "kvm01", agent_name="maasflow")

    def deploy():
        lab.person("bob", "deploy", "kvm01", distro_series="jammy")
        lab.clock.sleep(15)

    lab.once(lambda request: "agent_name" in request.params, deploy)

    assert lab.deploy().machines["kvm01"].reason == "Deployed by somebody else during the run"


@pytest.mark.parametrize("command", [reimage, lambda lab, **keys: lab.run(maasflow.upgrade, all=True, **keys)])
def test_a_resumed_run_that_may_no_longer_release_a_machine_has_not_reimaged_it(command):
    lab = Lab(machines=held_rack(1, "Deployed"))
    interrupted(lab, command, lambda request: request.op == "release")
    lab.person("admin", "lock", "kvm01")

    assert (outcomes(command(lab))["kvm01"], lab.writes().count("release")) == ("blocked", 0)


def test_a_recreated_machine_gets_its_tags_back_although_its_erasure_is_refused():
    site = {"version": "3.7", "config": {"enable_disk_erasing_on_release": True}}
    lab = Lab(machines={"kvm01": held(1, "Failed commissioning", tags=["gpu"])}, **site)
    lab.once(lambda request: request.is_write and "delete" in lab.writes(), lambda: lab.sim.set_api(latency=3000))
    lab.once(lambda _: "create" in lab.writes(), lambda: lab.sim.set_api(latency=0))

    result = reimage(lab, erase=True)

    assert (outcomes(result), "delete" in lab.writes()) == ({"kvm01": "blocked"}, True)
    assert "gpu" in lab.sim.machine("kvm01").tags


def unseen_release(lab, then):
    """The reply to the first release is lost, and `then` happens to the freed machine before it is read again."""
    lab.sim.set_api(script=[{"op": "release", "fault": "lost"}])
    lab.once(lambda _: "release" in lab.writes(), lambda: (lab.clock.sleep(900), then()))


def test_a_server_that_we_took_down_unseen_keeps_its_slot():
    lab = Lab(2, machines=held_rack(2, "Deployed"))
    unseen_release(lab, lambda: lab.person("admin", "rescue_mode", "kvm01"))

    result = reimage(lab, machines=["kvm01", "kvm02"], max_in_flight=1)

    assert (outcomes(result), lab.writes("kvm02")) == ({"kvm01": "blocked", "kvm02": "skipped"}, [])


def test_a_machine_that_maas_sets_aside_after_an_unseen_erasure_is_not_erased_again():
    lab = Lab(machines=held_rack(1, "Deployed"))
    unseen_release(lab, lambda: lab.sim.site.move(lab.sim.machine("kvm01"), Status.BROKEN))

    assert (outcomes(release(lab, erase=True)), lab.writes()) == ({"kvm01": "blocked"}, ["release"])


def test_a_deployment_to_memory_that_replaces_ours_between_two_polls_is_not_reached():
    lab = Lab(machines=held_rack(1, "Ready"), hardware={"*": {"deploy": ["stay-allocated", "ok"]}})
    lab.once(
        lambda _: "deploy" in lab.writes() and lab.status("kvm01") == "Allocated",
        lambda: lab.person("admin", "deploy", "kvm01", distro_series="jammy", ephemeral_deploy=True),
    )

    assert lab.deploy().machines["kvm01"].reason == "Deployed to memory, which we did not ask for"


def test_another_image_that_replaces_ours_between_two_polls_is_not_reached():
    lab = Lab(
        {"kvm01": definition(1, distro_series="jammy")},
        machines=held_rack(1, "Ready"),
        hardware={"*": {"deploy": ["stay-allocated", "ok"]}},
    )
    lab.once(
        lambda _: "deploy" in lab.writes() and lab.status("kvm01") == "Allocated",
        lambda: lab.person("admin", "deploy", "kvm01", distro_series="noble"),
    )

    assert lab.deploy().machines["kvm01"].reason == "Deployed with another image than the pillar's"


def test_a_reimage_resumed_with_a_corrected_layout_is_no_success_with_the_old_one():
    lab = Lab({"kvm01": definition(1, disk_layout={"type": "flat"})}, machines=held_rack(1, "Deployed"))
    interrupted(lab, reimage, lambda _: "deploy" in lab.writes())
    lab.definitions["kvm01"]["disk_layout"] = {"type": "lvm"}

    assert reimage(lab).machines["kvm01"].reason == "Deployed with another storage than the pillar's"


def test_a_resumed_erasure_does_not_cover_a_later_deployment():
    lab = Lab(machines=held_rack(1, "Deployed"), seconds={"erase": 600, "deploy": 600, "release": 20})
    interrupted(lab, release, lambda _: lab.clock.now() > lab.began + 60, erase=True)
    for op in (None, "deploy", "release"):
        if op:
            lab.person("admin", op, "kvm01")
        lab.clock.sleep(700)

    result = release(lab, erase=True)

    assert not result.ok or lab.sim.box("kvm01").erasures == 2


def test_a_reimage_names_every_objection_and_releases_nothing():
    typos = {"zone": "esat", "pool": "defualt", "domain": "mass", "distro_series": "nobel"}
    wrong = definition(1, disk_layout={"type": "flat", "bootable_device": "nvme9n1"}, **typos)
    lab = Lab({"kvm01": wrong}, machines=held_rack(1, "Deployed"))

    [remark] = maasflow.plan(pillar=lab.pillar, reimage=True, machines="kvm01", **lab.connection).remarks
    reason = reimage(lab).machines["kvm01"].reason

    assert (lab.writes(), remark.text) == ([], reason)
    assert [word for word in (*typos.values(), "nvme9n1") if word not in reason] == []


def test_a_zone_that_the_pillar_declares_is_no_objection():
    lab = Lab({"kvm01": definition(1, zone="east")}, {"zones": ["east"]}, machines=held_rack(1, "Deployed"))

    assert (reimage(lab).ok, lab.sim.machine("kvm01").zone) == (True, "east")


@pytest.mark.parametrize("change", [{"tags": ["new"]}, {"description": "new"}])
def test_a_key_that_cannot_change_the_record_releases_nothing(change):
    machines = {name: machine | {"owner": "ops"} for name, machine in held_rack(1, "Deployed").items()}
    lab = Lab({"kvm01": definition(1, **change)}, machines=machines, users={"ops": {"admin": False}})

    assert (outcomes(reimage(lab, api_key=lab.sim.key_for("ops"))), lab.writes()) == ({"kvm01": "blocked"}, [])


@pytest.mark.parametrize("typo", [{"zone": "esat"}, {"architecture": "s390x/generic"}])
def test_a_resumed_recreate_checks_todays_pillar_before_it_deletes(typo):
    lab = Lab(machines=held_rack(1, "Failed commissioning"))
    interrupted(lab, Lab.deploy, lambda request: request.method == "DELETE")
    lab.definitions["kvm01"] |= typo

    assert (outcomes(lab.deploy()), lab.status("kvm01")) == ({"kvm01": "failed"}, "Failed commissioning")


def test_a_resumed_recipe_that_is_now_turned_off_only_takes_the_machine_out_of_broken():
    lab = Lab(hardware={"*": {"deploy": ["fail", "fail", "ok"]}}, region={"recovery": {"fio_when": "always"}})
    interrupted(lab, Lab.deploy, lambda _: lab.writes().count("mark_broken") == 2)
    lab.region["recovery"]["recipes"] = {"redeploy-after-fio": False}

    machine = lab.deploy(attempts=0).machines["kvm01"]

    assert (machine.reason, lab.status("kvm01"), "commission" in lab.writes()) == (None, "Deployed", False)


def test_a_record_with_a_bmc_password_that_the_pillar_does_not_mention_is_not_deleted():
    power = {"power_address": bmc(1), "power_user": "maas", "power_pass": "made-by-maas"}
    wanted = definition(1, power_parameters={"power_type": "ipmi", "power_address": bmc(1)})
    lab = Lab({"kvm01": wanted}, machines={"kvm01": held(1, "Failed commissioning", power_parameters=power)})

    assert lab.deploy().machines["kvm01"].recoveries == ["recommission"]


@pytest.mark.parametrize("version", ["3.4", "3.7"])
@pytest.mark.parametrize("agent", ["juju", ""])
@pytest.mark.parametrize("crash", [True, False])
def test_a_deployment_that_replaced_ours_during_a_crash_or_a_pause_is_not_reached(version, agent, crash):
    lab = Lab(version=version, machines=held_rack(1, "Deployed"))

    def replace_ours():
        for op in ("release", "allocate", "deploy"):
            lab.clock._now += 700  # no other thread runs meanwhile
            lab.person("admin", op, "kvm01", agent_name=agent, distro_series="jammy")
        lab.clock._now += 700

    if crash:
        interrupted(lab, reimage, lambda _: "deploy" in lab.writes())
        replace_ours()
        result = reimage(lab)
    else:
        result = reimage(lab, adapter=pausing(lab, lambda request: request.op == "deploy", replace_ours))

    assert outcomes(result) == {"kvm01": "blocked"}


@pytest.mark.parametrize("version", ["3.4", "3.7"])
def test_an_erasure_that_a_plain_release_got_ahead_of_is_sent_again(version):
    lab = Lab(version=version, machines=held_rack(1, "Deployed"))
    lab.once(lambda request: request.op == "release", lambda: lab.person("admin", "release", "kvm01"))

    assert (release(lab, erase=True).ok, lab.sim.box("kvm01").erasures) == (True, 1)


@pytest.mark.parametrize("command", [release, reimage])
def test_a_deployment_since_our_release_is_not_blamed_on_the_bmc(command):
    lab = Lab(version="3.4", machines=held_rack(1, "Deployed"))
    interrupted(lab, command, lambda _: "release" in lab.writes())
    lab.clock.sleep(700)
    lab.person("admin", "deploy", "kvm01", distro_series="jammy")
    lab.clock.sleep(700)

    assert (outcomes(command(lab)), lab.writes()) == ({"kvm01": "blocked"}, ["release", "deploy"])


def test_a_bmc_that_only_maas_knows_is_a_warning_and_no_error():
    lab = Lab({"kvm01": definition(1, power_parameters={"power_type": "ipmi", "power_user": "maas"})})

    checked = maasflow.check(lab.pillar)

    assert (checked.ok, "needs power_address" in str(checked.warnings[0])) == (True, True)
