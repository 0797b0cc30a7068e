"""What only a real process shows: signals, terminals and locales."""

import contextlib
import json
import os
import pty
import re
import signal
from pathlib import Path

import pytest

from maasflow import __version__


def test_the_help_lists_the_commands_in_the_order_of_use(start):
    listed = re.findall(r"^  ([a-z-]+)  +[A-Z]", start("--help").communicate()[0].partition("Commands:")[2], re.M)

    assert listed[:7] == ["init", "login", "import", "export", "check", "plan", "deploy"]


def test_help_into_a_closed_pipe_ends_quietly(start):
    reader, writer = os.pipe()
    os.close(reader)
    program = start("--help", stdout=writer)
    os.close(writer)

    assert (program.communicate()[1], program.returncode) == ("", 1)


def test_the_version_is_shown(start):
    assert start("--version").communicate()[0] == f"maasflow {__version__}\n"


@pytest.mark.parametrize(("typed", "offered"), [("dep", "deploy"), ("wait --status rea", "Ready")])
def test_the_shell_completes(start, typed, offered):
    words = {"COMP_WORDS": f"maasflow {typed}", "COMP_CWORD": str(len(typed.split()))}

    assert start(env={"_MAASFLOW_COMPLETE": "bash_complete", **words}).communicate()[0] == f"plain,{offered}\n"


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_ends_a_run_with_its_summary_even_if_it_comes_twice(start, pillar, number, code):
    Path("slow.yaml").write_text("seconds: {commission: 3600}")
    sim = start("sim", "--scenario", "slow.yaml")
    maas = json.loads(sim.stdout.readline())
    run = start("deploy", "--json", env={"MAAS_API_URL": maas["url"], "MAAS_API_KEY": maas["api_key"]})
    assert any("Commissioning" in row for row in run.stderr)

    for process in (run, run, sim):
        process.send_signal(number)

    assert (run.wait(30), sim.wait(30)) == (code, code)
    assert {machine["outcome"] for machine in json.load(run.stdout)["machines"].values()} == {"interrupted"}
    assert "2 interrupted" in run.stderr.read()
    assert sim.stdout.read() == ""


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1", "PYTHONIOENCODING": "ascii"}])
def test_a_terminal_gets_the_live_view_in_colour_and_unicode_unless_it_declines(start, pillar, env):
    Path("scenario.yaml").write_text("seconds: {commission: 1, test: 1, deploy: 1}")
    ours, theirs = pty.openpty()
    run = start("deploy", "--simulate", env={"PYTHONIOENCODING": "utf-8"} | env, stdout=theirs, stderr=theirs)
    os.close(theirs)
    drawn = b""
    with open(ours, "rb", buffering=0) as screen, contextlib.suppress(OSError):  # noqa: PTH123
        while chunk := screen.read(4096):
            drawn += chunk

    assert run.wait() == 0
    assert b"2/2 Deployed" in drawn
    assert b"2 of 2 machines reached Deployed" in drawn
    assert bool(re.search(rb"\x1b\[(\d+;)*3\dm", drawn)) == (not env)
    assert drawn.isascii() == bool(env)


def test_a_character_that_the_locale_lacks_is_spelt_out(start, pillar):
    pillar.write_text(pillar.read_text().replace("kvm0", "電"), encoding="utf-8")

    run = start("check", env={"PYTHONIOENCODING": "latin-1"})
    said = "".join(run.communicate())

    assert "\\u96fb1" in said
    assert "Traceback" not in said
