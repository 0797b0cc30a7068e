"""Builds what the engine takes from a public function's parsed arguments."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from maasflow.api.connection import Connection
from maasflow.engine.request import RunRequest
from maasflow.model.policy import Policy, Selection
from maasflow.model.spec import Fleet
from maasflow.pillar.checks.timeouts import option_warnings


def request(fleet: Fleet, selection: Selection, policy: Policy, options: dict[str, Any], **rest: Any) -> RunRequest:
    """`options` are the connection's, and `rest` are further fields of the request."""
    connection = Connection.of(options)
    selection = replace(selection, warnings=(*selection.warnings, *option_warnings(fleet, policy)))
    return RunRequest(
        fleet=fleet,
        selection=selection,
        policy=policy,
        connect=lambda: connection.open(fleet),
        clock=connection.clock,
        **rest,
    )
