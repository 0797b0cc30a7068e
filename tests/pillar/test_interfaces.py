import pytest

from maasflow.model.network import BondOptions, BridgeOptions, LinkMode, LinkSpec, NicSelector, VlanSelector

A, B = "52:54:00:00:00:0a", "52:54:00:00:00:0b"


@pytest.fixture
def wired(machine):
    """Loads NICs a and b and then these interfaces, from line 8."""
    start = f"interfaces:\n  a: {{mac: {A}, name: eno1}}\n  b: {{mac: {B}}}\n"
    return lambda *lines: machine(start + "".join(f"  {line}\n" for line in lines))


def by_key(checked):
    assert checked.errors == ()
    return {nic.key: nic for nic in checked.fleet.machines["kvm01"].interfaces}


def test_parents_come_first_and_only_the_top_of_a_stack_gets_a_link(wired):
    nics = by_key(
        wired(
            "br0: {type: bridge, parent: v, stp: no, mode: STATIC, ip: 192.0.2.5, subnet: 'cidr:192.0.2.1/24'}",
            "v: {type: vlan, parent: bond0, vid: 100}",
            "w: {type: vlan, parent: bond0, vid: 200}",
            "bond0: {type: bond, parents: [eno1, b], bond_mode: 4, miimon: 100, mtu: 9000, vlan: {fabric: f, vid: 0}}",
        )
    )

    assert all(list(nics).index(parent) < list(nics).index(key) for key in nics for parent in nics[key].parents)
    assert {key: nic.links for key, nic in nics.items() if nic.links} == {
        "br0": (LinkSpec(LinkMode.STATIC, "192.0.2.0/24", "192.0.2.5"),),
        "w": (LinkSpec(LinkMode.AUTO),),
    }
    bond = nics["bond0"]
    assert (bond.name, bond.parents, bond.bond) == ("bond0", ("a", "b"), BondOptions("802.3ad", miimon=100))
    assert (bond.mtu, bond.vlan, nics["br0"].bridge) == (
        9000,
        VlanSelector(fabric="f", vid=0),
        BridgeOptions(stp=False),
    )


@pytest.mark.parametrize(
    ("text", "modes"),
    [("mode: UNCONFIGURED", ["link_up"]), ("links: []", []), ("links: [{mode: dhcp}, {subnet: x}]", ["dhcp", "auto"])],
)
def test_links_are_read_in_each_spelling(wired, text, modes):
    assert [link.mode for link in by_key(wired(f"c: {{mac: 525400000001, {text}}}"))["c"].links] == modes


def test_the_old_form_is_a_static_link_that_overrides_interfaces(machine):
    checked = machine(f"interface: {{mac: {A}, ip: 192.0.2.5, mode: dhcp}}\ninterfaces: {{b: {{mac: {B}}}}}")

    [nic] = by_key(checked).values()
    assert (nic.mac, nic.links) == (A, (LinkSpec(LinkMode.STATIC, ip="192.0.2.5"),))
    assert "overrides" in checked.warnings[0].message
    assert by_key(machine(f"interface: {{mac: {A}}}")) == {}


def test_a_parent_with_no_entry_is_a_nic_of_that_name_and_a_likely_typo_is_a_warning(wired):
    plain, typo = (wired(f"bond0: {{type: bond, parents: [a, {name}]}}") for name in ("eno2", "bnod0"))

    assert (by_key(plain)["eno2"].match, plain.warnings) == (NicSelector("eno2"), ())
    assert 'Did you mean "bond0"' in typo.warnings[0].message


def test_an_unknown_key_in_a_list_of_links_is_a_warning(wired):
    [warning] = wired("c: {type: bridge, parent: a, links: [{subnett: x}]}").warnings

    assert warning.key.endswith("c:links:0:subnett")


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["c: {type: bond, parents: a, links: {mode: dhcp}}"], "must be a list"),
        (["c: {mtu: 9000}"], "exactly one mac"),
        (["c: {match: {pxe: true}}", "d: {match: {pxe: true}}"], "Only one NIC boots"),
        (["c: {type: bond, parents: {match: {pxe: true}, count: 2}}"], "Only one NIC boots"),
        (["c: {match: {}}"], "would fit any NIC"),
        (["c: {match: {sped: 25G}}"], 'Did you mean "speed"'),
        (["c: {match: {speed: 25}}"], "with its unit"),
        (["c: {match: {speed: '=>25G'}}"], "not a comparison"),
        (["c: {match: {link: sideways}}"], "up, down"),
        (["c: {type: bond, parents: a, match: {pxe: true}}"], "type physical"),
        (["c: {type: bond, parents: {match: {speed: 25G}}}"], "count: 2"),
        (["c: {type: bond, parents: {count: 2}}"], "would fit any NIC"),
        (["c: {type: bond, parents: {match: {speed: fast}, count: 2}}"], "not a speed"),
        (["c: {type: bond, parents: {match: {speed: 25G}, count: 0}}"], "1 to 64"),
        (["c: {type: bridge, parents: {match: {speed: 25G}, count: 2}}"], "Only a bond"),
        ([f"c: {{mac: {A}}}"], "same MAC"),
        (["eno1: {type: bond, parents: b}"], "own name"),
        (["c: {type: bond, parents: [a, 'ens1f*']}"], "No interface here"),
        (["c: {type: bond, parents: [a, eno1]}"], "used twice"),
        (["c: {type: bond, parents: a}", "d: {type: vlan, parent: a, vid: 1}"], "used twice"),
        (["c: {type: vlan, parent: a, vid: 1}", "d: {type: vlan, parent: a, vid: 1}"], "used twice"),
        (["c: {type: vlan, parent: d, vid: 1}", "d: {type: bridge, parent: c}"], "built on itself"),
        (["c: {type: bridge, parent: a}", "d: {type: bond, parents: c}"], "builds no bond"),
        (["c: {type: bridge, parents: [a, b]}"], "exactly one parent"),
        (["c: {type: vlan, parent: a}"], "needs its tag"),
        (["c: {type: vlan, parent: a, vid: 4095}"], "1 to 4094"),
        (["c: {type: bond, parents: a, mode: 802.3ad}"], "bond_mode: 802.3ad"),
        (["c: {type: bond, parents: a, stp: yes}"], "type bridge"),
        (["c: {type: bond, parents: a, mode: static}"], "needs an ip"),
        (["c: {type: bond, parents: a, subnet: 192.0.2.0/33}"], "not a CIDR"),
        (["c: {mac: 525400000001, mode: dhcp}", "d: {type: bond, parents: c}"], "Move its link to d"),
        (["c: {type: bond, parents: a, links: [&l {mode: static, ip: 192.0.2.5}, *l]}"], "used twice"),
    ],
)
def test_what_maas_would_refuse_is_one_located_error(wired, lines, words):
    [error] = wired(*lines).errors

    assert words in error.message
    assert error.line >= 8
