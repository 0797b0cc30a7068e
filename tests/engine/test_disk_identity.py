"""The disks that a deployment and its recoveries overwrite, when records, pillars and colleagues change things."""

import pytest

import maasflow
from tests.engine.test_release import OLD_BOARD, reimage
from tests.harness import Lab, definition, held, held_rack, interrupt, rack

DISKS = {"sda": {"size": "2T", "serial": "DATA"}, "sdb": {"size": "500G", "serial": "SYSTEM"}}


def admin(lab, method, path, op=None, **fields):
    status, body = lab.sim.call("admin", method, path, op, **fields)
    assert status < 300, body
    return body


def boot_from(lab, hostname, disk):
    """A person moves the boot disk and the system in MAAS."""
    machine = lab.sim.machine(hostname)
    number = next(each.id for each in machine.storage.disks if each.name == disk)
    admin(lab, "POST", f"nodes/{machine.system_id}/blockdevices/{number}/", "set_boot_disk")
    admin(lab, "POST", f"machines/{machine.system_id}/", "set_storage_layout", storage_layout="flat")


def boot_serial(lab, hostname):
    return lab.sim.machine(hostname).storage.boot_disk.serial


def record(lab, hostname):
    return admin(lab, "GET", f"machines/{lab.sim.machine(hostname).system_id}/")


def test_a_recreate_does_not_move_the_system_to_a_data_disk():
    hardware = {"*": {"disks": DISKS, "encrypted_disks": True, "commission": ["mirror", "ok"]}}
    lab = Lab(machines={"kvm01": held(1, "Ready")}, hardware=hardware)
    boot_from(lab, "kvm01", "sdb")

    result = lab.deploy(attempts=4).machines["kvm01"]

    touched = {boot_serial(lab, "kvm01"), *lab.sim.box("kvm01").wiped_serials}
    assert (result.ok, touched, "recommission" in result.recoveries) == (True, {"SYSTEM"}, True)


@pytest.mark.parametrize("kept", [{}, {"skip_storage": 1}, {"skip_networking": 1}])
def test_a_machine_that_failed_commissioning_keeps_its_boot_disk_and_gets_back_what_was_cleared(kept):
    lab = Lab(machines={"kvm01": held(1, "Ready")}, hardware={"*": {"disks": DISKS, "commission": ["mirror", "ok"]}})
    boot_from(lab, "kvm01", "sdb")
    lab.person("admin", "commission", "kvm01", **kept)
    lab.clock.sleep(600)

    result = lab.deploy().machines["kvm01"]

    assert (result.ok, boot_serial(lab, "kvm01"), result.recoveries) == (True, "SYSTEM", ["recommission"])


def test_a_recreate_that_renames_the_disks_does_not_move_the_system():
    disks = {"sda": DISKS["sdb"], "sdb": DISKS["sda"]}
    faults = {"commission": ["ok", "mirror", "ok"], "renames": [{}, {}, {"sda": "sdb", "sdb": "sda"}]}
    definitions = {"kvm01": definition(1, disk_layout={"type": "flat"})}
    lab = Lab(definitions, hardware={"*": {"disks": disks, "encrypted_disks": True, **faults}})

    result = lab.deploy(attempts=4).machines["kvm01"]

    touched = {boot_serial(lab, "kvm01"), *lab.sim.box("kvm01").wiped_serials}
    assert (result.ok, touched, "recommission" in result.recoveries) == (True, {"SYSTEM"}, True)


@pytest.mark.parametrize(
    ("keys", "ends"),
    [({}, "blocked"), ({"disk_layout": {"type": "flat", "bootable_device": {"serial": "SYSTEM"}}}, "reached")],
)
def test_a_new_board_with_several_disks_needs_its_boot_disk_named(keys, ends):
    lab = Lab({"kvm01": definition(1, **keys)}, machines={"kvm01": OLD_BOARD}, hardware={"*": {"disks": DISKS}})

    assert (reimage(lab).machines["kvm01"].outcome, "delete" in lab.writes()) == (ends, ends == "reached")


