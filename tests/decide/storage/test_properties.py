"""Generated layouts, from generated starting states, against the simulator."""

from hypothesis import given, reject, settings
from hypothesis import strategies as st

from maasflow.decide import storage
from maasflow.model.errors import PillarMismatch
from maasflow.pillar.export.storage import storage_of
from tests.decide.storage.builders import StorageLab, mounts, shape, spec_of
from tests.harness import Lab, outcomes, rack
from tests.sites.storage import disk_layouts

TYPED = ("custom", "flat", "lvm", "bcache")


def in_use(machine):
    places = [place for group in machine.storage.groups for place in group.members + group.spares]
    filled = {disk.name for disk in machine.storage.disks if disk.partitions or disk.filesystem}
    return filled | {disk for place in places for disk in machine.storage.disks_under(place.device)}


@settings(max_examples=40)
@given(disk_layouts())
def test_one_pass_builds_a_layout_on_the_disks_that_it_names(case):
    lab, spec = StorageLab(case.disks), spec_of(case.layout)
    announced = storage.used_disks(spec, lab.read())

    machine = lab.apply(spec)

    assert storage.changes(spec, machine) == storage.not_in_pillar(spec, machine) == ()
    assert set(announced) == in_use(machine) == set(storage.used_disks(spec, machine))
    assert "sdg" not in announced
    assert {"/", "/boot/efi"} <= mounts(machine).keys()


@settings(max_examples=40)
@given(disk_layouts(), st.data())
def test_a_run_that_stops_after_any_write_or_sends_it_twice_is_completed(case, data):
    spec = spec_of(case.layout)
    earlier = data.draw(disk_layouts(TYPED if "type" in case.layout else (None,), case.disks)).layout
    # The generator counts on the first disk as the boot disk wherever the pillar names none.
    try:
        straight, lab = (StorageLab(case.disks, earlier, {"bootable_device": "sda"}) for _ in range(2))
        count = len(lab.changes(spec))
    except PillarMismatch as misfit:
        if "sda cannot become" in str(misfit) or ("type" not in case.layout and "does not describe" in str(misfit)):
            reject()
        raise

    lab.apply(spec, data.draw(st.integers(0, count)), twice=data.draw(st.booleans()))

    assert shape(lab.apply(spec)) == shape(straight.apply(spec))
    assert lab.changes(spec) == ()


@settings(max_examples=40)
@given(disk_layouts())
def test_an_export_matches_its_machine_and_builds_it_again(case):
    machine = StorageLab(case.disks, case.layout).read()

    exported = storage_of(machine)["disk_layout"]

    assert storage.changes(spec_of(exported), machine) == ()
    assert shape(StorageLab(case.disks, exported).read()) == shape(machine)
    assert case.layout.get("type") in ("custom", None, exported["type"])


@settings(max_examples=8)
@given(disk_layouts())
def test_a_recreated_machine_is_deployed_with_the_same_storage_and_then_left_alone(case):
    hardware = {"*": {"disks": case.disks}, "kvm02": {"commission": ["fail", "ok"]}}
    lab = Lab(rack(2, disk_layout=case.layout), hardware=hardware)

    assert set(outcomes(lab.deploy()).values()) == {"reached"}
    writes = lab.writes()
    lab.deploy()

    assert lab.writes() == writes
    reference = StorageLab(case.disks, case.layout)
    expected = shape(reference.read())
    for hostname in lab.definitions:
        assert shape(reference.at(lab, hostname).read()) == expected
