"""maas.upgrade and maas.upgraded, and that no pillar makes a command run."""

from pathlib import Path

import pytest

from maasflow.model.errors import BadInput
from maasflow.model.hooks import HOOK_KEYWORDS
from maasflow.saltext import settings
from maasflow.saltext.regions import deploy_regions
from tests.harness import Lab, held
from tests.sls.apply.conftest import _empty_folder, maasflow, pillar, write  # noqa: F401
from tests.sls.calls import call, state

TOUCH = "echo $MAASFLOW_HOSTNAME >> ran"
HOOKS = dict.fromkeys(HOOK_KEYWORDS, TOUCH)


@pytest.fixture
def lab():
    return Lab(2, machines={f"kvm0{n}": held(n, "Deployed", distro_series="focal") for n in (1, 2)})


def test_a_test_run_plans_and_the_real_one_logs_the_losses_and_runs_its_hooks(lab, caplog):
    planned = call(lab, "upgrade", test=True, events="events", **HOOKS)
    assert [each["target"] for each in planned["changes"] if each["action"] == "release"] == ["kvm01", "kvm02"]
    assert (lab.writes(), list(Path().glob("[re][av]*"))) == ([], [])

    assert call(lab, "upgrade", "kvm02", drain=TOUCH, events="events")["ok"]
    assert (Path("ran").read_text(), lab.writes("kvm01"), Path("events").exists()) == ("kvm02\n", [], True)
    assert "This cannot be undone, on 1 machine" in caplog.text


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"confirm": "false"},
        {"ignore_machines": "kvm01"},
        {"all": True},
        {"machines": None, "confirm": True},
        {"machines": "kvm01", "drain": None},
    ],
)
def test_with_no_names_or_confirmation_or_with_an_empty_hook_nothing_is_sent(lab, arguments):
    assert call(lab, "upgrade", **arguments)["result"] is False
    assert state(lab, "upgraded", "everything", **arguments)["result"] is False
    assert lab.writes() == []


def test_the_state_plans_upgrades_and_then_has_no_changes(lab):
    planned = state(lab, "upgraded", "kvm01", test=True, **HOOKS)
    assert (planned["result"], list(planned["changes"]), Path("ran").exists()) == (None, ["kvm01"], False)

    made, again = (state(lab, "upgraded", confirm=True) for _ in range(2))

    assert (made["result"], list(made["changes"])) == (True, ["kvm01", "kvm02"])
    assert (again["result"], again["changes"]) == (True, {})


def test_hooks_in_the_pillars_region_or_machines_are_not_run(lab):
    lab.region |= HOOKS | {"hooks": HOOKS}
    lab.definitions["kvm01"] |= HOOKS

    assert call(lab, "upgrade", confirm=True)["ok"]
    assert not Path("ran").exists()


@pytest.mark.parametrize("name", [*HOOK_KEYWORDS, "events", "confirm"])
def test_the_settings_and_the_runner_take_no_hook(name):
    with pytest.raises(BadInput, match="is not a setting"):
        settings.connection(lambda *_, **__: {name: TOUCH})

    returned = deploy_regions(pytest.fail, (), {name: TOUCH})

    assert (returned["retcode"], name in returned["comment"]) == (2, True)


def test_a_simulated_apply_runs_no_hook(maasflow, pillar, write):  # noqa: F811
    Path("scenario.yaml").write_text("hardware: {kvm02: {deploy: fail}}")
    write(
        "rack.sls",
        f"""
        kvm01:
          maas.deployed:
            - verify: {TOUCH}
        again:
          module.run:
            - maas.upgrade:
              - machines: kvm01
              - all: true
              - drain: {TOUCH}
        failing:
          module.run:
            - name: maas.deploy
            - kwargs:
                on_failure: {TOUCH}
        """,
    )

    ended = maasflow("apply", "rack", "--states", "salt", "--simulate", "--json")

    assert [each["result"] for each in ended.json["states"]] == [True, True, False]
    assert (ended.err.count("A simulation runs no hook."), Path("ran").exists()) == (3, False)
