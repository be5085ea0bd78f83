"""Write CSV in which no text can become a spreadsheet formula."""

from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from firedamp.schemas.errors import InputError

_ROWS_AT_ONCE = 100_000
# A spreadsheet that splits on semicolons or tabs also starts a cell after each of them.
_FORMULA = r"(^|[;\t\r\n])([\s\p{Z}\"]*[-=+@＝＋－＠])"
_NUMBER = r"^[-+]?\d+(\.\d+)?([eE][-+]?\d+)?$"


def write_csv(frame: pd.DataFrame, out: Path | TextIO) -> None:
    """Write the frame, without its index, as UTF-8 with empty cells for missing values."""
    if isinstance(out, Path):
        try:
            file = out.open("w", encoding="utf-8", newline="")
        except OSError as error:
            raise InputError(f"{out} cannot be written: {error.strerror}.") from None
        with file:
            return write_csv(frame, file)
    out.write(",".join(_texts(pd.Series(frame.columns)).to_pylist()) + "\n")
    # A lone empty cell is quoted, or its row would be an empty line that readers skip.
    empty = '""' if frame.shape[1] == 1 else ""
    for start in range(0, len(frame) if frame.shape[1] else 0, _ROWS_AT_ONCE):
        part = frame.iloc[start : start + _ROWS_AT_ONCE]
        cells = [_cells(column).cast(pa.string()) for _, column in part.items()]
        lines = pc.binary_join_element_wise(
            *cells, ",", null_handling="replace", null_replacement=empty
        )
        out.write("\n".join(lines.to_pylist()) + "\n")
    return None


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "iuf":
        return pa.array(column, from_pandas=True)
    return _times(column) if column.dtype.kind == "M" else _texts(column)


def _texts(column: pd.Series) -> pa.Array:
    codes, distinct = column.factorize()
    text = pa.array([str(value) for value in distinct], pa.string())
    defused = pc.replace_substring_regex(text, _FORMULA, r"\1'\2")
    text = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, defused)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    text = pc.if_else(pc.match_substring_regex(text, r'[",;\t\r\n]'), quoted, text)
    return text.take(pa.array(codes, mask=codes < 0))


def _times(column: pd.Series) -> pa.Array:
    local = column.dt.tz_localize(None)
    whole = local.dt.as_unit("s")
    text = pa.array(whole if (whole == local)[local.notna()].all() else local).cast(pa.string())
    if column.dt.tz is None:
        return text
    codes, offsets = (local - column.dt.tz_convert(None)).factorize()
    minutes = np.asarray(offsets // pd.Timedelta(minutes=1))
    zones = [f"{'-' if m < 0 else '+'}{abs(m) // 60:02}:{abs(m) % 60:02}" for m in minutes]
    suffix = pa.array(zones, pa.string()).take(pa.array(codes, mask=codes < 0))
    return pc.binary_join_element_wise(text, suffix, "")
