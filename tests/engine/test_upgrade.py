"""`upgrade`, judged by the simulated servers and by the hooks' own log."""

from collections import Counter

import pytest

import maasflow
from maasflow.decide.rollout import RolloutState
from maasflow.model.spec import Rollout
from maasflow.report.losses import loss_listing
from maasflow.report.plan import plan_listing
from maasflow.report.summary import summary
from tests.harness import VERSIONS, Lab, definition, held, interrupt, outcomes

ZONES = ("a", "b", "c")
ANNOTATE = "set_workload_annotations"
AWAITS = "maasflow.awaits"
BROKEN_MIRROR = {"*": {"deploy": "mirror"}}


class Cluster(Lab):
    """Running jammy machines whose pillar says noble, with hooks that keep a log."""

    def __init__(self, size=3, **scenario):
        zone = {n: ZONES[n % 3] for n in range(1, size + 1)}
        machines = {f"kvm{n:02}": held(n, "Deployed", distro_series="jammy", zone=zone[n]) for n in zone}
        wanted = {f"kvm{n:02}": definition(n, distro_series="noble", zone=zone[n]) for n in zone}
        super().__init__(wanted, zones=list(ZONES), machines=machines | scenario.pop("machines", {}), **scenario)
        self.log, self.drained, self.failing, self.unavailable = [], set(), set(), [set()]
        self.sim.before_request = self._judge

    def _judge(self, request=None):
        if request and request.op == "release":
            assert request.hostname in self.drained
        down = {name for name in self.definitions if self.status(name) != "Deployed"}
        self.unavailable.append(down | self.drained)

    def _hook(self, name):
        def hook(call):
            self.log.append((name, call.hostname))
            self.clock.sleep(40)
            if {name, (name, call.hostname)} & self.failing:
                raise RuntimeError(f"{name} says no")
            {"drain": self.drained.add, "restore": self.drained.discard}.get(name, str)(call.hostname)
            self._judge()

        return hook

    def upgrade(self, **arguments):
        hooks = {name: self._hook(name) for name in ("gate", "drain", "verify", "restore")}
        return self.run(maasflow.upgrade, **hooks | arguments)

    def stop_in_drain(self, hostname, **arguments):
        def drain(call):
            self._hook("drain")(call)
            if call.hostname == hostname:
                raise KeyboardInterrupt

        with pytest.raises(maasflow.Interrupted) as stop:
            self.upgrade(drain=drain, **arguments)
        return stop.value.result

    def hooks_of(self, hostname):
        return [hook for hook, name in self.log if name == hostname]

    def series(self):
        return Counter(
            self.sim.machine(name).distro_series for name in self.definitions if self.status(name) == "Deployed"
        )


@pytest.mark.parametrize("version", VERSIONS)
def test_twelve_machines_move_to_noble_two_at_a_time_and_one_zone_at_a_time(version):
    cluster = Cluster(12, version=version)

    assert cluster.upgrade(max_unavailable=2, one_at_a_time="zone").ok

    assert (cluster.series(), cluster.drained) == ({"noble": 12}, set())
    assert max(map(len, cluster.unavailable)) == 2
    assert max(len({cluster.definitions[name]["zone"] for name in names}) for names in cluster.unavailable) == 1
    assert {tuple(cluster.hooks_of(name)) for name in cluster.definitions} == {("gate", "drain", "verify", "restore")}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_broken_mirror_costs_one_server_and_another_host_finishes_the_job(version, tmp_path):
    cluster = Cluster(4, version=version, hardware={"kvm02": {"deploy": ["mirror", "ok"]}})

    first = cluster.upgrade(attempts=0)
    assert (list(outcomes(first).values()), cluster.series()) == (
        ["reached", "failed", "skipped", "skipped"],
        {"noble": 1, "jammy": 2},
    )
    finished = cluster.writes("kvm01")

    assert cluster.upgrade(attempts=1, state_dir=tmp_path / "second").ok
    assert (cluster.series(), cluster.writes("kvm01"), cluster.drained) == ({"noble": 4}, finished, set())
    assert max(map(len, cluster.unavailable)) == 1
    sent, ran = len(cluster.writes()), len(cluster.log)

    assert cluster.upgrade(state_dir=tmp_path / "third").ok
    assert (len(cluster.writes()), len(cluster.log)) == (sent, ran)


