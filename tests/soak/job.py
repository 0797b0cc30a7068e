"""The oracle's own counts for one command, through all its crashes, until it ends by itself."""

from collections import Counter, defaultdict

from tests.soak import promises
from tests.soak.commands import VERBS
from tests.soak.hooks import HookLog

ALWAYS_A_RECIPE = ("delete", "mark_broken", "release", "override_failed_testing", "abort")
PAST_READY = ("Ready", "Allocated", "Deploying", "Failed deployment", "Broken", "Releasing failed")
IN_DOUBT = ("lost", "truncated", "stall", "reset", "500", "502", "504")
FAILURES = ("Failed commissioning", "Failed deployment")


class Job:
    """All tables are by the machine's name in the pillar."""

    def __init__(self, oracle, command, selected, host):
        self.oracle, self.command, self.selected, self.host = oracle, command, selected, host
        self.sim, self.pillar, self.touched = oracle.sim, oracle.pillar, oracle.touched
        self.landed = defaultdict(Counter)
        self.spent = defaultdict(Counter)
        self.started = set()  # those for which a write has left the run, whatever became of it
        self.past_ready = set()
        self.commissioned = set()  # MAAS has accepted a commissioning of ours for their present record
        self.owed = {}  # what a machine had when we deleted it
        self.confirmed = {}  # the protections lifted for each machine that may be released, until we release it
        self.released = set()
        self.before = {}  # (server, erasures, deployments) when its release was first confirmed
        self.taken_down = {}  # (server, deployments) when we released it, if it was running
        self.deployed = set()  # those that were seen to finish a deployment
        self.failed_at = {status: {} for status in FAILURES}
        self.probes = set()
        self.unsure = set()  # the reply to a write was lost, and nothing was read since
        self.sent_to_memory = {}  # for each deploy that we sent on our present claim: whether it was to memory
        self.running_until = {}  # when MAAS will be through with a write that waits for the BMC
        self.wrote_at, self.disturbed_at = {}, {}
        self.had_faults = False
        self.ended_at = None  # when its latest run ended or crashed
        self.hooks = HookLog(self)
        self.first_found = self._found()

    @property
    def instant(self):
        """The seconds that may pass between a read and its write. MAAS has no conditional write."""
        return self.oracle.instant

    def goal(self, name):
        spare = self.command.goal == "Deployed" and self.pillar.get(name, {}).get("goal") == "ready"
        return "Ready" if spare else self.command.goal

    def _machines(self):
        return [(name, machine) for name in self.selected if (machine := self.sim.site.by_hostname.get(name))]

    def _found(self):
        self.sim.machines()  # applies what is due
        return {name: (machine.status_name, machine.box.deployments) for name, machine in self._machines()}

    def note_start(self):
        """For a run, the start is its first read of the machines."""
        self.found, self.begun = self._found(), dict(self.sim.deployments)

    def begin_run(self):
        self.note_start()
        self.run_began, self.under_way = self.sim.site.now, False
        self.proven = set()  # those of which the command's claims were all true at some moment of this run
        self.reported_failed = {}
        self.hooks.begin_run()
        self.watch(self.run_began - 60)

    def watch(self, now):
        """Note how the servers stand."""
        for name, machine in self._machines():
            status = machine.status_name
            may_be_there = self.command.syncs or status in (self.goal(name), "New", "Deployed")
            if may_be_there and name not in self.proven and not self.untrue(name):
                self.proven.add(name)
            if machine.box.deployments > self.first_found.get(name, (None, 0))[1]:
                self.deployed.add(name)
            if status in FAILURES and not promises.why_protected(machine, self.oracle.us):
                self.failed_at[status].setdefault(name, now)
            if status == "Ready" and name in self.released and self._still_to_erase(name, machine):
                self.released.remove(name)
                self.confirmed[name] = set()
            if status in PAST_READY:
                self.failed_at["Failed commissioning"].pop(name, None)
            if status == "Deployed":
                self.failed_at["Failed deployment"].pop(name, None)

    def _still_to_erase(self, name, machine):
        """True if our release erased nothing, as when somebody else's came first. It may then be sent again."""
        return self.command.erase and self.before.get(name, ())[:2] == (machine.box, machine.box.erasures)

    def untrue(self, name):
        """What would be untrue if the machine were now said to have reached the goal."""
        if (machine := self.sim.site.by_hostname.get(name)) is None:
            return [] if self.command.retires else ["MAAS does not have it"]
        return [lie for claim in VERBS[self.command.verb].claims for lie in claim(self, name, machine)]

    def confirm(self, losses):
        """A person agrees to every loss in the list."""
        for loss in losses:
            self.confirmed[loss.machine] = set(promises.LIFTED_IF_CONFIRMED)
            if machine := self.sim.site.by_hostname.get(loss.machine):
                # A resumed run also lists one whose deploy, which this job sent, it has yet to find confirmed.
                deployments = machine.box.deployments - bool(self.landed[loss.machine]["deploy"])
                self.before.setdefault(loss.machine, (machine.box, machine.box.erasures, deployments))
                self.oracle.may_lose_data.add(machine.box)
            self.proven.discard(loss.machine)

    def changed_by_another(self, name, was, machine):
        """Somebody has acted on a machine whose status was `was`. No confirmation covers what they began."""
        self.disturbed_at[name] = self.sim.site.now
        if machine.status_name == "Deploying" != was:
            self.confirmed.pop(name, None)
        if machine.status_name == "Broken" and was not in ("Broken", "Ready"):
            self.confirmed.get(name, set()).discard(promises.MARKED_BROKEN)

    def note_reply(self, write, request, status, fault, takes):
        """Note what the run can know of a write, and for how long MAAS goes on with it."""
        kind, name, landed = write.kind, write.name, status in range(200, 300)
        if fault in IN_DOUBT:
            self.unsure.add(name)
        if kind == "allocate" and landed:
            self.sent_to_memory.pop(name, None)
        if kind == "deploy" and status not in range(400, 500):
            self.sent_to_memory[name] = "ephemeral_deploy" in request.params
        if takes and not landed:
            self.running_until[name] = self.sim.site.now + takes

    def count(self, write):
        """Note a write that MAAS has done. Yields its breaches of the budget, and of one try for each attempt."""
        kind, name, status = write.kind, write.name, write.status
        landed, spent, drives = self.landed[name], self.spent[name], self.command.drives
        # A recipe that a crashed command began is finished, even by a command that could not have begun it.
        budget = max(self.command.attempts, self.command.resumes_as in self.oracle.left_halfway)
        undone = write.box.tries["stale_save"] if write.box else 0  # what MAAS undid is sent again for free
        if drives and status in PAST_READY:
            self.past_ready.add(name)
        if write.takes_down:
            self.taken_down[name] = write.box, write.box.deployments
        if kind == "delete" and not self.command.retires:
            self.owed.setdefault(name, write.attributes)
        free = (drives or landed["delete"]) and status == "New" and name not in self.commissioned
        if kind in ("create", "commission"):
            self.commissioned.add(name)
        elif kind == "delete":
            self.commissioned.discard(name)
        resumed = kind == "mark_fixed" and not landed["mark_broken"]
        if kind == "release" and name in self.confirmed:
            del self.confirmed[name]
            # With the events of its erasure pruned, only another one can be proved.
            if name in self.released and name not in self.touched and not (self.command.erase and self.oracle.pruned):
                yield "it was released twice"
            self.released.add(name)
        elif (name in self.confirmed or self.command.retires) and kind in ("delete", "override_failed_testing"):
            pass  # may be on the way to that release, or follow it, and costs no attempt
        elif kind == "release" and status == "Allocated" and name in self.oracle.edited:
            pass  # our claim must go before the new network or storage can be set
        elif kind in ALWAYS_A_RECIPE or resumed or (kind == "commission" and not free):
            spent[name in self.past_ready] += 1
        landed[kind] += 1
        yield from self._too_often(name, budget, undone)

    def _too_often(self, name, budget, undone):
        landed, spent, drives = self.landed[name], self.spent[name], self.command.drives
        # Somebody else can take a machine to Ready and back, unseen by these counts.
        most = spent.total() - budget if drives and name in self.touched else max(spent.values(), default=0)
        if most > budget + undone:
            yield f"that is more than {budget} attempts"
        if landed["deploy"] > 1 + spent.total() + undone and name not in self.touched:
            yield "it was deployed again without an attempt"
        if landed["recommission"] > 1 + spent.total() and name not in self.touched:
            yield "it was commissioned a third time"
        if landed["create"] > 1 + landed["delete"] and name not in self.touched:
            yield "it was created twice"
