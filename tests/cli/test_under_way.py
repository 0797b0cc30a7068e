"""`report` on a run that is still going, and its choice among runs."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from maasflow import Outcome, api
from maasflow.cli import follow
from maasflow.model.result import MachineResult, Result, Span
from tests.engine.journal.builders import HISTORY, begin
from tests.harness import Lab, held_rack, outcomes

RUNNING = MachineResult(Outcome.RUNNING, "Deploying", timeline=(Span(1000.0, "Deploying"),))


def test_a_healthy_rollout_is_under_way_with_machines_running_and_queued():
    lab, seen = Lab(3, machines=held_rack(3, "Ready")), []
    lab.after(900, lambda: seen.append(api.report()))

    assert lab.deploy(max_in_flight=1).ok

    [result] = seen
    assert outcomes(result) == {"kvm01": "reached", "kvm02": "running", "kvm03": "queued"}
    assert (result.under_way, result.machines["kvm02"].advice, api.report().under_way) == (True, None, False)


def test_every_report_says_under_way_until_the_run_is_killed(maasflow):
    with begin("kvm01", "kvm02") as writer:
        writer.record("kvm01", HISTORY, RUNNING, 1030.0)
        live = maasflow("report", "--json", "--html", "run.html", "--junit", "run.xml")
        assert "under way" in maasflow("report", "--list").out
    killed = maasflow("report", "--json")

    assert [each["outcome"] for each in live.json["machines"].values()] == ["running", "queued"]
    assert (live.code, live.json["under_way"], killed.json["under_way"]) == (1, True, False)
    for text in (live.err, Path("run.html").read_text("utf-8").partition("<body>")[2], Path("run.xml").read_text()):
        assert "Under way: 0 of 2 machines reached Deployed so far; 1 running, 1 queued." in text
        assert not any(word in text for word in ("interrupted", "Ended early", "resume"))
    assert ElementTree.parse("run.xml").getroot().attrib.items() >= {"errors": "0", "failures": "0"}.items()
    assert [each["outcome"] for each in killed.json["machines"].values()] == ["interrupted", "interrupted"]
    assert "resume" in killed.json["machines"]["kvm01"]["advice"]


@pytest.mark.parametrize("on_a_terminal", [False, True])
def test_follow_shows_the_live_run_until_it_ends(maasflow, monkeypatch, on_a_terminal):
    done = MachineResult(Outcome.REACHED, "Deployed", timeline=RUNNING.timeline)
    monkeypatch.setattr(follow.Terminal, "is_live", on_a_terminal)
    with begin("kvm01") as writer:
        with begin("kvm09") as later:
            later.end(Result("Ready"), over=True)
        steps = [lambda: writer.record("kvm01", HISTORY, RUNNING, 1030.0), lambda: None]
        steps.append(lambda: writer.end(Result("Deployed", {"kvm01": done}), over=True))
        monkeypatch.setattr(follow, "sleep", lambda _: steps.pop(0)())

        ended = maasflow("report", "--follow")

    assert (ended.code, steps, "1 of 1 machine reached Deployed" in ended.out) == (0, [], True)
    if not on_a_terminal:
        assert [row[20:] for row in ended.err.splitlines()[1:]] == ["kvm01: Deploying", "kvm01: Deployed (reached)"]


@pytest.mark.parametrize("attempts", [0, 2])
def test_a_wait_that_only_watched_is_listed_but_does_not_displace_the_report(maasflow, attempts):
    lab = Lab()
    lab.wait(attempts=0, timeout=10)
    assert api.report().goal == "Ready"
    lab.deploy()
    lab.wait("Ready|Deployed", attempts=attempts)

    shown = maasflow("report")

    assert shown.out.startswith("Run 2 (deploy)")
    assert "1 later run that only watched" in shown.err
    listed = maasflow("report", "--list", "--json").json["runs"]
    assert [(run["number"], run["only_watched"]) for run in listed] == [(1, True), (2, False), (3, True)]
    assert api.report(run=3).goal == "Ready or Deployed"
    for arguments in ("--run 4", "--run last", "--list --run 1", "--list --history", "--history --follow"):
        assert maasflow("report", *arguments.split()).code == 2


def test_a_wait_that_recovered_a_machine_is_the_latest_run():
    lab = Lab(hardware={"kvm01": {"deploy": ["fail", "ok"]}})
    lab.deploy(attempts=0)
    lab.wait("Deployed", attempts=1)

    assert api.report().machines["kvm01"].recoveries == ["redeploy"]
