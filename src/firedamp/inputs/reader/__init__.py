"""Read tables as mines save them."""

from firedamp.inputs.reader.files import read_table
from firedamp.inputs.reader.frames import from_frame
from firedamp.inputs.reader.table import Table

__all__ = ["Table", "from_frame", "read_table"]
