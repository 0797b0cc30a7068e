"""Faults that the stateful test found, each at its simplest."""

from tests.harness import Lab, definition, held, outcomes


def test_a_tag_lost_in_an_outage_is_not_taken_as_given_because_the_machine_moved_on():
    lab = Lab(machines={"kvm01": held(1, "Failed commissioning", tags=["gpu"])})
    outage = {"start": 0, "end": 500, "fault": "reset"}
    lab.once(lambda request: request.op == "update_nodes", lambda: lab.sim.set_api(outages=[outage]))

    assert lab.wait().ok
    assert lab.sim.machine("kvm01").tags == ["gpu"]


def test_a_machine_that_a_colleague_takes_while_we_tag_it_is_not_commissioned():
    lab = Lab(
        {"kvm01": definition(1, tags=["web"])}, machines={"kvm01": held(1, "New")}, users={"dbteam": {"admin": True}}
    )
    lab.once(lambda request: request.op == "update_nodes", lambda: lab.person("dbteam", "rescue_mode", "kvm01"))

    assert outcomes(lab.deploy()) == {"kvm01": "blocked"}
    assert "commission" not in lab.writes()


def test_a_machine_that_a_person_renames_after_a_recipe_is_not_renamed_back():
    lab = Lab(machines={"kvm01": held(1, "Failed testing")})
    path = f"machines/{lab.sim.machine('kvm01').system_id}/"
    overridden = lambda _: "override_failed_testing" in lab.writes()  # noqa: E731
    lab.once(overridden, lambda: lab.sim.call("admin", "PUT", path, hostname="db01"))

    lab.deploy()

    assert lab.writes().count("update") == 1
    assert lab.sim.machine("db01")
