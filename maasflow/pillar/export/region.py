"""Exports a MAAS's region as the sections of a pillar."""

from collections.abc import Mapping
from typing import Any

from maasflow.model.region_state import DEFAULTS, Ref, Region, ResourceType, Value, text_of, vlan_ref
from maasflow.model.secret import Secret
from maasflow.model.topology import DEFAULT_FABRIC, is_numbered

Data = dict[str, Any]

#: The resources and default values of a new MAAS, which the export omits.
_BUILT_IN = {Ref(ResourceType.ZONE, "default"): {}, Ref(ResourceType.POOL, "default"): {"description": "Default pool"}}
_USUAL: Data = {"authoritative": True, "enabled": True, "mtu": 1500}
_REPOSITORY = "url distributions components arches disabled_pockets disabled_components key enabled"


def region_of(observed: Region, secrets: bool) -> Data:
    """The keys under `maas:region`, as plain data. Secrets are left out unless they are asked for."""
    export = _Export(observed, secrets)
    sections = {
        "maas_config": export.settings(),
        "fabrics": export.fabrics(),
        "subnets": export.subnets(),
        **export.domains(),
        "zones": export.named(ResourceType.ZONE, "description"),
        "pools": export.named(ResourceType.POOL, "description"),
        "tags": export.named(ResourceType.TAG, "comment definition kernel_opts"),
        "sshprefs": [" ".join(text_of(key["key"]).split()) for key in observed.every(ResourceType.SSH_KEY).values()],
        "package_repositories": export.named(ResourceType.REPOSITORY, _REPOSITORY),
        "dhcp_snippets": export.named(ResourceType.SNIPPET, "value description enabled subnet node", needs="value"),
        "commissioning_scripts": export.named(ResourceType.SCRIPT, "content", needs="content"),
        "testing_scripts": export.named(ResourceType.TEST, "content", needs="content"),
        "devices": export.devices(),
        **export.images(),
    }
    return _filled(sections)


def _filled(data: Data) -> Data:
    return {key: value for key, value in data.items() if value not in (None, "", [], {})}


def _add(section: Data, key: str, entry: Data) -> None:
    """Add the entry under this key, with a number appended if the key is taken."""
    keys = (key, *(f"{key}-{number}" for number in range(2, len(section) + 2)))
    section[next(each for each in keys if each not in section)] = entry


