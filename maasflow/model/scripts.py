"""Commissioning and testing scripts: those that MAAS has, and those that a machine is to run."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from maasflow.model.secret import Secret

#: MAAS's word for "no test".
NONE = "none"
#: The tag of the tests that MAAS runs when it is given no choice.
DEFAULT_TESTS = "commissioning"
#: The tag of the commissioning scripts that run only when they are asked for.
NOT_BY_DEFAULT = "noauto"


@dataclass(frozen=True)
class Script:
    """A script that MAAS has, or that the pillar uploads."""

    name: str
    is_test: bool
    tags: tuple[str, ...] = ()
    destructive: bool = False
    parameters: Mapping[str, str] = field(default_factory=dict)  # the type of each, such as "storage" or "url"
    built_in: bool = False


@dataclass(frozen=True)
class ScriptLibrary:
    """The scripts that a machine can be given."""

    scripts: tuple[Script, ...] = ()
    not_uploaded: Mapping[str, str] = field(default_factory=dict)  # why MAAS lacks the pillar's text, by name
    error: str = ""  # why MAAS's scripts could not be listed

    def selected(self, words: Iterable[str], is_test: bool) -> list[Script]:
        """The scripts of one kind that have one of these words as their name, or as a tag."""
        wanted = set(words)
        return [each for each in self.scripts if each.is_test is is_test and wanted & {each.name, *each.tags}]


@dataclass(frozen=True)
class ScriptChoice:
    """What to run, by name or tag. None leaves the choice to MAAS, and an empty `tests` means no test."""

    tests: tuple[str, ...] | None = None
    commissioning: tuple[str, ...] | None = None
    parameters: tuple[tuple[str, str | Secret], ...] = ()  # by `NAME`, or by `SCRIPT_NAME` for one script
    destructive: tuple[str, ...] = ()  # in a write: the scripts among these that overwrite disks

    @property
    def summary(self) -> str:
        """The end of a write's summary; empty for MAAS's default."""
        parts = [f"run {', '.join(self.commissioning)}"] if self.commissioning else []
        if self.tests is not None:
            parts.append(f"test with {', '.join(self.tests)}" if self.tests else "no test")
        return "".join(f"; {part}" for part in (*parts, *self.overwritten))

    @property
    def overwritten(self) -> list[str]:
        """What each destructive script overwrites, in words."""
        targets = {name: dict(self.parameters).get(f"{name}_storage", "all") for name in self.destructive}
        return [f"{name} overwrites {'every disk' if disks == 'all' else disks}" for name, disks in targets.items()]


class Part(NamedTuple):
    """The words for the tests of one kind of hardware."""

    test: str
    fault: str  # what a failed one may mean


#: By the name under which a machine's record sums them up.
PARTS = {
    "storage": Part("a storage test", "a bad disk"),
    "memory": Part("a memory test", "bad memory"),
    "cpu": Part("a CPU test", "a bad CPU, or poor cooling"),
    "network": Part("a network test", "a bad NIC, cable or route"),
    "other": Part("a test", "a hardware fault"),
}


def override_warning(part: str) -> str:
    """What to say of a machine that is in use although a test of this kind failed."""
    return f"{PARTS[part].test} failed and was overridden, so it may have {PARTS[part].fault}"
