"""`release` and `--reimage` among interruptions, lost replies and colleagues."""

import pytest

import maasflow
from tests.engine.test_release import OLD_BOARD, redeploy, reimage, release
from tests.harness import Lab, definition, held, held_rack, interrupt, outcomes


def interrupted(lab, command, when, **arguments):
    lab.once(when, interrupt)
    with pytest.raises(maasflow.Interrupted):
        command(lab, **arguments)


def after_write(lab, name):
    return lambda _: name in lab.writes()


def offline_from(lab, op, seconds, meanwhile):
    """Our link drops just as `op` goes out, so MAAS never gets it. Ten seconds later a colleague acts."""

    def drop():
        lab.sim.set_api(outages=[{"start": 0, "end": seconds, "fault": "reset"}])
        lab.after(lab.clock.now() - lab.began + 10, meanwhile)

    lab.once(lambda request: request.op == op, drop)


def test_the_list_shows_the_erasure_that_the_pillar_turns_on():
    region, shown = {"maas_config": {"enable_disk_erasing_on_release": True}}, []
    lab = Lab(1, region, machines=held_rack(1, "Deployed"), hardware={"*": {"disks": {"sda": "500G", "sdb": "4T"}}})

    reimage(lab, confirm=lambda losses: shown.extend(losses) or True)

    assert (lab.sim.box("kvm01").erasures, "by erasure" in shown[0].what) == (1, True)


def test_a_long_rollout_that_is_resumed_at_once_reimages_no_machine_twice():
    lab = Lab(20, {"timeout": {}}, machines=held_rack(20, "Deployed"))  # the default timeouts
    arguments = {"machines": "kvm*", "max_in_flight": 1}
    interrupted(lab, reimage, lambda _: "deploy" in lab.writes("kvm20"), **arguments)

    assert reimage(lab, **arguments).ok
    assert [name for name in lab.definitions if lab.writes(name).count("release") > 1] == []


@pytest.mark.parametrize("command", [release, reimage])
def test_a_confirmation_for_a_deploying_machine_does_not_cover_a_later_deployment(command):
    lab = Lab(machines={"kvm01": held(1, "Deploying")})

    result = command(lab, confirm=lambda _: redeploy(lab, "kvm01", 900))

    assert (outcomes(result), lab.writes().count("release")) == ({"kvm01": "blocked"}, 1)


@pytest.mark.parametrize("command", [release, reimage])
def test_a_colleagues_claim_is_not_taken_for_our_lost_allocate(command):
    lab = Lab(machines={"kvm01": held(1, "Ready", held_data=True)})
    offline_from(lab, "allocate", 120, lambda: lab.person("admin", "deploy", "kvm01", distro_series="noble"))

    result = command(lab)

    assert (outcomes(result), "release" in lab.writes()) == ({"kvm01": "blocked"}, False)


@pytest.mark.parametrize("command", [release, reimage])
def test_erase_added_after_an_interruption_is_done(command):
    lab = Lab(machines=held_rack(1, "Deployed"))
    interrupted(lab, command, after_write(lab, "release"))

    result = command(lab, secure_erase=True)

    assert (result.ok, lab.sim.box("kvm01").erasures) == (True, 1)


@pytest.mark.parametrize(
    "machines",
    [
        {"kvm01": OLD_BOARD},
        {"kvm01": OLD_BOARD, "otter": held(1, "New")},
        {"kvm01": held(1, "Failed commissioning", held_data=True)},
    ],
    ids=["new board", "new board, enlisted", "recreate"],
)
def test_a_confirmed_erase_survives_an_interruption_after_the_delete(machines):
    lab = Lab(machines=machines)
    interrupted(lab, reimage, after_write(lab, "delete"), erase=True)

    result = reimage(lab, erase=True)

    assert (result.ok, lab.sim.box("kvm01").erasures) == (True, 1)


@pytest.mark.parametrize("machines", [{"otter": held(1, "New")}, {}], ids=["enlisted", "not in MAAS"])
def test_erase_is_done_for_a_machine_that_lacks_its_name(machines):
    lab = Lab(machines=machines)
    plan = maasflow.plan(pillar=lab.pillar, machines="kvm01", reimage=True, erase=True, **lab.connection)

    result = reimage(lab, erase=True)

    assert "release and erase its disks" in [change.summary for change in plan.changes]
    assert (result.ok, lab.sim.box("kvm01").erasures) == (True, 1)


