"""NICs and disks that are selected by what they are."""

import itertools
from dataclasses import replace

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import maasflow
from maasflow.decide.network.select_nics import with_macs
from maasflow.model.errors import PillarMismatch
from maasflow.model.interfaces import Interface
from maasflow.model.matching import Comparison, Operator, text_fits
from maasflow.model.observed import Machine
from maasflow.model.status import Status
from tests.decide.network_builders import NetworkLab, spec_of
from tests.harness import VERSIONS, Lab, definition, mac, outcomes

BOND = {"type": "bond", "parents": {"match": {"speed": "25G", "link": "up"}, "count": 2}, "bond_mode": "802.3ad"}
BOOT = {"match": {"pxe": True}}
BESIDE = {"boot": BOOT, "bond0": BOND}
IMPORTED = BESIDE | {"boot": BOOT | {"mode": "static", "ip": "192.0.2.21"}}


def nics(*kinds):
    """eth0, which boots, eth1 and so on. A kind is a speed, and perhaps the state of the link."""
    return {
        f"eth{slot}": {"mac": mac(256 * slot + 1), **dict(zip(("speed", "link"), kind.split(), strict=False))}
        for slot, kind in enumerate(kinds)
    }


def lab_with(interfaces, cards, version=None, **hardware):
    definitions = {"kvm01": definition(1, interfaces=interfaces)}
    return Lab(definitions, version=version, hardware={"kvm01": {"nics": cards, **hardware}})


def slots(lab):
    """For each interface, the slots of the NICs that it is or is built on."""
    held = lab.sim.machine("kvm01").interfaces
    return {each.name: sorted(int(nic.mac.split(":")[4], 16) for nic in each.parents or [each]) for each in held}


def assert_settled(lab):
    before = lab.writes()
    assert outcomes(lab.deploy()) == {"kvm01": "reached"}
    assert lab.writes() == before
    plan = maasflow.plan(pillar=lab.pillar, **lab.connection)
    assert (plan.changes, plan.remarks) == ((), ())


@pytest.mark.parametrize(
    ("interfaces", "kinds", "bonded"),
    [
        (BESIDE, ["1G", "25G", "1G", "25G", "25G down"], [1, 3]),
        (BESIDE, ["25G", "25G", "25G"], [1, 2]),
        (BESIDE, ["25G", "25G", "1G"], [0, 1]),
        ({"bond0": BOND}, ["25G", "1G", "25G"], [0, 2]),
        (
            {"boot": BOOT, "b": {"match": {"speed": ">10G"}}, "bond0": BOND | {"parents": ["boot", "b"]}},
            ["25G", "10G", "25G"],
            [0, 2],
        ),
        ({"bond0": BOND | {"parents": ["eth1", "eth2"]}}, ["1G"] * 4, [1, 2]),
        ({"a": {"name": "eth2"}, "bond0": BOND | {"parents": ["eth0", "a"]}}, ["1G"] * 3, [0, 2]),
    ],
)
def test_a_bond_gets_the_nics_that_fit_and_a_second_run_has_nothing_to_do(interfaces, kinds, bonded):
    lab = lab_with(interfaces, nics(*kinds))

    assert outcomes(lab.deploy()) == {"kvm01": "reached"}
    assert slots(lab)["bond0"] == bonded
    assert_settled(lab)


