"""A machine that the pillar knows only by its serial and its BMC."""

import pytest

import maasflow
from maasflow.model.identity import bmc_key, serial_key
from maasflow.sim.scripts import Kind
from tests.harness import Lab, bmc, definition, held, outcomes

SERIAL = "XK2P01"


def server(number=1, **keys):
    return definition(number, **{"pxe_interface_mac": None, "serial": f"XK2P{number:02}", **keys})


def lab_with(machines=None, hardware=None, region=None, **keys):
    hardware = {"kvm01": {"serial": SERIAL}, **(hardware or {})}
    return Lab({"kvm01": server(**keys)}, region, machines=machines or {}, hardware=hardware)


def plan(lab):
    return [change.action for change in maasflow.plan(pillar=lab.pillar, **lab.connection).changes]


def bmc_lists(lab):
    lists = []
    lab.sim.before_request = lambda r: lists.append(r) if (r.path, r.op) == ("machines/", "power_parameters") else None
    return lists


def test_a_rack_is_created_from_its_bmcs_with_one_list_of_them_for_each_commissioning():
    numbers = range(1, 13)
    hardware = {f"kvm{number:02}": {"serial": f"XK2P{number:02}"} for number in numbers}
    lab = Lab({f"kvm{number:02}": server(number) for number in numbers}, hardware=hardware)
    assert plan(lab)[:4] == ["create", "commission", "allocate", "deploy"]
    lists = bmc_lists(lab)

    assert lab.deploy().ok
    sent = lab.writes()
    assert lab.deploy().ok
    assert (len(lists), lab.writes()) == (2, sent)


@pytest.mark.parametrize("address", [bmc(1), "2001:DB8:0:0::1", "[2001:db8::1]:623", "https://[2001:db8::1]/redfish"])
def test_the_bmc_of_a_machine_in_use_gets_no_write(address):
    lab = lab_with({"db01": held(9, "Deployed", power_parameters={"power_address": address})})

    result = lab.deploy()

    assert (outcomes(result), lab.writes()) == ({"kvm01": "blocked"}, [])
    assert "BMC 2001:db8::1 belongs to db01" in result.machines["kvm01"].reason


def test_the_bmc_of_a_rack_controller_gets_no_write():
    lab = Lab({"kvm01": server()}, racks={"rack1": {"power_address": bmc(1)}})

    assert "belongs to the rack controller" in lab.deploy().machines["kvm01"].reason
    assert lab.writes() == []


def test_a_bmc_that_is_added_while_a_machine_is_queued_is_seen():
    hardware = {"kvm01": {"serial": SERIAL}}
    lab = Lab({"kvm01": server(1), "kvm02": server(2)}, {"rollout": {"canary": 1}}, hardware=hardware)
    fields = {"power_type": "ipmi", "power_parameters_power_address": bmc(2), "architecture": "amd64/generic"}
    lab.after(200, lambda: lab.sim.call("admin", "POST", "machines/", hostname="db01", deployed="true", **fields))

    assert outcomes(lab.deploy()) == {"kvm01": "reached", "kvm02": "blocked"}
    assert lab.status("kvm02") is None


@pytest.mark.parametrize("record", [held(9, "Ready"), held(1, "New"), held(1, "Commissioning", enlisting=True)])
def test_an_idle_server_with_the_serial_or_the_bmc_is_adopted(record):
    lab = lab_with({"wise-fox": record}, {"wise-fox": {"serial": SERIAL.lower()}})
    system_id = lab.sim.machine("wise-fox").system_id
    assert "create" not in plan(lab)

    result = lab.deploy()

    assert (result.ok, result.machines["kvm01"].system_id) == (True, system_id)


@pytest.mark.parametrize(
    ("machines", "serial"),
    [
        ({"one": held(9, "Deployed")}, SERIAL),
        ({"one": held(9, "Allocated", owner="dbteam")}, SERIAL),
        ({"one": held(1, "Ready")}, "OTHER1"),
        ({"one": held(8, "Ready"), "two": held(9, "Ready")}, SERIAL),
        ({"one": held(8, "Ready"), "fresh": held(1, "New")}, SERIAL),
    ],
    ids=["deployed", "owned", "another serial", "the serial twice", "serial and BMC disagree"],
)
def test_a_server_that_is_in_use_or_in_doubt_is_not_adopted(machines, serial):
    lab = lab_with(machines, {name: {"serial": serial} for name in ("one", "two")})

    assert (outcomes(lab.deploy()), lab.writes()) == ({"kvm01": "blocked"}, [])


