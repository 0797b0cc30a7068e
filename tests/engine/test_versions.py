"""What real regions of MAAS 3.4 to 3.7 do with BMCs, erasures and their own records."""

import pytest

import maasflow
from maasflow.maas.features import features_of
from tests.harness import Lab, held, held_rack, outcomes

VERSIONS = ["3.4", "3.5", "3.6", "3.7"]
HOLDING = VERSIONS[1:]
TWO_DISKS = {"disks": {"sda": {"size": "500G", "secure_erase": True}, "sdb": "500G"}}


def release(lab, **arguments):
    return lab.run(maasflow.release, machines="kvm*", **arguments)


def reimage(lab, **arguments):
    return lab.deploy(reimage=True, machines="kvm*", **arguments)


def behind_a_proxy(lab):
    """Each reply that takes MAAS more than a minute is lost."""
    adapter = lab.sim.adapter()
    send = adapter.send
    adapter.send = lambda request, timeout, **rest: send(request, timeout=(10, 60))
    return {"adapter": adapter}


def test_the_version_is_read_once():
    lab = Lab(2, region={"zones": {"east": {}}})

    assert lab.deploy().ok
    assert [request.path for request in lab.sim.log].count("version/") == 1


def test_a_maas_that_names_no_version_is_taken_to_have_every_versions_faults():
    assert all(vars(features_of("")).values())
    assert features_of("3.10.0~beta1") == features_of("3.7.3")


@pytest.mark.parametrize("reply_is_lost", [False, True])
@pytest.mark.parametrize("command", [release, reimage])
@pytest.mark.parametrize("version", VERSIONS)
def test_a_release_that_a_dead_bmc_undoes_fails_and_the_old_system_still_runs(version, command, reply_is_lost):
    lab = Lab(version=version, machines=held_rack(1, "Deployed"), hardware={"*": {"release": ["bmc-dead"]}})

    machine = command(lab, **(behind_a_proxy(lab) if reply_is_lost else {})).machines["kvm01"]

    assert str(machine.outcome) == "failed"
    assert machine.cause.key in ("power", "bmc-unreachable")
    assert lab.sim.box("kvm01").os_running
    assert lab.writes() in (["release"], ["release", "release"])


@pytest.mark.parametrize("reply_is_lost", [False, True])
@pytest.mark.parametrize("routed", [False, True])
@pytest.mark.parametrize("version", VERSIONS)
def test_an_erasure_that_a_dead_bmc_never_starts_is_not_put_down_to_the_disks(version, routed, reply_is_lost):
    hardware = {"*": {"release": ["bmc-dead"], "routed_bmc": routed}}
    lab = Lab(version=version, machines=held_rack(1, "Deployed"), hardware=hardware)

    machine = release(lab, erase=True, **(behind_a_proxy(lab) if reply_is_lost else {})).machines["kvm01"]

    assert (str(machine.outcome), machine.status) == ("failed", "Failed disk erasing")
    assert machine.cause.key in ("power", "bmc-unreachable")
    assert "says: Deployed" not in machine.reason
    assert lab.sim.box("kvm01").os_running


@pytest.mark.parametrize("version", HOLDING)
def test_a_release_is_sent_once_more_after_a_power_fault(version):
    lab = Lab(version=version, machines=held_rack(1, "Deployed"), hardware={"*": {"release": ["bmc-dead", "ok"]}})

    assert reimage(lab).ok
    assert lab.writes() == ["release", "release", "allocate", "deploy"]


@pytest.mark.parametrize("version", HOLDING)
def test_a_recipe_does_not_go_on_while_its_unanswered_mark_waits_for_the_bmc(version):
    hardware = {"*": {"deploy": ["fail", "ok"], "release": ["bmc-dead", "ok"]}}
    lab = Lab(version=version, hardware=hardware)

    machine = lab.deploy(**behind_a_proxy(lab)).machines["kvm01"]

    assert (str(machine.outcome), machine.recoveries) == ("reached", ["redeploy"])
    again = ["release"] if version == "3.5" else ["mark_broken", "mark_fixed"]  # on 3.5 it has lost its owner
    assert lab.writes()[3:] == ["mark_broken", *again, "allocate", "deploy"]


