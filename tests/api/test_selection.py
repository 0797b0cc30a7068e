"""Selecting by role, zone, pool and tag, from Python and from Salt."""

import pytest

import maasflow
from maasflow.sls.context import Context
from maasflow.sls.functions import FUNCTIONS
from maasflow.sls.states import STATES
from tests.harness import Lab, held, mac

GROUPS = {
    "ceph01": {"role": "ceph", "zone": "east"},
    "ceph02": {"role": "ceph", "zone": "East"},
    "kvm01": {"role": "kvm", "zone": "east", "pool": "big pool"},
    "kvm02": {"zone": "west", "tags": ["gpu"]},
}
PILLAR = {
    "maas": {
        "region": {
            "roles": {"base": None, "ceph": {"role": "base", "tags": ["hdd"]}, "kvm": {"role": "base"}, "idle": None},
            "machines": {
                name: keys | {"pxe_interface_mac": mac(n)} for n, (name, keys) in enumerate(GROUPS.items(), 1)
            },
        }
    }
}


@pytest.fixture
def lab():
    """In MAAS, unlike the pillar, only kvm02 is in the zone east."""
    machines = {name: held(n, "Deployed") for n, name in enumerate(GROUPS, 1)}
    return Lab({}, machines=machines | {"kvm02": held(4, "Deployed", zone="east", tags=["ssd"])})


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"role": "ceph"}, "ceph01 ceph02"),
        ({"role": "base"}, "ceph01 ceph02 kvm01"),
        ({"role": "base", "zone": "east"}, "ceph01 kvm01"),
        ({"role": "CEPH", "ignore_machines": "ceph01"}, "ceph02"),
        ({"zone": "East, west"}, "ceph02 kvm02"),
        ({"zone": "*st", "machines": "kvm*"}, "kvm01 kvm02"),
        ({"pool": "big pool"}, "kvm01"),
        ({"tag": ["hdd", "gpu"]}, "ceph01 ceph02 kvm02"),
    ],
)
def test_a_machine_must_fit_one_value_of_every_option_by_what_the_pillar_says(lab, options, names):
    assert list(maasflow.status(pillar=PILLAR, **lab.connection, **options)) == names.split()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"role": "cep"}, 'has the role "cep". Did you mean "ceph"'),
        ({"role": "ceph,idle"}, 'has the role "idle". They have: base, ceph, kvm.'),
        ({"role": "ceph", "tag": "gpu"}, "fits all of: role ceph; tag gpu."),
        ({"zone": "west", "machines": "ceph01"}, "fits all of: machine ceph01; zone west."),
        ({"zone": "west", "machines": []}, "has no name in it"),
        ({"zone": "west", "tag": []}, "tag has no name in it"),
        ({"pool": " , "}, "pool has no name in it"),
    ],
)
@pytest.mark.parametrize("function", [maasflow.deploy, maasflow.release, maasflow.wait_for_machine_status])
def test_a_selection_that_matches_nothing_is_refused_before_any_request(lab, function, options, message):
    with pytest.raises(maasflow.BadInput, match=message):
        function(pillar=PILLAR, **lab.connection, **options)
    assert not lab.sim.log


def test_a_group_names_the_machines_to_release(lab):
    result = maasflow.release(pillar=PILLAR, role="kvm", journal=False, **lab.connection)

    assert list(result.machines) == ["kvm01"]
    assert [name for name in GROUPS if lab.writes(name)] == ["kvm01"]


def test_an_export_goes_by_what_maas_says(lab):
    assert maasflow.export(zone="east", tag="ssd", **lab.connection).machines == ("kvm02",)
    with pytest.raises(maasflow.BadInput, match="Roles are in a pillar"):
        maasflow.export(role="ceph", **lab.connection)


def test_salt_selects_too_and_takes_an_empty_value_for_none_rather_than_all(lab):
    context = Context(PILLAR, {**lab.connection, "journal": False}, False, lab.events.append)

    assert FUNCTIONS["maas.deploy_machines"](context, role="ceph")["updated"] == ["ceph01", "ceph02"]
    assert "role has no name in it" in STATES["maas.deployed"](context, "all", role=None)["comment"]
