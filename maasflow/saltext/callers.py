"""Salt's callers read a function's answer in different ways, and two of them need it in another form."""

from __future__ import annotations

import traceback
from collections.abc import Mapping
from typing import Any

from salt.exceptions import CommandExecutionError
from salt.utils.yamldumper import SafeOrderedDumper


class _NoneToDo(list[str]):
    """An empty `success` list. A plain one makes salt and salt-call exit 1, as if it were `success: False`."""

    def __bool__(self) -> bool:
        return True


SafeOrderedDumper.add_representer(_NoneToDo, SafeOrderedDumper.represent_list)


def fitted(answer: Any, kwargs: Mapping[str, Any]) -> Any:
    """The answer, so that this caller takes it for what it means."""
    if not isinstance(answer, dict):
        return answer
    if answer.get("result") is False and _called_by_old_module_run():
        # It puts nothing of a return value into the state's comment, but all of an exception.
        raise CommandExecutionError(answer.get("comment", ""))
    if answer.get("success") == [] and "__pub_fun" in kwargs:
        return answer | {"success": _NoneToDo()}
    return answer


def _called_by_old_module_run() -> bool:
    """Only the stack tells. Should Salt rename that function, the state still fails, with the cause in its changes."""
    for frame, _ in traceback.walk_stack(None):
        module = frame.f_globals.get("__name__", "")
        # Salt's loader stands between, and gives our own modules names under salt.loaded.ext.
        if not module.startswith(("maasflow.", "salt.loader", "salt.loaded.ext.module.maas")):
            return frame.f_code.co_name == "_legacy_run"
    return False
