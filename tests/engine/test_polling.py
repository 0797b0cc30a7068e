"""What watching costs MAAS, and that a cheap poll misses nothing for good."""

from itertools import pairwise

import pytest

from maasflow.model.events import Looked
from tests.harness import Lab, held, mac, outcomes


def test_with_100_machines_a_poll_in_which_nothing_changed_costs_at_most_3_requests():
    statuses = ["Commissioning", "Deploying"]
    lab = Lab(100, machines={f"kvm{n:02}": held(n, statuses[n % 2]) for n in range(1, 101)}, version="3.7")

    lab.wait("Deployed", timeout=1500)

    polls = [event.requests for event in lab.events if isinstance(event, Looked)][:-1]
    costs = sorted(after - before for before, after in pairwise(polls))
    assert len(costs) > 40
    assert costs[-1] <= 3
    assert costs[len(costs) * 8 // 10] == 1


@pytest.mark.parametrize(
    "api",
    [{"lost_events": 1}, {"late_events": 0.5, "late_by": 20}, {"lost_events": 1, "ignored_filters": ["not_status"]}],
)
def test_a_change_is_found_although_events_do_not_tell_of_it(api):
    lab = Lab(3, hardware={"kvm02": {"deploy": ["fail", "ok"]}}, api=api)

    result = lab.deploy()

    assert result.ok
    assert result.seconds < 3000


def test_a_deleted_machine_is_noticed_long_before_its_timeout():
    lab = Lab(machines={"kvm01": held(1, "Deploying")})
    lab.after(10, lambda: lab.person("admin", "delete", "kvm01"))

    result = lab.wait("Deployed")

    assert outcomes(result) == {"kvm01": "failed"}
    assert result.seconds < 400


def test_a_machine_that_is_deleted_during_our_deployment_is_noticed_within_three_resyncs():
    lab = Lab(machines={"kvm01": held(1, "Ready")}, seconds={"deploy": 3000})
    lab.after(10, lambda: lab.person("admin", "delete", "kvm01"))

    result = lab.deploy()

    assert not result.ok
    assert result.seconds < 950


@pytest.mark.parametrize("api", [{"refused_filters": ["not_status"]}, {"ignored_filters": ["id", "not_status"]}])
def test_a_maas_that_refuses_or_ignores_a_filter_is_still_followed(api):
    lab = Lab(3, api={"lost_events": 1, **api}, machines={"db01": held(9, "Deployed")})

    assert lab.deploy().ok


@pytest.mark.parametrize("version", ["3.4", "3.5", "3.7"])  # on 3.6 each poll also asks for silent failures
def test_a_feed_of_events_that_fails_is_done_without_and_then_taken_up_again(version):
    failing = {"fault": "500", "path": "events/", "nth": list(range(3, 30))}
    lab = Lab(api={"script": [failing]}, version=version)

    assert lab.deploy().ok
    assert [request.path for request in lab.sim.log[-6:]].count("events/") >= 4


def test_a_quiet_poll_is_one_request_and_no_record_among_5000_machines_of_others():
    others = {f"db{n}": {"mac": mac(n), "status": "Deployed"} for n in range(100, 5100)}
    lab = Lab(3, machines=others | {f"kvm{n:02}": held(n, "Deploying") for n in (1, 2, 3)}, version="3.7")

    lab.wait("Deployed", timeout=280)

    quiet = [request for request in lab.sim.log if 0 < request.at - lab.began < 279]
    polls = [event for event in lab.events if isinstance(event, Looked) and 0 < event.at - lab.began < 279]
    assert (len(quiet), sum(request.records for request in quiet)) == (len(polls), 0)


def test_a_machine_without_a_fault_costs_at_most_ten_records_and_no_url_passes_4_kb():
    lab = Lab(450, hardware={"*": {"seconds": {"commission": 600, "deploy": 1700}}})

    assert lab.deploy(journal=False).ok
    assert sum(request.records for request in lab.sim.log) <= 10 * 450
    assert not [request for request in lab.sim.log if request.status == 414]


def test_polls_come_soon_after_a_change_and_back_off_to_poll():
    lab = Lab(version="3.4")  # where no reply waits for the BMC

    lab.deploy()

    times = [event.at for event in lab.events if isinstance(event, Looked)]
    assert [after - before for before, after in pairwise(times)][:7] == [1, 2, 4, 8, 16, 30, 30]