class _Export:
    def __init__(self, region: Region, secrets: bool) -> None:
        self._region, self._secrets = region, secrets

    def _plain(self, value: Value) -> Any:
        if isinstance(value, Secret):
            return value.text if self._secrets else None
        return value.name if isinstance(value, Ref) else list(value) if isinstance(value, tuple) else value

    def _entry(self, values: Mapping[str, Value], keys: str) -> Data:
        return _filled(
            {key: self._plain(values.get(key)) for key in keys.split() if values.get(key) != _USUAL.get(key)}
        )

    def named(self, thing: ResourceType, keys: str, needs: str | None = None) -> Data:
        section = {}
        for ref, values in self._region.every(thing).items():
            entry = self._entry(values, keys)
            built_in = entry == _BUILT_IN.get(ref) or (
                thing in (ResourceType.SCRIPT, ResourceType.TEST) and values.get("default")
            )
            if not built_in and (needs is None or needs in entry):
                section[ref.name] = entry
        return dict(sorted(section.items()))

    def settings(self) -> Data:
        section = {}
        for ref, values in self._region.every(ResourceType.SETTING).items():
            value, default = values["value"], DEFAULTS.get(ref.name)
            unset = value is None and default in ("true", "false", None)
            if not unset and text_of(value) != default and (self._secrets or not isinstance(value, Secret)):
                section[ref.name] = "" if value is None else self._plain(value)
        return dict(sorted(section.items()))

    def _leasing(self) -> set[Value]:
        """The VLANs with a dynamic range. DHCP can outlive its range, but no MAAS would turn it on without one."""
        subnets = {
            ref.parent for ref, values in self._region.every(ResourceType.RANGE).items() if values["type"] == "dynamic"
        }
        return {values["vlan"] for ref, values in self._region.every(ResourceType.SUBNET).items() if ref in subnets}

    def fabrics(self) -> Data:
        section = self.named(ResourceType.FABRIC, "description class_type")
        racks, leasing = list(self._region.every(ResourceType.RACK)), self._leasing()
        for ref, values in sorted(self._region.every(ResourceType.VLAN).items(), key=lambda vlan: int(vlan[0].name)):
            untagged = ref.name == "0"
            entry = self._entry(values, "description mtu" if untagged else "name description mtu")
            # An untagged VLAN may already serve DHCP in the target MAAS, so "off" is written too.
            if ref in leasing if values.get("dhcp") else untagged:
                entry["dhcp"] = bool(values.get("dhcp"))
            for key in ("primary_rack", "secondary_rack"):
                # A single rack controller need not be named, and in another MAAS it has another name.
                if isinstance(rack := values.get(key), Ref) and not (values.get("dhcp") and racks == [rack]):
                    entry[key] = rack.name
            if isinstance(relay := values.get("relay"), Ref):
                entry["relay"] = {"fabric": text_of(relay.parent), "vid": int(relay.name)}
            section.setdefault(text_of(ref.parent), {}).setdefault("vlans", {})[ref.name] = entry
        return {name: entry for name, entry in section.items() if not self._is_temporary(name, entry)}

    def _is_temporary(self, fabric: str, entry: Data) -> bool:
        """True for a fabric that is as commissioning made it, for a NIC that it could not place."""
        in_use = [values.get("vlan") for values in self._region.every(ResourceType.SUBNET).values()]
        bare = entry == {"vlans": {"0": {"dhcp": False}}} and vlan_ref(fabric, 0) not in in_use
        return bare and is_numbered(fabric) and fabric != DEFAULT_FABRIC

    def subnets(self) -> Data:
        section = {}
        for ref, values in self._region.every(ResourceType.SUBNET).items():
            entry = {"cidr": ref.name, **self._entry(values, "name description gateway_ip dns_servers")}
            if entry.get("name") == ref.name:
                del entry["name"]
            if isinstance(vlan := values.get("vlan"), Ref):
                entry |= {"fabric": text_of(vlan.parent), "vlan": int(vlan.name)}
            ranges = sorted(
                self._region.every(ResourceType.RANGE, ref).values(), key=lambda each: text_of(each["start"])
            )
            numbered = {str(n): self._entry(each, "start end type comment") for n, each in enumerate(ranges, 1)}
            section[ref.name] = _filled(entry | {"ipranges": numbered})
        return dict(sorted(section.items()))

    def _default_domain(self) -> str | None:
        return next(
            (ref.name for ref, values in self._region.every(ResourceType.DOMAIN).items() if values["default"]), None
        )

    def domains(self) -> Data:
        default, domains = self._default_domain(), self.named(ResourceType.DOMAIN, "authoritative ttl")
        others = {name: entry for name, entry in domains.items() if entry or name != default}
        return {"domain": None if default == "maas" else default, "domains": others}

    def devices(self) -> Data:
        addresses = {
            ref.parent: (ref, values) for ref, values in reversed(self._region.every(ResourceType.ADDRESS).items())
        }
        interfaces: dict[Ref | None, list[Ref]] = {}
        # The pillar links the first MAC.
        for ref in sorted(self._region.every(ResourceType.INTERFACE), key=lambda ref: (ref not in addresses, ref.name)):
            if ref.name:
                interfaces.setdefault(ref.parent, []).append(ref)
        section, default = {}, self._default_domain()
        for ref, values in self._region.every(ResourceType.DEVICE).items():
            if ref not in interfaces:
                continue
            macs = list(dict.fromkeys(each.name for each in interfaces[ref]))
            entry = {"mac": macs if len(macs) > 1 else macs[0], **self._entry(values, "description")}
            if link := addresses.get(interfaces[ref][0]):
                entry["interface"] = {"ip_address": link[0].name, **self._entry(link[1], "subnet")}
            section[ref.name if values["domain"] in (default, "") else f"{ref.name}.{values['domain']}"] = entry
        return dict(sorted(section.items()))

    def images(self) -> Data:
        sources: Data = {}
        selections: Data = {}
        for ref, values in self._region.every(ResourceType.SOURCE).items():
            source = self._entry(values, "url keyring_file keyring_data")
            if "url" not in source:
                continue
            _add(sources, ref.name.partition("://")[2].partition("/")[0] or "source", source)
            for selection, lists in sorted(
                self._region.every(ResourceType.SELECTION, ref).items(), key=lambda s: s[0].name
            ):
                system, _, release = selection.name.partition("/")
                chosen = {key: self._plain(words) for key, words in lists.items()}
                _add(selections, release, {"url": source["url"], "os": system, "release": release, **chosen})
        return {"boot_sources": sources, "boot_sources_selections": selections}
