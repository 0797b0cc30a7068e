"""A vendor's spreadsheet, saved as CSV, to a pillar.

The stages: `grid` (bytes to rows), `header` and `columns` (what each column means), `cells` (one value) and `machines`.
"""

from maasflow.pillar.spreadsheet.machines import Imported, import_csv

__all__ = ["Imported", "import_csv"]
