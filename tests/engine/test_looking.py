"""What watching costs MAAS, and that a cheap look misses nothing for good."""

from itertools import pairwise

import pytest

from maasflow.model.events import Looked
from tests.lab import Lab, held, outcomes


def test_with_100_machines_a_look_in_which_nothing_changed_costs_at_most_3_requests():
    statuses = ["Commissioning", "Deploying"]
    lab = Lab(100, machines={f"kvm{n:02}": held(n, statuses[n % 2]) for n in range(1, 101)})

    lab.wait("Deployed", timeout=1500)

    looks = [event.requests for event in lab.events if isinstance(event, Looked)][:-1]
    costs = sorted(after - before for before, after in pairwise(looks))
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
