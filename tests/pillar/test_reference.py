import re
from pathlib import Path

import pytest

from maasflow.pillar.sections.machine import MachineSection
from maasflow.pillar.sections.recovery import RecoverySection
from maasflow.pillar.sections.timeout import TimeoutSection

PAGE = (Path(__file__).parents[2] / "docs/pillar.rst").read_text()


def test_the_example_in_the_reference_is_clean(files):
    [example] = re.findall(r"code-block:: yaml\n\n((?:   .*\n)+)", PAGE)
    checked = files(example)

    assert (checked.errors, checked.warnings) == ((), ())
    assert list(checked.fleet.machines) == ["kvm01", "kvm02"]


@pytest.mark.parametrize("section", [TimeoutSection, RecoverySection, MachineSection])
def test_the_reference_names_every_key(section):
    assert [key for key in section.model_fields if f"``{key}``" not in PAGE] == []
