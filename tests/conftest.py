"""Fixtures for every test."""

import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Thousands of collected tests and their modules would be searched for garbage again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since the tests of Salt and of real processes mostly wait."""
    return (os.cpu_count() or 1) + 1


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
