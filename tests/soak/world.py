"""One history's world: a simulated MAAS, a pillar, a journal, and the runs that we start."""

import logging
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import maasflow
from tests.harness import Lab
from tests.soak.faults import Endless, FaultyAdapter, Killed
from tests.soak.oracle import Oracle
from tests.soak.other_users import COLLEAGUE, act
from tests.soak.scenarios import DISKS, SECRETS

# Short stages make a history cheap: most of a run's requests are polls.
SECONDS = {"commission": 8, "test": 4, "deploy": 10, "release": 2, "erase": 4}
TIMES = {"poll_time": 10, "grace": 12}
IN_MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None


class Transcript(logging.Handler):
    def __init__(self):
        super().__init__()
        self.lines = []

    def emit(self, record):
        self.lines.append(self.format(record))


class World:
    """`rack` is (scenario, hardware faults) for each machine. `oracle.breaches` lists broken promises."""

    def __init__(self, rack, user, erases, lost_events, version):
        self.rack = {f"kvm{n}": (scenario, faults | scenario.hardware) for n, (scenario, faults) in enumerate(rack, 1)}
        self.user, self.erases = user, erases
        pillar, machines = {}, {}
        for number, (scenario, _) in enumerate(rack, 1):
            pillar |= scenario.pillar(number)
            machines |= scenario.machines(number)
        lab = Lab(
            pillar,
            version=version,
            seconds=SECONDS,
            machines=machines,
            hardware={"*": {"disks": DISKS}} | {name: hardware for name, (_, hardware) in self.rack.items()},
            users={COLLEAGUE: {"admin": True}, "ops": {"admin": False}},
            config={"enable_disk_erasing_on_release": erases, "node_timeout": 0.5},
            api={"lost_events": lost_events},
        )
        self.sim, self.clock, self.pillar = lab.sim, lab.clock, maasflow.check(lab.pillar)
        self.key = self.sim.key_for(user)
        self.connection = lab.connection | {"api_key": self.key, "trust_env": False}
        self.secrets = [*(secret for secret in SECRETS if secret in repr(pillar)), self.key.rpartition(":")[2]]
        self.oracle = Oracle(self.sim, pillar, user)
        self.state_dir = Path(tempfile.mkdtemp(prefix="maasflow-soak-", dir=IN_MEMORY))
        self.unfinished = None  # the command that crashed, if the last one did
        self.abandoned = False  # a command crashed, and was not given again
        self.outage = False
        self.stopped_at = self.clock.now()  # when the latest run ended or crashed

    def close(self):
        shutil.rmtree(self.state_dir)

    def lose_journal(self):
        shutil.rmtree(self.state_dir)
        self.state_dir.mkdir()
        self.oracle.reset_counts()

    def somebody(self, action, target):
        name = self.oracle.latest if target is None else list(self.rack)[target % len(self.rack)]
        machine = next((m for m in self.sim.machines() if self.oracle.pillar_name(m) == name), None)
        was = machine and machine.status_name
        if machine and act(action, self.sim, machine, self.user):
            self.oracle.changed_by_another(name, was, machine)

    def leak_secrets(self):
        """MAAS quotes what it was given, as a BMC tool's or cloud-init's error does."""
        said = "command failed: " + " ".join(self.secrets)
        for machine in self.sim.machines():
            if machine.status_name.startswith("Failed") and said not in (machine.status_message or ""):
                self.sim.site.note(machine, "Marking node failed", said, "ERROR")

    def status(self):
        self.oracle.command = None
        self.sim.set_api(outages=None)
        with suppress(Killed):  # which a broken promise raises
            machines = maasflow.status(pillar=self.pillar, **self.connection | {"adapter": FaultyAdapter(self, ())})
            self._keep_secrets(repr(machines))

    def run(self, command, faults=()):
        """Give a command, and judge how it ends."""
        oracle = self.oracle
        chosen = [name for name in self.rack if name != f"kvm{command.left_out}"] or None
        if chosen is None:
            return
        # Long after a crash, the same command means a new release.
        if command != self.unfinished or (command.releases and self.clock.now() > self.stopped_at + 80):
            if self.unfinished:
                self.abandoned = True
                oracle.left_halfway.add(self.unfinished.goal)
            oracle.reset_counts()
        oracle.command, oracle.selected = command, [name for name in chosen if name != f"kvm{command.ignored}"]
        self.outage |= any(fault.what == "outage" for fault in faults)
        self.unfinished = command
        result = self._transcribed(command, chosen, FaultyAdapter(self, faults))
        self.stopped_at = self.clock.now()
        if result is None:
            return
        self.unfinished = None
        if result.error:
            self.abandoned = True
        else:
            oracle.ended(result)
            late = [
                name
                for name in oracle.selected
                if self._must_reach_goal(name, command) and not result.machines[name].ok
            ]
            oracle.breaches += [f"{name} did not reach the goal: {result.machines[name].reason}" for name in late]

    def _transcribed(self, command, chosen, adapter):
        logger, transcript, said = logging.getLogger("maasflow"), Transcript(), []
        level, propagate = logger.level, logger.propagate
        logger.addHandler(transcript)
        logger.setLevel(logging.DEBUG)
        logger.propagate = False
        try:
            result = self._call(command, chosen, adapter, said)
        finally:
            logger.removeHandler(transcript)
            logger.setLevel(level)
            logger.propagate = propagate
        journal = [path.read_bytes().decode("latin-1") for path in self.state_dir.rglob("*") if path.is_file()]
        self._keep_secrets(repr(result), repr(said), *transcript.lines, *journal)
        return result

    def _call(self, command, chosen, adapter, said):
        """The result, or None if the run did not end by itself."""
        arguments = self.connection | TIMES | {"adapter": adapter, "on_event": said.append, "state_dir": self.state_dir}
        arguments |= {"pillar": self.pillar, "machines": chosen, "attempts": command.attempts}
        arguments["ignore_machines"] = ["spare*", f"kvm{command.ignored}"]

        def confirm(losses):
            self.oracle.confirm(losses)
            adapter.previous = ("confirm",)
            return True

        if command.releases:
            arguments |= {"confirm": confirm, "erase": command.erase}
        try:
            if command.releases and command.goal:
                del arguments["attempts"], arguments["grace"]
                return maasflow.release(timeout=80, **arguments)
            if command.goal:
                return maasflow.wait_for_machine_status(req_status=command.goal, timeout=80, **arguments)
            return maasflow.deploy(timeout=1500, reimage=command.releases, **dict(command.rollout), **arguments)
        except maasflow.WaitFailed as failure:
            said.append(str(failure))
            return failure.result
        except Endless:
            self.oracle.breaches.append("the run does not end")
        except (Killed, KeyboardInterrupt, maasflow.MaasUnusable) as stop:
            said += [str(stop), getattr(stop, "result", None)]
        return None

    def _keep_secrets(self, *texts):
        shown = [secret for secret in self.secrets if any(secret in text for text in texts)]
        self.oracle.breaches += [f"the secret {secret} is shown" for secret in shown]

    def _must_reach_goal(self, name, command):
        """True if the machine has to reach the goal: nothing in this history excuses it."""
        scenario, hardware = self.rack[name]
        held_back = {"canary", "max_failures"} & set(dict(command.rollout))
        if command.goal or held_back or self.user != "admin" or self.abandoned or name in self.oracle.touched:
            return False
        if command.releases and command != scenario.command:
            return False
        cost = scenario.cost(hardware)
        needs_release = scenario.record.get("owner", "somebody") is None or scenario.status == "Releasing failed"
        # A site that cannot be asked is taken to erase on release.
        if needs_release and (self.erases or self.outage):
            return False
        return (
            scenario.reaches_goal
            and cost <= command.attempts
            and not (scenario.record.get("pod") and hardware.get("deploy"))
        )
