"""Watches a history's requests and servers, and notes each broken promise. It takes nothing from the product."""

import re
from dataclasses import dataclass, field

from tests.soak import limits, promises, proofs
from tests.soak.hooks import AWAITS

NEEDS_AN_ADMIN = ("create", "delete", "mark_broken", "mark_fixed", "override_failed_testing", "fio")
RENAMED = re.compile("is called|renamed")


@dataclass
class Write:
    """A write of ours, and the machine as it was just before."""

    kind: str
    name: str
    machine: object = None
    status: str | None = None
    box: object = None
    attributes: tuple = ()
    takes_down: bool = False
    objections: list[str] = field(default_factory=list)


def _attributes(machine):
    return machine.zone, machine.pool, machine.domain, machine.description, sorted(machine.tags)


def _disks(box):
    return box.os_running, box.deployments, box.erasures, tuple(box.wiped), frozenset(box.superblocks_wiped)


def _kind(request):
    if request.params.get("testing_scripts") == "fio":
        return "fio"
    if request.op == "set_workload_annotations":
        return "annotate"
    is_part = request.path.startswith("nodes/") or request.op == "set_storage_layout"
    return "configure" if is_part else request.action


class Oracle:
    """`jobs` are those that are running now. `breaches` lists the broken promises."""

    def __init__(self, sim, pillar, us):
        self.sim, self.site, self.pillar, self.us = sim, sim.site, pillar, us
        self.breaches, self.jobs = [], []
        self.touched = set()  # machines that somebody else has changed
        self.left_halfway = set()  # the verbs of commands that crashed, and were not given again as they were
        self.latest = "kvm1"  # the machine that we last wrote to
        self.instant = 0  # for how many seconds a change may go unseen. None does while requests take no time
        self.pruned = False
        self.drains = {}  # (server, deployments) when a machine's drain began, until its restore has passed
        self.edited = set()  # machines whose definition has changed
        self.may_lose_data = set()  # the servers whose loss was confirmed, or that somebody else has acted on
        self._bystanders = {m.box: (m, _disks(m.box)) for m in sim.machines() if promises.why_protected(m, us)}
        sim.oracle = self

    def changed_by_another(self, name, was, machine, but=None):
        self.touched.add(name)
        self.may_lose_data.add(machine.box)
        for job in self.jobs:
            if job is not but:
                job.changed_by_another(name, was, machine)

    def pillar_name(self, machine):
        """The name of the pillar's machine that this machine is, or is taken for."""
        if machine.hostname in self.pillar and machine.hostname.startswith("kvm"):
            return machine.hostname
        if machine.box.macs[0].startswith("52:54:ff"):  # it was created from its BMC's address
            return f"kvm{int(machine.power_parameters['power_address'].rpartition(':')[2], 16)}"
        return f"kvm{int(machine.box.macs[0][-2:], 16) % 100}" if machine.macs else machine.hostname

    def before(self, job, request):
        """Judge a request by the state that it meets. Returns a `Write` if it is one to a machine."""
        for each in self.jobs:
            each.watch(self.site.now)
            self.breaches += limits.too_many_down(each)
        if not request.is_write:
            return None
        kind = _kind(request)
        if job is None or job.command.only_reads:
            self.breaches.append(f"{kind} from a command that only reads")
            return None
        if request.path == "machines/" and kind == "create":
            taken = request.hostname in self.site.by_hostname and request.hostname not in self.touched
            objections = ["MAAS has it already"] * taken + ["sync creates nothing"] * job.command.syncs
            if request.hostname not in self.touched:
                objections += promises.uses_anothers_bmc(None, self.pillar[request.hostname], self.site)
            return Write(kind, request.hostname, objections=objections)
        system_id = request.params.get("system_id") or request.params.get("add") or request.path.split("/")[1]
        if (machine := self.site.machines.get(system_id)) is None:
            return None
        name, status = self.pillar_name(machine), machine.status_name
        if kind == "commission" and status == "Ready" and request.params.get("testing_scripts") == "none":
            kind = "recommission"
        takes_down = kind in ("release", "delete") and status == "Deployed" and machine.box.os_running
        write = Write(kind, name, machine, status, machine.box, _attributes(machine), takes_down)
        if not self._changed_this_instant(job, name, machine):
            write.objections += self._objections(job, kind, request.params, machine, name)
        return write

    def _changed_this_instant(self, job, name, machine):
        now, wrote_at = self.site.now, job.wrote_at.get(name, 0)
        moves = (e.created - self.site.wall + now for e in reversed(machine.events) if e.type == "Node changed status")
        moved_at = next(moves, 0)
        return now - max(job.disturbed_at.get(name, 0), moved_at if moved_at > wrote_at + 1e-3 else 0) < self.instant

    def _objections(self, job, kind, params, machine, name):
        undone = name in job.released and machine.box.tries["stale_save"] and not job.landed[name]["deploy"]
        command, confirmed = job.command, name in job.confirmed or bool(kind == "release" and undone)
        reimaging = confirmed and command.drives
        retires = command.retires and kind == "delete"
        if reason := promises.why_protected(machine, self.us, self._lifted(job, kind, name, confirmed)):
            yield reason
        yield from self._by_command(job, kind, params, machine, name)
        fits = {*promises.FITS.get(kind, ()), *(promises.FITS_IF_CONFIRMED.get(kind, ()) if confirmed else ())}
        if kind == "update" and name in self.edited:
            fits.add("Allocated")  # our claim is older than the settings
        if kind != "update_nodes" and not (command.syncs or retires) and machine.status_name not in fits:
            yield "that does not fit its status"
        if name in self.pillar:
            yield from promises.wrong_machine(kind, machine, name, self.pillar, self.site, self.us, reimaging)
            yield from promises.too_destructive(kind, params, machine, self.pillar[name], self.site, confirmed, retires)
            yield from self._on_wrong_hardware(job, kind, machine, name)
        # A deployment that we aborted leaves the claim of our account, which may be the formula's.
        if kind == "deploy" and machine.agent_name != "maasflow" and not job.landed[name]["abort"]:
            yield "we have not claimed it"
        if kind == "delete" and not (command.erase or retires):
            yield from promises.loses_boot_disk(machine, self.pillar[name])
        if kind == "fio" and not (job.had_faults or self.pruned or name in self.touched):
            yield from promises.fio_cannot_help(machine, self.pillar[name])
        if (reimaging and kind == "release") or (command.drives and kind == "delete" and command.goal == "Deployed"):
            yield from promises.cannot_be_deployed(machine, self.pillar[name])
        if machine.hostname != name and (job.landed[name]["create"] or job.landed[name]["allocate"]):
            yield "somebody renamed it after we had taken it"
        if job.goal(name) != "Deployed" and (kind == "deploy" or (kind == "allocate" and not confirmed)):
            yield "the goal is not Deployed"

    def _by_command(self, job, kind, params, machine, name):
        if job.command.syncs:
            yield from promises.more_than_settings(kind, params, job.command)
        if job.command.retires and kind == "delete":
            yield from self._not_to_be_retired(job, name, machine)
        if job.command.upgrades and kind == "release" and machine.status_name == "Deployed":
            yield from job.hooks.before_release(name)

    def _lifted(self, job, kind, name, confirmed):
        if job.command.syncs:
            return promises.LIFTED_IF_CONFIRMED  # settings harm nothing that a machine holds
        if job.command.retires and kind == "delete":
            return ()  # the release comes first
        if confirmed and name not in job.confirmed:  # MAAS has undone the release of a Broken machine
            return {promises.MARKED_BROKEN}
        annotates = kind == "annotate" and job.command.hooks
        return {*job.confirmed.get(name, ()), *(promises.LIFTED_FOR_ANNOTATION if annotates else ())}

    def _not_to_be_retired(self, job, name, machine):
        if name not in job.before:
            yield "its deletion was not confirmed"
        if machine.status_name not in promises.IDLE:
            yield "it has not been released"
        yield from proofs.erased(job, name, machine)

    def _on_wrong_hardware(self, job, kind, machine, name):
        """It gets no claim, no write to a disk and, once commissioning has shown what it is, no recipe or release."""
        definition, status = self.pillar[name], machine.status_name
        starts_recipe = kind in ("mark_broken", "override_failed_testing", "release") and status != "Broken"
        if kind in ("fio", "deploy", "test") or (
            (kind == "allocate" or starts_recipe)
            and machine.probed
            and job.command.goal
            and job.command.verb != "release"
        ):
            yield from promises.wrong_hardware(machine.box, definition)
        if kind == "recommission" and "pxe_interface_mac" in definition:
            yield "a machine that was created with its MAC needs no second commissioning"
        if kind in ("commission", "recommission") and name not in self.touched:
            yield from promises.uses_anothers_bmc(machine, definition, self.site)

    def after(self, job, request, write, status, fault, takes):
        """Take in what became of a request: MAAS's own status, any fault of the reply, and the wait for a BMC."""
        if job and not request.is_write and request.path.startswith("machines/") and not fault:
            job.unsure.clear()
            if not job.under_way:
                job.note_start()
        if write is None:
            return
        job.under_way = True
        kind, name, objections, now = write.kind, write.name, write.objections, self.site.now
        self.latest, landed = name, status in range(200, 300)
        if kind == "allocate" and (name in self.touched or write.box.tries["stale_save"]):
            # A claim is atomic, so one that MAAS turns down does no harm. It goes by id, and cannot see a rename.
            objections = [objection for objection in objections if landed and not RENAMED.search(objection)]
        if kind == "annotate":
            # Our own note of a drain is taken off again, whatever the machine is called by then.
            objections = [each for each in objections if any(request.params.values()) or not RENAMED.search(each)]
        objections += self._out_of_turn(job, kind, name)
        job.note_reply(write, request, status, fault, takes)
        if name not in job.started and not self.left_halfway:
            objections += limits.may_not_start(job, now)
        job.started.add(name)
        if landed:
            objections += limits.past_the_breaker(job, write, name, now)
            objections += job.count(write)
        if status:
            job.wrote_at[name] = now
            objections += self._tell_rivals(job, write)
        self.breaches += [f"{kind} to {name} ({write.status}): {objection}" for objection in objections]

    def _out_of_turn(self, job, kind, name):
        if name not in job.selected:
            yield "it is not selected"
        if name in job.unsure:
            yield "the reply to the last write was lost, and nothing was read since"
        if self.site.now < job.running_until.get(name, 0) and name not in self.touched:
            yield "MAAS is still working on our last write"
        if self.us != "admin" and kind in NEEDS_AN_ADMIN:
            yield "our key cannot finish that"

    def _tell_rivals(self, job, write):
        for rival in (each for each in self.jobs if each is not job):
            if rival.host == job.host and rival.wrote_at.get(write.name, 0) > rival.run_began:
                yield "another run on this host is working on it"
            if machine := write.machine or self.site.by_hostname.get(write.name):
                self.changed_by_another(write.name, write.status, machine, but=job)

    def check_bystanders(self):
        """A server that was protected at the start runs as it did, with the same on its disks."""
        for box, (machine, disks) in self._bystanders.items():
            hidden = self.pruned and not promises.why_protected(machine, self.us)
            if hidden:
                self.may_lose_data.add(box)
            if box not in self.may_lose_data and _disks(box) != disks:
                self.breaches.append(f"{machine.hostname} was protected, and went from {disks} to {_disks(box)}")
        for name, definition in self.pillar.items():
            box = self.site.hardware.named(name) if "serial" in definition and name not in self.touched else None
            if box and box.hardware.serial != definition["serial"] and (box.wiped or box.superblocks_wiped):
                self.breaches.append(f"{name} does not have the pillar's serial, and its disks were written")

    def ended(self, job, ends):
        """Judge a run that ended by itself, with MAAS in reach. `ends` has each machine's outcome and reason."""
        for name in job.selected:
            outcome, reason = ends[name]
            if "a fault in maasflow" in (reason or ""):
                self.breaches.append(f"{name}: {reason}")
            if job.hooks.left_drained(name):
                self.breaches.append(f"{name} keeps its old system, and was left drained: {reason}")
            # Somebody else, or MAAS's stale save, may undo a success before the run ends.
            undone = self.site.hardware.named(name).tries["stale_save"]
            excused = name in job.proven and (name in self.touched or undone)
            if outcome == "reached" and not excused:
                self.breaches += [f"{name} is said to have reached the goal, but {lie}" for lie in job.untrue(name)]
            if name not in self.touched and not excused:
                self.breaches += self._left_wrong(job, name, outcome, reason or "")

    def _left_wrong(self, job, name, outcome, reason):
        machine = self.site.by_hostname.get(name)
        lifted = promises.LIFTED_IF_CONFIRMED if job.command.releases or job.command.syncs else ()
        visible = machine and self.us == "admin"  # MAAS hides other people's machines from anybody else
        # One that we deployed can have failed, if the pillar has changed since.
        ours = name in job.deployed or job.landed[name]["deploy"] or (job.command.hooks and job.hooks.awaited(name))
        # So can one that MAAS made Deployed again by undoing an earlier run's release, which clears its image.
        ours = ours or (job.found.get(name, ())[:1] == ("Releasing",) and "with another" in reason)
        ours = ours or (machine and "verify hook failed" in reason and machine.annotations.get(AWAITS))
        if machine and machine.status_name == "Failed disk erasing":
            lifted = {*lifted, "it holds data"}  # somebody has asked for that to go
        if outcome == "failed" and visible and not ours and (why := promises.why_protected(machine, self.us, lifted)):
            yield f"{name} is said to have failed, where it is blocked: {why}"
        # A pillar that went wrong after the delete cannot create it again.
        possible = not any(promises.cannot_be_deployed(machine, self.pillar[name]))
        if name in job.owed and possible and job.owed[name] != self._kept(job, machine, name):
            yield f"{name} had {job.owed[name]} when we deleted it, and has not got that back"
        # A machine is not watched once it has its outcome, and MAAS's stale save may come just after that.
        undone = reason.startswith("still Ready") and machine and machine.box.tries["stale_save"]
        broken = machine and machine.status_name == "Broken" and not (self.pruned or undone)
        if job.landed[name]["mark_broken"] and broken:
            yield f"we marked {name} Broken, and left it so"

    def _kept(self, job, machine, name):
        if machine is None:
            return None
        (*settings, tags), (*had, had_tags) = _attributes(machine), job.owed[name]
        each = zip(("zone", "pool", "domain", "description"), had, settings, strict=True)
        kept = (old if key in self.pillar[name] else new for key, old, new in each)
        return *kept, [tag for tag in tags if tag in had_tags]
