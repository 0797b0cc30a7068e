from pathlib import Path

import pytest

from maasflow import api
from maasflow.model.errors import BadPillar
from maasflow.sls.apply import load
from tests.conftest import ROOT

pytestmark = pytest.mark.usefixtures("pillar")


def state(state_id, *more):
    return f"{state_id}:\n  module.run:\n  - maas.machines_status: []\n" + "".join(f"  - {each}\n" for each in more)


def program(*names, **keywords):
    return load(names, [Path("salt"), ROOT / "states"], api.check("pillar", **keywords))


def ids(*names, **keywords):
    return [each.id for each in program(*names, **keywords).states]


def test_included_files_come_first_and_each_once(write):
    write("site/init.sls", "include: [.racks.r1, site.base]\n" + state("site"))
    write("site/racks/r1.sls", "include: [..base, .r2, site]\n" + state("r1"))
    write("site/racks/r2.sls", state("r2"))
    write("site/base.sls", state("z") + state("base"))
    write("empty.sls", "{# nothing #}")

    assert ids("empty, site,site.base") == ["z", "base", "r2", "r1", "site"]


def test_order_beats_the_place_in_the_file(write):
    orders = {"last": "last", "minus": -1, "late": 20000, "b": 1, "a": 1, "first": "first"}
    write("a.sls", state("plain") + "".join(state(name, f"order: {order}") for name, order in orders.items()))

    assert ids("a") == ["first", "a", "b", "plain", "late", "minus", "last"]


@pytest.mark.parametrize("requisite", ["module: c", "c", "id: c", "module: nickname", "module: '[c]*'", "sls: other"])
def test_a_requisite_is_pulled_ahead(write, requisite):
    write("a.sls", state("a", f"require: [{requisite}]") + state("b"))
    write("other.sls", state("c", "name: nickname", "order: last"))

    assert ids("a", "other") == ["c", "a", "b"]


def test_require_in_is_require_from_the_other_side(write):
    write("a.sls", state("a") + state("b") + state("c", "require_in: [module: a]"))

    assert ids("a") == ["c", "a", "b"]


def test_an_sls_requisite_covers_what_that_file_includes_and_may_be_empty(write):
    write("a.sls", "include: [outer, empty]\n" + state("a", "order: 1", "require: [sls: empty, sls: outer]"))
    write("outer.sls", "include: [inner]")
    write("inner.sls", state("inner"))
    write("empty.sls", "")

    assert ids("a") == ["inner", "a"]


def test_a_chain_may_be_longer_than_pythons_stack(write):
    write("a.sls", "".join(state(f"s{n}", f"require: [s{n + 1}]") for n in range(1500)) + state("s1500"))

    assert ids("a") == [f"s{n}" for n in range(1500, -1, -1)]


def test_templates_see_the_whole_pillar_the_grains_and_the_first_roots_imports(write):
    Path("pillar").write_text(Path("pillar").read_text() + "site: {name: ams}\n")
    write("maas/map.jinja", "{% set region = salt['pillar.get']('maas:region') %}{% set mine = 'mine' %}")
    name = "{{ mine }}-{{ pillar.site.name }}-{{ grains.rack }}-{{ sls }}-{{ region.timeout.attempts }}-{{ name }}"
    write(
        "a.sls",
        "{% from 'maas/map.jinja' import region, mine with context %}\n"
        "{% for name, _ in region.machines.iteritems() %}\n" + state(name) + "{% endfor %}",
    )

    found = ids("a", grains=["rack=r1"], overrides=["maas:region:timeout:attempts=3"])

    assert found == ["mine-ams-r1-a-3-kvm01", "mine-ams-r1-a-3-kvm02"]


def test_a_grain_that_is_not_given_is_a_warning(write):
    write("a.sls", "\n{% if salt['grains.get']('rack') %}{% endif %}")

    [warning] = program("a").warnings

    assert warning.file == "salt/a.sls"
    assert "--grain rack=VALUE" in warning.message


def test_no_repr_shows_the_pillars_data(write):
    write("a.sls", "a:\n  module.run:\n  - maas.machines_status: [api_key: hunter2]")

    assert "hunter2" not in repr(api.check("pillar")) + repr(program("a"))


def test_our_root_may_lie_inside_the_users(write):
    write("venv/states/ours/init.sls", "include: [.part]")
    write("venv/states/ours/part.sls", state("part"))

    [part] = load(["ours"], [Path("salt"), Path("salt/venv/states")], api.check("pillar")).states

    assert part.sls == "ours.part"


def test_the_login_may_be_defined_twice_or_nowhere(write):
    write("a.sls", state("a", "require: [cmd: maas_login_admin]"))
    write("b.sls", "maas_login_admin:\n  cmd.run:\n  - name: exit 1\n  - unless: 'true'\n  - require: [pkg: maas]")

    assert ids("a") == ids("a", "b", "maas.login") == ["maas_login_admin", "a"]


def test_both_syntaxes_and_the_long_form_give_the_same_call(write):
    write(
        "a.sls",
        """
        maas.wait_for_machine_status:
          module:
          - run
          - kwargs: {machines: [kvm01], attempts: 2}
        new:
          module.run:
          - maas.wait_for_machine_status:again:
            - machines: [kvm01]
            - attempts: 2
        """,
    )

    calls = [(call.function, call.kwargs) for each in program("a").states for call in each.calls]

    assert calls == [("maas.wait_for_machine_status", {"machines": ["kvm01"], "attempts": 2})] * 2


