"""Today's code finishes the runs that the released version left in its journal when it was killed.

Each file in format-1/ is a dump of such a journal. Its `-- sent:` lines are the writes that MAAS had received.
"""

import json
import sqlite3
from contextlib import closing
from dataclasses import fields, replace
from pathlib import Path

import pytest

import maasflow
from maasflow import api
from maasflow.engine.journal.codec import STORED_KEYS
from maasflow.engine.journal.files import own_path, state_folder
from maasflow.model.actions import Step, WriteRecord
from maasflow.model.history import Attempt, Budget, History, PendingWrite
from maasflow.model.status import Status
from tests.engine.journal.builders import HISTORY, MACHINE, URL, crash, resumed
from tests.harness import Lab, held

DUMPS = Path(__file__).with_name("format-1")
UNCOMMISSIONED = held(1, "Failed commissioning", zone="east", pool="gold", tags=["gpu"])
RECREATES = ["recreate-delete-unanswered", "recreate-create-unsent", "recreate-commissioning"]


#: What every-field.sql holds.
EVERY_FIELD = replace(
    HISTORY,
    hostnames=frozenset({"kvm01", "otter"}),
    attempts=(Attempt("recreate", Budget.TO_READY), Attempt("redeploy", Budget.TO_DEPLOYED)),
    completed=(WriteRecord("tag", "gpu"), WriteRecord("deploy", "jammy")),
    pending=PendingWrite(
        WriteRecord("release", options=frozenset({"erase"})),
        "release and erase its disks",
        Step.RELEASE,
        "abc123",
        Status.DEPLOYED,
        newest_event=41,
        error="502",
        tries=2,
        transient_errors=1,
        answered=True,
        refused=True,
    ),
    created=True,
    deleted=True,
    released_or_deployed=True,
    erasing_since=41,
)
#: The fields that the released version did not store.
NOT_STORED = {"timers", "confirmed_writes", "ending"}


def restore(name, url):
    """Put the dump where the journal of `url` belongs, and return its text."""
    dump = (DUMPS / f"{name}.sql").read_text()
    with closing(sqlite3.connect(own_path(state_folder(None), url))) as db:
        db.executescript(dump)
    return dump


def killed(name, machine, **hardware):
    """The journal and the simulator as the killed run left them."""
    lab = Lab(machines={"kvm01": machine}, hardware={"kvm01": hardware})
    for line in restore(name, lab.connection["url"]).splitlines():
        if line.startswith("-- sent: "):
            seconds, method, path, op, form = json.loads(line.removeprefix("-- sent: "))
            lab.clock.sleep(lab.began + seconds - lab.clock.now())
            status, body = lab.sim.call("admin", method, path, op, **form)
            assert status < 300, body
    return lab


def refuse(_losses):
    return False


@pytest.fixture(params=[5, 3000], ids=["at once", "after MAAS has finished"])
def pause(request):
    """The seconds between the kill and the next run."""
    return request.param


def test_a_history_with_every_field_set_and_an_erasure_pending_opens_whole():
    restore("every-field", URL)

    assert resumed(command="deploy --reimage --erase") == {"kvm01": EVERY_FIELD}
    assert api.report().machines == {"kvm01": MACHINE}


def test_no_field_of_that_history_is_lost_when_it_is_stored_again():
    crash(EVERY_FIELD)

    assert resumed() == {"kvm01": EVERY_FIELD}


@pytest.mark.parametrize("kind", STORED_KEYS)
def test_every_field_has_a_stored_key_but_those_that_start_again(kind):
    assert {each.name for each in fields(kind)} - STORED_KEYS[kind].keys() == (NOT_STORED if kind is History else set())


@pytest.mark.parametrize("dump", RECREATES)
def test_a_recreate_is_finished_with_what_the_deleted_machine_had(dump, pause):
    lab = killed(dump, UNCOMMISSIONED)
    lab.clock.sleep(pause)

    result = lab.deploy().machines["kvm01"]

    machine = lab.sim.machine("kvm01")
    assert (result.outcome, result.recoveries) == ("reached", ["recreate"])
    assert [lab.writes().count(write) for write in ("delete", "create", "deploy")] == [1, 1, 1]
    assert (machine.zone, machine.pool, "gpu" in machine.tags) == ("east", "gold", True)


@pytest.mark.parametrize("dump", RECREATES)
def test_a_recreate_that_was_begun_counts_as_one_of_the_two_attempts(dump):
    lab = killed(dump, UNCOMMISSIONED, commission=["fail"])

    result = lab.deploy(attempts=2).machines["kvm01"]

    assert (result.outcome, result.recoveries) == ("failed", ["recreate", "recreate"])
    assert (lab.writes().count("delete"), lab.writes().count("create")) == (2, 2)


@pytest.mark.parametrize(("deploy", "outcome"), [("ok", "reached"), ("fail", "failed")])
def test_a_redeploy_is_finished_and_counts_as_the_only_attempt(deploy, outcome, pause):
    lab = killed("redeploy-mark-fixed-unsent", held(1, "Failed deployment"), deploy=[deploy])
    lab.clock.sleep(pause)

    result = lab.deploy(attempts=1).machines["kvm01"]

    assert (result.outcome, result.recoveries) == (outcome, ["redeploy"])
    assert lab.writes() == ["mark_broken", "mark_fixed", "allocate", "deploy"]


@pytest.mark.parametrize(
    ("dump", "erase"),
    [("release-unanswered", False), ("erasure-unsent", True), ("erasure-unanswered", True), ("erasure-running", True)],
)
def test_a_release_is_sent_exactly_once(dump, erase, pause):
    lab = killed(dump, held(1, "Deployed"))
    lab.clock.sleep(pause)

    result = lab.run(maasflow.release, machines="kvm01", erase=erase)

    assert (result.ok, lab.status("kvm01"), lab.writes()) == (True, "Ready", ["release"])
    assert lab.sim.box("kvm01").erasures == int(erase)


@pytest.mark.parametrize(("dump", "erase"), [("reimage-release-unanswered", False), ("reimage-deploying", True)])
def test_a_reimage_is_finished_without_a_second_release(dump, erase, pause):
    lab = killed(dump, held(1, "Deployed"))
    lab.clock.sleep(pause)

    result = lab.deploy(machines="kvm01", reimage=True, erase=erase, confirm=refuse)

    assert (result.ok, lab.writes()) == (True, ["release", "allocate", "deploy"])
    assert (lab.sim.machine("kvm01").distro_series, lab.sim.box("kvm01").erasures) == ("jammy", int(erase))
