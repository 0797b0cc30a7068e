"""The writes that change a region, and the plan and the result that hold them."""

from collections.abc import Sequence
from dataclasses import dataclass

from maasflow.model.actions import RegionChange
from maasflow.model.region_state import Ref, ResourceType, Value, text_of
from maasflow.model.secret import Secret
from maasflow.model.text import counted, printable

Pairs = tuple[tuple[str, str], ...]

_LONGEST_VALUE = 200
_IN_THE_NAME = {
    (ResourceType.RANGE, "start"),
    (ResourceType.RANGE, "end"),
    (ResourceType.ADDRESS, "ip"),
    (ResourceType.SSH_KEY, "key"),
}


def _shown(value: Value) -> str:
    if isinstance(value, Secret | Ref):
        return printable(str(value))
    text = text_of(value).strip()
    if "\n" in text or len(text) > _LONGEST_VALUE:
        return f"({counted(len(text.splitlines()), 'line')}, {len(text)} characters)"
    return printable(text) or "(none)"


@dataclass(frozen=True)
class Edit:
    """One field's new and old value."""

    key: str
    new: Value
    old: Value = None

    def describe(self, value: Value) -> str:
        """`value` for display, without a noun that would repeat the key."""
        said = isinstance(value, Ref) and value.type.noun.lower() == self.key
        return _shown(value).partition(" ")[2] if said else _shown(value)

    @property
    def label(self) -> str:
        """The key for display."""
        return "VLAN" if self.key == "vlan" else self.key


@dataclass(frozen=True)
class ResourceChange(RegionChange):
    """One write to one resource."""

    ref: Ref
    edits: tuple[Edit, ...] = ()

    @property
    def target(self) -> str:
        return printable(str(self.ref))

    @property
    def kind(self) -> str:
        """The section of the pillar that it comes from."""
        return self.ref.type.section


@dataclass(frozen=True)
class CreateResource(ResourceChange):
    """Create the resource."""

    name = "create"

    @property
    def summary(self) -> str:
        # The target's name holds a range's ends, an address and a key already.
        news = (edit for edit in self.edits if (self.ref.type, edit.key) not in _IN_THE_NAME)
        values = ", ".join(f"{edit.label} {edit.describe(edit.new)}" for edit in news)
        return f"create with {values}" if values else "create"


@dataclass(frozen=True)
class UpdateResource(ResourceChange):
    """Change some of the resource's fields."""

    name = "update"

    @property
    def summary(self) -> str:
        moves = (f"{edit.label} from {edit.describe(edit.old)} to {edit.describe(edit.new)}" for edit in self.edits)
        return "change " + ", ".join(moves)


@dataclass(frozen=True)
class DisruptiveUpdate(UpdateResource):
    """Change a value that machines in use may depend on."""

    destructive = True


@dataclass(frozen=True)
class Rename(UpdateResource):
    """Rename the resource. Later changes use the new name."""


@dataclass(frozen=True)
class RenameDomain(Rename):
    """Rename the default domain, so that the old DNS names stop resolving."""

    destructive = True

    @property
    def kind(self) -> str:
        return "domain"

    @property
    def summary(self) -> str:
        return f"{super().summary}, and with it the FQDN of every machine in it"


@dataclass(frozen=True)
class MakeDefault(ResourceChange):
    """Make a domain the one that new machines get."""

    name = "set-default"

    @property
    def kind(self) -> str:
        return "domain"

    @property
    def summary(self) -> str:
        return f"make it the default in place of {_shown(self.edits[0].old)}"


@dataclass(frozen=True)
class Unlink(ResourceChange):
    """Remove a device's address, to replace it with the pillar's."""

    name = "unlink"
    destructive = True

    @property
    def summary(self) -> str:
        return "give up this address for the pillar's"


@dataclass(frozen=True)
class BootImage:
    """An image that a selection asks for."""

    selection: Ref
    architecture: str  # or * for any

    def __str__(self) -> str:
        return self.selection.name + ("" if self.architecture == "*" else f" for {self.architecture}")

    def is_among(self, held: frozenset[tuple[str, str]]) -> bool:
        """True if it is one of these (name, architecture) pairs."""
        return any(name == self.selection.name and self.architecture in ("*", cpu) for name, cpu in held)


@dataclass(frozen=True)
class Import(ResourceChange):
    """Start an import of the selected images."""

    name = "import"
    images: tuple[BootImage, ...] = ()

    @property
    def summary(self) -> str:
        return printable(f"import {', '.join(map(str, self.images))}")


@dataclass(frozen=True)
class RegionPlan:
    """Every write in order, and each target for which the pillar cannot be followed, with the reason."""

    changes: tuple[ResourceChange, ...] = ()
    errors: Pairs = ()
    owners: Pairs = ()  # see `describe_errors`


@dataclass(frozen=True)
class RegionResult:
    """The writes that were made, and each target that does not match the pillar, with the reason."""

    changes: tuple[ResourceChange, ...] = ()
    errors: Pairs = ()
    owners: Pairs = ()  # see `describe_errors`


def describe_errors(errors: Sequence[tuple[Ref | str, str]]) -> tuple[Pairs, Pairs]:
    """Each distinct (target, reason), and (target, owner) for nested targets: a VLAN's owner is its fabric."""
    owners = ((ref, ref.root) for ref, _ in errors if isinstance(ref, Ref) and ref.parent)
    return (
        tuple(dict.fromkeys((printable(str(target)), why) for target, why in errors)),
        tuple(dict.fromkeys((printable(str(ref)), printable(str(owner))) for ref, owner in owners)),
    )
