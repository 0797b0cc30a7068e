"""Nothing is lost by a guess, and what will be lost is said first."""

import pytest

import maasflow
from maasflow.report.losses import loss_listing
from tests.harness import Lab, bmc, definition, held, held_rack, rack

HALF = {"match": {"size": "960G"}, "partition_schema": {"part1": {"size": "100%"}}}
RAID = {"type": "raid", "level": 1, "partitions": ["a-part1", "b-part1"], "fs_type": "ext4", "mount": "/"}
MIRROR = {"type": "custom", "disk": {"a": HALF, "b": HALF, "md0": RAID}}


def with_disks(layout, *models):
    disks = {
        f"sd{'abcd'[at]}": {"size": "960G", "serial": f"S{9 - at}", "model": model, "tags": ["ssd", f"bay{at // 2}"]}
        for at, model in enumerate(models)
    }
    definitions = rack(1, **({"disk_layout": layout} if layout else {}))
    return Lab(definitions, machines=held_rack(1, "Ready"), hardware={"kvm01": {"disks": disks}})


def planned_deploy(lab):
    return maasflow.plan(pillar=lab.pillar, **lab.connection).changes[-1].summary


@pytest.mark.parametrize("password", [{}, {"power_pass": ""}])
def test_a_machine_whose_bmc_password_is_not_in_the_pillar_is_never_deleted(password):
    power = {"power_type": "ipmi", "power_address": bmc(1), "power_user": "root", **password}
    login = {"power_address": bmc(1), "power_user": "root", "power_pass": "only-here"}
    lab = Lab(
        {"kvm01": definition(1, power_parameters=power, skip_bmc_config=True)},
        machines={"kvm01": held(1, "Failed commissioning", power_parameters=login)},
    )

    [warning] = maasflow.check(lab.pillar).warnings
    assert "no power_pass" in warning.message
    assert lab.deploy().machines["kvm01"].recoveries == ["recommission"]
    assert lab.sim.machine("kvm01").power_parameters["power_pass"] == "only-here"


@pytest.mark.parametrize(
    "power",
    [
        {"power_type": "ipmi", "credentials": "kept"},
        {"power_type": "ipmi", "power_password": "x"},
        {"power_type": "proxmox", "power_vm_name": "a", "power_token_name": "t", "power_token_secret": "x"},
    ],
)
def test_a_login_that_is_whole_or_declared_kept_does_not_warn(power):
    lab = Lab(rack(1, power_parameters={"power_address": bmc(1), "power_user": "root", **power}))

    assert maasflow.check(lab.pillar).warnings == ()


@pytest.mark.parametrize(
    "layout",
    [
        MIRROR,
        {"type": "flat", "bootable_device": {"size": "960G"}},
        {"type": "lvm", "root_device": {"tag": "ssd"}, "bootable_device": {"tag": "ssd"}},
        {"type": "blank", "bootable_device": {"size": "960G"}},
    ],
)
def test_more_fitting_disks_than_places_fail_before_any_write_if_their_models_differ(layout):
    lab = with_disks(layout, "BOSS", "BOSS", "PM893")

    machine = lab.deploy().machines["kvm01"]

    assert (machine.outcome, lab.writes()) == ("failed", [])
    assert all(word in machine.reason for word in ("not all of one model", "BOSS", "PM893 S7"))


def test_a_disk_is_ambiguous_also_where_another_entry_could_make_way():
    either, bay = HALF | {"match": {"tag": "bay0"}}, HALF | {"match": {"model": "PM893"}}
    lab = with_disks(MIRROR | {"disk": {"a": bay, "b": either, "md0": RAID}}, "BOSS", "PM893", "PM893")

    assert "not all of one model" in lab.deploy().machines["kvm01"].reason


def test_different_models_are_no_guess_if_all_are_needed():
    assert with_disks(MIRROR, "BOSS", "PM893").deploy().ok


@pytest.mark.parametrize(
    ("layout", "written", "wiped"),
    [(MIRROR, "sdb (serial S8), sdc (serial S7)", "sda"), (None, "sda (serial S9)", "sdb, sdc")],
)
def test_the_plan_names_the_disks_that_get_the_layout_and_those_that_are_only_wiped(layout, written, wiped):
    assert planned_deploy(with_disks(layout, "BOSS", "BOSS", "BOSS")) == (
        f"deploy jammy; writes the layout to {written}; wipes only the partition table and signatures of {wiped}"
    )


def test_a_disk_that_keeps_its_layout_from_maas_is_planned_as_written():
    data = {"disk": {"sdc": {"fs_type": "ext4", "mount": "/srv"}}}
    lab = with_disks(data, "A", "B", "C")
    assert lab.deploy().ok
    assert lab.run(maasflow.release, machines="kvm01").ok
    lab.definitions = rack(1)

    assert "to sda (serial S9), sdc (serial S7); wipes only" in planned_deploy(lab)


def listed(lab, function, **arguments):
    rows = []
    with pytest.raises(maasflow.BadInput, match="Not confirmed"):
        lab.run(function, machines="kvm*", confirm=lambda losses: rows.extend(loss_listing(losses)), **arguments)
    return [row for line in rows for row in line.rows()]


@pytest.mark.parametrize(
    ("rollout", "pace"),
    [
        ({}, "All 4 go down at once."),
        ({"max_in_flight": 9, "canary": 4}, "All 4 go down at once."),
        ({"max_in_flight": 2}, "They go down at most 2 at a time."),
        ({"canary": 1}, "At most 1 of them can go down first, as canary; then up to 4 at once."),
        ({"canary": 1, "max_in_flight": 2}, "At most 1 of them can go down first, as canary; then up to 2 at once."),
    ],
)
def test_the_confirmation_says_how_many_go_down_at_once(rollout, pace):
    lab = Lab(4, {"rollout": rollout}, machines=held_rack(4, "Deployed"))

    assert listed(lab, maasflow.deploy, reimage=True)[-1] == pace
    assert listed(lab, maasflow.release)[-1] == "All 4 go down at once."  # rollout limits are for deploy


def test_the_confirmation_lists_auto_addresses_and_no_static_one():
    lab = Lab(2)
    lab.definitions["kvm02"]["interface"] = {"ip": "192.0.2.50"}
    assert lab.deploy().ok
    _, record = lab.sim.call("admin", "GET", f"machines/{lab.sim.machine('kvm01').system_id}/")
    [address] = record["ip_addresses"]

    rows = listed(lab, maasflow.deploy, reimage=True)

    assert rows[-3:-1] == ["MAAS takes back these auto addresses, so they may change:", f"  kvm01: {address}"]
