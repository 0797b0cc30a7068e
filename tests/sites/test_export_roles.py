"""An export with roles means the same as one without."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

import maasflow
from maasflow.pillar.export.roles import fold_roles
from tests.harness import Lab, definition, held
from tests.sites import network
from tests.sites.storage import disk_layouts
from tests.sites.test_generated import FEW, assert_settled, deployed


def specs(pillar):
    checked = maasflow.check(pillar)
    assert checked.errors == ()
    return [replace(spec, roles=(), inherited_roles=0) for spec in checked.fleet.machines.values()]


@settings(FEW, max_examples=4)
@given(disk_layouts(), network.interfaces(3))
def test_a_folded_export_gives_the_same_fleet_and_an_empty_plan(tmp_path_factory, storage, interfaces):
    definitions = {f"ceph0{n}": definition(n, disk_layout=storage.layout) for n in (1, 2)}
    definitions["kvm03"] = definition(3, interfaces=interfaces, tags=["kvm"])
    hardware = {name: {**network.HARDWARE, "disks": storage.disks} for name in definitions}
    lab, file = deployed(Lab(definitions, network.REGION, hardware=hardware)), tmp_path_factory.mktemp("x") / "site.sls"
    folded = maasflow.export(fold_roles=True, **lab.connection)
    file.write_text(folded.text, encoding="utf-8")

    assert [spec.role for spec in maasflow.check(file).fleet.machines.values()] == ["ceph", "ceph", None]
    assert specs(file) == specs(maasflow.export(**lab.connection).data)
    assert_settled(lab, file)


@settings(max_examples=20)
@given(st.lists(st.permutations(["a", "b", "mac"]), min_size=2, max_size=5))
def test_folding_keeps_the_order_of_interfaces(orders):
    machines = {
        f"m{n}": {
            "interfaces": {key: {"mac": f"52:54:00:00:0{n}:0{len(key)}".replace(":01", f":0{key}")} for key in order}
        }
        for n, order in enumerate(orders, 2)
    }

    assert specs({"maas": {"region": fold_roles(machines)}}) == specs({"maas": {"region": {"machines": machines}}})


def test_roles_are_named_after_hostnames_and_never_twice():
    kinds = {"ceph-a1": 1, "ceph-b2": 1, "ceph03": 2, "ceph04": 2, "neat-fox": 3, "new-owl": 3}

    assert list(fold_roles({name: {"pool": kind} for name, kind in kinds.items()})["roles"]) == [
        "ceph",
        "ceph-2",
        "group",
    ]


def test_a_ready_machine_is_kept_as_a_spare_only_if_asked():
    lab = Lab({}, machines={"kvm01": held(1, "Ready"), "kvm02": held(2, "Deployed"), "kvm03": held(3, "Ready")})
    kept = maasflow.export(keep_ready=True, fold_roles=True, **lab.connection).data

    assert [spec.goal.value for spec in specs(kept)] == ["Ready", "Deployed", "Ready"]
    assert maasflow.plan(pillar=kept, **lab.connection).changes == ()
    assert {spec.goal.value for spec in specs(maasflow.export(**lab.connection).data)} == {"Deployed"}
