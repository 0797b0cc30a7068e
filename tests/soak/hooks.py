"""A run's hooks, and the promises about them and about an upgrade's limits, judged by their log and the servers."""

from tests.soak import promises

HOOKS = ("gate", "drain", "verify", "restore")
AWAITS = "maasflow.awaits"
HOOK_SECONDS, HOOK_TIMEOUT = 3, 30


def hook(kind, job, adapter):
    """The function for one of a run's hooks. One that fails or hangs has changed nothing, or only a part."""

    def call(arguments):
        name, clock = arguments.hostname, adapter.world.clock

        def note(what):
            adapter.world.diary.append((clock.now(), f"{name}: its {kind} hook {what}"))

        with adapter.in_hook(kind, name) as trouble:
            note("starts")
            job.oracle.breaches += [f"{kind} hook of {name}: {breach}" for breach in job.hooks.started(kind, name)]
            clock.sleep(HOOK_TIMEOUT + 1 if "hook-hangs" in trouble else HOOK_SECONDS)
            note("fails" if trouble else "passes")
            job.hooks.ended(kind, name, passed=not trouble)
        if trouble:
            raise RuntimeError(" ".join(adapter.world.secrets))

    return call


class HookLog:
    """What one job's hooks have done. A drain outlasts its job."""

    def __init__(self, job):
        self.job, self.sim = job, job.sim
        self.gated, self.drained = set(), set()  # those hooks have passed, and restore has not begun since
        self._drains = job.oracle.drains
        self.restore_failed = set()

    def begin_run(self):
        self.drain_failed = None
        # After a crash just behind a machine's last hook, nobody can tell that it is in service again.
        self._shown_down = {m.hostname for m in self.sim.machines() if "restore" in m.annotations.get(AWAITS, "")}

    def is_cordoned(self, name):
        """True if a drain of its present system has begun, and restore has not passed since."""
        machine = self._machine(name)
        running = machine and machine.status_name == "Deployed"
        return bool(running) and self._drains.get(name) == (machine.box, machine.box.deployments)

    def _machine(self, name):
        self.sim.machines()  # applies what is due
        return self.sim.site.by_hostname.get(name)

    def _deployment(self, name):
        return self.sim.deployments.get(machine.box) if (machine := self._machine(name)) else None

    def awaited(self, name):
        """The hooks that have not passed since we deployed the machine."""
        return latest.awaits if (latest := self._deployment(name)) else set()

    def started(self, kind, name):
        """Yields the promises that the start of this hook breaks."""
        job, machine = self.job, self._machine(name)
        if name not in job.selected:
            yield "it is not selected"
        if kind in ("gate", "drain") and name not in job.started and self.drain_failed and not job.oracle.instant:
            yield f"the drain of {self.drain_failed} has failed"
        job.started.add(name)
        undisturbed = machine and name not in job.touched
        if kind == "drain":
            if undisturbed and (why := promises.why_protected(machine, job.oracle.us, job.confirmed.get(name, ()))):
                yield why
            if undisturbed and "gate" in job.command.hooks and name not in self.gated and self._serves(name):
                yield "its gate has not passed"
            yield from self._over_the_limits(name)
            self._drains[name] = machine and (machine.box, machine.box.deployments)
            self.restore_failed.discard(name)
        if kind == "restore":
            self.drained.discard(name)
            if undisturbed and machine.status_name != "Deployed":
                yield f"it is {machine.status_name}"
            if undisturbed and "verify" in self.awaited(name):
                yield "it has not been verified"
            if latest := self._deployment(name):
                latest.may_serve.append(True)

    def ended(self, kind, name, passed):
        if not passed:
            self.drain_failed = name if kind == "drain" else self.drain_failed
            self.restore_failed.update([name] * (kind == "restore"))
        elif kind in ("gate", "drain"):
            (self.gated if kind == "gate" else self.drained).add(name)
        elif (machine := self._machine(name)) and machine.status_name == "Deployed":
            self.awaited(name).discard(kind)
        if passed and kind == "restore":
            self._drains.pop(name, None)

    def in_service(self, name):
        machine = self._machine(name)
        running = machine and machine.status_name == "Deployed"
        return bool(running) and not self.is_cordoned(name) and not self.awaited(name)

    def _serves(self, name):
        return self.in_service(name) and name not in self._shown_down

    def before_release(self, name):
        """Yields the promises that an upgrade breaks if it now releases this Deployed machine."""
        job, latest = self.job, self._deployment(name)
        never_served = "restore" in self.awaited(name) and not latest.may_serve
        # Somebody else may have deployed it on our claim, after our drain and before any restore.
        never_served |= name in self._drains and bool(latest and not latest.ours) and not self.is_cordoned(name)
        if "drain" in job.command.hooks and name not in self.drained and not never_served:
            yield "its drain has not passed"
        if job.command.verb == "upgrade" and promises.is_current(self._machine(name), job.pillar[name], latest):
            yield "it is not outdated"
        yield from self._over_the_limits(name)

    def _over_the_limits(self, name):
        job = self.job
        if not self._serves(name) or job.oracle.instant:  # two runs at once do not share their limit
            return
        # What somebody else does to a machine during the run may not have been seen yet.
        still_down = job.taken_down.keys() - job.deployed
        known = [each for each in job.selected if job.disturbed_at.get(each, 0) < job.run_began or each in still_down]
        down = [each for each in known if not (self.in_service(each) or self._runs_under_another_name(each))]
        if len(down) >= (job.command.limit("max_unavailable") or 1):
            yield f"{', '.join(down)} hold all the slots"
        elsewhere = [each for each in down if self._zone(each) not in (None, self._zone(name))]
        if job.command.limit("one_at_a_time") and elsewhere:
            yield f"{', '.join(elsewhere)} in another zone is out of service"

    def _runs_under_another_name(self, name):
        running = (machine for machine in self.sim.machines() if machine.status_name == "Deployed")
        return not self._machine(name) and name in map(self.job.oracle.pillar_name, running)

    def _zone(self, name):
        machine = self._machine(name)
        return self.job.pillar[name].get("zone") or (machine and machine.zone)

    def left_drained(self, name):
        """True if the machine still runs the system that we drained, and its restore hook was not tried."""
        if not self.is_cordoned(name) or name in self.restore_failed or "restore" not in self.job.command.hooks:
            return False
        return self._machine(name).owner == self.job.oracle.us and not self.awaited(name)
