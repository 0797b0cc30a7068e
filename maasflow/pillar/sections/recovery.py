"""`recovery`, for the region or for one machine."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

from pydantic import BeforeValidator, Field

from maasflow.model.spec import Fio, Recovery
from maasflow.pillar.sections.recipe import RecipeEntry
from maasflow.pillar.sections.section import Section, Unknown
from maasflow.pillar.sections.values import Flag, Names, one_of


class RecoverySection(Section):
    """How far recipes may go."""

    unknown = Unknown.ERROR

    fio: Annotated[Fio, BeforeValidator(one_of(*(fio.value for fio in Fio)))] = Field(
        default=Recovery.fio, description="Which disks the fio step overwrites: used, all or none."
    )
    never_override: Names = Field(default=(), description="Tests whose failure is final, such as smartctl-validate.")
    breaker: Flag = Field(
        default=Recovery.breaker, description="Hold back from deleting and fio when most machines fail."
    )
    recipes: dict[str, RecipeEntry] = Field(
        default_factory=dict, description="Recipes of one's own, and switches or changes for those that are known."
    )

    def over(self, base: Recovery) -> Recovery:
        """The base, with the keys that this section sets, its recipes apart."""
        return replace(base, **{key: getattr(self, key) for key in self.model_fields_set - {"recipes"}})
