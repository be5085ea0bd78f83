"""Sensor logs as models see them: on the grid, masked and filled from the past alone."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import numpy as np
import pandas as pd

from firedamp import ledger
from firedamp.reading import Table
from firedamp.schemas.errors import InputError, suggestion
from firedamp.schemas.site import Site
from firedamp.series import grid as grids
from firedamp.series.channel import Channel, Habits, channel
from firedamp.series.grid import Grid, span
from firedamp.series.readings import keeps_peaks, run_starts, sensors
from firedamp.stored import Flags, Ints, Stored

SENSORS_AT_ONCE = 4


class Plan(Stored):
    """What cleaning learns from the training data, so that any later file is cleaned alike."""

    step: int
    phase: int
    sensors: dict[str, Habits]


@dataclass(frozen=True)
class CleanSeries:
    site: Site
    plan: Plan
    grid: Grid
    channels: dict[str, Channel]
    masks: pd.DataFrame
    """The ledger's entries for raw readings, with times in nanoseconds."""
    notes: tuple[str, ...] = ()

    @property
    def target(self) -> pd.Series:
        return pd.Series(self.channels[self.site.data.target].peak, name=self.site.data.target)

    @property
    def record(self) -> pd.DataFrame:
        return self._repaired[0]

    @property
    def ledger(self) -> pd.DataFrame:
        return self._repaired[1]

    @cached_property
    def _repaired(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """With hindsight: impossible values take their neighbours' mean, long gaps stay whole."""
        site, grid, changes = self.site, self.grid, [self.masks]

        def spare(name: str) -> str:
            return spare(f"{name}_") if name in self.channels else name

        time = site.data.time[0] if len(site.data.time) == 1 else spare("time")
        columns = {time: grid.stamps(grid.times(np.arange(grid.size)))}
        impossible = self.masks[self.masks["reason"] == ledger.IMPOSSIBLE]
        for name, sensor in self.channels.items():
            raw, other = sensor.peak, sensor.mean
            if not (peaks := keeps_peaks(site, name)):
                raw, other = other, raw
            empty = np.isnan(raw)
            values = np.where(empty, sensor.signal, raw)
            starts, lengths = _runs(empty)
            long = lengths > site.data.max_gap
            values[np.flatnonzero(empty)[np.repeat(long, lengths)]] = np.nan

            rows = grid.rows(impossible["where"][impossible["column"] == name].to_numpy("int64"))
            rows = np.intersect1d(
                rows, starts[(lengths == 1) & (starts > 0) & (starts < grid.size - 1)]
            )
            values[rows] = (raw[rows - 1] + raw[rows + 1]) / 2
            smoothed = np.setdiff1d(np.flatnonzero(empty & ~np.isnan(values)), rows)
            for at, reason in (
                (rows, "took its neighbours' mean"),
                (smoothed, "short gap: filled by smoothing"),
                (starts[long], "a long gap begins: left empty"),
                (_runs(sensor.frozen)[0], "frozen from here: hidden from models"),
                (_runs(sensor.off_scale)[0], "an alarm with no number: hidden from models"),
            ):
                changes.append(ledger.entries(grid.times(at), name, reason, value=values[at]))
            columns[name] = values
            if (sensor.peak > sensor.mean).any():
                columns[spare(f"{name}_{'mean' if peaks else 'max'}")] = other
        entries = ledger.combined(changes).sort_values("where", kind="stable", ignore_index=True)
        entries["where"] = grid.stamps(entries["where"].to_numpy())
        return pd.DataFrame(columns, copy=False), entries


def clean_series(site: Site, tables: Sequence[Table], plan: Plan | None = None) -> CleanSeries:
    """Clean by a model's plan or, without one, learn the plan from these tables."""
    if not (tables := [table for table in tables if len(table.frame)]):
        raise InputError("There are no readings.")
    for table in tables:
        grids.refuse_repeated_hour(table)
    step, phase = (plan.step, plan.phase) if plan else _rhythm(site, tables)
    long = site.data.long
    width = max(t.frame[long.sensor].nunique() if long else t.frame.shape[1] for t in tables)
    grid = Grid.over(tables, step, phase, width)

    channels, habits, masks = {}, {}, []
    known = plan.sensors if plan else {}
    wanted = (r for r in sensors(site, tables) if plan is None or r.name in known)
    with ThreadPoolExecutor(SENSORS_AT_ONCE) as pool:
        while some := list(islice(wanted, SENSORS_AT_ONCE)):
            cleaned = pool.map(lambda r: channel(site, grid, r, known.get(r.name)), some)
            for readings, pair in zip(some, cleaned, strict=True):
                channels[readings.name], habits[readings.name] = pair
                masks.append(readings.changes)
    channels |= {name: Channel.silent(grid.size) for name in known if name not in channels}

    texts = () if long else chain.from_iterable(t.frame.select_dtypes("str") for t in tables)
    notes = [
        f"{n} was left out: it holds text."
        for n in dict.fromkeys(texts)
        if n not in site.data.ignore
    ]
    notes.append(f"The time grid has {grid.size:,} steps of {step / grids.SECOND:g} s.")
    plan = plan or Plan(step=step, phase=phase, sensors=habits)
    return CleanSeries(site, plan, grid, channels, ledger.combined(masks), tuple(notes))


def _rhythm(site: Site, tables: Sequence[Table]) -> tuple[int, int]:
    """The grid's step and phase, from the target's readings."""
    names = []
    for readings in sensors(site, tables):
        if readings.name == site.data.target:
            times = grids.reading_times(readings)
            step = span(site.data.step) if site.data.step else grids.usual_step(times)
            return step, grids.usual_phase(times, step)
        names.append(readings.name)
    target = site.data.target
    raise InputError(
        f'{tables[0].source}: there is no sensor "{target}". {suggestion(target, names)}'
    )


def _runs(flags: Flags) -> tuple[Ints, Ints]:
    """The start and length of each run of true flags."""
    starts = run_starts(flags)
    lengths = np.diff(starts, append=len(flags))
    return starts[flags[starts]], lengths[flags[starts]]
