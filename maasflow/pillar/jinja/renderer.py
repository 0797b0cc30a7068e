"""Renders a file's Jinja with what Salt gives a pillar: its variables, functions, filters and imports."""

import inspect
import posixpath
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any

from jinja2 import FunctionLoader, Template, TemplateNotFound, TemplateSyntaxError
from jinja2.runtime import Context
from jinja2.utils import missing

from maasflow.pillar import limits
from maasflow.pillar.files import Roots, SourceText, read, sls_name
from maasflow.pillar.jinja.errors import explain
from maasflow.pillar.jinja.salt_calls import salt_for
from maasflow.pillar.jinja.salt_filters import FILTERS, TESTS, WRITERS, DataTags, printed
from maasflow.pillar.jinja.sandbox import Sandbox, TemplateLimitError, TemplateRefused, writable
from maasflow.pillar.jinja.source_map import PrintedValues, SourceMap
from maasflow.pillar.jinja.values import LocatedValue, located_values, refuse_repeats, values_of
from maasflow.pillar.minion import Minion, WatchedGrains
from maasflow.pillar.nodes import LimitError, Node, SourceError, SourceLocation
from maasflow.pillar.yaml_parser import is_json, parse_json, parse_yaml

_PYTHON_2 = {"iteritems": "items", "iterkeys": "keys", "itervalues": "values", "has_key": "__contains__"}


class _Context(Context):
    def resolve_or_missing(self, key: str) -> Any:
        # The pillar is converted only for a template that uses it.
        found = super().resolve_or_missing(key)
        if found is missing and key == "pillar" and isinstance(self.environment, Renderer):
            return self.environment.minion.pillar()
        return found


