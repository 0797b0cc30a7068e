"""--events, from the command line and from Python."""

import json
import os
from pathlib import Path

import pytest

import maasflow as package
from tests.harness import PASSWORD, Lab, interrupt


def lines(name="events.jsonl"):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def test_every_event_is_in_the_file_as_it_happens_and_no_secret_is():
    lab = Lab(2, hardware={"kvm01": {"deploy": ["fail", "ok"]}})
    counts = []

    lab.deploy(events=Path("events.jsonl"), on_event=lambda _: counts.append(len(lines())))

    assert counts == list(range(1, len(lines())))
    assert {line["event"] for line in lines()} >= {"started", "changed", "recovering", "sent", "looked"}
    assert [line["outcome"] for line in lines() if line.get("outcome")] == ["reached", "reached"]
    assert lines()[-1].items() >= {"event": "ended", "ok": True, "outcomes": {"reached": 2}}.items()
    assert not any(secret in Path("events.jsonl").read_text() for secret in (PASSWORD, *lab.sim.api_key.split(":")))


@pytest.mark.parametrize(
    "command", ["deploy", "wait --timeout 1m", "upgrade --yes", "release --machine kvm01 --yes", "apply maas.machines"]
)
def test_each_command_appends_even_after_a_line_that_was_cut_short(maasflow, pillar, command):
    Path("events.jsonl").write_text('{"cut')

    maasflow(*command.split(), "--simulate", "--events", "events.jsonl")

    cut, *rest = Path("events.jsonl").read_text().splitlines()
    kinds = [json.loads(line)["event"] for line in rest]
    assert (cut, "started" in kinds, kinds[-1]) == ('{"cut', True, "ended")


def test_the_last_line_says_why_a_run_ended_early():
    lab = Lab()
    with pytest.raises(package.MaasUnusable):
        lab.deploy(events="events.jsonl", api_key="a:wrong:key")
    lab.after(100, interrupt)
    with pytest.raises(KeyboardInterrupt):
        lab.deploy(events="events.jsonl")

    refused, stopped = (line for line in lines() if line["event"] == "ended")
    assert (refused["ok"], refused["outcomes"], bool(refused["error"])) == (False, {}, True)
    assert (stopped["error"], stopped["outcomes"]) == ("interrupted", {"interrupted": 1})


@pytest.mark.parametrize("path", ["absent/events", ".", "", "-", "pipe", "pillar", "run.xml"])
def test_a_bad_path_is_refused_before_the_run(maasflow, pillar, path):
    os.mkfifo("pipe")
    before = pillar.read_text()

    ended = maasflow("deploy", "--simulate", "--junit", "run.xml", "--events", path)

    assert (ended.code, ended.err.startswith("Error: --"), pillar.read_text()) == (2, True, before)


def test_python_refuses_a_bad_path_before_anything_is_sent():
    lab = Lab()

    with pytest.raises(package.BadInput, match=r"events: .*there is no folder"):
        lab.deploy(events="absent/events")

    assert lab.writes() == []


def test_a_full_disk_is_one_warning_and_the_file_goes_on_afterwards(monkeypatch, caplog):
    lab, real = Lab(), Path.open

    def full(path, *args, **kwargs):
        if path.name == "events.jsonl" and lab.status("kvm01") == "Commissioning":
            raise OSError(28, "No space left on device")
        return real(path, *args, **kwargs)

    monkeypatch.setattr(Path, "open", full)

    assert lab.deploy(events="events.jsonl").ok
    assert (caplog.text.count("No space left on device"), lines()[-1]["event"]) == (1, "ended")
