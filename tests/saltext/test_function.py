"""Functions, called directly by the real salt-call."""

import shlex

from tests.manual import example


def test_a_misspelt_argument_fails_with_the_nearest_and_changes_nothing(minion, site):
    maas = site({"kvm01": "Failed commissioning"}, attempts=1)

    call = minion.call("maas.wait_for_machine_status", "atempts=0")

    assert call.exit_code != 0
    assert call.returned == {
        "result": False,
        "retcode": 1,
        "comment": '"atempts" is not an argument of this function. Did you mean "attempts"?',
    }
    assert not maas.writes


def test_a_step_with_nothing_to_do_exits_0_and_a_minion_option_does_not_hide_the_pillar(minion, site):
    site(dict.fromkeys(("kvm01", "kvm02", "kvm03"), "Deployed"))
    minion.config["maas"] = {"unrelated": True}

    call = minion.call("maas.deploy_machines", "kvm01,kvm03")

    assert (call.exit_code, call.returned) == (0, {"updated": ["kvm01", "kvm03"], "errors": {}})


def test_the_manuals_upgrade_takes_its_hook_from_the_arguments_and_none_from_the_pillar(minion, site):
    maas = site({"kvm01": "Deployed"})
    minion.pillar["maas"]["region"]["machines"]["kvm01"]["distro_series"] = "jammy"
    for section in (minion.pillar, minion.pillar["maas"], minion.pillar["maas"]["region"]):
        section |= {"gate": "touch ran", "maas.upgrade": {"gate": "touch ran"}}
    plan, upgrade = (shlex.split(line)[3:] for line in example("call-the-upgrade").splitlines())

    assert (minion.call(*plan).returned["changes"][0]["action"], maas.writes) == ("release", [])
    assert minion.call(*upgrade).exit_code == 0
    assert ((minion.folder / "drained").read_text(), (minion.folder / "ran").exists()) == ("kvm01\n", False)
