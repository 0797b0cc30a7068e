"""Functions, called directly by the real salt-call."""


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