@pytest.mark.parametrize(
    ("interfaces", "kinds", "words"),
    [
        (BESIDE, ["1G", "25G", "25G down"], "bond0 needs 2 NICs with speed 25G and link up, and finds only eth1"),
        (BESIDE, ["25G", "25G", "25G down"], "finds only eth1, since boot takes eth0"),
        (BESIDE | {"boot": BOOT | {"mode": "dhcp"}}, ["25G", "25G"], "since boot takes eth0"),
        (IMPORTED, ["25G", "25G", "25G down"], "since boot takes eth0"),
        (BESIDE, ["1G", "25G", "25G", "25G"], "3 fit: eth1, eth2, eth3"),
        ({"bond0": BOND, "bond1": BOND}, ["25G"] * 4, "4 fit"),
        ({"bond0": BOND | {"parents": ["eth1", "ens1f0"]}}, ["1G", "1G"], "with name ens1f0, and finds none"),
    ],
)
def test_too_few_or_too_many_nics_fail_the_machine_before_any_write(interfaces, kinds, words):
    lab = lab_with(interfaces, nics(*kinds))

    machine = lab.deploy().machines["kvm01"]

    assert (str(machine.outcome), lab.writes()) == ("failed", ["create"])
    assert words in machine.reason
    assert all(f"eth{slot} ({mac(256 * slot + 1)}" in machine.reason for slot in range(len(kinds)))


@pytest.mark.parametrize(
    ("more", "kinds", "holder"),
    [
        ({}, ["1G", "25G", "25G"], "eth0"),
        ({}, ["25G", "25G"], "bond0"),
        ({"bond0": BOND | {"parents": ["eth0", "eth1"]}}, ["1G"] * 3, "bond0"),
        ({"br0": {"type": "bridge", "parent": "bond0"}}, ["25G", "25G"], "br0"),
    ],
)
def test_the_address_of_the_boot_nic_goes_to_the_bond_that_takes_it(more, kinds, holder):
    lab = lab_with(IMPORTED | more, nics(*kinds))

    assert outcomes(lab.deploy()) == {"kvm01": "reached"}
    interfaces = maasflow.export(**lab.connection).data["maas"]["region"]["machines"]["kvm01"]["interfaces"]
    assert [name for name, each in interfaces.items() if each.get("ip") == "192.0.2.21"] == [holder]
    assert_settled(lab)


@pytest.mark.parametrize("link", [{"mode": "dhcp"}, {"links": []}])
def test_the_address_of_the_boot_nic_never_replaces_a_bonds_own_link(link):
    lab = lab_with(IMPORTED | {"bond0": BOND | link}, nics("25G", "25G"))

    assert "move the address to bond0" in lab.deploy().machines["kvm01"].reason
    assert lab.writes() == ["create"]


SWAPPED = {
    "a": {"match": {"name": "eth0"}, "name": "eth1", "tags": ["front"]},
    "b": {"match": {"name": "eth1"}, "name": "eth2", "links": []},
    "bond0": BOND | {"parents": {"match": {"name": "eth[23]"}, "count": 2}},
}


@pytest.mark.parametrize("version", VERSIONS)
def test_nics_that_were_renamed_are_found_again_also_after_a_recreate(version):
    lab = lab_with(SWAPPED, nics(*["1G"] * 4), version, deploy=["fail", "ok"])
    lab.region["recovery"] = {"recipes": {"again": {"status": "Failed deployment", "steps": ["delete", "create"]}}}

    assert outcomes(lab.deploy()) == {"kvm01": "reached"}
    assert lab.writes().count("create") == 2
    assert {"eth1": [0], "eth2": [1], "bond0": [2, 3]}.items() <= slots(lab).items()
    assert_settled(lab)
    assert "commissioned-as" not in maasflow.export(**lab.connection).text


FACTS = st.fixed_dictionaries({"speed": st.sampled_from([1000, 25000]), "vendor": st.sampled_from("ab")})
MATCHES = st.sampled_from([{"speed": "25G"}, {"speed": "<10G"}, {"vendor": "a"}, {"pxe": False}, {"pxe": True}])


def fits(match, nic):
    facts = {"speed": "25G" if nic.speed == 25000 else "<10G", "vendor": nic.vendor, "pxe": nic.is_boot}
    return match.items() <= facts.items()