def test_a_queued_machine_is_compared_with_the_pillar_when_its_turn_comes():
    layout = {"type": "flat", "bootable_device": {"serial": "SYSTEM"}}
    lab = Lab(rack(2, disk_layout=layout), machines=held_rack(2, "Ready"), hardware={"*": {"disks": DISKS}})
    boot_from(lab, "kvm02", "sdb")
    lab.after(400, lambda: boot_from(lab, "kvm02", "sda"))

    result = lab.deploy(max_in_flight=1).machines["kvm02"]

    assert (result.ok, boot_serial(lab, "kvm02")) == (True, "SYSTEM")


def test_a_pillar_that_is_corrected_after_ctrl_c_holds_for_a_claimed_machine():
    def layout(serial):
        return definition(1, disk_layout={"type": "flat", "bootable_device": {"serial": serial}})

    lab = Lab({"kvm01": layout("DATA")}, hardware={"*": {"disks": DISKS}})
    lab.once(lambda request: request.op == "deploy", interrupt)
    with pytest.raises(maasflow.Interrupted):
        lab.deploy()
    lab.definitions["kvm01"] = layout("SYSTEM")

    result = lab.deploy().machines["kvm01"]

    assert (result.ok, boot_serial(lab, "kvm01")) == (True, "SYSTEM")


def test_a_machine_that_a_colleague_deploys_half_configured_is_not_reached():
    layout = {"type": "flat", "disk": {"sdb": {"fs_type": "xfs", "mount": "/srv"}}}
    lab = Lab({"kvm01": definition(1, disk_layout=layout)}, hardware={"*": {"disks": DISKS}})
    lab.once(lambda request: request.op == "format", lambda: lab.person("admin", "deploy", "kvm01"))

    result = lab.deploy().machines["kvm01"]

    mounts = [disk["filesystem"] for disk in record(lab, "kvm01")["blockdevice_set"]]
    assert mounts == [None, None]  # /srv was never made
    assert (result.outcome, "Deployed by somebody else" in result.reason) == ("failed", True)


def test_fio_spares_the_disks_of_a_layout_that_is_never_deployed():
    wipe = {"status": "Failed deployment", "steps": ["mark_broken", "mark_fixed", "fio"]}
    lab = Lab(
        {"kvm01": definition(1, disk_layout={"bootable_device": "sdb"})},
        {"recovery": {"recipes": {"wipe-first": wipe}}},
        machines=held_rack(1, "Failed deployment"),
        hardware={"*": {"disks": DISKS}},
    )

    result = lab.deploy().machines["kvm01"]

    assert "give the layout a type" in result.reason
    assert lab.sim.box("kvm01").wiped == []


def root_disks(lab):
    _, record = lab.sim.call("admin", "GET", f"machines/{lab.sim.machine('kvm01').system_id}/")
    return [
        disk["serial"]
        for disk in record["physicalblockdevice_set"]
        if any((part["filesystem"] or {}).get("mount_point") == "/" for part in disk["partitions"])
    ]


@pytest.mark.parametrize("series", ["custom/rocky9", "jammy"])
def test_a_recreate_keeps_the_system_on_the_bootable_device(series):
    definitions = {"kvm01": definition(1, distro_series=series, disk_layout={"bootable_device": "sdb"})}
    hardware = {"*": {"disks": DISKS, "commission": ["mirror", "ok"]}}
    lab = Lab(
        definitions, machines={"kvm01": held(1, "Ready")}, hardware=hardware, images=["jammy", "noble", "custom/rocky9"]
    )
    boot_from(lab, "kvm01", "sdb")
    lab.person("admin", "commission", "kvm01", skip_storage=1)
    lab.clock.sleep(600)

    result = lab.deploy().machines["kvm01"]

    assert (str(result.outcome), root_disks(lab)) == ("reached", ["SYSTEM"])


def test_a_key_that_cannot_reshape_does_not_give_up_its_claim():
    machines = {"kvm01": held(1, "Allocated", agent_name="maasflow", owner="ops")}
    lab = Lab({"kvm01": definition(1, disk_layout={"type": "lvm"})}, machines=machines, users={"ops": {"admin": False}})

    result = lab.deploy(api_key=lab.sim.key_for("ops")).machines["kvm01"]

    assert (result.outcome, lab.writes()) == ("blocked", [])
