import pytest

from tests.harness import Lab, bmc, definition, held, mac, outcomes

THREE_DISKS = {"disks": {"sda": "500G", "sdb": "500G", "sdc": "2T"}, "encrypted_disks": True}


@pytest.mark.parametrize(
    ("machine", "reason"),
    [
        (held(1, "Deployed"), "Deployed, so it may be in use"),
        (held(1, "Deployed", locked=True), "locked"),
        (held(1, "Rescue mode"), "somebody is working on it"),
        (held(1, "Failed deployment", owner="dbteam"), "owned by dbteam"),
        (held(1, "Failed commissioning", owner="dbteam"), "owned by dbteam"),
        (held(1, "Failed deployment", agent_name="terraform"), "held by another tool"),
        (held(1, "Allocated", agent_name="juju"), "held by another tool"),
        (held(1, "Broken"), "not by maasflow"),
        (held(1, "Failed testing", osystem="ubuntu"), "with an operating system on it"),
        (held(1, "Failed commissioning", held_data=True), "may hold data"),
    ],
)
def test_a_protected_machine_gets_no_write(machine, reason):
    lab = Lab(machines={"kvm01": machine})

    result = lab.wait("Ready").machines["kvm01"]

    assert result.outcome == "blocked"
    assert reason in result.reason
    assert lab.writes() == []


def test_a_protected_machine_that_moves_by_itself_is_watched():
    lab = Lab(machines={"kvm01": held(1, "Ready")}, users={"dbteam": {"admin": False}})
    lab.person("dbteam", "deploy", "kvm01")

    assert lab.wait("Deployed").ok
    assert [write.user for write in lab.sim.writes] == ["dbteam"]


def test_a_repaired_server_that_came_back_ready_is_not_deployed_over():
    lab = Lab()
    lab.deploy()
    lab.person("admin", "mark_broken", "kvm01", comment="bad DIMM")
    lab.clock.sleep(60)
    lab.person("admin", "test", "kvm01")
    lab.clock.sleep(600)
    before = lab.writes()

    machine = lab.deploy().machines["kvm01"]

    assert (machine.outcome, machine.status) == ("blocked", "Ready")
    assert lab.writes() == before


def test_a_released_server_is_deployed_again():
    lab = Lab()
    lab.deploy()
    lab.person("admin", "release", "kvm01")

    assert lab.deploy().ok


@pytest.mark.parametrize(
    ("keys", "wiped"),
    [
        ({}, ["sda"]),
        ({"recovery": {"fio": "all"}}, ["sda", "sdb", "sdc"]),
        ({"recovery": {"fio": "none"}}, []),
        ({"disk_layout": {"type": "flat", "root_device": "sdb"}}, ["sda", "sdb"]),
    ],
)
def test_fio_overwrites_only_the_disks_that_it_is_allowed(keys, wiped):
    lab = Lab({"kvm01": definition(1, **keys)}, hardware={"*": THREE_DISKS})

    lab.deploy()

    assert sorted(lab.sim.box("kvm01").wiped) == wiped


@pytest.mark.parametrize(
    ("keys", "extra"),
    [
        ({"pxe_interface_mac": mac(1)}, {}),
        (definition(1), {"bond": True}),
        (definition(1), {"raid": True}),
        (definition(1), {"pod": "vmhost"}),
    ],
)
def test_where_deleting_is_unsafe_the_machine_is_commissioned_in_place(keys, extra):
    lab = Lab({"kvm01": keys}, machines={"kvm01": held(1, "Failed commissioning", **extra)})

    assert lab.wait().machines["kvm01"].recoveries == ["recommission"]
    assert lab.writes() == ["commission"]


def test_zone_pool_domain_tags_and_description_survive_a_recreate():
    kept = {"zone": "east", "pool": "gold", "domain": "example.com", "description": "row 7", "tags": ["gpu", "nvme"]}
    site = {"zones": ["east"], "pools": ["gold"], "domains": ["example.com"]}
    lab = Lab(
        machines={"kvm01": held(1, "Failed commissioning", **kept)}, hardware={"*": {"commission": ["fail"]}}, **site
    )

    assert lab.wait().machines["kvm01"].recoveries == ["recreate", "recreate"]

    machine = lab.sim.machine("kvm01")
    assert {key: getattr(machine, key) for key in kept} | {"tags": sorted(machine.tags)} == kept


