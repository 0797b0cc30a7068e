"""SLS files in a folder, and the command line to apply them."""

import textwrap
from pathlib import Path

import pytest

from tests.cli.conftest import _empty_folder, maasflow, pillar, start  # noqa: F401


@pytest.fixture
def write():
    """Puts a file under ./salt."""

    def write(name, text):
        path = Path("salt", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))

    Path("salt").mkdir()
    return write
