import ast

import pytest

from tests.soak.mutants import MUTANTS, Cut, Mutant
from tests.soak.mutate import mutated
from tests.soak.stories import STORIES


@pytest.mark.parametrize("name", MUTANTS)
def test_each_mutant_still_applies_to_the_source(name):
    assert MUTANTS[name].story in STORIES
    assert all(ast.parse(source) for source in mutated(MUTANTS[name]).values())


def test_a_mutant_whose_rule_has_been_rewritten_is_refused():
    with pytest.raises(LookupError, match="0 times"):
        mutated(Mutant("absent", (Cut("maasflow.decide.safety", "no such text", ""),)))