def test_a_vm_hosts_machine_is_never_marked_broken():
    lab = Lab(machines={"kvm01": held(1, "Failed deployment", pod="vmhost")})

    assert outcomes(lab.deploy()) == {"kvm01": "blocked"}
    assert lab.writes() == []


@pytest.mark.parametrize(("erases", "writes"), [(False, ["release", "allocate", "deploy"]), (True, [])])
def test_a_failed_deployment_without_an_owner_is_released_unless_that_erases(erases, writes):
    machines = {"kvm01": held(1, "Failed deployment", owner=None)}
    lab = Lab(machines=machines, config={"enable_disk_erasing_on_release": erases})

    assert lab.deploy().ok is not erases
    assert lab.writes() == writes


def test_a_mac_that_belongs_to_a_machine_in_use_blocks_with_both_named():
    lab = Lab(machines={"db01": held(1, "Deployed")})

    machine = lab.deploy().machines["kvm01"]

    assert (machine.outcome, machine.status, machine.system_id) == ("blocked", None, None)
    assert f"kvm01's {mac(1)} belongs to db01" in machine.reason
    assert lab.writes() == []


def test_a_shared_mac_blocks_a_machine_whatever_it_goes_through_meanwhile():
    definitions = {"kvm01": definition(1, interfaces={"b": {"mac": mac(9)}}), "kvm02": definition(2)}
    machines = {"kvm01": held(1, "Ready"), "db01": held(9, "Deployed")}
    lab = Lab(definitions, machines=machines, seconds={"commission": 100, "test": 60, "deploy": 600})
    lab.person("admin", "commission", "kvm01")

    machine = lab.deploy().machines["kvm01"]

    assert [span.status for span in machine.timeline] == ["Commissioning", "Testing", "Ready"]
    assert (machine.outcome, lab.writes("kvm01")) == ("blocked", ["commission"])
    assert f"{mac(9)} belongs to db01" in machine.reason


def test_a_machine_that_enlisted_itself_is_renamed_once_that_has_ended():
    lab = Lab(machines={"witty-otter": held(1, "Commissioning", enlisting=True)})
    system_id = lab.sim.machine("witty-otter").system_id

    assert lab.deploy().machines["kvm01"].system_id == system_id
    assert lab.writes() == ["update", "commission", "allocate", "deploy"]
    assert lab.sim.writes[0].at >= lab.began + 300


def test_an_ignored_machine_is_not_adopted():
    lab = Lab(machines={"spare1": held(1, "Ready")})

    assert outcomes(lab.deploy(ignore_machines="spare*")) == {"kvm01": "blocked"}
    assert lab.writes() == []


def test_a_machine_claimed_under_our_eyes_is_not_deployed():
    lab = Lab(machines={"kvm01": held(1, "Ready")})
    lab.once(
        lambda request: request.op == "allocate", lambda: lab.person("admin", "allocate", "kvm01", agent_name="juju")
    )

    assert outcomes(lab.deploy()) == {"kvm01": "blocked"}
    assert "deploy" not in lab.writes()


def test_a_claim_of_ours_that_was_never_deployed_is_resumed():
    lab = Lab(machines={"kvm01": held(1, "Allocated", agent_name="maasflow")})

    assert lab.deploy(attempts=0).ok
    assert lab.writes() == ["deploy"]


def test_the_machine_is_read_again_before_it_is_deleted():
    lab = Lab(machines={"kvm01": held(1, "Failed commissioning")})
    lab.once(lambda request: "results" in request.path, lambda: lab.person("admin", "commission", "kvm01"))

    assert lab.wait().machines["kvm01"].recoveries == []
    assert lab.writes() == ["commission"]