OLD = "a:\n  module.run:\n  - name: maas.wait_for_machine_status\n"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a:\n  pkg.installed: []", 2, '"pkg.installed" is not supported'),
        ("a: test.nop", 1, '"test.nop" is not supported'),
        ("a:\n  maas.deployd: []", 2, 'Did you mean "maas.deployed"'),
        ("a:\n  module.run:\n  - name: cmd.run", 3, '"cmd.run" is not supported'),
        ("a:\n  module.run:\n  - maas.machine_status: []", 3, 'Did you mean "maas.machines_status"'),
        (state("a", "onlyif: 'true'"), 4, '"onlyif" is not supported'),
        (state("a", "watch: [b]") + state("b"), 4, '"watch" is not supported'),
        ("a:\n  maas.ready:\n  - onfail_any: [b]", 3, '"onfail_any" is not supported'),
        ("extend:\n  a: {}", 1, '"extend" is not supported'),
        (state("a", "require:\n    - cmd: b"), 5, '"cmd: b" matches no state'),
        (state("a", "require: [cmd: b]") + state("b"), 4, 'Write "module: b"'),
        (state("a", "require_in: [b]"), 4, "matches no state"),
        (state("a", "require: [sls: maas.region]"), 4, "is not applied"),
        (state("a", "require: b"), 4, "Requisites are a list"),
        (state("a", "require: [[b]]"), 4, "Write a requisite as"),
        (state("a", "require: [b]") + state("b", "require: [a]"), 8, "a > b > a"),
        (state("a", "require: [a]"), 4, "a > a"),
        (state("a") + state("a"), 4, "set twice"),
        ("include: [maas.machines.deploy]\n" + state("deploy_machines"), 2, "IDs are global"),
        ("include:\n- maas.machine", 2, 'Did you mean "maas.machines"'),
        ("include: maas.machines", 1, "takes a list"),
        ("include: [..up]", 1, "above the root"),
        (state("a", "order: soon"), 4, "first or last"),
        (OLD + "  - machines: [kvm01]", 4, 'Salt would not pass "machines"'),
        (OLD + "  - kwargs:\n    machines: [kvm01]", 4, "two more spaces"),
        (OLD + "  - kwargs:\n    - machines: [kvm01]", 4, '"kwargs" takes lines'),
        (OLD + "  - kwargs:\n      timeout: 1\n      atempts: 2", 6, 'Did you mean "attempts"'),
        (OLD + "  - kwargs:\n      attempts: 1\n      timeout: soon", 6, '"soon" is not a time'),
        (OLD + "  - kwargs: {req_status: Redy}", 4, 'Did you mean "Ready"'),
        ("a:\n  maas.deployed:\n  - canary: few", 3, "canary: "),
        ("a:\n  maas.ready:\n  - auth_tries: -1", 3, "auth_tries: "),
        ("a:\n  maas.region_configured:\n  - sections: subnet", 3, 'Did you mean "subnets"'),
        ("a:\n  module.run:\n  - maas.deploy_machines: [kvm09]", 3, 'No machine in the pillar matches "kvm09"'),
        ("a:\n  maas.ready:\n  - poll_time: 0", 3, "poll_time: must be more than 0"),
        ("kvm1: maas.deployed", 1, "like a machine's"),
        (OLD + "  - name: maas.deploy", 4, "remove one"),
        ("a:\n  maas.ready:\n  - machine: [kvm01]", 3, 'Did you mean "machines"'),
        ("a:\n  maasng.disk_layout_present:\n  - layout_type: lvm", 2, "needs a value for: hostname"),
        ("a:\n  module.run:\n  - maasng.wait_for_http_code: [uri: x]", 3, "uri"),
        (state("a", "timeout: 1"), 4, "indent it under that"),
        ("a:\n  maas.ready:", 2, "remove the colon"),
        ("a:\n  maas.ready: []\n  maas.deployed: []", 3, "its own ID"),
        ("a:", 1, "needs a function"),
        ("- a", 1, "An SLS file holds state IDs"),
        (state("a") + "---\n" + state("b"), 5, "one YAML document"),
        ("#!py\n", 1, "Apply this file with Salt"),
        ("#\n{{ salt['cmd.run']('true') }}", 2, "Apply this file with Salt"),
        ("#\n{{ nothing }}", 2, "undefined"),
    ],
)
def test_a_fault_has_its_file_its_line_and_its_fix(write, text, line, words):
    write("a.sls", text)

    with pytest.raises(BadPillar) as refusal:
        program("a")

    [problem] = refusal.value.problems
    assert (problem.file, problem.line) == ("salt/a.sls", line)
    assert words in problem.message


def test_every_fault_is_listed_at_once(write):
    write("a.sls", "include: [nowhere]\na: test.nop\n" + state("b", "unless: x"))

    with pytest.raises(BadPillar) as refusal:
        program("a", "b.sls")

    assert [problem.line for problem in refusal.value.problems] == [1, None, 2, 6]
    assert 'Leave ".sls" out' in str(refusal.value)
