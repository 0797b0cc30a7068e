import logging
import re
import shlex
import socket
from pathlib import Path

import pytest

from maasflow.cli.program import group
from maasflow.cli.simulate import simulator
from maasflow.report.summary import SIMULATION_NOTE
from tests.conftest import ROOT
from tests.manual import example

MANUAL = ROOT / "docs" / "commands.rst"


def test_the_manuals_examples_work(maasflow):
    lines = re.findall(r"^\$ maasflow (.*)", example("first-commands"), re.MULTILINE)

    assert len(lines) > 3
    assert {line: maasflow(*shlex.split(line)).code for line in lines} == dict.fromkeys(lines, 0)


@pytest.mark.parametrize("name", group.commands)
def test_the_manual_names_every_command_and_option(name):
    options = [flag for option in group.commands[name].params for flag in option.opts if flag.startswith("--")]

    assert [word for word in [f"maasflow {name}", *options] if f"``{word}" not in MANUAL.read_text()] == []


def test_init_overwrites_nothing_and_adds_nothing_to_a_pillar_that_is_there(maasflow):
    Path("pillar").mkdir()
    Path("pillar/mine.sls").write_text("mine")
    assert maasflow("init").code == 0
    assert Path("scenario.yaml").read_bytes() == (ROOT / "scenario.yaml").read_bytes()
    Path("scenario.yaml").write_text("mine")

    again = maasflow("init")

    assert "Kept scenario.yaml" in again.out
    assert [path.read_text() for path in Path().rglob("*.*")] == ["mine", "mine"]


def test_a_simulation_says_what_it_is_and_leaves_the_real_maas_alone(maasflow, pillar, monkeypatch):
    monkeypatch.setenv("MAAS_API_KEY", "not a key")

    ended = maasflow("deploy", "--simulate", "--url", "http://127.0.0.1:1/MAAS", "--api-key-file", "absent")

    assert ended.code == 0
    assert "2 of 2 machines reached Deployed" in ended.out
    assert SIMULATION_NOTE in ended.out
    assert "kvm02: Deploying" in ended.err
    assert "\x1b" not in ended.out + ended.err


@pytest.mark.parametrize(
    ("series", "scenario", "code"),
    [("focal", "{}", 0), ("custom/rocky9", "{}", 0), ("nobel", "{}", 1), ("focal", "images: [noble]", 1)],
)
def test_a_simulation_has_the_site_that_the_pillar_names_unless_the_scenario_says(
    maasflow, pillar, series, scenario, code
):
    keys = "".join(
        f"        {key}\n" for key in ("zone: z", "pool: p", "domain: example.com", f"distro_series: {series}")
    )
    pillar.write_text(pillar.read_text().replace("        power_p", keys + "        power_p"))
    Path("scenario.yaml").write_text(scenario)

    assert maasflow("deploy", "--simulate").code == code


def test_a_failed_run_exits_1_with_one_document_and_the_summary_beside_it(maasflow, pillar):
    Path("scenario.yaml").write_text("hardware: {kvm02: {deploy: [fail]}}")

    ended = maasflow("deploy", "--simulate", "--attempts", "1", "--json")

    assert (ended.code, ended.json["ok"], ended.json["simulated"]) == (1, False, True)
    assert ended.json["machines"]["kvm02"]["recoveries"] == ["redeploy"]
    assert "1 machine failed (Failed deployment)" in ended.err
    assert "Try: " in ended.err


