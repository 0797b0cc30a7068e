"""Reads the site's VLANs and subnets."""

from __future__ import annotations

from maasflow.maas.client import Maas
from maasflow.maas.parse import Record, records_in, text_in
from maasflow.maas.region.fields import listed, number_in, record_in, words_in
from maasflow.model.topology import Subnet, Topology, Vlan


def read_topology(maas: Maas) -> Topology:
    """Every VLAN and subnet, in two requests."""
    fabrics, subnets = listed(maas, "fabrics"), listed(maas, "subnets")
    vlans = {number_in(vlan): _vlan(vlan) for fabric in fabrics for vlan in records_in(fabric, "vlans")}
    for subnet in subnets:  # its VLAN may have been made between the two requests
        if vlan := record_in(subnet, "vlan"):
            vlans.setdefault(number_in(vlan), _vlan(vlan))
    return Topology(tuple(vlans.values()), tuple(map(_subnet, subnets)))


def _vlan(record: Record) -> Vlan:
    return Vlan(
        id=number_in(record),
        vid=number_in(record, "vid"),
        fabric=text_in(record, "fabric"),
        fabric_id=number_in(record, "fabric_id"),
        name=text_in(record, "name"),
        description=text_in(record, "description"),
        mtu=number_in(record, "mtu") or Vlan.mtu,
        dhcp_on=bool(record.get("dhcp_on")),
        primary_rack=text_in(record, "primary_rack") or None,
        secondary_rack=text_in(record, "secondary_rack") or None,
    )


def _subnet(record: Record) -> Subnet:
    return Subnet(
        id=number_in(record),
        cidr=text_in(record, "cidr"),
        vlan_id=number_in(record_in(record, "vlan")),
        name=text_in(record, "name"),
        description=text_in(record, "description"),
        gateway_ip=text_in(record, "gateway_ip") or None,
        dns_servers=words_in(record, "dns_servers"),
    )
