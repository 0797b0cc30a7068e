"""What commissioning found in a server, beside its NICs and disks."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hardware:
    """A server's identity and size. None means that MAAS does not know, as before the first commissioning."""

    product: str | None = None
    serial: str | None = None
    cpus: int | None = None  # threads, as MAAS counts them
    memory: int | None = None  # bytes
    firmware: str | None = None  # the mainboard's version, as its vendor writes it
