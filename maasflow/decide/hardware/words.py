"""How hardware is named in messages."""

from collections import Counter
from collections.abc import Iterable

from maasflow.model.disks import Device, in_units
from maasflow.model.expect import in_memory_units
from maasflow.model.matching import in_speed_units

UNKNOWN = "unknown"
_PHRASES = {"cpus": "{} CPUs", "memory": "{} of memory", "disks": "disks {}", "nics": "NICs {}"}


def shown(what: str, value: str | int | None) -> str:
    """A field of `Hardware` for display."""
    if value is None:
        return UNKNOWN
    return in_memory_units(int(value)) if what == "memory" else str(value)


def having(what: str, value: str) -> str:
    """What follows "has": `448 GiB of memory`, `firmware 1.9`."""
    if value == UNKNOWN:
        return f"an unknown {'number of CPUs' if what == 'cpus' else 'amount of memory' if what == 'memory' else what}"
    if value == "none":
        return f"no {'NICs' if what == 'nics' else what}"
    return _PHRASES.get(what, what + " {}").format(value)


def medium(disk: Device) -> str | None:
    """The tag by which commissioning tells a flash disk from a spinning one."""
    return next((tag for tag in ("ssd", "rotary") if tag in disk.tags), None)


def disk_words(disk: Device) -> str:
    """Such as `960G ssd`."""
    return " ".join(filter(None, (in_units(disk.size), medium(disk))))


def nic_words(speed: int | None, link_up: bool | None, link_speed: int | None) -> str:
    """Such as `25G up`, `25G up at 10G` or `25G down`."""
    link = {True: "up", False: "down", None: "with an unknown link"}[link_up]
    slower = f" at {in_speed_units(link_speed)}" if link_speed and link_speed != speed else ""
    return f"{in_speed_units(speed) if speed else 'of unknown speed'} {link}{slower}"


def tally(parts: Iterable[str]) -> str:
    """Such as `12 x 16T rotary, 480G ssd`."""
    return ", ".join(part if count == 1 else f"{count} x {part}" for part, count in Counter(parts).items())
