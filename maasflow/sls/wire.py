"""A result as the plain data that Salt carries from a minion to its master, and back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import is_dataclass
from enum import Enum
from typing import Any

from maasflow.api.wording import result_document
from maasflow.model.errors import BadInput
from maasflow.model.result import Result


def result_to_data(result: Result, details: bool = True) -> dict[str, Any]:
    """The JSON document of `deploy`. Under `details` it holds all that `result_from_data` needs."""
    data: dict[str, Any] = plain(result_document(result) | ({"details": result} if details else {}))
    return data


def result_from_data(data: object) -> Result:
    """The result in what `maas.deploy details=True` returned. A call that failed before it had one gives its error."""
    from pydantic import TypeAdapter  # slow to import, and only a master needs it

    if isinstance(data, Mapping) and "details" in data:
        try:
            return TypeAdapter(Result).validate_python(data["details"])
        except ValueError:
            pass
    elif isinstance(data, Mapping) and data.get("result") is False and not data.get("machines"):
        return Result(error=str(data.get("error") or data.get("comment")))
    raise BadInput("This is not what maas.deploy returns with details=True. Is maasflow the same version there?")


def plain(value: Any) -> Any:
    """The value in the types that msgpack, JSON and YAML all take."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()  # MAAS's text can hold half a surrogate pair
    if is_dataclass(value):
        return plain(vars(value))
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value
