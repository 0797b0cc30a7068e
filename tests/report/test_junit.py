from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from maasflow.model.result import MachineResult, Outcome, Result
from maasflow.report.junit import junit
from tests.report.builders import make_result


def suite(result):
    return ElementTree.fromstring(junit(result).encode()).find("testsuite")


def test_each_machine_is_a_case_with_its_time_its_cause_and_its_log():
    cases = suite(make_result("recovered", "mirror", "blocked"))
    recovered, lost, blocked = cases.findall("testcase")

    assert [cases.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["3", "2", "0", "0"]
    assert (recovered.get("name"), recovered.get("time")) == ("kvm1", "1680.000")
    assert "Recoveries: redeploy" in recovered.findtext("system-out")
    assert lost.find("failure").attrib == {
        "type": "mirror",
        "message": "failed: Mirror or proxy: 1 of 1 attempts spent",
    }
    assert "| Exit code: 100" in lost.findtext("failure")
    assert blocked.find("failure").get("type") == "blocked"


@pytest.mark.parametrize("error", [None, "MAAS went away"])
@pytest.mark.parametrize("outcome", Outcome)
def test_it_is_red_exactly_when_the_run_was_not_ok(outcome, error):
    result = Result("Ready", {"a": MachineResult(outcome)}, error=error)

    assert (suite(result).get("failures") == suite(result).get("errors") == "0") == result.ok


@given(st.text(st.characters(exclude_categories=()) | st.sampled_from('\x00\x0b\x1b\ud800\ufffe\uffff<&"]>')))
def test_it_is_xml_whatever_the_text(text):
    result = Result(text, {text: MachineResult(Outcome.FAILED, text, reason=text)}, notes=(text,))

    assert len(suite(result).findall("testcase/failure")) == 1
