"""The states `maas.*`. Each changes only what differs, and under test=True says what that would be."""

from maasflow import api
from maasflow.sls.arguments import CONFIRM, Data, State, salt_options
from maasflow.sls.context import Context
from maasflow.sls.functions import log_losses
from maasflow.sls.returns import Return, converge


def _ready(context: Context, name: str, given: Data) -> Return:
    return converge(context, name, api.advance, api.plan_advance, "ready", **given)


def _deployed(context: Context, name: str, given: Data) -> Return:
    return converge(context, name, api.deploy, api.plan, **given)


def _upgraded(context: Context, name: str, given: Data) -> Return:
    own: Data = {"upgrade": True} if context.test else {"confirm": log_losses}
    return converge(context, name, api.upgrade, api.plan, **given | own)


def _region_configured(context: Context, name: str, given: Data) -> Return:
    return converge(context, name, api.configure_region, api.plan_region, **given)


STATES = {
    state.name: state
    for state in (
        State("maas.ready", _ready, options=salt_options(api.advance)),
        State("maas.deployed", _deployed, options=salt_options(api.deploy)),
        # With `all`, every highstate would reimage the machines again.
        State("maas.upgraded", _upgraded, options=salt_options(api.upgrade, "all") | CONFIRM),
        State("maas.region_configured", _region_configured, options=salt_options(api.configure_region)),
    )
}
