"""A failed try, and its cause."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cause:
    """A kind of trouble that many machines can share."""

    key: str  # stable, for scripts: `bmc-unreachable`
    title: str  # a few words for people
    check: str  # what to look at
    alternative: str | None = None  # the key of another cause that MAAS's words fit as well; `title` names both


@dataclass(frozen=True)
class Failure:
    """One try that went wrong, with what MAAS held about it before a recipe could erase that."""

    at: float
    status: str
    cause: Cause
    message: str = ""  # what MAAS said
    script: str | None = None  # the script, test or log that failed
    excerpt: str = ""  # the lines around its first error, or else its last lines
    events: tuple[str, ...] = ()  # this try's, oldest first
    attempt: int = 0  # how many recipes had been started before it; the next one, if any, answered it
    excerpt_at_error: bool = False  # True if the error is in the excerpt's first lines, False if it is the log's end
