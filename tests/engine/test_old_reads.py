"""A pause, a slow journal or a slow reply must not let a write rest on an old read."""

import time

import pytest

from maasflow.engine.clock import RealClock
from maasflow.engine.journal import JournalWriter
from tests.engine.test_release import reimage, release
from tests.engine.test_release_races import interrupted
from tests.harness import Lab, definition, held, held_rack, outcomes

BOB = {"bob": {"admin": True}}


def pausing(lab, when, meanwhile):
    """An adapter that does `meanwhile` once, while the reply to a request for which `when` holds is on its way."""
    adapter, waiting = lab.sim.adapter(), [True]
    send = adapter.send

    def send_and_pause(request, **options):
        place = len(lab.sim.log)
        reply = send(request, **options)
        if waiting and when(lab.sim.log[place]):
            waiting.clear()
            meanwhile()
        return reply

    adapter.send = send_and_pause
    return adapter


def take_over(lab, user, first):
    lab.person("admin", first, "kvm01")
    lab.clock.sleep(500)
    lab.person(user, "deploy", "kvm01")
    lab.clock.sleep(700)
    assert lab.status("kvm01") == "Deployed"
    return len(lab.sim.writes)


def test_a_machine_that_is_deployed_during_a_pause_is_not_deleted():
    lab, theirs = Lab(machines=held_rack(1, "Failed commissioning"), users=BOB), []

    def last_read(request):
        return request.path == "machines/" and "power_parameters" in [each.op for each in lab.sim.log]

    result = lab.deploy(adapter=pausing(lab, last_read, lambda: theirs.append(take_over(lab, "bob", "commission"))))

    assert ([len(lab.sim.writes)], outcomes(result)) == (theirs, {"kvm01": "blocked"})


@pytest.mark.parametrize("user", ["bob", "admin"])
def test_a_machine_that_is_deployed_while_the_journal_is_busy_is_not_erased(user, monkeypatch):
    lab, theirs, record = Lab(machines=held_rack(1, "Deployed"), users=BOB), [], JournalWriter.record

    def slow_record(*arguments):
        if not theirs:
            theirs.append(take_over(lab, user, "release"))
        record(*arguments)

    monkeypatch.setattr(JournalWriter, "record", slow_record)

    result = release(lab, erase=True)

    assert ([len(lab.sim.writes)], outcomes(result)) == (theirs, {"kvm01": "blocked"})


def test_old_events_are_read_again_though_the_record_looks_the_same():
    lab, confirmed = Lab(machines=held_rack(1, "Deployed")), []
    lab.once(lambda request: confirmed and "agent_name" in request.params, lambda: take_over(lab, "admin", "release"))

    result = release(lab, erase=True, confirm=lambda losses: confirmed.append(losses) or True)

    assert (lab.sim.box("kvm01").erasures, outcomes(result)) == (0, {"kvm01": "blocked"})


def test_a_write_that_was_held_back_spends_no_attempt(monkeypatch):
    lab, pauses, record = Lab(machines=held_rack(1, "Failed commissioning")), [30], JournalWriter.record
    monkeypatch.setattr(
        JournalWriter, "record", lambda *a: (lab.clock.sleep(pauses.pop() if pauses else 0), record(*a))
    )

    machine = lab.deploy(attempts=1).machines["kvm01"]

    assert (machine.outcome, machine.recoveries, lab.writes().count("delete")) == ("reached", ["recreate"], 1)


def test_a_maas_that_is_too_slow_to_give_fresh_facts_gets_no_destructive_write():
    lab = Lab(machines=held_rack(1, "Ready"))
    lab.once(lambda request: request.op == "allocate", lambda: lab.sim.set_api(latency=70))

    machine = lab.deploy().machines["kvm01"]

    assert (machine.outcome, lab.writes()) == ("timed_out", ["allocate"])
    assert "too long to act on safely" in machine.reason


def test_a_machine_is_taken_out_of_broken_however_slow_maas_has_become():
    lab = Lab(machines=held_rack(1, "Failed deployment"), version="3.7")
    lab.once(lambda request: request.op == "mark_broken", lambda: lab.sim.set_api(latency=70))

    lab.deploy()

    assert lab.writes()[:2] == ["mark_broken", "mark_fixed"]


