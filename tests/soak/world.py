"""One history's world: a simulated MAAS, a pillar, the journals, and the runs that we start."""

import logging
import shutil
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import maasflow
from maasflow.engine.journal import JournalWriter
from maasflow.model.events import Changed
from tests.soak.commands import VERBS, WAIT_TIMEOUT
from tests.soak.faults import HOOK_FAULTS, Endless, FaultyAdapter, Killed
from tests.soak.hooks import HOOK_TIMEOUT, hook
from tests.soak.job import Job
from tests.soak.oracle import Oracle
from tests.soak.other_users import COLLEAGUE, act
from tests.soak.scenarios import DISKS, SCENARIOS, SECRETS
from tests.soak.steps import SUBNET
from tests.soak.watched import SuspendingClock, WatchedSimulator

# Short stages make a history cheap: most of a run's requests are polls.
SECONDS = {"commission": 8, "test": 4, "deploy": 10, "release": 2, "erase": 4, "bmc": 10}
TIMES = {"poll_time": 10, "grace": 12}
#: While two runs are under way a request takes this long, so that each can come between the other's read and write.
LATENCY = 0.05
IN_MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None


class Transcript(logging.Handler):
    def __init__(self):
        super().__init__()
        self.lines = []

    def emit(self, record):
        self.lines.append(self.format(record))


