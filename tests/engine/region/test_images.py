"""Boot sources, selections and the wait for an import, against the simulator."""

from maasflow.maas.region import read_images, read_topology
from tests.engine.region.builders import RegionLab
from tests.sites.region import KEYRING, MIRROR

SLOW = {"import": 900, "index": 30}


def focal(**keys):
    return {"boot_sources_selections": {"focal": {"release": "focal", **keys}}}


def imports(lab):
    return [write.op for write in lab.sim.writes].count("import")


def test_a_new_source_is_indexed_and_imported_before_its_image_becomes_the_default():
    lab = RegionLab(seconds=SLOW)
    source = {"boot_sources": {"mirror": {"url": MIRROR, "keyring_file": KEYRING}}}

    changes = lab.reach(source | focal() | {"maas_config": {"default_distro_series": "focal"}})

    assert [change.split()[0] for change in changes] == ["boot", "selection", "images:", "setting"]
    assert [notice.split()[4] for notice in lab.notices] == ["fetch", "import"]
    images = read_images(lab.maas)
    assert (("ubuntu/focal", "amd64") in images.held, images.default) == (True, "ubuntu/focal")


def test_an_import_that_began_before_the_selection_is_followed_by_another():
    lab = RegionLab(seconds=SLOW)
    lab.ask("POST", "boot-resources/", "import")

    lab.reach(focal())

    assert imports(lab) == 2


def test_an_import_that_outlasts_the_timeout_is_an_error_and_the_next_run_waits_for_it():
    lab = RegionLab(seconds=SLOW)

    [(target, words)] = lab.converge(focal(), timeout=300).errors

    assert target.startswith("selection ubuntu/focal")
    assert "still missing after 5m" in words
    assert (lab.reach(focal()), imports(lab)) == ([], 1)


def test_an_import_whose_reply_was_lost_is_not_started_again():
    lab = RegionLab(seconds=SLOW, api={"script": [{"op": "import", "fault": "lost"}]})

    assert lab.reach(focal())[-1] == "images: import ubuntu/focal for amd64"
    assert imports(lab) == 1


def test_an_import_that_ends_without_the_image_is_an_error_at_once():
    lab = RegionLab(seconds=SLOW)
    lab.after(60, lambda: lab.ask("POST", "boot-resources/", "stop_import"))

    [(_, words)] = lab.converge(focal()).errors

    assert "did not come with the import" in words
    assert lab.clock.now() - lab.began < 90


def test_an_image_that_the_source_lacks_is_an_error_with_no_wait():
    lab = RegionLab(seconds=SLOW)

    [(_, words)] = lab.converge(focal(release="nope")).errors

    assert "no available images" in words
    assert (imports(lab), lab.clock.now()) == (0, lab.began)


def test_a_keyring_that_would_have_to_be_uploaded_is_an_error():
    [(_, why)] = RegionLab().plan({"boot_sources": {"mirror": {"url": MIRROR, "keyring_data": "AAAA"}}}).errors

    assert "keyring_file" in why


def test_a_custom_image_is_held_under_the_name_that_deploys_it():
    held = read_images(RegionLab(images=["noble", "custom/rocky9"]).maas).held

    assert held == {("ubuntu/noble", "amd64"), ("custom/rocky9", "amd64")}


def test_the_topology_takes_two_requests():
    lab = RegionLab()
    lab.reach({"subnets": {"198.51.100.0/24": {"vlan": 30}}})
    before = lab.maas.requests

    topology = read_topology(lab.maas)

    vids = {vlan.id: vlan.vid for vlan in topology.vlans}
    assert {subnet.cidr: vids[subnet.vlan_id] for subnet in topology.subnets}["198.51.100.0/24"] == 30
    assert lab.maas.requests == before + 2
