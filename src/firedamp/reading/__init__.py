"""Read tables as mines save them, and write CSV that is safe to open in a spreadsheet."""

from firedamp.reading.files import read_table
from firedamp.reading.frames import from_frame
from firedamp.reading.table import Table
from firedamp.reading.writing import write_csv

__all__ = ["Table", "from_frame", "read_table", "write_csv"]
