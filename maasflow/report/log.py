"""A run as one timestamped line for each change."""

from collections.abc import Callable

from maasflow.model.events import Changed, Event, Notice, Recovering, Sent, Started
from maasflow.model.result import Outcome
from maasflow.model.text import counted
from maasflow.report.lines import ABSENT, Line, Style, outcome_words, stamped


def style_of(change: Changed) -> Style:
    """The style for a machine's state."""
    if change.outcome is Outcome.REACHED:
        return Style.GOOD
    if change.outcome is None:
        return Style.WARNING if change.troubled else Style.PLAIN
    return Style.PLAIN if change.outcome is Outcome.IGNORED else Style.BAD


def remark(change: Changed) -> str:
    """A machine's outcome and note, or an empty string if it has neither."""
    outcome = outcome_words(change.outcome) if change.outcome else ""
    return ": ".join(part for part in (outcome, change.note) if part)


def _state_text(change: Changed) -> str:
    detail = remark(change)
    return f"{change.machine}: {change.status or ABSENT}" + (f" ({detail})" if detail else "")


def recovery_words(event: Recovering) -> str:
    """The status that was found, the recipe, the attempt and MAAS's message."""
    text = f"{event.machine}: {event.found} -> {event.recipe}, attempt {event.attempt} of {event.attempts}"
    return text + (f" ({event.why})" if event.why else "")


def line_for(event: Event) -> Line | None:
    """The log line for an event, or None if the event is not logged."""
    match event:
        case Started():
            budget = f"up to {counted(event.attempts, 'recovery attempt')} each" if event.attempts else "recovery off"
            return stamped(event.at, f"Goal: {event.goal}, for {counted(len(event.machines), 'machine')}; {budget}")
        case Changed():
            return stamped(event.at, _state_text(event), style_of(event))
        case Recovering():
            return stamped(event.at, recovery_words(event), Style.WARNING)
        case Sent(error=None):
            return stamped(event.at, f"{event.machine}: sent: {event.summary}")
        case Sent():
            return stamped(event.at, f"{event.machine}: not confirmed: {event.summary}: {event.error}", Style.WARNING)
        case Notice():
            return stamped(event.at, event.text, Style.WARNING)
    return None


class RunLog:
    """A listener for pipes, files and CI."""

    def __init__(self, write: Callable[[Line], None]) -> None:
        self._write = write
        self._last_text: dict[str, str] = {}

    def __call__(self, event: Event) -> None:
        if isinstance(event, Changed):
            # A new deadline or attempt is a change too, but would give the same words again.
            text = _state_text(event)
            if self._last_text.get(event.machine) == text:
                return
            self._last_text[event.machine] = text
        if line := line_for(event):
            self._write(line)
