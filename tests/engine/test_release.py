"""`release` and `--reimage`."""

import pytest

import maasflow
from tests.harness import Lab, definition, held, interrupt, mac, outcomes


def release(lab, **arguments):
    return lab.run(maasflow.release, **{"machines": "kvm01", **arguments})


def reimage(lab, **arguments):
    return lab.deploy(**{"machines": "kvm01", "reimage": True, **arguments})


def test_a_release_shows_what_will_be_lost_and_waits_until_ready():
    lab, shown = Lab(2, machines={"kvm01": held(1, "Deployed"), "kvm02": held(2, "Deployed")}), []

    assert release(lab, confirm=lambda losses: shown.extend(losses) or True).ok
    assert [(loss.machine, loss.status) for loss in shown] == [("kvm01", "Deployed")]
    assert (lab.status("kvm01"), lab.status("kvm02"), lab.writes()) == ("Ready", "Deployed", ["release"])


@pytest.mark.parametrize("command", [release, reimage])
@pytest.mark.parametrize("arguments", [{"confirm": lambda _: False}, {"machines": None}, {"erase": "no"}])
def test_without_a_name_or_a_confirmation_nothing_is_changed(command, arguments):
    lab = Lab(1, {"zones": ["east"]}, machines={"kvm01": held(1, "Deployed")})

    with pytest.raises(maasflow.BadInput):
        command(lab, **arguments)
    assert lab.writes() == []


@pytest.mark.parametrize("command", [release, reimage])
@pytest.mark.parametrize(
    "machine",
    [
        held(1, "Deployed", owner="dbteam"),
        held(1, "Deployed", locked=True),
        held(1, "Deployed", agent_name="terraform"),
        held(1, "Rescue mode"),
        held(2, "Deployed", owner="dbteam"),
    ],
)
def test_a_machine_that_is_not_ours_is_neither_listed_nor_touched(command, machine):
    lab = Lab(machines={"kvm01": machine})

    assert outcomes(command(lab, confirm=lambda _: False)) == {"kvm01": "blocked"}
    assert lab.writes() == []


def test_a_machine_that_was_not_listed_is_not_released_when_it_comes_free():
    lab = Lab(2, machines={"kvm01": held(1, "Deployed"), "kvm02": held(2, "Deployed", locked=True)})

    result = reimage(lab, machines="kvm0?", confirm=lambda _: lab.person("admin", "unlock", "kvm02"))

    assert outcomes(result) == {"kvm01": "reached", "kvm02": "blocked"}
    assert lab.writes("kvm02") == ["unlock"]


def test_a_release_never_deletes_a_machine_whose_mac_differs():
    lab = Lab(machines={"kvm01": held(2, "Deployed")})

    assert outcomes(release(lab)) == {"kvm01": "blocked"}
    assert lab.writes() == []


@pytest.mark.parametrize(
    ("machine", "first"),
    [
        (held(1, "Deployed"), ["release"]),
        (held(1, "Broken", held_data=True), ["release"]),
        (held(1, "Ready", held_data=True), ["allocate", "release"]),
        (held(1, "Failed testing", osystem="ubuntu"), ["override_failed_testing", "release"]),
        (held(1, "Ready"), []),
    ],
)
def test_reimage_deploys_anew_exactly_once(machine, first):
    lab = Lab(machines={"kvm01": machine})

    assert reimage(lab).ok
    assert lab.writes() == [*first, "allocate", "deploy"]


@pytest.mark.parametrize("status", ["Deployed", "Ready"])
def test_erasing_is_waited_through(status):
    lab = Lab(machines={"kvm01": held(1, status)})

    assert reimage(lab, quick_erase=True).ok
    assert lab.sim.box("kvm01").erasures == 1


@pytest.mark.parametrize(("enlisted", "then"), [({}, ["create"]), ({"otter": held(1, "New")}, ["update"])])
def test_reimage_is_the_way_out_for_a_replaced_board(enlisted, then):
    old = held(1, "Deployed", zone="east") | {"mac": mac(9), "power_parameters": {"power_address": "192.0.2.99"}}
    lab = Lab(machines={"kvm01": old, **enlisted}, zones=["east"])

    assert reimage(lab).ok
    assert lab.writes()[:2] == ["delete", *then]
    assert "release" not in lab.writes()
    assert (lab.sim.machine("kvm01").macs[0], lab.sim.machine("kvm01").zone) == (mac(1), "east")


def test_a_machine_is_not_released_for_an_image_that_maas_lacks():
    lab = Lab({"kvm01": definition(1, distro_series="nobel")}, machines={"kvm01": held(1, "Deployed")})

    machine = reimage(lab).machines["kvm01"]

    assert machine.reason == 'MAAS has no nobel image for amd64. Did you mean "noble"?'
    assert lab.writes() == []


def test_an_interrupted_reimage_does_not_release_twice():
    lab = Lab(machines={"kvm01": held(1, "Deployed")})
    lab.after(300, interrupt)
    with pytest.raises(maasflow.Interrupted):
        reimage(lab)

    assert reimage(lab, confirm=lambda _: False).ok
    assert lab.writes() == ["release", "allocate", "deploy"]


