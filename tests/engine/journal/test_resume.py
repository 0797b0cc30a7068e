"""What one run leaves for the next."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from maasflow import BadJournal, Result
from maasflow.engine.journal import Journal, snapshot
from maasflow.model.actions import WriteRecord
from maasflow.model.history import History, PendingWrite, Timers
from tests.engine.journal.builders import HISTORY, MACHINE, RESULT, SAVED, URL, begin, crash, query, resumed

NOTHING_SAVED = replace(HISTORY, saved=None)


def test_the_same_command_gets_the_whole_history_but_for_its_timers():
    crash(replace(HISTORY, timers=Timers(since=5.0)))

    assert resumed("kvm01", "kvm02") == {"kvm01": HISTORY}


def test_a_history_lasts_through_crashes_that_never_touch_the_machine():
    crash()
    for _ in range(3):
        with begin("kvm01", "kvm02") as writer:
            writer.record("kvm02", History(), MACHINE, 1010.0)

    assert resumed() == {"kvm01": HISTORY}


def test_a_history_goes_by_hostname_when_the_key_in_the_pillar_changes():
    crash()

    with Journal(None, [URL]).begin("deploy", "Deployed", {"first": "kvm01"}, 0.0, True) as writer:
        assert writer.resumed == {"first": HISTORY}


@pytest.mark.parametrize(
    ("history", "over", "command", "left"),
    [
        (HISTORY, False, "deploy", HISTORY),
        (HISTORY, False, "wait Ready", History(saved=SAVED)),
        (HISTORY, True, "deploy", History(saved=SAVED)),
        (NOTHING_SAVED, False, "wait Ready", None),
        (NOTHING_SAVED, True, "deploy", None),
    ],
)
def test_a_budget_is_for_one_command_until_it_is_over_but_saved_attributes_are_for_any(history, over, command, left):
    with begin() as writer:
        writer.note("kvm01", history, MACHINE, 1001.0)
        writer.end(RESULT, over)

    assert resumed(command=command).get("kvm01") == left


def test_a_run_that_is_over_ends_what_it_resumed_and_nothing_else():
    crash(NOTHING_SAVED)
    crash(NOTHING_SAVED, "kvm02")
    with begin("kvm01") as writer:
        writer.end(Result(), over=True)

    assert resumed("kvm01", "kvm02") == {"kvm02": NOTHING_SAVED}


def test_a_run_that_only_watches_resumes_nothing_and_disturbs_nothing():
    crash(command="wait Ready")
    with begin(command="wait Ready", writes=False) as writer:
        assert writer.resumed == {}
        writer.note("kvm01", History(), MACHINE, 1010.0)
        writer.end(RESULT, over=True)

    assert resumed(command="wait Ready") == {"kvm01": HISTORY}


def test_a_note_counts_once_it_is_flushed_and_never_replaces_a_later_record():
    with begin("kvm01", "kvm02", "kvm03") as writer:
        writer.note("kvm01", History(), MACHINE, 1001.0)
        writer.record("kvm01", HISTORY, MACHINE, 1002.0)
        writer.note("kvm02", NOTHING_SAVED, MACHINE, 1003.0)
        writer.flush()
        writer.note("kvm03", HISTORY, MACHINE, 1004.0)

    assert resumed("kvm01", "kvm02", "kvm03") == {"kvm01": HISTORY, "kvm02": NOTHING_SAVED}


def test_each_write_has_its_intent_and_then_its_outcome():
    delete, create = (PendingWrite(WriteRecord(name), f"{name} it") for name in ("delete", "create"))
    with begin() as writer:
        for history in (
            History(pending=delete),
            History(pending=replace(delete, error="502")),
            History(pending=replace(delete, tries=2)),
            History(confirmed_writes=1),
            History(pending=create, confirmed_writes=1),
        ):
            writer.record("kvm01", history, MACHINE, 1001.0)

    assert query("SELECT intent, outcome FROM writes ORDER BY number") == [
        ("delete it", "502"),
        ("delete it", "done"),
        ("create it", None),
    ]


def test_threads_record_side_by_side():
    names = [f"kvm{number}" for number in range(100)]
    with begin(*names) as writer, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: writer.record(name, History(system_id=name), MACHINE, 1001.0), names))

    assert resumed(*names) == {name: History(system_id=name) for name in names}


def test_a_worker_that_outlives_its_run_may_send_nothing():
    with begin() as writer:
        pass
    writer.note("kvm01", HISTORY, MACHINE, 1001.0)
    writer.flush()

    with pytest.raises(BadJournal, match="the run has ended"):
        writer.record("kvm01", HISTORY, MACHINE, 1001.0)
    assert resumed() == {}


@pytest.mark.parametrize("limit", ["MAX_RUNS", "MAX_MACHINES"])
def test_old_runs_are_pruned_but_not_a_live_one_nor_what_is_to_be_resumed(monkeypatch, limit):
    monkeypatch.setattr(snapshot, limit, 2)
    crash(now=1.0)
    with begin("kvm02", now=2.0):
        for now in (3.0, 4.0, 5.0, 6.0, 7.0, 8.0):
            crash(History(), "kvm03", now=now, writes=now < 6)

        assert query("SELECT started FROM runs ORDER BY id") == [(2.0,), (4.0,), (5.0,), (7.0,), (8.0,)]
        assert query("SELECT count(*) FROM machines") == [(5,)]
    assert resumed() == {"kvm01": HISTORY}
