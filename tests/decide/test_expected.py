import itertools
import math
import random

import pytest

import maasflow
from maasflow.decide.assign import assign
from maasflow.decide.hardware.expected import differences
from maasflow.model.disks import GIB, Device, Storage
from maasflow.model.hardware import Hardware
from maasflow.model.observed import Machine
from maasflow.model.spec import MachineSpec
from maasflow.model.status import Status


def checked(expect):
    machine = {"pxe_interface_mac": "52:54:00:00:00:01", "expect": expect}
    return maasflow.check({"maas": {"region": {"machines": {"kvm01": machine}}}})


def machine(terabytes=(), **hardware):
    disks = tuple(Device(number, f"sd{number}", int(size * 1e12)) for number, size in enumerate(terabytes))
    return Machine("abc", "kvm01", Status.READY, "Ready", storage=Storage(disks), hardware=Hardware(**hardware))


def found(expect, **hardware):
    pillar = checked(expect)
    assert pillar.errors == ()
    return [each.text for each in differences(pillar.fleet.machines["kvm01"], machine(**hardware))]


@pytest.mark.parametrize(
    ("wanted", "passes", "fails"),
    [
        (">=1.13", ["1.13", "1.13.0", "1.100", "2", "U46 v1.72 (01/13/2023)", "IVE164L-2.80"], ["1.9", "A07", None]),
        ("1.10", ["1.10", "1.10.0", "v1.10"], ["1.1", "1.10.1"]),
        ("1.13.*", ["1.13.2"], ["1.13", "1.14.0"]),
        (">1.4a", ["1.4b", "1.5"], ["1.4", "1.4a"]),
        (">=U46 v1.72", ["U46 v2.10"], ["U46 v1.50", "V46 v2.10", "2.10"]),
        ("<A07", ["A06"], ["A10", "1.0", "-"]),
    ],
)
def test_firmware_is_compared_as_vendors_write_it(wanted, passes, fails):
    assert [each for each in (*passes, *fails) if not found({"firmware": wanted}, firmware=each)] == passes


@pytest.mark.parametrize(
    ("wanted", "passes"),
    [("512GiB", [503, 512]), ("512G", [503, 512]), (">=512 GB", [503, 512, 1024]), ("<0.5T", [448])],
)
def test_memory_is_compared_within_three_percent(wanted, passes):
    assert [gib for gib in (448, 503, 512, 1024) if not found({"memory": wanted}, memory=gib * GIB)] == passes


def test_an_unknown_value_does_not_pass():
    assert len(found({"product": "*", "cpus": "<=64", "memory": "<1T", "firmware": "*"})) == 4


@pytest.mark.parametrize("serial", ["To Be Filled By O.E.M.", "Default string", "0000000000", "123456789", "N/A"])
def test_a_placeholder_is_no_match_even_for_itself(serial):
    (difference,) = differences(MachineSpec("kvm01", "kvm01", serial=serial), machine(serial=serial))

    assert "placeholder" in difference.text


@pytest.mark.parametrize("order", [1, -1])
def test_a_wide_group_does_not_starve_a_narrow_one(order):
    groups = [{"size": ">=1T", "count": 1}, {"size": "16T", "count": 1}][::order]

    assert found({"disks": groups}, terabytes=[16, 2, 0.5]) == []


@pytest.mark.parametrize(
    ("groups", "said"),
    [
        ([{"size": "16T", "count": 1}], ["has 2 disks with size 16T, expected 1"]),
        ([{"size": "16T"}], []),
        ([{"size": "8T"}], ["has 0 disks with size 8T, expected >=1 (it has 2 x 16T, 2T)"]),
        ([{"count": 3}, {"size": "<4T", "count": 0}], ["has 1 disk with size <4T, expected 0"]),
        ([{"count": "<3"}], ["has 3 disks, expected <3"]),
    ],
)
def test_counts(groups, said):
    assert found({"disks": groups}, terabytes=[16, 16, 2]) == said


def test_parts_are_shared_out_whenever_any_way_exists():
    draw = random.Random(1)
    for _ in range(400):
        candidates = [[part for part in range(5) if draw.random() < 0.5] for _ in range(3)]
        fewest = [draw.randint(0, 2) for _ in candidates]
        most = [low + draw.choice([0, 0, 1, math.inf]) for low in fewest]
        homes = [fits for part in range(5) if (fits := [group for group in range(3) if part in candidates[group]])]
        group_of = assign(candidates, fewest, most)
        ways = [list(group_of.values()), *itertools.product(*homes)]
        works = [len(way) == len(homes) and all(fewest[g] <= way.count(g) <= most[g] for g in range(3)) for way in ways]

        assert works[0] == any(works[1:])
        assert all(part in candidates[group] for part, group in group_of.items())


@pytest.mark.parametrize(
    ("expect", "key", "said"),
    [
        ({"memory": 512}, "memory", "with its unit"),
        ({"memroy": "512G"}, "memroy", 'Did you mean "memory"'),
        ({"cpus": "many"}, "cpus", "not a count"),
        ({"cpus": "=>64"}, "cpus", "not a comparison"),
        ({"firmware": ">=1.*"}, "firmware", "not a version"),
        ({"disks": 12}, "disks", "a list of groups"),
        ({"nics": [{"sped": "25G"}]}, "sped", 'Did you mean "speed"'),
        ({"nics": [{"count": -1}]}, "count", "not a count"),
    ],
)
def test_a_wrong_expect_is_an_error_at_its_key(expect, key, said):
    (error,) = checked(expect).errors

    assert error.key.endswith(key)
    assert said in error.message
