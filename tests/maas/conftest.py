"""Keeps the client's tests away from this computer's real credentials."""

import pytest

from maasflow.maas import credentials


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("MAAS_API_URL", "MAAS_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(credentials, "FORMULA_FILE", tmp_path / ".maas_credentials")
    return tmp_path
