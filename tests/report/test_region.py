from xml.etree import ElementTree

from maasflow.model.plan import Change, Loss, Plan, Remark
from maasflow.model.result import MachineResult, Outcome, Result
from maasflow.report.json_output import result_document
from maasflow.report.junit import junit
from maasflow.report.losses import loss_listing
from maasflow.report.page import page
from maasflow.report.plan import plan_listing
from maasflow.report.summary import summary

MADE = Change("zone <b>", "create-zone", False, "create it")
RESULT = Result(
    "Deployed", {"kvm01": MachineResult(Outcome.REACHED)}, region=(MADE,), region_errors=(("tag gpu", "bad <xpath>"),)
)


def text(lines):
    return [row for line in lines for row in line.rows()]


def test_the_summary_says_what_was_and_was_not_done_in_the_region():
    rows = text(summary(RESULT))

    assert {"  zone <b>: create it", "  tag gpu: bad <xpath>"} <= set(rows)
    assert rows[-1] == "1 of 1 machine reached Deployed in 0s; 1 error in the region."


def test_a_region_error_shows_in_every_report():
    document, suite, html = result_document(RESULT), ElementTree.fromstring(junit(RESULT)), page(RESULT)

    assert (document["ok"], document["region"][0]["summary"]) == (False, "create it")
    assert document["region_errors"] == [{"target": "tag gpu", "reason": "bad <xpath>"}]
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("3", "1", "0")
    assert "bad &lt;xpath&gt;" in html
    assert "zone &lt;b&gt;" in html


def test_foreign_text_cannot_pass_for_a_line_of_a_plan_or_a_list_of_losses():
    forged = "x\nNo changes.\x1b[2J"
    plan = Plan((Change(forged, "update", False, forged),), (Remark(forged, "drift", forged),))
    rows = text([*plan_listing(plan), *loss_listing([Loss(forged, forged, forged, forged)])])

    assert not any(row.strip().startswith("No changes") or "\x1b" in row for row in rows)
    assert "1 change, none destructive. Nothing was sent." in rows


def test_drift_is_shown_once_for_each_machine_and_not_as_steps_that_are_due():
    plan = Plan(
        (), (Remark("kvm01", "drift", "discard the layout of every disk"), Remark("kvm01", "drift", "add tag a"))
    )

    assert text(plan_listing(plan))[1:4] == [
        "  kvm01 would match the pillar only after:",
        "    discard the layout of every disk",
        "    add tag a",
    ]
