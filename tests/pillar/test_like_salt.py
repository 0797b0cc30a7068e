"""Trees rendered by the real salt-call and by us."""

from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import pytest

from maasflow.pillar.jinja.values import plain, values_of
from maasflow.pillar.minion import Minion
from maasflow.pillar.nodes import MappingNode
from maasflow.pillar.salt_tree.includes import assemble, parts_of
from tests.pillar.trees import plant
from tests.saltext.minion import Minion as SaltMinion

GRAINS = {"id": "maas01", "os_family": "Debian", "roles": ["db", "web"], "site": {"rack": "r1"}, "cpus": 4}
TARGETS = [
    *({"maas0?": None}, {"kvm*": None}, {"MAAS01": "glob"}, {"a,maas01": "list"}, {"a,maas0": "list"}),
    *({r"ma+s\d": "pcre"}, {"os_family:deb*": "grain"}, {"roles:web": "grain"}, {"site:rack": "grain"}),
    *({"site:rack:r2": "grain"}, {"absent:*": "grain"}, {"cpus:4": "grain"}, {"site:rack:r[0-9]": "grain_pcre"}),
    *({"G@roles:db and not L@a,b": None}, {"kvm* and a or E@maas": None}, {"not ( kvm* or P@roles:w.b )": "compound"}),
    *({"* not maas01": None}, {"maas* or a and b": None}),
]
MATCHING = {
    "top.sls": "base:\n  late*,maas01: [{match: list}, {order: 2}, late]\n"
    + "  '*': [early, 'globbed.*', absent, {ignore_missing: true}]\n"
    + "".join(
        f"  '{target}': [t{number}{f', {{match: {matcher}}}' if matcher else ''}]\n"
        for number, row in enumerate(TARGETS)
        for target, matcher in row.items()
    ),
    **{f"t{number}.sls": f"t{number}: true" for number in range(len(TARGETS))},
    "early.sls": "merged: {a: {b: 1, c: [1, 2]}, erased: {x: 1}, text: {x: 1}}",
    "late.sls": "merged: {a: {c: [3], d: 2024-01-01}, erased: , text: x}",
    "globbed/b.sls": "last: b",
    "globbed/a/init.sls": "last: a\nwhere: {{ sls }} {{ slspath }} {{ tpldir }} {{ tplfile }} {{ saltenv }}",
}
INCLUDING = {
    "top.sls": "base: {'*': [site, other]}",
    "site/init.sls": """\
        include:
          - .near
          - racks.*
          - common: {key: 'a:b', defaults: {size: 3}}
          - common: {key: again, defaults: {size: 4}}
        wins: {by: site}
    """,
    "site/near.sls": "include: [.leaf]\nwins: {by: near, kept: 1}",
    "site/leaf.sls": "leaf: 1",
    "racks/a.sls": "rack: a",
    "racks/b.sls": "#!yaml\nrack: '{{ b }}'",
    "common.sls": "size: {{ size + 1 }}",
    "other.sls": "include: [{site.near: {key: second}}]\n"
    "seen: {{ salt['pillar.get']('wins:by') }}-{{ pillar.get('x', 2) }}",
}
TEMPLATING = {
    "top.sls": "base: {'{{ grains.id }}': [app]}",
    "app/defaults.yaml": 'count: 2\nflag: no\nvlans: {10: a}\nid: {{ grains.id }}\ntext: "it\'s \\\\ \\"x\\"\\ny"',
    "app/data.json": '{"a": [1, "2", null]}',
    "app/motd.txt": "hello\n",
    "app/part.jinja": "part: {{ d.count }}\n",
    "app/map.jinja": """\
        {% import_yaml "app/defaults.yaml" as d %}
        {% set app = salt['grains.filter_by']({'base': {'a': {'b': 1, 'c': 2}}, 'Deb*': {'a': {'b': 3}}},
            base='base', merge={'z': d.count}) %}
        {% macro twice(n) %}{{ n * 2 }}{% endmacro %}
    """,
    "app/init.sls": r"""
        {% from tpldir ~ "/map.jinja" import app, twice with context %}
        {% import_yaml "./defaults.yaml" as d %}{% import_json "app/data.json" as j %}
        {% import_text "app/motd.txt" as motd %}
        {% load_yaml as inline %}
        n: {{ d.count + 1 }}
        {% endload %}
        {% include "app/part.jinja" %}
        data: {{ [app, j, inline, motd.strip()] | json }}
        flow: {{ d | yaml }}
        printed: {{ {'text': d.text, 'n': d.count} }}
        block:
          {{ app | yaml(False) | indent(2) }}
        quoted: [{{ d.text | yaml_encode }}, {{ d.text | yaml_dquote }}, {{ "a'b" | yaml_squote }}]
        nothing: {{ none | yaml_encode }}
        logic: [{{ twice(d.count) }}, {{ d.flag is false }}, {{ d.vlans[10] }}, {{ range(d.count) | list }}]
        calls:
          - {{ salt.grains.get('site:rack') }}{{ salt['grains.get']('roles:1') }}{{ salt['grains.get']('no') }}
          - {{ salt['config.get']('cpus') }} {{ salt['config.get']('no', 'x') }}
          - {{ salt['environ.get']('NO_SUCH', 'y') }}
          - {{ salt['grains.filter_by']({'web': 1, 'default': 2}, grain='roles') }}
          - {{ salt['slsutil.merge']({'a': [1]}, {'a': [2]}, merge_lists=True) }}
          - {{ salt['defaults.merge']({'a': {'b': 1}}, {'a': {'c': 2}}) }}
          - {{ salt['pillar.get']('no', {'a': 1}, merge=True) }}
        filters: {{ ['Yes' | to_bool, 'a b' | quote, 'ab' | regex_replace('B', 'c', ignorecase=True),
          'ab1' | regex_search('(b)(.)'), 'ab' | regex_match('b'), 'a.' | regex_escape, 1 | sequence, [1, 1] | unique,
          [1] | union([2]), [1, 2] | intersect([2]), [1, 2] | difference([2]), [1, 2] | symmetric_difference([2, 3]),
          j | traverse('a:1'), 'a' | base64_encode, 'YQ==' | base64_decode, 'a' | md5, 'a' | sha256, [] | is_list,
          'a: 1' | load_yaml, '[1]' | load_json, 'ab' is match('a')] | json }}
    """,
}
AS_TYPED = {
    "top.sls": "base: {'*': [a]}",
    "a.sls": "{% import_yaml 'd.yaml' as d %}\nmode: {{ d.mode }}\nall: {{ d | json }}\nsum: {{ d.mode + 1 }}",
    "d.yaml": "mode: 0755\nseries: 20.10",
}


