"""The examples in a page of the manual."""

import re
import textwrap

from tests.conftest import ROOT


def examples(page, language):
    """The text of each code block in this language."""
    blocks = re.findall(
        rf"^\.\. code-block:: {language}\n(?:   :.*\n)*((?:\n|   .*\n)+)", (ROOT / page).read_text(), re.M
    )
    return [textwrap.dedent(block).strip() + "\n" for block in blocks]
