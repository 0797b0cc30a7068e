"""What a simulated MAAS holds, read from its raw records, without what differs between two equal sites."""

import json

_OWN = {"id", "uuid", "resource_uri", "system_id", "created", "updated", "history", "primary_rack", "secondary_rack"}
_REGION = (
    *("fabrics/", "subnets/", "ipranges/", "domains/", "zones/", "resourcepools/", "tags/", "devices/"),
    *("account/prefs/sshkeys/", "package-repositories/", "dhcp-snippets/", "boot-sources/"),
)
_RECORD = ("status_name", "architecture", "power_type", "zone", "pool", "domain", "tag_names", "description")
_SETUP = ("distro_series", "interface_set", "blockdevice_set", "boot_disk", "raids", "volume_groups", "bcaches")


def _plain(value):
    if isinstance(value, list):
        return sorted(map(_plain, value), key=lambda item: json.dumps(item, sort_keys=True))
    if not isinstance(value, dict):
        return value
    leased = {"ip_address"} if value.get("mode") in ("auto", "dhcp") else set()
    return {key: _plain(item) for key, item in value.items() if key not in _OWN | leased and not key.endswith("_id")}


def _read(sim, path):
    status, reply = sim.call("admin", "GET", path)
    assert status == 200, (path, reply)
    return reply


def machines(sim):
    return {
        record["hostname"]: _plain({key: record[key] for key in (*_RECORD, *_SETUP)})
        for record in _read(sim, "machines/")
    }


def holdings(sim):
    return {path: _plain(_read(sim, path)) for path in _REGION} | machines(sim)


def left_out(exported):
    """Apart from DHCP on the simulator's boot VLAN, which has no dynamic range, so that no pillar may ask for it."""
    return [note for note in exported.left_out if not note.startswith("fabrics: fabric-0: vlans: 0: dhcp: ")]
