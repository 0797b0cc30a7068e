import shlex
import signal
import threading
from pathlib import Path

import pytest

from maasflow.api import VirtualClock
from tests.harness import Lab
from tests.manual import example

OWN_SLS = """\
{%- from "maas/map.jinja" import region with context %}
include:
  - maas.machines
show_the_rack:
  module.run:
    - maas.machines_status: []
    - require:
      - module: wait_for_kvm01
wait_for_kvm01:
  module.run:
    - name: maas.wait_for_machine_status
    - kwargs:
        machines: [kvm01]
        timeout: {{ region.timeout.ready }}
    - require:
      - cmd: maas_login_admin
"""


@pytest.fixture
def lab(pillar, monkeypatch):
    """A MAAS in which time passes with each request."""
    lab = Lab()
    lab.sim.before_request = lambda _: lab.clock.sleep(200)
    with lab.sim.serve() as lab.server:
        monkeypatch.setenv("MAAS_API_URL", lab.server.url)
        monkeypatch.setenv("MAAS_API_KEY", lab.sim.api_key)
        yield lab


def results(ended):
    return [(state["id"], state["result"]) for state in ended.json["states"]]


def test_the_manuals_examples_work(maasflow):
    for line in example("apply-commands").splitlines():
        assert maasflow(*shlex.split(line)[2:]).code == 0, line


def test_a_users_own_file_includes_ours_and_runs_in_the_order_of_its_requisites(maasflow, write):
    maasflow("init")
    write("rack.sls", OWN_SLS)

    ended = maasflow("apply", "rack", "--states", "salt", "--simulate", "--json")

    order = ["maas_login_admin", "create__machines", "wait_for_kvm01", "show_the_rack"]
    assert results(ended) == [(state, True) for state in order]


def test_the_output_is_salts_with_progress_beside_it_and_no_secret(maasflow, lab):
    ended = maasflow("apply", "maas.machines", "-v")

    assert ended.code == 0
    assert "          ID: create__machines\n    Function: module.run\n      Result: True\n" in ended.out
    assert "     Comment: Not needed" in ended.out
    assert "                  success:\n                      - kvm01\n" in ended.out
    assert "Succeeded: 2 (changed=1)\nFailed:    0\n" in ended.out
    assert "Running create__machines: maas.process_machines" in ended.err
    assert "kvm01: sent" in ended.err
    assert not any(secret in ended.out + ended.err for secret in ("hunter2", lab.sim.api_key.split(":")[2]))


def test_foreign_text_stays_text_and_a_urls_login_is_masked(maasflow, pillar, write):
    state_id = r"https://me:hunter2@example.com/\e[2J\n      Result: False"
    write("a.sls", f'"{state_id}":\n  module.run:\n  - maas.machines_status: []')

    ended = maasflow("apply", "a", "--states", "salt", "--simulate")

    assert r"ID: https://me:********@example.com/\x1b[2J Result: False" in ended.out
    assert not any(text in ended.out + ended.err for text in ("\x1b", "hunter2"))


def test_a_fault_in_the_last_file_stops_the_first(maasflow, lab, write):
    write("a.sls", "\n#\nntp:\n  pkg.installed: []")
    asked = []
    lab.sim.before_request = asked.append

    ended = maasflow("apply", "maas.machines", "a", "--states", "salt", "--json")

    assert (ended.code, asked) == (2, [])
    assert [(error["file"], error["line"]) for error in ended.json["errors"]] == [("salt/a.sls", 3)]


@pytest.mark.parametrize(("arguments", "words"), [([","], "Name an SLS"), (["a", "--states", "no"], "not a folder")])
def test_bad_usage_is_refused(maasflow, pillar, arguments, words):
    ended = maasflow("apply", *arguments)

    assert (ended.code, words in ended.err) == (2, True)


def test_a_test_run_sends_no_write(maasflow, lab, write):
    write("a.sls", "include: [maas.machines]\nall:\n  maas.deployed:\n  - require: [create__machines]")

    ended = maasflow("apply", "a", "--states", "salt", "--test", "--json")

    assert results(ended) == [("maas_login_admin", True), ("create__machines", None), ("all", None)]
    assert set(ended.json["states"][2]["changes"]) == {"kvm01", "kvm02"}
    assert (ended.code, lab.writes()) == (0, [])


