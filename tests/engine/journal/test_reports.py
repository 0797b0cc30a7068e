"""Past runs, read back."""

import os
from contextlib import ExitStack
from dataclasses import replace

import pytest

from maasflow import BadInput, Outcome, api
from tests.engine.journal.builders import (
    FAILURE,
    HISTORY,
    MACHINE,
    OTHER_URL,
    RESULT,
    URL,
    begin,
    crash,
    resumed,
    the_file,
)
from tests.manual import example


def finish(result=RESULT, **run):
    with begin(**run) as writer:
        writer.end(result, over=True)


def test_the_latest_run_comes_back_as_it_ended_and_reading_creates_nothing():
    crash(now=5000.0)
    finish()
    before = sorted(the_file().parent.iterdir())

    assert api.report() == RESULT
    assert sorted(the_file().parent.iterdir()) == before


def test_a_run_without_an_end_is_still_going_or_was_killed():
    with begin("kvm01", "kvm02") as writer:
        writer.record("kvm01", HISTORY, MACHINE, 1030.0)
        assert f"still going (deploy, pid {os.getpid()} " in api.report().error

    result = api.report()
    assert "was killed" in result.error
    assert (result.goal, result.started, result.seconds) == ("Deployed", 1000.0, 30.0)
    assert (result.machines["kvm01"], result.machines["kvm02"].outcome) == (MACHINE, Outcome.INTERRUPTED)


def test_a_run_that_never_got_to_poll_does_not_hide_the_one_before():
    finish()
    resumed()

    assert api.report() == RESULT


def test_the_maas_is_the_argument_then_the_variable_then_the_one_last_used(monkeypatch):
    finish(replace(RESULT, goal="first"))
    finish(replace(RESULT, goal="second"), urls=[OTHER_URL])
    assert api.report().goal == "second"

    monkeypatch.setenv("MAAS_API_URL", "http://MAAS.example.com:5240/MAAS/api/2.0/")
    assert [api.report().goal, *(run.goal for run in api.history())] == ["first", "first"]
    assert api.report(url=["http://maas9.example.com", OTHER_URL]).goal == "second"


@pytest.mark.parametrize("read", [api.report, api.history])
@pytest.mark.parametrize("url", [None, URL])
def test_with_no_run_the_folder_is_named_and_not_made(tmp_path, read, url):
    with pytest.raises(BadInput, match="absent holds no run"):
        read(state_dir=tmp_path / "absent", url=url)

    assert not (tmp_path / "absent").exists()


def test_a_recovery_that_was_resumed_after_crashes_counts_once():
    crash()
    with begin("kvm01", "kvm02") as writer:
        writer.record("kvm02", HISTORY, replace(MACHINE, recoveries=[]), 1010.0)
    finish()
    finish()

    machines = [run.machines["kvm01"] for run in api.history()]
    assert [machine.recoveries for machine in machines] == [[], [], ["recreate"], ["recreate"]]
    assert [len(machine.failures) for machine in machines] == [0, 0, 1, 1]
    assert machines[-1] == replace(MACHINE, timeline=(), failures=(replace(FAILURE, excerpt="", events=()),))


def test_the_manuals_example_lists_what_the_latest_run_left_behind(capsys):
    finish()

    exec(example("read-the-journal"), {})

    assert capsys.readouterr().out == "kvm01 failed it failed\n1 kept\n"


def numbers():
    return {run.result.goal: run.number for run in api.list_runs()}


def test_a_run_keeps_its_number_when_older_ones_are_dropped(monkeypatch):
    monkeypatch.setattr("maasflow.engine.journal.snapshot.MAX_RUNS", 2)
    for goal in "abcd":
        finish(replace(RESULT, goal=goal))

    assert numbers() == {"c": 3, "d": 4}
    assert api.report(run=3).goal == "c"


def test_a_run_keeps_its_number_however_the_runs_beside_it_end():
    with ExitStack() as withdrawn:
        withdrawn.enter_context(begin("kvm07"))
        with begin("kvm08") as slow:
            withdrawn.close()
            assert numbers() == {"Deployed": 2}
            finish(replace(RESULT, goal="quick"))
            slow.end(replace(RESULT, goal="slow"), over=True)

    assert numbers() == {"slow": 2, "quick": 3}


def test_two_journals_of_one_maas_are_numbered_as_they_will_be_once_joined():
    finish(replace(RESULT, goal="first"))
    finish(replace(RESULT, goal="second"), urls=[OTHER_URL])
    before = api.list_runs(url=[URL, OTHER_URL])

    finish(urls=[URL, OTHER_URL])

    assert api.list_runs()[:2] == before
    assert sorted(numbers().values()) == [1, 2, 3]


def test_a_watch_of_another_maas_does_not_displace_the_report():
    finish()
    finish(replace(RESULT, goal="watched"), urls=[OTHER_URL], writes=False)

    assert api.report() == RESULT
