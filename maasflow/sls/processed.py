"""The shape in which the formula's `process_*` functions answer."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from maasflow.sls.returns import Return
from maasflow.sls.wire import plain


def processed(names: Iterable[str], done: Collection[str], errors: Mapping[str, str], comment: str) -> Return:
    """Each name is under `errors`, under `success` if it is among `done`, or else under `updated`."""
    sound = [name for name in names if name not in errors]
    answer: Return = plain(
        {
            "success": [name for name in sound if name in done],
            "updated": [name for name in sound if name not in done],
            "errors": errors,
        }
    )
    if errors:
        return answer | {"result": False, "retcode": 1, "comment": comment}
    return answer | ({"comment": comment} if comment else {})
