"""What a recovery keeps of a machine's record and of its failed deployment."""

import pytest

from tests.engine.test_disk_identity import admin, record
from tests.engine.test_release import reimage
from tests.harness import Lab, definition, held, held_rack


def deployed_by_hand(hardware, keys=None, version="3.4", **options):
    lab = Lab(
        {"kvm01": definition(1, **keys or {})},
        machines=held_rack(1, "Ready"),
        hardware={"*": hardware},
        version=version,
        images=["jammy", "noble", "esxi/8"],
    )
    assert lab.person("admin", "deploy", "kvm01", **options)[0] == 200
    lab.clock.sleep(7200)
    return lab


@pytest.mark.parametrize("keys", [{}, {"distro_series": None}])
@pytest.mark.parametrize("option", ["ephemeral_deploy", "enable_hw_sync"])
def test_a_redeploy_keeps_the_options_of_the_failed_try(option, keys):
    lab = deployed_by_hand({"deploy": ["no-pxe", "ok"]}, keys, **{option: "true"})

    assert (lab.deploy().ok, record(lab, "kvm01")[option]) == (True, True)


def test_a_claim_from_an_earlier_run_gets_the_settings_that_the_pillar_has_gained():
    keys = {"min_hwe_kernel": "hwe-22.04", "description": "Rack 2", "tags": ["blue"]}
    lab = Lab({"kvm01": definition(1, **keys)}, machines={"kvm01": held(1, "Allocated", agent_name="maasflow")})

    assert lab.deploy().ok
    machine = lab.sim.machine("kvm01")
    assert (machine.hwe_kernel, machine.description, machine.tags) == ("hwe-22.04", "Rack 2", ["blue"])
    assert "release" not in lab.writes()


def test_a_reimage_drops_hardware_sync_for_a_system_that_cannot_have_it():
    lab = deployed_by_hand({}, {"distro_series": "esxi/8"}, enable_hw_sync="true")

    assert (reimage(lab).ok, record(lab, "kvm01")["enable_hw_sync"]) == (True, False)


def test_a_deployment_to_memory_that_fails_again_touches_no_disk():
    lab = deployed_by_hand({"deploy": ["cloud-init", "cloud-init", "ok"]}, ephemeral_deploy="true")

    assert lab.deploy().ok
    assert (lab.sim.box("kvm01").wiped, lab.sim.box("kvm01").superblocks_wiped) == ([], set())


@pytest.mark.parametrize("version", ["3.4", "3.7"])
def test_a_machine_with_no_disks_fails_before_it_is_claimed(version):
    lab = Lab(hardware={"*": {"disks": {}}}, version=version)

    result = lab.deploy().machines["kvm01"]

    assert (result.outcome, "no disk in it" in result.reason, lab.writes()) == ("failed", True, ["create"])


def test_a_machine_with_no_disks_that_ran_from_memory_can_be_reimaged():
    lab = deployed_by_hand({"disks": {}}, ephemeral_deploy="true")

    assert (reimage(lab).ok, lab.sim.box("kvm01").deployments) == (True, 2)


def test_a_recreate_keeps_the_least_kernel():
    lab = Lab(machines=held_rack(1, "Failed commissioning"))
    admin(lab, "PUT", f"machines/{lab.sim.machine('kvm01').system_id}/", min_hwe_kernel="hwe-22.04")

    assert lab.deploy().machines["kvm01"].recoveries == ["recreate"]
    assert record(lab, "kvm01")["min_hwe_kernel"] == "hwe-22.04"
