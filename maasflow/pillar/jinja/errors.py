"""Turns a template's exceptions into messages that quote no secret."""

import re

from jinja2 import TemplateNotFound, TemplateSyntaxError, UndefinedError
from jinja2.exceptions import SecurityError

from maasflow.model.patterns import SIMPLIFY
from maasflow.pillar.jinja.sandbox import TemplateRefused
from maasflow.pillar.minion import LET_SALT
from maasflow.pillar.redact import mask_quoted, may_hold_secret

_TAGS = ("block", "call", "filter", "for", "if", "macro", "raw", "set", "with")
_JINJA_WORDS = frozenset(
    {*_TAGS, *(f"end{tag}" for tag in _TAGS), *"()[]{}:,=", "elif", "else", "in", "name", "string", "integer"}
    | {"end of print statement", "end of statement block", "end of template", "int", "str", "list", "dict"}
)
_UNKNOWN_NAME = re.compile(r"No (filter|test) named|Encountered unknown tag")
_WHOLE_VALUE = re.compile(r"""\s*[\w-]+:\s+["']?\{\{[^{}]*\}\}["']?\s*""")
_LITERALLY = "To keep {{, {% or {# as text, put it between {% raw %} and {% endraw %}."


def explain(error: Exception, source: str) -> str:
    """The message for an exception on the template line `source`."""
    if isinstance(error, TemplateRefused):
        return str(error)
    if isinstance(error, RecursionError | SyntaxError | MemoryError):
        return "The template nests too deeply. Look for a macro that calls itself without end, or a cycle of imports."
    if isinstance(error, TimeoutError):
        return f"A regular expression takes the template past its time limit. {SIMPLIFY}"
    if isinstance(error, TemplateNotFound):
        return str(error.message)
    if isinstance(error, SecurityError):
        return "The template reaches into Python's internals, which the sandbox forbids."
    said = (getattr(error, "message", None) or str(error)).rstrip(".")
    # Jinja quotes the text that it could not parse, which may be part of a password with braces in it.
    names_are_safe = not may_hold_secret(source) or _WHOLE_VALUE.fullmatch(source)
    if not (names_are_safe and (isinstance(error, UndefinedError) or _UNKNOWN_NAME.match(said))):
        said = mask_quoted(said, _JINJA_WORDS)
    if _UNKNOWN_NAME.match(said) and not may_hold_secret(source):
        return f"Jinja: {said}. Correct the name if it is misspelt. Is it Salt's own? {LET_SALT}"
    if isinstance(error, UndefinedError) and "grains" in source:
        return f"Jinja: {said}. The only grains are id and those that you give with --grain KEY=VALUE."
    if isinstance(error, UndefinedError):
        return f"Jinja: {said}. Set it first, correct its name, or give it a default. {_LITERALLY}"
    return f"Jinja: {said}. {_LITERALLY}" if isinstance(error, TemplateSyntaxError) else f"Jinja: {said}."