@pytest.mark.parametrize("keys", [{}, {"disk_layout": {"type": "lvm"}}, {"testing_scripts": ["fio"]}])
def test_it_gets_an_efi_partition(keys):
    lab = lab_with(**keys)

    assert lab.deploy().ok
    assert "/boot/efi" in lab.sim.machine("kvm01").storage.mount_points
    assert (lab.writes().count("commission"), plan(lab)) == (1, [])


def test_a_later_run_commissions_it_again_and_repeats_no_test():
    lab = lab_with()
    fields = {"power_type": "ipmi", "power_parameters_power_address": bmc(1), "architecture": "amd64/generic"}
    lab.sim.call("admin", "POST", "machines/", hostname="kvm01", **fields)
    assert lab.wait().ok
    machine = lab.sim.machine("kvm01")
    tests = machine.current[Kind.TESTING]
    assert (machine.boot_method, list(machine.storage.mount_points)) == (None, ["/"])

    assert lab.deploy(until="ready").ok
    assert (machine.boot_method, "/boot/efi" in machine.storage.mount_points) == ("uefi", True)
    assert machine.current[Kind.TESTING] is tests


def test_it_is_not_deployed_while_its_boot_method_is_unknown():
    lab = lab_with(hardware={"kvm01": {"serial": SERIAL, "commission": ["ok", "stay-new"]}})

    assert "whether it boots by UEFI" in lab.deploy().machines["kvm01"].reason
    assert (lab.status("kvm01"), "allocate" in lab.writes()) == ("Ready", False)


def test_a_destructive_test_waits_for_the_serial_and_runs_once():
    lab = lab_with(testing_scripts=["memtester", "fio"])
    assert plan(lab) == ["create", "commission", "test", "allocate", "deploy"]

    assert lab.deploy(until="ready").ok
    assert lab.writes() == ["create", "commission", "test"]
    assert lab.deploy().ok
    assert lab.sim.machine("kvm01").box.wiped == ["sda"]


def test_a_test_that_was_held_back_still_runs_after_a_new_machine_is_erased():
    lab = lab_with(testing_scripts=["fio"])

    assert lab.deploy(machines="kvm01", reimage=True, erase=True).ok
    assert (lab.sim.box("kvm01").erasures, lab.writes()[-3:]) == (1, ["test", "allocate", "deploy"])


def test_a_failed_test_that_was_held_back_is_final():
    lab = lab_with(hardware={"kvm01": {"serial": SERIAL, "test": ["fail"]}}, testing_scripts=["fio"])

    assert (outcomes(lab.deploy()), lab.status("kvm01")) == ({"kvm01": "failed"}, "Failed testing")


@pytest.mark.parametrize("recipes", [{}, {"recreate": {"steps": ["fio"]}}])
def test_no_disk_of_the_wrong_server_is_written(recipes):
    hardware = {"kvm01": {"serial": "OTHER1", "commission": ["fail", "ok"]}}
    lab = lab_with(hardware=hardware, region={"recovery": {"recipes": recipes}}, testing_scripts=["storage"])

    assert lab.deploy().machines["kvm01"].cause.key == "wrong-hardware"
    box = lab.sim.machine("kvm01").box
    assert (lab.status("kvm01"), box.wiped, box.superblocks_wiped) == ("Ready", [], set())


def test_the_wrong_server_is_not_erased():
    lab = lab_with({"kvm01": held(1, "Ready")}, {"kvm01": {"serial": "OTHER1"}})

    assert outcomes(lab.run(maasflow.release, machines="kvm01", erase=True)) == {"kvm01": "blocked"}
    assert outcomes(lab.deploy(machines="kvm01", reimage=True, erase=True)) == {"kvm01": "failed"}
    assert lab.writes() == []


