import pytest

from maasflow.model.result import MachineResult, Outcome, Result
from maasflow.report.history import history_document, history_listing
from maasflow.report.lines import local_time
from tests.report.builders import DISK, make_result

RUNS = [
    make_result("clean", "overridden", "recovered", started=1e9),
    make_result("clean", "clean", "mirror", started=1.1e9),
    make_result("clean", "clean", "clean", started=1.2e9),
]


def test_the_machine_that_is_in_trouble_most_often_is_on_top_and_healthy_ones_are_left_out():
    assert [row for line in history_listing(RUNS) for row in line.rows()] == [
        f"kvm3: trouble in 2 of 3 runs, last on {local_time(1.1e9)}; latest outcome: reached",
        "  Recipes: redeploy (2)",
        "  Causes: Mirror or proxy (3)",
        "",
        f"kvm2: trouble in 1 of 3 runs, last on {local_time(1e9)}; latest outcome: reached",
        "  Recipes: override-testing (1)",
        "  Causes: Storage (1)",
        "  Overridden tests: smartctl-validate (1)",
        "",
        f"2 machines failed or needed recovery in 3 runs since {local_time(1e9)}; 1 in more than one.",
    ]


def test_scripts_get_the_same_counts_with_causes_by_key():
    assert history_document(RUNS)["machines"]["kvm3"] == {
        "runs": 3,
        "troubled_runs": 2,
        "last_trouble": 1.1e9,
        "outcome": "reached",
        "recipes": {"redeploy": 2},
        "causes": {"mirror": 3},
        "overridden_tests": {},
    }


def test_a_healthy_site_gets_one_line_that_says_so():
    (line,) = history_listing(RUNS[-1:])

    assert line.text.startswith("No machine failed or needed recovery in 1 run")


@pytest.mark.parametrize(
    ("outcome", "cause", "causes"),
    [(Outcome.FAILED, DISK, {"storage": 1}), (Outcome.TIMED_OUT, DISK, {"storage": 1}), (Outcome.FAILED, None, {})],
)
def test_a_machine_that_failed_with_no_failed_try_is_listed(outcome, cause, causes):
    run = Result("Deployed", {"kvm1": MachineResult(outcome, "Ready", cause=cause)}, started=1e9)

    record = history_document([run])["machines"]["kvm1"]

    assert (record["troubled_runs"], record["causes"]) == (1, causes)
