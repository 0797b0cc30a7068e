"""`sync`: the settings that need no reinstall."""

import json

import pytest

import maasflow
from maasflow import api
from maasflow.report.json_output import plan_document, result_document
from maasflow.report.plan import plan_listing
from tests.harness import PASSWORD, Lab, bmc, definition, held, interrupt, mac, outcomes
from tests.sls.calls import call

SETTINGS = {"zone": "east", "pool": "ceph", "description": "rack 4\n", "tags": ["ssd", "gpu"]}
MAAS_LOGIN = {"power_address": bmc(1), "power_user": "maas", "power_pass": "only-in-maas", "cipher_suite_id": "17"}


def site(*machines, **keys):
    """A MAAS that has the zone and the pool, and a pillar that wants them for each machine."""
    machines = machines or [held(1, "Deployed", power_parameters=MAAS_LOGIN)]
    names = [f"kvm{number:02}" for number in range(1, len(machines) + 1)]
    wanted = {name: definition(number, **SETTINGS | keys) for number, name in enumerate(names, 1)}
    bystander = {"other": held(99, "Ready", zone="east", pool="ceph")}
    return Lab(wanted, machines=dict(zip(names, machines, strict=True)) | bystander)


def sync(lab, **arguments):
    return lab.run(maasflow.sync, **arguments)


def power(lab):
    return lab.sim.machine("kvm01").power_parameters


def wanted_power(lab):
    return lab.definitions["kvm01"]["power_parameters"]


@pytest.mark.parametrize("status", ["Deployed", "Ready", "New", "Failed commissioning", "Broken", "Allocated"])
def test_the_settings_are_sent_in_any_status_and_a_second_sync_sends_nothing(status):
    lab = site(held(1, status, tags=["theirs"]))

    machine = result_document(sync(lab))["machines"]["kvm01"]
    sent = lab.writes()

    assert (machine["outcome"], machine["status"]) == ("reached", status)
    assert (machine["zone"], machine["pool"], set(machine["tags"])) == ("east", "ceph", {"ssd", "gpu", "theirs"})
    assert lab.sim.machine("kvm01").description.strip() == "rack 4"
    assert set(sent) == {"update", "create", "update_nodes"}  # it creates the tags
    assert sync(lab).ok
    assert lab.writes() == sent


def test_a_new_bmc_address_leaves_the_login_and_the_other_parameters():
    lab = site()
    wanted_power(lab)["power_address"] = bmc(9)

    assert sync(lab).ok
    assert power(lab).items() >= (MAAS_LOGIN | {"power_address": bmc(9)}).items()


def test_credentials_are_sent_once_and_shown_nowhere(tmp_path):
    lab = site()
    planned = api.plan_sync(pillar=lab.pillar, credentials=True, **lab.connection)
    assert lab.writes() == []

    result = sync(lab, credentials=True, state_dir=tmp_path)
    sent = lab.writes()

    assert result.ok
    assert "power settings (ipmi, power_user, power_pass)" in planned.changes[0].summary
    assert (power(lab)["power_user"], power(lab)["power_pass"], power(lab)["cipher_suite_id"]) == (
        "bmc",
        PASSWORD,
        "17",
    )
    assert api.report(state_dir=tmp_path).machines == result.machines
    shown = f"{planned}{result}{lab.events}".encode() + b"".join(f.read_bytes() for f in tmp_path.rglob("*.*"))
    assert PASSWORD.encode() not in shown
    assert b"only-in-maas" not in shown
    assert sync(lab, credentials=True).ok
    assert lab.writes() == sent


def test_a_user_without_its_password_is_not_sent():
    lab = site()
    del wanted_power(lab)["power_password"]

    assert sync(lab, credentials=True).ok
    assert power(lab)["power_user"] == "maas"
    assert "none is sent, for: kvm01" in str(lab.events)


def test_another_power_type_needs_its_login():
    lab = site()
    wanted_power(lab)["power_type"] = "redfish"

    assert "add --credentials" in sync(lab).machines["kvm01"].reason
    assert lab.writes() == []
    assert sync(lab, credentials=True).ok
    assert (lab.sim.machine("kvm01").power_type, power(lab)["power_pass"]) == ("redfish", PASSWORD)


def test_the_only_bmc_password_is_not_dropped_for_another_power_type():
    lab = site(power_parameters={"power_type": "manual"})

    assert outcomes(sync(lab, credentials=True)) == {"kvm01": "blocked"}
    assert lab.writes() == []


@pytest.mark.parametrize(
    "machine",
    [
        held(1, "Deployed", owner="dbteam"),
        held(1, "Deployed", locked=True),
        held(1, "Deployed", agent_name="terraform"),
        held(1, "Rescue mode"),
        held(7, "Deployed"),
        held(1, "Deployed", pod=True, power_parameters={"power_address": bmc(8)}),
    ],
)
def test_a_machine_that_is_not_ours_gets_no_write_and_holds_up_no_other(machine):
    lab = site(machine, held(2, "Deployed"))

    assert [r.kind for r in api.plan_sync(pillar=lab.pillar, **lab.connection).remarks] == ["blocked"]
    assert outcomes(sync(lab)) == {"kvm01": "blocked", "kvm02": "reached"}
    assert (lab.sim.machine("kvm01").zone, lab.writes("kvm01")) == ("default", [])


