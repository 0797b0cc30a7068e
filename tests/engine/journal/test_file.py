"""The journal as a file: its format, its faults, and what is in it."""

import errno
import json
import os
import sqlite3
import stat
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from maasflow import BadJournal, api
from maasflow.engine.journal.codec import decode, encode
from maasflow.engine.journal.files import own_path, state_folder
from maasflow.model.history import History
from tests.engine.journal.builders import (
    HISTORY,
    MACHINE,
    OTHER_URL,
    RESULT,
    URL,
    alter,
    begin,
    crash,
    resumed,
    the_file,
)
from tests.harness import PASSWORD, Lab, rack


def test_a_journal_of_format_1_opens_whole():
    with closing(sqlite3.connect(own_path(state_folder(None), URL))) as db:
        db.executescript(Path(__file__).with_name("format-1.sql").read_text())

    assert the_file().name == "maas.example.com_5240-c484856a.sqlite3"
    assert [run.error is None for run in api.history()] == [True, False]
    assert api.history()[0].notes == RESULT.notes
    assert api.report().machines == {"kvm01": MACHINE}
    assert resumed() == {"kvm01": HISTORY}
    crash(History(system_id="def456"))
    assert resumed() == {"kvm01": History(system_id="def456")}


def test_a_record_may_lack_a_field_or_have_one_that_came_later():
    fields = json.loads(encode(HISTORY))
    del fields["timeline"]

    assert decode(History, json.dumps({**fields, "later": 1})) == replace(HISTORY, timeline=())


def overwrite(offset):
    with the_file().open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 4096)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda: overwrite(0), "is corrupt"),
        (lambda: overwrite(4096), "is corrupt"),
        (lambda: os.truncate(the_file(), 5000), "is corrupt"),
        (lambda: os.truncate(the_file(), 0), "not a maasflow journal"),
        (lambda: alter("DROP TABLE machines"), "is corrupt"),
        (lambda: [alter("UPDATE unfinished SET history = '{'"), alter("UPDATE machines SET result = 1")], "is corrupt"),
        (lambda: alter("PRAGMA application_id = 7"), "not a maasflow journal"),
        (lambda: alter("PRAGMA user_version = 3"), "format 3; this one reads up to 2"),
    ],
)
def test_a_bad_journal_is_named_and_left_as_it_is_and_stops_no_other_maas(damage, cause):
    crash()
    damage()
    path, before = the_file(), the_file().read_bytes()

    for use in (resumed, api.report, api.history):
        with pytest.raises(BadJournal, match=cause) as refusal:
            use()
        assert str(refusal.value).startswith(f"{path}: ")
        assert "--state-dir" in str(refusal.value)
    assert path.read_bytes() == before
    assert resumed(urls=[OTHER_URL]) == {}


def test_once_a_journal_is_moved_away_its_urls_share_a_new_one(tmp_path):
    crash(urls=[URL, OTHER_URL])
    the_file().rename(tmp_path / "kept")

    assert resumed(urls=[URL]) == {}
    crash(urls=[OTHER_URL])
    assert resumed(urls=[URL]) == {"kvm01": HISTORY}


def test_a_state_folder_that_is_a_file_is_named(tmp_path):
    (tmp_path / "state").write_text("mine")

    with pytest.raises(BadJournal, match="state: the journal cannot be written"):
        resumed(folder=tmp_path / "state")


def test_a_read_only_journal_can_be_reported_but_not_run_on(monkeypatch):
    crash()
    monkeypatch.setattr(os, "access", lambda *_: False)  # a mode would not stop root

    with pytest.raises(BadJournal, match=r"cannot be written \(it is read-only\)"):
        resumed()
    assert api.report().machines == {"kvm01": MACHINE}


def test_a_full_disk_refuses_the_record_and_spoils_nothing(monkeypatch):
    with begin() as writer:
        writer.record("kvm01", HISTORY, MACHINE, 1001.0)

        def full(_):
            raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            with pytest.raises(BadJournal, match=r"cannot be written \(No space left"):
                writer.record("kvm01", History(start_error="long" * 10_000), MACHINE, 1002.0)

    assert resumed() == {"kvm01": HISTORY}


def test_only_the_owner_may_read_anything(tmp_path):
    folder = tmp_path / "new ?#% folder"
    with begin(urls=[URL, OTHER_URL], folder=folder):
        modes = {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}

    assert (stat.S_IMODE(folder.stat().st_mode), modes) == (0o700, {0o600})


def test_the_folder_is_the_argument_then_the_variable_then_the_users_own(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    monkeypatch.setenv("MAASFLOW_STATE_DIR", "~/variable")
    assert (state_folder("~/given"), state_folder(None)) == (tmp_path / "given", tmp_path / "variable")

    monkeypatch.setenv("MAASFLOW_STATE_DIR", "")
    assert state_folder(None).is_relative_to(tmp_path)
    assert state_folder(None).name == "maasflow"


def test_a_whole_rollout_leaves_no_secret():
    lab = Lab(rack(1, user_data="#cloud-config\npassword: ud-s3cret"), hardware={"*": {"commission": ["fail", "ok"]}})

    result = lab.deploy()

    stored = b"".join(path.read_bytes() for path in state_folder(None).iterdir()).decode("latin-1")
    assert result.ok
    assert api.report() == result
    assert "recreate" in stored
    assert not [secret for secret in (PASSWORD, "ud-s3cret", *lab.sim.api_key.split(":")) if secret in stored]
