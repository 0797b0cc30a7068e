"""`audit`, from the command line, Python and Salt."""

import random
from pathlib import Path

import pytest
import yaml

import maasflow as package
from maasflow.sls.context import Context
from maasflow.sls.functions import FUNCTIONS
from tests.harness import Lab

NICS = {"eno1": {"speed": "1G"}, "ens1f0": {"speed": "25G"}, "ens1f1": {"speed": "25G"}}
CEPH = {
    "product": "PowerEdge R750",
    "cpus": 64,
    "memory": "512GiB",
    "firmware": "1.10",
    "nics": NICS,
    "disks": {"sda": "480G", "sdb": "16T", "sdc": "16T"},
}
KVM = CEPH | {"cpus": 128, "memory": "1TiB", "disks": {"sda": "960G"}}
SITE = {
    "machines": {f"ceph{n:02}": {} for n in range(1, 13)}
    | {f"kvm{n}": {"status": "Deployed"} for n in range(1, 4)}
    | {"new1": {"status": "New"}},
    "hardware": {
        "ceph*": CEPH,
        "kvm*": KVM,
        "ceph01": {"memory": "511GiB", "disks": {"sdx": "16.001T", "sda": "480.1G", "sdc": "16T"}},
        "ceph03": {"nics": NICS | {"ens1f1": {"speed": "25G", "link": "down"}}},
        "ceph07": {"memory": "448GiB"},
        "ceph09": {"disks": {"sda": "480G", "sdb": "16T"}, "firmware": "1.9"},
        "kvm2": {"nics": NICS | {"ens1f1": {"speed": "25G", "link_speed": "10G"}}},
    },
}


@pytest.fixture
def audit(maasflow):
    Path("site.yaml").write_text(yaml.safe_dump(SITE, sort_keys=False))
    return lambda *more: maasflow("audit", "--simulate", "--scenario", "site.yaml", *more)


def audited(hardware, **options):
    lab = Lab(machines={name: {} for name in hardware}, hardware=hardware)
    return package.audit(**lab.connection, **options)


def test_the_odd_ones_are_named_with_no_pillar(audit):
    ended = audit()

    assert ended.code == 1
    assert ended.out.split("\n\n")[1:] == [
        "ceph03 has NICs 25G down, 25G up, 1G up; 11 others have 2 x 25G up, 1G up\n"
        "ceph07 has 448 GiB of memory; 11 others have 512 GiB\n"
        "ceph09 has firmware 1.9; 11 others have 1.10\n"
        "ceph09 has disks 16T ssd, 480G ssd; 11 others have 2 x 16T ssd, 480G ssd\n"
        "kvm2 has NICs 25G up at 10G, 25G up, 1G up; 2 others have 2 x 25G up, 1G up",
        "Not commissioned, so in no group: new1.",
        "4 of 16 machines differ.\n",
    ]


def test_json_has_every_machine_with_its_differences(audit):
    document = audit("--json").json

    assert document["machines"]["ceph07"]["differences"] == [
        {"what": "memory", "has": "448 GiB", "expected": "512 GiB"}
    ]
    assert (document["ok"], document["machines"]["ceph01"]["differences"]) == (False, [])
    assert document["groups"]["kvm"]["expect"]["cpus"] == 128


def test_a_selection_with_no_odd_one_exits_0(audit):
    assert audit("--machine", "kvm*", "--ignore", "kvm2").code == 0


def test_the_page_keeps_what_maas_says_as_text_and_is_replaced_after_an_error(maasflow):
    site = {"machines": {"a1": {}, "a2": {}, "a3": {}}, "hardware": {"a3": {"firmware": "<b>\x1b[2J"}}}
    Path("scenario.yaml").write_text(yaml.safe_dump(site))

    assert "\x1b" not in maasflow("audit", "--simulate", "--html", "audit.html").out
    assert "It has firmware &lt;b&gt;\\x1b[2J; 2 others" in Path("audit.html").read_text()
    assert maasflow("audit", "--simulate", "--html", "audit.html", "--machine", "b1").code == 2
    assert "The audit ended early" in Path("audit.html").read_text()