def test_a_machine_that_is_locked_between_two_writes_gets_no_more():
    lab = site()
    lab.once(lambda _: lab.writes() == ["update"], lambda: lab.person("admin", "lock", "kvm01"))

    assert outcomes(sync(lab)) == {"kvm01": "blocked"}
    assert lab.writes() == ["update", "lock"]


def test_nothing_is_created_or_renamed():
    lab = Lab(2, machines={"brave-owl": held(1, "Ready")})

    assert outcomes(sync(lab)) == {"kvm01": "failed", "kvm02": "failed"}
    assert lab.writes() == []


@pytest.mark.parametrize(("kind", "name", "meant"), [("zone", "eats", "east"), ("pool", "cehp", "ceph")])
def test_a_zone_or_pool_that_maas_lacks_is_refused_before_any_write(kind, name, meant):
    lab = site(held(1, "Deployed"), held(2, "Deployed"))
    lab.definitions["kvm02"][kind] = name

    with pytest.raises(maasflow.BadInput, match=f'kvm02: MAAS has no {kind} "{name}".*{meant}'):
        sync(lab)
    assert lab.writes() == []


@pytest.mark.parametrize(
    "undo", [lambda m: setattr(m, "zone", "default"), lambda m: m.power_parameters.update(power_pass="old")]
)
def test_a_write_that_the_record_does_not_show_is_no_success(undo):
    lab = site()
    lab.sim.before_request = lambda _: undo(lab.sim.site.node_named("kvm01"))

    machine = sync(lab, credentials=True).machines["kvm01"]

    assert (machine.outcome, "still differs" in machine.reason) == (maasflow.Outcome.FAILED, True)


def test_a_tag_that_maas_computes_is_no_success():
    lab = site()
    lab.sim.call("admin", "POST", "tags/", name="gpu", definition="//node[@class='display']")

    machine = sync(lab).machines["kvm01"]

    assert (machine.tags, machine.reason) == (("ssd",), "MAAS's record still differs after: add tag gpu")


def test_an_interrupted_sync_resumes():
    lab = site()
    lab.once(lambda _: lab.writes() == ["update"], interrupt)
    with pytest.raises(maasflow.Interrupted):
        sync(lab)

    assert sync(lab).ok
    assert lab.writes().count("update") == 1


def test_a_fleet_of_failed_machines_does_not_trip_the_breaker():
    result = sync(site(*(held(number, "Failed commissioning") for number in range(1, 8))))

    assert (result.ok, result.notes) == (True, ())


def test_drift_names_the_command_that_ends_it():
    lab = site(tags=["ssd"], distro_series="focal", description=None, pool=None)

    planned = maasflow.plan(pillar=lab.pillar, **lab.connection)

    assert [each["command"] for each in plan_document(planned)["remarks"]] == ["sync", "sync", "upgrade"]
    assert "set zone east (maasflow sync)" in [line.text for line in plan_listing(planned)]
    sync(lab)
    assert [each.command for each in maasflow.plan(pillar=lab.pillar, **lab.connection).remarks] == ["upgrade"]


def test_salt_syncs_and_under_test_only_shows():
    lab = site()

    assert len(call(lab, "sync", test=True)["changes"]) == 3
    assert lab.writes() == []
    returned = call(lab, "sync", credentials=True)
    assert (returned["ok"], power(lab)["power_pass"]) == (True, PASSWORD)
    assert PASSWORD not in json.dumps(returned)
    lab.definitions["kvm01"]["pxe_interface_mac"] = mac(7)
    assert call(lab, "sync")["result"] is False


@pytest.mark.parametrize("fault", [{"fault": "lost"}, {"fault": "504", "applied": True}, {"fault": "502"}])
def test_a_write_whose_reply_went_astray_is_repeated_only_if_it_does_not_show(fault):
    lab = Lab(machines={"kvm01": held(1, "Deployed")}, api={"script": [{"op": "update", "nth": [1], **fault}]})

    assert sync(lab, credentials=True).ok
    assert lab.writes() == ["update"] * (1 + (fault["fault"] == "502"))


@pytest.mark.parametrize(("serial", "outcome"), [("XK2P01", "reached"), ("XK2P02", "blocked")])
def test_a_machine_with_no_mac_in_the_pillar_must_have_its_serial(serial, outcome):
    wanted = definition(9, serial=serial, testing_scripts=["not-uploaded-yet"], pxe_interface_mac=None)
    lab = Lab({"kvm01": wanted}, machines={"kvm01": held(1, "Deployed")}, hardware={"kvm01": {"serial": "XK2P01"}})

    assert outcomes(sync(lab)) == {"kvm01": outcome}
    assert power(lab)["power_address"] == bmc(9 if outcome == "reached" else 1)