def test_a_machine_that_is_not_verified_keeps_its_slot_and_is_verified_from_another_host(tmp_path):
    cluster = Cluster()
    cluster.failing = {"verify"}

    result = cluster.upgrade(hook_timeout="5m")

    machine = result.machines["kvm01"]
    assert list(outcomes(result).values()) == ["failed", "skipped", "skipped"]
    assert (machine.cause.key, machine.failures[-1].excerpt) == ("hook", "verify says no")
    assert cluster.hooks_of("kvm01").count("verify") > 2
    assert "restore" not in cluster.hooks_of("kvm01")
    assert "awaits its verify and restore hook" in cluster.run(maasflow.upgrade).machines["kvm01"].reason
    cluster.failing = set()

    assert cluster.upgrade(state_dir=tmp_path).ok
    assert (cluster.writes("kvm01").count("deploy"), cluster.drained) == (1, set())


def test_a_failed_drain_is_undone_and_nothing_new_starts():
    cluster = Cluster()
    cluster.failing = {"drain"}

    result = cluster.upgrade(max_unavailable=1)

    assert (list(outcomes(result).values()), cluster.writes()) == (["failed", "skipped", "skipped"], [ANNOTATE] * 2)
    assert (cluster.sim.machine("kvm01").annotations, result.machines["kvm01"].left_drained) == ({}, False)
    assert result.machines["kvm01"].reason.startswith("its drain hook failed")
    assert cluster.log == [("gate", "kvm01"), ("drain", "kvm01"), ("restore", "kvm01")]


def test_a_gate_is_tried_until_its_timeout_and_then_nothing_starts():
    cluster = Cluster()
    cluster.failing = {"gate"}

    result = cluster.upgrade(hook_timeout="10m")

    assert (list(outcomes(result).values()), cluster.writes()) == (["failed", "skipped", "skipped"], [])
    assert (set(cluster.log), 500 < result.seconds < 700) == ({("gate", "kvm01")}, True)


def test_a_failed_restore_keeps_the_slot():
    cluster = Cluster()
    cluster.failing = {"restore"}

    assert list(outcomes(cluster.upgrade()).values()) == ["failed", "skipped", "skipped"]


def test_a_machine_that_is_blocked_before_its_drain_holds_no_slot():
    cluster = Cluster()
    cluster.person("admin", "lock", "kvm01")

    assert (list(outcomes(cluster.upgrade()).values()), cluster.hooks_of("kvm01")) == (
        ["blocked", "reached", "reached"],
        [],
    )


def test_a_machine_that_is_locked_during_its_drain_is_restored():
    cluster = Cluster(1)

    result = cluster.upgrade(drain=lambda call: cluster.person("admin", "lock", call.hostname))

    assert (outcomes(result), cluster.hooks_of("kvm01")) == ({"kvm01": "blocked"}, ["gate", "restore"])


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_a_machine_whose_release_is_undone_is_restored_and_stays_outdated(version):
    cluster = Cluster(1, version=version, hardware={"kvm01": {"release": "bmc-dead"}})

    result = cluster.upgrade()

    assert (outcomes(result), cluster.drained) == ({"kvm01": "failed"}, set())
    assert (result.machines["kvm01"].cause.key, cluster.sim.machine("kvm01").annotations) == ("power", {})
    assert not cluster.upgrade().ok


def test_a_machine_that_somebody_else_has_taken_down_counts_against_the_limit():
    cluster = Cluster()
    cluster.person("admin", "mark_broken", "kvm03", comment="psu")

    assert list(outcomes(cluster.upgrade()).values()) == ["skipped", "skipped", "blocked"]
    assert list(outcomes(cluster.upgrade(max_unavailable=2)).values()) == ["reached", "reached", "blocked"]


def test_a_zone_that_stays_down_keeps_the_others_from_starting():
    cluster = Cluster(6, hardware={"kvm01": {"deploy": "mirror"}})

    result = cluster.upgrade(max_unavailable=2, one_at_a_time="zone", attempts=0)

    assert Counter(outcomes(result).values()) == {"failed": 1, "reached": 1, "skipped": 4}