def test_a_machine_that_somebody_deletes_or_releases_during_the_run_is_left_so():
    lab = Lab(2, hardware={"kvm02": {"deploy": ["hang"]}})
    lab.after(100, lambda: lab.person("admin", "delete", "kvm01"))
    lab.after(700, lambda: lab.person("admin", "release", "kvm02"))

    result = lab.deploy()

    assert "somebody deleted it" in result.machines["kvm01"].reason
    assert "somebody released it" in result.machines["kvm02"].reason
    assert (lab.status("kvm01"), lab.status("kvm02")) == (None, "Ready")


def test_no_recipe_starts_that_the_key_cannot_finish():
    lab = Lab(machines={"kvm01": held(1, "Failed deployment", owner="ops")}, users={"ops": {"admin": False}})

    machine = lab.deploy(api_key=lab.sim.key_for("ops")).machines["kvm01"]

    assert "administrator's API key" in machine.reason
    assert lab.writes() == []


@pytest.mark.parametrize("status", ["New", "Failed commissioning", "Failed testing", "Allocated", "Failed deployment"])
def test_a_wait_with_no_attempts_sends_no_write(status):
    lab = Lab(machines={"kvm01": held(1, status)})

    assert not lab.wait("Deployed", attempts=0).ok
    assert lab.writes() == []


def test_our_comment_on_a_broken_machine_is_enough_to_finish_its_recipe():
    lab = Lab(machines={"kvm01": held(1, "Failed deployment")}, hardware={"*": THREE_DISKS})
    lab.person("admin", "mark_broken", "kvm01", comment="maasflow: redeploy-after-fio")

    assert lab.deploy().machines["kvm01"].recoveries == ["redeploy-after-fio"]
    assert lab.writes() == ["mark_broken", "mark_fixed", "commission", "allocate", "deploy"]


@pytest.mark.parametrize("typo", [{"zone": "eest"}, {"architecture": "s390x/generic"}, {"domain": "exmaple.com"}])
def test_a_machine_is_not_deleted_when_maas_would_refuse_to_create_it_again(typo):
    lab = Lab({"kvm01": definition(1, **typo)}, machines={"kvm01": held(1, "Failed commissioning")})

    machine = lab.wait().machines["kvm01"]

    assert (machine.outcome, next(iter(typo)) in machine.reason) == ("failed", True)
    assert set(lab.writes()) <= {"update"}


@pytest.mark.parametrize(
    "machines", [{"spare": held(1, "Ready")}, {"kvm01": held(1, "Failed commissioning", bond=True)}]
)
def test_an_adopted_or_recommissioned_machine_gets_the_pillars_bmc_address(machines):
    stale = {name: keys | {"power_parameters": {"power_address": "192.0.2.98"}} for name, keys in machines.items()}
    lab = Lab(machines=stale)

    assert lab.deploy().ok
    assert lab.writes()[0] == "update"
    assert lab.sim.machine("kvm01").power_parameters["power_address"] == bmc(1)


def test_erasing_that_the_pillar_itself_turns_on_forbids_a_release():
    region = {"maas_config": {"enable_disk_erasing_on_release": True}}
    lab = Lab(1, region, machines={"kvm01": held(1, "Failed deployment", owner=None)})

    assert outcomes(lab.deploy()) == {"kvm01": "blocked"}
    assert lab.writes() == ["set_config"]


def test_another_tools_failed_deployment_is_left_alone_although_it_has_lost_its_owner():
    lab = Lab(machines={"kvm01": held(1, "Failed deployment", owner=None, agent_name="terraform")})

    assert outcomes(lab.deploy()) == {"kvm01": "blocked"}
    assert lab.writes() == []


def test_a_server_that_left_deployed_holds_data_although_its_deployment_is_not_in_the_log():
    lab = Lab(machines={"kvm01": held(1, "Deployed")})
    lab.person("admin", "mark_broken", "kvm01", comment="bad DIMM")
    lab.person("admin", "commission", "kvm01")

    assert "may hold data" in lab.deploy().machines["kvm01"].reason
