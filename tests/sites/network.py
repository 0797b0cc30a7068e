"""Generated `interfaces` for a pillar, with the hardware and the region that they need.

Give `interfaces(number)` to `definition(number)`, for numbers 1 to 9. Its machine needs HARDWARE, and its site either
REGION in the pillar or NETWORKS under the scenario's `networks`. Every result can be deployed.
"""

from ipaddress import ip_network
from typing import NamedTuple

from hypothesis import strategies as st

from tests.harness import mac


class Net(NamedTuple):
    name: str
    fabric: str
    vid: int
    cidr: str

    @property
    def gateway(self):
        return str(ip_network(self.cidr)[1])


BOOT = Net("192.0.2.0/24", "fabric-0", 0, "192.0.2.0/24")  # the simulator's own
NETS = (
    Net("storage", "fabric-0", 100, "198.51.100.0/25"),
    Net("storage6", "fabric-0", 100, "2001:db8:100::/64"),
    Net("tenants", "fabric-0", 200, "198.51.100.128/25"),
    Net("backup", "back", 0, "203.0.113.0/25"),
    Net("replicas", "back", 100, "203.0.113.128/25"),
)
NICS = 4
HARDWARE = {"nics": NICS}
NETWORKS = [{**net._asdict(), "gateway_ip": net.gateway} for net in NETS]
REGION = {
    "fabrics": {"fabric-0": {"vlans": {100: {}, 200: {}}}, "back": {"vlans": {100: {}}}},
    "subnets": {
        net.name: {"name": net.name, "cidr": net.cidr, "fabric": net.fabric, "vlan": net.vid, "gateway_ip": net.gateway}
        for net in NETS
    },
}

_NIC_NAMES = ("eth0", "eth1", "eth2", "eth3", "lan0", "lan1")
_BOND = {
    "bond_mode": st.sampled_from(["802.3ad", "active-backup"]),
    "lacp_rate": st.sampled_from(["fast", "slow"]),
    "miimon": st.sampled_from([0, 200]),
}
_BRIDGE = {"stp": st.booleans(), "forward_delay": st.sampled_from([0, 4])}


def nic_mac(number, slot):
    """The MAC of one of a simulated machine's NICs."""
    return f"{4 * slot - 2:02x}{mac(number)[2:]}" if slot else mac(number)


class _Drawing:
    def __init__(self, draw, number):
        self.draw, self.number, self.entries = draw, number, {}
        self.names = draw(st.permutations(_NIC_NAMES))
        self.addresses = {}

    def pick(self, *choices):
        return self.draw(st.sampled_from(choices))

    def add(self, key, mtu, optional=None, **keys):
        extras = {"mtu": st.just(mtu), "tags": st.sampled_from([["fast"], ["fast", "uplink"]]), **(optional or {})}
        self.entries[key] = keys | self.draw(st.fixed_dictionaries({}, optional=extras))
        return key

    def next_key(self, word):
        return f"{word}{sum(key.startswith(word) for key in self.entries)}"

    def stack(self, slots):
        """A NIC or a bond, with what is built on it."""
        boots = 0 in slots
        fabric = "fabric-0" if boots else self.pick("fabric-0", "back")
        mtu = self.pick(1500, 9000)
        nics = [self.add(f"nic{n}", mtu, {"name": st.just(self.names[n])}, mac=nic_mac(self.number, n)) for n in slots]
        top = nics[0] if len(nics) == 1 else self.add(self.next_key("bond"), mtu, _BOND, type="bond", parents=nics)
        end = self.segment(top, fabric, 0, mtu, boots)
        if not any("subnet" in link or "ip" in link for link in self.entries[end]["links"]):
            self.entries[end]["vlan"] = {"fabric": fabric, "vid": 0}
        for vid in sorted({net.vid for net in NETS if net.fabric == fabric} - {0}):
            if self.pick(False, True):
                own = self.pick(1500, mtu)
                parent = self.pick(top, end) if "mtu" not in self.entries[end] else end
                self.segment(self.add(f"{parent}-v{vid}", own, type="vlan", parent=parent, vid=vid), fabric, vid, own)

    def segment(self, key, fabric, vid, mtu, boots=False):
        """Links on the interface, or on a new bridge on it."""
        if self.pick(False, False, True):
            key = self.add(self.next_key("br"), mtu, _BRIDGE, type="bridge", parent=key)
        nets = [net for net in (BOOT, *NETS) if (net.fabric, net.vid) == (fabric, vid)]
        some = [["auto"], ["static"], ["dhcp"], ["static", "static"], ["auto", "auto"], ["dhcp", "static"]]
        modes = self.pick(*some, *([] if boots else [[], ["unconfigured"]]))
        self.entries[key]["links"] = [self.link(mode, self.pick(*nets)) for mode in modes]
        return key

    def link(self, mode, net):
        link = {"mode": mode}
        if mode == "auto" or self.pick(False, True):
            link["subnet"] = self.pick(net.cidr, net.name)
        if mode == "static":
            # High in the subnet's lower half: clear of DHCP's range, and of the addresses that MAAS hands out first.
            self.addresses[net] = used = self.addresses.get(net, -1) + 1
            link["ip"] = str(ip_network(net.cidr)[40 + 8 * self.number + used])
        if mode in ("auto", "static") and self.pick(False, False, True):
            link["gateway"] = net.gateway
        return link


@st.composite
def interfaces(draw, number=1):
    """One machine's `interfaces`. The NIC that boots is always described; the others may be left out."""
    drawing = _Drawing(draw, number)
    slots = draw(st.permutations(range(NICS)))
    while slots:
        size = drawing.pick(1, 2)
        group, slots = slots[:size], slots[size:]
        if 0 in group or drawing.pick(False, True, True):
            drawing.stack(group)
    return drawing.entries
