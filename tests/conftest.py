"""Fixtures for every test."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_journal(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MAASFLOW_STATE_DIR", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout that holds recordings of a real MAAS, and real operators' pillars."""
    path = ROOT.parent / "shared"
    if not (path / "maas-recordings").is_dir():
        pytest.skip("../shared, with the recordings and the real pillars, is absent")
    return path
