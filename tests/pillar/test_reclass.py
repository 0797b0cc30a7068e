"""Class files, their references, and text that only looks like one."""

import sys
from textwrap import indent

import pytest
import reclass_rs

from maasflow.pillar import load

MAC = "52:54:00:00:00:01"
KVM01 = "maas:region:machines:kvm01"


def in_class(keys, params=""):
    """A class in which kvm01's keys start on line 7."""
    head = f"parameters:\n  maas:\n    region:\n      machines:\n        kvm01:\n          pxe_interface_mac: {MAC}\n"
    return head + indent(keys, " " * 10) + ("\n  _param:\n" + indent(params, "    ") if params else "") + "\n"


def plain(keys):
    return f"maas:\n  region:\n    machines:\n      kvm01:\n        pxe_interface_mac: {MAC}\n" + indent(keys, " " * 8)


def power(password):
    return f"power_parameters:\n  power_type: ipmi\n  power_address: 192.0.2.1\n  power_pass: '{password}'"


def kvm01(checked):
    assert not checked.errors
    return checked.fleet.machines["kvm01"]


def password(checked):
    return kvm01(checked).power.parameters["power_pass"].text


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("${_param:a}", "20.10"),
        ("${_param:chain}", "20.10"),
        ("x-${_param:a}/${_param:key}", "x-20.10/a"),
        ("${_param:${_param:key}}", "20.10"),
        ("${_param:alias:inner}", "0755"),
        (r"\${HOME}", "${HOME}"),
        (r"c\\${_param:key}", r"c\a"),
        ("${_param:escaped}", "${_param:a}"),
        ("$HOME {x} $", "$HOME {x} $"),
    ],
)
def test_a_reference_gives_the_value_as_it_was_typed(files, written, meant):
    params = "a: 20.10\nchain: ${_param:a}\nkey: a\nmap: {inner: 0755}\nalias: ${_param:map}\nescaped: \\${_param:a}"
    assert kvm01(files(in_class(f"description: {written}", params))).description == meant


def test_files_are_merged_before_references_are_resolved(files):
    checked = files(in_class("zone: ${_param:zone}", "zone: a"), "parameters: {_param: {zone: b}}")
    assert kvm01(checked).zone == "b"


@pytest.mark.parametrize(
    ("first", "second", "tags"),
    [
        ("tags: [a]", "tags: [b]", ("a", "b")),
        ("tags: [a]", "~tags: [b]", ("b",)),
        ("~tags: [a]", "tags: [b]", ("a", "b")),
        ("tags: ${_param:list}", "tags: [b]", ("p", "b")),
        ("tags: [a]", "tags: ${_param:list}", ("a", "p")),
        ("tags: ${_param:gone}", "tags: b", ("b",)),
    ],
)
def test_lists_are_appended_unless_the_key_has_a_tilde(files, first, second, tags):
    assert kvm01(files(in_class(first, "list: [p]"), in_class(second))).tags == tags


@pytest.mark.parametrize("form", [in_class, plain])
def test_a_later_file_is_merged_into_a_mapping_that_a_reference_gave(files, form):
    base = in_class("power_parameters: ${_param:bmc}", "bmc: {power_type: ipmi, power_address: 192.0.2.1}")
    checked = files(base, form("power_parameters: {power_pass: pw}"))
    assert (kvm01(checked).power.type, password(checked)) == ("ipmi", "pw")


def test_a_mapping_over_an_unresolved_one_does_not_hide_it(files):
    (error,) = files(in_class("power_parameters: ${_param:bmc}"), in_class(power("pw"))).errors
    assert "${_param:bmc}" in error.message


def test_a_constant_cannot_be_set_again(files):
    (error,) = files(in_class("=zone: a"), in_class("zone: b")).errors
    assert (error.file, error.line, "constant" in error.message) == ("2.sls", 7, True)


def test_what_is_unresolved_or_circular_in_an_unused_part_is_no_error(files):
    unused = "parameters:\n  linux: ${gone}\n  maas:\n    cluster: ${maas:cluster}\n    region:\n      admin: ${a:b}\n"
    checked = files(in_class("", "a: ${_param:a}"), unused)
    assert kvm01(checked).macs == (MAC,)