def test_the_plan_blocks_an_enlisted_machine_with_data_as_the_run_does():
    lab = Lab(machines={"db07": held(1, "Ready", held_data=True)})

    plan = maasflow.plan(pillar=lab.pillar, machines="kvm01", reimage=True, **lab.connection)

    assert outcomes(reimage(lab)) == {"kvm01": "blocked"}
    assert [change.summary for change in plan.changes] == []


def test_the_list_promises_no_erasure_that_a_new_board_does_not_get():
    lab, shown = Lab(machines={"kvm01": OLD_BOARD}, config={"enable_disk_erasing_on_release": True}), []

    assert reimage(lab, confirm=lambda losses: shown.extend(losses) or True).ok
    assert (lab.sim.box("kvm01").erasures, "by erasure" in shown[0].what) == (0, False)


def test_a_colleagues_plain_release_is_not_taken_for_our_lost_erase():
    lab = Lab(machines=held_rack(1, "Deployed"))
    offline_from(lab, "release", 120, lambda: lab.person("admin", "release", "kvm01"))

    result = release(lab, erase=True)

    assert (result.ok, lab.sim.box("kvm01").erasures) == (True, 1)


def test_a_failed_erase_is_not_a_success_once_a_colleague_frees_the_machine():
    hardware = {"kvm01": {"release": ["fail", "ok"]}, "kvm02": {"seconds": {"erase": 3000}}}
    lab = Lab(2, machines=held_rack(2, "Deployed"), hardware=hardware)
    lab.after(600, lambda: lab.person("admin", "release", "kvm01"))

    result = release(lab, machines="kvm0?", erase=True)

    assert outcomes(result) == {"kvm01": "failed", "kvm02": "reached"}
    assert "freed without one" in result.machines["kvm01"].reason


def test_a_canary_that_another_user_deployed_has_not_been_reimaged():
    lab = Lab(2, machines=held_rack(2, "Deployed"), users={"dbteam": {"admin": False}})
    lab.once(
        lambda _: lab.status("kvm01") == "Ready",
        lambda: lab.person("dbteam", "deploy", "kvm01", distro_series="noble"),
    )

    result = reimage(lab, machines="kvm0?", canary=1)

    assert (lab.sim.machine("kvm01").owner, lab.sim.machine("kvm01").distro_series) == ("dbteam", "noble")
    assert outcomes(result) == {"kvm01": "blocked", "kvm02": "skipped"}


def test_a_reimage_resumed_with_a_corrected_image_is_no_success_with_the_wrong_one():
    lab = Lab({"kvm01": definition(1, distro_series="noble")}, machines=held_rack(1, "Deployed"))
    interrupted(lab, reimage, lambda _: lab.clock.now() > lab.began + 300)
    lab.definitions["kvm01"]["distro_series"] = "jammy"

    result = reimage(lab)

    assert result.machines["kvm01"].reason == "Deployed with another image than the pillar's"
    assert (reimage(lab).ok, lab.sim.machine("kvm01").distro_series) == (True, "jammy")


def test_a_machine_that_a_person_marks_broken_while_it_is_queued_is_left():
    lab = Lab(2, machines=held_rack(2, "Deployed"))
    lab.after(100, lambda: lab.person("admin", "mark_broken", "kvm02", comment="PSU smoking, do not power on"))

    reimage(lab, machines="kvm0?", max_in_flight=1)

    assert lab.writes("kvm02") == ["mark_broken"]


def test_reimage_does_not_override_a_test_that_is_never_to_be_overridden():
    lab = Lab(
        1,
        {"recovery": {"never_override": ["smartctl-validate"]}},
        machines={"kvm01": held(1, "Failed testing", osystem="ubuntu")},
        hardware={"kvm01": {"failing_test": "smartctl-validate"}},
    )

    result = reimage(lab)

    assert (outcomes(result), lab.writes()) == ({"kvm01": "blocked"}, [])


