"""Draft a commented site file from a first look at the data."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from firedamp.reading import Table, read_table
from firedamp.reading.headers import fold
from firedamp.reading.spellings import read_clock, read_date
from firedamp.reading.times import PART_NAMES
from firedamp.schemas.errors import InputError, suggestion
from firedamp.schemas.site import SENTINELS, Data, Site
from firedamp.series.readings import STATUS_WORDS
from firedamp.sites import name_for
from firedamp.tables.cleaning import numbers_rows

_LONG_HEADERS = {
    "sensor": "sensor|tag|point|channel|code|测点|传感器|编号",
    "value": "value|reading|值",
    "status": "status|state|quality|状态",
}
_TIME_HEADER = "time|date|stamp|时间|日期|时刻"
_USUAL_SENTINELS = (*SENTINELS, -32768, -999.9, -999, -266, -200, -99.9, -99, 9999, 65535, 99999)
_LEAK_CORRELATION = 0.995
_FEWEST_SERIES_ROWS = 500  # fewer dated rows, a day or more apart, are a table of periods


@dataclass(frozen=True)
class Draft:
    name: str
    text: str
    warnings: tuple[str, ...]


def draft_site(
    path: Path, target: str, folder: Path, *, time: Sequence[str] = (), **reader_options: Any
) -> Draft:
    """The site file for `path`, to be saved in `folder`. `reader_options` are keys of `[data]`."""
    options = {key: value for key, value in reader_options.items() if value is not None}
    table = _read(path, target, time=tuple(time), **options)
    named = {fold(name) for name in time}
    long = None if target in table.frame else _long_columns(table.frame, named)
    if target not in table.frame and not long:
        raise InputError(f'{path.name} has no column "{target}". {suggestion(target, table.frame)}')
    clock = tuple(time) or _time_columns(table.frame.drop(columns=target, errors="ignore"))
    if long and not clock:
        raise InputError(f"{path.name} has one row per reading. Name its time column with --time.")
    ignored: dict[str, str] = {}
    if not time and not long and len(clock) == 1 and _are_periods(table.frame[clock[0]]):
        ignored[clock[0]], clock = "holds dates; name it as `time` to forecast a series", ()
    if long or clock != tuple(time):
        table = _read(path, target, time=clock, long=long, **options)

    frame, warnings = table.frame, list(table.faults[:10])
    numbers = frame[[long["value"]]] if long else frame.select_dtypes("number")
    sentinels = _sentinels(numbers)
    if long:
        sensors = frame[long["sensor"]].dropna().unique().tolist()
        if target not in sensors:
            raise InputError(f'{path.name} has no sensor "{target}". {suggestion(target, sensors)}')
    else:
        counters = [name for name in numbers if name != target and numbers_rows(numbers[name])]
        ignored |= dict.fromkeys(counters, "only numbers the rows")
        warnings += _leaks(numbers.drop(columns=counters).replace(sentinels, np.nan), target)

    where = os.path.relpath(path.absolute(), folder.absolute())
    lines = [f"name = {_toml(name_for(path))}", "", "[data]"]
    lines.append(f"path = {_toml(where)}  # relative to this file; may be a pattern, such as *.csv")
    lines.append(f"target = {_toml(target)}")
    if table.time is not None:
        lines.append(f"time = {_toml(clock if len(clock) > 1 else clock[0])}  # makes it a series")
        if step := _step(table.time, frame[long["sensor"]] if long else None):
            lines.append(f'step = "{step}"  # the usual spacing of the readings')
    lines += [f"# {_toml(name)} {why}." for name, why in ignored.items()]
    lines.append(f"ignore = {_toml(list(ignored))}  # columns that are not factors")
    lines.append(f'missing = {_toml(sentinels)}  # values that mean "no reading"')
    lines += [f"{key} = {_toml(value)}" for key, value in options.items()]
    if found := {key: value for key, value in table.settled.items() if key not in options}:
        lines.append("# Found in this file. Set them only if another file leaves them in doubt:")
        lines += [f"# {key} = {_toml(value)}" for key, value in found.items()]
    if long:
        lines += ["", "[data.long]  # one row per reading"]
        lines += [f"{key} = {_toml(name)}" for key, name in long.items()]
        if "status" in long:
            lines += _statuses(frame[long["status"]], warnings)
        for sensor in sensors[:200]:
            lines += ["", f"[columns.{_toml(sensor)}]"]
            if sensor == target:
                lines.append(f"# codes = {_toml([sensor])}  # add the code of each replacement")
                lines.append('# kind = "methane"')
    else:
        lines += _columns(table, target, [name for name in frame if name not in ignored])
    lines += ["", _FORECAST if clock else _VENTILATION, "", _RETRAIN]
    head = [f"# Drafted from {_toml(path.name)}. `firedamp check` shows how it is read."]
    head += [f"# Warning: {''.join(c if c.isprintable() else ' ' for c in w)}" for w in warnings]
    return Draft(name_for(path), "\n".join([*head, *lines, ""]), tuple(warnings))


_FORECAST = """\
# [forecast]
# horizons = ["3min", "10min"]  # the target's maximum within each; "0s" estimates it from the rest
# limit = 1.0                   # your own limit, at which to warn"""
_VENTILATION = """\
# [ventilation]  # adds the air needed to dilute the emission
# k = 1.2        # the unevenness of emission
# limit = 1.0    # your own limit, in % CH4"""
_RETRAIN = """\
# [retrain]
# cron = "0 2 * * *"
# timezone = "Asia/Shanghai"
# promotion = "manual"  # or "auto\""""


