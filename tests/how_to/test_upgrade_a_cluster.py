"""The example hooks, against the programs in fakes/, whose state is files in the current folder."""

from pathlib import Path
from shutil import which

import pytest
import yaml

from tests.harness import held_rack, rack
from tests.manual import examples

PAGE = "docs/how-to/upgrade-a-cluster.rst"
[UPGRADE] = examples(PAGE, "console")

pytestmark = pytest.mark.skipif(not which("jq"), reason="the hooks for Ceph need jq")


@pytest.fixture(autouse=True)
def _hooks(reader, monkeypatch):
    reader.save(*examples(PAGE, "bash"))
    monkeypatch.setenv("MAASFLOW_HOSTNAME", "kvm01")
    monkeypatch.setenv("MAASFLOW_IP", "192.0.2.3")


@pytest.fixture
def maas(serve):
    region = {"roles": {"worker": {}}, "machines": rack(2, role="worker", distro_series="noble")}
    Path("pillar").write_text(yaml.safe_dump({"maas": {"region": region}}))
    return serve(machines={name: one | {"distro_series": "jammy"} for name, one in held_rack(2, "Deployed").items()})


def marks():
    return sorted(path.name for path in Path().glob("kvm0*"))


@pytest.mark.parametrize(("script", "drained"), [("kubernetes.sh", "cordoned"), ("ceph.sh", "empty")])
def test_each_machine_is_released_only_while_it_alone_is_drained(reader, maas, script, drained):
    at_release = []
    maas.before_request = lambda request: request.op == "release" and at_release.append(marks())

    reader.follow(UPGRADE.replace("kubernetes.sh", script))

    assert [[mark for mark in each if drained in mark] for each in at_release] == [
        [f"kvm01.{drained}"],
        [f"kvm02.{drained}"],
    ]
    assert [maas.machine(name).distro_series for name in ("kvm01", "kvm02")] == ["noble", "noble"]
    assert (marks(), reader.asked) == ([], ["upgrade"])


@pytest.mark.parametrize(("script", "obstacle"), [("kubernetes.sh", "kvm01.budget"), ("ceph.sh", "cluster-full")])
def test_a_drain_that_fails_is_undone_and_nothing_is_released(reader, maas, script, obstacle):
    Path(obstacle).touch()

    with pytest.raises(AssertionError, match="drain hook"):
        reader.follow(UPGRADE.replace("kubernetes.sh", script))

    assert {write.op for write in maas.writes} <= {"set_workload_annotations"}
    assert set(marks()) <= {obstacle}


@pytest.mark.parametrize("script", ["kubernetes.sh", "ceph.sh"])
def test_each_hook_is_safe_to_repeat(reader, script):
    for hook in ("gate", "drain", "verify", "restore"):
        first, after_first = reader.type(f"bash {script} {hook}"), marks()
        second = reader.type(f"bash {script} {hook}")

        assert (first.code, second.code, marks()) == (0, 0, after_first), first.said + second.said


@pytest.mark.parametrize(
    ("command", "state"),
    [
        *((f"{s}.sh {hook}", "api-down") for s in ("kubernetes", "ceph") for hook in ("gate", "drain", "restore")),
        ("kubernetes.sh gate", "kvm02.not-ready"),
        ("kubernetes.sh verify", "ssh-down"),
        ("kubernetes.sh verify", "kvm01.old-system"),
        ("kubernetes.sh verify", "kvm01.not-ready"),
        ("kubernetes.sh drian", ""),
        ("ceph.sh gate", "warning"),
        ("ceph.sh gate", "backfill"),
        ("ceph.sh drain", "queries-fail"),
        ("ceph.sh drain", "stale-cache cluster-full"),
        ("ceph.sh verify", "ssh-down"),
        ("ceph.sh restore", "kvm01.empty cluster-full"),
        ("ceph.sh drian", ""),
    ],
)
def test_a_hook_fails_when_it_should(reader, command, state):
    for name in state.split():
        Path(name).touch()

    ended = reader.type(f"bash {command}")

    assert (ended.code != 0, "not faked" in ended.said) == (True, False)
