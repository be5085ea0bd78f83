"""A file's cells before they are typed, and the limits on their number."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from firedamp.core.stored import Flags, Floats, Ints
from firedamp.schemas.errors import InputError, cell_fault

MOST_ROWS = 50_000_000
MOST_COLUMNS = 2_000
MOST_CELLS = 1_000_000_000
MOST_FAULTS_PER_COLUMN = 1_000


@dataclass(frozen=True)
class Cells:
    """One column: as text, as numbers or as times. A sheet's column has both text and numbers."""

    text: pa.Array | None = None
    numbers: Floats | None = None
    stamps: pd.DatetimeIndex | None = None

    @classmethod
    def of_text(cls, text: pa.Array | pa.ChunkedArray) -> Self:
        """Cells without the spaces around them, and null where they are blank."""
        text = pc.utf8_trim_whitespace(text.cast(pa.large_string()))
        if isinstance(text, pa.ChunkedArray):
            text = text.combine_chunks()
        if pc.min(length := pc.binary_length(text)).as_py() == 0:
            text = pc.if_else(pc.equal(length, 0), None, text)
        return cls(text)

    @classmethod
    def of_objects(cls, values: Any) -> Self:
        """Cells from Python objects, of which only real numbers are taken as numbers."""
        numbers = np.array([v if type(v) in _NUMBER_TYPES else np.nan for v in values], float)
        text = cls.of_text(pa.array([spell(value) for value in values], pa.string())).text
        return cls(text, None if np.isnan(numbers).all() else numbers)

    def strings(self) -> pa.Array:
        if self.text is not None:
            return self.text
        if self.stamps is not None:
            return pa.array(self.stamps.astype("str"), pa.large_string(), from_pandas=True)
        codes, distinct = pd.factorize(self.numbers)
        spelled = pa.array([spell(value) for value in distinct.tolist()], pa.large_string())
        return spelled.take(pa.array(codes, mask=codes < 0))

    def blank(self) -> Flags:
        if self.text is not None:
            return as_mask(self.text.is_null())
        return np.asarray(pd.isna(self.numbers if self.stamps is None else self.stamps))

    def cell(self, row: int) -> str:
        return self.take(slice(row, row + 1)).strings()[0].as_py() or ""

    def take(self, rows: slice | Ints) -> Self:
        text = self.text
        if text is not None:
            text = text[rows] if isinstance(rows, slice) else text.take(rows)
        numbers = None if self.numbers is None else self.numbers[rows]
        return type(self)(text, numbers, None if self.stamps is None else self.stamps[rows])


_NUMBER_TYPES = {int, float, np.int32, np.int64, np.float32, np.float64}


@dataclass
class Grid:
    """The cells under a header, and what has been found while reading them."""

    source: str
    headers: list[str] = field(default_factory=list)
    columns: list[Cells] = field(default_factory=list)
    lines: pd.Index = field(default_factory=lambda: pd.RangeIndex(0))
    units: list[str] = field(default_factory=list)  # the row of units, if there is one
    point_is_decimal: bool = True  # whether `1.528` needs no other cell to settle it
    may_end_in_sums: bool = True
    notes: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    settled: dict[str, str] = field(default_factory=dict)

    def fault(self, column: str, cells: Cells, bad: Flags, problem: str) -> None:
        """Record a fault for each bad cell, such as `"3.4.0" is not a number.`"""
        rows = np.flatnonzero(bad)
        if not len(rows):
            return
        shown = rows[:MOST_FAULTS_PER_COLUMN]
        values = cells.take(shown).strings().to_pylist()
        for line, value in zip(self.lines[shown], values, strict=True):
            what = "an empty cell" if value is None else quote(value)
            self.faults.append(cell_fault(self.source, line, column, f"{what} {problem}"))
        if more := len(rows) - len(shown):
            self.faults.append(f"{self.source}, column {column}: {more:,} more cells like these.")

    def skip(self, rows: Ints, why: str) -> None:
        """Take rows out, and say so."""
        if not len(rows):
            return
        self.notes.append(skipped(self.lines[rows], why))
        left = len(self.lines) - len(rows)
        kept: slice | Ints = slice(left)
        if rows.min() < left:
            kept = np.delete(np.arange(len(self.lines)), rows)
        self.lines = self.lines[kept]
        for place, cells in enumerate(self.columns):  # one by one, so that a big log is not doubled
            self.columns[place] = cells.take(kept)


def skipped(lines: Any, why: str) -> str:
    listed = ", ".join(str(line) for line in lines[:5])
    more = f" and {len(lines) - 5:,} more" if len(lines) > 5 else ""
    return f"Skipped line{'s' * (len(lines) > 1)} {listed}{more}: {why}."


def check_size(source: str, rows: int, columns: int) -> None:
    for count, most, what in (
        (columns, MOST_COLUMNS, "columns"),
        (rows, MOST_ROWS, "rows"),
        (rows * columns, MOST_CELLS, "cells"),
    ):
        if count > most:
            raise InputError(f"{source} has more than {most:,} {what}. Export a smaller part.")


def as_mask(flags: pa.Array) -> Flags:
    return np.asarray(flags.fill_null(False).to_numpy(zero_copy_only=False))


def distinct(text: pa.Array) -> tuple[list[str], Ints]:
    """The different cells, the last being the blank one, and which of them each row holds."""
    encoded = text.dictionary_encode()
    values = encoded.dictionary.to_pylist()
    return [*values, ""], encoded.indices.fill_null(len(values)).to_numpy()


def quote(value: str) -> str:
    """A cell as a message shows it: short, and without characters that steer a terminal."""
    shown = "".join(char if char.isprintable() else " " for char in value[:60])
    return f'"{shown}{"..." if len(value) > 60 else ""}"'


def spell(value: Any) -> str:
    """A cell of a sheet or a frame as text, so that the code 1040 is not `1040.0`."""
    if isinstance(value, str):
        return value
    if value is None or value is pd.NaT or value is pd.NA:
        return ""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)
