"""A simulated MAAS and a pillar for it, on one virtual clock."""

import os

import maasflow
from maasflow.api import VirtualClock
from maasflow.sim import Simulator

SECONDS = {"commission": 300, "test": 120, "deploy": 600, "release": 20}
PASSWORD = "bmc-s3cret-pw"
VERSIONS = ("3.4", "3.5", "3.6", "3.7")
VERSION = os.environ.get("MAASFLOW_TEST_VERSION", "3.4")


def mac(number):
    return f"52:54:00:00:{number // 256:02x}:{number % 256:02x}"


def bmc(number):
    return f"2001:db8::{number:x}"


def definition(number, **keys):
    """One machine's definition in the pillar."""
    power = {"power_type": "ipmi", "power_address": bmc(number), "power_user": "bmc", "power_password": PASSWORD}
    return {"pxe_interface_mac": mac(number), "distro_series": "jammy", "power_parameters": power, **keys}


def rack(size, **keys):
    return {f"kvm{number:02}": definition(number, **keys) for number in range(1, size + 1)}


def held(number, status, **keys):
    """A machine that MAAS holds at the start."""
    return {"mac": mac(number), "status": status, "power_parameters": {"power_address": bmc(number)}, **keys}


def held_rack(size, status):
    return {f"kvm{number:02}": held(number, status) for number in range(1, size + 1)}


def interrupt():
    raise KeyboardInterrupt


class Lab:
    def __init__(self, definitions=1, region=None, version=None, **scenario):
        self.clock = VirtualClock(start=1_800_000_000)
        scenario = {"version": version or VERSION, "seconds": SECONDS, **scenario}
        self.sim = Simulator(scenario, now=self.clock.now, sleep=self.clock.sleep)
        self.definitions = rack(definitions) if isinstance(definitions, int) else definitions
        self.region = {"timeout": {"ready": 7200, "deployed": 14400, "attempts": 2}, **(region or {})}
        self.events = []
        self.began = self.clock.now()

    @property
    def pillar(self):
        return {"maas": {"region": {**self.region, "machines": self.definitions}}}

    @property
    def connection(self):
        url = "http://127.0.0.1:5240/MAAS"
        return {"url": url, "api_key": self.sim.api_key, "clock": self.clock, "adapter": self.sim.adapter()}

    def deploy(self, **arguments):
        return self.run(maasflow.deploy, **arguments)

    def wait(self, req_status="Ready", **arguments):
        return self.run(maasflow.wait_for_machine_status, req_status=req_status, **arguments)

    def run(self, function, **arguments):
        """The result, whether or not every machine reached the goal."""
        try:
            return function(**{"pillar": self.pillar, "on_event": self.events.append, **self.connection, **arguments})
        except maasflow.WaitFailed as failure:
            return failure.result

    def writes(self, hostname=None):
        """The names of the writes so far."""
        plain = {"POST": "create", "PUT": "update", "DELETE": "delete"}
        return [w.op or plain[w.method] for w in self.sim.writes if hostname in (None, w.hostname)]

    def status(self, hostname):
        machine = self.sim.machine(hostname)
        return machine and machine.status_name

    def person(self, user, op, hostname, **fields):
        """Somebody else acts on a machine."""
        path = f"machines/{self.sim.machine(hostname).system_id}/"
        if op == "delete":
            return self.sim.call(user, "DELETE", path)
        if op == "allocate":
            return self.sim.call(user, "POST", "machines/", op, name=hostname, **fields)
        return self.sim.call(user, "POST", path, op, **fields)

    def once(self, when, then):
        """Do `then` just before the first request of ours for which `when(request)` holds."""
        earlier = self.sim.before_request
        waiting = [True]

        def hook(request):
            if earlier:
                earlier(request)
            if waiting and when(request):
                waiting.clear()
                then()

        self.sim.before_request = hook

    def after(self, seconds, then):
        self.once(lambda _: self.clock.now() >= self.began + seconds, then)


def outcomes(result):
    return {name: str(machine.outcome) for name, machine in result.machines.items()}
