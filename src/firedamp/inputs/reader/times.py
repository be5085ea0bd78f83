"""Turn one or several columns into times."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from firedamp.core.stored import Floats, Ints
from firedamp.inputs.reader.cells import Cells, Grid, distinct, quote
from firedamp.inputs.reader.headers import Request
from firedamp.inputs.reader.numbers import plain_numbers
from firedamp.inputs.reader.spellings import (
    DATE_AND_CLOCK,
    FIRST_YEAR,
    LAST_YEAR,
    ORDERS,
    read_clock,
    read_date,
)
from firedamp.inputs.reader.zones import localise
from firedamp.schemas.errors import InputError, cell_fault

_SECOND = 10**9
_DAY = 86400 * _SECOND
_NAT = np.iinfo(np.int64).min
_EXCEL_1970 = 25569
# The range of year, month, day, hour, minute and second; each stops short of its second number.
_PART_RANGES = ((FIRST_YEAR, LAST_YEAR + 1), (1, 13), (1, 32), (0, 25), (0, 60), (0, 60))
PART_NAMES = (
    "year|yyyy|年份?",
    "month|月份?",
    "day|日",
    "hour|hr|小?时",
    "min(ute)?|分钟?",
    "sec(ond)?|秒",
)


def parse_time(
    grid: Grid, columns: Sequence[Cells], request: Request, sensors: pd.Series | None = None
) -> pd.DatetimeIndex:
    """The time of each row, with a fault for each that has none."""
    zone, names = request.data.timezone, request.data.time
    label = " + ".join(names)
    stamps = _stamps(grid, _in_order(names, columns), request, label)
    if (bad := np.asarray(stamps.isna())).any():
        example = 'is not a date and time such as "2026-03-02 08:00:00".'
        grid.fault(label, Cells(_joined(columns, " ")), bad, example)
    if stamps.tz is not None:
        return stamps.tz_convert(zone or "UTC")
    return localise(grid, label, stamps, zone, sensors) if zone else stamps


def _in_order(names: Sequence[str], columns: Sequence[Cells]) -> Sequence[Cells]:
    """Columns called `day`, `month` and `year` are put from the year down."""
    ranks = [
        rank
        for name in names
        for rank, pattern in enumerate(PART_NAMES)
        if re.fullmatch(pattern, name.strip(), re.IGNORECASE)
    ]
    return [columns[place] for place in np.argsort(ranks)] if len(ranks) == len(names) else columns


def _stamps(grid: Grid, columns: Sequence[Cells], request: Request, label: str) -> pd.DatetimeIndex:
    first, *rest = columns
    if not rest and first.stamps is not None:
        return _within_range(first.stamps)
    if not rest and (counted := _from_count(grid, first)) is not None:
        return counted
    if 3 <= len(columns) <= 6 and len(grid.lines) and np.mean(_numbers(first, 100) > 0) > 0.5:
        return _from_parts([_numbers(column) for column in columns])
    text = first.strings()
    if rest:
        # A sheet's date is a time at midnight.
        dates = pc.replace_substring_regex(text, r"[ T]0?0:00(:00)?$", "")
        clock = pc.replace_substring_regex(_joined(rest, ":"), r"^(\d{3}|\d{5})$", r"0\1")
        return _from_text(grid, dates, clock, request, label)
    for zone in (None, "UTC"):
        try:
            return _within_range(pd.DatetimeIndex(text.cast(pa.timestamp("ns", zone)).to_pandas()))
        except pa.ArrowInvalid:
            continue
    encoded = pc.replace_substring(text, "日", "日 ").dictionary_encode()
    parts = pc.extract_regex(_unpacked(encoded.dictionary), DATE_AND_CLOCK)
    dates, worded, plain = parts.flatten()
    clock = _joined([Cells(worded), Cells(plain)], "")
    return _from_text(
        grid, dates.take(encoded.indices), clock.take(encoded.indices), request, label
    )


def _unpacked(text: pa.Array) -> pa.Array:
    """`20260302080000` as `20260302 08:00:00`."""
    text = pc.utf8_trim_whitespace(text)
    text = pc.replace_substring_regex(text, r"^(\d{8})[ T]?(\d\d)(\d\d)$", r"\1 \2:\3")
    return pc.replace_substring_regex(text, r"^(\d{8})(\d{6})$", r"\1 \2")


def _joined(columns: Sequence[Cells], between: str) -> pa.Array:
    glue = pa.scalar(between, pa.large_string())
    return pc.binary_join_element_wise(*(c.strings().cast(glue.type) for c in columns), glue)


def _numbers(cells: Cells, most: int | None = None) -> Floats:
    cells = cells.take(slice(most))
    if (numbers := plain_numbers(cells)) is not None:
        return numbers
    spellings, codes = distinct(cells.strings())
    numbers = pd.to_numeric([cell.replace(",", ".") for cell in spellings], errors="coerce")
    return np.asarray(numbers, float)[codes]


def _index(nanoseconds: Ints) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(nanoseconds.view("datetime64[ns]"), copy=False)


def _within_range(stamps: pd.DatetimeIndex) -> pd.DatetimeIndex:
    first, last = (pd.Timestamp(y, 1, 1, tz=stamps.tz) for y in (FIRST_YEAR, LAST_YEAR + 1))
    return stamps.where((stamps >= first) & (stamps < last)).as_unit("ns")


def _from_count(grid: Grid, cells: Cells) -> pd.DatetimeIndex | None:
    """Times that are counted: in days as Excel does, or in seconds or milliseconds since 1970."""
    sample = _numbers(cells, 100)
    for low, high, origin, milliseconds, meaning in (
        (32874, 73051, _EXCEL_1970, 86_400_000, "Excel's day numbers"),  # 1990 to 2100
        (6.3e8, 1.99e9, 0, 1000, "seconds since 1970 in UTC"),  # below 2026030208, an hour
        (6.3e11, 4.1e12, 0, 1, "milliseconds since 1970 in UTC"),
    ):
        if 2 * np.count_nonzero((sample >= low) & (sample < high)) > len(sample):
            counts = _numbers(cells)
            good = (counts >= low) & (counts < 2 * high)
            whole = np.rint((np.where(good, counts, low) - origin) * milliseconds).astype(np.int64)
            grid.notes.append(f"Times are read as {meaning}.")
            stamps = _index(np.where(good, whole * 10**6, _NAT))
            # A day number is saved with too few digits to hold a second exactly.
            return stamps.round("s") if origin else stamps.tz_localize("UTC")
    return None


def _from_parts(parts: Sequence[Floats]) -> pd.DatetimeIndex:
    """Times from columns of year, month, day and perhaps hour, minute and second."""
    good = np.ones(len(parts[0]), bool)
    for place, (part, (low, high)) in enumerate(zip(parts, _PART_RANGES, strict=False)):
        good &= (part >= low) & (part < high)
        if place < 5:
            good &= part == np.floor(part)
    if not good.all():
        parts = [np.where(good, part, r[0]) for part, r in zip(parts, _PART_RANGES, strict=False)]
    year, month, day, *clock = parts
    months = np.arange(f"{FIRST_YEAR}-01", f"{LAST_YEAR + 1}-02", dtype="datetime64[M]")
    starts = months.astype("datetime64[D]").astype(np.int64)
    month_number = ((year - FIRST_YEAR) * 12 + month - 1).astype(np.int64)
    good &= day <= np.diff(starts)[month_number]
    seconds = (day - 1) * 86400
    for part, length in zip(clock, (3600, 60, 1), strict=False):
        seconds += part * length
    stamps = (starts * _DAY)[month_number] + np.rint(seconds * 1e6).astype(np.int64) * 1000
    stamps[~good] = _NAT
    return _index(stamps)


def _from_text(
    grid: Grid, dates: pa.Array, clocks: pa.Array, request: Request, label: str
) -> pd.DatetimeIndex:
    """A log has few different dates and times of day, so each is read once."""
    spellings, date_codes = distinct(dates)
    readings = np.array([read_date(cell) for cell in spellings], float)
    order = _date_order(grid, readings, spellings, date_codes, request, label)
    days = readings[:, order][date_codes]
    spellings, clock_codes = distinct(clocks)
    known = np.array([read_clock(cell) for cell in spellings], float)
    known[-1, 0] = np.nan  # a blank in a column of times is not midnight
    since_midnight, offsets = known[:, 0][clock_codes], known[:, 1][clock_codes]
    good = ~np.isnan(days + since_midnight)
    stamps = np.nan_to_num(days).astype(np.int64) * _DAY
    stamps += np.nan_to_num(since_midnight - np.nan_to_num(offsets) * _SECOND).astype(np.int64)
    index = _index(np.where(good, stamps, _NAT))
    if not (stated := good & ~np.isnan(offsets)).any():
        return index
    if (bare := good & ~stated).any():
        problem = "this time has no offset from UTC, but others have. Write them all one way."
        raise InputError(cell_fault(grid.source, grid.lines[bare.argmax()], label, problem))
    return index.tz_localize("UTC")


def _date_order(
    grid: Grid,
    readings: Floats,
    spellings: Sequence[str],
    codes: Ints,
    request: Request,
    label: str,
) -> int:
    """Which of `ORDERS` the dates are in: the only one under which the most are dates."""
    if stated := request.data.date_order:
        return ORDERS.index(stated)
    readings = np.nan_to_num(readings, nan=np.inf)
    if (readings == readings[:, :1]).all():
        return 0
    valid = np.isfinite(readings).sum(axis=0)
    best = np.flatnonzero(valid == valid.max()).tolist()
    differs = (readings[:, best] != readings[:, best[:1]]).any(axis=1)
    if len(best) == 1:
        grid.settled["date_order"] = ORDERS[best[0]]
        grid.notes.append(f"Dates are {ORDERS[best[0]]} (data.date_order).")
    if not differs.any():
        return int(best[0])
    possible = [ORDERS[order] for order in best]
    if (hint := request.hints.get("date_order", "")) in possible:
        grid.notes.append(f"Dates are {hint}, as in earlier data.")
        return ORDERS.index(hint)
    code = differs.argmax()
    problem = (
        f"{quote(spellings[code])} can be {' or '.join(possible)}, and no other date settles it. "
        f"Set data.date_order to {' or '.join(map(quote, possible))}."
    )
    raise InputError(cell_fault(grid.source, grid.lines[np.argmax(codes == code)], label, problem))
