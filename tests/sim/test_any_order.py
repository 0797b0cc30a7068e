"""Any calls in any order leave the simulator consistent."""

from hypothesis import given, settings
from hypothesis import strategies as st

from maasflow.sim.scenario import CAUSES
from maasflow.sim.status import FAILURE_OF, Status
from tests.sim.builders import Harness
from tests.sim.test_transitions import OPS

FIELDS = [{}, {"erase": True}, {"testing_scripts": "fio", "skip_storage": 1}, {"testing_scripts": "none"}]
STEPS = st.tuples(
    st.sampled_from([*OPS, "lock", "unlock", "rescue_mode", "exit_rescue_mode"]),
    st.sampled_from(FIELDS),
    st.sampled_from([0, 10, 350, 5000]),
)


def tries(*more):
    return st.lists(st.sampled_from(["ok", "fail", "hang", *more]), min_size=1, max_size=3)


HARDWARE = st.fixed_dictionaries(
    {
        "commission": tries("stay-new", *CAUSES),
        "test": tries(),
        "deploy": tries("stay-allocated", *CAUSES),
        "release": tries("power-refused"),
    }
)


@settings(max_examples=300)
@given(st.sampled_from(sorted(set(Status) - set(FAILURE_OF))), HARDWARE, st.lists(STEPS, min_size=5, max_size=25))
def test_every_stage_ends_and_the_status_filter_agrees_with_the_record(start, hardware, steps):
    harness = Harness(machines={"n1": {"status": start.label}}, hardware={"n1": hardware})
    for op, fields, seconds in steps:
        if op == "DELETE":
            harness.act("n1", method=op)
            harness.create("n1")
        else:
            harness.act("n1", op, **fields)
        harness.wait(seconds)
        assert harness.get("machines/", status=harness.sim.machine("n1").status.name.lower()) == [harness.record("n1")]

    harness.wait(10**5)
    assert harness.sim.machine("n1").status not in FAILURE_OF
