"""The benchmarks' counts. Seconds here are the simulator's prices and the virtual clock, never a stopwatch."""

from collections import Counter
from dataclasses import astuple, replace
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from benchmarks import baselines, goals, plot, rollout
from benchmarks.costs import Cost
from benchmarks.fleets import FAULTS, MINUTES, NO_FAULT, Fleet, Server
from benchmarks.idle_polling import IdleWait
from benchmarks.run_maasflow import Usage
from tests.conftest import ROOT

pytestmark = pytest.mark.xdist_group("benchmarks")

SECONDS = {"commission": 40, "test": 20, "deploy": 70}
EVERY_FAULT = Fleet(tuple(Server(number, SECONDS, fault) for number, fault in enumerate((NO_FAULT, *FAULTS), start=1)))


@pytest.fixture(scope="module")
def hundred():
    return rollout.Comparison.of(100)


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


def test_the_ideal_counts_the_grace_time_and_each_retry():
    assert [server.ideal for server in EVERY_FAULT.servers] == [130, 195, 170, 130, 195, 200, 330]


@pytest.mark.parametrize("baseline", [baselines.formula, baselines.polling])
def test_a_baselines_short_cut_gives_the_figures_of_sending_every_request(baseline, monkeypatch):
    monkeypatch.setattr(baselines, "TIMEOUT", {"ready": 900, "deployed": 900, "attempts": 2})

    short, exact = baseline(EVERY_FAULT), baseline(EVERY_FAULT, exact=True)

    assert exact.costs.reads.requests > 40
    assert short.costs.kinds.keys() == exact.costs.kinds.keys()
    for kind, cost in exact.costs.kinds.items():
        assert astuple(short.costs.kinds[kind]) == pytest.approx(astuple(cost)), kind
    assert [*short.deployed_at, short.ended] == pytest.approx([*exact.deployed_at, exact.ended])


def test_polling_reads_a_machine_until_its_end_and_no_longer():
    run = baselines.polling(Fleet((Server(1, SECONDS, NO_FAULT),)))

    assert (len(run.deployed_at), run.costs.reads.requests, run.costs.writes.requests) == (1, 6 + 7, 3)


def test_the_formula_lists_every_machine_for_every_machine_in_each_pass():
    instant = dict.fromkeys(SECONDS, 0)

    run = baselines.formula(Fleet(tuple(Server(number, instant, NO_FAULT) for number in range(1, 6))))

    assert (run.costs.reads.requests, run.costs.reads.records) == (1 + 5 + 1 + 5, 0 + 25 + 5 + 25)


def test_only_maasflow_deploys_every_machine(hundred):
    assert [len(run.deployed_at) for run in hundred.rollouts] == [100, 98, 80]


def test_maasflow_sends_no_write_beyond_a_deployment_and_the_recipes(hundred):
    assert hundred.ours.rollout.costs.writes.seconds == pytest.approx(hundred.fleet.write_limit)


def test_maasflows_reads_cost_maas_under_a_fiftieth_of_pollings(hundred):
    assert hundred.ours.rollout.costs.reads.seconds < hundred.polling.costs.reads.seconds / 50


def test_a_machine_without_a_fault_is_served_at_most_ten_times(hundred):
    assert len(hundred.ours.fault_free_records) == 80
    assert 3 <= min(hundred.ours.fault_free_records) <= max(hundred.ours.fault_free_records) <= 10


@pytest.mark.parametrize(("ours", "foreign"), [(3, 0), (120, 0), (3, 1000)])
def test_an_idle_poll_takes_two_requests_at_most_and_no_record(ours, foreign):
    idle = IdleWait.of(ours, foreign)

    assert len(idle.polls) > 100
    assert (idle.worst.requests, idle.worst.records) in [(1, 0), (2, 0)]
    assert idle.total.records <= 4 * ours


def test_polls_that_read_machines_more_often_than_a_resync_miss_the_goal():
    cheap, costly = Cost(1, 0, 0.01), Cost(3, 5, 0.3)

    def verdicts(costly_polls):
        return [
            goal.met
            for goal in goals.of_idle_polls([IdleWait(5, 0, [costly] * costly_polls + [cheap] * (20 - costly_polls))])
        ]

    assert (verdicts(2), verdicts(3)) == ([True, True], [False, False])


def test_a_figure_past_its_goal_is_marked_as_missed(hundred):
    wasteful = replace(hundred, ours=replace(hundred.ours, rollout=hundred.formula, fault_free_records=[11]))
    slow = replace(wasteful, fleet=Fleet(tuple(replace(server, fault=NO_FAULT) for server in hundred.fleet.servers)))

    results = [
        *goals.of_rollouts([slow]),
        *goals.of_process({500: Usage(1, 50), 5000: Usage(13, 300)}, 500, 5000),
    ]

    assert Counter(goal.row[-1] for goal in results) == {"**missed**": 6, "": 1}


def test_the_command_prints_each_tool_and_maasflows_reads_by_kind():
    result = CliRunner().invoke(rollout.main, ["--machines", "5"], catch_exceptions=False)

    rows = {line.partition("  ")[0]: line.split() for line in result.output.splitlines()}
    assert (rows["maasflow"][1], rows["The formula"][2], rows[baselines.POLLING][5]) == ("5", "5", "4")
    assert "GET events/" in result.output


def test_the_plot_refers_to_nothing_outside_itself(hundred):
    for picture in (plot.draw([hundred]), (ROOT / "docs" / "performance.svg").read_text()):
        elements = list(ElementTree.fromstring(picture).iter())

        assert {element.tag.partition("}")[2] for element in elements} == {"svg", "rect", "text", "polyline"}
        assert {run.tool for run in hundred.rollouts} <= {element.text for element in elements}
        assert picture.count("http") == 1
