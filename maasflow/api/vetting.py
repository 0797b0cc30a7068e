"""Judges the values of a call's arguments offline, by the code that the call itself would use."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from maasflow.api import arguments, policies
from maasflow.api.selection import select
from maasflow.api.stages import only_sections
from maasflow.model.spec import Fleet
from maasflow.model.status import parse_statuses


def vet(fleet: Fleet, given: Mapping[str, Any], *, waits: bool) -> None:
    """Raise BadInput for a value that a run would refuse. A wait may name machines that the pillar lacks."""
    value = given.get
    selection = select(fleet, value("machines"), value("ignore_machines"), any_hostname=waits)
    poll = arguments.seconds("poll_time", value("poll_time"), fleet.timeouts.poll)  # under the name that was typed
    policy = policies.watching(fleet, selection, value("attempts"), poll, value("grace"))
    policies.driving(policy, fleet, value("timeout"))
    policies.rollout(fleet.rollout, value("max_in_flight"), value("canary"), value("max_failures"))
    arguments.count("auth_tries", value("auth_tries"), 0)
    only_sections(fleet.region, given.get("sections", ()))
    if "req_status" in given:
        parse_statuses(given["req_status"])