@pytest.mark.parametrize("reply_is_lost", [False, True])
@pytest.mark.parametrize("version", HOLDING)
def test_dead_bmcs_never_hold_more_than_half_of_the_regions_slots(version, reply_is_lost):
    lab = Lab(24, version=version, hardware={"*": {"commission": ["bmc-dead"]}})

    result = lab.deploy(attempts=1, **(behind_a_proxy(lab) if reply_is_lost else {}))

    assert set(outcomes(result).values()) == {"failed"}
    assert (lab.sim.peak_slots, lab.sim.longest_wait) == (8, 0)


def test_dead_bmcs_do_not_hold_up_the_healthy_machines():
    def last_deployed(hardware):
        lab = Lab(30, version="3.7", hardware=hardware)
        lab.deploy()
        times = [event.visible_from for event in lab.sim.site.events if event.type == "Deployed"]
        assert len(times) >= 24
        return max(times)

    dead = {"kvm0[1-6]": {"commission": ["bmc-dead"]}}

    assert last_deployed(dead) <= last_deployed({}) + 60


def test_a_recipe_gets_a_slot_before_the_machines_that_have_yet_to_be_created():
    hardware = {"*": {"seconds": {"power": 100}}, "kvm01": {"commission": ["fail", "ok"], "seconds": {"commission": 1}}}
    lab = Lab(32, version="3.7", hardware=hardware)

    assert lab.deploy(until="ready").ok

    created = [write.hostname for write in lab.sim.writes if write.action == "create"]
    assert created.count("kvm01") == 2
    assert "kvm01" not in created[-8:]


@pytest.mark.parametrize(
    ("asked", "erased"),
    [
        ({"erase": True}, {"sda": "secure", "sdb": "zeroed"}),
        ({"secure_erase": True}, {"sda": "secure", "sdb": "zeroed"}),
        ({"secure_erase": True, "quick_erase": True}, {"sda": "secure", "sdb": "quick"}),
    ],
)
@pytest.mark.parametrize("version", VERSIONS)
def test_an_erasure_is_quick_only_if_that_was_asked(version, asked, erased):
    config = {"disk_erase_with_quick_erase": True}
    lab = Lab(version=version, machines=held_rack(1, "Deployed"), hardware={"*": TWO_DISKS}, config=config)

    assert release(lab, **asked).ok
    assert lab.sim.box("kvm01").erased == erased


@pytest.mark.parametrize("asked", ["erase", "secure_erase"])
@pytest.mark.parametrize("version", HOLDING)
def test_an_erasure_that_the_sites_setting_would_make_quick_is_refused_before_the_release(version, asked):
    lab = Lab(version=version, machines=held_rack(1, "Deployed"), config={"enable_disk_erasing_on_release": True})

    machine = release(lab, **{asked: True}).machines["kvm01"]

    assert (str(machine.outcome), lab.writes()) == ("blocked", [])
    assert "enable_disk_erasing_on_release is on" in machine.reason


@pytest.mark.parametrize("version", VERSIONS)
def test_a_quick_erase_goes_ahead_on_a_site_that_erases_on_release(version):
    config, hardware = {"enable_disk_erasing_on_release": True}, {"*": {"release": ["polled-off"]}}
    lab = Lab(version=version, machines=held_rack(1, "Deployed"), config=config, hardware=hardware)

    assert release(lab, quick_erase=True).ok
    assert lab.sim.box("kvm01").erasures == 1


@pytest.mark.parametrize("version", VERSIONS)
def test_a_release_that_ends_in_new_is_over_and_a_reimage_commissions_the_machine(version):
    released, reimaged = (
        Lab(version=version, machines={"kvm01": held(1, "Deployed", commissioned=False)}) for _ in "ab"
    )

    result = release(released)

    assert (result.ok, result.machines["kvm01"].status) == (True, "New")
    assert result.seconds < 120
    assert reimage(reimaged).machines["kvm01"].recoveries == []
    assert [write for write in reimaged.writes() if write != "update"] == [
        "release",
        "commission",
        "allocate",
        "deploy",
    ]


@pytest.mark.parametrize("undone_to", ["Ready", "Allocated"])
@pytest.mark.parametrize("version", VERSIONS)
def test_a_deployment_that_maas_undoes_by_itself_is_sent_again_and_spends_no_attempt(version, undone_to):
    lab = Lab(version=version, machines=held_rack(1, "Ready"), hardware={"*": {"stale_save": undone_to}})

    machine = lab.deploy(attempts=0).machines["kvm01"]

    assert (str(machine.outcome), machine.failures) == ("reached", ())
    assert lab.sim.box("kvm01").deployments == 1


