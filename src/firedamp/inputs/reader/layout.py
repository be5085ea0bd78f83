"""Tell the header and the rows of data from the titles, units, totals and footers around them."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from firedamp.core.stored import Ints
from firedamp.inputs.reader.cells import Grid, as_mask, check_size, skipped
from firedamp.inputs.reader.headers import Request, fold, is_unit
from firedamp.inputs.reader.numbers import NO_NUMBER, is_number
from firedamp.schemas.errors import InputError

HEAD_ROWS = 60  # how far down a header is looked for

Row = tuple[int, list[str]]  # the line on which a row starts, and its cells

_TOTAL = r"(grand |sub-? ?)?totals?|sum|summe|gesamt|razem|suma|итого|всего|[合总小累共]\s*计|总和"
# These can also be categories: a roof can be "average".
_STATISTIC = r"mean|average|avg\.?|median|max(imum)?|min(imum)?|平均值?|均值|最[大小]值?"
_SUMMARY = rf"({_TOTAL}|{_STATISTIC})\s*([:：(（].*)?"
_REMARK = re.compile(
    r"#\s|\*|(notes?|source|exported|generated|printed|end of)\b|备?注|说明|制表|导出", re.I
)
_DATED = re.compile(r"\d+[-/.年]\d+[-/.月]\d|\d+:\d\d")
_VALUE = re.compile(r"[<>≤≥]?[-+]?[.,]?\d")


def find_header(grid: Grid, head: Sequence[Row], request: Request) -> int:
    """Set the grid's headers and units, and return how many rows of `head` precede the data."""
    filled = [sum(map(bool, cells)) for _, cells in head]
    if not any(filled):
        raise InputError(f"{grid.source} is empty.")
    # A row of a long export names its sensor, but unlike a header it holds a time.
    named = [
        0 if any(map(_DATED.match, cells)) else request.count_named(cells) for _, cells in head
    ]
    if stated := request.data.header_line:
        place = next((p for p, (line, _) in enumerate(head) if line == stated and filled[p]), -1)
        if place < 0:
            raise InputError(f"{grid.source} has no header on line {stated} (data.header_line).")
    elif any(named):
        place = max(range(len(head)), key=lambda p: (named[p], filled[p]))
    else:
        place = next(p for p, count in enumerate(filled) if 3 * count > 2 * max(filled))
        if 2 * sum(map(is_number, head[place][1])) >= filled[place]:
            raise InputError(
                f"{grid.source} seems to have no header: line {head[place][0]} holds numbers. "
                "Add a line of column names, or set data.header_line."
            )
    line, headers = head[place]
    grid.headers = [re.sub(r"\s*[\r\n]\s*", " ", header) for header in headers]
    check_size(grid.source, 0, len(headers))
    grid.notes.append(f"The header is on line {line} (data.header_line).")
    below = next((p for p in range(place + 1, len(head)) if filled[p]), None)
    if below is None:
        return place + 1
    line, cells = head[below]
    if all(re.fullmatch(r"([-=:+ ]*[-=]{4}[-=:+ ]*)?", cell) for cell in cells):
        grid.notes.append(skipped([line], "it underlines the header"))
    elif _holds_units(cells, request.names(grid.source, grid.headers), request):
        grid.units = ["" if c.lower() in NO_NUMBER else _unbracketed(c) for c in cells]
        grid.notes.append(skipped([line], "it holds the units"))
    else:
        return place + 1
    return below + 1


def _unbracketed(cell: str) -> str:
    return re.sub(r"^[(\[（](.*)[)\]）]$", r"\1", cell).strip()


