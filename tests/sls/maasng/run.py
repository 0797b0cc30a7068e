"""Runs `maasng` states in order against a lab, as Salt does."""

from maasflow.sls import Context
from maasflow.sls.maasng import STATES


def state(fun, name, **arguments):
    return {"state": "maasng", "fun": fun, "name": name, "__id__": name, **arguments}


def apply(lab, *chunks, test=False, pillar=None):
    context = Context(pillar or lab.pillar, lab.connection, test, None, chunks)
    ours = ("state", "fun", "unless")
    return [
        STATES[f"maasng.{chunk['fun']}"](context, **{key: value for key, value in chunk.items() if key not in ours})
        for chunk in chunks
    ]


def results(answers):
    return [answer["result"] for answer in answers]


def changed(answers):
    return [list(answer["changes"]) for answer in answers]
