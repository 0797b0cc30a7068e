from pathlib import Path

import pytest

from maasflow.model.recipe import ANSWERABLE, Step
from maasflow.pillar.sections.machine import MachineSection
from maasflow.pillar.sections.recipe import RecipeSection
from maasflow.pillar.sections.recovery import RecoverySection
from maasflow.pillar.sections.rollout import RolloutSection
from maasflow.pillar.sections.timeout import TimeoutSection
from tests.manual import examples

PAGE = (Path(__file__).parents[2] / "docs/pillar.rst").read_text()


def test_the_examples_in_the_reference_are_clean(files):
    checked = files(*examples("docs/pillar.rst", "yaml"))

    assert (checked.errors, checked.warnings) == ((), ())
    assert list(checked.fleet.machines) == ["kvm01", "kvm02"]
    assert checked.fleet.machines["kvm01"].recovery.recipes[0].name == "wipe-first"


def test_the_reference_names_every_step_and_every_status_that_a_recipe_may_answer():
    words = [f"``{step.name.lower()}``" for step in Step] + [status.value for status in ANSWERABLE]

    assert [word for word in words if word not in PAGE] == []


@pytest.mark.parametrize("section", [TimeoutSection, RolloutSection, RecoverySection, RecipeSection, MachineSection])
def test_the_reference_names_every_key(section):
    assert [key for key in section.model_fields if f"``{key}``" not in PAGE] == []
