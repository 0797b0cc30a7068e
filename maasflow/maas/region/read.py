"""Reads a region's resources, topology and images."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial

from maasflow.maas.client import Maas
from maasflow.maas.parse import Record, number_in, parse_vlan, record_in, records_in, text_in
from maasflow.maas.region.resources import ENDPOINTS, parse_resources, value_of
from maasflow.maas.responses import NotFound
from maasflow.maas.transport import Fields, path
from maasflow.model.errors import MaasUnavailable, RequestRejected
from maasflow.model.observed import Images
from maasflow.model.region_state import Ref, Region, Resource, ResourceType, Value, secrets_in
from maasflow.model.scripts import Script
from maasflow.model.secret import Secret
from maasflow.model.topology import Subnet, Topology

_IS_TEST = {0: False, 2: True}  # by a script's type
_QUERIES = {
    ResourceType.SCRIPT: {"type": "commissioning", "include_script": "1"},
    ResourceType.TEST: {"type": "testing", "include_script": "1"},
}


def read_region(
    maas: Maas, kinds: Collection[ResourceType], settings: Iterable[str] = (), *, skip_failing: bool = False
) -> Region:
    """Read these resource types and settings: one request for each, and one for each boot source's selections.

    What MAAS refuses to show goes into `unreadable`. With `skip_failing`, so does what fails while MAAS is up.
    """
    items: dict[Ref, Resource] = {}
    unreadable: dict[Ref, str] = {}
    images: set[tuple[str, str]] = set()

    def attempt(ref: Ref, read: Callable[[], object]) -> None:
        if why := _why_unreadable(maas, read, skip_failing):
            unreadable[ref] = why

    def read_type(kind: ResourceType, parent: Ref | None = None) -> None:
        where = ENDPOINTS[kind].collection.format(parent=parent and items[parent].id)
        for record in list_records(maas, *where.split("/")[:-1], query=_QUERIES.get(kind)):
            for ref, item in parse_resources(kind, record, parent):
                items.setdefault(ref, item)  # if several share a name, keep the oldest

    def read_setting(ref: Ref) -> None:
        items[ref] = Resource(ref.name, {"value": value_of(get_config(maas, ref.name), ref.name)})

    for kind, endpoint in ENDPOINTS.items():
        if kind in kinds and "{parent}" not in endpoint.collection:
            attempt(Ref(kind), partial(read_type, kind))
    for source in Region(items).every(ResourceType.SOURCE) if ResourceType.SELECTION in kinds else ():
        attempt(Ref(ResourceType.SELECTION), partial(read_type, ResourceType.SELECTION, source))
    for setting in (Ref(ResourceType.SETTING, name) for name in settings):
        attempt(setting, partial(read_setting, setting))
    if ResourceType.IMAGES in kinds:
        attempt(Ref(ResourceType.IMAGES), lambda: images.update(available_images(maas)))
    register_secrets(maas, (value for item in items.values() for value in item.values.values()))
    return Region(_with_racks_by_name(items), frozenset(images), unreadable)


def _why_unreadable(maas: Maas, read: Callable[[], object], skip_failing: bool, tries: int = 2) -> str | None:
    """Call `read`. None if it worked; otherwise MAAS's refusal, or a failure that was no outage."""
    try:
        read()
    except RequestRejected as refusal:
        return str(refusal).partition(" (valid settings are")[0]
    except MaasUnavailable as failure:
        if not skip_failing:
            raise
        maas.transport.get(path("users"), dict, {"op": "whoami"})  # raises in an outage
        # The first failure may be an outage that has just ended.
        return _why_unreadable(maas, read, skip_failing, tries - 1) if tries > 1 else str(failure)
    return None


def register_secrets(maas: Maas, values: Iterable[Value]) -> None:
    """Redact the secrets among these values from MAAS's later messages."""
    for value in values:
        if isinstance(value, Secret):
            maas.add_secrets([value, *secrets_in(value.text)])


def _with_racks_by_name(items: dict[Ref, Resource]) -> dict[Ref, Resource]:
    racks: dict[Value, Ref] = {item.id: ref for ref, item in items.items() if ref.type is ResourceType.RACK}
    for ref, item in items.items():
        if ref.type is ResourceType.VLAN:
            served = {key: racks[id_] for key, id_ in item.values.items() if key.endswith("_rack") and id_ in racks}
            items[ref] = replace(item, values={**item.values, **served})
    return items


