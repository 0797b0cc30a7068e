"""The MAAS that the contract is checked against: the simulator or, under `make test-live`, the one that is named."""

import os
import secrets
from contextlib import ExitStack
from ipaddress import ip_network

import pytest

from maasflow.api import VirtualClock
from maasflow.engine.clock import RealClock
from maasflow.engine.region import converge, differences
from maasflow.maas import connect, find_credentials
from maasflow.maas.transport import path
from maasflow.model import actions
from maasflow.model.errors import MaasflowError, MaasUnavailable, TransientError
from maasflow.model.spec import Power
from maasflow.model.status import Status
from maasflow.sim import Simulator
from maasflow.sim.scenario import RELEASES
from tests.engine.region.builders import spec_of
from tests.harness import SECONDS

DISKS = dict.fromkeys(("sda", "sdb", "sdc"), "100G")


class Bench:
    """A MAAS, and the machines and networks that one test has made in it."""

    def __init__(self, maas, clock, boots):
        self.maas, self.clock, self.sleep, self.boots = maas, clock, clock.sleep, boots
        self._made, self._fabrics = {}, []

    @staticmethod
    def new_name():
        return f"maasflow-test-{secrets.token_hex(6)}"

    def create(self, hostname=None):
        # Noted first: a create whose reply is lost still leaves a machine.
        hostname, mac = hostname or self.new_name(), f"02:{secrets.token_bytes(5).hex(':')}"
        self._made[mac] = hostname
        settings = actions.Settings(hostname, "amd64/generic", Power("manual", {}))
        return self.maas.perform(actions.Create(settings, (mac,)), None)

    def get(self, *where):
        return self.maas.transport.get(path(*where), object)

    def send(self, method, *where, op=None, **form):
        return self.maas.transport.write(method, path(*where), object, form, op)

    def new_fabric(self):
        """The name for a fabric that is deleted, with the test's subnet on it, when the test ends."""
        self._fabrics.append(self.new_name())
        return self._fabrics[-1]

    def network(self, **keys):
        """A region with a new fabric and, on its VLAN 42, a random /64 of the documentation range."""
        fabric = self.new_fabric()
        cidr = str(ip_network(f"2001:db8:{secrets.token_hex(2)}:{secrets.token_hex(2)}::/64"))
        if any(ip_network(each["cidr"]).overlaps(ip_network(cidr)) for each in self.get("subnets")):
            pytest.skip("this MAAS uses the IPv6 documentation range")
        subnet = {"name": fabric, "cidr": cidr, "fabric": fabric, "vlan": 42, **keys}
        return {"fabrics": {fabric: {}}, "subnets": {"test": subnet}}

    def reach(self, region):
        """Converge, which must leave no error and no difference."""
        spec = spec_of(region)
        result, left = converge(self.maas, spec, self.clock, [].append, 120), differences(self.maas, spec)
        assert (result.errors, left.changes, left.errors) == ((), (), ())

    def new_machine(self):
        """A machine in New, whose interfaces can be changed."""
        machine = self.until(self.create(), Status.COMMISSIONING)
        self.maas.perform(actions.Abort(), machine.system_id)
        return self.until(machine, Status.NEW)

    def ready_machine(self):
        """A machine that is Ready although it never booted."""
        machine = self.until(self.create(), Status.COMMISSIONING)
        for action in (actions.MarkBroken("maasflow: test"), actions.MarkFixed()):
            self.maas.perform(action, machine.system_id)
        return self.until(machine, Status.READY)

    def machine_with_disks(self):
        """A Ready machine, and the ids of its three disks. One that cannot boot is given them by hand."""
        machine = self.until(self.create(), Status.READY, 3600) if self.boots else self.ready_machine()
        where, disk = ("nodes", machine.system_id, "blockdevices"), {"model": "test", "size": 10**11, "block_size": 512}
        for name in () if self.boots else DISKS:
            self.send("POST", *where, name=name, serial=self.new_name(), **disk)
        return machine, sorted(each["id"] for each in self.get(*where))

    def until(self, machine, status, seconds=120):
        for _ in range(60):
            machine = self.maas.read(machine.system_id)
            if machine.status is status:
                return machine
            self.sleep(seconds / 60)
        pytest.fail(f"{machine.hostname} is {machine.status_name}, not {status.value}")

    def clear(self):
        for _ in range(10):
            try:
                if not self._delete_ours():
                    self._delete_networks()
                    return
            except (MaasUnavailable, TransientError):
                self.sleep(5)
        pytest.fail(f"Delete these from MAAS, if they are there: {', '.join([*self._made.values(), *self._fabrics])}")

    def _delete_networks(self):
        for kind in ("subnets", "fabrics") if self._fabrics else ():
            for each in self.get(kind):
                if each["name"] in self._fabrics:
                    self.send("DELETE", kind, each["id"])

    def _delete_ours(self):
        ours = [m for m in self.maas.find(macs=list(self._made)) if m.hostname.startswith("maasflow-test-")]
        with ExitStack() as each:  # one that fails does not spare the rest
            for machine in ours:
                each.callback(self.maas.perform, actions.Delete(), machine.system_id)
        return ours


def real_maas():
    url, key = (os.environ.get(f"MAASFLOW_LIVE_{name}", "").strip() for name in ("URL", "API_KEY"))
    if not url or not key:
        pytest.exit("Set MAASFLOW_LIVE_URL and MAASFLOW_LIVE_API_KEY to the MAAS to test against.", 2)
    try:
        maas = connect(find_credentials(url, key, ca_cert=os.environ.get("MAASFLOW_LIVE_CA_CERT") or None))
        if maas.site().is_admin:
            return maas
        problem = "only an admin's key can create and delete machines."
    except MaasflowError as error:
        problem = str(error)
    pytest.exit(f"MAASFLOW_LIVE_URL and MAASFLOW_LIVE_API_KEY: {problem}", 2)


@pytest.fixture(scope="module", params=["real"] if os.environ.get("MAASFLOW_LIVE") == "1" else RELEASES)
def target(request):
    if request.param == "real":
        with real_maas() as maas:
            yield maas, RealClock(), False
        return
    clock = VirtualClock()
    scenario = {
        "version": request.param,
        "seconds": SECONDS,
        "machines": {"db01": {}},
        "hardware": {"*": {"disks": DISKS}},
    }
    sim = Simulator(scenario, now=clock.now, sleep=clock.sleep)
    with sim.serve() as server, connect(find_credentials(server.url, sim.api_key)) as maas:
        yield maas, clock, True
    assert [machine.hostname for machine in sim.machines()] == ["db01"]
    assert (list(sim.site.network.fabrics), list(sim.site.network.subnets)) == ([0], [1])
    assert all(write.hostname.startswith("maasflow-test-") for write in sim.writes if write.hostname)


@pytest.fixture
def bench(target):
    bench = Bench(*target)
    yield bench
    bench.clear()
