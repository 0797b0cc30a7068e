"""Every example in docs/salt.rst."""

import re
import shlex

import pytest
import yaml

from tests.manual import examples

PAGE = "docs/salt.rst"
[SETTINGS] = examples(PAGE, "yaml")
NEW_SYNTAX, OLD_SYNTAX = examples(PAGE, "jinja")


@pytest.mark.parametrize("command", examples(PAGE, "console"))
def test_a_command_recovers_a_machine_with_the_settings_in_the_minions_configuration(minion, site, command):
    maas = site({"kvm01": "Failed testing"}, attempts=1)
    served = minion.pillar.pop("maasflow")
    settings = SETTINGS.replace("http://maas.example.com:5240/MAAS", served["url"]).replace(
        "/etc/salt/maas.key", str(minion.write("maas.key", served["api_key"] + "\n"))
    )
    minion.config |= yaml.safe_load(settings)

    call = minion.call(*shlex.split(command.removeprefix("$ salt-call --local")))

    assert call.exit_code == 0, call
    assert maas.machine("kvm01").status_name == "Ready"


@pytest.mark.parametrize("syntax", [NEW_SYNTAX, OLD_SYNTAX], ids=["new", "old"])
def test_either_syntax_recovers_one_machine_and_fails_for_another_with_its_cause(minion, site, syntax):
    maas = site(
        dict.fromkeys(("kvm01", "kvm02"), "Failed commissioning"), {"kvm02": {"commission": ["fail"]}}, attempts=1
    )
    minion.write("states/mine.sls", syntax + syntax.replace("kvm01", "kvm02"))

    call = minion.call("state.apply", "mine")

    assert call.exit_code != 0
    assert {name: state["result"] for name, state in call.states.items()} == {
        "wait_for_kvm01": True,
        "wait_for_kvm02": False,
    }
    failed = call.states["wait_for_kvm02"]
    comment = (failed if syntax is NEW_SYNTAX else failed["changes"]["ret"])["comment"]
    assert re.search(r"kvm02\s+1 of 1 attempt", comment)
    assert maas.machine("kvm01").status_name == "Ready"
