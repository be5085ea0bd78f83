"""Read the cells of an Excel sheet."""

from pathlib import Path
from typing import Any

import pandas as pd

from firedamp.inputs.reader.cells import Cells, Grid, check_size, spell
from firedamp.inputs.reader.headers import Request
from firedamp.inputs.reader.layout import HEAD_ROWS, Row, find_header
from firedamp.schemas.errors import InputError, suggestion


def fill_from_workbook(grid: Grid, path: Path, request: Request) -> None:
    from python_calamine import CalamineError, CalamineWorkbook  # a model reads no files

    try:
        # From an open file, the format is told by content: exports are often misnamed.
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheet = _choose_sheet(grid, book, request)
        check_size(grid.source, sheet.height, sheet.width)
        rows = _rows(sheet)
    except BaseException as error:
        # A damaged workbook can make the Rust library panic, which is no `Exception`.
        if not isinstance(error, CalamineError | OSError) and "Panic" not in type(error).__name__:
            raise
        raise InputError(
            f"{grid.source} cannot be read as an Excel workbook ({error}). "
            "Save it again, without a password or stray cells far from the table."
        ) from None
    grid.notes.append(f'The sheet is "{sheet.name}" (data.sheet).')
    above = find_header(grid, _head(rows[: HEAD_ROWS + (request.data.header_line or 0)]), request)
    grid.lines = pd.RangeIndex(above + 1, len(rows) + 1)
    grid.columns = [Cells.of_objects(column) for column in zip(*rows[above:], strict=True)]


def _rows(sheet: Any, most: int | None = None) -> list[list[Any]]:
    """The rows from A1, with an error such as `#DIV/0!` as its text and not as a blank."""
    from python_calamine import CellError

    rows = sheet.to_python(skip_empty_area=False, nrows=most, preserve_errors=True)
    return [[cell.value if type(cell) is CellError else cell for cell in row] for row in rows]


def _head(rows: list[list[Any]]) -> list[Row]:
    return [(line, [spell(cell).strip() for cell in row]) for line, row in enumerate(rows, 1)]


def _choose_sheet(grid: Grid, book: Any, request: Request) -> Any:
    """The site's sheet, or else the only one that has the site's columns."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names = book.sheet_names
    if (stated := request.data.sheet) is not None:
        known = {str(n): name for n, name in enumerate(names, 1)} | {name: name for name in names}
        if str(stated) not in known:
            raise InputError(
                f'{grid.source} has no sheet "{stated}" (data.sheet). '
                + suggestion(str(stated), names)
            )
        return book.get_sheet_by_name(known[str(stated)], load_merged_cells=False)
    scored = []
    for entry in book.sheets_metadata:
        if entry.typ == SheetTypeEnum.WorkSheet and entry.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(entry.name, load_merged_cells=False)
            if sheet.height:
                head = _head(_rows(sheet, HEAD_ROWS))
                named = max((request.count_named(cells) for _, cells in head), default=0)
                scored.append((named, sheet))
    if not scored:
        raise InputError(f"{grid.source} is empty.")
    best = [sheet for named, sheet in scored if named == max(score for score, _ in scored)]
    if len(best) > 1:
        listed = ", ".join(f'"{sheet.name}"' for sheet in best)
        raise InputError(f"{grid.source} has several sheets. Set data.sheet to one of {listed}.")
    return best[0]
