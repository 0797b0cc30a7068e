from dataclasses import replace

import pytest

from maasflow.pillar import limits, load

POWER = {"power_type": "ipmi", "power_user": "maas", "power_pass": "example"}


def rack(roles, count=40, **changed):
    """Machines of the role `ceph`. `changed` replaces the keys of some."""
    machines = {
        f"ceph{n:02}": {
            "role": "ceph",
            "pxe_interface_mac": f"52:54:00:00:00:{n:02x}",
            "power_parameters": {"power_address": f"198.51.100.{n}"},
        }
        | changed.get(f"ceph{n:02}", {})
        for n in range(1, count + 1)
    }
    return load([{"maas": {"region": {"roles": roles, "machines": machines}}}])


def said(problems):
    return [(problem.key.removeprefix("maas:region:"), problem.line) for problem in problems]


def test_a_machine_with_roles_is_the_same_as_one_that_is_written_out(region):
    short = region("""\
        roles:
          base:
            distro_series: noble
            tags: [a, b]
            zone: z1
            power_parameters: {power_type: ipmi, power_user: maas, power_pass: example}
            interfaces: {one: {mac: "52:54:00:00:00:09"}}
          ceph: {role: base, tags: [c], pool: p1, user_data: {packages: [ceph], apt: null}}
          edge: {pool: p2, interfaces: {one: null, absent: null}}
        machines:
          m1: {role: [ceph, edge], zone: null, power_parameters: {power_address: 198.51.100.1}}
    """).fleet.machines["m1"]
    long = region("""\
        machines:
          m1:
            distro_series: noble
            tags: [c]
            pool: p2
            user_data: {packages: [ceph], apt: null}
            power_parameters: {power_type: ipmi, power_user: maas, power_pass: example, power_address: 198.51.100.1}
    """).fleet.machines["m1"]

    assert (short.roles, short.role, long.role) == (("ceph", "edge", "base"), "edge", None)
    assert replace(short, roles=(), inherited_roles=0) == long


@pytest.mark.parametrize(("named", "zone"), [("[ceph, gpu]", "ceph"), ("gpu, ceph", "ceph"), ("[ceph, base]", "base")])
def test_a_shared_parent_wins_over_an_earlier_role_only_if_it_is_named_later(region, named, zone):
    checked = region(f"""\
        roles: {{base: {{zone: base}}, ceph: {{role: base, zone: ceph}}, gpu: {{role: base}}}}
        machines:
          m1:
            role: {named}
    """)

    assert checked.fleet.machines["m1"].zone == zone


def test_roles_apply_after_jinja_merged_files_and_set(files):
    files(
        "maas: {region: {roles: {a: {zone: z1, pool: p1}, b: {zone: z2}}}}",
        "maas:\n region:\n  machines:\n{% for n in (1, 2) %}\n   m{{ n }}: {role: a}\n{% endfor %}",
    )
    overrides = ["maas:region:roles:a:pool=p3", "maas:region:machines:m2:role=a,b"]
    machines = load(["1.sls", "2.sls"], overrides=overrides).fleet.machines

    assert [(spec.zone, spec.pool) for spec in machines.values()] == [("z1", "p3"), ("z2", "p3")]


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("skip_bmc_config: perhaps", "skip_bmc_config"),
        ("architecture: x86_64", "architecture"),
        ("tags: [a.b]", "tags"),
        ("colour: red", "colour"),
        ("disk_layuot: {type: flat}", "disk_layuot"),
        ("after: nobody", "after"),
        ("power_parameters: {power_type: impi}", "power_parameters:power_type"),
        ("disk_layout: {type: custom, disk: {md0: {type: raid, level: 1, devices: [sda, sdb, sdb]}}}", "disk_layout"),
        ("interfaces: {b: {type: bond, bond_mode: fast}}", "interfaces:b:bond_mode"),
        ("interface: {ip: 192.0.2.5, subnet: 192.0.2.0/24}", "interface:ip"),
    ],
)
def test_a_mistake_in_a_role_is_reported_once_at_its_line(region, line, key):
    machines = "".join(f'\n  m{n}: {{role: ceph, pxe_interface_mac: "52:54:00:00:00:0{n}"}}' for n in range(9))
    checked = region(f"roles:\n  base:\n    {line}\n  ceph: {{role: base}}\nmachines:{machines}")
    found = checked.errors + checked.warnings

    assert len({problem.message for problem in found}) == len(found) > 0
    assert {(where.startswith(f"roles:base:{key}"), line) for where, line in said(found)} == {(True, 5)}


def test_what_every_machine_of_a_role_lacks_is_said_once_and_what_one_lacks_names_that_one():
    no_password = rack({"ceph": {"power_parameters": POWER | {"power_pass": None}}})
    no_address = rack({"ceph": {"power_parameters": POWER}}, ceph07={"power_parameters": {}})

    assert {key for key, _ in said(no_password.warnings)} == {
        "roles:ceph:power_parameters",
        "roles:ceph:power_parameters:power_pass",
    }
    assert len(no_password.warnings) == 2
    assert said(no_address.errors + no_address.warnings) == [("machines:ceph07:power_parameters", None)]


def test_a_role_that_fails_only_some_machines_names_them(region):
    checked = region("""\
        roles: {ceph: {domain: lab}}
        machines:
          m1: {role: ceph}
          m2.example: {role: ceph}
    """)

    assert said(checked.errors) == [("roles:ceph:domain", 3)]
    assert checked.errors[0].message.endswith("This is for m2.example.")


def test_a_machine_s_own_mistake_stays_with_the_machine():
    checked = rack({"ceph": {"power_parameters": POWER, "tags": ["a"]}}, ceph03={"tags": ["a.b"]})

    assert said(checked.errors) == [("machines:ceph03:tags", None)]


