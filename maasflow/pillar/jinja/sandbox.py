"""A sandboxed Jinja environment with step, time and size limits, which tracks the line that writes each output."""

import functools
import re
import time
import warnings
from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, ValuesView
from contextlib import contextmanager
from operator import eq, ge, gt, le, lt, ne
from typing import Any

from jinja2 import StrictUndefined, Undefined, nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment

from maasflow.pillar import limits

_ENDLESS = "Look for a loop or a macro that never ends."
_TOO_MANY_BITS = f"The template computes a number of more than {limits.NUMBER_BITS} bits, the limit."
# These filters do not copy or print their input, so its size is not checked.
_UNCHECKED = frozenset({"attr", "count", "d", "default", "first", "items", "last", "length", "traverse"})
_PADDING = frozenset({"batch", "center", "expandtabs", "indent", "ljust", "rjust", "slice", "to_bytes", "zfill"})
_MULTIPLYING = frozenset({"join", "regex_replace", "replace", "wordwrap"})
_SERIALIZING = frozenset({"json", "tojson", "yaml", "yaml_encode"})
# Comparing or hashing visits a shared list each time that it occurs, in one call that nothing can interrupt.
_NESTING = (list, tuple, dict, set, ValuesView, ItemsView)
_COMPARING = frozenset({"changed", "count", "index", "remove", "sort"})
_COMPARISONS = (eq, ne, lt, le, gt, ge)
_TESTS = {"lteq": "le", "gteq": "ge", "notin": "in"}  # where an operator's name is not that of Jinja's test
# Jinja adds these to every call.
_SCOPES = ("_loop_vars", "_block_vars")
_FIELD_WIDTH = re.compile(r"[%:][-#+ .<>=^]*(\d{7,12})")


class TemplateRefused(Exception):
    """A template used an unsupported feature. The message holds no value from the file, so it is safe to show."""


class TemplateLimitError(TemplateRefused):
    """A template went past a limit."""


class _Tracer(CodeGenerator):
    """Compiles a template with calls that report its output locations and loop steps to the sandbox."""

    def visit_Output(self, node: nodes.Output, frame: Frame) -> None:
        for child in node.nodes:
            self._emit_location(child, frame)
            super().visit_Output(nodes.Output([child], lineno=child.lineno), frame)

    def visit_FilterBlock(self, node: nodes.FilterBlock, frame: Frame) -> None:
        self._emit_location(node, frame)
        super().visit_FilterBlock(node, frame)

    def visit_CallBlock(self, node: nodes.CallBlock, frame: Frame) -> None:
        self._emit_location(node, frame)
        super().visit_CallBlock(node, frame)

    def visit_For(self, node: nodes.For, frame: Frame) -> None:
        self._emit_location(node, frame)
        meter = nodes.EnvironmentAttribute("metered")
        node.iter = nodes.Call(meter, [node.iter], [], None, None, lineno=node.lineno)
        super().visit_For(node, frame)

    def visit_Concat(self, node: nodes.Concat, frame: Frame) -> None:
        self.write("environment.concat((")
        for part in node.nodes:
            self.visit(part, frame)
            self.write(", ")
        self.write("))")

    def visit_Compare(self, node: nodes.Compare, frame: Frame) -> None:
        first, *chained = node.ops
        if chained:
            ops = [nodes.Operand(each.op, _sized(each.expr)) for each in node.ops]
            super().visit_Compare(nodes.Compare(_sized(node.expr), ops), frame)
            return
        self.write(f"({'not ' * (first.op == 'notin')}environment.tests[{_TESTS.get(first.op, first.op)!r}](")
        self.visit(node.expr, frame)
        self.write(", ")
        self.visit(first.expr, frame)
        self.write("))")

    def visit_Tuple(self, node: nodes.Tuple, frame: Frame) -> None:
        self.write("environment.sized(" if node.ctx == "load" else "(")  # it may be hashed as a key
        super().visit_Tuple(node, frame)
        self.write(")")

    def _emit_location(self, node: nodes.Node, frame: Frame) -> None:
        # Buffered output becomes a value, and gets the location at which that value is printed.
        if frame.buffer is None:
            writer = (self.filename, node.lineno, isinstance(node, nodes.TemplateData))
            self.writeline(f"environment.writer = {writer!r}", node)


