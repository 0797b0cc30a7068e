"""Imports a vendor's spreadsheet, saved as CSV, as a pillar.

`csv_reader` finds the rows and the header, `columns` knows the headers, `assign` gives each key its column, and `cells`
parses single values. `machines` builds the pillar, with `power` and `network`; `secrets_file` takes its passwords.
"""

from maasflow.pillar.spreadsheet.machines import Imported, import_csv

__all__ = ["Imported", "import_csv"]
