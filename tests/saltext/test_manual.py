"""The examples for one minion in docs/salt.rst."""

import re
import shlex

import pytest
import yaml

from tests.manual import example

SETTINGS, NATIVE = example("minion-settings"), example("native-states")
BOTH_SYNTAXES = example("module-run")


@pytest.mark.parametrize("command", [example("apply-the-wait"), example("call-the-wait")])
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


def test_either_syntax_recovers_one_machine_and_fails_for_another_with_its_cause(minion, site):
    names = ("new01", "new02", "old01", "old02")
    maas = site(dict.fromkeys(names, "Failed commissioning"), {"*02": {"commission": ["fail"]}}, attempts=1)
    minion.write("states/mine.sls", BOTH_SYNTAXES + BOTH_SYNTAXES.replace("01", "02"))

    call = minion.call("state.apply", "mine")

    assert call.exit_code != 0
    assert [call.states[f"wait_for_{name}"]["result"] for name in names] == [True, False, True, False]
    for name in ("new02", "old02"):
        assert re.search(rf"{name}\s+1 of 1 attempt", call.states[f"wait_for_{name}"]["comment"])
    assert [maas.machine(name).status_name for name in ("new01", "old01")] == ["Ready", "Ready"]


def test_the_native_states_change_only_what_differs_and_warn_of_the_formulas_module(minion, site):
    maas = site({"kvm01": "Ready", "kvm02": "Failed testing", "kvm03": "Ready"}, attempts=1)
    minion.write("states/mine.sls", NATIVE)
    minion.write("states/_modules/maas.py", "def wait_for_machine_status(**kwargs):\n    return True\n")

    foreseen = minion.call("state.apply", "mine", "test=True").states
    assert [foreseen[name]["result"] for name in ("region", "rack", "kvm01")] == [True, None, None]
    assert not maas.writes
    assert "warnings" not in foreseen["rack"]
    made = minion.call("state.apply", "mine", "sync_mods=modules").states

    assert {name: (state["result"], list(state["changes"])) for name, state in made.items()} == {
        "region": (True, []),
        "rack": (True, ["kvm02"]),
        "kvm01": (True, ["kvm01"]),
    }
    assert [maas.machine(f"kvm0{n}").status_name for n in (1, 2, 3)] == ["Deployed", "Ready", "Ready"]
    assert "remove _modules/maas.py" in made["rack"]["warnings"][0]
