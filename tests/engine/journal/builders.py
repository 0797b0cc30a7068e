"""Values to store in a journal, and short ways to store and read them."""

import sqlite3
from contextlib import closing

from maasflow.engine.journal import Journal
from maasflow.engine.journal.files import every_journal, state_folder
from maasflow.engine.journal.snapshot import snapshot
from maasflow.model.actions import WriteRecord
from maasflow.model.failure import Cause, Failure
from maasflow.model.history import Attempt, Budget, DeployImage, History, PendingWrite, SavedAttributes
from maasflow.model.recipe import Step
from maasflow.model.result import MachineResult, Outcome, Result, Span
from maasflow.model.status import Status

URL, OTHER_URL = "http://maas.example.com:5240/MAAS", "http://maas2.example.com:5240/MAAS"
CAUSE = Cause("mirror", "Mirror or proxy", "Check the mirror.")
FAILURE = Failure(1001.5, "Failed commissioning", CAUSE, "apt failed", "20-lldp", "E: nö \ud800", ("Failed",), 0)
TIMELINE = (Span(1000.0, None), Span(1002.0, "Failed commissioning", "recreate"))
SAVED = SavedAttributes("abc123", "kvm01", "east", "gold", "maas", "top of rack", ("gpu", "ssd"))
HISTORY = History(
    budget=Budget.TO_DEPLOYED,
    system_id="abc123",
    attempts=(Attempt("recreate", Budget.TO_READY),),
    remaining_steps=(Step.DELETE, Step.CREATE),
    next_step_statuses=frozenset({None, Status.FAILED_COMMISSIONING}),
    completed=(WriteRecord("commission"),),
    pending=PendingWrite(
        WriteRecord("delete"), "delete it", Step.DELETE, "abc123", Status.NEW, 7, "502", 2, 1, True, True
    ),
    start_error="no power",
    saved=SAVED,
    image=DeployImage("jammy", "hwe-22.04"),
    overridden_tests=("memtester",),
    failures=(FAILURE,),
    timeline=TIMELINE,
)
MACHINE = MachineResult(
    Outcome.FAILED, "New", "abc123", ["recreate"], "it failed", "Look.", ["memtester"], CAUSE, (FAILURE,), TIMELINE
)
RESULT = Result("Deployed", {"kvm01": MACHINE}, 12.5, 40, None, ("The breaker tripped.",), 1000.0)


def begin(*names, command="deploy", urls=(URL,), writes=True, now=1000.0, folder=None):
    hostnames = {name: name.lower() for name in names or ["kvm01"]}
    return Journal(folder, urls).begin(command, "Deployed", hostnames, now, writes)


def crash(history=HISTORY, name="kvm01", **run):
    with begin(name, **run) as writer:
        writer.record(name, history, MACHINE, 1005.0)


def resumed(*names, **run):
    with begin(*names, **run) as writer:
        return writer.resumed


def the_file():
    [path] = every_journal(state_folder(None))
    return path


def query(sql):
    with snapshot(the_file()) as now:
        return now.db.execute(sql).fetchall()


def alter(sql):
    with closing(sqlite3.connect(the_file(), isolation_level=None)) as db:
        return db.execute(sql).fetchall()
