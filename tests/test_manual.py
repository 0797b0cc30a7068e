"""The manual as a whole: it parses, its links lead somewhere, its diagram is current, and no example goes untested."""

import ast
import re
import runpy
from functools import cache
from xml.etree import ElementTree

import pytest
from docutils import nodes
from docutils.core import publish_doctree

from maasflow.model.recipe import BUILT_IN
from tests.conftest import ROOT
from tests.manual import PAGES, blocks, example, examples

STRICT = {"halt_level": 2, "syntax_highlight": "none", "_disable_config": True}  # a warning raises


@cache
def parsed(path):
    return publish_doctree(path.read_text("utf-8"), source_path=str(path), settings_overrides=STRICT)


def leads_somewhere(page, link):
    file, _, anchor = link.partition("#")
    target = (page.parent / file).resolve() if file else page
    return target.is_file() and (not anchor or anchor in parsed(target).ids)


def fetched_by(source):
    """The texts that a test file asks for with `example` and `examples`."""
    tree = ast.parse(source)
    assignments = [node for node in tree.body if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)]
    constants = {ast.unparse(node.targets[0]): node.value.value for node in assignments}
    picks = {node.value: node.slice for node in ast.walk(tree) if isinstance(node, ast.Subscript)}
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and getattr(call.func, "id", None) in ("example", "examples"):
            arguments = [constants.get(ast.unparse(each)) or ast.literal_eval(each) for each in call.args]
            if call.func.id == "example":
                yield example(*arguments)
            elif call in picks:
                yield examples(*arguments)[ast.literal_eval(picks[call])]
            else:
                yield from examples(*arguments)


@pytest.mark.parametrize("page", PAGES)
def test_a_page_parses_without_a_warning_and_has_no_dead_link(page):
    tree = parsed(ROOT / page)
    links = [node["refuri"] for node in tree.findall(nodes.reference) if "refuri" in node]
    links += [node["uri"] for node in tree.findall(nodes.image)]

    assert [link for link in links if "://" not in link and not leads_somewhere(ROOT / page, link)] == []


@pytest.mark.parametrize("link", ["gone.rst", "recipes.rst#gone", "#gone"])
def test_a_link_to_a_missing_page_or_section_is_dead(link):
    assert not leads_somewhere(ROOT / "docs/rollout.rst", link)


def test_every_code_block_is_fetched_by_a_test():
    sources = [path.read_text("utf-8") for path in (ROOT / "tests").rglob("test_*.py") if str(path) != __file__]
    fetched = {text for source in sources if "from tests.manual import" in source for text in fetched_by(source)}
    # docutils also finds the forms that tests cannot fetch, such as `::`.
    shown = [
        (page, node.astext().strip() + "\n")
        for page in PAGES
        for node in parsed(ROOT / page).findall(
            lambda node: isinstance(node, nodes.literal_block | nodes.doctest_block)
        )
    ]

    assert len(shown) >= sum(len(blocks(page)) for page in PAGES) > 0
    assert [(page, text) for page, text in shown if text not in fetched] == []


def test_a_test_that_picks_one_block_does_not_count_for_the_others():
    first, _ = every = examples("docs/rollout.rst", "console")

    assert list(fetched_by('examples("docs/rollout.rst", "console")[0]')) == [first]
    assert list(fetched_by('PAGE = "docs/rollout.rst"\nexamples(PAGE, "console")')) == every


def test_the_status_diagram_is_current_and_stands_alone():
    committed = (ROOT / "docs/statuses.svg").read_text("utf-8")
    words = set(ElementTree.fromstring(committed).itertext())

    assert committed == runpy.run_path(str(ROOT / "docs/draw_statuses.py"))["picture"](), "run docs/draw_statuses.py"
    for recipe in BUILT_IN:
        assert {recipe.name, *(each.value for each in (*recipe.on, *recipe.steps))} <= words
    assert not re.search(r"href|src=|@import|url\((?!#)", committed)


def test_the_architecture_page_names_every_room():
    section = parsed(ROOT / "docs/architecture.rst").ids["rooms"]
    rooms = [row[0].astext() for row in section.next_node(nodes.tbody)]

    assert sorted(rooms) == sorted(path.parent.name for path in (ROOT / "maasflow").glob("*/__init__.py"))