@pytest.mark.parametrize("form", [in_class, plain])
@pytest.mark.parametrize("written", ["${_param:gone}", "hunter2${_param:gone}"])
def test_an_unresolved_reference_is_named_and_never_becomes_the_password(files, form, written):
    checked = files(form(power(written)))
    (error,) = checked.errors
    assert (error.key, "${_param:gone}" in error.message) == (f"{KVM01}:power_parameters:power_pass", True)
    assert "hunter2" not in error.message
    assert "power_pass" not in checked.fleet.machines["kvm01"].power.parameters


@pytest.mark.parametrize("written", ["a${hunter2}b", "${hunter2"])
def test_a_piece_of_a_password_is_not_shown_as_a_reference(files, written):
    (error,) = files(in_class(power(written))).errors
    assert ("hunter2" in error.message, r"\${" in error.message) == (False, True)


@pytest.mark.parametrize("params", ["a: ${_param:b}\nb: x${_param:a}", "a: {b: '${_param:a}'}"])
def test_a_cycle_is_named(files, params):
    errors = files(in_class("user_data: ${_param:a}", params)).errors
    assert ["cycle" in error.message and "${_param:a}" in error.message for error in errors] == [True]


@pytest.mark.parametrize(
    ("keys", "params"),
    [("interface:\n  mac: ${_param:a}", "a: 52:54"), ("interface: ${_param:a}\n", "a: {mac: 52-54}")],
)
def test_an_error_points_at_the_value_and_mentions_the_reference(files, keys, params):
    (error,) = files(in_class(keys), "parameters:\n  _param:\n    " + params).errors
    assert (error.file, error.line) == ("2.sls", 3)
    assert "${_param:a} at 1.sls:" in error.message


def test_a_password_that_is_referred_to_by_mistake_is_not_shown(files):
    (error,) = files(in_class("interface:\n  mac: ${_param:bmc_password}", "bmc_password: hunter2")).errors
    assert "hunter2" not in error.message


@pytest.mark.parametrize("step", ["'@@@@@@@@@'", "['@', '@', '@', '@', '@', '@', '@', '@']", "{a: '@', b: '@'}"])
def test_a_reference_bomb_is_refused(files, step):
    levels = "".join(f"l{n + 1}: {step.replace('@', f'${{_param:l{n}}}')}\n" for n in range(28))
    errors = files(in_class("user_data: ${_param:l28}", "l0: boom\n" + levels)).errors
    assert errors
    assert all("limit" in error.message for error in errors)


def test_an_endless_chain_is_refused(files):
    chain = "".join(f"l{n + 1}: x${{_param:l{n}}}\n" for n in range(2000))
    (error,) = files(in_class("zone: ${_param:l2000}", "l0: end\n" + chain)).errors
    assert "limit" in error.message


@pytest.mark.parametrize("beside", ["", "parameters: {_param: {a: b}}"])
def test_a_shell_script_in_a_plain_pillar_is_left_alone(files, beside):
    script = "#!/bin/sh\necho ${HOME} ${A:-b} ${A:0:2} \\${B} ${mac:hexhyp} ${maas:-x} ${\n"
    checked = files(plain("user_data: |\n" + indent(script, "  ")), beside)
    assert (kvm01(checked).user_data.text, checked.warnings) == (script, ())


@pytest.mark.parametrize(("written", "warned"), [("a${b}c", False), ("${abc}", False), ("${ab:cd}", True)])
def test_a_password_in_a_pillar_without_reclass_is_text(files, written, warned):
    checked = files(plain(power(written)))
    assert password(checked) == written
    assert any("looks like a reclass reference" in warning.message for warning in checked.warnings) == warned
    assert "ab:cd" not in str(checked.warnings)


def test_beside_a_class_a_password_in_the_form_of_a_reference_is_one(files):
    assert "${vault:bmc}" in files(plain(power("${vault:bmc}")), "parameters: {}").errors[0].message