def test_an_erasure_that_the_site_turns_on_after_the_list_blocks_the_release():
    lab = Lab(machines=held_rack(1, "Deployed"))

    def confirm(losses):
        lab.sim.call("admin", "POST", "maas/", "set_config", name="enable_disk_erasing_on_release", value="true")
        return True

    assert (outcomes(reimage(lab, confirm=confirm)), lab.writes("kvm01")) == ({"kvm01": "blocked"}, [])


def test_a_rename_ends_a_list_of_storage_writes():
    layout = {"type": "lvm", "disk": {"sdb": {"fs_type": "xfs", "mount": "/srv"}}}
    hardware = {"*": {"disks": {"sda": "500G", "sdb": "500G"}}}
    lab = Lab({"kvm01": definition(1, disk_layout=layout)}, machines=held_rack(1, "Ready"), hardware=hardware)
    path = f"machines/{lab.sim.machine('kvm01').system_id}/"

    def rename():
        lab.sim.call("admin", "PUT", path, hostname="theirs")

    result = lab.deploy(adapter=pausing(lab, lambda request: request.op == "set_storage_layout", rename))

    assert (lab.writes()[-2:], outcomes(result)) == (["set_storage_layout", "update"], {"kvm01": "blocked"})


@pytest.mark.parametrize(
    ("write", "status", "afterwards"),
    [
        ("deploy", "Ready", "Deployed"),
        ("delete", "Failed commissioning", "Commissioning"),
        ("mark_broken", "Failed deployment", "Ready"),
    ],
)
def test_a_pause_past_the_timeout_leaves_nothing_half_done(write, status, afterwards):
    lab = Lab(machines={"kvm01": held(1, status)})
    adapter = pausing(lab, lambda request: request.action == write, lambda: lab.clock.sleep(5000))

    result = lab.deploy(timeout=1000, adapter=adapter)

    assert (lab.status("kvm01"), result.ok) == (afterwards, afterwards == "Deployed")


@pytest.mark.parametrize(
    ("write", "status"), [("delete", "Failed commissioning"), ("mark_broken", "Failed deployment")]
)
def test_a_machine_is_restored_after_an_outage_that_outlasts_its_timeout(write, status):
    lab = Lab(machines={"kvm01": held(1, status)})
    outage = [{"start": 0, "end": 5000, "fault": "reset"}]

    lab.deploy(timeout=600, adapter=pausing(lab, lambda r: r.action == write, lambda: lab.sim.set_api(outages=outage)))

    assert lab.status("kvm01") in ("Commissioning", "Ready")


def test_a_create_that_is_never_answered_does_not_keep_the_run_for_ever():
    lost = {"op": "create", "fault": "reset", "nth": list(range(1, 500))}
    lab = Lab(machines=held_rack(1, "Failed commissioning"), api={"script": [lost]})

    assert outcomes(lab.deploy(timeout=600)) == {"kvm01": "timed_out"}


def test_the_real_clock_counts_a_suspend_and_never_goes_back(monkeypatch):
    wall = [1000.0]
    monkeypatch.setattr(time, "time", lambda: wall[0])
    monkeypatch.setattr(time, "monotonic", lambda: 7.0)
    clock = RealClock()

    wall[0] += 28800
    assert (clock.now(), clock.suspended) == (29800, 28800)
    wall[0] -= 3600
    assert clock.now() == 29800


def test_a_suspend_does_not_use_up_a_timeout_or_expire_the_run(monkeypatch):
    lab, slept = Lab(2, {"timeout": {}}, machines=held_rack(2, "Deployed")), [0.0]
    for module in ("runner", "reconcile"):
        monkeypatch.setattr(f"maasflow.engine.{module}.suspended", lambda clock: slept[0])

    def suspend():
        slept[0] = 28800
        lab.clock._now += 28800  # no other thread runs meanwhile

    adapter = pausing(lab, lambda request: request.op == "release", suspend)
    interrupted(lab, reimage, lambda _: lab.writes("kvm02"), machines="kvm*", max_in_flight=1, adapter=adapter)

    assert (reimage(lab, machines="kvm*", max_in_flight=1).ok, lab.writes().count("release")) == (True, 2)
