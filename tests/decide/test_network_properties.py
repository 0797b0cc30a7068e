"""Generated networks, laid over other generated ones, against the simulator."""

import os

from hypothesis import given, settings
from hypothesis import strategies as st

from maasflow.decide.network import not_in_pillar
from maasflow.pillar.export.machines import network_of
from tests.decide.network_builders import NetworkLab, spec_of
from tests.sites.network import interfaces

EXAMPLES = int(os.environ.get("MAASFLOW_NETWORK_EXAMPLES", "25"))  # raise it for a longer search
histories = st.lists(interfaces(), max_size=2)


def holds_what_is_written(snapshot, entries):
    """Held against the pillar's own text, so that a fault in the comparison cannot hide one in the writes."""
    by_mac = {each["mac_address"]: name for name, each in snapshot.items() if each["type"] == "physical"}
    names = {}
    for key, entry in entries.items():
        kind = entry.get("type", "physical")
        parents = sorted(
            names[parent] for parent in entry.get("parents", [entry["parent"]] if "parent" in entry else [])
        )
        if kind == "vlan":
            on_it = {
                name: each for name, each in snapshot.items() if (each["type"], each["parents"]) == (kind, parents)
            }
            (names[key],) = (name for name, each in on_it.items() if each["vlan"][1] == entry["vid"])
        else:
            names[key] = by_mac[entry["mac"]] if kind == "physical" else key
        held = snapshot[names[key]]
        assert (held["type"], held["parents"], names[key]) == (kind, parents, entry.get("name", names[key]))
        assert set(entry.get("tags", ())) <= set(held["tags"])
        for ours, theirs in {
            "mtu": "mtu",
            "bond_mode": "bond_mode",
            "miimon": "bond_miimon",
            "stp": "bridge_stp",
        }.items():
            assert ours not in entry or held["params"][theirs] == entry[ours]
        links = [
            (link["mode"], link.get("ip", "")) for link in entry.get("links", ()) if link["mode"] != "unconfigured"
        ]
        assert sorted((mode, ip) for mode, _, ip, _ in held["links"]) == sorted(links)


@settings(max_examples=2 * EXAMPLES)
@given(histories, interfaces())
def test_one_pass_gives_the_pillars_network_and_a_second_has_nothing_to_do(earlier, entries):
    lab, spec = NetworkLab(*earlier), spec_of(entries)

    summaries = lab.apply(spec)

    assert len(set(summaries)) == len(summaries)
    assert lab.changes(spec) == ()
    holds_what_is_written(lab.snapshot(), entries)


@settings(max_examples=EXAMPLES)
@given(histories, interfaces(), st.data())
def test_a_run_that_stops_after_any_write_even_a_doubled_one_is_finished_by_the_next(earlier, entries, data):
    whole, broken, spec = NetworkLab(*earlier), NetworkLab(*earlier), spec_of(entries)
    writes = whole.apply(spec)

    broken.apply(spec, stop_after=data.draw(st.integers(0, len(writes))), last_twice=True)
    broken.apply(spec)

    assert broken.changes(spec) == ()
    assert broken.snapshot() == whole.snapshot()


@settings(max_examples=EXAMPLES // 2)
@given(histories, interfaces())
def test_runs_of_one_write_each_need_no_more_writes_than_one_whole_run(earlier, entries):
    whole, halting, spec = NetworkLab(*earlier), NetworkLab(*earlier), spec_of(entries)

    for _ in whole.apply(spec):
        halting.apply(spec, stop_after=1)

    assert halting.changes(spec) == ()
    assert halting.snapshot() == whole.snapshot()


@settings(max_examples=EXAMPLES)
@given(interfaces())
def test_an_export_describes_the_machine_and_builds_the_same_network_on_a_fresh_machine(entries):
    original, fresh = NetworkLab(entries), NetworkLab()

    spec = spec_of(**network_of(original.machine, original.topology))
    fresh.apply(spec)

    assert (original.changes(spec), not_in_pillar(spec, original.machine)) == ((), ())
    assert fresh.snapshot() == original.snapshot()
