"""Settings, keys, scripts, domains, secrets and failures, against the simulator."""

import pytest

from maasflow.model.errors import MaasUnavailable
from tests.engine.region.builders import RegionLab
from tests.sites.region import KEYRING, ssh_key

DDNS = 'key ddns { algorithm hmac-sha256; secret "c2VjcmV0LWtleQ=="; }'
SECRETS = {
    "maas_config": {"vcenter_password": "vc-s3cret", "http_proxy": "http://me:proxy-s3cret@proxy.example.com:3128/"},
    "package_repositories": {"tools": {"url": "http://ci:repo-s3cret@repo.example.com/a"}},
    "boot_sources": {"mine": {"url": "http://ci:image-s3cret@images.example.com/", "keyring_file": KEYRING}},
    "dhcp_snippets": {"ddns": {"value": DDNS}},
    "commissioning_scripts": {"60-bmc": {"content": "#!/bin/sh\nPASSWORD=script-s3cret\n"}},
}


def test_only_what_the_pillar_mentions_is_read():
    lab = RegionLab()

    assert lab.reach({}) == []
    assert lab.sim.log == []
    assert [change.kind for change in lab.plan({"zones": ["a"], "sshprefs": ssh_key(1)}).changes] == [
        "zones",
        "sshprefs",
    ]
    assert [request.path for request in lab.sim.log] == ["zones/", "account/prefs/sshkeys/"]


def test_what_the_pillar_does_not_state_stays():
    lab = RegionLab()
    lab.reach({"tags": {"gpu": {"comment": "old", "kernel_opts": "quiet"}, "other": {}}})

    assert lab.reach({"tags": {"gpu": {"comment": "new"}}}) == ["tag gpu: change comment from old to new"]
    assert {"gpu": {"comment": "new", "kernel_opts": "quiet"}, "other": {}}.items() <= lab.export()["tags"].items()


def test_a_key_under_another_comment_is_the_same_key():
    lab = RegionLab()
    lab.ask("POST", "account/prefs/sshkeys/", key=ssh_key(1, "laptop") + "\n")

    assert lab.reach({"sshprefs": [ssh_key(1, "desk")]}) == []


@pytest.mark.parametrize("off", ["no", "0", False])
def test_a_boolean_setting_is_turned_off_however_that_is_spelt(off):
    lab = RegionLab()

    lab.reach({"maas_config": {"enable_analytics": off}})

    assert lab.get("maas/", "get_config", name="enable_analytics") is False


def test_a_script_is_compared_by_its_text():
    lab = RegionLab()
    lab.reach({"commissioning_scripts": {"60-fw": {"content": "#!/bin/sh\necho 1\n"}}})

    assert len(lab.reach({"commissioning_scripts": {"60-fw": {"content": "#!/bin/sh\necho 2\n"}}})) == 1
    assert lab.export()["commissioning_scripts"] == {"60-fw": {"content": "#!/bin/sh\necho 2\n"}}


@pytest.mark.parametrize(("kept", "names"), [([], ["example.com"]), (["maas"], ["example.com", "maas"])])
def test_the_default_domain_is_renamed_unless_the_old_one_is_kept(kept, names):
    lab, sections = RegionLab(), {"domain": "example.com", "domains": kept}
    assert lab.plan(sections).changes[-1].kind == "domain"

    lab.reach(sections)

    assert {each["name"]: each["is_default"] for each in lab.get("domains/")} == {
        name: name == "example.com" for name in names
    }


def test_no_secret_is_shown_old_or_new_or_exported_unasked():
    lab = RegionLab()
    changed = {"maas_config": {"vcenter_password": "new-s3cret", "http_proxy": "http://proxy.example.com/"}}

    shown = [lab.plan(SECRETS), lab.reach(SECRETS), lab.export(secrets=False), lab.plan(changed), lab.events]

    assert not any(secret in repr(shown) for secret in ("s3cret", "c2VjcmV0"))
    assert repr(lab.export(secrets=True)).count("s3cret") == 5
    assert lab.reach(lab.export(secrets=False)) == []


def test_a_secret_that_maas_repeats_in_a_refusal_is_masked():
    result = RegionLab().converge({"maas_config": {"default_distro_series": "http://me:s3cret-word@example.com"}})

    [(_, words)] = result.errors
    assert "is not a valid release" in words
    assert "s3cret" not in words


def test_a_new_maas_exports_none_of_its_defaults_nor_its_name():
    exported = RegionLab().export()

    assert exported["maas_config"] == {"commissioning_distro_series": "noble", "default_distro_series": "noble"}
    assert exported.keys().isdisjoint({"zones", "pools", "domain", "domains", "commissioning_scripts"})


def test_a_refusal_is_that_items_error_and_the_rest_go_on():
    lab = RegionLab()
    fabrics = {"no blanks": {"vlans": {10: {}}}}

    result = lab.converge({"maas_config": {"nope": "1"}, "fabrics": fabrics, "zones": ["a"]})

    assert dict(result.errors) == {
        "setting nope": "nope: nope is not a valid config setting",
        "fabric no blanks": "name: Invalid fabric name: no blanks.",
        "VLAN 10 of fabric no blanks": "It needs fabric no blanks, which could not be made.",
    }
    assert [change.target for change in result.changes] == ["zone a"]


def test_what_only_an_admin_may_read_is_an_error_for_others():
    plan = RegionLab("joe").plan({"boot_sources": SECRETS["boot_sources"], "sshprefs": [ssh_key(1)]})

    assert [target for target, _ in plan.errors] == ["boot_sources"]
    assert [change.kind for change in plan.changes] == ["sshprefs"]


def test_a_snippet_whose_reply_was_lost_is_made_once():
    lab = RegionLab(api={"script": [{"method": "POST", "fault": "lost"}]})

    assert len(lab.reach({"dhcp_snippets": {"a": {"value": "# a"}}})) == 1
    assert len(lab.get("dhcp-snippets/")) == 1


def test_a_write_that_always_conflicts_is_given_up():
    lab = RegionLab(api={"script": [{"method": "POST", "path": "zones/", "fault": "409"}]})

    result = lab.converge({"zones": ["a"], "pools": ["b"]})

    assert ([target for target, _ in result.errors], [each.target for each in result.changes]) == (
        ["zone a"],
        ["pool b"],
    )
    assert len(lab.sim.writes) == 4


def test_an_outage_is_retried_until_the_timeout():
    lab = RegionLab(api={"rates": {"502": 1}})
    with pytest.raises(MaasUnavailable):
        lab.converge({"zones": ["a"]}, timeout=300)
    assert 300 <= lab.clock.now() - lab.began < 330

    lab.after(600, lambda: lab.sim.set_api(rates=None))
    assert lab.reach({"zones": ["a"]}) == ["zone a: create"]
