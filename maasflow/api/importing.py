"""A pillar from a vendor's spreadsheet."""

from __future__ import annotations

import os
from collections.abc import Mapping

from maasflow.pillar import spreadsheet


def import_csv(file: str | os.PathLike[str], columns: Mapping[str, str] | None = None) -> spreadsheet.Imported:
    """Turn a CSV file, or `-`, into a pillar. `columns` names a key's header. Raises BadPillar with every error."""
    return spreadsheet.import_csv(os.fspath(file), columns or {})
