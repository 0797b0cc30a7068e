"""Text that must never be shown."""

from dataclasses import dataclass, field

MASK = "********"


@dataclass(frozen=True)
class Secret:
    """A password, a key or user data. Printing it gives a mask; only the MAAS client reads `text`."""

    text: str = field(repr=False)

    def __str__(self) -> str:
        return MASK
