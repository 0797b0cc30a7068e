"""Words for a template's faults, which quote no secret."""

from __future__ import annotations

import re

from jinja2 import TemplateNotFound, TemplateSyntaxError, UndefinedError
from jinja2.exceptions import SecurityError

from maasflow.pillar.jinja.sandbox import RequestRejected
from maasflow.pillar.minion import LET_SALT
from maasflow.pillar.secrecy import hints_at_secret, without_quotations

_TAGS = ("block", "call", "filter", "for", "if", "macro", "raw", "set", "with")
_JINJA_WORDS = frozenset(
    {*_TAGS, *(f"end{tag}" for tag in _TAGS), *"()[]{}:,=", "elif", "else", "in", "name", "string", "integer"}
    | {"end of print statement", "end of statement block", "end of template", "int", "str", "list", "dict"}
)
_NAMES_A_NAME = re.compile(r"No (filter|test) named|Encountered unknown tag")
_WHOLE_VALUE = re.compile(r"""\s*[\w-]+:\s+["']?\{\{[^{}]*\}\}["']?\s*""")
_LITERALLY = "To keep {{, {% or {# as text, put it between {% raw %} and {% endraw %}."


def explain(fault: Exception, source: str) -> str:
    """What went wrong on this line of a template."""
    if isinstance(fault, RequestRejected):
        return str(fault)
    if isinstance(fault, RecursionError | SyntaxError | MemoryError):
        return "The template nests too deeply. Look for a macro that calls itself without end, or a circle of imports."
    if isinstance(fault, TemplateNotFound):
        return str(fault.message)
    if isinstance(fault, SecurityError):
        return "The template reaches into Python's internals, which the sandbox forbids."
    said = (getattr(fault, "message", None) or str(fault)).rstrip(".")
    # Jinja quotes the text that it stumbled on, and that may be part of a password with braces in it.
    names_are_safe = not hints_at_secret(source) or _WHOLE_VALUE.fullmatch(source)
    if not (names_are_safe and (isinstance(fault, UndefinedError) or _NAMES_A_NAME.match(said))):
        said = without_quotations(said, _JINJA_WORDS)
    if _NAMES_A_NAME.match(said) and not hints_at_secret(source):
        return f"Jinja: {said}. Correct the name if it is misspelt. Is it Salt's own? {LET_SALT}"
    if isinstance(fault, UndefinedError) and "grains" in source:
        return f"Jinja: {said}. The only grains are id and those that you give with --grain KEY=VALUE."
    if isinstance(fault, UndefinedError):
        return f"Jinja: {said}. Set it first, correct its name, or give it a default. {_LITERALLY}"
    return f"Jinja: {said}. {_LITERALLY}" if isinstance(fault, TemplateSyntaxError) else f"Jinja: {said}."
