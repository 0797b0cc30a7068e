"""What can go wrong, with the exit code that each fault gives."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass


class MaasflowError(Exception):
    """Any fault that maasflow reports to people instead of a traceback."""

    exit_code = 1


class BadInput(MaasflowError, ValueError):
    """An argument or a file is wrong. Nothing was changed."""

    exit_code = 2


@dataclass(frozen=True)
class Problem:
    """One error or warning about a file that a person wrote."""

    message: str
    file: str | None = None
    line: int | None = None
    key: str | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        heading = ": ".join(part for part in (place, self.key) if part)
        return f"{heading}\n  {self.message}" if heading else self.message


class BadPillar(BadInput):
    """The pillar has errors; `problems` holds them all."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join(map(str, self.problems)))


class MaasUnusable(MaasflowError):
    """MAAS cannot be used at all: it never answered, it is not MAAS, or it refuses the key."""

    exit_code = 3


class BadJournal(BadInput):
    """The journal is corrupt, too new, or cannot be written. It is left as it is."""


class Busy(MaasflowError):
    """Another run holds some of these machines, or the lock on the region."""

    exit_code = 4


class PillarMismatch(MaasflowError):
    """What the pillar asks for cannot be done with what MAAS has. The text says why."""


class TooFewParts(PillarMismatch):
    """The machine lacks NICs or disks. `selectors` has the `match` of each entry that goes without, or None."""

    def __init__(self, message: str, selectors: Iterable[object] = ()) -> None:
        super().__init__(message)
        self.selectors = tuple(selectors)


class ApiError(MaasflowError):
    """One call to MAAS failed. The text is MAAS's own, without secrets."""


class MaasUnavailable(ApiError):
    """MAAS gave no usable reply, for reasons that have nothing to do with the machine. A write may have landed."""

    exit_code = 3


class TransientError(ApiError):
    """MAAS gave a reason that may pass (a 409, a 500, a power driver's 503). A write may have landed."""


class PowerFailed(TransientError):
    """MAAS could not reach the machine's BMC, or log in to it, and has undone the write."""


class RequestRejected(ApiError):
    """MAAS said no, and will say so again."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known word, with a leading blank; empty when none is near."""
    by_fold = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(word.casefold(), by_fold, n=1)
    return f' Did you mean "{by_fold[nearest[0]]}"?' if nearest else ""
