"""Renders Jinja, and remembers which line of the template wrote each line of the result."""

from __future__ import annotations

import re
import traceback
from bisect import bisect_right

from jinja2 import TemplateNotFound, TemplateSyntaxError, UndefinedError
from jinja2.exceptions import SecurityError

from maasflow.pillar import limits
from maasflow.pillar.reading import Text
from maasflow.pillar.sandbox import Overrun, Sandbox
from maasflow.pillar.secrecy import hints_at_secret, without_quotations
from maasflow.pillar.tree import Place, Unreadable

_TAGS = ("block", "call", "filter", "for", "if", "macro", "raw", "set", "with")
_JINJA_WORDS = frozenset(
    {*_TAGS, *(f"end{tag}" for tag in _TAGS), *"()[]{}:,=", "elif", "else", "in", "name", "string", "integer"}
    | {"end of print statement", "end of statement block", "end of template", "int", "str", "list", "dict"}
)
_NAMES_A_NAME = re.compile(r"No (filter|test) named|Encountered unknown tag")
_WHOLE_VALUE = re.compile(r"""\s*[\w-]+:\s+["']?\{\{[^{}]*\}\}["']?\s*""")
_LITERALLY = "To keep {{, {% or {# as text, put it between {% raw %} and {% endraw %}."


class _Origins:
    """Runs of rendered lines, each with the line of the template that began it."""

    def __init__(self, file: str) -> None:
        self._starts = [1]
        self._writers = [(file, 1, False)]
        self._line = 1
        self._line_is_blank = True

    def add(self, output: str, file: str, line: int, literal: bool) -> None:
        """Note the next piece of output. A line belongs to whatever wrote its first visible character."""
        breaks = output.count("\n")
        if breaks or self._line_is_blank:
            skipped = 0 if self._line_is_blank else 1
            self._starts.append(self._line + skipped)
            self._writers.append((file, line + skipped if literal else line, literal))
            self._line += breaks
            self._line_is_blank = not output[output.rfind("\n") + 1 :].strip()

    def place(self, line: int) -> Place:
        """The template's line for this rendered line."""
        run = bisect_right(self._starts, line) - 1
        file, first, literal = self._writers[run]
        return Place(file, first + line - self._starts[run] if literal else first)


def render(text: Text) -> Text:
    """What the template writes."""
    sandbox, origins = Sandbox(), _Origins(text.file)
    outputs, size = [], 0
    try:
        code = sandbox.compile(text.content, text.file, text.file)
        for output in sandbox.template_class.from_code(sandbox, code, sandbox.make_globals(None)).generate():
            file, line, literal = sandbox.writer
            size += len(output)
            if size > limits.SIZE:
                raise Overrun(f"The template writes more than {limits.SIZE // 10**6} MB, the limit.")
            outputs.append(output)
            origins.add(output, file or text.file, line, literal)
    except Exception as fault:  # a template can raise whatever Python can
        line = _line_of(fault, text.file) or sandbox.writer[1]
        source = "".join(text.content.split("\n", line)[line - 1 : line])
        raise Unreadable(_explain(fault, source), Place(text.file, line)) from None
    return Text(text.file, "".join(outputs), origins.place)


def _line_of(fault: Exception, file: str) -> int | None:
    if isinstance(fault, TemplateSyntaxError):
        return fault.lineno
    lines = [line for frame, line in traceback.walk_tb(fault.__traceback__) if frame.f_code.co_filename == file]
    return lines[-1] if lines and not isinstance(fault, RecursionError) else None


def _explain(fault: Exception, source: str) -> str:
    if isinstance(fault, Overrun):
        return str(fault)
    if isinstance(fault, RecursionError | SyntaxError | MemoryError):
        return "The template nests too deeply. Look for a macro that calls itself without end."
    if isinstance(fault, TemplateNotFound):
        return "A template cannot include or import another file: give each file as a pillar of its own."
    if isinstance(fault, SecurityError):
        return "The template reaches into Python's internals, which the sandbox forbids."
    said = (getattr(fault, "message", None) or str(fault)).rstrip(".")
    # Jinja quotes the text that it stumbled on, and that may be part of a password with braces in it.
    names_are_safe = not hints_at_secret(source) or _WHOLE_VALUE.fullmatch(source)
    if not (names_are_safe and (isinstance(fault, UndefinedError) or _NAMES_A_NAME.match(said))):
        said = without_quotations(said, _JINJA_WORDS)
    if isinstance(fault, UndefinedError):
        return f"Jinja: {said}. Set it first, correct its name, or give it a default. {_LITERALLY}"
    return f"Jinja: {said}. {_LITERALLY}" if isinstance(fault, TemplateSyntaxError) else f"Jinja: {said}."
