"""The benchmarks' counts. Seconds here are MAAS's prices and the virtual clock, never a stopwatch."""

import pickle
from collections import Counter
from dataclasses import astuple, replace
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from benchmarks import baselines, goals, plot, rollout
from benchmarks.__main__ import KEYS, POLLED
from benchmarks.fleets import FAULTS, MINUTES, NO_FAULT, Fleet, Kind, Server
from benchmarks.idle_polling import IdleWait
from benchmarks.prices import WRITES, read_price, write_name
from benchmarks.region import Region
from benchmarks.run_maasflow import Usage, measure
from maasflow.sim.exchange import Delivery
from maasflow.sim.http import API, Reply
from tests.conftest import ROOT

pytestmark = pytest.mark.xdist_group("benchmarks")

SECONDS = {"commission": 40, "test": 20, "deploy": 70}
EVERY_FAULT = Fleet(tuple(Server(number, SECONDS, fault) for number, fault in enumerate((NO_FAULT, *FAULTS), start=1)))


@pytest.fixture(scope="module")
def hundred():
    return measure(Fleet.of(100, "3.4"))


@pytest.fixture(scope="module")
def polled(hundred):
    return baselines.polling(hundred.fleet)


def test_a_fleet_is_the_same_every_time_and_a_fifth_of_it_has_faults_of_six_kinds():
    fleet = Fleet.of(300)

    assert fleet.servers[:100] == Fleet.of(100).servers
    assert Counter(
        FAULTS.index(server.fault) for server in fleet.servers if server.fault is not NO_FAULT
    ) == dict.fromkeys(range(6), 10)
    for stage, (least, most) in MINUTES.items():
        seconds = {server.seconds[stage] for server in fleet.servers}
        assert len(seconds) > 100
        assert 60 * least <= min(seconds) < max(seconds) <= 60 * most


def test_one_bmc_in_twenty_is_dead_also_in_a_fleet_that_another_process_has_sent():
    fleet = pickle.loads(pickle.dumps(Fleet.of(100, "3.7", Kind.DEAD)))

    assert len(fleet.healthy) == 95


def test_a_servers_own_time_counts_the_grace_time_and_each_retry():
    assert [EVERY_FAULT.own_time(server) for server in EVERY_FAULT.servers] == [130, 195, 170, 130, 195, 200, 330]


def test_the_bound_is_the_greatest_of_the_slowest_server_maass_writes_and_an_upgrades_limit():
    many = Fleet(tuple(Server(number, SECONDS, NO_FAULT) for number in range(400)), "3.7")

    assert EVERY_FAULT.bound == 330
    assert many.bound == pytest.approx(400 * (1.66 + 0.265 + 1.775) / 4 + 70)
    assert replace(many, kind=Kind.UPGRADE).bound == 400 * 70 / 10


def test_prices_are_those_measured_and_scaled_where_3_7_has_none():
    assert WRITES["3.7"][write_name("DELETE", "machines/abc123/", None)] == 0.127
    assert WRITES["3.4"][write_name("POST", "nodes/abc123/raids/", None)] == 0.174
    assert WRITES["3.7"]["mark_broken"] == pytest.approx(0.497 * 1.26, rel=0.01)
    assert [read_price("3.7", "machines/", records, 0) for records in (0, 10, 20)] == pytest.approx([0.06, 0.705, 1.26])


def reply_times(held):
    """When each of some deploy requests is answered, if all arrive at once and then hold their slots this long."""
    now, left, ends = 0.0, iter(held), {}
    region = Region("3.7", lambda *_: (Delivery(Reply(200), next(left), None, ""), 0), lambda: now)
    waiting = dict(enumerate(region.answer("POST", f"{API}machines/abc123/?op=deploy", {}, b"") for _ in held))
    while waiting:
        now += min(delivery.delay for delivery in waiting.values())
        waiting = {number: delivery.resume() for number, delivery in waiting.items()}
        ends |= {number: now + waiting.pop(number).delay for number in list(waiting) if not waiting[number].resume}
    return sorted(ends.values()), region.longest_wait


@pytest.mark.parametrize(("requests", "each_shares_with"), [(4, 1), (8, 2), (16, 4)])
def test_requests_share_the_processor_time_of_their_process(requests, each_shares_with):
    ends, _ = reply_times([0] * requests)

    assert ends == pytest.approx([1.775 * each_shares_with] * requests, abs=0.1)


def test_power_commands_that_hold_every_slot_keep_all_other_requests_waiting():
    ends, others_wait = reply_times([100] * 16 + [0])

    assert ends[-1] == pytest.approx(4 * 1.775 + 100 + 1.775, abs=0.5)
    assert others_wait > 100


@pytest.mark.parametrize("baseline", [baselines.formula, baselines.polling])
def test_a_baselines_short_cut_gives_the_figures_of_sending_every_request(baseline, monkeypatch):
    monkeypatch.setattr(baselines, "TIMEOUT", {"ready": 900, "deployed": 900, "attempts": 2})
    fleet = replace(EVERY_FAULT, version="3.7")

    short, exact = baseline(fleet), baseline(fleet, exact=True)

    assert exact.costs.reads.requests > 40
    assert short.costs.kinds.keys() == exact.costs.kinds.keys()
    for kind, cost in exact.costs.kinds.items():
        assert astuple(short.costs.kinds[kind]) == pytest.approx(astuple(cost)), kind
    assert [*short.deployed_at.values(), short.ended] == pytest.approx([*exact.deployed_at.values(), exact.ended])