def test_long_after_an_interrupted_reimage_the_same_command_means_a_new_one():
    lab = Lab(machines={"kvm01": held(1, "Deployed")})
    lab.after(300, interrupt)
    with pytest.raises(maasflow.Interrupted):
        reimage(lab)
    lab.clock.sleep(30 * 86400)

    assert reimage(lab).ok
    assert lab.writes() == ["release", "allocate", "deploy"] * 2


def test_a_lost_release_is_not_taken_as_done_because_the_deployment_ended():
    lab = Lab(machines={"kvm01": held(1, "Ready")})
    lab.person("admin", "deploy", "kvm01", distro_series="noble")
    outage = {"start": 0, "end": 700, "fault": "reset"}
    lab.once(lambda request: request.op == "release", lambda: lab.sim.set_api(outages=[outage]))

    assert reimage(lab).ok
    assert lab.sim.machine("kvm01").distro_series == "jammy"


def test_a_reimage_keeps_the_image_where_the_pillar_names_none():
    lab = Lab()
    lab.deploy()
    del lab.definitions["kvm01"]["distro_series"]

    assert reimage(lab).ok
    assert (lab.sim.machine("kvm01").distro_series, lab.sim.box("kvm01").deployments) == ("jammy", 2)


def test_a_key_that_could_not_configure_the_machine_does_not_take_it_down():
    machines = {"kvm01": held(1, "Deployed", owner="ops")}
    lab = Lab({"kvm01": definition(1, disk_layout={"type": "lvm"})}, machines=machines, users={"ops": {"admin": False}})

    assert outcomes(reimage(lab, api_key=lab.sim.key_for("ops"))) == {"kvm01": "blocked"}
    assert lab.writes() == []


def redeploy(lab, hostname, seconds):
    """Somebody on our own account puts the machine to a new use."""
    lab.person("admin", "release", hostname)
    lab.clock.sleep(60)
    lab.person("admin", "allocate", hostname)
    if seconds:
        lab.person("admin", "deploy", hostname, distro_series="noble")
        lab.clock.sleep(seconds)
    return True


@pytest.mark.parametrize("command", [release, reimage])
@pytest.mark.parametrize("listed_as", ["Deployed", "Allocated", "Failed deployment"])
@pytest.mark.parametrize("seconds", [0, 60, 900], ids=["claimed", "deploying", "deployed"])
def test_a_confirmation_does_not_cover_a_use_that_began_after_the_list(command, listed_as, seconds):
    lab, theirs = Lab(machines={"kvm01": held(1, listed_as)}), []

    def confirm(_):
        redeploy(lab, "kvm01", seconds)
        theirs.extend(lab.writes())
        return True

    machine = command(lab, confirm=confirm).machines["kvm01"]

    assert (machine.outcome, lab.writes()) == ("blocked", theirs)
    assert "since its loss was confirmed" in machine.reason


def test_a_machine_that_is_put_to_use_while_it_waits_its_turn_is_not_reimaged():
    lab = Lab(2, machines={"kvm01": held(1, "Failed deployment"), "kvm02": held(2, "Allocated")})
    lab.after(100, lambda: lab.person("admin", "deploy", "kvm02", distro_series="noble"))

    result = reimage(lab, machines="kvm0?", max_in_flight=1)

    assert outcomes(result) == {"kvm01": "reached", "kvm02": "blocked"}
    assert lab.writes("kvm02") == ["deploy"]


def test_a_machine_that_somebody_else_merely_released_is_still_erased():
    lab = Lab(machines={"kvm01": held(1, "Deployed")})

    assert release(lab, quick_erase=True, confirm=lambda _: lab.person("admin", "release", "kvm01")).ok
    assert lab.sim.box("kvm01").erasures == 1


OLD_BOARD = held(1, "Deployed") | {"mac": mac(9), "power_parameters": {"power_address": "192.0.2.99"}}


def test_a_mistyped_mac_does_not_destroy_the_data_of_the_server_that_has_it():
    lab = Lab(machines={"kvm01": OLD_BOARD, "db07": held(1, "Ready", held_data=True)})

    machine = reimage(lab).machines["kvm01"]

    assert (machine.outcome, lab.writes()) == ("blocked", [])
    assert "db07" in machine.reason


def test_the_list_names_the_record_that_would_be_renamed():
    lab, shown = Lab(machines={"kvm01": OLD_BOARD, "otter": held(1, "New")}), []

    assert reimage(lab, confirm=lambda losses: shown.extend(losses) or True).ok
    assert "otter" in shown[0].what


def test_the_old_record_stays_if_the_machine_with_the_new_mac_is_taken_at_the_last_moment():
    lab = Lab(machines={"kvm01": OLD_BOARD, "otter": held(1, "Ready")}, users={"dbteam": {"admin": False}})

    def confirm(_):
        lab.once(
            lambda request: request.op == "query" and "id" in request.params,
            lambda: lab.person("dbteam", "allocate", "otter"),
        )
        return True

    assert outcomes(reimage(lab, confirm=confirm)) == {"kvm01": "blocked"}
    assert lab.writes("kvm01") == []
