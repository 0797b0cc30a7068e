"""`plan` shows like machines once, and says all that blocks a machine."""

import maasflow
from maasflow import Change, Plan, Remark
from maasflow.report.plan import plan_listing
from tests.harness import Lab, definition, held_rack


def text(plan):
    return [line.text for line in plan_listing(plan)]


def test_machines_that_differ_only_in_macs_addresses_and_serials_are_shown_once():
    def steps(n, disk="sda"):
        said = (f"create with 52:54:00:00:00:0{n}", f"link 192.0.2.{n}, 2001:db8::{n}", f"wipe {disk} (serial S{n})")
        return [Change(f"kvm0{n}", "x", False, summary) for summary in said]

    lines = text(Plan((*(change for n in (1, 2, 3, 4, 6) for change in steps(n)), *steps(5, "sdb"))))

    assert [line for line in lines if line.startswith("kvm")] == ["kvm01 to kvm04, kvm06 (5 machines)", "kvm05"]


def test_machines_on_different_subnets_are_not_alike():
    changes = tuple(Change(f"kvm{n}", "link", False, f"link to 192.0.2.{n * 64}/26") for n in range(3))

    assert [line for line in text(Plan(changes)) if line.startswith("kvm")] == ["kvm0", "kvm1", "kvm2"]


def test_every_kind_of_remark_is_shown_once_for_the_machines_that_share_it():
    kinds = ("failed", "blocked", "skipped", "warning", "waiting")
    remarks = tuple(Remark(name, kind, f"is {kind}") for kind in kinds for name in "ab")

    assert {f"a, b: is {kind}" for kind in kinds} <= set(text(Plan((), remarks)))


def test_all_that_blocks_a_machine_is_said_at_once():
    wrong = {
        "zone": "esat",
        "distro_series": "nobel",
        "disk_layout": {"type": "flat", "bootable_device": "nvme9n1"},
        "interfaces": {"eth0": {"mac": "52:54:00:00:00:01", "subnet": "203.0.113.0/24", "mode": "auto"}},
    }
    machines = {name: machine | {"locked": True} for name, machine in held_rack(1, "Deployed").items()}
    lab = Lab({"kvm01": definition(1, **wrong)}, machines=machines)

    [remark] = maasflow.plan(pillar=lab.pillar, reimage=True, machines="kvm01", **lab.connection).remarks

    assert [word for word in ("locked", "esat", "nobel", "nvme9n1", "203.0.113.0") if word not in remark.text] == []
