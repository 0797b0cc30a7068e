"""Ways to load a pillar that a test writes."""

from textwrap import dedent, indent

import pytest

from maasflow.pillar import load


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Loads each text, or bytes, as a file: 1.sls, 2.sls and so on."""
    monkeypatch.chdir(tmp_path)

    def run(*contents):
        names = [f"{number}.sls" for number in range(1, len(contents) + 1)]
        for name, content in zip(names, contents, strict=True):
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return load(names)

    return run


@pytest.fixture
def region(files):
    """Loads the text under maas:region, where it starts on line 3."""
    return lambda text: files("maas:\n  region:\n" + indent(dedent(text), "    "))


@pytest.fixture
def machine(region):
    """Loads the text as the keys of kvm01, where it starts on line 5."""
    return lambda text: region("machines:\n  kvm01:\n" + indent(dedent(text), "    "))
