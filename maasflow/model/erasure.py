"""An erasure that MAAS has logged as finished."""

from dataclasses import dataclass

#: What each kind asks of MAAS. Its events do not say which method it then used on a disk.
KINDS = {
    "full": "zeros over the whole disk, unless MAAS uses the drive's secure erase",
    "secure": "the drive's secure erase, or else zeros over the whole disk",
    "secure-or-quick": "the drive's secure erase, or else only the start and the end of the disk",
    "quick": "only the start and the end of the disk, unless MAAS uses the drive's secure erase",
    "site": "as MAAS's settings say, which may be only the start and the end of the disk",
}


@dataclass(frozen=True)
class ErasedDisk:
    """A physical disk, as the machine's record has it."""

    name: str
    serial: str | None
    model: str | None
    size: int  # bytes


@dataclass(frozen=True)
class FinishedErasure:
    """What MAAS shows of it."""

    kind: str  # a key of KINDS
    system_id: str
    event_id: int  # of the event that says it finished
    logged: str  # that event's time, as MAAS wrote it
    disks: tuple[ErasedDisk, ...] = ()

    @property
    def method(self) -> str:
        """The kind, in words."""
        return KINDS.get(self.kind, self.kind)
