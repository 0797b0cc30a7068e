"""Pillars that Salt has already rendered."""

import io
import json

import pytest
import yaml

from maasflow.pillar import load

POWER = {"power_type": "ipmi", "power_address": "192.0.2.1"}


def pillar(**keys):
    return {"maas": {"region": {"machines": {"kvm01": {"pxe_interface_mac": "52:54:00:00:00:01", **keys}}}}}


@pytest.fixture(params=["json", "yaml", "mapping"])
def dumped(request, monkeypatch):
    """Loads the data from standard input, or as it is."""

    def run(data, **options):
        if request.param == "mapping":
            return load([data], **options)
        monkeypatch.setattr("sys.stdin", io.StringIO((json.dumps if request.param == "json" else yaml.dump)(data)))
        return load(["-"], **options)

    return run


@pytest.mark.parametrize("minion", ["local", "mas01.example.com"])
def test_a_dump_is_neither_rendered_nor_resolved_again(dumped, minion):
    text = "## template: jinja\n{{ v1.name }} ${_param:a} \\${maas:region} ${#list}\n"
    checked = dumped({minion: pillar(user_data=text) | {"_param": {"a": "b"}}})
    assert (checked.errors, checked.warnings) == ((), ())
    assert checked.fleet.machines["kvm01"].user_data.text == text


def test_several_minions_need_an_id(dumped):
    data = {"one": pillar(zone="a"), "two": pillar(zone="b"), "three": "Minion did not return."}
    assert "--minion-id" in dumped(data).errors[0].message
    assert 'no pillar for the minion "four"' in dumped(data, minion_id="four").errors[0].message
    assert not dumped(data, minion_id="three").ok
    assert dumped(data, minion_id="two").fleet.machines["kvm01"].zone == "b"


def test_a_master_prints_one_object_for_each_minion(tmp_path):
    objects = [json.dumps({name: pillar(zone=name)}, indent=4) for name in ("one", "two")]
    (tmp_path / "all.json").write_text("\n".join(objects))
    assert load([tmp_path / "all.json"], minion_id="two").fleet.machines["kvm01"].zone == "two"


@pytest.mark.parametrize("wrap", [lambda data: {"local": data}, lambda data: data])
def test_a_masked_password_is_an_error(dumped, wrap):
    (error,) = dumped(wrap(pillar(power_parameters=POWER | {"power_pass": "*" * 10}))).errors
    assert (error.key.endswith(":power_pass"), "masked" in error.message) == (True, True)


def test_a_later_source_can_supply_a_masked_password():
    masked, real = (pillar(power_parameters=POWER | {"power_pass": word}) for word in ("*" * 10, "pw"))
    assert load([{"local": masked}, real]).ok


def test_numbers_that_salt_made_get_their_value_back_with_a_warning(dumped):
    checked = dumped({"local": pillar(distro_series=20.1, pxe_interface_mac=yaml.safe_load("52:54:00:12:34:56"))})
    machine = checked.fleet.machines["kvm01"]
    assert (machine.distro_series, machine.macs, len(checked.warnings)) == ("20.10", ("52:54:00:12:34:56",), 2)


@pytest.mark.parametrize(("made", "ok"), [(493, True), (1.1, True), (False, False)])
def test_a_password_that_salt_converted_gets_a_message(dumped, made, ok):
    checked = dumped({"local": pillar(power_parameters=POWER | {"power_pass": made})})
    (problem,) = [problem for problem in checked.errors + checked.warnings if problem.key.endswith(":power_pass")]
    assert (checked.ok, "quotes" in problem.message) == (ok, True)


def test_a_pillar_that_salt_could_not_finish_is_refused(dumped):
    checked = dumped({"local": pillar() | {"_errors": ["Rendering SLS 'bmc' failed."]}})
    assert "could not render" in checked.errors[0].message


def test_output_for_the_screen_says_which_option_to_use(files):
    assert "--out json" in files("local:\n    ----------\n    maas:\n        ----------\n").errors[0].message
