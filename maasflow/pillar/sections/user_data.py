"""A machine's `user_data`, for cloud-init."""

from __future__ import annotations

from typing import Annotated, Any

import yaml
from pydantic import BeforeValidator

from maasflow.model.secret import Secret
from maasflow.pillar.sections.values import as_text
from maasflow.pillar.tree import Bare


class _Writer(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    """Leaves unquoted what was typed unquoted, so that cloud-init reads `0644` and `yes` as it would have."""


def _bare(writer: Any, text: Bare) -> yaml.ScalarNode:
    return yaml.ScalarNode(writer.resolve(yaml.ScalarNode, str(text), (True, False)), str(text))


_Writer.add_representer(Bare, _bare)


def _user_data(value: object) -> Secret | None:
    if isinstance(value, list):
        raise ValueError('This must be text (write "user_data: |" and indent it below) or a mapping, not a list.')
    if not isinstance(value, dict):
        return Secret(as_text(value)) if as_text(value).strip() else None
    try:
        config = yaml.dump(value, Dumper=_Writer, sort_keys=False, allow_unicode=True)
    except (UnicodeError, yaml.YAMLError):
        raise ValueError("This holds something that cannot be written as YAML.") from None
    return Secret(f"#cloud-config\n{config}") if value else None


UserData = Annotated[Secret | None, BeforeValidator(_user_data)]
