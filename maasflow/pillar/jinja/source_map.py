"""Maps a template's output back to the source files and lines that produced it."""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable

from maasflow.pillar.jinja.values import LocatedValue
from maasflow.pillar.nodes import Node, Scalar, SequenceNode, SourceLocation


class SourceMap:
    """Maps rendered lines to template lines. It stores where each run of lines starts."""

    def __init__(self, file: str) -> None:
        self._starts = [1]
        self._writers = [(file, 1, False)]
        self._line = 1
        self._line_is_blank = True

    def add(self, output: str, file: str, line: int, literal: bool) -> None:
        """Record the next piece of output. A line belongs to whatever wrote its first visible character."""
        breaks = output.count("\n")
        if breaks or self._line_is_blank:
            skipped = 0 if self._line_is_blank else 1
            self._starts.append(self._line + skipped)
            self._writers.append((file, line + skipped if literal else line, literal))
            self._line += breaks
            self._line_is_blank = not output[output.rfind("\n") + 1 :].strip()

    def place(self, line: int) -> SourceLocation:
        """The template's line for this rendered line."""
        run = bisect_right(self._starts, line) - 1
        file, first, literal = self._writers[run]
        return SourceLocation(file, first + line - self._starts[run] if literal else first)


class PrintedValues:
    """The values that each line of a template printed from another place, such as an imported file."""

    def __init__(self) -> None:
        self._places: defaultdict[tuple[SourceLocation, str], deque[SourceLocation]] = defaultdict(deque)

    def note(self, printer: SourceLocation, values: Iterable[LocatedValue]) -> None:
        """Record that the template line `printer` prints these values."""
        for value in values:
            if value.place.line:
                self._places[printer, value.typed].append(value.place)

    def relocate(self, node: Node) -> None:
        """Set the location of each printed key and value in a newly parsed tree to where it was first written."""
        if not self._places:
            return
        if isinstance(node, Scalar):
            node.place = self._origin(node.place, str(node.value))
        elif isinstance(node, SequenceNode):
            for item in node.items:
                self.relocate(item)
        else:
            for key, child in node.entries.items():
                node.places[key] = self._origin(node.places[key], key)
                self.relocate(child)

    def _origin(self, place: SourceLocation, text: str) -> SourceLocation:
        waiting = self._places.get((place, text))
        return waiting.popleft() if waiting else place