@pytest.mark.parametrize("hook", ["gate", "drain", "verify", "restore"])
def test_a_hook_that_a_crash_cut_short_runs_again(hook):
    cluster = Cluster(2)

    def crash(call):
        raise KeyboardInterrupt

    with pytest.raises(maasflow.Interrupted):
        cluster.upgrade(**{hook: crash})

    assert cluster.upgrade().ok
    assert (cluster.hooks_of("kvm01"), cluster.writes("kvm01").count("release")) == (
        ["gate", "drain", "verify", "restore"],
        1,
    )


def test_a_machine_that_was_restored_just_before_a_crash_is_drained_for_its_next_upgrade(tmp_path):
    cluster = Cluster(1)

    def restore_and_crash(call):
        cluster.drained.discard(call.hostname)
        raise KeyboardInterrupt

    with pytest.raises(maasflow.Interrupted):
        cluster.upgrade(restore=restore_and_crash)
    cluster.definitions["kvm01"]["user_data"] = "new"

    assert cluster.upgrade(state_dir=tmp_path).ok
    assert (cluster.hooks_of("kvm01").count("drain"), cluster.writes("kvm01").count("release")) == (2, 2)


def test_changed_user_data_is_drift_and_an_unknown_one_is_not():
    lab = Lab({"kvm01": definition(1, user_data="one"), "kvm02": definition(2)})
    assert lab.deploy().ok
    assert (lab.writes("kvm01")[1:], lab.writes("kvm02")[1:]) == (
        ["allocate", "set_workload_annotations", "deploy"],
        ["allocate", "deploy"],
    )
    assert maasflow.plan(pillar=lab.pillar, **lab.connection).remarks == ()
    for machine in lab.definitions.values():
        machine["user_data"] = "two"

    assert [(r.target, r.kind) for r in maasflow.plan(pillar=lab.pillar, **lab.connection).remarks] == [
        ("kvm01", "drift")
    ]
    planned = maasflow.plan(pillar=lab.pillar, upgrade=True, **lab.connection)
    assert ([change.action for change in planned.changes], lab.run(maasflow.upgrade).ok) == (
        ["release", "allocate", "annotate", "deploy"],
        True,
    )
    assert [lab.writes(name).count("release") for name in lab.definitions] == [1, 0]
    assert lab.run(maasflow.upgrade, all=True).ok
    assert [lab.writes(name).count("release") for name in lab.definitions] == [2, 1]


def test_a_fingerprint_is_salted_and_one_of_another_version_is_unknown():
    lab = Lab({f"kvm0{n}": definition(n, user_data="one") for n in (1, 2)})
    lab.deploy()
    prints = {lab.sim.machine(name).annotations["maasflow.user-data"].split(":")[2] for name in lab.definitions}
    lab.person("admin", "set_workload_annotations", "kvm01", **{"maasflow.user-data": "v2:a:b"})

    assert (len(prints), maasflow.plan(pillar=lab.pillar, upgrade=True, **lab.connection).changes) == (2, ())


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"hwe_kernel": "hwe-22.04"}, "no kernel hwe-22.04 for noble on amd64. It has ga-24.04, hwe-24.04."),
        ({"hwe_kernel": "hwe-24.04-edge", "distro_series": "ubuntu/noble"}, "no kernel hwe-24.04-edge for noble"),
        ({"hwe_kernel": "ga-24.04", "min_hwe_kernel": "hwe-24.04"}, "older than min_hwe_kernel hwe-24.04"),
        ({"min_hwe_kernel": "ga-26.04"}, "no noble kernel for amd64 that meets min_hwe_kernel ga-26.04"),
    ],
)
def test_no_server_goes_down_for_a_kernel_that_maas_would_refuse(keys, words):
    lab = Cluster(1)
    lab.definitions["kvm01"] |= keys

    machine = lab.upgrade().machines["kvm01"]

    assert (machine.cause.key, lab.writes(), lab.drained) == ("missing-image", [], set())
    assert words in machine.reason


def test_the_plan_says_what_is_outdated():
    lab = Cluster(1)
    lab.definitions["kvm01"] |= {"hwe_kernel": "hwe-24.04"}

    plan = maasflow.plan(pillar=lab.pillar, upgrade=True, **lab.connection)

    assert plan.changes[0].summary == "release; outdated: image, kernel"


@pytest.mark.parametrize("keys", [{"hwe_kernel": "hwe-24.04"}, {}])
def test_a_kernel_that_meets_the_least_one_is_deployed(keys):
    lab = Cluster(1)
    lab.definitions["kvm01"] |= {"min_hwe_kernel": "hwe-24.04", **keys}

    assert (lab.upgrade().ok, lab.sim.machine("kvm01").hwe_kernel) == (True, "hwe-24.04")


