"""The commented site file that `init` writes."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tzlocal import get_localzone_name

from firedamp.cli.survey import Survey, survey
from firedamp.inputs.sites import name_for
from firedamp.series.readings import STATUS_WORDS

_MOST_SENSORS, _MOST_STATUSES = 200, 50
_FORECAST = """\
# [forecast]
# horizons = ["3min", "10min"]  # the target's maximum within each; "0s" estimates it from the rest
# limit = 1.0                   # your own limit, at which to warn"""
_VENTILATION = """\
# [ventilation]  # adds the air needed to dilute the emission
# k = 1.2        # the unevenness of emission
# limit = 1.0    # your own limit, in % CH4"""
_RETRAIN = """\
[retrain]
timezone = {}  # the mine's, in which its log and its night are timed. Check it
# cron = "0 2 * * *"
# promotion = "refresh"  # or "manual", or "auto\""""


@dataclass(frozen=True)
class Draft:
    name: str
    text: str
    warnings: tuple[str, ...]


def draft_site(
    path: Path, target: str, folder: Path, time: Sequence[str] = (), **reader_options: Any
) -> Draft:
    """The site file for `path`, to be saved in `folder`. `reader_options` are keys of `[data]`."""
    options = {key: value for key, value in reader_options.items() if value is not None}
    found, where = survey(path, target, time, options), os.path.relpath(path, folder)
    body = [*_data(found, where, target, options)]
    body += _sensors(found, found.long, target) if found.long else _columns(found, target)
    lines = [f"# Drafted from {_toml(path.name)}. `firedamp check` shows how it is read."]
    for warning in found.warnings:
        lines.append(f"# Warning: {''.join(c if c.isprintable() else ' ' for c in warning)}")
    lines += [f"name = {_toml(name_for(path))}", *body]
    retrain = _RETRAIN.format(_toml(options.get("timezone") or get_localzone_name() or "UTC"))
    lines += ["", _FORECAST if found.time else _VENTILATION, "", retrain, ""]
    return Draft(name_for(path), "\n".join(lines), tuple(found.warnings))


def _data(found: Survey, where: str, target: str, options: dict[str, Any]) -> Iterator[str]:
    yield "\n[data]"
    yield f"path = {_toml(where)}  # relative to this file; may be a pattern, such as *.csv"
    yield f"target = {_toml(target)}"
    if time := found.time:
        yield f"time = {_toml(time if len(time) > 1 else time[0])}  # makes it a series"
    if found.step:
        yield f'step = "{found.step}"  # the usual spacing of the readings'
    yield from (f"# {_toml(name)} {why}." for name, why in found.ignored.items())
    yield f"ignore = {_toml(list(found.ignored))}  # columns that are not factors"
    yield f'missing = {_toml(found.sentinels)}  # values that mean "no reading"'
    yield from (f"{key} = {_toml(value)}" for key, value in options.items())
    if settled := {key: value for key, value in found.table.settled.items() if key not in options}:
        yield "# Found in this file. Set them only if another file leaves them in doubt:"
        yield from (f"# {key} = {_toml(value)}" for key, value in settled.items())


def _sensors(found: Survey, long: dict[str, str], target: str) -> Iterator[str]:
    """The sections of a long export. An unknown status word is added to the warnings."""
    yield "\n[data.long]  # one row per reading"
    yield from (f"{key} = {_toml(name)}" for key, name in long.items())
    if "status" in long:
        yield '\n[data.status]  # "valid", "alarm" (valid, and high), "calibration" or "fault"'
        for word in found.table.frame[long["status"]].dropna().unique()[:_MOST_STATUSES]:
            meaning = STATUS_WORDS.get(word.lower())
            yield f'{_toml(word)} = "{meaning}"' if meaning else f'# {_toml(word)} = "valid"'
            if not meaning:
                found.warnings.append(f'Say in [data.status] what the status "{word}" means.')
    for sensor in found.table.frame[long["sensor"]].dropna().unique()[:_MOST_SENSORS]:
        yield f"\n[columns.{_toml(sensor)}]"
        if sensor == target:
            yield f"# codes = {_toml([sensor])}  # add the code of each replacement"
            yield '# kind = "methane"'


def _columns(found: Survey, target: str) -> Iterator[str]:
    yield '\n# A column can take unit, min, max and kind ("methane", "temperature", "category"...).'
    for name, column in found.table.frame.drop(columns=list(found.ignored)).items():
        if column.dtype.kind == "f":
            seen = f"from {column.min():g} to {column.max():g}"
        else:
            seen = f"text, {column.nunique():,} different values"
        yield f"[columns.{_toml(name)}]  # {'the target, ' if name == target else ''}{seen}"
        if unit := found.table.units.get(name):
            yield f"unit = {_toml(unit)}"


def _toml(value: object) -> str:
    """JSON's texts, numbers and lists are TOML's too, and on one line they suit a comment."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
