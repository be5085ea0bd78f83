"""Read the cells of a CSV file: numbers straight into floats where the file is plain."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from firedamp.inputs.reader.body import LINE_END, Body, line_ends
from firedamp.inputs.reader.cells import Cells, Grid, check_size, skipped
from firedamp.inputs.reader.headers import Request
from firedamp.inputs.reader.layout import HEAD_ROWS, Row, find_header
from firedamp.inputs.reader.numbers import NO_NUMBER, is_number, missing_words, proven_marks
from firedamp.inputs.reader.text import aligned_to_tabs, find_encoding, find_separator
from firedamp.schemas.errors import InputError

_SAMPLE_BYTES = 2**20


def fill_from_text(grid: Grid, path: Path, request: Request) -> None:
    try:
        _fill(grid, path, request)
    except UnicodeError as error:
        raise InputError(
            f"{grid.source} is not all in one encoding ({error}). Check data.encoding."
        ) from None
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(
            f"{grid.source} cannot be read as CSV ({str(error)[:120]!r}). "
            "Look for a stray quotation mark, and check data.encoding and data.separator."
        ) from None


def _fill(grid: Grid, path: Path, request: Request) -> None:
    size = path.stat().st_size
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    if size > len(sample) and (end := max(sample.rfind(b"\n"), sample.rfind(b"\r"))) > 0:
        sample = sample[: end - end % 4 if b"\0" in sample else end]  # no character is cut in two
    encoding = find_encoding(grid, sample, request)
    start = sample.decode(encoding).lstrip("\ufeff")
    if "\0" in start.rstrip("\0"):
        raise InputError(f"{grid.source} is not CSV, Excel or Parquet, or data.encoding is wrong.")
    if re.match(r"\s*(<(\?xml|!doctype|html|table)|\[?\s*\{\s*\")", start, re.IGNORECASE):
        raise InputError(f"{grid.source} is a web page, XML or JSON. Save it as CSV or .xlsx.")
    wanted = HEAD_ROWS + (request.data.header_line or 0)
    lines = [line.rstrip("\r\n") for line in islice(io.StringIO(start, newline=""), wanted)]
    separator = find_separator(grid, lines[(request.data.header_line or 1) - 1 :], request)
    # Half the estimate, so that no file within the limits is refused by it.
    rows = size * start.count("\n") // max(len(sample), 1) // 2
    check_size(grid.source, rows, 1)

    content: Path | bytes = path
    if aligned := separator == " ":
        start = aligned_to_tabs(re.split(LINE_END, path.read_bytes().decode(encoding)))
        start, separator = start.lstrip("\ufeff"), "\t"
        content = start.encode()
    elif encoding != "utf-8":
        content = path.read_bytes().decode(encoding).encode()
    grid.point_is_decimal = separator == "," or aligned

    reader = csv.reader(io.StringIO(start, newline=""), delimiter=separator, skipinitialspace=True)
    head: list[Row] = []
    ends = [0]
    for cells in islice(reader, wanted):
        head.append((ends[-1] + 1, [cell.strip() for cell in cells]))
        ends.append(reader.line_num)
    above = find_header(grid, head, request)
    rows_below = [cells for _, cells in head[above:] if any(cells)]
    if not rows_below and len(head) < wanted:
        return
    # Some programs end every row but the header with a separator.
    if rows_below and all(len(r) == len(grid.headers) + 1 and not r[-1] for r in rows_below):
        grid.headers.append("")
    check_size(grid.source, rows, len(grid.headers))
    size = _whole_lines(grid, content, separator, request, len(rows_below) > 1)
    body = Body(content, size, ends[above] + 1, separator, len(grid.headers))
    if not _read_plain(grid, body, rows_below, request):
        _read_text(grid, body)


def _whole_lines(
    grid: Grid, content: Path | bytes, separator: str, request: Request, has_others: bool
) -> int:
    """The size of the file without a last line that was cut short while it was written."""
    if isinstance(content, Path):
        size = content.stat().st_size
        with content.open("rb") as file:
            file.seek(max(0, size - 2**15))
            tail = file.read(2**15)[:size]
    else:
        size, tail = len(content), content[-(2**15) :]
    whole = tail.rstrip(b"\0\x1a")  # left by a power cut, and by DOS
    size -= len(tail) - len(whole)
    if whole.endswith((b"\n", b"\r")) or not has_others:
        return size
    lines = whole.splitlines()[-21:]
    *others, last = (
        next(csv.reader([line.decode(errors="replace")], delimiter=separator)) for line in lines
    )
    width = len(grid.headers)
    others = [cells for cells in others[1:] if len(cells) == width]
    if not others or len(last) > width or (lines[-1].count(b'"') % 2 and last[-1] == last[0]):
        return size
    named = max(place for place, header in enumerate(grid.headers, 1) if header)
    if len(last) >= named:
        # A number that lost its last digits is still a number, but a shorter one than its like.
        if len(others) < 5 or any(
            len(cells[named - 1]) <= len(last[named - 1]) for cells in others
        ):
            return size
        if len(last) > named or not request.data.time:
            grid.notes.append("The last line has no line end: check that its last cell is whole.")
            return size
    grid.notes.append("Skipped the last line: it is cut short.")
    return size - len(lines[-1])


def _read_plain(grid: Grid, body: Body, sample: Sequence[list[str]], request: Request) -> bool:
    """Have Arrow convert the columns that start with plain numbers. False if any cell resists."""
    data = request.data
    missing = missing_words(data, NO_NUMBER)
    # The first column stays text: it shows which rows are empty or hold totals.
    roles = ["number", "inferred", "unread"] + ["time"] * (len(data.time) > 2)
    names = request.names(grid.source, grid.headers)
    columns = zip(*(cells for cells in sample if len(cells) == body.width), strict=True)
    numeric = {
        place: cells
        for place, column in enumerate(columns)
        if place and request.role(names[place]) in roles
        if all(map(is_number, cells := {cell for cell in column if cell.lower() not in missing}))
    }
    spellings = {cell for cells in numeric.values() for cell in cells}
    proofs = proven_marks(spellings)
    mark: str = data.decimal or "".join(proofs)
    if not mark and grid.point_is_decimal and not any("," in "".join(row) for row in sample):
        mark = "."
    if not numeric or not mark or len(proofs) > 1:
        return False
    nulls = [form for word in missing for form in (word, word.upper(), word.title())]
    if not (read := body.read_typed(list(numeric), decimal_point=mark, null_values=nulls)):
        return False
    count, grid.columns = read
    check_size(grid.source, count, body.width)
    if proofs and not data.decimal:
        grid.settled["decimal"] = mark
    grid.lines = pd.RangeIndex(body.first_line, body.first_line + count)
    return True


def _read_text(grid: Grid, body: Body) -> None:
    """Read every cell as text, and account for the rows that have too few or too many."""
    ragged: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number - body.first_line] = row.text
        return "skip"

    table = body.read_text(set_aside)
    count = table.num_rows + len(ragged)
    check_size(grid.source, count, body.width)
    regular = np.delete(np.arange(count), list(ragged))
    heights = np.ones(count, np.int64)
    for column in table.columns:
        if (ends := line_ends(column)) is not None:
            heights[regular] += ends
    for row, text in ragged.items():
        heights[row] += len(re.findall(LINE_END, text))
    lines = body.first_line + np.cumsum(heights) - heights
    _check_last_quote(grid, table, lines[regular])

    named = max(place for place, header in enumerate(grid.headers, 1) if header)
    last_regular = regular[-1] if len(regular) else count
    mended, remarks = {}, []
    for row, text in ragged.items():
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=body.separator, skipinitialspace=True
        )
        cells = [cell.strip() for cell in next(reader, [])]
        has_number = any(map(is_number, cells))
        is_foot = row > last_regular and not has_number and not re.match(r"\s*\d+[-/.]\d", text)
        if not any(cells) or (len(cells) >= named and not any(cells[body.width :])):
            mended[row] = (cells + [""] * body.width)[: body.width]
        elif heights[row] == 1 and (is_foot or text.startswith("#")):
            remarks.append(lines[row])
        else:
            mended[row] = [""] * body.width
            grid.faults.append(
                f"{grid.source}, line {lines[row]}: the header has {named} cells and this row "
                f"{len(cells)}. Look for a missing or stray separator or quotation mark."
            )
    if remarks:
        grid.notes.append(skipped(remarks, "a remark"))
    rows = np.concatenate([regular, np.array(list(mended), np.int64)])
    order = np.argsort(rows, kind="stable")
    grid.lines = pd.Index(lines[rows[order]])
    left = table.columns
    del table
    for place in range(body.width):
        column = left.pop(0).cast(pa.large_string())
        if mended:
            extra = pa.array([cells[place] for cells in mended.values()], column.type)
            column = pa.chunked_array([*column.chunks, extra]).take(order)
        grid.columns.append(Cells.of_text(column))


def _check_last_quote(grid: Grid, table: pa.Table, lines: Any) -> None:
    """A quotation mark that is never closed takes all the rows below it into one cell."""
    if table.num_rows and table.columns[-1][-1].as_py().endswith(("\n", "\r")):
        raise InputError(f"{grid.source}, line {lines[-1]}: a quotation mark is never closed.")
