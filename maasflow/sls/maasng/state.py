"""What all `maasng` states share: their arguments, their siblings in the run, and the pillar that they build."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from maasflow import api
from maasflow.model.checked import Checked
from maasflow.model.errors import BadInput, MaasflowError
from maasflow.pillar.minion import Minion
from maasflow.sls.arguments import parse_arguments, valid_pillar
from maasflow.sls.context import Context
from maasflow.sls.returns import Return, state_return

Data = dict[str, Any]


@dataclass(frozen=True)
class State:
    """A state function. `converge` gets the arguments that have a value, and `name` among them."""

    fun: str
    converge: Callable[[Context, Data], Return]
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()

    def __call__(self, context: Context, /, name: str, **kwargs: Any) -> Return:
        try:
            own = (*self.required, *self.optional)
            # A boot source's url must never be taken for MAAS's, or the key would be sent there.
            context, _ = parse_arguments(context, {key: None if key in own else kwargs[key] for key in kwargs}, own)
            return self.converge(context, self.arguments({**kwargs, "name": name}))
        except MaasflowError as error:
            return state_return(name, context.caught(error))

    def arguments(self, chunk: Mapping[str, Any]) -> Data:
        """Its own arguments in a call or a low chunk, or BadInput if one that it needs is missing."""
        given = filled({key: chunk.get(key) for key in ("name", *self.required, *self.optional)})
        if lacking := [key for key in ("name", *self.required) if key not in given]:
            where = f" in the state {chunk['__id__']}" if "__id__" in chunk else ""
            raise BadInput(f"maasng.{self.fun}{where} needs a value for: {', '.join(lacking)}.")
        return given


def filled(data: Mapping[str, Any]) -> Data:
    """Without the empty values, which the formula's templates write for whatever the pillar leaves out."""
    return {key: value for key, value in data.items() if value not in (None, "", [], {})}


def siblings(context: Context, funs: Collection[str]) -> list[Mapping[str, Any]]:
    """The low chunks of this run that call these `maasng` states."""
    return [chunk for chunk in context.lowstate if chunk.get("state") == "maasng" and chunk.get("fun") in funs]


def written(context: Context, *path: str) -> Data:
    """The mapping at this path under `maas:region` in the run's pillar, as it was written."""
    minion = valid_pillar(context).minion
    data: Any = minion.pillar() if isinstance(minion, Minion) else {}
    for step in ("maas", "region", *path):
        data = {str(key): value for key, value in data.items()}.get(step) or {}
    return dict(data)


def small_pillar(context: Context, region: Data) -> Checked:
    """A pillar that holds only this, and the run's time limits."""
    checked = api.check({"maas": {"region": {"timeout": written(context, "timeout"), **region}}})
    if checked.errors:
        faults = "".join(f"\n{error.key}\n  {error.message}" for error in checked.errors)
        raise BadInput(f"Read as a pillar, the arguments are wrong, so nothing was changed:{faults}")
    return checked
