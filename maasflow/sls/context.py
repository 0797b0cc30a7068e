"""What a function or a state knows of the run that calls it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from maasflow.api._options import options_of
from maasflow.model.checked import Checked
from maasflow.model.errors import MaasflowError
from maasflow.model.events import Listener

T = TypeVar("T")


@dataclass(frozen=True)
class Context:
    """The pillar, the connection settings, and whether this is a test run."""

    pillar: Mapping[str, Any] | Checked = field(repr=False)
    connection: Mapping[str, Any] = field(repr=False)  # the API's keywords: url, api_key, clock, journal, state_dir...
    test: bool = False
    on_event: Listener | None = None
    lowstate: Sequence[Mapping[str, Any]] = field(default=(), repr=False)  # Salt's low chunks of this run
    on_error: Callable[[MaasflowError], None] | None = None  # a return value keeps only an error's text

    def caught(self, error: MaasflowError) -> MaasflowError:
        """Report an error to `on_error` before it becomes a return value, and return it."""
        if self.on_error:
            self.on_error(error)
        return error

    def call(self, function: Callable[..., T], /, *args: Any, **given: Any) -> T:
        """Call an API function with `given`, and with each part of this context that it takes."""
        own = {"pillar": self.pillar, "on_event": self.on_event, **self.connection}
        return function(*args, **taken_by(function, own) | given)


def taken_by(function: Callable[..., Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the options that an API function takes."""
    return {name: options[name] for name in options_of(function) if name in options}
