"""The examples in the manual. test_manual.py looks for these two calls, to see that none is left out."""

import re
import textwrap
from typing import NamedTuple

from tests.conftest import ROOT

PAGES = ["README.rst", *sorted(str(page.relative_to(ROOT)) for page in (ROOT / "docs").rglob("*.rst"))]
_BLOCK = re.compile(r"^( *)\.\. code-block:: (\w+)\n(?:\1   :name: (.*)\n)?((?:\n|\1   .*\n)+)", re.M)


class Block(NamedTuple):
    language: str
    name: str
    text: str


def blocks(page):
    """Each code block of a page."""
    found = _BLOCK.findall((ROOT / page).read_text("utf-8"))
    return [Block(language, name, textwrap.dedent(text).strip() + "\n") for _, language, name, text in found]


def examples(page, language):
    """The text of each code block in this language."""
    return [block.text for block in blocks(page) if block.language == language]


def example(name):
    """The text of the one code block that has this `:name:`."""
    [text] = [block.text for page in PAGES for block in blocks(page) if block.name == name]
    return text
