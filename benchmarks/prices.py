"""The processor seconds that each request costs a region, as measured on MAAS 3.4.10 and 3.7.3.

They were fixed before any tuning. Do not change them to meet a goal.
"""

from __future__ import annotations

from maasflow.sim.exchange import Exchange

VERSIONS = ("3.4", "3.7")

#: By op; for a write without one, by method and the last collection in its path.
_WRITES_3_4 = {
    "POST machines": 0.727,
    "PUT machines": 0.666,
    "DELETE machines": 0.147,
    "abort": 0.114,
    "allocate": 0.53,
    "commission": 0.666,
    "deploy": 1.302,
    "mark_broken": 0.497,
    "mark_fixed": 0.447,
    "override_failed_testing": 0.566,
    "release": 0.717,
    "set_storage_layout": 0.652,
    "set_workload_annotations": 0.389,  # not measured: the price of lock, which also saves little and returns a record
    "PUT interfaces": 0.098,
    "create_bond": 0.215,
    "create_vlan": 0.11,
    "link_subnet": 0.122,
    "unlink_subnet": 0.14,
    "POST partitions": 0.042,
    "POST raids": 0.174,
    "format": 0.046,
    "mount": 0.047,
    "set_boot_disk": 0.039,
    "add_tag": 0.083,
    "remove_tag": 0.076,
}
_WRITES_3_7 = {"POST machines": 1.66, "DELETE machines": 0.127, "allocate": 0.265, "deploy": 1.775, "release": 0.5}
#: A write that was not measured on 3.7 costs as much more than on 3.4 as those five do together: 1.26 times.
_DEARER_WRITE = sum(_WRITES_3_7.values()) / sum(_WRITES_3_4[name] for name in _WRITES_3_7)
WRITES = {"3.4": _WRITES_3_4, "3.7": {name: cost * _DEARER_WRITE for name, cost in _WRITES_3_4.items()} | _WRITES_3_7}

#: On 3.7, against 3.4: one machine's record, which also stands for the reads that were not measured; and events.
_DEARER_READ, _DEARER_EVENTS = 2.78, 2.4
_EMPTY_LIST_3_7, _LIST_3_7, _RECORD_3_7 = 0.06, 0.15, 0.0555


def write_name(method: str, path: str, op: str | None) -> str:
    """A write's key in WRITES."""
    collections = path.split("/")[:-1:2]  # the other segments are ids
    return op or f"{method} {collections[-1]}"


def read_price(version: str, path: str, records: int, on_3_4: float) -> float:
    """What a read costs, given the simulator's price for it, which was measured on 3.4."""
    if version == "3.4":
        return on_3_4
    if path == "machines/":
        return _LIST_3_7 + _RECORD_3_7 * records if records else _EMPTY_LIST_3_7
    return on_3_4 * (_DEARER_EVENTS if path == "events/" else _DEARER_READ)


def price(version: str, exchange: Exchange) -> float:
    """What a request in the simulator's log cost."""
    if exchange.is_write:
        return WRITES[version][write_name(exchange.method, exchange.path, exchange.op)]
    return read_price(version, exchange.path, exchange.records, exchange.cost)
