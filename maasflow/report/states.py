"""Applied states, laid out as Salt lays them out, and as a JSON document."""

from collections.abc import Iterator, Mapping
from typing import Any

from maasflow.model.applied import Applied, StateResult
from maasflow.model.text import counted, printable
from maasflow.report.json_output import FORMAT, Document
from maasflow.report.lines import Line, Style, one_line

_RULE = "-" * 10
_MARGIN = 14
_STYLES = {True: Style.GOOD, False: Style.BAD, None: Style.WARNING}


def state_lines(applied: Applied) -> list[Line]:
    """Each state's block, and the summary."""
    lines = [Line("local:")]
    for state in applied.states:
        lines += [Line(row, _STYLES[state.result], wraps=False) for row in _block(state)]
    return [*lines, Line(), *_summary(applied)]


def states_document(applied: Applied) -> Document:
    """The applied states, as a JSON document."""
    return {
        "format": FORMAT,
        "ok": not applied.exit_code,
        "test": applied.test,
        "error": applied.error,
        "states": [{**vars(state), "seconds": round(state.seconds, 3)} for state in applied.states],
        "not_run": list(applied.not_run),
    }


def _block(state: StateResult) -> Iterator[str]:
    yield _RULE
    yield from _field("ID", one_line(state.id))
    yield from _field("Function", state.function)
    if state.name != state.id:
        yield from _field("Name", one_line(state.name))
    yield from _field("Result", str(state.result))
    yield from _field("Comment", state.comment)
    yield from _field("Duration", f"{state.seconds * 1000:.3f} ms")
    yield from _field("Changes", "")
    if state.changes:
        yield from _nested(state.changes, _MARGIN)


def _field(label: str, text: str) -> Iterator[str]:
    """Continuation lines are indented, so that none can be mistaken for a field."""
    first, *more = _rows(text)
    yield f"{label:>{_MARGIN - 2}}: {first}".rstrip()
    yield from ((" " * _MARGIN + row).rstrip() for row in more)


def _rows(text: str) -> list[str]:
    return printable(text).rstrip().split("\n")


def _nested(value: Any, indent: int) -> Iterator[str]:
    margin = " " * indent
    if isinstance(value, Mapping):
        yield margin + _RULE
        for key, item in value.items():
            yield f"{margin}{one_line(str(key))}:"
            yield from _nested(item, indent + 4)
    elif isinstance(value, list):
        for item in value:
            if isinstance(item, Mapping | list):
                yield f"{margin}|_"
                yield from _nested(item, indent + 2)
            else:
                yield f"{margin}- {one_line(str(item))}"
    else:
        yield from ((margin + row).rstrip() for row in _rows(str(value)))


def _summary(applied: Applied) -> Iterator[Line]:
    states = applied.states
    failed = sum(state.result is False for state in states)
    counts = {
        "unchanged": sum(state.result is None for state in states),
        "changed": sum(bool(state.changes) for state in states),
    }
    detail = ", ".join(f"{word}={count}" for word, count in counts.items() if count)
    yield Line("Summary for local")
    yield Line("-" * 12)
    yield Line(f"Succeeded: {len(states) - failed}" + (f" ({detail})" if detail else ""), Style.GOOD)
    yield Line(f"Failed:    {failed}", Style.BAD if failed else Style.PLAIN, wraps=False)
    yield Line("-" * 12)
    yield Line(f"Total states run:     {len(states)}", wraps=False)
    yield Line(f"Total run time: {sum(state.seconds for state in states):.3f} s")
    if applied.error:
        left = f" Not run: {counted(len(applied.not_run), 'state')}." if applied.not_run else ""
        yield Line(f"Stopped: {applied.error}.{left}", Style.BAD)
