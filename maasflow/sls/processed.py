"""The shape in which the formula's `process_*` functions answer."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from maasflow.sls.returns import Return
from maasflow.sls.wire import plain


def processed(names: Mapping[str, str], done: Collection[str], errors: Mapping[str, str], comment: str) -> Return:
    """Each target goes by its name: under `errors`, under `success` if it is among `done`, else under `updated`."""
    sound = {target: name for target, name in names.items() if target not in errors}
    answer: Return = plain(
        {
            "success": [name for target, name in sound.items() if target in done],
            "updated": [name for target, name in sound.items() if target not in done],
            "errors": {names.get(target, target): why for target, why in errors.items()},
        }
    )
    if errors:
        return answer | {"result": False, "retcode": 1, "comment": comment}
    return answer | ({"comment": comment} if comment else {})