def test_a_destructive_commissioning_script_is_refused():
    text = "#!/bin/sh\n# Start MAAS 1.0 script metadata\n# destructive: true\n# End MAAS 1.0 script metadata\n"
    lab = lab_with(region={"commissioning_scripts": {"wipe": {"content": text}}})

    assert "wipe is destructive" in lab.deploy().machines["kvm01"].reason
    assert lab.status("kvm01") is None


@pytest.mark.parametrize(("recipes", "used"), [({}, "recreate"), ({"recreate": False}, "recommission")])
def test_it_is_recovered(recipes, used):
    hardware = {"kvm01": {"serial": SERIAL, "commission": ["fail", "ok"]}}

    result = lab_with(hardware=hardware, region={"recovery": {"recipes": recipes}}).deploy()

    assert (result.ok, result.machines["kvm01"].recoveries) == (True, [used])


def test_a_recovery_does_not_point_its_record_at_another_machines_bmc():
    lab = lab_with({"kvm01": held(8, "Failed commissioning"), "db01": held(1, "Deployed")})

    assert (outcomes(lab.deploy()), lab.writes(), plan(lab)) == ({"kvm01": "blocked"}, [], [])


@pytest.mark.parametrize(("keys", "again"), [({}, ["commission"]), ({"pxe_interface_mac": "52:54:00:00:00:01"}, [])])
def test_a_busy_bmc_at_the_create_costs_no_attempt(keys, again):
    lab = lab_with(hardware={"kvm01": {"serial": SERIAL, "commission": ["power-refused", "ok"]}}, **keys)

    result = lab.deploy(attempts=0)

    assert (result.ok, result.machines["kvm01"].recoveries) == (True, [])
    assert lab.writes() == ["create", "commission", *again, "allocate", "deploy"]


def test_a_bmc_that_stays_busy_fails_the_machine():
    lab = lab_with(hardware={"kvm01": {"commission": ["power-refused"]}})

    result = lab.deploy(attempts=0).machines["kvm01"]

    assert (result.status, result.cause.key, lab.writes().count("commission")) == ("New", "power", 5)


@pytest.mark.parametrize(
    ("definitions", "words"),
    [
        ({"kvm01": server(serial="To Be Filled By O.E.M.")}, "identifies no server"),
        ({"kvm01": server(1), "kvm02": server(2, serial="xk2p01")}, "the same serial number"),
        ({"kvm01": server(power_parameters={"power_type": "ipmi", "power_address": "b.example.com"})}, "IP address"),
        ({"kvm01": server(power_parameters=None)}, "MAAS must have it already"),
    ],
)
def test_check_names_the_problem(definitions, words):
    checked = maasflow.check(pillar=Lab(definitions).pillar)

    (problem,) = (*checked.errors, *checked.warnings)
    assert words in str(problem)


def test_one_bmc_has_one_key():
    same = ["192.0.2.1", " 192.000.002.001:623", "https://ops:pw@192.0.2.1/redfish/v1", "::ffff:192.0.2.1"]

    assert {bmc_key(address) for address in same} == {"192.0.2.1"}
    assert bmc_key("BMC1.example.com.") == bmc_key("bmc1.example.com")
    assert bmc_key("192.0.2.1:6231") not in (bmc_key("192.0.2.1:6232"), "192.0.2.1")
    assert bmc_key("qemu+ssh://ops@192.0.2.1/system") is bmc_key("") is None


@pytest.mark.parametrize(
    "serial", ["", "Default string", "0123456789", "000000", "Not Specified", "System Serial Number"]
)
def test_a_placeholder_is_no_serial(serial):
    assert serial_key(serial) is None


@pytest.mark.parametrize("config", [{}, {"enable_disk_erasing_on_release": True}])
def test_a_running_server_with_its_hostname_and_another_serial_is_not_released(config):
    machines, hardware = {"kvm01": held(1, "Deployed")}, {"kvm01": {"serial": "OTHER1"}}
    lab = Lab({"kvm01": server()}, machines=machines, hardware=hardware, config=config)

    assert (outcomes(lab.run(maasflow.release, machines="kvm01")), lab.writes()) == ({"kvm01": "blocked"}, [])