class Renderer(Sandbox):
    """The environment for one pillar file and everything that it imports."""

    context_class = _Context

    def __init__(self, text: SourceText, roots: Roots, minion: Minion, variables: Mapping[str, Any]) -> None:
        writers = {name: self._recording(write) for name, write in WRITERS.items()}
        loaders = {f"load_{kind}": partial(self._load_filter, kind) for kind in ("yaml", "json", "text")}
        super().__init__({**FILTERS, **writers, **loaders})
        self.minion, self._roots, self._text = minion, roots, text
        self._texts = {text.file: text}
        self._parsed: dict[tuple[str, str], list[Node]] = {}
        self._importing = [text.file]
        self._printed = PrintedValues()
        self.add_extension(DataTags)
        self.loader = FunctionLoader(self._source)
        self.finalize = self._printable
        self.tests.update(TESTS)
        self._path = roots.name_of(text.file)
        grains = WatchedGrains(minion, self._current_line)
        self.globals.update(
            {"salt": salt_for(minion, grains), "grains": grains, "opts": {"id": minion.id}, "raise": _raise},
            **_path_variables(self._path),
        )
        self.globals.update(variables)

    def documents(self) -> Iterator[Node]:
        """The trees that the file renders to."""
        try:
            text = self._render(self._text, {})
        except SourceError:
            raise
        except Exception as error:  # a template can raise whatever Python can
            raise self._located(error) from None
        for document in _trees(text):
            self._printed.relocate(document)
            yield document

    def join_path(self, template: str, parent: str) -> str:
        """A name that starts with a dot is relative to the file that imports it."""
        self.step()
        if not template.startswith(("./", "../")):
            return template
        folder = posixpath.dirname(self._path if parent == self._text.file else parent)
        return posixpath.normpath(posixpath.join(folder, template))

    def getattr(self, obj: Any, attribute: str) -> Any:
        """An attribute. A mapping also has the methods that pillars written for Salt on Python 2 call."""
        if attribute in _PYTHON_2 and isinstance(obj, dict):
            return getattr(obj, _PYTHON_2[attribute])
        return super().getattr(obj, attribute)

    def import_data(self, name: str, kind: str, context: Context | None) -> Any:
        """Implements `import_yaml`, `import_json` and `import_text`."""
        importer = self._importing[-1]
        text = self._read(self.join_path(str(name), self._roots.name_of(importer)))
        if text.file in self._importing:
            cycle = " > ".join([*self._importing[self._importing.index(text.file) :], text.file])
            raise TemplateRefused(f"These files import each other in a cycle: {cycle}. Remove one import.")
        writer, printed_values, self._printed = self.writer, self._printed, PrintedValues()
        self._importing.append(text.file)
        if text.has_jinja:
            text = self._render(text, context.get_all() if context else {})
        value = text.content if kind == "text" else self._imported(text)
        self._importing.pop()
        self.writer, self._printed = writer, printed_values
        return value

    def load_data(self, content: object, kind: str, file: str, line: int, straight: bool) -> Any:
        """Implements `load_yaml`, `load_json` and `load_text`."""
        text = SourceText(
            file, str(content), lambda inner: SourceLocation(file, line + inner - 1 if straight else line)
        )
        return text.content if kind == "text" else self._data(list(_trees(text)))

    def _imported(self, text: SourceText) -> Any:
        key = (text.file, text.content)
        if key not in self._parsed:
            first = all(file != text.file for file, _ in self._parsed)
            with self.untimed() if first else nullcontext():
                self._parsed[key] = list(_trees(text))
                for tree in self._parsed[key]:
                    self._printed.relocate(tree)
                return self._data(self._parsed[key])
        return self._data(self._parsed[key])

    def _data(self, trees: list[Node]) -> Any:
        if len(trees) > 1:
            raise SourceError('A template takes one document of data: remove the "---" above this.', trees[1].place)
        for tree in trees:
            refuse_repeats(tree)
        return values_of(trees[0]) if trees else None

    def _load_filter(self, kind: str, content: object) -> Any:
        file, line, _ = self.writer
        return self.load_data(content, kind, file or self._text.file, line, False)

    def _render(self, text: SourceText, variables: Mapping[str, Any]) -> SourceText:
        name = text.file if text is self._text else self._roots.name_of(text.file)
        with self.untimed():
            code = self.compile(text.content, name, text.file)
        origins, outputs, size = SourceMap(text.file), [], 0
        for output in Template.from_code(self, code, self.make_globals(None)).generate(variables):
            file, line, literal = self.writer
            size += len(output)
            if size > limits.SIZE:
                raise TemplateLimitError(f"The template writes more than {limits.SIZE // 10**6} MB, the limit.")
            if size > limits.LARGE_OUTPUT:
                self.seconds = limits.LARGE_TEMPLATE_SECONDS
            outputs.append(output)
            origins.add(output, file or text.file, line, literal)
        return SourceText(text.file, "".join(outputs), origins.place)

    def _read(self, name: str) -> SourceText:
        file = self._roots.template(name)
        if file is None:
            message = f"There is no {name} in {self._roots}. A template reads nothing outside, not even by a link."
            raise TemplateNotFound(name, message)
        if file not in self._texts:
            self._texts[file] = read(file)
        return self._texts[file]

    def _source(self, name: str) -> tuple[str, str, None]:
        text = self._read(name)
        return text.content, text.file, None

    def _printable(self, value: Any) -> Any:
        if isinstance(value, LocatedValue | dict | list):
            self._note(located_values(writable(value)))
            return value if isinstance(value, LocatedValue) else printed(value)
        return writable(value)

    def _recording(self, write: Callable[..., str]) -> Callable[..., str]:
        def run(value: Any, *args: Any, **kwargs: Any) -> str:
            self._note(located_values(value, sort=True))
            return write(value, *args, **kwargs)

        return run

    def _note(self, values: Iterator[LocatedValue]) -> None:
        self._printed.note(SourceLocation(*self.writer[:2]), values)

    def _current_line(self) -> SourceLocation:
        """The line of a template that is being run."""
        for frame, line in traceback.walk_stack(inspect.currentframe()):
            if template := frame.f_globals.get("__jinja_template__"):
                return SourceLocation(frame.f_code.co_filename, template.get_corresponding_lineno(line))
        return SourceLocation(self._text.file, 1)

    def _located(self, error: Exception) -> SourceError:
        frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        ours = [frame for frame in frames if frame[0] in self._texts]
        if isinstance(error, TemplateSyntaxError):
            ours.append((error.filename or self._text.file, error.lineno))
        # After a stack overflow the last frame is arbitrary; the first is the line that started the recursion.
        endless = isinstance(error, RecursionError)
        file, line = ours[0 if endless else -1] if ours else (self.writer[0] or self._text.file, self.writer[1])
        source = "".join(self._texts[file].content.split("\n", line)[line - 1 : line])
        kind = LimitError if endless or isinstance(error, TemplateLimitError | TimeoutError) else SourceError
        return kind(explain(error, source), SourceLocation(file, line))


def _trees(text: SourceText) -> Iterator[Node]:
    return parse_json(text) if is_json(text) else parse_yaml(text)


def _path_variables(path: str) -> dict[str, str]:
    folder = posixpath.dirname(path)
    dotted = folder.replace("/", ".")
    return {
        "saltenv": "base",
        "sls": sls_name(path),
        "slspath": folder,
        "slsdotpath": dotted,
        "tplfile": path,
        "tpldir": folder or ".",
        "tpldot": dotted,
    }


def _raise(message: str) -> None:
    raise ValueError(message)
