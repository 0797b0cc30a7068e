"""Runs do not disturb each other: not a stopped one, not a killed one, and not two that change the region."""

import fcntl
import os
import shutil
import sqlite3
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import pytest

import maasflow
from maasflow import BadJournal, Busy, api
from maasflow.engine import journal
from maasflow.engine.journal import Journal, files, region_lock
from maasflow.engine.journal.files import own_path, state_folder
from maasflow.model.events import Notice
from maasflow.model.history import History
from maasflow.model.result import Span
from tests.engine.journal.builders import HISTORY, MACHINE, RESULT, URL, begin, crash, query, resumed, the_file
from tests.harness import Lab

FORMAT_1 = Path(__file__).with_name("format-1.sql").read_text()


def stopped_at_each_line(work, meanwhile):
    """Do `work`, and all of `meanwhile` the first time that it comes to each line of the journal's code."""
    seen, folder, tracer = set(), str(Path(journal.__file__).parent), sys.gettrace()

    def trace(frame, event, _):
        if not frame.f_code.co_filename.startswith(folder):
            return None
        place = frame.f_code.co_filename, frame.f_lineno, frame.f_back.f_code, frame.f_back.f_lineno
        if event == "line" and place not in seen:
            seen.add(place)
            meanwhile()
        return trace

    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(tracer)
    return len(seen)


