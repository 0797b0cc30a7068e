"""What holds for every generated region, against the simulator."""

from hypothesis import given, settings
from hypothesis import strategies as st

from maasflow.engine.region import differences
from tests.engine.region.builders import RegionLab, spec_of
from tests.sites.region import regions


@settings(max_examples=30)
@given(regions())
def test_the_plan_is_what_is_sent_and_a_second_pass_sends_nothing(sections):
    lab = RegionLab()
    plan = lab.plan(sections)
    assert lab.sim.writes == []

    result = lab.converge(sections)
    assert (result.changes, result.errors) == (plan.changes, ())
    assert len([write for write in lab.sim.writes if write.status < 300]) == len(plan.changes)

    writes = len(lab.sim.writes)
    assert lab.reach(sections) == []
    assert len(lab.sim.writes) == writes


@settings(max_examples=25, phases=["generate"])
@given(regions(), regions())
def test_one_region_becomes_another_and_its_export_rebuilds_it(before, after):
    lab, empty = RegionLab(), RegionLab()
    lab.reach(before)
    lab.reach(after)

    exported = lab.export()
    assert lab.reach(exported) == lab.reach(lab.export(secrets=False)) == []
    empty.reach(exported)
    assert empty.export() == exported


@settings(max_examples=10)
@given(regions(), regions())
def test_stopping_after_every_write_ends_in_the_same_region(before, after):
    calm, killed, spec = RegionLab(), RegionLab(), spec_of(after)
    calm.reach(before)
    killed.reach(before)

    for _ in calm.reach(after):
        # A selection whose image MAAS has already needs no import of its own.
        if differences(killed.maas, spec).changes:
            killed.stop_after_one_write(spec)
    killed.reach(after)

    assert killed.state() == calm.state()


@settings(max_examples=15)
@given(regions(), st.integers(0, 99))
def test_lost_replies_make_no_duplicate(sections, seed):
    calm = RegionLab()
    rough = RegionLab(api={"seed": seed, "rates": {"lost": 0.15, "reset": 0.05, "502": 0.05, "truncated": 0.05}})

    result = rough.converge(sections)
    rough.sim.set_api(rates=None)

    assert result.errors == ()
    assert {change.target for change in result.changes} >= {
        change.target for change in calm.converge(sections).changes if change.name == "create"
    }
    assert rough.state() == calm.state()
