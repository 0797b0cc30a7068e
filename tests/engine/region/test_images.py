"""Boot sources, selections and the wait for an import, against the simulator."""

from maasflow.maas.region import read_images, read_topology
from tests.engine.region.bench import Bench
from tests.sites.region import KEYRING, MIRROR

SLOW = {"import": 900, "index": 30}


def focal(**keys):
    return {"boot_sources_selections": {"focal": {"release": "focal", **keys}}}


def imports(bench):
    return [write.op for write in bench.sim.writes].count("import")


def test_a_new_source_is_indexed_and_imported_before_its_image_becomes_the_default():
    bench = Bench(seconds=SLOW)
    source = {"boot_sources": {"mirror": {"url": MIRROR, "keyring_file": KEYRING}}}

    changes = bench.reach(source | focal() | {"maas_config": {"default_distro_series": "focal"}})

    assert [change.split()[0] for change in changes] == ["boot", "selection", "images:", "setting"]
    assert [notice.split()[4] for notice in bench.notices] == ["fetch", "import"]
    images = read_images(bench.maas)
    assert (("ubuntu/focal", "amd64") in images.held, images.default) == (True, "ubuntu/focal")


def test_an_import_that_began_before_the_selection_is_followed_by_another():
    bench = Bench(seconds=SLOW)
    bench.ask("POST", "boot-resources/", "import")

    bench.reach(focal())

    assert imports(bench) == 2


def test_an_import_that_outlasts_the_timeout_is_an_error_and_the_next_run_waits_for_it():
    bench = Bench(seconds=SLOW)

    [(target, words)] = bench.converge(focal(), timeout=300).errors

    assert target.startswith("selection ubuntu/focal")
    assert "still missing after 5m" in words
    assert (bench.reach(focal()), imports(bench)) == ([], 1)


def test_an_import_whose_reply_was_lost_is_not_started_again():
    bench = Bench(seconds=SLOW, api={"script": [{"op": "import", "fault": "lost"}]})

    assert bench.reach(focal())[-1] == "images: import ubuntu/focal for amd64"
    assert imports(bench) == 1


def test_an_import_that_ends_without_the_image_is_an_error_at_once():
    bench = Bench(seconds=SLOW)
    bench.after(60, lambda: bench.ask("POST", "boot-resources/", "stop_import"))

    [(_, words)] = bench.converge(focal()).errors

    assert "did not come with the import" in words
    assert bench.clock.now() - bench.began < 90


def test_an_image_that_the_source_lacks_is_an_error_with_no_wait():
    bench = Bench(seconds=SLOW)

    [(_, words)] = bench.converge(focal(release="nope")).errors

    assert "no available images" in words
    assert (imports(bench), bench.clock.now()) == (0, bench.began)


def test_a_keyring_that_would_have_to_be_uploaded_is_a_misfit():
    [(_, why)] = Bench().plan({"boot_sources": {"mirror": {"url": MIRROR, "keyring_data": "AAAA"}}}).misfits

    assert "keyring_file" in why


def test_a_custom_image_is_held_under_the_name_that_deploys_it():
    held = read_images(Bench(images=["noble", "custom/rocky9"]).maas).held

    assert held == {("ubuntu/noble", "amd64"), ("custom/rocky9", "amd64")}


def test_the_topology_takes_two_requests():
    bench = Bench()
    bench.reach({"subnets": {"198.51.100.0/24": {"vlan": 30}}})
    before = bench.maas.requests

    topology = read_topology(bench.maas)

    vids = {vlan.id: vlan.vid for vlan in topology.vlans}
    assert {subnet.cidr: vids[subnet.vlan_id] for subnet in topology.subnets}["198.51.100.0/24"] == 30
    assert bench.maas.requests == before + 2
