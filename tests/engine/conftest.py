"""Spreads the engine's tests over MAAS's versions. `make test-versions` runs every one on each."""

import os
import zlib

import pytest

from tests import harness


@pytest.fixture(autouse=True)
def _maas_version(request, monkeypatch):
    if "MAASFLOW_TEST_VERSION" not in os.environ:
        turn = zlib.crc32(request.node.name.encode()) % len(harness.VERSIONS)
        monkeypatch.setattr(harness, "VERSION", harness.VERSIONS[turn])