@pytest.mark.parametrize("change", [{"hwe_kernel": "hwe-22.04"}, {"disk_layout": {"type": "lvm"}}])
def test_another_kernel_or_layout_is_outdated_once(change):
    lab, shown = Lab(), []
    lab.deploy()
    lab.definitions["kvm01"] |= change

    for _ in range(2):
        assert lab.run(maasflow.upgrade, confirm=lambda losses: shown.append(losses) or True).ok

    assert (lab.writes().count("release"), len(shown)) == (1, 1)


def test_a_no_changes_nothing_and_runs_no_hook():
    cluster = Cluster()

    with pytest.raises(maasflow.BadInput, match="Not confirmed"):
        cluster.upgrade(confirm=lambda losses: False)

    assert (cluster.writes(), cluster.log) == ([], [])


def test_a_spare_is_left_alone():
    lab = Lab({"kvm01": definition(1, goal="ready")})

    assert (outcomes(lab.run(maasflow.upgrade)), lab.writes()) == ({"kvm01": "ignored"}, [])


def words(lines):
    return [line.text for line in lines]


def test_another_host_finds_a_drained_machine_and_takes_it_first(tmp_path):
    cluster = Cluster()
    stopped = cluster.stop_in_drain("kvm03", machines="kvm03")
    assert "Left drained, or partly so: kvm03" in words(summary(stopped))
    planned = maasflow.plan(pillar=cluster.pillar, upgrade=True, **cluster.connection)
    assert "kvm03: left drained, and awaits its drain and restore hook" in words(plan_listing(planned))

    assert cluster.upgrade(state_dir=tmp_path, gate=lambda call: not cluster.drained).ok

    assert (max(map(len, cluster.unavailable)), cluster.drained) == (1, set())


@pytest.mark.parametrize(("series", "outcome"), [("jammy", "reached"), ("nonesuch", "failed")])
def test_another_host_restores_a_drained_machine_that_it_does_not_release(series, outcome, tmp_path):
    cluster = Cluster(1)
    cluster.stop_in_drain("kvm01")
    cluster.definitions["kvm01"]["distro_series"] = series

    result = cluster.upgrade(state_dir=tmp_path, confirm=lambda losses: False)

    assert (outcomes(result), cluster.drained) == ({"kvm01": outcome}, set())
    assert (cluster.sim.machine("kvm01").annotations, cluster.writes()) == ({}, [ANNOTATE] * 2)


@pytest.mark.parametrize("hook", ["drain", "restore"])
def test_a_drained_machine_is_not_released_by_a_run_that_lacks_a_hook_it_awaits(hook, tmp_path):
    cluster = Cluster(1)
    cluster.stop_in_drain("kvm01")

    result = cluster.upgrade(state_dir=tmp_path, **{hook: None})

    assert (outcomes(result), set(cluster.writes())) == ({"kvm01": "failed"}, {ANNOTATE})
    assert result.machines["kvm01"].left_drained == bool(cluster.drained) == (hook == "restore")
    assert f"awaits its {hook} hook" in result.machines["kvm01"].reason


def test_running_machines_that_were_never_verified_still_go_one_at_a_time_through_the_gate():
    cluster = Cluster(4)
    for name in ("kvm02", "kvm03", "kvm04"):
        cluster.person("admin", ANNOTATE, name, **{"maasflow.awaits": "verify"})

    assert cluster.upgrade().ok

    assert [name for hook, name in cluster.log if hook == "gate"] == ["kvm02", "kvm03", "kvm04", "kvm01"]
    assert max(map(len, cluster.unavailable)) == 1


def test_a_machine_that_was_drained_and_restored_waits_its_turn_after_a_crash():
    cluster = Cluster(2)
    drain = cluster._hook("drain")

    def first(call):
        drain(call)
        if call.hostname == "kvm02":
            raise KeyboardInterrupt
        cluster.person("admin", "lock", "kvm01")

    def restore(call):
        cluster._hook("restore")(call)
        cluster.person("admin", "unlock", "kvm01")

    with pytest.raises(maasflow.Interrupted):
        cluster.upgrade(drain=first, restore=restore)

    assert cluster.upgrade().ok
    assert max(map(len, cluster.unavailable)) == 1


