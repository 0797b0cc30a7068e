"""plan, export, release and --reimage, against a simulator on loopback."""

import os
import pty
import shlex
from pathlib import Path

import pytest
import yaml

from maasflow.sim import Simulator
from tests.manual import example

MAC = "52:54:00:00:00:0"
IPMI = {"power_user": "root", "power_pass": "hunter2"}
FAST = ("--poll", "0.02")


def held(number, status, **keys):
    power = {"power_address": f"192.0.2.1{number}", **IPMI}
    return {"mac": f"{MAC}{number}", "status": status, "power_parameters": power, **keys}


@pytest.fixture
def serve(monkeypatch, request):
    def serve(**machines):
        seconds = dict.fromkeys(("commission", "test", "deploy", "release", "erase"), 0)
        sim = Simulator({"seconds": seconds, "machines": machines})
        serving = sim.serve()
        monkeypatch.setenv("MAAS_API_URL", serving.__enter__().url)
        monkeypatch.setenv("MAAS_API_KEY", sim.api_key)
        request.addfinalizer(lambda: serving.__exit__(None, None, None))
        return sim

    return serve


@pytest.fixture
def maas(serve):
    return serve(kvm01=held(1, "Deployed"), kvm02=held(2, "Deployed"))


def test_a_plan_shows_each_machines_steps_and_marks_the_destructive_ones(maasflow, pillar, serve):
    maas = serve()
    words, document = maasflow("plan"), maasflow("plan", "--json", "--exit-code")

    assert (words.code, document.code, maas.writes) == (0, 1, [])
    assert words.out.startswith(f"kvm01\n  + create with {MAC}1 and commission\n")
    assert "  ! deploy the default image (destructive)\n\nkvm02\n" in words.out
    assert document.json["changes"][0] == {
        "target": "kvm01",
        "action": "create",
        "destructive": False,
        "summary": f"create with {MAC}1 and commission",
    }
    assert "hunter2" not in words.out + words.err + document.out + document.err


def test_drift_is_shown_but_is_not_a_change(maasflow, pillar, maas):
    ended = maasflow("plan", "--exit-code", "--json", "--set", "maas:region:machines:kvm02:description=moved")

    assert (ended.code, ended.json["changes"]) == (0, [])
    assert [(remark["target"], remark["kind"]) for remark in ended.json["remarks"]] == [("kvm02", "drift")]
    assert "Drift" in ended.err


def test_a_plan_can_be_simulated(maasflow, pillar):
    document = maasflow("plan", "--simulate", "--json").json

    assert document["simulated"]
    assert {change["target"] for change in document["changes"]} == {"kvm01", "kvm02"}


@pytest.mark.parametrize("command", ["release --yes", "deploy --reimage --yes", "plan --reimage"])
def test_nothing_is_wiped_without_a_name(maasflow, pillar, maas, command):
    ended = maasflow(*command.split())

    assert (ended.code, maas.log) == (2, [])
    assert "name them with --machine" in ended.err


@pytest.mark.parametrize("command", ["release", "deploy --reimage"])
def test_without_a_terminal_the_losses_are_listed_and_nothing_is_changed(maasflow, pillar, maas, command):
    ended = maasflow(*command.split(), "--machine", "kvm01", "--json")

    assert (ended.code, maas.writes) == (2, [])
    assert maas.machine("kvm01").system_id in ended.err
    assert "--yes" in ended.json["error"]


def test_erasing_needs_reimage(maasflow, pillar, maas):
    assert (maasflow("deploy", "--erase").code, maas.writes) == (2, [])


def test_release_needs_no_pillar_and_lists_the_losses_even_with_yes(maasflow, maas):
    ended = maasflow("release", "--machine", "kvm02", "--yes", "--erase", *FAST)

    assert ended.code == 0
    assert "This cannot be undone, on 1 machine" in ended.err
    assert [maas.machine(name).status_name for name in ("kvm01", "kvm02")] == ["Deployed", "Ready"]