def _holds_units(cells: Sequence[str], names: Sequence[str], request: Request) -> bool:
    """A row of data has a number or a time somewhere, and a unit only as a category."""
    if any(_VALUE.match(cell) and not is_unit(cell) for cell in cells):
        return False
    if set(cells) <= {"", "-", "—"}:  # no units, unless it is a short row to be predicted
        return request.others != "unread" or bool(request.data.time) or sum(map(bool, cells)) > 3
    words = [
        cell
        for cell, name in zip(cells, names, strict=False)
        if cell.lower() not in NO_NUMBER and request.role(name) not in ("text", "ignored", "unread")
    ]
    units = [word for word in words if is_unit(word) or word != _unbracketed(word)]
    # A lone letter, such as the A of amperes, is more often a category.
    return any(not re.fullmatch("[A-Za-ln-z]", unit) for unit in units)


def skip_other_rows(grid: Grid, request: Request) -> None:
    """Take out empty rows, headers met again, totals and remarks under the table."""
    empty = np.ones(len(grid.lines), bool)
    for cells in grid.columns:
        if not (empty := empty & cells.blank()).any():
            break
    grid.skip(np.flatnonzero(empty), "empty")
    if not len(grid.lines):
        return
    first = next(p for p, cells in enumerate(grid.columns) if not cells.blank().all())
    names = request.names(grid.source, grid.headers)
    grid.skip(_headers_again(grid, first), "the header again")
    grid.skip(_remarks(grid, first), "a remark under the table")
    for place in range(first, min(first + 3, len(names))):
        grid.skip(_summaries(grid, place, request.role(names[place]) == "text"), "totals")


def _row(grid: Grid, row: int) -> list[str]:
    return [cells.cell(row) for cells in grid.columns]


def _headers_again(grid: Grid, first: int) -> Ints:
    """Files that were joined end to end keep their headers and rows of units."""
    rows = []
    if (text := grid.columns[first].text) is not None and grid.headers[first]:
        header = [fold(cell) for cell in grid.headers]
        for row in np.flatnonzero(as_mask(pc.ends_with(text, grid.headers[first])))[:10_000]:
            if [fold(cell) for cell in _row(grid, row)] != header:
                break
            rows.append(row)
            if grid.units and row + 1 < len(grid.lines):
                units = zip(_row(grid, row + 1), grid.units, strict=False)
                if all(_unbracketed(cell) == unit for cell, unit in units if unit):
                    rows.append(row + 1)
    return np.array(rows, np.int64)


def _remarks(grid: Grid, first: int) -> Ints:
    """Last rows that hold a sentence and nothing else. A face's name alone is a row with gaps."""
    labels = grid.columns[first]
    count = end = len(grid.lines)
    while end > max(1, count - HEAD_ROWS) and len(grid.columns) > 1:
        label = labels.cell(end - 1)
        is_prose = re.search(r"[^\W\d_]{2}", label) and re.search(r"[\s:：]", label)
        if not is_prose or any(map(is_number, cells := _row(grid, end - 1))):
            break
        among_values = _VALUE.match(labels.cell(0)) and not re.search(r"\d:\d\d", label)
        if not (_REMARK.match(label) or (among_values and sum(map(bool, cells)) == 1)):
            break
        end -= 1
    return np.arange(end, count)


def _summaries(grid: Grid, place: int, is_category: bool) -> Ints:
    """Rows that start, in this column, with a word such as "Total"."""
    cells = grid.columns[place]
    if cells.text is None:
        return np.zeros(0, np.int64)
    found = as_mask(pc.match_substring_regex(cells.text, f"^({_SUMMARY})$", ignore_case=True))
    if not found.any():
        return np.zeros(0, np.int64)
    for before in grid.columns[:place]:
        found = found & before.blank()
    rows = np.flatnonzero(found)
    if _VALUE.match(cells.cell(int(found.argmin()))) and not is_category:
        return rows
    totals = as_mask(pc.match_substring_regex(cells.text.take(rows), _TOTAL, ignore_case=True))
    last = len(found) - len(rows)
    # Among names, a statistic is a summary only at the foot of the table.
    at_foot = not is_category and last >= 3 and found[last:].all()
    return rows if at_foot else rows[totals]