def test_the_printed_expect_passes_check_and_all_but_the_odd_ones(audit, maasflow):
    printed = audit("--print-expect")
    Path("roles.sls").write_text(printed.out)
    machines = {name: {"role": name.rstrip("0123456789")} for name in SITE["machines"] if name != "new1"}
    Path("machines.sls").write_text(yaml.safe_dump({"maas": {"region": {"machines": machines}}}))

    again = audit("--pillar", "roles.sls", "--pillar", "machines.sls", "--role", "ceph")

    assert (printed.code, maasflow("check", "--pillar", "roles.sls").code) == (0, 0)
    assert [line.split()[0] for line in again.out.splitlines() if ", expected" in line] == [
        *("ceph03", "ceph07", "ceph09", "ceph09")
    ]
    assert "3 of 12 machines differ." in again.out


@pytest.mark.parametrize("seed", range(12))
def test_any_hardware_meets_its_own_printed_expect(seed):
    draw = random.Random(seed)
    links = [{"speed": draw.choice([0, 100, 2500, 25000]), "link": draw.choice(["up", "down"])} for _ in range(4)]
    disks = [{"size": draw.randint(470, 500) * 10**9, "tags": draw.choice([[], ["ssd"]])} for _ in range(5)]
    server = {
        "product": draw.choice([None, "SYS-1029U [x] {{ y }}", "yes", "0123", "R7?0 *"]),
        "firmware": draw.choice([None, "2.10", "U46 v1.72 (01/13/2023)", "-[IVE164L-2.80]-"]),
        "memory": f"{draw.randint(200, 2**24)}MiB",
        "nics": {f"eth{n}": link for n, link in enumerate(links)},
        "disks": {f"sd{n}": disk for n, disk in enumerate(disks)},
    }
    Path("roles.sls").write_text(audited({"a1": server}).text)

    found = audited({"a1": server}, pillar=["roles.sls", {"maas": {"region": {"machines": {"a1": {"role": "a"}}}}}])

    assert found.odd == {}


@pytest.mark.parametrize("name", ["node{:02}".format, lambda n: f"{chr(97 + n)}-fox"], ids=["a series", "enlisted"])
def test_kinds_of_server_are_told_apart_whatever_their_names(name):
    kinds = [*[CEPH] * 5, CEPH | {"cpus": 32}, *[KVM] * 4, *[CEPH | {"product": "ProLiant DL380"}] * 3]

    found = audited({name(number): kind for number, kind in enumerate(kinds)})

    assert [len(group.machines) for group in found.groups.values()] == [6, 4, 3]
    assert list(found.odd) == [name(5)]


def test_another_product_in_a_series_and_an_enlisted_machine_are_compared_with_it():
    odd = {"ceph9": CEPH | {"product": "PowerEdge R740"}, "wise-gnu": CEPH | {"cpus": 32}}

    assert list(audited({f"ceph{n}": CEPH for n in range(3)} | odd).odd) == list(odd)


def test_a_tie_names_nobody_and_is_left_out_of_the_expect():
    found = audited({f"ceph{n}": CEPH | {"firmware": f"1.{n % 2}"} for n in range(4)})

    assert (found.ok, found.groups["ceph"].undecided) == (True, ("firmware",))
    assert "firmware" not in found.text


def test_salt_fails_with_each_difference_and_nothing_is_written():
    lab = Lab(**SITE)

    returned = FUNCTIONS["maas.audit"](Context({}, lab.connection))

    assert (returned["result"], returned["machines"]["ceph07"]["group"]) == (False, "ceph")
    assert "ceph07 has 448 GiB of memory" in returned["comment"]
    assert FUNCTIONS["maas.audit"](Context({}, lab.connection), machines="ceph1*")["ok"]
    assert lab.writes() == []


def test_a_tie_is_not_reported_as_no_difference(audit):
    ended = audit("--machine", "ceph02,ceph07")

    assert (ended.code, ended.out.splitlines()[-1]) == (
        0,
        "No machine of 2 is named, but those of ceph differ with no majority.",
    )
