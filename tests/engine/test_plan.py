import pytest

import maasflow
from maasflow.model.actions import Settings, Update
from maasflow.model.events import Notice, Sent
from maasflow.model.spec import Power
from tests.harness import Lab, definition, held, mac, outcomes

SHAPE = {
    "interfaces": {"pxe": {"mac": mac(1), "mode": "static", "ip": "192.0.2.50", "subnet": "192.0.2.0/24"}},
    "disk_layout": {"type": "lvm"},
}


def plan(lab, **arguments):
    return maasflow.plan(pillar=lab.pillar, **lab.connection, **arguments)


@pytest.mark.parametrize("arguments", [{}, {"machines": "kvm01", "reimage": True}])
@pytest.mark.parametrize(
    "machines",
    [
        {},
        {"otter": held(1, "New")},
        *({"kvm01": held(1, status)} for status in ("New", "Ready", "Allocated", "Deployed", "Broken")),
        *({"kvm01": held(1, f"Failed {stage}")} for stage in ("commissioning", "testing", "deployment")),
        {"kvm01": held(1, "Ready", held_data=True)},
    ],
)
def test_the_plan_is_what_deploy_then_sends(machines, arguments):
    lab = Lab({"kvm01": definition(1, tags=["web"], zone="east")}, {"zones": ["east"]}, machines=machines)

    planned = plan(lab, **arguments)
    assert lab.writes() == []
    lab.deploy(**arguments)

    assert [(c.target, c.action) for c in planned.changes] == [
        (event.machine, event.action) for event in lab.events if isinstance(event, Sent)
    ]


def test_the_plan_names_the_recipe_and_marks_what_is_destructive():
    lab = Lab(machines={"kvm01": held(1, "Failed commissioning")})

    changes = plan(lab).changes

    assert [change.action for change in changes if change.destructive] == ["delete", "deploy"]
    assert changes[0].summary == "delete (recipe recreate)"


def test_network_and_storage_are_in_outline_until_the_hardware_is_known():
    lab = Lab({"kvm01": definition(1, **SHAPE)})

    assert [change.action for change in plan(lab).changes] == ["create", "network", "storage", "allocate", "deploy"]


def test_a_difference_on_a_deployed_machine_is_drift_and_rewritten_credentials_are_not():
    lab = Lab()
    lab.deploy()
    assert plan(lab) == maasflow.model.plan.Plan()
    lab.definitions["kvm01"] |= {**SHAPE, "distro_series": "noble"}
    sent = lab.writes()

    planned = plan(lab)

    assert planned.changes == ()
    assert {remark.kind for remark in planned.remarks} == {"drift"}
    assert all(word in str(planned.remarks) for word in ("192.0.2.50", "lvm", "noble"))
    assert lab.deploy().ok
    assert lab.writes() == sent


def test_a_missing_image_is_reported_before_any_machine_is_touched():
    lab = Lab({"kvm01": definition(1), "kvm02": definition(2, distro_series="custom/rocky9")})

    assert outcomes(lab.deploy()) == {"kvm01": "reached", "kvm02": "failed"}
    first = next(event for event in lab.events if isinstance(event, Notice | Sent))
    assert "MAAS has no custom/rocky9 image" in first.text
    assert lab.writes("kvm02") == []


def test_a_layout_that_does_not_fit_fails_the_machine_before_anything_on_it_is_changed():
    keys = SHAPE | {"disk_layout": {"type": "flat", "root_device": "sdz"}, "tags": ["web"]}
    lab = Lab({"kvm01": definition(1, **keys)}, machines={"kvm01": held(1, "Ready")})

    assert lab.deploy().machines["kvm01"].cause.key == "misfit"
    assert lab.writes() == []


def test_an_old_claim_with_another_layout_is_given_up_and_shaped_first():
    lab = Lab({"kvm01": definition(1, **SHAPE)}, machines={"kvm01": held(1, "Allocated", agent_name="maasflow")})

    assert lab.deploy().ok
    assert (lab.writes()[0], plan(lab).remarks) == ("release", ())


def test_shaping_stops_when_somebody_claims_the_machine_halfway():
    lab = Lab(
        {"kvm01": definition(1, **SHAPE)}, machines={"kvm01": held(1, "Ready")}, users={"dbteam": {"admin": True}}
    )
    lab.once(lambda _: lab.sim.writes, lambda: lab.person("dbteam", "allocate", "kvm01"))

    assert outcomes(lab.deploy()) == {"kvm01": "blocked"}
    assert [write.user for write in lab.sim.writes] == ["admin", "dbteam"]


def test_a_cache_mode_that_differs_is_seen_although_the_record_lacks_it():
    disks = {"sda": "500G", "sdb": {"size": "100G", "tags": ["ssd"]}}
    layout = {"type": "bcache", "cache_mode": "writeback"}
    lab = Lab({"kvm01": definition(1, disk_layout=layout)}, hardware={"*": {"disks": disks}})
    assert lab.deploy().ok
    assert plan(lab).remarks == ()

    layout["cache_mode"] = "writearound"

    assert plan(lab).remarks


def test_a_machine_with_nothing_but_dhcp_is_deployed():
    assert Lab({"kvm01": definition(1, interfaces={"pxe": {"mac": mac(1), "mode": "dhcp"}})}).deploy().ok


def test_ipmi_workaround_flags_go_out_as_a_multiple_choice():
    lab = Lab()
    lab.definitions["kvm01"]["power_parameters"]["workaround_flags"] = "authcap,idzero"

    assert lab.deploy().ok
    assert lab.sim.writes[0].params["power_parameters_workaround_flags"] == ["authcap", "idzero"]
    assert plan(lab).remarks == ()


def remarks_of(lab, **arguments):
    plan = maasflow.plan(pillar=lab.pillar, **lab.connection, **arguments)
    return {remark.target: (remark.kind, remark.text) for remark in plan.remarks}, {c.target for c in plan.changes}


def test_a_machine_that_comes_after_an_undeployed_one_is_skipped_as_deploy_skips_it():
    lab = Lab(2)
    lab.definitions["kvm02"]["after"] = ["kvm01"]

    remarks, changed = remarks_of(lab, machines="kvm02")

    assert remarks == {"kvm02": ("skipped", lab.deploy(machines="kvm02").machines["kvm02"].reason)}
    assert (changed, lab.writes()) == (set(), [])
    assert remarks_of(lab) == ({}, {"kvm01", "kvm02"})


def test_the_plan_names_the_machines_that_the_breaker_holds_back():
    lab = Lab(5, machines={f"kvm{number:02}": held(number, "Failed commissioning") for number in range(1, 6)})

    remarks, changed = remarks_of(lab)

    waiting = ("waiting", "held back by the breaker until the probe, kvm01, is through")
    assert remarks == dict.fromkeys(["kvm02", "kvm03", "kvm04", "kvm05"], waiting)
    assert len(changed) == 5


def test_a_description_that_mentions_power_settings_does_not_hide_a_changed_bmc_address():
    update = Update(Settings(description="check the power settings"))

    assert "power settings" in update.summary
    assert update.record.options == frozenset()
    assert Update(Settings(power=Power("ipmi"))).record.options == {"power"}
