"""What an export says of machines, and what deploying it back does to them."""

import pytest

import maasflow
from tests.harness import PASSWORD, Lab, bmc, definition, held, mac
from tests.sites.builders import left_out

LOGIN = {"power_user": "bmc-admin", "power_pass": PASSWORD}
POWERS = {
    "ipmi": {"power_address": bmc(1), "k_g": "0x" + "ab" * 20, **LOGIN},
    "redfish": {"power_address": bmc(1), **LOGIN},
    "virsh": {"power_address": f"qemu+ssh://bmc-admin:{PASSWORD}@192.0.2.9/system", "power_id": "vm1"},
    "webhook": {f"power_{verb}_uri": f"https://pdu.example.com/{PASSWORD}/{verb}" for verb in ("on", "off", "query")},
}


def site(status, power_type="ipmi", **keys):
    power = {"power_type": power_type, "power_parameters": POWERS[power_type]}
    return Lab({}, machines={"kvm01": held(1, status, **power, **keys)})


def export(lab, **arguments):
    return maasflow.export(**lab.connection | arguments)


def entries(exported):
    return exported.data["maas"]["region"]["machines"]


@pytest.fixture
def saved(tmp_path):
    def saved(exported):
        (tmp_path / "site.sls").write_text(exported.text, encoding="utf-8")
        return tmp_path / "site.sls"

    return saved


def test_a_machine_is_exported_with_its_record_and_image():
    lab = site("Deployed", zone="east", tags=["gpu"], description="slot 4", osystem="custom", distro_series="rocky9")
    entry = entries(export(lab))["kvm01"]

    assert (entry["pxe_interface_mac"], entry["distro_series"]) == (mac(1), "custom/rocky9")
    assert (entry["zone"], entry["tags"], entry["description"]) == ("east", ["gpu"], "slot 4")
    assert entry["power_parameters"]["power_address"] == bmc(1)
    assert lab.sim.writes == []


@pytest.mark.parametrize(
    "keys", [{}, {"min_hwe_kernel": "hwe-22.04"}, {"enable_hw_sync": True}, {"ephemeral_deploy": True}]
)
def test_an_export_has_the_options_that_a_redeploy_needs(keys):
    lab = Lab({"kvm01": definition(1, **keys)}, version="3.7")
    assert lab.deploy().ok

    entry = entries(export(lab))["kvm01"]

    assert {key: entry[key] for key in entry.keys() & {"min_hwe_kernel", "enable_hw_sync", "ephemeral_deploy"}} == keys


def test_the_site_is_listed_once_however_many_machines_it_has():
    requests = []
    for size in (1, 12):
        lab = Lab({}, machines={f"kvm{n}": held(n, "Deployed") for n in range(1, size + 1)})
        assert len(export(lab).machines) == size
        requests.append(len(lab.sim.log))

    assert requests[0] == requests[1]


def test_a_tag_that_maas_computes_is_defined_but_not_put_on_machines():
    lab = site("Ready", tags=["gpu", "big"])
    assert lab.sim.call("admin", "PUT", "tags/big/", definition="//node")[0] == 200
    exported = export(lab)

    assert entries(exported)["kvm01"]["tags"] == ["gpu"]
    assert exported.data["maas"]["region"]["tags"]["big"]["definition"] == "//node"


@pytest.mark.parametrize("status", ["New", "Failed commissioning", "Ready"])
@pytest.mark.parametrize("power_type", POWERS)
def test_an_export_without_secrets_never_drops_the_credentials_in_maas(saved, status, power_type):
    lab = site(status, power_type)
    system_id, exported = lab.sim.machine("kvm01").system_id, export(lab)
    result = lab.deploy(pillar=saved(exported), attempts=2)

    assert not any(secret in exported.text + repr(exported) for secret in (PASSWORD, "bmc-admin", "abab"))
    assert (result.ok, result.machines["kvm01"].system_id, left_out(exported)) == (True, system_id, [])
    assert "delete" not in lab.writes()
    assert "update" not in lab.writes("kvm01")


def test_a_stale_export_does_not_change_the_power_type_and_so_drop_the_credentials():
    exported, lab = export(site("Ready", "ipmi")), site("Ready", "redfish")

    assert lab.deploy(pillar=exported.data).ok
    assert lab.sim.machine("kvm01").power_type == "redfish"


@pytest.mark.parametrize("power_type", POWERS)
def test_with_secrets_it_can_be_created_elsewhere_and_is_no_drift(saved, power_type):
    lab, empty = site("Deployed", power_type), Lab({})
    pillar = saved(export(lab, secrets=True))
    plan = maasflow.plan(pillar=pillar, **lab.connection)

    assert (plan.changes, plan.remarks) == ((), ())
    assert empty.deploy(pillar=pillar).ok
    assert empty.sim.machine("kvm01").power_type == power_type


@pytest.mark.parametrize("text", ["{{ 7 * 7 }}", "{% raw %} {# x", "${maas:region:domain}", "no", "a\n  b: é\x1b"])
def test_text_from_maas_stays_text(saved, text):
    checked = maasflow.check(saved(export(site("Deployed", description=text))))

    assert (checked.errors, checked.fleet.machines["kvm01"].description) == ((), text)


def test_what_the_check_would_refuse_is_left_out_and_named(saved):
    twin = held(2, "Ready", power_parameters={"power_address": bmc(1), "power_user": "other"})
    exported = export(Lab({}, machines={"kvm01": held(1, "Ready"), "kvm02": twin}))

    assert maasflow.check(saved(exported)).ok
    assert ["power_parameters" in entry for entry in entries(exported).values()] == [True, False]
    assert "# Left out: kvm02: power_parameters: kvm02 has the same BMC address as kvm01" in exported.text


def test_a_user_who_is_no_administrator_is_told_what_is_missing():
    lab = site("Deployed", owner="ops")
    exported = export(lab, api_key=lab.sim.key_for("ops"))

    assert "power_parameters" not in entries(exported)["kvm01"]
    assert any("ops is no administrator" in note for note in exported.left_out)


def test_a_string_is_refused_for_the_secrets_switch():
    with pytest.raises(maasflow.BadInput, match="True or False"):
        export(site("Ready"), secrets="false")


def test_a_secret_of_the_region_is_named_but_not_written():
    lab = site("Ready")
    assert lab.sim.call("admin", "POST", "maas/", "set_config", name="vcenter_password", value="v-s3cret")[0] == 200
    exported = export(lab)

    assert "v-s3cret" not in exported.text
    assert [note for note in exported.left_out if note.startswith("maas_config") and "is a secret" in note]
    assert "v-s3cret" in export(lab, secrets=True).text
