from concurrent.futures import ThreadPoolExecutor

import pytest

from maasflow.pillar import limits, load


def test_an_error_in_a_loop_points_at_the_line_of_the_template(files):
    checked = files("""\
        {# two
           lines #}
        {% macro power() -%}
        power_parameters:
                power_type: [a]
        {%- endmacro %}
        {% set zone %}east
        {%- endset %}
        maas:
          region:
            machines:
            {%- for n in range(9) %}
              {%- if n == 2 %}{% break %}{% endif %}
              kvm{{ n }}:
                zone: {{ zone }}
                pxe_interface_mac: "bad{{ n }}"
                {{ "skip_bmc_config" }}: maybe
              box{{ n }}: {{ '\\n' ~ ' ' * 8 ~ 'interface: 1' }}
            {%- endfor %}
              last:
               {{ power() }}
            timeout:
              attempts: -1
    """)

    assert [error.line for error in checked.errors] == [16, 16, 17, 17, 18, 18, 21, 23]
    assert checked.fleet.machines["kvm1"].zone == "east"


def test_everyday_jinja_works_in_the_sandbox(machine):
    checked = machine("""\
        {% set tags = [] %}{% set ns = namespace(total=0) %}
        {% for key, n in {"a": 1, "b": 2}.items() if n %}
        {% do tags.append(key ~ loop.length) %}{% set ns.total = ns.total + n ** 2 %}
        {% endfor %}
        {% for n in [{}] | map(attribute="x") | select("defined") %}{{ n }}{% endfor %}
        tags: {{ tags | map("upper") | list | tojson }}
        zone: {{ "{:03d}-{}".format(ns.total, missing | default("x")) }}
        pool: {% for n in [[1], 2] recursive %}{{ loop(n) if n is iterable else "%02d" % n }}{% endfor %}
        description: {% filter upper %}{{ "-".join(tags | reverse).replace("-", "+") }}{% endfilter %}
    """)

    assert checked.errors == ()
    spec = checked.fleet.machines["kvm01"]
    assert (spec.tags, spec.zone, spec.pool, spec.description) == (("A2", "B2"), "005-x", "0102", "B2+A2")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("zone: {{ rack }}", "'rack' is undefined"),
        ("tags: {{ [rack] }}", "'rack' is undefined"),
        ("power_pass: '{{ bmc_password }}'", "'bmc_password' is undefined"),
        ("zone: {{ 1 | nofilter }}", "nofilter"),
        ("{% fro n in [] %}", "fro"),
        ("zone: {{ 1 // 0 }}", "by zero"),
        ("zone: {{ ''.__class__.__mro__ }}", "sandbox"),
        ("{% include 'absent.sls' %}", "There is no absent.sls"),
    ],
)
def test_a_mistake_in_a_template_is_one_error_at_its_line(machine, line, words):
    [error] = machine(f"pool: a\n{line}\ndomain: b\n").errors

    assert (error.file, error.line) == ("1.sls", 6)
    assert words in error.message


def doubled(start, step):
    return f"{{% set s = namespace(v={start}) %}}{{% for _ in range(99) %}}{{% set s.v = {step} %}}{{% endfor %}}"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "steps"),
        ("{% set l = [1] %}{% for a in l %}{% do l.append(1) %}{% endfor %}", "steps"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "without end"),
        ("{{ range(10 ** 12) | list }}", "Range too big"),
        ("{{ 9 ** (9 ** 9) }}", "bits"),
        ("{% for a in range(9999) %}" + "x" * 999 + "{% endfor %}", "writes more"),
        ("{% set l = [] %}{% for a in range(999) %}{% do l.append('x' * 999999) %}{% endfor %}", "MB of values"),
        *(
            (f"{{{{ {value} }}}}", "a value of more")
            for value in (
                "'x' * 10 ** 11",
                "'x' | center(100000000000)",
                "'x'.ljust(10 ** 11)",
                "'%99999999999d' % 1",
                "'{:99999999999}'.format(1)",
                "('x' * 999999).replace('x', 'y' * 999999)",
                "range(99999) | join('x' * 999999)",
            )
        ),
        (doubled("'x'", "s.v ~ s.v"), "a value of more"),
        (doubled("[1]", "s.v + s.v"), "a value of more"),
        (doubled("[1]", "[s.v, s.v]") + "{{ s.v }}", "a value of more"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), "aliases"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200)), "levels deep"),
        ("a: " + "[" * 200, "levels deep"),
        ("#" * 1_000_001, "MB"),
    ],
    ids=lambda value: value[:40],
)
def test_input_past_a_limit_is_refused_also_in_a_thread(files, monkeypatch, content, words):
    monkeypatch.setattr(limits, "TEMPLATE_STEPS", 20_000)
    monkeypatch.setattr(limits, "TEMPLATE_MEMORY", 20_000_000)
    monkeypatch.setattr(limits, "SIZE", 1_000_000)

    with ThreadPoolExecutor(1) as pool:
        [error] = pool.submit(files, content).result().errors

    assert words in error.message