def test_a_failure_holds_up_only_what_requires_it(maasflow, pillar, write):
    Path("scenario.yaml").write_text("hardware: {kvm01: {commission: [fail]}}")
    write(
        "a.sls",
        """
        kvm01: maas.ready
        next: {module.run: [maas.deploy_machines: [], require: [kvm01]]}
        after: {module.run: [maas.deploy_machines: [], require: [next]]}
        kvm02: maas.ready
        """,
    )

    ended = maasflow("apply", "a", "--states", "salt", "--simulate", "--json")

    assert (ended.code, ended.json["ok"]) == (1, False)
    assert results(ended) == [("kvm01", False), ("next", False), ("after", False), ("kvm02", True)]
    assert "Failed commissioning" in ended.json["states"][0]["comment"]
    assert ended.json["states"][2]["comment"] == "One or more requisite failed: a.next"


def test_both_syntaxes_pass_positional_arguments(maasflow, lab, write):
    write(
        "a.sls",
        """
        old: {module.run: [name: maas.process_machines, args: [kvm02]]}
        new: {module.run: [maas.process_machines: [kvm01]]}
        """,
    )

    old, new = maasflow("apply", "a", "--states", "salt", "--json").json["states"]

    assert old["changes"]["ret"]["success"] == ["kvm02"]
    assert new["changes"]["maas.process_machines"]["success"] == ["kvm01"]


def test_a_simulation_leaves_alone_the_maas_that_a_state_names(maasflow, lab, write):
    write(
        "a.sls",
        f"""
        up: {{module.run: [name: maasng.wait_for_http_code, url: '{lab.server.url}/api/2.0/version/']}}
        all: {{maas.ready: [url: '{lab.server.url}', api_key: '{lab.sim.api_key}']}}
        source: {{maasng.boot_source_present: [url: 'http://images.example.com/', keyring_file: /k.gpg]}}
        """,
    )
    asked = []
    lab.sim.before_request = asked.append

    ended = maasflow("apply", "a", "--states", "salt", "--simulate")

    assert (ended.code, asked) == (0, [])
    assert "create" in ended.out.partition("ID: source")[2].lower()


def test_a_refused_key_is_exit_3(maasflow, lab, monkeypatch):
    monkeypatch.setenv("MAAS_API_KEY", "a:b:c")

    assert maasflow("apply", "maas.machines").code == 3


def test_a_maas_that_is_lost_ends_the_run_with_exit_3(maasflow, lab, write):
    write("a.sls", "first: {module.run: [maas.machines_status: []]}\nsecond: maas.ready")
    lab.once(lambda request: request.path == "machines/", lambda: lab.sim.set_api(rates={503: 1}))

    ended = maasflow("apply", "a", "--states", "salt", "--auth-tries", "1", "--json")

    assert (ended.code, ended.json["states"][-1]["result"]) == (3, False)


def test_a_second_run_is_exit_4_and_an_interrupted_one_130(maasflow, lab, start, write):
    write("a.sls", "all: {maas.ready: [poll_time: 0.1]}\nlater: maas.deployed")
    under_way, lab.sim.before_request = threading.Event(), None
    lab.once(lambda request: len(lab.sim.writes) == 2 and request.path == "events/", under_way.set)
    first = start("apply", "a", "--states", "salt")
    assert under_way.wait(60)

    second = maasflow("apply", "a", "--states", "salt")
    first.send_signal(signal.SIGINT)
    out, _ = first.communicate(timeout=60)

    assert (second.code, first.returncode) == (4, 130)
    assert "Stopped: interrupted. Not run: 1 state." in out


def test_an_interrupted_simulation_does_not_promise_to_resume(maasflow, write, pillar, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    write("a.sls", "all: maas.ready")
    monkeypatch.setattr(VirtualClock, "sleep", interrupt)

    ended = maasflow("apply", "a", "--states", "salt", "--simulate", "--json")

    assert (ended.code, ended.json["states"][0]["comment"]) == (130, "Interrupted. A simulation keeps nothing.")


REGION_STATES = [
    "a: maas.region_configured",
    "a: {module.run: [maas.process_tags: []]}",
    "a: {module.run: [maasng.boot_resources_import: []]}",
    "storage: maasng.fabric_present",
]


@pytest.mark.parametrize("text", REGION_STATES)
@pytest.mark.parametrize("simulated", [True, False])
def test_a_region_state_journals_only_a_real_run_and_only_in_its_state_dir(
    maasflow, lab, pillar, write, monkeypatch, text, simulated
):
    monkeypatch.setenv("MAASFLOW_STATE_DIR", "default")
    image = "{os: ubuntu, release: noble, arches: amd64, subarches: '*', labels: '*'}"
    pillar.write_text(pillar.read_text() + f"    tags: [gpu]\n    boot_sources_selections: {{image: {image}}}\n")
    write("a.sls", text)

    ended = maasflow("apply", "a", "--states", "salt", "--state-dir", "given", *["--simulate"] * simulated)

    assert ended.code == 0, ended.out + ended.err
    assert (Path("default").exists(), Path("given").exists()) == (False, not simulated)
