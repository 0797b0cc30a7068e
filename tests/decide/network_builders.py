"""One Ready machine in the simulator, and the client that changes its interfaces."""

from contextlib import suppress

from maasflow.decide.network import changes
from maasflow.maas import connect, find_credentials
from maasflow.maas.network import NetworkWriter
from maasflow.maas.region import read_topology
from maasflow.model.errors import ApiError
from maasflow.pillar import load
from tests.harness import Lab, definition, held
from tests.sites.network import HARDWARE, NETWORKS, nic_mac


def nic(slot, **keys):
    return {"mac": nic_mac(1, slot), **keys}


def spec_of(interfaces=None, **keys):
    checked = load([{"maas": {"region": {"machines": {"kvm01": definition(1, interfaces=interfaces, **keys)}}}}])
    assert checked.ok, checked.errors
    return checked.fleet.machines["kvm01"]


class NetworkLab:
    def __init__(self, *earlier):
        """`earlier` are pillars that the machine has been given already."""
        self.harness = Lab(machines={"kvm01": held(1, "Ready")}, hardware={"*": HARDWARE}, networks=NETWORKS)
        self.sim = self.harness.sim
        self.maas = connect(
            find_credentials(self.harness.connection["url"], self.sim.api_key), adapter=self.sim.adapter()
        )
        self.maas.site()
        self.system_id = self.sim.machine("kvm01").system_id
        self.topology = read_topology(self.maas)
        for interfaces in earlier:
            self.apply(spec_of(interfaces))

    @property
    def machine(self):
        return self.maas.read(self.system_id)

    def __getitem__(self, name):
        return next(each for each in self.machine.network if each.name == name)

    def changes(self, spec):
        return changes(spec, self.machine, self.topology)

    def apply(self, spec, stop_after=None, last_twice=False):
        """Send the changes, or the first few, and give their summaries."""
        machine = self.machine
        writes = changes(spec, machine, self.topology)[:stop_after]
        writer = NetworkWriter(self.maas.transport, machine)
        for write in writes:
            writer.send(write)
        if writes and last_twice:
            with suppress(ApiError):
                writer.send(writes[-1])
        return [write.summary for write in writes]

    def by_hand(self, method, name, op=None, /, **fields):
        """A person changes an interface, or with no name makes one."""
        path = f"nodes/{self.system_id}/interfaces/" + (f"{self[name].id}/" if name else "")
        status, reply = self.sim.call("admin", method, path, op, **fields)
        assert status < 300, reply

    def vlan_id(self, fabric, vid):
        return next(vlan.id for vlan in self.topology.vlans if (vlan.fabric, vlan.vid) == (fabric, vid))

    def snapshot(self):
        """The network from MAAS's raw record, without ids, and without the links that give no address."""
        record = self.sim.call("admin", "GET", f"machines/{self.system_id}/")[1]
        routes = {family["link_id"] for family in record["default_gateways"].values()}

        def words(link):
            address = link["ip_address"] if link["mode"] == "static" else ""
            return link["mode"], link.get("subnet", {}).get("cidr", ""), address, link["id"] in routes

        return {
            each["name"]: {
                **{key: each[key] for key in ("type", "mac_address", "params", "enabled")},
                **{key: sorted(each[key]) for key in ("parents", "tags")},
                "vlan": each["vlan"] and (each["vlan"]["fabric"], each["vlan"]["vid"]),
                "links": sorted(words(link) for link in each["links"] if link["mode"] != "link_up"),
            }
            for each in record["interface_set"]
        }
