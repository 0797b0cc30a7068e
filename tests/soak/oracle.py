"""Watches a history's requests, keeps its own counts, and notes each broken promise."""

import re
import threading
from collections import Counter, defaultdict

from tests.soak import promises

ALWAYS_A_RECIPE = ("delete", "mark_broken", "release", "override_failed_testing", "abort")
NEEDS_AN_ADMIN = ("create", "delete", "mark_broken", "mark_fixed", "override_failed_testing", "fio")
IN_DOUBT = ("lost", "truncated", "stall", "reset", "500", "502", "504")
RENAMED = re.compile("is called|renamed")
PAST_READY = ("Ready", "Allocated", "Deploying", "Failed deployment", "Broken", "Releasing failed")


def _attributes(machine):
    return machine.zone, machine.pool, machine.domain, machine.description, sorted(machine.tags)


class Oracle:
    """A job is one command, through all its crashes, until it ends by itself. Counts are kept by job."""

    def __init__(self, sim, pillar, us):
        self.site, self.pillar, self.us = sim.site, pillar, us
        self.breaches = []
        self.touched = set()  # machines that somebody else has changed
        self.command, self.selected = None, ()
        self.left_halfway = set()  # the goals of commands that crashed, and were not given again as they were
        self.latest = "kvm1"  # the machine that we last wrote to
        self._thread = threading.local()  # requests overlap while one waits for a BMC
        self._unsure = set()
        self.reset_counts()
        sim.before_request = self._see

    def reset_counts(self):
        """Start a new job, with a fresh budget."""
        self.landed = defaultdict(Counter)
        self.spent = defaultdict(Counter)
        self.past_ready = set()
        self.owed = {}
        self.confirmed = {}  # the protections lifted for each machine that may be released, until we release it
        self.released = set()
        self.before = {}  # each machine's (erasures, deployments) when its release was first confirmed

    def confirm(self, losses):
        """A person agrees to every loss in the list."""
        for loss in losses:
            self.confirmed[loss.machine] = set(promises.LIFTED_IF_CONFIRMED)
            if machine := self.site.by_hostname.get(loss.machine):
                self.before.setdefault(loss.machine, (machine.box.erasures, machine.box.deployments))

    def changed_by_another(self, name, was, machine):
        """Another user has acted on a machine whose status was `was`. No confirmation covers what they began."""
        self.touched.add(name)
        if machine.status_name == "Deploying" != was:
            self.confirmed.pop(name, None)
        if machine.status_name == "Broken" and was not in ("Broken", "Ready"):
            self.confirmed.get(name, set()).discard(promises.MARKED_BROKEN)

    def pillar_name(self, machine):
        """The name of the pillar's machine that this machine is, or is taken for."""
        if machine.hostname in self.pillar and machine.hostname.startswith("kvm"):
            return machine.hostname
        return f"kvm{int(machine.box.macs[0][-2:], 16) % 100}" if machine.macs else machine.hostname

    def _see(self, request):
        self._thread.coming = None
        if not request.is_write:
            return
        write = "fio" if request.params.get("testing_scripts") == "fio" else request.action
        if self.command is None or (self.command.goal and not self.command.attempts and not self.command.releases):
            self.breaches.append(f"{write} from a command that only reads")
        elif request.path == "machines/" and write == "create":
            taken = request.hostname in self.site.by_hostname and request.hostname not in self.touched
            self._thread.coming = write, request.hostname, None, None, ["MAAS has it already"] * taken
        elif request.path != "tags/":
            system_id = request.params.get("system_id") or request.params.get("add") or request.path.split("/")[1]
            if machine := self.site.machines.get(system_id):
                name = self.pillar_name(machine)
                objections = list(self._objections(write, request.params, machine, name))
                self._thread.coming = write, name, machine.status_name, _attributes(machine), objections

    def _objections(self, write, params, machine, name):
        confirmed = name in self.confirmed
        reimaging = confirmed and self.command.goal is None
        if reason := promises.why_protected(machine, self.us, self.confirmed.get(name, ())):
            yield reason
        fits = {*promises.FITS.get(write, ()), *(promises.FITS_IF_CONFIRMED.get(write, ()) if confirmed else ())}
        if write != "update_nodes" and machine.status_name not in fits:
            yield "that does not fit its status"
        if name in self.pillar:
            yield from promises.wrong_machine(write, machine, name, self.pillar, self.site, self.us, reimaging)
            yield from promises.too_destructive(write, params, machine, self.pillar[name], self.site, confirmed)
        if reimaging and write == "release":
            yield from promises.cannot_be_deployed(machine, self.pillar[name])
        if machine.hostname != name and (self.landed[name]["create"] or self.landed[name]["allocate"]):
            yield "somebody renamed it after we had taken it"
        if self.command.goal == "Ready" and (write == "deploy" or (write == "allocate" and not confirmed)):
            yield "the goal is Ready"

    def answered(self, exchange, applied):
        """Take in what became of a request. `applied` says that MAAS did it, whatever the reply."""
        if not exchange.is_write and exchange.path.startswith("machines/") and not exchange.fault:
            self._unsure.clear()
        if (coming := vars(self._thread).pop("coming", None)) is None:
            return
        write, name, status, attributes, objections = coming
        self.latest = name
        landed = applied or exchange.status in range(200, 300)
        if write == "allocate" and name in self.touched:
            # A claim is atomic, so one that MAAS turns down does no harm. It goes by id, and cannot see a rename.
            objections = [objection for objection in objections if landed and not RENAMED.search(objection)]
        if name not in self.selected:
            objections.append("it is not selected")
        if name in self._unsure:
            objections.append("the reply to the last write was lost, and nothing was read since")
        if self.us != "admin" and write in NEEDS_AN_ADMIN:
            objections.append("our key cannot finish that")
        if exchange.fault in IN_DOUBT:
            self._unsure.add(name)
        if landed:
            objections += self._count(write, name, status)
        if landed and write == "delete" and name not in self.owed:
            self.owed[name] = attributes
        self.breaches += [f"{write} to {name} ({status}): {objection}" for objection in objections]

    def _count(self, write, name, status):
        """Promises 5 and 6: the budget, and one try for each attempt."""
        landed, spent = self.landed[name], self.spent[name]
        # A recipe that a crashed command began is finished, even by a command that could not have begun it.
        budget = max(self.command.attempts, self.command.goal in self.left_halfway)
        drives = self.command.goal is None
        if drives and status in PAST_READY:
            self.past_ready.add(name)
        free = drives and status == "New" and not (landed["create"] or landed["commission"])
        resumed = write == "mark_fixed" and not landed["mark_broken"]
        if write == "release" and name in self.confirmed:
            del self.confirmed[name]
            if name in self.released and name not in self.touched:
                yield "it was released twice"
            self.released.add(name)
        elif name in self.confirmed and write in ("delete", "override_failed_testing"):
            pass  # may be on the way to that release, which costs no attempt
        elif write in ALWAYS_A_RECIPE or resumed or (write == "commission" and not free):
            spent[name in self.past_ready] += 1
        landed[write] += 1
        # Somebody else can take a machine to Ready and back, unseen by these counts.
        most = spent.total() - budget if drives and name in self.touched else max(spent.values(), default=0)
        if most > budget:
            yield f"that is more than {budget} attempts"
        if landed["deploy"] > 1 + spent.total() and name not in self.touched:
            yield "it was deployed again without an attempt"
        if landed["create"] > 1 + landed["delete"] and name not in self.touched:
            yield "it was created twice"

    def ended(self, result):
        """Judge a run that ended by itself, with MAAS in reach."""
        for name in self.selected:
            end, machine = result.machines[name], self.site.by_hostname.get(name)
            if "a fault in maasflow" in (end.reason or ""):
                self.breaches.append(f"{name}: {end.reason}")
            if end.outcome == "reached" and machine and name in self.before:
                self.breaches += self._unproven(name, machine)
            if name in self.touched:
                continue
            if end.outcome == "reached" and (machine and machine.status_name) != (self.command.goal or "Deployed"):
                self.breaches.append(f"{name} is said to have reached the goal, and has not")
            lifted = promises.LIFTED_IF_CONFIRMED if self.command.releases else ()
            visible = machine and self.us == "admin"  # MAAS hides other people's machines from anybody else
            if end.outcome == "failed" and visible and (why := promises.why_protected(machine, self.us, lifted)):
                self.breaches.append(f"{name} is said to have failed, where it is blocked: {why}")
            if name in self.owed and end.outcome != "timed_out" and self.owed[name] != self._kept(machine, name):
                self.breaches.append(f"{name} had {self.owed[name]} when we deleted it, and has not got that back")

    def _unproven(self, name, machine):
        """What a successful release or reimage claims, and did not happen to the hardware."""
        if self.landed[name]["delete"]:
            return  # a new board has its own counts
        erasures, deployments = self.before[name]
        if self.command.erase and machine.box.erasures == erasures:
            yield f"{name} is said to be erased, and is not"
        if self.command.goal is None and machine.box.deployments == deployments and name not in self.touched:
            yield f"{name} is said to be reimaged, and is not"

    def _kept(self, machine, name):
        if machine is None:
            return None
        zone, *rest, tags = _attributes(machine)
        had_zone, *_, had_tags = self.owed[name]
        return had_zone if "zone" in self.pillar[name] else zone, *rest, [tag for tag in tags if tag in had_tags]