def test_a_template_that_has_used_its_time_is_stopped(files, monkeypatch):
    monkeypatch.setattr(limits, "TEMPLATE_SECONDS", -1)

    assert "runs for more" in files("{% for a in [1] %}{% endfor %}").errors[0].message


def test_data_that_holds_itself_is_refused():
    data = {}
    data["maas"] = data

    assert "levels deep" in load([data]).errors[0].message


@pytest.mark.filterwarnings("error")
def test_an_escape_that_python_does_not_know_is_kept_without_a_warning(machine):
    checked = machine(r"""zone: {{ "rack7" | regex_replace("\d", "") }}""")

    assert checked.fleet.machines["kvm01"].zone == "rack"


@pytest.mark.parametrize("use", ["| regex_match(p)", "| regex_search(p)", "| regex_replace(p, '')", "is match(p)"])
def test_a_regular_expression_gets_only_the_templates_time(files, monkeypatch, use):
    monkeypatch.setattr(limits, "TEMPLATE_SECONDS", 0.1)

    [error] = files(f"{{% set p = '(a|aa)+$' %}}\nx: {{{{ '{'a' * 80}!' {use} }}}}").errors

    assert (error.line, "time limit" in error.message) == (2, True)


def test_a_regular_expression_in_a_top_file_has_a_time_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TARGET_SECONDS", 0.05)
    (tmp_path / "top.sls").write_text("base:\n  'E@(a|aa)+$': [site]\n")

    assert "runs for more" in load([tmp_path], minion_id="a" * 80 + "!").errors[0].message


@pytest.mark.parametrize("value", ["1 | round(300000000, 'ceil')", "1 | round(precision=-300000000)"])
def test_rounding_to_very_many_digits_is_refused(files, value):
    assert "bits" in files(f"x: {{{{ {value} }}}}").errors[0].message


@pytest.mark.parametrize(
    "use",
    [
        *("a == b", "a <= b", "a == b == a", "a in [b]", "a not in [b]", "a is eq b", "a is in [b]"),
        *("[b].index(a)", "[b].count(a)", "[a, b].sort()", "{(a, b): 1}"),
    ],
)
def test_values_too_large_to_compare_are_refused(files, monkeypatch, use):
    monkeypatch.setattr(limits, "SIZE", 100_000)
    grown = doubled("[1]", "[s.v, s.v]")

    [error] = files(f"{grown}{{% set a = s.v %}}{grown}{{% set b = s.v %}}{{% do {use} %}}").errors

    assert "a value of more" in error.message


def test_comparisons_work_as_in_jinja(machine):
    true = "[1] == [1], [1] != [], 1 < 2 <= 2, 2 >= 2 > 1, 2 >= 1, [1] in [[1]], (1, 2) in {(1, 2): 0}, 'a' not in 'b'"
    false = "[1] > [2], [1] not in [[1]], 1 > 2 > absent, {} in [], 2 <= 1, 1 is in(seq=[2])"
    checked = machine(f"{{% set a, b = [{true}], [{false}] %}}\nzone: z{{{{ (a + b) | map('int') | join }}}}")

    assert checked.fleet.machines["kvm01"].zone == "z11111111000000"