def _sized(value: nodes.Expr) -> nodes.Expr:
    return nodes.Call(nodes.EnvironmentAttribute("sized"), [value], [], None, None, lineno=value.lineno)


class Sandbox(SandboxedEnvironment):
    """The environment for one file. It checks its limits inline, since a timer signal would not reach a thread."""

    code_generator_class = _Tracer
    intercepted_binops = frozenset({"+", "*", "**", "%"})

    def __init__(self, filters: Mapping[str, Callable[..., Any]]) -> None:
        super().__init__(
            undefined=StrictUndefined,
            extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
            keep_trailing_newline=True,
            optimized=False,
            finalize=writable,
        )
        #: The file and line that wrote the latest output, and whether that was the template's own text.
        self.writer: tuple[str | None, int, bool] = (None, 1, False)
        self.seconds = limits.TEMPLATE_SECONDS
        self._steps = self._memory = 0
        self._started = time.thread_time()
        self._next_time_check = 0.0
        del self.globals["lipsum"]
        # Jinja keeps the backslash of "\d", as Salt's users expect, but Python warns of it and quotes the file. The
        # filter stays, since `catch_warnings` is not safe in threads.
        warnings.filterwarnings("ignore", category=DeprecationWarning, module=r"jinja2\.lexer")
        self.filters = {name: self.bounded(name, function) for name, function in {**self.filters, **filters}.items()}
        tests: dict[str, Any] = self.tests
        tests |= {name: functools.partial(self._compare, test) for name, test in tests.items() if test in _COMPARISONS}
        tests["in"] = self._is_in

    def bounded(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap a filter so that the limits apply to it."""

        @functools.wraps(function)
        def run(*args: Any, **kwargs: Any) -> Any:
            if name in _UNCHECKED:
                return function(*args, **kwargs)
            args = tuple(map(self._materialize, args))
            _check_predicted_size(name, [*args, *kwargs.values()])
            return self._account(function(*args, **kwargs))

        return run

    def sized(self, value: Any) -> Any:
        """Return the value, or raise if it is too large to compare or to hash."""
        check_text_size(value)
        self._check_time()
        return value

    def _compare(self, test: Callable[[Any, Any], bool], left: Any, right: Any) -> bool:
        nested = isinstance(left, _NESTING) and isinstance(right, _NESTING) and right
        return test(self.sized(left) if nested else left, right)

    def _is_in(self, value: Any, seq: Any) -> bool:
        if not isinstance(value, _NESTING):
            return value in seq
        self.sized(value)
        if not isinstance(seq, list | tuple | ValuesView | Iterator):
            return value in seq
        return any(self._account(item is value or item == value) for item in seq)

    def metered(self, items: Iterable[Any]) -> Iterator[Any]:
        """The items of a loop, each counted as a step."""
        for item in items:
            self.step()
            yield item

    def concat(self, parts: Iterable[Any]) -> str:
        """Join the parts of a `~`, a macro or a block."""
        texts = [str(writable(part)) for part in parts]
        _check_size(sum(map(len, texts)))
        return str(self._account("".join(texts)))

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Call a macro, a function or a method."""
        self.step()
        method = getattr(function, "__wrapped__", function)  # Jinja wraps str.format
        owner = getattr(method, "__self__", None)
        if isinstance(owner, str | bytes | int):
            args = tuple(map(self._materialize, args))
            _check_predicted_size(
                method.__name__, [owner, *args, *(kwargs[key] for key in kwargs if key not in _SCOPES)]
            )
        elif owner is not None and getattr(method, "__name__", "") in _COMPARING:
            self.sized(args or owner)
        result = super().call(context, function, *args, **kwargs)
        if isinstance(owner, list) and method.__name__ == "extend":
            _check_size(8 * len(owner))
        return self._account(result)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        """Compute an operator whose result can be much larger than its operands."""
        if isinstance(left, int) and isinstance(right, int):
            bits = (left.bit_length() - 1) * right if operator == "**" else left.bit_length() + right.bit_length()
            if bits > limits.NUMBER_BITS:
                raise TemplateLimitError(_TOO_MANY_BITS)
        elif operator == "*":
            times, repeated = (left, right) if isinstance(left, int) else (right, left)
            _check_size(_footprint(repeated) * times if isinstance(times, int) else 0)
        elif operator == "%":
            _check_predicted_size("format", [left, *(right if isinstance(right, tuple) else [right])])
        return self._account(super().call_binop(context, operator, left, right))

    @contextmanager
    def untimed(self) -> Iterator[None]:
        """Do not count this block's CPU time. It is for work with its own limits, such as parsing a file."""
        started = time.thread_time()
        yield
        self._started += time.thread_time() - started

    def _materialize(self, value: Any) -> Any:
        return list(self.metered(value)) if isinstance(value, Iterator) and not hasattr(value, "index0") else value

    def _account(self, value: Any) -> Any:
        size = _footprint(value)
        _check_size(size)
        self._memory += size
        if self._memory > limits.TEMPLATE_MEMORY:
            raise TemplateLimitError(
                f"The template makes more than {limits.TEMPLATE_MEMORY // 10**6} MB of values. {_ENDLESS}"
            )
        self._check_time()
        return value

    def step(self) -> None:
        """Count a loop iteration, a call or an import against the limits."""
        self._steps += 1
        if self._steps > limits.TEMPLATE_STEPS:
            raise TemplateLimitError(
                f"The template takes more than {limits.TEMPLATE_STEPS:,} steps, the limit. {_ENDLESS}"
            )
        self._check_time()

    def seconds_left(self) -> float:
        """The CPU time that the template may still use."""
        return self.seconds - (time.thread_time() - self._started)

    def _check_time(self) -> None:
        # CPU time is fair on a busy host, but reading it is a system call, so read it at most every 0.1 s.
        if (now := time.monotonic()) > self._next_time_check:
            self._next_time_check = now + 0.1
            if self.seconds_left() < 0:
                raise TemplateLimitError(f"The template runs for more than {self.seconds} s, the limit. {_ENDLESS}")


def _check_size(size: int) -> None:
    if size > limits.SIZE:
        raise TemplateLimitError(f"The template makes a value of more than {limits.SIZE // 10**6} MB, the limit.")


def _footprint(value: object) -> int:
    if isinstance(value, str | bytes):
        return len(value)
    return 8 * len(value) if isinstance(value, list | tuple) else 0


def check_text_size(value: object, *, refuse_undefined: bool = False) -> None:
    """Refuse a value that would be too long as text. Nested shared lists are small in memory but large as text."""
    size, waiting = 0, [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str | bytes):
            size += len(item)
        elif isinstance(item, list | tuple | set | dict | ValuesView | ItemsView):
            inner = [*item, *item.values()] if isinstance(item, dict) else [*item]
            size += limits.CHARACTERS_PER_VALUE * len(inner)
            waiting += inner
        elif refuse_undefined and isinstance(item, Undefined):
            str(item)  # raises; inside a list it would be written as the word "Undefined"
        _check_size(size)


def writable(value: Any) -> Any:
    """Return the value, or raise if it is too large to print or has an undefined part."""
    if not isinstance(value, str | int):
        check_text_size(value, refuse_undefined=True)
    return value


def _check_predicted_size(name: str, arguments: list[Any]) -> None:
    """Refuse a filter or a method whose result would exceed the size limit, before it allocates the memory."""
    check_text_size(arguments, refuse_undefined=name in _SERIALIZING)
    texts = [argument for argument in arguments if isinstance(argument, str)]
    if name in _PADDING or name == "format":
        lines = sum(text.count("\n") + text.count("\t") for text in texts) if name in _PADDING else 0
        widths = [argument for argument in arguments if isinstance(argument, int) and name in _PADDING]
        widths += [int(width) for text in texts[:1] if name == "format" for width in _FIELD_WIDTH.findall(text)]
        _check_size(sum(widths) * (lines + 1))
    elif name == "round" and any(isinstance(n, int) and abs(n) > limits.NUMBER_BITS for n in arguments[1:]):
        raise TemplateLimitError(_TOO_MANY_BITS)  # rounding computes 10 ** precision
    elif name in _MULTIPLYING:
        lengths = sorted(len(argument) for argument in arguments if isinstance(argument, str | list | tuple | range))
        _check_size(lengths[-1] * lengths[-2] if len(lengths) > 1 else 0)