@pytest.mark.parametrize(
    ("ahead", "answer", "code", "status"),
    [
        (b"no\nn", b"yes\n", 0, "Ready"),
        (b"yes\n", b"\n", 2, "Deployed"),
        (b"", b"y\n", 2, "Deployed"),
        (b"", b"\x04", 2, "Deployed"),
    ],
)
def test_a_terminal_is_asked_before_anything_is_drawn(start, maas, ahead, answer, code, status):
    ours, theirs = pty.openpty()
    os.write(ours, ahead)
    process = start("release", "--machine", "kvm01", *FAST, stdin=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    while b"to go ahead" not in shown:
        shown += os.read(ours, 4096)

    assert maas.writes == []
    assert b"\x1b[?25l" not in shown  # the live view begins by hiding the cursor
    os.write(ours, answer)
    with pytest.raises(OSError, match="Input/output"):  # noqa: PT012 - until the program closes its end
        while os.read(ours, 4096):
            pass
    os.close(ours)
    assert (process.wait(), maas.machine("kvm01").status_name) == (code, status)


def test_export_prints_only_the_pillar_and_keeps_secrets_unless_asked(maasflow, maas):
    plain, secret = maasflow("export", "--ignore", "kvm02"), maasflow("export", "--secrets", "--json")

    assert (plain.code, secret.code, maas.writes) == (0, 0, [])
    assert list(yaml.safe_load(plain.out)["maas"]["region"]["machines"]) == ["kvm01"]
    assert "hunter2" not in plain.out + plain.err + secret.err
    assert secret.json["pillar"]["maas"]["region"]["machines"]["kvm02"]["power_parameters"]["power_pass"] == "hunter2"


def test_export_refuses_a_name_that_maas_lacks(maasflow, maas):
    ended = maasflow("export", "--machine", "kvm1")

    assert (ended.code, ended.out) == (2, "")
    assert 'No machine in MAAS matches "kvm1". Did you mean "kvm01"?' in ended.err


def test_a_rollout_from_export_to_release_goes_as_the_manual_shows(maasflow, serve):
    maas = serve(
        kvm01=held(1, "Ready"), kvm02=held(2, "Failed deployment", agent_name="maasflow"), kvm03=held(3, "Deployed")
    )
    plan, _, shown = example("plan-output").partition("\n")
    rows = [
        "$ maasflow export > site.sls",
        "$ maasflow check --pillar site.sls",
        plan,
        "$ maasflow deploy --pillar site.sls --machine kvm01",
        "$ maasflow deploy --pillar site.sls --attempts 2 --timeout 4h --canary 1 --max-failures 10%",
        "$ maasflow report --html rollout.html",
        "$ maasflow plan --pillar site.sls --exit-code",
        *example("release-and-reimage-commands").splitlines(),
    ]
    said = []
    for row in rows:
        command, _, file = row.partition(" > ")
        arguments = shlex.split(command)[2:]
        ended = maasflow(*arguments, *(FAST if arguments[0] in ("deploy", "release") else ()))
        assert ended.code == 0, row + ended.out + ended.err
        said.append(ended.out)
        if file:
            Path(file).write_text(ended.out)

    assert said[2] == shown
    assert maas.box("kvm01").deployments == 2
    assert [maas.machine(f"kvm0{n}").status_name for n in (1, 2, 3)] == ["Deployed", "Ready", "Deployed"]


def test_the_manuals_sync_inventory_and_retirement(maasflow, pillar, serve):
    old = {"power_address": "192.0.2.11", "power_user": "root", "power_pass": "old-password"}
    maas = serve(kvm01=held(1, "Deployed", power_parameters=old), kvm02=held(2, "Deployed"))

    rows = (row.partition(" > ")[0] for row in example("running-fleet").splitlines())
    shown, synced, listed = (maasflow(*shlex.split(row)[2:]) for row in rows)
    retired = maasflow("release", "--machine", "kvm02", "--erase", "--delete", "--yes")

    assert [each.code for each in (shown, synced, listed, retired)] == [0] * 4
    assert "No changes." in shown.out
    assert "2 of 2 machines reached the pillar's settings" in synced.out
    assert maas.machine("kvm01").power_parameters["power_pass"] == "hunter2"
    assert list(yaml.safe_load(listed.out)["all"]["hosts"]) == ["kvm01", "kvm02"]
    assert ("by deletion" in retired.err, "finished erasure" in retired.out, maas.machine("kvm02")) == (
        True,
        True,
        None,
    )
    assert list(maasflow("inventory", "--format", "ssh", "--json").json["machines"]) == ["kvm01"]
    assert maasflow("sync", "--test", "--html", "sync.html").code == 2


@pytest.mark.parametrize("command", ["release", "wait"])
def test_a_glob_with_no_pillar_is_refused_with_the_reason(maasflow, command):
    ended = maasflow(command, "--machine", "kvm01,*", "--simulate")

    assert ended.code == 2
    assert "matches only machines in a pillar, and there is no ./pillar" in ended.err


def test_an_interrupted_simulation_does_not_promise_to_resume(maasflow, pillar, monkeypatch):
    def press_ctrl_c(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("maasflow.cli.signals.Signals.stop_if_lost", press_ctrl_c)

    ended = maasflow("deploy", "--simulate")

    assert ended.code == 130
    assert "the same command starts afresh" in ended.out
    assert "resumes" not in ended.out
