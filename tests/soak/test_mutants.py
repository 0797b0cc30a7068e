"""The short soak must fail without any one rule. Only the oracle's objection is a kill, no other error."""

import pytest

from maasflow.decide.steps import STEP_RULES, WRITE_RULES
from tests.soak.histories import BrokenPromise, plain
from tests.soak.mutants import MUTANTS


@pytest.mark.parametrize("name", MUTANTS)
def test_the_short_soak_kills_the_mutant(name, monkeypatch):
    MUTANTS[name].apply(monkeypatch)

    with pytest.raises(BrokenPromise):
        plain(MUTANTS[name].scenario).play()


def test_each_safety_rule_has_a_mutant():
    rules = {rule.__name__ for table in (STEP_RULES, WRITE_RULES) for rules in table.values() for rule in rules}

    assert rules - {patch.rule_name for mutant in MUTANTS.values() for patch in mutant.patches} == set()
