import errno
import os
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

from maasflow import api
from maasflow.model.result import Interrupted
from maasflow.report.summary import SIMULATION_NOTE
from maasflow.sim import Simulator
from tests.manual import example
from tests.report.builders import make_result

FILES = ("--junit", "run.xml", "--html", "run.html")
QUICK = {"commission": 0.01, "test": 0.01, "deploy": 0.01, "release": 0.01}


@pytest.fixture
def maas(monkeypatch, pillar):
    """A MAAS in which kvm02 fails its first two deployments."""
    maas = Simulator({"seconds": QUICK, "hardware": {"kvm02": {"deploy": ["fail", "fail", "ok"]}}})
    with maas.serve(port=0) as server:
        monkeypatch.setenv("MAAS_API_URL", server.url)
        monkeypatch.setenv("MAAS_API_KEY", maas.api_key)
        yield maas


def error_in_junit():
    return ElementTree.parse("run.xml").find("*/*/error").get("message")


def follow_the_manual(maasflow, block):
    return [maasflow(*shlex.split(row)[2:]) for row in block.splitlines()]


def test_the_manuals_simulation_is_reported_as_one_and_leaves_no_journal(maasflow):
    assert {ended.code for ended in follow_the_manual(maasflow, example("first-commands"))} == {0}
    assert all(SIMULATION_NOTE in Path(f"simulation.{kind}").read_text("utf-8") for kind in ("html", "xml"))
    assert list(Path(os.environ["MAASFLOW_STATE_DIR"]).iterdir()) == []


def test_report_tells_the_latest_run_again_and_history_tells_them_all(maasflow, maas):
    failed = maasflow("deploy", "--poll", "0.05", "--json", *FILES)
    again = maasflow("report", "--json", "--html", "again.html")

    assert (failed.code, again.code) == (1, 1)
    assert again.json == failed.json
    assert failed.json["machines"]["kvm02"]["cause"] in failed.json["causes"]
    assert Path("again.html").read_bytes() == Path("run.html").read_bytes()
    for secret in (*maas.api_key.split(":"), "hunter2"):
        assert secret.encode() not in Path("run.html").read_bytes() + Path("run.xml").read_bytes()

    assert maasflow("deploy", "--poll", "0.05", "--attempts", "2").code == 0
    words, files, history, listed, first, followed = follow_the_manual(maasflow, example("reports-again"))

    assert (words.code, files.code, history.code) == (0, 0, 0)
    assert "2 of 2 machines reached Deployed" in words.out
    assert [row.split()[0] for row in listed.out.splitlines()] == ["Run", "1", "2"]
    assert (first.code, first.out.startswith("Run 1 (deploy), started on ")) == (1, True)
    assert (followed.code, followed.out) == (0, words.out)
    assert "kvm02: trouble in 2 of 2 runs" in history.out
    assert list(maasflow("report", "--history", "--json").json["machines"]) == ["kvm02"]
    assert maasflow("report", "--state-dir", "elsewhere").code == 2


@pytest.mark.parametrize(
    "arguments", ["", "--list", "--follow", "--run 1", "--history", "--history --html run.html", "--html run.html"]
)
def test_report_with_nothing_to_tell_exits_2_and_writes_nothing(maasflow, arguments):
    ended = maasflow("report", "--json", *arguments.split())

    assert (ended.code, ended.json["ok"], list(Path().iterdir())) == (2, False, [])


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("absent/run.html", "there is no folder"),
        (".", "that is a folder"),
        ("new/", "that is a folder"),
        ("-", "standard output"),
        ("pipe", "not a plain file"),
        ("pillar", "something else"),
        ("./run.xml", "something else"),
        ("x" * 300, "too long"),
    ],
)
def test_a_path_that_cannot_be_written_is_refused_before_the_run(maasflow, pillar, path, said):
    os.mkfifo("pipe")

    ended = maasflow("deploy", "--simulate", "--junit", "run.xml", "--html", path)

    assert ended.code == 2
    assert ended.err.startswith("Error: --html")
    assert said in ended.err
    assert sorted(map(str, Path().iterdir())) == ["pillar", "pipe"]


@pytest.mark.parametrize(("arguments", "code"), [("wait", 3), ("deploy", 3), ("deploy --pillar absent", 2)])
def test_a_run_that_never_began_replaces_the_reports_of_the_last(maasflow, maas, monkeypatch, arguments, code):
    monkeypatch.setenv("MAAS_API_KEY", "a:wrong:key")
    Path("run.html").write_text("all is well")

    ended = maasflow(*arguments.split(), "--json", *FILES)

    assert (ended.code, error_in_junit()) == (code, ended.json["error"])
    assert b"Ended early" in Path("run.html").read_bytes()


@pytest.mark.parametrize(("result", "first"), [(None, "the run"), (make_result("bmc"), "kvm1")])
def test_an_interrupted_run_is_reported(maasflow, pillar, monkeypatch, result, first):
    def deploy(**_):
        raise Interrupted(15, result)

    monkeypatch.setattr(api, "deploy", deploy)

    assert maasflow("deploy", *FILES).code == 143
    assert ElementTree.parse("run.xml").find("*/testcase").get("name") == first


def test_a_link_is_followed_and_a_private_report_stays_private(maasflow, pillar):
    Path("private.html").touch(0o600)
    Path("run.html").symlink_to("private.html")

    maasflow("deploy", "--simulate", *FILES)

    assert b"kvm02" in Path("private.html").read_bytes()
    assert Path("private.html").stat().st_mode & 0o777 == 0o600


def test_a_full_disk_costs_neither_the_summary_nor_the_old_report(maasflow, pillar, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("run.html").write_text("old")
    monkeypatch.setattr(os, "fsync", full)

    ended = maasflow("deploy", "--simulate", *FILES)

    assert "run.html was not written: No space left on device" in ended.err
    assert "2 of 2 machines reached" in ended.out
    assert Path("run.html").read_text() == "old"
    assert sorted(map(str, Path().iterdir())) == ["pillar", "run.html"]
