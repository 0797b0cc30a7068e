"""The pages that share one rack: its arrival, CI, Salt and its retirement."""

import os
import shlex
import subprocess
from pathlib import Path
from shutil import which

import pytest
import yaml

from tests.how_to.reader import commands, named_file
from tests.manual import examples
from tests.saltext.minion import Minion

NEW_RACK = "docs/how-to/new-rack.rst"
CI = "docs/how-to/ci.rst"
SALT = "docs/how-to/salt.rst"
IMPORT, DEPLOY = examples(NEW_RACK, "console")
RETIRE = examples("docs/how-to/retire-a-rack.rst", "console")
GIT = which("git")
NAMES = ("kvm01", "kvm02", "kvm03")
NICS = {"eno1": {"speed": "1G"}, "ens1f0": {"speed": "25G"}, "ens1f1": {"speed": "25G"}}


def hardware(**differences):
    servers = {name: {"serial": f"XK2P{name[-2:]}", "memory": "256GiB", "nics": NICS} for name in NAMES}
    return {name: server | differences.get(name, {}) for name, server in servers.items()}


def statuses(maas):
    return [machine and machine.status_name for machine in map(maas.machine, NAMES)]


@pytest.fixture(autouse=True)
def _imported(reader):
    reader.save(*examples(NEW_RACK, "text"))
    reader.follow(IMPORT)
    reader.save(*examples(NEW_RACK, "yaml"))


def test_a_rack_goes_from_the_shipping_list_to_deployed_and_is_retired(reader, serve):
    maas = serve(hardware=hardware())

    reader.follow(DEPLOY)

    assert (statuses(maas), reader.asked) == (["Deployed"] * 3, [])
    assert "bond" in [nic.type for nic in maas.machine("kvm01").interfaces]
    assert "example-1" not in Path("pillar/rack-b2.sls").read_text() + Path("rack-b2.html").read_text()
    servers = [maas.box(name) for name in NAMES]

    reader.follow(*RETIRE)

    assert (statuses(maas), reader.asked) == ([None] * 3, ["release"])
    assert [list(server.erased.values()) for server in servers] == [["zeroed"]] * 3
    assert "525400000001-sda" in Path("rack-b2-erased.html").read_text()


def test_a_server_with_too_little_memory_is_named_and_the_rest_go_on_without_it(reader, serve):
    maas = serve(hardware=hardware(kvm01={"memory": "224GiB"}))
    *_, (accept, _), (install, _) = commands(DEPLOY)

    accepted = reader.type(accept)

    assert (accepted.code, "it has 224 GiB of memory, expected 256 GiB" in accepted.said) == (1, True)
    assert "kvm01 has 224 GiB" in reader.type("maasflow audit").said
    assert reader.type(f"{install} --ignore kvm01").code == 0
    assert statuses(maas) == ["Ready", "Deployed", "Deployed"]


def test_the_ci_jobs_deploy_from_a_clone_that_has_no_secret(reader, serve, monkeypatch, tmp_path_factory):
    reader.save(*examples(CI, "text"), *examples(CI, "yaml"))
    jobs = yaml.safe_load(Path(".gitlab-ci.yml").read_text())
    variable = tmp_path_factory.mktemp("variables") / "BMC_PASSWORDS"
    variable.write_text(Path("pillar/rack-b2-secret.sls").read_text())
    outside_git = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    for arguments in ("init --quiet", "clean --force -X"):
        subprocess.run([GIT, *arguments.split()], check=True, capture_output=True, env=outside_git)
    log = []

    def passes(job):
        ended = [reader.type(line) for line in jobs[job]["script"]]
        log.extend(each.said for each in ended)
        return not any(each.code for each in ended)

    assert passes("check")
    assert "There is a power_user but no power_pass" in log[0]
    maas = serve(hardware=hardware())
    monkeypatch.setenv("BMC_PASSWORDS", "")
    assert (passes("plan"), "The pillar's path is empty" in log[-1]) == (False, True)
    monkeypatch.setenv("BMC_PASSWORDS", str(variable))
    assert (passes("plan"), passes("drift"), maas.writes) == (True, False, [])
    assert (passes("deploy"), passes("drift"), statuses(maas)) == (True, True, ["Deployed"] * 3)
    artifacts = jobs["deploy"]["artifacts"]
    assert all(Path(name).is_file() for name in (*artifacts["paths"], artifacts["reports"]["junit"]))
    left = [path.read_text() for path in Path().rglob("*") if path.is_file() and ".git" not in path.parts]
    assert [text for text in (*log, *left) if "example-1" in text or maas.api_key in text] == []


def test_one_salt_state_deploys_the_rack(reader, serve, tmp_path):
    maas, minion = serve(hardware=hardware()), Minion(tmp_path / "minion")
    files = dict(map(named_file, examples(SALT, "yaml")))
    settings = files["/etc/salt/minion.d/maasflow.conf"]
    settings = settings.replace("http://maas.example.com:5240/MAAS", os.environ["MAAS_API_URL"])
    settings = settings.replace("/etc/salt/maas.key", str(minion.write("maas.key", maas.api_key)))
    minion.write("etc/minion.d/maasflow.conf", settings)
    minion.write("states/rack.sls", files["/srv/salt/rack.sls"])
    Path("pillar/top.sls").write_text(files["/srv/pillar/top.sls"])
    minion.config["pillar_roots"] = {"base": [str(tmp_path / "pillar")]}
    seen = []

    for command, shown in commands(*examples(SALT, "console")):
        arguments = shlex.split(command.removeprefix("salt-call --local"))
        state = minion.call(*arguments, "pillar={maas: {region: {timeout: {poll: 0.02}}}}").states["rack"]
        assert [f"Result: {state['result']}"] == shown, state
        seen.append(statuses(maas))

    assert seen == [[None] * 3, ["Deployed"] * 3]
    assert set(NAMES) <= set(state["changes"])