@pytest.mark.parametrize("series", ["jammy", "noble"])
def test_a_finished_machine_that_goes_down_during_the_upgrade_takes_a_slot(series):
    cluster = Cluster(3)
    cluster.definitions["kvm01"]["distro_series"] = series

    def verify(call):
        if call.hostname == "kvm02":
            cluster.person("admin", "mark_broken", "kvm01")
        cluster._hook("verify")(call)

    result = cluster.upgrade(verify=verify)

    assert outcomes(result) == {"kvm01": "reached", "kvm02": "reached", "kvm03": "skipped"}
    assert (cluster.status("kvm01"), cluster.writes("kvm03")) == ("Broken", [])


def test_a_machine_that_somebody_put_in_service_after_a_crash_needs_a_slot_again():
    cluster = Cluster(2, machines={"kvm01": held(1, "New")})
    cluster.once(lambda request: request.op == "allocate", interrupt)
    with pytest.raises(maasflow.Interrupted):
        cluster.upgrade()
    cluster.person("admin", "deploy", "kvm01", distro_series="jammy")
    cluster.person("admin", "mark_broken", "kvm02")
    cluster.clock.sleep(3600)

    result = cluster.upgrade()

    assert outcomes(result) == {"kvm01": "skipped", "kvm02": "blocked"}
    assert cluster.series() == {"jammy": 1}


def test_the_losses_say_why_and_the_summary_counts_what_was_upgraded():
    cluster, shown = Cluster(), []
    cluster.definitions["kvm02"]["disk_layout"] = {"type": "lvm"}
    cluster.definitions["kvm03"]["distro_series"] = "jammy"

    result = cluster.upgrade(confirm=lambda losses: shown.extend(words(loss_listing(losses))) or True)

    assert {"kvm01: to deploy noble, not jammy", "kvm02: to deploy noble, not jammy; to change its storage"} < {*shown}
    assert summary(result)[-1].text.endswith("(2 upgraded, 1 already current).")
    cluster.definitions["kvm03"]["description"] = "new"
    planned = maasflow.plan(pillar=cluster.pillar, upgrade=True, **cluster.connection)
    assert "Drift, which upgrade leaves as it is:" in words(plan_listing(planned))


def test_a_hooks_long_last_line_does_not_become_a_long_reason():
    def drain(call):
        raise RuntimeError("x" * 9000)

    assert len(Cluster(1).upgrade(drain=drain).machines["kvm01"].reason) < 300


def test_a_plan_ends_when_only_a_zone_that_stays_down_holds_the_rest_back():
    cluster = Cluster()
    cluster.person("admin", "mark_broken", "kvm01", comment="psu")

    limits = {"max_unavailable": 2, "one_at_a_time": "zone"}
    planned = maasflow.plan(pillar=cluster.pillar, upgrade=True, **limits, **cluster.connection)

    assert [remark.kind for remark in planned.remarks] == ["blocked", "skipped", "skipped"]


def test_machines_that_a_zone_has_stopped_are_not_decided_again_and_again():
    state = RolloutState(Rollout(max_in_flight=2, one_zone=True), 2, down={"a1"}, zones={"a1": "a", "b1": "b"})
    state.queue["b1"] = None
    assert state.take_due() == ["b1"]
    state.queue["b1"], state.outcomes["b1"] = None, maasflow.Outcome.SKIPPED

    assert state.take_due() == []


@pytest.mark.parametrize("recover", [maasflow.deploy, maasflow.upgrade], ids=["deploy", "upgrade without hooks"])
@pytest.mark.parametrize("steps", [["mark_broken", "mark_fixed"], ["release"]])
def test_a_drained_machine_that_is_recovered_without_hooks_still_awaits_its_restore(recover, steps):
    cluster = Cluster(2, hardware={"kvm01": {"deploy": ["mirror", "ok"]}})
    cluster.region["recovery"] = {"recipes": {"redeploy": {"steps": steps}}}
    assert cluster.upgrade(attempts=0).machines["kvm01"].left_drained

    assert cluster.run(recover, machines="kvm01").machines["kvm01"].left_drained

    assert (cluster.status("kvm01"), cluster.sim.machine("kvm01").annotations.get(AWAITS)) == ("Deployed", "restore")
    assert any("still awaits its restore hook" in getattr(event, "text", "") for event in cluster.events)
    assert cluster.upgrade().ok
    assert (cluster.hooks_of("kvm01"), cluster.drained) == (["gate", "drain", "verify", "restore"], set())
    assert max(map(len, cluster.unavailable)) == 1