@settings(max_examples=200)
@given(st.lists(FACTS, min_size=1, max_size=5), st.lists(st.tuples(MATCHES, st.integers(1, 2)), max_size=3), st.data())
def test_nics_are_selected_if_just_one_choice_fits_whatever_their_order_and_names(facts, bonds, data):
    assume(sum(count for match, count in bonds if match.get("pxe")) < 2)  # `check` refuses more
    cards = [Interface(slot, "", mac=mac(slot), is_boot=slot == 0, **each) for slot, each in enumerate(facts)]
    entries = [(f"bond{n}", BOND | {"parents": {"match": m, "count": count}}) for n, (m, count) in enumerate(bonds)]
    spec = spec_of(dict(data.draw(st.permutations(entries))))
    network = tuple(replace(nic, name=f"eth{n}") for n, nic in enumerate(data.draw(st.permutations(cards))))
    ways = [itertools.combinations([nic.mac for nic in cards if fits(match, nic)], count) for match, count in bonds]
    choices = [way for way in itertools.product(*ways) if len(set().union(*way)) == sum(map(len, way))]

    try:
        found = {
            each.key: each for each in with_macs(spec, Machine("a", "b", Status.READY, "", network=network)).interfaces
        }
    except PillarMismatch:
        assert len(choices) != 1
    else:
        assert [tuple(tuple(found[key].mac for key in found[name].parents) for name, _ in entries)] == choices


@settings(max_examples=15)
@given(
    st.permutations(range(4)), st.lists(st.sampled_from(["eth0", "eth1", "eth2", "eth3", "x"]), unique=True), st.data()
)
def test_a_run_that_stops_between_renames_is_finished_with_the_same_nics(order, names, data):
    lab = NetworkLab()
    first = [each for each in lab.machine.network if not each.parents]
    wanted = {name: first[slot] for name, slot in zip(names, order, strict=False)}
    spec = spec_of(
        {f"k{name}": {"match": {"name": nic.name}, "name": name, "links": []} for name, nic in wanted.items()}
    )

    lab.apply(spec, stop_after=data.draw(st.integers(0, 8)), last_twice=True)
    lab.apply(spec)

    assert lab.changes(spec) == ()
    assert {name: lab[name].mac for name in wanted} == {name: nic.mac for name, nic in wanted.items()}


def mirrored(match, disks):
    half = {"match": match, "partition_schema": {"part1": {"size": "100%"}}}
    raid = {"type": "raid", "level": 1, "partitions": ["a-part1", "b-part1"], "fs_type": "ext4", "mount": "/"}
    layout = {"type": "custom", "disk": {"a": half, "b": half, "md0": raid}}
    return Lab({"kvm01": definition(1, disk_layout=layout)}, hardware={"kvm01": {"disks": disks}})


def disk(serial, size="480G"):
    return {"size": size, "serial": serial, "model": "BIG" if size == "16T" else "Micron_5300 [M.2]"}


DISKS = {"sda": disk("Z1", "16T"), "sdb": disk("M2"), "sdc": disk("M1")}


@pytest.mark.parametrize(
    "match", [{"size": "<1T"}, {"size": "<=480G"}, {"model": "micron 5300 [*"}, {"serial": "M?"}, {"name": "sd[b-z]"}]
)
def test_globs_and_operators_select_disks_and_one_more_or_fewer_fails_before_any_write(match):
    right = mirrored(match, DISKS)
    assert outcomes(right.deploy()) == {"kvm01": "reached"}
    assert [each.name for each in right.sim.machine("kvm01").storage.disks if each.partitions] == ["sdb", "sdc"]
    assert_settled(right)

    for disks in (DISKS | {"sdd": disk("M0")}, {name: DISKS[name] for name in ("sda", "sdb")}):
        wrong = mirrored(match, disks)
        assert "sdb (480G" in wrong.deploy().machines["kvm01"].reason
        assert wrong.writes() == ["create"]


def test_a_size_near_the_label_counts_as_equal_and_an_unknown_value_fits_nothing():
    fitting = [each.value for each in Operator if Comparison(960, each).fits(961, 0.03)]

    assert fitting == [">=", "<=", ""]
    assert not any(Comparison(960, each).fits(None) for each in Operator)
    assert not text_fits("*", "")
    assert not text_fits("*[ConnectX-5]*", "Ethernet Controller X710")
