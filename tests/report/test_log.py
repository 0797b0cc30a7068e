import re

from maasflow.model.events import Changed, Looked, Notice, Recovering, Sent, Started
from maasflow.model.result import Outcome
from maasflow.report.log import RunLog


def logged(*events):
    lines = []
    log = RunLog(lines.append)
    for event in events:
        log(event)
    return [re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d (.*)", row)[1] for line in lines for row in line.rows(20)]


def test_each_change_is_one_timestamped_line():
    assert logged(
        Started(0, "Ready", ("a",), 2),
        Changed(1, "a", None),
        Sent(2, "a", "create", "create it"),
        Looked(3, 5),
        Recovering(4, "a", "recreate", 1, 2, "New", "no BMC"),
        Sent(5, "a", "delete", "delete", "timed out"),
        Notice(6, "MAAS is back"),
        Changed(7, "a", "New", "out of time", outcome=Outcome.TIMED_OUT),
    ) == [
        "Goal: Ready, for 1 machine; up to 2 recovery attempts each",
        "a: Not in MAAS",
        "a: sent: create it",
        "a: New -> recreate, attempt 1 of 2 (no BMC)",
        "a: not confirmed: delete: timed out",
        "MAAS is back",
        "a: New (timed out: out of time)",
    ]


def test_a_new_deadline_alone_gives_no_line():
    assert logged(Changed(1, "a", "Ready"), Changed(2, "a", "Ready", deadline=9), Changed(2, "b", "Ready")) == [
        "a: Ready",
        "b: Ready",
    ]


def test_text_from_maas_stays_on_its_line():
    assert logged(Notice(0, "one\r\ntwo\x1b]0;title\x07")) == ["one two\\x1b]0;title\\x07"]
