"""The real program loses its terminal, its pipe or its session, and the same command resumes."""

import json
import os
import pty
import signal
import threading
from pathlib import Path

import pytest

from maasflow.cli.signals import Signals
from maasflow.model.result import Interrupted
from tests.harness import Lab

DEPLOY = ("deploy", "--poll", "0.1", "--junit", "junit.xml")


@pytest.fixture
def lab(pillar, monkeypatch):
    """A MAAS in which no time passes until `finish`. `under_way` is set when a run waits for its machines."""
    lab = Lab()
    lab.under_way = threading.Event()
    lab.once(lambda request: len(lab.sim.writes) == 2 and request.path == "events/", lab.under_way.set)
    with lab.sim.serve() as server:
        monkeypatch.setenv("MAAS_API_URL", server.url)
        monkeypatch.setenv("MAAS_API_KEY", lab.sim.api_key)
        yield lab


def finish(lab):
    lab.sim.before_request = lambda _: lab.clock.sleep(200)


def carries_on(lab, maasflow):
    assert "kvm02" in Path("junit.xml").read_text()
    finish(lab)
    assert maasflow(*DEPLOY).code == 0
    assert lab.writes().count("create") == 2


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 143), (signal.SIGHUP, 129)])
def test_a_signal_ends_a_run_with_its_summary_and_reports(lab, start, maasflow, number, code):
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests themselves may run under nohup
    run = start(*DEPLOY)
    signal.signal(signal.SIGHUP, before)
    assert lab.under_way.wait(60)

    run.send_signal(number)
    out, err = run.communicate(timeout=60)

    assert (run.returncode, "2 interrupted" in out, "Traceback" in err) == (code, True, False)
    carries_on(lab, maasflow)


@pytest.mark.parametrize(("closed", "other"), [("stdout", "stderr"), ("stderr", "stdout")])
def test_a_closed_pipe_ends_a_run_and_the_other_stream_has_the_result(lab, start, maasflow, closed, other):
    run = start(*DEPLOY, "--json")
    assert lab.under_way.wait(60)

    getattr(run, closed).close()

    assert run.wait(60) == 141
    said = getattr(run, other).read()
    assert ("interrupted" in said, "Traceback" in said) == (True, False)
    carries_on(lab, maasflow)


@pytest.mark.parametrize(("hangups", "code"), [(signal.SIG_DFL, 129), (signal.SIG_IGN, 0)], ids=["plain", "nohup"])
def test_a_terminal_that_vanishes_ends_a_run_unless_hangups_are_ignored(lab, start, hangups, code):
    ours, theirs = pty.openpty()
    before = signal.signal(signal.SIGHUP, hangups)
    run = start(*DEPLOY, "--json", stderr=theirs)
    signal.signal(signal.SIGHUP, before)
    os.close(theirs)
    assert lab.under_way.wait(60)

    os.close(ours)
    if hangups is signal.SIG_IGN:
        run.send_signal(signal.SIGHUP)
        finish(lab)

    assert run.wait(60) == code
    assert json.load(run.stdout)["ok"] == (code == 0)
    assert "kvm02" in Path("junit.xml").read_text()


def test_a_closed_pipe_ends_the_wait_for_a_maas_that_never_answers(lab, start):
    lab.sim.set_api(rates={503: 1})
    run = start("status", "--auth-tries", "0")
    assert "503" in run.stderr.readline()

    run.stderr.close()

    assert run.wait(60) == 141


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")
def test_an_answer_that_cannot_be_written_is_an_error(pillar, start):
    with Path("/dev/full").open("w") as full:
        run = start("check", stdout=full)

    assert run.communicate(timeout=60)[1].startswith("Error: standard output cannot be written: No space")
    assert run.returncode == 141


def test_a_signal_whose_exception_was_dropped_still_ends_the_run_at_the_next_look():
    hangups = Signals()
    with hangups.catching_signals(), pytest.raises(Interrupted):
        signal.raise_signal(signal.SIGTERM)

    with pytest.raises(Interrupted) as again:
        hangups.stop_if_lost()
    assert again.value.exit_code == 143
