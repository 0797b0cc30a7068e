"""Calls functions and states as Salt would, against a lab."""

import json

from maasflow.sls.context import Context
from maasflow.sls.functions import FUNCTIONS
from maasflow.sls.states import STATES


def context_of(lab, test=False):
    return Context(lab.pillar, {**lab.connection, "journal": False}, test, lab.events.append)


def call(lab, function, *args, **kwargs):
    return carried(FUNCTIONS[f"maas.{function}"](context_of(lab), *args, **kwargs))


def state(lab, function, name="all", test=False, **kwargs):
    return carried(STATES[f"maas.{function}"](context_of(lab, test), name, **kwargs))


def carried(answer):
    """Whatever is returned must come through Salt's transport unchanged."""
    assert json.loads(json.dumps(answer)) == answer
    return answer
