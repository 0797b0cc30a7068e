import re
import runpy
from pathlib import Path

import pytest

from maasflow.model.recipe import Step
from maasflow.model.status import RECOVERABLE
from maasflow.pillar.sections.region import RegionSection
from tests.manual import examples

PAGE = (Path(__file__).parents[2] / "docs/pillar.rst").read_text()
WRITER = runpy.run_path(str(Path(__file__).parents[2] / "docs/write_region_keys.py"))


def test_the_examples_in_the_reference_are_clean(files):
    checked = files(*examples("docs/pillar.rst", "yaml"))

    assert (checked.errors, checked.warnings) == ((), ())
    assert list(checked.fleet.machines) == ["kvm01", "kvm02", "ceph01"]
    assert checked.fleet.machines["kvm01"].recovery.recipes[0].name == "wipe-first"


def test_the_reference_names_every_step_and_every_status_that_a_recipe_may_apply_to():
    words = [f"``{step.name.lower()}``" for step in Step] + [status.value for status in RECOVERABLE]

    assert [word for word in words if word not in PAGE] == []


@pytest.mark.parametrize("section", dict.fromkeys(section for _, section in WRITER["sections"](RegionSection, "")))
def test_the_reference_names_every_key(section):
    assert [key for key in section.model_fields if not re.search(rf"``(maas:region:)?{key}(:\*)?``", PAGE)] == []


def test_the_tables_of_the_region_are_as_its_models_have_them():
    assert PAGE.partition(WRITER["MARK"])[2] == WRITER["region_keys"]()