@pytest.mark.parametrize("writes", [True, False])
def test_wherever_a_run_is_stopped_another_runs_to_its_end_and_nothing_is_lost(writes, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr(journal.snapshot, "MAX_RUNS", 3)
    ended = []

    def other_run():
        with begin("kvm02", writes=writes) as writer:
            assert writer.resumed == ({"kvm02": ended[-1]} if writes and ended else {})
            ended.append(History(system_id=str(len(ended))))
            writer.record("kvm02", ended[-1], MACHINE, 1001.0)

    def stopped_run():
        with begin() as writer:
            writer.record("kvm01", HISTORY, MACHINE, 1001.0)
            writer.end(RESULT, over=False)

    assert stopped_at_each_line(stopped_run, other_run) > 200
    other_run()
    assert resumed() == {"kvm01": HISTORY}


@pytest.fixture
def killed_log(monkeypatch):
    """The log of a run that never got to merge it."""
    with monkeypatch.context() as patch:
        patch.setattr(journal.journal, "merge", lambda _: False)
        crash()
    [log] = files.numbered(the_file(), ".log").values()
    return log


def test_a_line_that_a_kill_cut_short_is_ignored_and_the_next_run_merges_the_rest(killed_log):
    killed_log.write_bytes(killed_log.read_bytes() + b'[["unfinished","kvm01",')
    assert resumed() == {"kvm01": HISTORY}

    crash(name="kvm02")

    assert (killed_log.exists(), resumed()) == (False, {"kvm01": HISTORY})


def test_a_log_that_outlives_its_merge_counts_once(killed_log):
    text = killed_log.read_bytes()
    crash(History(system_id="later"))
    killed_log.write_bytes(text)

    assert (resumed(), len(api.history())) == ({"kvm01": History(system_id="later")}, 2)


def test_a_corrupt_log_is_named(killed_log):
    killed_log.write_bytes(killed_log.read_bytes() + b"nonsense\n")

    with pytest.raises(BadJournal, match=f"{killed_log.name}: the journal is corrupt"):
        resumed()


def test_the_write_ahead_log_of_a_killed_run_of_format_1_is_not_lost(tmp_path):
    old, path = tmp_path / "old", own_path(state_folder(None), URL)
    with closing(sqlite3.connect(old)) as db:
        db.executescript(f"PRAGMA journal_mode = WAL; {FORMAT_1}")
        shutil.copy(old, path)
        shutil.copy(f"{old}-wal", f"{path}-wal")

    assert api.report().machines == {"kvm01": MACHINE}
    assert resumed() == {"kvm01": HISTORY}
    assert (query("PRAGMA user_version"), path.read_bytes()[18], Path(f"{path}-wal").exists()) == ([(2,)], 1, False)


def test_a_live_run_of_format_1_keeps_its_machines_and_its_file():
    path = own_path(state_folder(None), URL)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript(f"PRAGMA journal_mode = WAL; {FORMAT_1}")
        [(run,)] = db.execute("SELECT max(id) FROM runs")
        with path.with_suffix(f".{run:019}.lock").open("w") as sign:
            fcntl.flock(sign, fcntl.LOCK_EX)
            with pytest.raises(Busy, match="holds kvm01"):
                resumed()
            crash(name="kvm02")
            db.execute("DELETE FROM unfinished")

    assert resumed("kvm01", "kvm02") == {"kvm02": HISTORY}


def reimage(now, *names, changed=()):
    """A reimage that is killed at `now`. Returns what it resumed; one that is older than 100 seconds has expired."""
    hostnames = {name: name for name in names}
    with Journal(None, [URL]).begin("deploy --reimage", "Deployed", hostnames, now, True, now - 100) as writer:
        for name in changed:
            writer.record(name, replace(HISTORY, saved=None, timeline=(Span(now, "Deploying"),)), MACHINE, now)
        return sorted(writer.resumed)


def test_an_expired_reimage_is_not_revived_by_a_new_one_of_some_of_its_machines():
    reimage(0, "m0", "m1", changed=["m0", "m1"])
    assert reimage(500, "m0", changed=["m0"]) == []

    assert reimage(510, "m0", "m1") == ["m0"]


def test_a_reimage_is_recent_by_any_of_its_machines_selected_or_not():
    reimage(0, "m0", "m1", changed=["m0", "m1"])
    reimage(90, "m0", "m1", changed=["m1"])

    assert (reimage(150, "m0"), reimage(200, "m0")) == (["m0"], [])


def test_a_machine_that_a_recent_reimage_resumed_does_not_expire_alone():
    reimage(0, "m0", changed=["m0"])
    reimage(90, "m0", "m1", changed=["m1"])

    assert reimage(150, "m0", "m1") == ["m0", "m1"]


def snippet_lab():
    return Lab(2, {"dhcp_snippets": {"one": {"value": "option x 1;"}}})


def waits(lab):
    return [event for event in lab.events if isinstance(event, Notice) and "Waiting for another run" in event.text]


def test_of_two_runs_that_find_the_same_difference_one_makes_the_change_and_the_other_waits():
    lab, results, threads = snippet_lab(), [], []

    def second_run():
        threads.append(lab.clock.start_thread(lambda: results.append(lab.deploy(machines="kvm02"))))

    lab.once(lambda request: request.is_write, second_run)
    results.append(lab.deploy(machines="kvm01"))
    while len(results) < 2 and lab.clock.now() < lab.began + 20_000:
        lab.clock.sleep(100)

    assert [result.ok for result in results] == [True, True]
    assert [write.path for write in lab.sim.writes].count("dhcp-snippets/") == 1
    assert len(waits(lab)) == 1


@pytest.mark.parametrize("function", [maasflow.deploy, api.configure_region])
def test_the_wait_for_the_region_ends_with_the_timeout_and_a_run_with_nothing_to_change_does_not_wait(function):
    lab = snippet_lab()
    lab.region["timeout"] = {"ready": 900, "deployed": 900}
    lock = own_path(state_folder(None), lab.connection["url"]).with_suffix(".region.lock")
    with ExitStack() as held:
        assert region_lock.take(lock, held)
        with pytest.raises(Busy, match=f"pid {os.getpid()} on .* is still changing the region"):
            lab.run(function)
    assert (lab.writes(), lab.clock.now() - lab.began) == ([], pytest.approx(900, abs=5))

    assert lab.run(api.configure_region).ok
    with ExitStack() as held:
        assert region_lock.take(lock, held)
        assert lab.run(function).ok
    assert len(waits(lab)) == 1
