"""fio overwrites exactly the wanted disks, and its tag does not stay."""

import pytest

import maasflow
from tests.engine.test_disk_identity import admin
from tests.harness import Lab, definition, held_rack, interrupt

TAG = "maasflow-fio"
DISKS = {name: {"size": "500G", "serial": name.upper()} for name in ("sda", "sdb", "sdc")}
TWO_DISKS = {"type": "flat", "disk": {"sdb": {"fs_type": "xfs", "mount": "/srv"}}}


def lab_with(layout=TWO_DISKS, status="Ready", recovery=None, version="3.4", **hardware):
    return Lab(
        {"kvm01": definition(1, **({"disk_layout": layout} if layout else {}))},
        {"recovery": recovery or {}},
        machines=held_rack(1, status),
        version=version,
        hardware={"*": {"disks": DISKS, "encrypted_disks": True, **hardware}},
    )


def wiping_first(*steps):
    return {"recipes": {"wipe-first": {"status": "Failed deployment", "steps": list(steps)}}}


def tagged(lab):
    return [disk.name for disk in lab.sim.machine("kvm01").storage.disks if TAG in disk.tags]


def add_tag(lab, disk, tag):
    admin(lab, "POST", f"nodes/{lab.sim.machine('kvm01').system_id}/blockdevices/{disk}/", "add_tag", tag=tag)


def wiped(lab):
    return lab.sim.box("kvm01").wiped


def is_fio(request):
    return request.params.get("testing_scripts") == "fio"


@pytest.mark.parametrize(
    ("layout", "fio", "disks", "tags"),
    [(None, "used", ["sda"], 0), (TWO_DISKS, "used", ["sda", "sdb"], 2), (TWO_DISKS, "all", list(DISKS), 0)],
)
def test_only_several_disks_among_more_need_the_tag(layout, fio, disks, tags):
    lab = lab_with(layout, recovery={"fio": fio})

    assert lab.deploy().ok
    assert (wiped(lab), tagged(lab), lab.writes().count("add_tag")) == (disks, [], tags)


@pytest.mark.parametrize("version", ["3.4", "3.5", "3.6", "3.7"])
def test_a_stale_tag_on_another_disk_does_not_widen_fio(version):
    lab = lab_with(version=version)
    lab.once(lambda request: request.op == "add_tag", lambda: add_tag(lab, "sdc", TAG))

    assert lab.deploy().ok
    assert (wiped(lab), tagged(lab)) == (["sda", "sdb"], [])


def test_a_disk_whose_tag_is_the_name_of_the_wanted_disk_is_spared():
    lab = lab_with(None)
    add_tag(lab, "sdc", "sda")

    assert (lab.deploy().ok, wiped(lab)) == (True, ["sda"])


@pytest.mark.parametrize("journal", [True, False])
@pytest.mark.parametrize("before", ["add_tag", "fio", "remove_tag"])
def test_no_tag_stays_after_an_interruption(before, journal, tmp_path):
    lab, options = lab_with(), {"journal": tmp_path / "journal.db"} if journal else {}
    lab.once(lambda request: before == ("fio" if is_fio(request) else request.op) and tagged(lab), interrupt)
    with pytest.raises(maasflow.Interrupted):
        lab.deploy(**options)
    assert tagged(lab)

    assert lab.deploy(**options).ok
    assert (wiped(lab), tagged(lab)) == (["sda", "sdb"], [])


def test_the_tag_goes_when_a_failed_fio_has_been_overridden():
    lab = lab_with(test=["fail", "ok"])

    result = lab.deploy(attempts=3).machines["kvm01"]

    assert (result.ok, result.recoveries[-1], tagged(lab)) == (True, "override-testing", [])


@pytest.mark.parametrize(("attempts", "left"), [(0, ["sdb"]), (1, [])])
def test_a_wait_for_ready_removes_the_tag_if_it_may_write(attempts, left):
    lab = lab_with()
    add_tag(lab, "sdb", TAG)

    assert (lab.wait(attempts=attempts).ok, tagged(lab)) == (True, left)


def test_a_recipe_that_could_not_tag_the_disks_does_not_start():
    lab = lab_with(status="Failed deployment", recovery=wiping_first("mark_broken", "fio"), encrypted_disks=False)

    result = lab.deploy().machines["kvm01"]

    assert (result.ok, result.recoveries, wiped(lab)) == (True, ["redeploy"], [])


def test_plan_shows_the_tags_and_ends():
    lab = lab_with(status="Failed deployment", recovery=wiping_first("mark_broken", "mark_fixed", "fio"))

    names = [change.action for change in maasflow.plan(pillar=lab.pillar, **lab.connection).changes]

    assert names[2:7] == ["tag-disk", "tag-disk", "fio", "untag-disk", "untag-disk"]
    assert (names[-3:], lab.writes()) == (["mount", "allocate", "deploy"], [])
