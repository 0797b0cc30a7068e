import pytest

from maasflow.maas.parse import parse_machine
from maasflow.maas.redact import Redactor
from maasflow.model.hardware import Hardware
from maasflow.sim import ScenarioError, Simulator
from maasflow.sim.records import machine_record

SERVER = {
    "product": "PowerEdge R650",
    "serial": "XK2P01",
    "firmware": "1.13.2",
    "cpus": 64,
    "memory": "512GiB",
    "nics": {
        "eno1": {"mac": "52:54:00:00:00:01", "speed": "1G"},
        "ens1f0": {"speed": "25G", "link_speed": "10G", "vendor": "Mellanox"},
        "ens1f1": {"speed": "25G", "link": "down"},
    },
}


def parsed(status, **changes):
    machines = {"kvm01": {"status": status, "mac": "52:54:00:00:00:01"}}
    site = Simulator({"machines": machines, "hardware": {"kvm01": SERVER | changes}}).site
    (machine,) = site.machines.values()
    return parse_machine(machine_record(site, machine), Redactor())


def test_commissioning_finds_the_scenarios_hardware():
    machine = parsed("Ready")

    assert machine.hardware == Hardware("PowerEdge R650", "XK2P01", 64, 512 * 2**30, "1.13.2")
    assert [(n.name, n.speed, n.link_speed, n.link_up, n.is_boot, bool(n.vlan)) for n in machine.network] == [
        ("eno1", 1000, 1000, True, True, True),
        ("ens1f0", 25000, 10000, True, False, True),
        ("ens1f1", 25000, None, False, False, False),
    ]
    assert machine.network[1].vendor == "Mellanox"


def test_nothing_is_known_before_commissioning():
    machine = parsed("New")

    assert machine.hardware == Hardware()
    assert [(nic.speed, nic.link_up, nic.vendor) for nic in machine.network] == [(None, None, None)]


def test_maas_drops_only_two_placeholders():
    assert parsed("Ready", serial="0123456789").hardware.serial is None
    assert parsed("Ready", serial="Default string").hardware.serial == "Default string"


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"memory": 512}, "kvm01:memory\n  512 is not an amount of memory"),
        ({"nics": {"eno1": {"speed": "fast"}}}, "kvm01:nics:eno1:speed\n  'fast' is not the speed"),
        ({"nics": {"eno1": {"lnk": "down"}}}, "kvm01:nics:eno1:lnk\n  'lnk' is not a known key"),
    ],
)
def test_a_wrong_value_names_its_place(changes, said):
    with pytest.raises(ScenarioError, match=said):
        parsed("Ready", **changes)