@pytest.mark.parametrize("version", VERSIONS)
def test_a_machine_that_maas_puts_back_to_broken_is_still_ours(version):
    lab = Lab(version=version, machines=held_rack(1, "Failed deployment"), hardware={"*": {"stale_save": "Broken"}})

    machine = lab.deploy(attempts=1).machines["kvm01"]

    assert (str(machine.outcome), machine.recoveries) == ("reached", ["redeploy"])
    assert lab.writes().count("mark_fixed") == 2


def test_a_write_that_maas_undoes_every_time_is_not_sent_for_ever():
    lab = Lab(version="3.4", machines=held_rack(1, "Ready"), hardware={"*": {"stale_save": ["Allocated"] * 9}})

    assert outcomes(lab.deploy(attempts=0)) == {"kvm01": "failed"}
    assert lab.writes().count("deploy") == 4


def test_a_failure_with_no_event_is_noticed_within_two_polls_and_a_quiet_poll_serves_no_record():
    hardware = {"kvm01": {"deploy": ["hang"]}, "kvm02": {"seconds": {"deploy": 200}}}
    lab = Lab(2, version="3.6", machines=held_rack(2, "Ready"), hardware=hardware, config={"node_timeout": 3.5})

    machine = lab.deploy(attempts=0, poll_time=10).machines["kvm01"]

    deploying, failed = machine.timeline[-2:]
    assert failed.status == "Failed deployment"
    assert failed.start - deploying.start <= 7 * 60 + 20
    checks = [request for request in lab.sim.log if "not_status" in request.params]
    assert len(checks) > 20
    assert sum(request.records for request in checks) <= 1


def test_the_plan_names_a_machine_that_terraform_may_hold():
    machines = {"kvm01": held(1, "Allocated"), "kvm02": held(2, "Allocated", agent_name="maasflow")}
    lab = Lab(2, machines=machines)

    [remark] = maasflow.plan(pillar=lab.pillar, **lab.connection).remarks

    assert (remark.target, remark.kind) == ("kvm01", "warning")
    assert "Terraform" in remark.text


@pytest.mark.parametrize("version", VERSIONS)
def test_a_recovery_that_maas_puts_back_to_failed_deployment_is_not_a_second_failure(version):
    hardware = {"*": {"deploy": ["storage", "ok"], "stale_save": "Failed deployment", "seconds": {"query": 10}}}
    lab = Lab(version=version, machines=held_rack(1, "Ready"), hardware=hardware)

    machine = lab.deploy().machines["kvm01"]

    assert (str(machine.outcome), machine.recoveries) == ("reached", ["redeploy"])
    assert lab.sim.box("kvm01").wiped == []


def test_a_second_failure_whose_event_is_late_spends_an_attempt():
    api = {"late_events": 1.0, "late_by": 40}
    lab = Lab(version="3.4", machines=held_rack(1, "Ready"), hardware={"*": {"deploy": ["mirror"]}}, api=api)

    assert lab.deploy().machines["kvm01"].recoveries == ["redeploy", "redeploy"]
    assert lab.writes().count("mark_broken") == 2


@pytest.mark.parametrize("version", HOLDING)
def test_a_power_fault_is_not_the_cause_of_a_later_try_that_started(version):
    hardware = {"*": {"encrypted_disks": True, "commission": ["bmc-dead"]}}
    lab = Lab(version=version, machines=held_rack(1, "Ready"), hardware=hardware)

    machine = lab.deploy().machines["kvm01"]

    assert lab.writes()[-1] == "deploy"
    assert machine.cause.key == "storage"
    assert "ExitError" not in machine.reason


def test_scripts_that_never_ran_are_not_named_beside_a_power_fault():
    lab = Lab(version="3.4", hardware={"*": {"commission": ["bmc-dead"]}})

    machine = lab.deploy(attempts=0).machines["kvm01"]

    assert machine.reason.endswith("Check BMC configuration and connectivity and try again.")


@pytest.mark.parametrize("enabled", [False, True])
def test_a_failed_release_does_not_advise_attempts_or_recipes_which_it_cannot_use(enabled):
    region = {"recovery": {"recipes": {"finish-release": {"enabled": enabled}}}}
    lab = Lab(region=region, machines=held_rack(1, "Deployed"), hardware={"*": {"release": ["fail"]}})

    machine = release(lab).machines["kvm01"]

    assert machine.reason.startswith("`release` starts no recipe; MAAS says: ")
