"""What the `maasng` states share: the other states of the run, and the small pillar that each builds."""

from collections.abc import Collection, Mapping
from typing import Any

from maasflow import api
from maasflow.model.checked import Checked
from maasflow.model.errors import BadInput
from maasflow.pillar.jinja.values import values_of
from maasflow.pillar.minion import Minion
from maasflow.pillar.nodes import MappingNode
from maasflow.sls.arguments import Data, valid_pillar
from maasflow.sls.context import Context


def siblings(context: Context, funs: Collection[str]) -> list[Mapping[str, Any]]:
    """The low chunks of this run that call these `maasng` states."""
    return [chunk for chunk in context.lowstate if chunk.get("state") == "maasng" and chunk.get("fun") in funs]


def written(context: Context, *path: str) -> Data:
    """The mapping at this path under `maas:region` in the run's pillar. A machine has the keys of its roles."""
    minion = valid_pillar(context).minion
    node = minion.expanded.find(("maas", "region", *path)) if isinstance(minion, Minion) else None
    return dict(values_of(node)) if isinstance(node, MappingNode) else {}


def small_pillar(context: Context, region: Data) -> Checked:
    """A pillar that holds only this, and the run's time limits."""
    checked = api.check({"maas": {"region": {"timeout": written(context, "timeout"), **region}}})
    if checked.errors:
        faults = "".join(f"\n{error.key}\n  {error.message}" for error in checked.errors)
        raise BadInput(f"Read as a pillar, the arguments are wrong, so nothing was changed:{faults}")
    return checked
