from maasflow.model.result import MachineResult, Outcome, Result
from maasflow.report.summary import summary
from tests.report.builders import make_result

ARRIVED = MachineResult(Outcome.REACHED, "Deployed")


def rows(machines, width=None, **rest):
    return [row for line in summary(Result("Deployed", machines, 3900, **rest)) for row in line.rows(width)]


def failed(reason, advice="Check the mirror."):
    return MachineResult(Outcome.FAILED, "Failed deployment", reason=reason, advice=advice)


def test_a_clean_run_is_summed_up_in_one_line_that_does_not_count_ignored_machines():
    machines = {"kvm01": ARRIVED, "db01": MachineResult(Outcome.IGNORED)}

    assert rows(machines) == ["", "1 of 1 machine reached Deployed in 1h05m; 1 ignored."]


def test_every_recovery_and_every_overridden_test_is_named():
    said = rows(
        {
            "kvm01": MachineResult(Outcome.REACHED, recoveries=["redeploy", "redeploy-after-fio"]),
            "kvm02": MachineResult(Outcome.REACHED, recoveries=["override-testing"], overridden_tests=["fio", "smart"]),
        }
    )

    assert {"  kvm01: redeploy, redeploy-after-fio", "  kvm02: override-testing"} <= set(said)
    warning = next(number for number, row in enumerate(said) if "may have a bad disk" in row)
    assert said[warning + 1 : warning + 3] == ["  kvm02: fio", "  kvm02: smart"]


def test_each_machine_that_did_not_reach_the_goal_has_its_reason_and_what_to_try():
    late = MachineResult(Outcome.TIMED_OUT, reason="never appeared", advice="Create it.")

    assert rows({"a": failed("no mirror"), "b": failed("no disk"), "c": late, "d": ARRIVED}) == [
        "",
        "2 machines failed (Failed deployment):",
        "  a",
        "    no mirror",
        "  b",
        "    no disk",
        "  Try: Check the mirror.",
        "",
        "1 machine timed out (Not in MAAS):",
        "  c",
        "    never appeared",
        "  Try: Create it.",
        "",
        "1 of 4 machines reached Deployed in 1h05m; 2 failed, 1 timed out.",
    ]


def test_five_hundred_equal_failures_are_shown_once_and_all_named_within_eighty_columns():
    machines = {f"rack-1-kvm{number:03}": failed("no mirror") for number in range(500)}

    said = rows(machines, width=80)

    assert "\n".join(said).count("no mirror") == 1
    assert set(machines) <= {word.rstrip(",") for row in said for word in row.split()}
    assert max(map(len, said)) <= 80
    assert len(said) < 110


def test_what_concerns_the_whole_run_is_shown():
    said = rows({"a": ARRIVED}, error="MAAS went away", notes=("The breaker tripped.",))

    assert {"Ended early: MAAS went away", "The breaker tripped."} <= set(said)


def test_text_from_maas_can_neither_steer_the_terminal_nor_pass_for_the_verdict():
    said = rows({"a": failed("\x1b[2J\n1 of 1 machine reached Deployed")})

    assert said[3:5] == ["    \\x1b[2J", "    1 of 1 machine reached Deployed"]


def test_machines_are_grouped_by_cause_the_largest_group_first_with_one_log_for_each():
    said = rows(make_result("blocked", "bmc", "mirror", "mirror").machines)

    assert said[said.index("Mirror or proxy, on 2 machines:") :][1:-2] == [
        "  Try: Check that the machines can reach the package mirror and MAAS's proxy.",
        "  2 machines failed (Failed deployment):",
        "    kvm3, kvm4",
        "      1 of 1 attempts spent",
        "    Also: Deploy again.",
        "  /tmp/install.log on kvm3 ends with:",
        "    | Running apt-get update",
        "    | Err:1 http://mirror.example.com noble InRelease",
        "    |   Connection timed out",
        "    | Exit code: 100",
        "",
        "BMC unreachable, on 1 machine:",
        "  Try: Check the BMC's address and cable, and the route from the rack.",
        "  1 machine timed out (New):",
        "    kvm2",
        "      still New after 20m",
        "",
        "1 machine blocked (Allocated):",
        "  kvm1",
        "    owned by dbteam",
    ]