def test_a_canary_goes_alone_among_deploying_machines():
    lab = Lab(3, machines={f"kvm{n:02}": held(n, "Deploying") for n in (1, 2, 3)}, hardware={"*": {"deploy": "fail"}})

    reimage(lab, machines="kvm0?", canary=1, max_in_flight=1, attempts=0)

    assert lab.writes().count("release") == 1


def test_a_quarter_of_a_reimage_failing_does_not_trip_the_breaker():
    slow = {"seconds": {"deploy": 900}}  # so the 15 good ones are Deployed again before the first failure
    hardware = {f"kvm{n}": {"deploy": ["fail", "fail", "ok"], **slow} for n in range(17, 21)}
    lab = Lab(20, machines=held_rack(20, "Deployed"), hardware={"kvm16": {"deploy": ["fail"], **slow}, **hardware})

    result = reimage(lab, machines="kvm*")

    assert ([name for name, each in result.machines.items() if not each.ok], result.notes) == (["kvm16"], ())


@pytest.mark.parametrize("status", ["Ready", "Deployed"])  # the Deployed one has no events, as after pruning
def test_a_confirmation_for_a_machine_that_maas_lacks_does_not_cover_another_server(status):
    lab = Lab(machines={"db07": held(7, status)})
    other = lab.sim.machine("db07").system_id

    def confirm(_):
        return lab.sim.call("admin", "PUT", f"machines/{other}/", hostname="kvm01")

    result = reimage(lab, erase=True, confirm=confirm)

    assert (outcomes(result), lab.writes()) == ({"kvm01": "blocked"}, ["update"])


def test_a_month_old_unfinished_release_is_not_revived_by_another_machines():
    lab = Lab(2, machines=held_rack(2, "Deployed"))
    interrupted(lab, reimage, after_write(lab, "release"), erase=True)
    lab.clock.sleep(600)
    lab.person("admin", "deploy", "kvm01", distro_series="jammy")  # finished by hand, and used for a month
    lab.clock.sleep(30 * 86400)
    interrupted(lab, reimage, lambda _: "release" in lab.writes("kvm02"), machines="kvm02", erase=True)

    result = reimage(lab, machines="kvm0?", erase=True)

    assert (result.ok, lab.sim.box("kvm01").erasures) == (True, 2)


def test_an_erasure_that_failed_while_we_were_away_is_no_success():
    lab = Lab(machines=held_rack(1, "Deployed"), hardware={"*": {"release": ["fail", "ok"], "seconds": {"erase": 300}}})
    interrupted(lab, release, after_write(lab, "release"), erase=True)
    lab.clock.sleep(400)
    assert lab.status("kvm01") == "Failed disk erasing"
    lab.person("admin", "release", "kvm01")
    lab.clock.sleep(60)

    result = release(lab, erase=True)

    assert (result.ok, "freed without one" in result.machines["kvm01"].reason) == (False, True)


def test_the_plan_for_a_second_erasure_agrees_with_the_run():
    lab = Lab(machines={"kvm01": held(1, "Failed disk erasing")})

    plan = maasflow.plan(pillar=lab.pillar, machines="kvm01", reimage=True, erase=True, **lab.connection)

    assert reimage(lab, erase=True).ok
    assert ([change.action for change in plan.changes], plan.remarks) == (lab.writes(), ())


def test_an_erasure_whose_reply_is_lost_is_not_repeated():
    script = [{"fault": "stall", "op": "release"}]
    lab = Lab(machines=held_rack(1, "Deployed"), api={"script": script})

    result = release(lab, quick_erase=True)

    assert (result.ok, lab.sim.box("kvm01").erasures) == (True, 1)


def test_a_pillar_that_is_corrected_after_ctrl_c_holds_for_a_reimage_too():
    lab = Lab({"kvm01": definition(1, disk_layout={"type": "flat"})}, machines=held_rack(1, "Deployed"))
    interrupted(lab, reimage, lambda request: request.op == "deploy")
    lab.definitions["kvm01"] = definition(1, disk_layout={"type": "lvm"})

    result = reimage(lab).machines["kvm01"]

    assert (result.reason, "set_storage_layout" in lab.writes()) == (None, True)
