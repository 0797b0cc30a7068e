"""What holds for any pillar: region, network and storage together."""

import math
from dataclasses import dataclass

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import maasflow
from tests.harness import Lab, definition
from tests.sites import network
from tests.sites.builders import holdings, left_out
from tests.sites.region import catalogues, images, regions
from tests.sites.storage import disk_layouts

#: Each example is several whole deployments, so shrinking one would take minutes.
FEW = settings(max_examples=8, phases=[Phase.generate])


@dataclass
class Site:
    region: dict
    definitions: dict
    hardware: dict

    def lab(self):
        return Lab(self.definitions, self.region, hardware=self.hardware)


@st.composite
def sites(draw):
    # The generated networks of machines and of regions use the same addresses, so a site has one or the other.
    wired = draw(st.sampled_from([True, True, False]))
    region = draw(catalogues()) | draw(images()) | network.REGION if wired else draw(regions())
    definitions, hardware = {}, {}
    for number in range(1, draw(st.integers(1, 2)) + 1):
        storage = draw(disk_layouts())
        keys = {"interfaces": draw(network.interfaces(number))} if wired else {}
        keys |= draw(st.fixed_dictionaries({}, optional={"tags": st.just(["gpu"]), "description": st.just("{{ x }}")}))
        definitions[f"kvm0{number}"] = definition(number, disk_layout=storage.layout, **keys)
        hardware[f"kvm0{number}"] = {**network.HARDWARE, "disks": storage.disks}
    return Site(region, definitions, hardware)


def deployed(lab, **arguments):
    maasflow.deploy(**{"pillar": lab.pillar, "journal": False, **lab.connection, **arguments})
    return lab


def assert_settled(lab, pillar):
    plan = maasflow.plan(pillar=pillar, **lab.connection)
    assert (plan.changes, plan.remarks) == ((), ())


@FEW
@given(sites())
def test_after_a_deploy_the_plan_is_empty_and_another_sends_no_write(site):
    lab = deployed(site.lab())
    sent = list(lab.sim.writes)

    assert_settled(lab, lab.pillar)
    assert deployed(lab).sim.writes == sent


@FEW
@given(sites())
def test_an_export_has_an_empty_plan_and_builds_the_same_site_elsewhere(tmp_path_factory, site):
    lab, file = deployed(site.lab()), tmp_path_factory.mktemp("export") / "site.sls"
    for secrets in (False, True):
        exported = maasflow.export(secrets=secrets, **lab.connection)
        file.write_text(exported.text, encoding="utf-8")
        assert_settled(lab, file)

    assert left_out(exported) == []
    assert holdings(deployed(site.lab(), pillar=file, timeout="4h").sim) == holdings(lab.sim)


class Killed(BaseException):
    """Nothing in the product catches this, so no cleanup runs."""


def killed_after(lab, writes, **arguments):
    """Whether the run was still going after this many more writes."""
    limit = len(lab.sim.writes) + writes

    def hook(_request):
        if len(lab.sim.writes) >= limit:
            raise Killed

    lab.sim.before_request = hook
    try:
        deployed(lab, **arguments)
    except Killed:
        return True
    finally:
        lab.sim.before_request = None
    return False


@settings(FEW, max_examples=4)
@given(sites())
def test_a_run_that_is_stopped_after_every_single_write_ends_in_the_same_site(site):
    whole, lab = deployed(site.lab()), site.lab()
    runs = 0
    while killed_after(lab, writes=1):
        runs += 1
        assert runs <= 2 * len(whole.sim.writes)

    assert runs == len(lab.sim.writes)
    assert holdings(lab.sim) == holdings(whole.sim)


@settings(FEW, max_examples=4)
@given(sites(), st.floats(0.05, 1))
def test_a_run_that_is_stopped_once_is_finished_from_its_journal(tmp_path_factory, site, share):
    whole, lab = deployed(site.lab()), site.lab()
    journal = {"journal": True, "state_dir": tmp_path_factory.mktemp("journal")}

    assert killed_after(lab, math.ceil(share * len(whole.sim.writes)), **journal)
    assert holdings(deployed(lab, **journal).sim) == holdings(whole.sim)