def test_a_plain_pillar_may_refer_to_its_own_keys_and_is_told_that_salt_would_not(files):
    checked = files(plain("zone: a\ndescription: ${maas:region:machines:kvm01:zone} ${HOME}"))
    assert kvm01(checked).description == "a ${HOME}"
    assert [warning.line for warning in checked.warnings if "Salt by itself" in warning.message] == [7]


def test_braces_in_a_class_file_are_not_jinja(tmp_path):
    (tmp_path / "maas.yml").write_text(in_class("description: '{{ v1.name }}'"))
    assert kvm01(load([tmp_path / "maas.yml"])).description == "{{ v1.name }}"


@pytest.fixture
def inventory(tmp_path, monkeypatch):
    texts = {
        "nodes/mas01.example.com.yml": "classes: [site, 'rack.${_param:rack}', rack.base]\n" + in_class("tags: [node]"),
        "classes/site.yml": "parameters: {_param: {rack: one, series: '20.10'}}",
        "classes/rack/base.yml": in_class("tags: [base]\nzone: ${_reclass_:name:full}"),
        "classes/rack/one/init.yml": "classes: [.base]\n" + in_class("tags: [one]\ndistro_series: ${_param:series}"),
    }
    monkeypatch.chdir(tmp_path)
    for name, text in texts.items():
        (tmp_path / "inv" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "inv" / name).write_text(text)
    return tmp_path / "inv"


def test_an_inventory_gives_what_reclass_gives(inventory):
    theirs = reclass_rs.Reclass(inventory_path=str(inventory)).nodeinfo("mas01.example.com").parameters
    ours = kvm01(load(["inv"], minion_id="mas01.example.com"))
    assert (ours.tags, ours.distro_series) == (("base", "one", "node"), "20.10")
    assert ours == kvm01(load([theirs]))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\nclasses: [rack.bas]", "rack.base"),
        ("\nclasses: [site]", "include each other"),
        ("\nclasses: x", "list of names"),
    ],
)
def test_an_error_in_an_inventory_names_the_class_file_and_line(inventory, text, said):
    (inventory / "classes/site.yml").write_text(text)
    (error,) = load(["inv"], minion_id="mas01.example.com").errors
    assert (error.file, error.line, said in error.message) == ("inv/classes/site.yml", 2, True)


@pytest.mark.parametrize("minion_id", [None, "mas01"])
def test_an_inventory_needs_the_id_of_one_of_its_nodes(inventory, minion_id):
    assert "--minion-id one of: mas01.example.com" in load([inventory], minion_id=minion_id).errors[0].message


def test_an_inventory_without_the_extra_says_what_to_install(inventory, monkeypatch):
    monkeypatch.setitem(sys.modules, "reclass_rs", None)
    assert 'the extra "reclass"' in load([inventory], minion_id="mas01.example.com").errors[0].message


def test_a_reference_keeps_a_number_as_typed_may_be_part_of_a_text_and_can_be_escaped(files):
    text = r"""
parameters:
  _param: {bmc_network: 198.51.100, series: 20.10}
  maas:
    region:
      machines:
        kvm01:
          pxe_interface_mac: 52:54:00:00:00:01
          distro_series: ${_param:series}
          description: BMC in ${_param:bmc_network}.0/24
          user_data: echo \${HOME}
"""
    machine = kvm01(files(text))
    assert (machine.distro_series, machine.description) == ("20.10", "BMC in 198.51.100.0/24")
    assert machine.user_data.text == "echo ${HOME}"


def test_an_inventory_query_is_refused_and_never_becomes_the_password(files):
    (error,) = files(in_class(power("$[ exports:bmc ]"))).errors
    assert "inventory query" in error.message


def test_a_cycle_that_grows_with_each_merge_gets_one_error(files):
    twice = in_class("power_parameters: ${_param:bmc}\ntags: [a]", "bmc: {power_pass: '${maas:region}'}")
    (error,) = files(twice, twice).errors
    assert "cycle" in error.message