def _read(path: Path, target: str, **keys: Any) -> Table:
    try:
        site = Site(name=name_for(path), data=Data(path=str(path), target=target, **keys))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc'])) or 'data'}: {e['msg']}" for e in error.errors())
        raise InputError(*faults) from None
    return read_table(path, site)


def _toml(value: object) -> str:
    """A value as TOML. It is on one line, so it is also safe in a comment."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if not isinstance(value, str):
        return str(value)
    safe = (c if c.isprintable() and c not in '"\\' else _escape(c) for c in value)
    return f'"{"".join(safe)}"'


def _escape(char: str) -> str:
    return f"\\{char}" if char in '"\\' else f"\\U{ord(char):08X}"


def _long_columns(frame: pd.DataFrame, time: set[str]) -> dict[str, str] | None:
    """The sensor, value and status columns, told by their headers."""
    found: dict[str, str] = {}
    for key in ("status", "value", "sensor"):
        names = [
            name
            for name in frame
            if re.search(_LONG_HEADERS[key], name, re.IGNORECASE)
            and name not in found.values()
            and fold(name) not in time
        ]
        if names:
            found[key] = names[0]
    if "sensor" not in found or "value" not in found:
        return None
    return {key: found[key] for key in _LONG_HEADERS if key in found}


def _time_columns(frame: pd.DataFrame) -> tuple[str, ...]:
    """Columns from year to second, or a column of dates and perhaps one of times of day."""
    parts = []
    for pattern in PART_NAMES:
        if not (names := [name for name in frame if re.fullmatch(pattern, name, re.IGNORECASE)]):
            break
        parts.append(names[0])
    if len(parts) >= 3:
        return tuple(parts)
    samples = {name: frame[name].head(50).dropna() for name in frame}
    texts = {name: cells for name, cells in samples.items() if cells.dtype.kind != "f"}
    clocks = [name for name, cells in texts.items() if cells.map(_is_clock).mean() > 0.8]
    for name, cells in samples.items():
        clock = [other for other in clocks if other != name][:1]
        if name in texts and cells.map(_starts_with_date).mean() > 0.8:
            has_clock = cells.str.contains(r"[ T]\d\d?:\d\d(?<!0:00)").any()
            return (name,) if has_clock else (name, *clock)
        is_count = name not in texts and cells.min() > 32874  # Excel's 1990, and all later forms
        if is_count and re.search(_TIME_HEADER, name, re.IGNORECASE):
            return (name, *clock)
    return ()


def _is_clock(cell: str) -> bool:
    return read_clock(cell)[0] is not None and not re.match(r"\d{4}[-/.]", cell)


def _starts_with_date(cell: str) -> bool:
    return any(any(read_date(cell[:end])) for end in range(6, min(len(cell), 30) + 1))


def _are_periods(dates: pd.Series) -> bool:
    """Whether the column dates a few faces or periods, and does not time a log."""
    if dates.dtype.kind == "f" or len(dates) >= _FEWEST_SERIES_ROWS:
        return False
    return all(any(read_date(cell.removesuffix(" 00:00:00"))) for cell in dates.dropna())


def _step(time: pd.Series, sensors: pd.Series | None) -> str | None:
    ordered = time.sort_values()
    gaps = ordered.diff() if sensors is None else ordered.groupby(sensors).diff()
    seconds = gaps.dt.total_seconds()
    usual = seconds[seconds > 0].median()
    if not usual >= 0.5:
        return None
    lengths = {"d": 86400, "h": 3600, "min": 60, "s": 1}
    unit = next(unit for unit, length in lengths.items() if round(usual) % length == 0)
    return f"{max(1, round(usual) // lengths[unit])}{unit}"


def _sentinels(numbers: pd.DataFrame) -> list[float]:
    """The usual sentinels that lie far outside the other values of some column."""
    found: set[float] = set()
    for _, column in numbers.items():
        suspect = column.isin(_USUAL_SENTINELS)
        if suspect.any():
            low, high = column[~suspect].min(), column[~suspect].max()
            for value in column[suspect].unique().tolist():
                if value < min(low, 0) * 3 or value > max(high, 0) * 3:
                    found.add(int(value) if value.is_integer() else value)
    return sorted(found)


def _leaks(numbers: pd.DataFrame, target: str) -> Iterator[str]:
    """Columns that follow the target so closely that they are probably computed from it."""
    sample = numbers.iloc[:: max(1, len(numbers) // 20_000)]
    for name in sample.columns.drop(target):
        pair = sample[[name, target]].dropna()
        if len(pair) < 8 or pair.nunique().min() < 3:
            continue
        closeness = max(abs(form.corr().iloc[0, 1]) for form in (pair, pair.rank()))
        if closeness >= _LEAK_CORRELATION:
            yield (
                f'"{name}" gives the target away (correlation {closeness:.3f}). If it is computed '
                f'from "{target}" or known only afterwards, add it to data.ignore.'
            )


def _statuses(column: pd.Series, warnings: list[str]) -> Iterator[str]:
    yield ""
    yield '[data.status]  # "valid", "alarm" (valid, and high), "calibration" or "fault"'
    for word in column.dropna().unique()[:50]:
        if meaning := STATUS_WORDS.get(word.lower()):
            yield f'{_toml(word)} = "{meaning}"'
        else:
            yield f'# {_toml(word)} = "valid"'
            warnings.append(f'The status "{word}" is not known. Give its meaning in [data.status].')


def _columns(table: Table, target: str, names: Sequence[str]) -> Iterator[str]:
    yield ""
    yield '# A column can take unit, min, max and kind ("methane", "temperature", "category"...).'
    for name in names:
        column = table.frame[name]
        if column.dtype.kind == "f":
            seen = f"from {column.min():g} to {column.max():g}"
        else:
            seen = f"text, {column.nunique():,} different values"
        yield f"[columns.{_toml(name)}]  # {'the target, ' * (name == target)}{seen}"
        if unit := table.units.get(name):
            yield f"unit = {_toml(unit)}"
