import pytest


@pytest.fixture(autouse=True)
def _no_maas_in_the_environment(monkeypatch):
    monkeypatch.delenv("MAAS_API_URL", raising=False)