def both(tmp_path, files):
    tree = plant(tmp_path / "tree", files)
    salt = SaltMinion(tmp_path)
    salt.config |= {"pillar_roots": {"base": [str(tree)]}, "grains": GRAINS}
    # Only our grains: Salt's own describe this host, and look up its name.
    own = [module.stem for module in Path(find_spec("salt").origin).with_name("grains").glob("*.py")]
    salt.config |= {"skip_grains": False, "disable_grains": own}
    [(top, roots)] = parts_of(str(tree))
    documents, faults = assemble(top, roots, Minion("maas01", GRAINS), MappingNode())
    assert faults == []
    unmask = ["unmask=True"] if int(version("salt").partition(".")[0]) >= 3008 else []
    return plain(values_of(documents[0])), salt.call("pillar.items", *unmask).returned


def with_text_keys(data):
    return {str(key): with_text_keys(value) for key, value in data.items()} if isinstance(data, dict) else data


@pytest.mark.parametrize("files", [MATCHING, INCLUDING, TEMPLATING], ids=["matching", "including", "templating"])
def test_a_tree_gives_what_salt_gives(tmp_path, files):
    ours, salts = both(tmp_path, files)

    assert with_text_keys(ours) == salts


def test_numbers_stay_as_typed_where_salt_mangles_them(tmp_path):
    ours, salts = both(tmp_path, AS_TYPED)

    assert ours == {"mode": "0755", "all": {"mode": "0755", "series": "20.10"}, "sum": 756}
    assert salts == {"mode": 755, "all": {"mode": 755, "series": 20.1}, "sum": 756}
