"""maas.wait_for_machine_status, called directly by the real salt-call."""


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


def test_a_fault_in_the_pillar_fails_with_its_key(minion, site):
    site({"kvm01": "Ready"}, attempts=-1)

    call = minion.call("maas.wait_for_machine_status")

    assert call.exit_code != 0
    assert "maas:region:timeout:attempts" in call.returned["comment"]


def test_with_no_machine_to_wait_for_it_returns_true(minion, site):
    site({})
    del minion.pillar["maas"]

    call = minion.call("maas.wait_for_machine_status")

    assert (call.exit_code, call.returned) == (0, True)


def test_an_ignored_machine_is_left_alone_and_a_minion_option_does_not_hide_the_pillar(minion, site):
    maas = site(dict.fromkeys(("kvm01", "kvm02"), "Failed testing"))
    minion.config["maas"] = {"unrelated": True}

    call = minion.call("maas.wait_for_machine_status", "ignore_machines=[kvm02]", "attempts=1", "req_status=ready")

    assert (call.exit_code, call.returned) == (0, True)
    assert [maas.machine(name).status_name for name in ("kvm01", "kvm02")] == ["Ready", "Failed testing"]