class World:
    """`oracle.breaches` lists the broken promises."""

    def __init__(self, history, clock=None, seconds=SECONDS):
        self.rack, self.definitions, machines, servers = {}, {}, {}, {"*": {"disks": DISKS}}
        for number, (name, faults) in enumerate(history.rack, 1):
            scenario = SCENARIOS[name]
            self.rack[f"kvm{number}"] = scenario, faults | scenario.hardware
            self.definitions |= scenario.pillar(number)
            machines |= scenario.machines(number)
            servers |= scenario.servers(number, faults)
        self.user, self.erases = self.rack["kvm1"][0].user, history.erases
        self.clock = clock or SuspendingClock(start=1_800_000_000)
        site = {
            "version": history.version,
            "seconds": seconds,
            "machines": machines,
            "hardware": servers,
            "users": {COLLEAGUE: {"admin": True}, "ops": {"admin": False}},
            "subnets": [SUBNET],
            "architectures": ["amd64/generic", "arm64/generic"],
            "config": {"enable_disk_erasing_on_release": history.erases, "node_timeout": 0.5},
            "api": {"lost_events": history.lost_events},
        }
        self.sim = WatchedSimulator(site, now=self.clock.now, sleep=self.clock.sleep)
        self.pillar, self.key = maasflow.check(self.pillar_data), self.sim.key_for(self.user)
        self.secrets = [*(each for each in SECRETS if each in repr(self.definitions)), self.key.rpartition(":")[2]]
        self.oracle = Oracle(self.sim, self.definitions, self.user)
        self.state_dir = Path(tempfile.mkdtemp(prefix="maasflow-soak-", dir=IN_MEMORY))
        self.unfinished = None  # the job that crashed, if the last one did
        self.excused = False  # something has happened after which no machine has to reach the goal
        self.diary = []  # (time, text) for a replay: the start and the end of each run
        self.outage = False
        self.stopped_at = self.clock.now()  # when the latest run ended or crashed

    @property
    def pillar_data(self):
        timeout = {"ready": 7200, "deployed": 14400, "attempts": 2}
        roles = {f"role-{name}": {} for name in self.rack}
        return {"maas": {"region": {"timeout": timeout, "roles": roles, "machines": self.definitions}}}

    def close(self):
        shutil.rmtree(self.state_dir)

    def lose_journal(self):
        shutil.rmtree(self.state_dir)
        self.state_dir.mkdir()
        if job := self.unfinished:
            self.unfinished = Job(self.oracle, job.command, job.selected, job.host)

    def edit(self, name, keys):
        self.definitions[name] |= keys
        self.pillar = maasflow.check(self.pillar_data)
        self.oracle.edited.add(name)
        # A run cannot mask a password that the pillar no longer has.
        self.secrets = [each for each in self.secrets if each not in SECRETS or each in repr(self.definitions)]

    def somebody(self, action, target):
        """`target` is a machine's name or index, or None for the one that we last wrote to."""
        name = list(self.rack)[target % len(self.rack)] if isinstance(target, int) else target or self.oracle.latest
        machine = next((m for m in self.sim.machines() if self.oracle.pillar_name(m) == name), None)
        was = machine and machine.status_name
        for job in self.oracle.jobs:
            job.watch(self.sim.site.now)
        if machine and act(action, self.sim, machine, self.user):
            self.oracle.changed_by_another(name, was, machine)
            if self.unfinished:
                self.unfinished.changed_by_another(name, was, machine)

    def leak_secrets(self):
        """MAAS quotes what it was given, as a BMC tool's or cloud-init's error does."""
        said = "command failed: " + " ".join(self.secrets)
        for machine in self.sim.machines():
            if machine.status_name.startswith("Failed") and said not in (machine.status_message or ""):
                self.sim.site.note(machine, "Marking node failed", said, "ERROR")

    def status(self):
        self.sim.set_api(outages=None)
        with suppress(Killed):  # which a broken promise raises
            self.keep_secrets(repr(maasflow.status(**self._connection(FaultyAdapter(self, None, ())))))

    def run(self, step):
        """Give a command, with its rival if it has one, and judge how they end."""
        job = self._job(step)
        if not job.selected:
            return
        # Long after a crash, the same command means a new release.
        expired = step.command.releases and self.clock.now() > self.stopped_at + WAIT_TIMEOUT
        if self.unfinished and step.command == self.unfinished.command and not expired:
            job = self.unfinished
        elif self.unfinished:
            self._abandon(self.unfinished)
        self.outage |= any(fault.what == "outage" for fault in step.faults)
        self.excused |= any(fault.pause > WAIT_TIMEOUT for fault in step.faults)
        self.excused |= step.command.retires or any(fault.what in HOOK_FAULTS for fault in step.faults)
        self.unfinished = None
        with self._transcribed(), self._beside(step.rival):
            ended = self._give(job, step.faults)
        self.stopped_at = self.clock.now()
        if not ended and step.rival and step.rival.host == job.host:
            self._abandon(job)  # the rival may have taken over from the journal
        elif not ended:
            self.unfinished = job
            if step.rival:  # it has gone on alone
                self.oracle.touched |= {write.hostname for write in self.sim.writes if write.at > job.ended_at}

    def _job(self, step):
        skipped = (f"kvm{step.command.left_out}", f"kvm{step.command.ignored}")
        if step.command.upgrades:
            skipped += tuple(name for name in self.rack if self.definitions[name].get("goal") == "ready")
        return Job(self.oracle, step.command, [name for name in self.rack if name not in skipped], step.host)

    def _abandon(self, job):
        self.excused = True
        self.oracle.left_halfway.add(job.command.resumes_as)

    @contextmanager
    def _beside(self, rival):
        """Give the rival's command in another thread, and wait for its end."""
        if rival is None:
            yield
            return
        ends = []

        def give():
            try:
                self.clock.sleep(rival.after)
                if (job := self._job(rival)).selected:
                    self._give(job, rival.faults)
                ends.append(None)
            except BaseException as error:
                ends.append(error)

        self.excused, self.oracle.instant = True, 20 * LATENCY
        self.sim.set_api(latency=LATENCY)
        self.clock.start_thread(give)
        yield
        while not ends:
            self.clock.sleep(5)
        self.sim.set_api(latency=0)
        self.oracle.instant = 0
        if ends[0]:
            raise ends[0]

    def _give(self, job, faults):
        """True if the command ended by itself."""
        job.had_faults |= bool(faults) or self.outage
        job.begin_run()
        self.oracle.jobs.append(job)
        self.diary.append((self.clock.now(), f"{job.command.verb} starts on the host {job.host!r}"))
        try:
            ends = self.call(job, faults)
        finally:
            self.oracle.jobs.remove(job)
            job.ended_at = self.clock.now()
        self.diary.append((self.clock.now() + 2e-3, f"{job.command.verb} ends: {ends}"))
        if ends:
            self.oracle.ended(job, ends)
            late = [name for name in job.selected if ends[name][0] != "reached" and self._must_reach_goal(name, job)]
            self.oracle.breaches += [f"{name} did not reach the goal: {ends[name][1]}" for name in late]
        return ends is not None

    @contextmanager
    def _transcribed(self):
        logger, transcript = logging.getLogger("maasflow"), Transcript()
        level, propagate = logger.level, logger.propagate
        logger.addHandler(transcript)
        logger.setLevel(logging.DEBUG)
        logger.propagate = False
        try:
            yield
        finally:
            logger.removeHandler(transcript)
            logger.setLevel(level)
            logger.propagate = propagate
        journal = [path.read_bytes().decode("latin-1") for path in self.state_dir.rglob("*") if path.is_file()]
        self.keep_secrets(*transcript.lines, *journal)

    def _connection(self, adapter):
        connection = {"url": "http://127.0.0.1:5240/MAAS", "api_key": self.key, "trust_env": False}
        return connection | {"pillar": self.pillar, "clock": self.clock, "adapter": adapter}

    def _arguments(self, job, adapter, said):
        """The keywords of one run. Its events go to `said`."""
        command = job.command

        def listen(event):
            said.append(event)
            job.under_way |= isinstance(event, Changed)
            if isinstance(event, Changed) and event.outcome in ("failed", "timed_out"):
                job.reported_failed.setdefault(event.machine, event.at)

        def confirm(losses):
            job.confirm(losses)
            adapter.previous = ("confirm",)
            return True

        arguments = self._connection(adapter) | TIMES | {"on_event": listen, "state_dir": self.state_dir / job.host}
        arguments["machines"] = [name for name in self.rack if name != f"kvm{command.left_out}"]
        if command.by_role:
            arguments |= {"machines": "kvm*", "role": [f"role-{name}" for name in arguments["machines"]]}
        arguments["ignore_machines"] = ["spare*", f"kvm{command.ignored}"]
        if command.hooks:
            arguments |= {kind: hook(kind, job, adapter) for kind in command.hooks} | {"hook_timeout": HOOK_TIMEOUT}
        if command.releases:
            arguments["confirm"] = confirm
        return arguments

    def call(self, job, faults):
        """Each machine's outcome and reason. Empty if the run gave up or was refused, and None if it crashed."""
        command, adapter, said = job.command, FaultyAdapter(self, job, faults), []
        arguments = self._arguments(job, adapter, said)
        try:
            with _journal_pauses(adapter, faults):
                result = VERBS[command.verb].call(command, **arguments)
        except maasflow.WaitFailed as failure:
            said.append(str(failure))
            result = failure.result
        except maasflow.Busy:
            if len(self.oracle.jobs) < 2:
                raise
            return {}
        except maasflow.BadInput:
            if not (command.syncs and any(self.definitions[name].get("zone") == "esat" for name in job.selected)):
                raise
            return {}
        except Endless:
            self.oracle.breaches.append("the run does not end")
            return None
        except (Killed, KeyboardInterrupt, maasflow.MaasUnusable) as stop:
            said += [str(stop), getattr(stop, "result", None)]
            return None
        finally:
            self.keep_secrets(repr(said))
        self.keep_secrets(repr(result))
        if result.error:
            self._abandon(job)
            return {}
        return {name: (str(end.outcome), end.reason) for name, end in result.machines.items()}

    def keep_secrets(self, *texts):
        shown = [secret for secret in self.secrets if any(secret in text for text in texts)]
        self.oracle.breaches += [f"the secret {secret} is shown" for secret in shown]

    def _must_reach_goal(self, name, job):
        """True if the machine has to reach the goal: nothing in this history excuses it."""
        (scenario, hardware), command = self.rack[name], job.command
        held_back = command.limit("canary") or command.limit("max_failures")
        if not command.drives or held_back or self.user != "admin" or self.excused or self.oracle.pruned:
            return False
        if name in self.oracle.touched | self.oracle.edited or (command.releases and command != scenario.command):
            return False
        # The breaker, or a server that stays down, can stop the rest of the rack.
        can_be_stopped = len(self.rack) > 3 or (command.releases and command.limit("max_in_flight"))
        if can_be_stopped and any(faults for _, faults in self.rack.values()):
            return False
        # In an upgrade, any machine that stays down can.
        if command.upgrades and not all(self._is_plain(each) for each in self.rack):
            return False
        if hardware.get("test") and "testing_scripts" in scenario.definition:  # never overridden
            return False
        # From MAAS 3.5 a site that erases on release cannot be asked for a full erasure.
        if hardware.get("release") or (command.erase and self.erases and self.sim.site.version >= (3, 5)):
            return False
        needs_release = scenario.record.get("owner", "somebody") is None or scenario.status == "Releasing failed"
        # A site that cannot be asked is taken to erase on release.
        if needs_release and (self.erases or self.outage):
            return False
        return (
            scenario.reaches_goal
            and scenario.cost(hardware) <= command.attempts
            and not (scenario.record.get("pod") and hardware.get("deploy"))
        )

    def _is_plain(self, name):
        scenario, faults = self.rack[name]
        changed = name in self.oracle.touched | self.oracle.edited
        return scenario.command.upgrades and scenario.reaches_goal and not (faults or changed)


@contextmanager
def _journal_pauses(adapter, faults):
    """Let the adapter suspend the process in the journal's write, as a slow disk or another run's lock would."""
    if not any(fault.on == "journal" for fault in faults):
        yield
        return
    record = JournalWriter.record

    def slow_record(writer, name, history, *rest):
        if history.pending:
            adapter.journals(name)
        record(writer, name, history, *rest)

    with patch.object(JournalWriter, "record", slow_record):
        yield