def test_the_restore_is_still_due_after_a_crash_in_the_second_recovery():
    cluster = Cluster(1, hardware={"kvm01": {"deploy": ["mirror", "mirror", "ok"]}})
    cluster.upgrade(attempts=0)
    cluster.once(lambda _: cluster.writes().count("mark_fixed") == 2, interrupt)
    with pytest.raises(maasflow.Interrupted) as stop:
        cluster.deploy()

    assert (stop.value.result.machines["kvm01"].left_drained, cluster.deploy().ok) == (True, True)
    assert cluster.sim.machine("kvm01").annotations.get(AWAITS) == "restore"


def test_a_machine_that_deploy_recovered_and_a_person_restored_is_drained_for_its_next_upgrade():
    cluster = Cluster(1, hardware={"kvm01": {"deploy": ["mirror", "ok"]}})
    cluster.upgrade(attempts=0)
    assert cluster.deploy().ok
    cluster.drained.clear()
    cluster.definitions["kvm01"]["user_data"] = "new"

    assert (cluster.upgrade().ok, cluster.hooks_of("kvm01").count("drain")) == (True, 2)


def test_a_reimage_of_a_drained_machine_leaves_its_restore_due():
    cluster = Cluster(1)
    cluster.stop_in_drain("kvm01")

    assert cluster.deploy(machines="kvm01", reimage=True).ok
    assert cluster.sim.machine("kvm01").annotations.get(AWAITS) == "restore"


def gate_during_which(cluster, happens):
    """A gate that passes, and whose first try lasts long enough for the run to see what happens in it."""
    due = [happens]

    def gate(call):
        cluster._hook("gate")(call)
        if due:
            due.pop()()
        cluster.clock.sleep(60)

    return gate


@pytest.mark.parametrize(("limits", "most"), [({}, 2), ({"one_at_a_time": "zone"}, 1)])
def test_a_machine_that_goes_down_during_the_gate_of_another_counts_against_the_limits(limits, most):
    cluster = Cluster()
    gate = gate_during_which(cluster, lambda: cluster.person("admin", "mark_broken", "kvm03", comment="psu"))

    cluster.upgrade(gate=gate, max_unavailable=2, **limits)

    assert (max(map(len, cluster.unavailable)), cluster.series()["noble"]) == (most, 0 if limits else 2)


def test_a_machine_that_had_to_wait_after_its_gate_goes_through_it_again():
    cluster = Cluster(2)
    cluster.drained.add("kvm02")  # by its owner, who then releases it
    gate = gate_during_which(cluster, lambda: cluster.person("admin", "release", "kvm02"))

    assert cluster.upgrade(gate=gate).ok

    assert cluster.log[:5] == [
        ("gate", "kvm01"),
        ("verify", "kvm02"),
        ("restore", "kvm02"),
        ("gate", "kvm01"),
        ("drain", "kvm01"),
    ]


def test_a_release_that_a_crash_cut_short_waits_for_a_slot():
    cluster = Cluster(2)
    cluster.sim.before_request = None
    cluster.once(lambda request: request.op == "release", interrupt)
    with pytest.raises(maasflow.Interrupted):
        cluster.run(maasflow.upgrade)
    cluster.person("admin", "mark_broken", "kvm02", comment="psu")

    result = cluster.run(maasflow.upgrade)

    assert (outcomes(result), cluster.series()) == ({"kvm01": "skipped", "kvm02": "blocked"}, {"jammy": 1})


async def coroutine(call):
    pass


def generator(call):
    yield


async def async_generator(call):
    yield


@pytest.mark.parametrize("drain", [coroutine, generator, async_generator, lambda call: coroutine(call)])
def test_a_drain_function_whose_body_never_ran_has_not_passed(drain):
    cluster = Cluster(1)
    cluster.sim.before_request = None

    result = cluster.upgrade(drain=drain)

    assert (outcomes(result), cluster.series()) == ({"kvm01": "failed"}, {"jammy": 1})
    assert "so it did not run" in result.machines["kvm01"].reason