def test_polling_reads_a_machine_until_its_end_and_no_longer():
    run = baselines.polling(Fleet((Server(1, SECONDS, NO_FAULT),)))

    assert (len(run.deployed_at), run.costs.reads.requests, run.costs.writes.requests) == (1, 6 + 7, 3)


def test_the_formula_lists_every_machine_for_every_machine_in_each_pass():
    instant = dict.fromkeys(SECONDS, 0)

    run = baselines.formula(Fleet(tuple(Server(number, instant, NO_FAULT) for number in range(1, 6))))

    assert (run.costs.reads.requests, run.costs.reads.records) == (1 + 5 + 1 + 5, 0 + 25 + 5 + 25)


def test_a_hundred_machines_are_deployed_within_a_twentieth_of_the_bound_and_none_beats_its_own_time(hundred):
    fleet, deployed_at = hundred.fleet, hundred.rollout.deployed_at

    assert 1 < hundred.pace <= 1.05
    assert all(deployed_at[server.name] > fleet.own_time(server) for server in fleet.servers)


def test_maasflows_reads_cost_maas_under_a_fiftieth_of_pollings(hundred, polled):
    assert hundred.rollout.costs.reads.seconds < polled.costs.reads.seconds / 50


def test_a_machine_without_a_fault_is_served_at_most_six_times(hundred):
    assert 3 <= hundred.most_records <= 6


def test_maasflow_sends_no_write_beyond_a_deployment_and_the_recipes():
    run = measure(replace(EVERY_FAULT, version="3.7"))

    assert run.rollout.costs.writes.seconds == pytest.approx(run.fleet.write_seconds)


@pytest.mark.parametrize(
    ("kind", "extra"), [(Kind.BONDED, "unlink_subnet"), (Kind.UPGRADE, "set_workload_annotations")]
)
def test_the_bound_counts_no_write_that_maasflow_can_do_without(kind, extra):
    run = measure(Fleet(EVERY_FAULT.servers[:1], "3.7", kind))

    assert run.pace > 1
    assert run.rollout.costs.writes.seconds == pytest.approx(run.fleet.write_seconds + WRITES["3.7"][extra])


def test_24_dead_bmcs_keep_another_client_waiting_under_5_seconds():
    run = measure(Fleet.of(26, "3.7", Kind.DEAD_RACK))

    assert list(run.rollout.deployed_at.keys() - {"node00025"}) == ["node00026"]
    assert run.longest_wait < 5


@pytest.mark.parametrize(("ours", "foreign"), [(40, 0), (3, 300)])
def test_an_idle_poll_takes_two_requests_at_most_and_no_record(ours, foreign):
    idle = IdleWait.of(ours, foreign)

    assert len(idle.polls) > 100
    assert (idle.worst.requests, idle.worst.records) in [(1, 0), (2, 0)]
    assert idle.total.records <= 4 * ours


def test_a_figure_past_its_goal_is_marked_as_missed_with_a_reason(hundred, polled):
    usual = replace(hundred, usage=Usage(1, 100))
    late = replace(usual, rollout=replace(usual.rollout, deployed_at=dict.fromkeys(usual.rollout.deployed_at, 9492)))
    ours = dict.fromkeys(KEYS, usual) | {(5_000, "3.7", Kind.PLAIN): late}

    text = goals.report(list(goals.goals(goals.Results(ours, dict.fromkeys(POLLED, polled)))))

    rows = {line.partition("  ")[0]: " ".join(line.split()) for line in text.splitlines()}
    assert rows["The same, 5,000"].endswith("at most 1.15 1.02 2.00 **missed** on 3.7")
    assert rows["The same, 1,000"].endswith("1.02 1.02 met")
    assert "Missed: The same, 5,000. The bound lets the slowest machine start first" in text
    assert text.count("Missed: ") == text.count("**missed**") == 2


def test_the_command_prints_a_fleets_figures_and_its_requests_by_kind():
    result = CliRunner().invoke(rollout.main, ["--machines", "2", "--fleet", "upgrade"], catch_exceptions=False)

    rows = {line.partition("  ")[0]: line.split() for line in result.output.splitlines()}
    assert rows["POST machines/ID/?release"][2:] == ["2", "2", "1.0"]
    assert "times the bound" in result.output


def test_the_plot_refers_to_nothing_outside_itself(hundred, polled):
    runs = (hundred.rollout, replace(polled, tool=baselines.FORMULA), polled)

    for picture in (plot.draw([(hundred.fleet, runs)]), (ROOT / "docs" / "performance.svg").read_text()):
        elements = list(ElementTree.fromstring(picture).iter())

        assert {element.tag.partition("}")[2] for element in elements} == {"svg", "rect", "text", "polyline"}
        assert {run.tool for run in runs} <= {element.text for element in elements}
        assert picture.count("http") == 1
