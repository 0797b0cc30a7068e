"""What commissioning found in a server, beside its NICs and disks."""

import re
from dataclasses import dataclass

# What firmware reports when its maker has set no serial, with only the letters and digits kept.
_PLACEHOLDER = re.compile(
    r"|0+|f+|x+|0?1234567(?:89?0?)?(?:abc?d?e?f?)?|na|none|null|empty|unknown|invalid|oem|default(?:string)?"
    r"|tobefilledbyoem|not(?:specified|applicable|available|set|settable)"
    r"|(?:system|chassis|baseboard)?serial(?:number|num)?0*"
)


@dataclass(frozen=True)
class Hardware:
    """A server's identity and size. None means that MAAS does not know, as before the first commissioning."""

    product: str | None = None
    serial: str | None = None
    cpus: int | None = None  # threads, as MAAS counts them
    memory: int | None = None  # bytes
    firmware: str | None = None  # the mainboard's version, as its vendor writes it


def is_placeholder(serial: str) -> bool:
    """True for a serial that many servers share, such as "To be filled by O.E.M."."""
    return bool(_PLACEHOLDER.fullmatch(re.sub(r"[\W_]", "", serial.casefold())))
