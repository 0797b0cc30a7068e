import pytest

from tests.soak.mutants import MUTANTS
from tests.soak.scenarios import SCENARIOS


@pytest.mark.parametrize("name", MUTANTS)
def test_each_mutant_names_a_rule_and_a_scenario_that_exist(name, monkeypatch):
    MUTANTS[name].apply(monkeypatch)  # raises if a rule has been renamed or removed

    assert MUTANTS[name].scenario in SCENARIOS
