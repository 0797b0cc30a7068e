"""Reads a region's resources, topology and images."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from maasflow.maas.client import Maas
from maasflow.maas.parse import Record, number_in, parse_vlan, record_in, records_in, text_in
from maasflow.maas.region.resources import ENDPOINTS, parse_resources, value_of
from maasflow.maas.responses import NotFound
from maasflow.maas.transport import Fields, path
from maasflow.model.errors import RequestRejected
from maasflow.model.observed import Images
from maasflow.model.region_state import Ref, Region, Resource, ResourceType, Value, secrets_in
from maasflow.model.secret import Secret
from maasflow.model.topology import Subnet, Topology

_QUERIES = {ResourceType.SCRIPT: {"type": "commissioning", "include_script": "1"}}


def read_region(maas: Maas, kinds: Collection[ResourceType], settings: Iterable[str] = ()) -> Region:
    """Read these resource types and settings: one request for each, and one for each boot source's selections."""
    items: dict[Ref, Resource] = {}
    unreadable: dict[Ref, str] = {}
    images: frozenset[tuple[str, str]] = frozenset()

    @contextmanager
    def reading(ref: Ref) -> Iterator[None]:
        try:
            yield
        except RequestRejected as refusal:
            unreadable[ref] = str(refusal).partition(" (valid settings are")[0]

    def read(kind: ResourceType, parent: Ref | None = None) -> None:
        where = ENDPOINTS[kind].collection.format(parent=parent and items[parent].id)
        with reading(Ref(kind)):
            for record in list_records(maas, *where.split("/")[:-1], query=_QUERIES.get(kind)):
                for ref, item in parse_resources(kind, record, parent):
                    items.setdefault(ref, item)  # if several share a name, keep the oldest

    for kind, endpoint in ENDPOINTS.items():
        if kind in kinds and "{parent}" not in endpoint.collection:
            read(kind)
    for source in Region(items).every(ResourceType.SOURCE) if ResourceType.SELECTION in kinds else ():
        read(ResourceType.SELECTION, source)
    for name in settings:
        with reading(ref := Ref(ResourceType.SETTING, name)):
            items[ref] = Resource(name, {"value": value_of(get_config(maas, name), name)})
    if ResourceType.IMAGES in kinds:
        with reading(Ref(ResourceType.IMAGES)):
            images = available_images(maas)
    register_secrets(maas, (value for item in items.values() for value in item.values.values()))
    return Region(_with_racks_by_name(items), images, unreadable)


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


def read_images(maas: Maas) -> Images:
    """The complete images, and the default one."""
    return Images(available_images(maas), _default(maas))


def available_images(maas: Maas) -> frozenset[tuple[str, str]]:
    """The name and architecture of each complete image."""
    # Asked first: an import that ends in between must not leave a short list looking final.
    importing = is_importing(maas)
    images: set[tuple[str, str]] = set()
    for record in list_records(maas, "boot-resources"):
        name = text_in(record, "name")
        image = (name if "/" in name else f"custom/{name}", text_in(record, "architecture").partition("/")[0])
        if image in images or record.get("bootloader-type"):
            continue
        # MAAS lists an image from the start of its download or upload.
        if not (importing or record.get("type") == "Uploaded") or _is_complete(maas, record):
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
