"""The MAAS that the contract is checked against: the simulator or, under `make test-live`, the one that is named."""

import os
import secrets
import time
from contextlib import ExitStack

import pytest

from maasflow.api import VirtualClock
from maasflow.maas import connect, find_credentials
from maasflow.model import actions
from maasflow.model.errors import MaasflowError, MaasUnavailable, TransientError
from maasflow.model.spec import Power
from maasflow.sim import Simulator
from tests.harness import SECONDS


class Bench:
    """A MAAS, and the machines that one test has made in it."""

    def __init__(self, maas, sleep, boots):
        self.maas, self.sleep, self.boots = maas, sleep, boots
        self._made = {}

    @staticmethod
    def new_name():
        return f"maasflow-test-{secrets.token_hex(6)}"

    def create(self, hostname=None):
        # Noted first: a create whose reply is lost still leaves a machine.
        hostname, mac = hostname or self.new_name(), f"02:{secrets.token_bytes(5).hex(':')}"
        self._made[mac] = hostname
        settings = actions.Settings(hostname, "amd64/generic", Power("manual", {}))
        return self.maas.perform(actions.Create(settings, (mac,)), None)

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
                    return
            except (MaasUnavailable, TransientError):
                self.sleep(5)
        pytest.fail(f"Delete these machines from MAAS, if they are there: {', '.join(self._made.values())}")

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


@pytest.fixture(scope="module")
def target():
    if os.environ.get("MAASFLOW_LIVE") == "1":
        with real_maas() as maas:
            yield maas, time.sleep, False
        return
    clock = VirtualClock()
    sim = Simulator({"seconds": SECONDS, "machines": {"db01": {}}}, now=clock.now, sleep=clock.sleep)
    with sim.serve() as server, connect(find_credentials(server.url, sim.api_key)) as maas:
        yield maas, clock.sleep, True
    assert [machine.hostname for machine in sim.machines()] == ["db01"]
    assert all(write.hostname.startswith("maasflow-test-") for write in sim.writes if write.hostname)


@pytest.fixture
def bench(target):
    bench = Bench(*target)
    yield bench
    bench.clear()
