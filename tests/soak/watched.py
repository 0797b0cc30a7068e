"""The simulator, with every request shown to the oracle, and a clock that can suspend the process."""

from dataclasses import dataclass, field

from maasflow.api import VirtualClock
from maasflow.sim import Simulator


class SuspendingClock(VirtualClock):
    def suspend(self, seconds):
        """Time passes and no thread runs, as after Ctrl-Z or with the lid closed."""
        self._now += seconds


@dataclass(frozen=True)
class Deployment:
    """The start of a server's latest deployment."""

    ours: bool  # sent by a run of maasflow, from any host
    erasures: int  # how many the server had had
    definition: dict | None = None  # what the pillar said, if it is ours
    awaits: set[str] = field(default_factory=set)  # the hooks that have yet to pass
    may_serve: list = field(default_factory=list)  # not empty once its restore hook has begun


class WatchedSimulator(Simulator):
    """`job` is whose request comes next. The oracle sees what MAAS really did, whatever became of the reply."""

    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, **keywords)
        self.oracle = self.job = None
        self.deployments = {}  # by server
        self._ours, self._handled = False, None

    def _answer(self, *request):
        with self._lock:
            self._ours, self._handled = True, None
            try:
                return super()._answer(*request)
            finally:
                self._ours = False

    def _take_slot(self, request, exchange, *rest):
        self._handled = self.oracle.before(self.job, exchange), 0, 0
        return super()._take_slot(request, exchange, *rest)

    def _handle(self, request, exchange, identify):
        machine = self.site.by_hostname.get(exchange.hostname)
        was = machine and machine.status_name
        reply, done = super()._handle(request, exchange, identify)
        if machine and machine.status_name == "Deploying" != was:
            self.deployments[machine.box] = self._deployment(machine)
        if self._ours:
            self._handled = self._handled[0], reply.status, self.site.reply_delay
        return reply, done

    def _deployment(self, machine):
        if not self._ours:
            return Deployment(False, machine.box.erasures)
        awaits = {"verify", "restore"} & set(self.job.command.hooks)
        return Deployment(True, machine.box.erasures, dict(self.job.pillar.get(machine.hostname, {})), awaits)

    def _deliver(self, reply, exchange, fault, held):
        if self._ours:
            write, status, takes = self._handled or (self.oracle.before(self.job, exchange), 0, 0)
            self.oracle.after(self.job, exchange, write, status, fault, takes)
        return super()._deliver(reply, exchange, fault, held)