def read_topology(maas: Maas) -> Topology:
    """Every VLAN and subnet, in two requests."""
    fabrics, subnets = list_records(maas, "fabrics"), list_records(maas, "subnets")
    vlans = {number_in(vlan): parse_vlan(vlan) for fabric in fabrics for vlan in records_in(fabric, "vlans")}
    for subnet in subnets:  # its VLAN may have been made between the two requests
        if vlan := record_in(subnet, "vlan"):
            vlans.setdefault(number_in(vlan), parse_vlan(vlan))
    return Topology(tuple(vlans.values()), tuple(map(_subnet, subnets)))


def _subnet(record: Record) -> Subnet:
    return Subnet(
        id=number_in(record),
        cidr=text_in(record, "cidr"),
        vlan_id=number_in(record_in(record, "vlan")),
        name=text_in(record, "name"),
        gateway_ip=text_in(record, "gateway_ip") or None,
    )


def read_names(maas: Maas, kind: str) -> frozenset[str]:
    """The name of every "zone", "pool" or "domain"."""
    where = "resourcepools" if kind == "pool" else f"{kind}s"
    return frozenset(text_in(record, "name") for record in list_records(maas, where))


def read_scripts(maas: Maas) -> tuple[Script, ...]:
    """Every commissioning and testing script, without its text."""
    return tuple(_script(record) for record in list_records(maas, "scripts") if record.get("type") in _IS_TEST)


def _script(record: Record) -> Script:
    tags, parameters = record.get("tags"), record_in(record, "parameters")
    return Script(
        text_in(record, "name"),
        _IS_TEST[record["type"]],
        tuple(map(str, tags)) if isinstance(tags, list) else (),
        bool(record.get("destructive")),
        {name: text_in(record_in(parameters, name), "type") for name in parameters},
        bool(record.get("default")),
    )


def read_images(maas: Maas) -> Images:
    """The complete images, the default one, and the kernels."""
    records = list_records(maas, "boot-resources")
    parts = ((text_in(record, "name"), text_in(record, "architecture").partition("/")) for record in records)
    kernels = frozenset((name, cpu, kernel) for name, (cpu, _, kernel) in parts)
    return Images(_complete_images(maas, records), _default(maas), kernels)


def available_images(maas: Maas) -> frozenset[tuple[str, str]]:
    """The name and architecture of each complete image."""
    return _complete_images(maas, list_records(maas, "boot-resources"))


def _complete_images(maas: Maas, records: list[Record]) -> frozenset[tuple[str, str]]:
    images: set[tuple[str, str]] = set()
    for record in records:
        name = text_in(record, "name")
        image = (name if "/" in name else f"custom/{name}", text_in(record, "architecture").partition("/")[0])
        if image in images or record.get("bootloader-type"):
            continue
        # MAAS lists an image from the start of its download or upload, and from 3.5 on also after that has failed.
        if _is_complete(maas, record):
            images.add(image)
    return frozenset(images)


def is_importing(maas: Maas) -> bool:
    """Whether MAAS is fetching images now."""
    return maas.transport.get(path("boot-resources"), bool, {"op": "is_importing"})


def _is_complete(maas: Maas, record: Record) -> bool:
    try:
        sets = record_in(maas.transport.get(path("boot-resources", number_in(record)), dict), "sets")
    except NotFound:
        return False
    except RequestRejected:  # MAAS itself will judge the deployment
        return True
    return any(record_in(sets, version).get("complete") for version in sets)


def _default(maas: Maas) -> str | None:
    try:
        system, series = get_config(maas, "default_osystem"), get_config(maas, "default_distro_series")
    except RequestRejected:  # only an admin may read settings
        return None
    return f"{system}/{series}" if system and series else None


def list_records(maas: Maas, *where: str | int, query: Fields | None = None) -> list[Record]:
    """The records of a collection, oldest first."""
    records = [each for each in maas.transport.get(path(*where), list, query) if isinstance(each, dict)]
    return sorted(records, key=number_in)


def get_config(maas: Maas, name: str) -> object:
    """One of MAAS's settings. There is no call that reads several."""
    return maas.transport.get(path("maas"), object, {"op": "get_config", "name": name})
