"""A minion whose pillar describes a simulated MAAS."""

from contextlib import ExitStack

import pytest

from maasflow.sim import Simulator
from tests.saltext.minion import Minion

POWER_PASSWORD = "bmc-hunter2"


@pytest.fixture
def minion(tmp_path):
    return Minion(tmp_path)


@pytest.fixture
def site(minion):
    """Call it with each machine's status, to serve such a MAAS and describe it in the minion's pillar."""

    def serve(statuses, hardware=None, **timeout):
        macs = {name: f"52:54:00:00:00:{number:02x}" for number, name in enumerate(statuses, 1)}
        simulator = Simulator(
            {
                "seconds": dict.fromkeys(("commission", "test", "deploy", "release"), 0.1),
                "machines": {name: {"mac": macs[name], "status": status} for name, status in statuses.items()},
                "hardware": hardware or {},
            }
        )
        server = servers.enter_context(simulator.serve())
        power = {"power_type": "ipmi", "power_user": "admin", "power_password": POWER_PASSWORD}
        machines = {
            name: {"pxe_interface_mac": mac, "power_parameters": {**power, "power_address": f"192.0.2.{number}"}}
            for number, (name, mac) in enumerate(macs.items(), 11)
        }
        minion.pillar["maas"] = {"region": {"timeout": {"poll": 0.1, **timeout}, "machines": machines}}
        minion.pillar["maasflow"] = {"url": server.url, "api_key": simulator.api_key}
        return simulator

    with ExitStack() as servers:
        yield serve