def test_a_role_that_no_machine_has_is_validated_too(region):
    assert said(region("roles: {spare: {skip_bmc_config: perhaps}}").errors) == [("roles:spare:skip_bmc_config", 3)]


@pytest.mark.parametrize(
    ("roles", "key", "words"),
    [
        ({"cehp": {}}, "machines:ceph01:role", 'no role "ceph" under maas:region:roles. Did you mean'),
        (None, "machines:ceph01:role", "It is named 40 times in all."),
        ({"ceph": {"role": "bass"}, "base": {}}, "roles:ceph:role", 'no role "bass"'),
        ({"ceph": {"role": "a"}, "a": {"role": "b"}, "b": {"role": "a"}}, "roles:b:role", "each other: b > a > b."),
        ({"ceph": {"role": "ceph"}}, "roles:ceph:role", "each other: ceph > ceph."),
        ({"ceph": {"roles": ["base"]}, "base": {}}, "roles:ceph:roles", 'Did you mean "role"?'),
        ({"ceph": ["a"]}, "roles:ceph", "must be a mapping"),
        (["ceph"], "roles", "must be a mapping"),
        ({"ceph": {"role": {"a": "b"}}}, "roles:ceph:role", "mapping"),
        ({"ceph": {"role": "r0"}, "r150": {}} | {f"r{n}": {"role": f"r{n + 1}"} for n in range(150)}, "", "100 levels"),
    ],
)
def test_a_role_that_cannot_be_resolved_is_one_error_with_none_that_follow_from_it(roles, key, words):
    checked = rack(roles)

    (error,) = checked.errors
    assert words in error.message
    assert key in ("", said([error])[0][0])
    assert not [warning for warning in checked.warnings if ":machines:" in warning.key]


def test_a_misspelt_role_key_is_an_error(region):
    assert said(region("roles: {a: {}}\nmachines: {m1: {roles: [a]}}").errors) == [("machines:m1:roles", 4)]


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("rolse: {a: {}}\nmachines: {m1: {role: a}}", "rolse"),
        ("role: {a: {}}\nmachines: {m1: {role: [a]}}", "role"),
        ("machines: {roles: {a: {}}, m1: {role: a}}", "machines:roles"),
        ("roles: {a: {}, machines: {m1: {role: a}}}", "roles:machines"),
    ],
)
def test_a_misspelt_or_misplaced_section_is_an_error(region, text, key):
    assert said(region(text).errors) == [(key, 3)]


def test_without_roles_the_key_is_unknown_whatever_it_holds(machine):
    checked = machine('role: {any: thing}\npxe_interface_mac: "52:54:00:00:00:01"')

    assert (checked.errors, said(checked.warnings)) == ((), [("machines:kvm01:role", 5)])
    assert checked.fleet.machines["kvm01"].roles == ()


def test_roles_cannot_grow_a_pillar_past_its_limit(monkeypatch):
    monkeypatch.setattr(limits, "VALUES", 2000)

    checked = rack({"ceph": {"power_parameters": POWER, "tags": [f"t{n}" for n in range(100)]}})

    assert (said(checked.errors), checked.warnings) == ([("roles", None)], ())


GUARDED = """\
    roles:
      base: {recovery: {fio: none}, expect: {cpus: 64, memory: 1T}, disk_layout: {type: lvm}, goal: ready}
      ceph: {role: base, IN_ROLE}
    machines:
      m1: {role: ceph, pxe_interface_mac: "52:54:00:00:00:01", OWN}
      m2: {role: ceph, pxe_interface_mac: "52:54:00:00:00:02"}
"""


@pytest.mark.parametrize("key", ["recovery", "expect", "disk_layout", "goal", "expect:memory"])
@pytest.mark.parametrize(("where", "owner"), [("OWN", "machines:m1"), ("IN_ROLE", "roles:ceph")])
def test_an_empty_key_that_removes_what_a_role_says_warns_and_null_does_not(region, key, where, owner):
    def checked(value):
        written = f"expect: {{memory: {value} }}" if ":" in key else f"{key}: {value} "
        return region(GUARDED.replace(where, written).replace("OWN", "").replace("IN_ROLE", ""))

    empty, null = checked(""), checked("null")

    assert [where for where, _ in said(empty.warnings)] == [f"{owner}:{key}"]
    assert "of the role base" in empty.warnings[0].message
    assert (null.errors, null.warnings, null.fleet.machines) == ((), (), empty.fleet.machines)


def test_an_empty_key_that_removes_nothing_is_silent_but_an_empty_role_is_not(region):
    harmless = region(GUARDED.replace("IN_ROLE", "expect: null").replace("OWN", "expect: , zone: "))
    no_role = region(GUARDED.replace("IN_ROLE", "").replace("OWN", "").replace("m2: {role: ceph", "m2: {role: "))

    assert harmless.warnings == ()
    assert [where for where, _ in said(no_role.warnings)] == ["machines:m2:role"]


@pytest.mark.parametrize("key", ["gaol", "Goal", "goals", "comissioning_scripts"])
def test_a_misspelt_key_that_would_install_a_spare_or_skip_a_script_is_an_error(key):
    checked = rack({"ceph": {"power_parameters": POWER, key: "ready"}}, count=2)

    assert said(checked.errors) == [(f"roles:ceph:{key}", None)]


def test_a_check_of_hardware_that_checks_nothing_or_can_never_pass_is_reported():
    role = {"power_parameters": POWER, "expect": {"disks": [None]}}
    checked = rack({"ceph": role}, count=2, ceph01={"serial": "Default string"})

    assert said(checked.errors) == [("roles:ceph:expect:disks", None)]
    assert said(checked.warnings) == [("machines:ceph01:serial", None)]
