"""Salt's callers read a function's answer in different ways, and two of them need it in another form."""

from __future__ import annotations

import traceback
from collections.abc import Mapping
from typing import Any

from maasflow.model.errors import MaasflowError


def fitted(answer: Any, kwargs: Mapping[str, Any]) -> Any:
    """The answer, so that this caller takes it for what it means."""
    if not isinstance(answer, dict):
        return answer
    if answer.get("result") is False and _called_by_old_module_run():
        # It puts nothing of a return value into the state's comment, but all of an exception.
        raise MaasflowError(answer.get("comment", ""))
    if answer.get("success") == [] and "__pub_fun" in kwargs:
        # A direct call: salt and salt-call would take the empty list for `success: False`, and exit 1.
        return {key: value for key, value in answer.items() if key != "success"}
    return answer


def _called_by_old_module_run() -> bool:
    """Only the stack tells. Should Salt rename that function, the state still fails, with the cause in its changes."""
    for frame, _ in traceback.walk_stack(None):
        module = frame.f_globals.get("__name__", "")
        # Salt's loader stands between, and gives our own modules names under salt.loaded.ext.
        if not module.startswith(("maasflow.", "salt.loader", "salt.loaded.ext.module.maas")):
            return frame.f_code.co_name == "_legacy_run"
    return False
