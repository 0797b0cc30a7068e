"""A log line that holds a script, markup and terminal escapes stays text in every report."""

import io
import json
from xml.etree import ElementTree

import pytest
from rich.console import Console

from maasflow.cli.terminal import Terminal
from maasflow.model.events import Changed, Notice, Recovering, Sent, Started
from maasflow.report.history import history_document, history_listing
from maasflow.report.json_output import result_document
from maasflow.report.junit import junit
from maasflow.report.live import LiveView
from maasflow.report.log import RunLog
from maasflow.report.summary import summary
from tests.report.builders import FOREIGN, SPELT_OUT, foreign_result

RESULT = foreign_result()
EVENTS = [
    Started(0, "Ready", ("a",), 1),
    Changed(0, "a", "New", f"note {FOREIGN}"),
    Recovering(0, "a", "recreate", 1, 1, "New", f"why {FOREIGN}"),
    Sent(0, "a", "delete", "delete", f"error {FOREIGN}"),
    Notice(0, f"notice {FOREIGN}"),
]


def is_plain(text):
    return text.replace("\n", "").isprintable()


@pytest.mark.parametrize(("lines", "label"), [(summary(RESULT), "| "), (history_listing([RESULT]), "Causes: ")])
def test_in_the_summary_and_the_history(capsys, lines, label):
    Terminal().answer(lines)

    said = capsys.readouterr().out
    assert label + SPELT_OUT in said
    assert is_plain(said)


def test_in_the_log(capsys):
    log = RunLog(Terminal().tell)
    for event in EVENTS:
        log(event)

    said = capsys.readouterr().err
    assert said.count(SPELT_OUT) == 4
    assert is_plain(said)


def test_in_the_live_view():
    screen = io.StringIO()
    with LiveView(Console(file=screen, force_terminal=True, width=400, height=24, _environ={"TERM": "xterm"})) as view:
        for event in EVENTS:
            view(event)

    drawn = screen.getvalue()
    assert [label for label in ("note", "why", "error", "notice") if f"{label} {SPELT_OUT}" not in drawn] == []
    assert [escape for escape in ("\x1b[2J", "\x1b]", "\x9b", "\x07", "\u202e") if escape in drawn] == []


@pytest.mark.parametrize("document", [result_document(RESULT), history_document([RESULT])])
def test_in_json(capsys, document):
    Terminal(as_json=True).document(document)

    said = capsys.readouterr().out
    assert is_plain(said)
    assert json.loads(said) == document
    assert list(document["machines"]) == [FOREIGN]


def test_in_junit():
    root = ElementTree.fromstring(junit(RESULT).encode())

    assert root.find("*/testcase").get("name") == SPELT_OUT
    assert f"| {SPELT_OUT}" in root.findtext("*/*/failure")
    assert {each.tag for each in root.iter()} == {
        "testsuites",
        "testsuite",
        "testcase",
        "failure",
        "error",
        "system-out",
    }


def test_in_the_browser(visit):
    browser = visit(RESULT, width=340)
    browser.find_element("css selector", "summary").click()

    assert [log.text for log in browser.find_elements("css selector", "pre")] == [SPELT_OUT] * 3
    assert browser.find_elements("css selector", "body script, img, [onclick], [onerror]") == []
    assert browser.title.startswith("maasflow: ")
    assert is_plain(browser.page_source)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 340