def test_wait_needs_no_pillar_for_a_machine_that_it_is_given_by_name(maasflow):
    Path("scenario.yaml").write_text('machines: {db01: {mac: "52:54:00:00:01:01", status: Deployed}}')

    ended = maasflow("wait", "--simulate", "--machine", "db01", "--status", "ready|deployed", "--json")

    assert (ended.code, ended.json["machines"]["db01"]["outcome"]) == (0, "reached")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("deplyo", 'Did you mean "deploy"?'),
        ("deploy --colour", "--colour"),
        ("deploy --scenario scenario.yaml", "add --simulate"),
        ("deploy --simulate --scenario absent.yaml", "absent.yaml"),
        ("deploy --simulate --attempts -1", "-1"),
        ("deploy --simulate --timeout soon", "soon"),
        ("deploy --simulate --machine kvm99", "kvm99"),
        ("wait --simulate --status Redy", 'Did you mean "Ready"?'),
        ("check --pillar absent.sls", "absent.sls"),
        ("status --pillar absent.sls", "absent.sls"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_one_document(maasflow, pillar, arguments, said):
    ended = maasflow(*arguments.split(), "--json")

    assert (ended.code, ended.json["format"], ended.json["ok"]) == (2, 1, False)
    assert said in ended.json["error"]
    assert ended.err.count("Error") <= 1
    assert said in ended.err


@pytest.mark.parametrize("command", ["check", "deploy", "wait", "status"])
def test_every_error_of_a_bad_pillar_is_given_with_its_place(maasflow, pillar, command):
    pillar.write_text(pillar.read_text().replace("52:54:00:00", "52:54:00"))

    ended = maasflow(command, "--json")

    assert ended.code == 2
    assert [(error["file"], error["key"]) for error in ended.json["errors"]] == [
        ("pillar", f"maas:region:machines:{name}:pxe_interface_mac") for name in ("kvm01", "kvm02")
    ]


def test_an_unreachable_maas_exits_3_and_its_retries_show_by_default(maasflow, pillar, monkeypatch):
    monkeypatch.setenv("MAAS_API_KEY", "a:b:c")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        ended = maasflow("status", "--url", f"http://127.0.0.1:{deaf.getsockname()[1]}", "--auth-tries", "2", "--json")

    assert ended.code == 3
    assert "gave up after 2 attempts" in ended.json["error"]
    assert re.match(r"\d{4}-\d\d-\d\d .*refused", ended.err)


def test_verbose_shows_more_but_no_secret(maasflow, pillar, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    maas = simulator(None)
    monkeypatch.setenv("MAAS_API_KEY", maas.api_key)
    with maas.serve(port=0) as server:
        quiet = maasflow("status", "--url", server.url)
        verbose = maasflow("status", "--url", server.url, "-v")
    simulated = maasflow("deploy", "--simulate", "-v")

    assert (quiet.code, quiet.err, verbose.out) == (0, "", quiet.out)
    assert verbose.err
    for secret in (*maas.api_key.split(":"), "hunter2", "oauth_"):
        assert secret not in verbose.err + simulated.err + simulated.out


def test_sim_names_a_port_that_is_taken(maasflow):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        ended = maasflow("sim", "--port", str(port))

    assert ended.code == 2
    assert f"Cannot listen on port {port}" in ended.err


def test_a_key_given_as_an_argument_is_not_repeated(maasflow):
    ended = maasflow("deploy", "--json", "consumerconsumer:tokentokentoken:secretsecretsecret")

    assert ended.code == 2
    assert "secretsecret" not in ended.out + ended.err


@pytest.mark.parametrize("command", [("release",), ("deploy", "--reimage")])
def test_a_group_names_the_machines_to_wipe(maasflow, pillar, command):
    zone = ("--set", "maas:region:machines:kvm02:zone=east", "--zone", "east")
    Path("scenario.yaml").write_text('machines: {kvm02: {status: Deployed, mac: "52:54:00:00:00:02"}}')

    ended = maasflow(*command, *zone, "--simulate", "--yes", "--json")

    assert (ended.code, list(ended.json["machines"])) == (0, ["kvm02"])


def test_apply_builds_the_disk_layout_of_a_machine_s_role(maasflow, pillar):
    role, named = "maas:region:roles:db:disk_layout:type=lvm", "maas:region:machines:kvm02:role=db"
    Path("scenario.yaml").write_text('machines: {kvm02: {status: Ready, mac: "52:54:00:00:00:02"}}')

    ended = maasflow("apply", "maas.machines.storage", "--simulate", "--test", "--set", role, "--set", named)

    assert (ended.code, "lvm" in ended.out) == (0, True), ended


def test_a_group_is_never_looked_up_in_maas_for_a_release(maasflow):
    ended = maasflow("release", "--machine", "kvm01", "--zone", "default", "--simulate", "--yes")

    assert (ended.code, "no such file" in ended.err) == (2, True)
