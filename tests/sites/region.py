"""Hypothesis strategies for the region's sections of a pillar, all of which a new simulated MAAS can hold.

Subnets come from 198.51.100.0/24 and 203.0.113.0/24, and MACs from 52:54:00:dd, so machines may have the rest.
"""

import base64
import struct
from ipaddress import ip_network

from hypothesis import strategies as st

CIDRS = ["198.51.100.0/25", "198.51.100.128/25", "203.0.113.0/25", "203.0.113.128/25"]
KEYRING = "/usr/share/keyrings/ubuntu-cloudimage-keyring.gpg"
MIRROR = "http://images.example.com/stable/"

notes = st.sampled_from(["hall A", "Zoë's & co", "100%", "no", "0755", "a=b+c"])
flags = st.booleans()


def ssh_key(number, comment="ops@example.com"):
    """A well-formed public key, made of this number."""
    blob = b"".join(struct.pack(">I", len(part)) + part for part in (b"ssh-ed25519", bytes([number]) * 32))
    return f"ssh-ed25519 {base64.b64encode(blob).decode()} {comment}"


def entry(required=None, **optional):
    return st.fixed_dictionaries(required or {}, optional=optional)


def named(names, entries):
    return st.dictionaries(st.sampled_from(names), entries, max_size=2)


def some(*words):
    return st.lists(st.sampled_from(words), min_size=1, unique=True)


@st.composite
def networks(draw):
    """`fabrics`, `subnets`, and the `devices` and `dhcp_snippets` that refer to them."""
    vlan = entry(mtu=st.sampled_from([1500, 9000]), description=notes, name=st.sampled_from(["data", "lan 2"]))
    fabric = entry({"vlans": named(["0", "10", "20"], vlan)}, description=notes, class_type=st.just("10g"))
    fabrics = draw(named(["site", "storage"], fabric))
    for each in fabrics.values():
        if "20" in each["vlans"] and draw(flags):
            each["vlans"]["20"]["relay"] = 0
    subnets, devices = {}, {}
    for cidr in draw(st.lists(st.sampled_from(CIDRS), unique=True, max_size=3)):
        number, net = CIDRS.index(cidr), ip_network(cidr)
        subnet = draw(
            entry(
                {"cidr": st.just(cidr)},
                name=st.just(f"net-{number}"),
                description=notes,
                gateway_ip=st.sampled_from([str(net[1]), str(net[2])]),
                dns_servers=some(str(net[3]), str(net[4])),
                vlan=st.sampled_from([0, 10, 30]),
            )
        )
        if fabrics:
            subnet["fabric"] = draw(st.sampled_from(sorted(fabrics)))
        for kind, first in (("reserved", 40), ("dynamic", 80)):
            if draw(flags):
                start, end = net[first + draw(st.integers(0, 2))], net[first + draw(st.integers(20, 22))]
                span = {"start": str(start), "end": str(end), "type": kind, **draw(entry(comment=notes))}
                subnet.setdefault("ipranges", {})[kind] = span
        subnets[f"subnet{number}"] = subnet
        if draw(flags):
            link = {"ip_address": str(net[draw(st.integers(10, 11))]), **draw(entry(subnet=st.just(cidr)))}
            device = entry({"mac": st.just(f"52:54:00:dd:00:0{number}")}, description=notes, interface=st.just(link))
            devices[f"switch{number}"] = draw(device)
    scope = {"subnet": st.sampled_from(sorted(subnets))} if subnets else {}
    value = st.sampled_from(["option ntp-servers 192.0.2.123;", "# two lines\nmax-lease-time 600;\n"])
    snippets = draw(named(["ntp", "leases"], entry({"value": value}, description=notes, enabled=flags, **scope)))
    return {"fabrics": fabrics, "subnets": subnets, "devices": devices, "dhcp_snippets": snippets}


def catalogues():
    """The sections that refer to no other."""
    repository = entry(
        {"url": st.sampled_from(["http://repo.example.com/a", "http://ci:repo-s3cret@repo.example.com/b"])},
        distributions=some("jammy", "noble"),
        components=some("main", "extra"),
        arches=some("amd64", "arm64"),
        enabled=flags,
    )
    script = entry({"content": st.sampled_from(["#!/bin/sh\necho hi\n", "#!/bin/sh\necho ünï 1+1 &\n"])})
    return entry(
        domain=st.just("site.example.com"),
        domains=named(["lab.example.com", "maas"], entry(ttl=st.sampled_from([60, 300]), authoritative=flags)),
        zones=named(["hall-a", "hall b", "default"], entry(description=notes)),
        pools=named(["kvm", "ceph"], entry(description=notes)),
        tags=named(["gpu", "serial"], entry(comment=notes, kernel_opts=st.just("console=ttyS0,115200 quiet"))),
        sshprefs=st.lists(st.builds(ssh_key, st.integers(1, 3)), max_size=2),
        package_repositories=named(["tools", "drivers"], repository),
        commissioning_scripts=named(["60-firmware", "70-burn-in"], script),
        maas_config=entry(
            ntp_external_only=st.sampled_from([True, "no", "0"]),
            upstream_dns=st.sampled_from([["192.0.2.53", "192.0.2.54"], "192.0.2.54,192.0.2.53"]),
            kernel_opts=st.sampled_from(["", "console=ttyS0"]),
            default_dns_ttl=st.sampled_from([30, 45]),
        ),
    )


def images():
    """A boot source and what is selected from it, or nothing."""
    selection = entry({"release": st.just("noble")}, arches=st.just("amd64"), labels=st.just('"*"'))
    sections = {
        "boot_sources": st.just({"mirror": {"url": MIRROR, "keyring_file": KEYRING}}),
        "boot_sources_selections": named(["noble"], selection),
    }
    return st.just({}) | entry(sections)


def regions():
    """Keys for `maas:region`."""
    parts = st.tuples(networks(), catalogues(), images())
    return parts.map(lambda parts: {key: value for part in parts for key, value in part.items() if value})
