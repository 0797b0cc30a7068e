"""Renders a file's Jinja with what Salt gives a pillar: its variables, functions, filters and imports."""

from __future__ import annotations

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
from maasflow.pillar.compose import compose, compose_json, is_json
from maasflow.pillar.jinja.faults import explain
from maasflow.pillar.jinja.origins import Borrowed, Origins
from maasflow.pillar.jinja.salt_calls import salt_for
from maasflow.pillar.jinja.salt_filters import FILTERS, TESTS, WRITERS, printed
from maasflow.pillar.jinja.salt_tags import DataTags
from maasflow.pillar.jinja.sandbox import Overrun, RequestRejected, Sandbox, writable
from maasflow.pillar.minion import Minion, WatchedGrains
from maasflow.pillar.reading import Text, read
from maasflow.pillar.roots import Roots, sls_name
from maasflow.pillar.tree import Node, PastLimit, Place, Unreadable
from maasflow.pillar.typed import Written, refuse_repeats, values_of, written_in

_PYTHON_2 = {"iteritems": "items", "iterkeys": "keys", "itervalues": "values", "has_key": "__contains__"}


class _Context(Context):
    def resolve_or_missing(self, key: str) -> Any:
        # The pillar is worked out only for a template that names it.
        found = super().resolve_or_missing(key)
        if found is missing and key == "pillar" and isinstance(self.environment, Renderer):
            return self.environment.minion.pillar()
        return found


class Renderer(Sandbox):
    """The environment for one pillar file and everything that it imports."""

    context_class = _Context

    def __init__(self, text: Text, roots: Roots, minion: Minion, variables: Mapping[str, Any]) -> None:
        writers = {name: self._noting(write) for name, write in WRITERS.items()}
        loaders = {f"load_{kind}": partial(self._load_filter, kind) for kind in ("yaml", "json", "text")}
        super().__init__({**FILTERS, **writers, **loaders})
        self.minion, self._roots, self._text = minion, roots, text
        self._texts = {text.file: text}
        self._parsed: dict[tuple[str, str], list[Node]] = {}
        self._importing = [text.file]
        self._borrowed = Borrowed()
        self.add_extension(DataTags)
        self.loader = FunctionLoader(self._source)
        self.finalize = self._printable
        self.tests.update(TESTS)
        self._path = roots.name_of(text.file)
        grains = WatchedGrains(minion, self._running)
        self.globals.update(
            {"salt": salt_for(minion, grains), "grains": grains, "opts": {"id": minion.id}, "raise": _raise},
            **_whereabouts(self._path),
        )
        self.globals.update(variables)

    def documents(self) -> Iterator[Node]:
        """The trees that the file renders to."""
        try:
            text = self._render(self._text, {})
        except Unreadable:
            raise
        except Exception as fault:  # a template can raise whatever Python can
            raise self._located(fault) from None
        for document in _trees(text):
            self._borrowed.give_back(document)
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
        """What `import_yaml` and its twins give."""
        importer = self._importing[-1]
        text = self._read(self.join_path(str(name), self._roots.name_of(importer)))
        if text.file in self._importing:
            circle = " > ".join([*self._importing[self._importing.index(text.file) :], text.file])
            raise RequestRejected(f"These files import each other in a circle: {circle}. Remove one import.")
        writer, borrowed, self._borrowed = self.writer, self._borrowed, Borrowed()
        self._importing.append(text.file)
        if text.has_jinja:
            text = self._render(text, context.get_all() if context else {})
        value = text.content if kind == "text" else self._imported(text)
        self._importing.pop()
        self.writer, self._borrowed = writer, borrowed
        return value

    def load_data(self, content: object, kind: str, file: str, line: int, straight: bool) -> Any:
        """What `load_yaml` and its twins give."""
        text = Text(file, str(content), lambda inner: Place(file, line + inner - 1 if straight else line))
        return text.content if kind == "text" else self._data(list(_trees(text)))

    def _imported(self, text: Text) -> Any:
        key = (text.file, text.content)
        if key not in self._parsed:
            first = all(file != text.file for file, _ in self._parsed)
            with self.untimed() if first else nullcontext():
                self._parsed[key] = list(_trees(text))
                for tree in self._parsed[key]:
                    self._borrowed.give_back(tree)
                return self._data(self._parsed[key])
        return self._data(self._parsed[key])

    def _data(self, trees: list[Node]) -> Any:
        if len(trees) > 1:
            raise Unreadable('A template takes one document of data: remove the "---" above this.', trees[1].place)
        for tree in trees:
            refuse_repeats(tree)
        return values_of(trees[0]) if trees else None

    def _load_filter(self, kind: str, content: object) -> Any:
        file, line, _ = self.writer
        return self.load_data(content, kind, file or self._text.file, line, False)

    def _render(self, text: Text, variables: Mapping[str, Any]) -> Text:
        name = text.file if text is self._text else self._roots.name_of(text.file)
        with self.untimed():
            code = self.compile(text.content, name, text.file)
        origins, outputs, size = Origins(text.file), [], 0
        for output in Template.from_code(self, code, self.make_globals(None)).generate(variables):
            file, line, literal = self.writer
            size += len(output)
            if size > limits.SIZE:
                raise Overrun(f"The template writes more than {limits.SIZE // 10**6} MB, the limit.")
            if size > limits.LARGE_OUTPUT:
                self.seconds = limits.LARGE_TEMPLATE_SECONDS
            outputs.append(output)
            origins.add(output, file or text.file, line, literal)
        return Text(text.file, "".join(outputs), origins.place)

    def _read(self, name: str) -> Text:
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
        if isinstance(value, Written | dict | list):
            self._note(written_in(writable(value)))
            return value if isinstance(value, Written) else printed(value)
        return writable(value)

    def _noting(self, write: Callable[..., str]) -> Callable[..., str]:
        def run(value: Any, *args: Any, **kwargs: Any) -> str:
            self._note(written_in(value, sort=True))
            return write(value, *args, **kwargs)

        return run

    def _note(self, values: Iterator[Written]) -> None:
        self._borrowed.note(Place(*self.writer[:2]), values)

    def _running(self) -> Place:
        """The line of a template that is being run."""
        for frame, line in traceback.walk_stack(inspect.currentframe()):
            if template := frame.f_globals.get("__jinja_template__"):
                return Place(frame.f_code.co_filename, template.get_corresponding_lineno(line))
        return Place(self._text.file, 1)

    def _located(self, fault: Exception) -> Unreadable:
        frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(fault.__traceback__)]
        ours = [frame for frame in frames if frame[0] in self._texts]
        if isinstance(fault, TemplateSyntaxError):
            ours.append((fault.filename or self._text.file, fault.lineno))
        # Where the stack ran out, its end is arbitrary, and its start is the line that set it off.
        endless = isinstance(fault, RecursionError)
        file, line = ours[0 if endless else -1] if ours else (self.writer[0] or self._text.file, self.writer[1])
        source = "".join(self._texts[file].content.split("\n", line)[line - 1 : line])
        kind = PastLimit if endless or isinstance(fault, Overrun) else Unreadable
        return kind(explain(fault, source), Place(file, line))


def _trees(text: Text) -> Iterator[Node]:
    return compose_json(text) if is_json(text) else compose(text)


def _whereabouts(path: str) -> dict[str, str]:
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
