"""The states `maas.*`. Each changes only what differs, and under test=True says what that would be."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Collection
from typing import Any

from maasflow import api
from maasflow.model.errors import BadInput, MaasflowError, did_you_mean
from maasflow.sls.arguments import DEPLOYING, SELECTION, WAITING, names_in, parse_arguments, valid_pillar
from maasflow.sls.context import Context
from maasflow.sls.returns import Return, converged, state_return

State = Callable[..., Return]


def ready(context: Context, name: str, /, **kwargs: Any) -> Return:
    """The machines exist in MAAS, and are Ready or Deployed."""
    context, given = _with_subject(context, name, kwargs, WAITING)
    given["pillar"] = context.pillar
    return converged(
        context,
        name,
        lambda listener: api.advance("ready", on_event=listener, **given, **context.connection),
        lambda: api.plan_advance("ready", **given, **context.without_journal),
    )


def deployed(context: Context, name: str, /, **kwargs: Any) -> Return:
    """The region is as the pillar says, and the machines are Deployed."""
    context, given = _with_subject(context, name, kwargs, DEPLOYING)
    planned = {key: value for key, value in given.items() if key in (*SELECTION, "attempts")}
    return converged(
        context,
        name,
        lambda listener: api.deploy(pillar=context.pillar, on_event=listener, **given, **context.connection),
        lambda: api.plan(pillar=context.pillar, **planned, **context.without_journal),
    )


def region_configured(context: Context, name: str, /, **kwargs: Any) -> Return:
    """The region, or the given sections of it, is as the pillar says."""
    kwargs["sections"] = names_in([kwargs.get("sections")])
    context, given = parse_arguments(context, kwargs, ("sections", "timeout"))
    shared = {"pillar": context.pillar, "sections": given.get("sections"), **context.without_journal}
    return converged(
        context,
        name,
        lambda listener: api.configure_region(timeout=given.get("timeout"), on_event=listener, **shared),
        lambda: api.plan_region(**shared),
    )


def _with_subject(context: Context, name: str, kwargs: Return, own: Collection[str]) -> tuple[Context, Return]:
    """In Salt a state's name is its subject, so `kvm01: maas.deployed` must not deploy the whole pillar."""
    if "machines" not in kwargs and (named := _machines_named(context, name)):
        kwargs = kwargs | {"machines": named}
    return parse_arguments(context, kwargs, own)


def _machines_named(context: Context, name: object) -> str | None:
    specs, text = valid_pillar(context).fleet.machines.values(), str(name)
    known = {word.casefold(): spec.name for spec in specs for word in (spec.hostname, spec.name)}
    if text.casefold() in known or re.fullmatch(r"\S*[*?\[,]\S*", text):
        return known.get(text.casefold(), text)
    if re.fullmatch(r"[\w-]+(\.[\w-]+)+", text) and (host := text.partition(".")[0].casefold()) in known:
        return known[host]
    if re.search(r"\d", text) and (hint := did_you_mean(text, known)):
        raise BadInput(
            f"The state's name \"{text}\" is like a machine's, but the pillar has no such machine.{hint}"
            ' If it is only a label, give machines; "*" is all of them.'
        )
    return None


def _failing_cleanly(state: State) -> State:
    @functools.wraps(state)
    def run(context: Context, /, name: str, **kwargs: Any) -> Return:
        try:
            return state(context, name, **kwargs)
        except MaasflowError as error:
            return state_return(name, context.caught(error))

    return run


STATES: dict[str, State] = {
    f"maas.{state.__name__}": _failing_cleanly(state) for state in (ready, deployed, region_configured)
}
