"""Imports a vendor's spreadsheet, saved as CSV, as a pillar.

`csv_reader` finds the rows and the header, `columns` maps headers to keys, `cells` parses single values, and
`machines` builds the pillar.
"""

from maasflow.pillar.spreadsheet.machines import Imported, import_csv

__all__ = ["Imported", "import_csv"]
