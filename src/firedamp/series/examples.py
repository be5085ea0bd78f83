"""A clean series as examples to learn from: one table for each horizon."""

import numpy as np
import pandas as pd

from firedamp.modelling.examples import Examples
from firedamp.schemas.errors import InputError
from firedamp.series.channel import Channel
from firedamp.series.cleaning import CleanSeries
from firedamp.series.features import Features
from firedamp.series.grid import SECOND, span
from firedamp.stored import Floats, Ints

USUAL_HORIZONS = ("3min", "10min")
FEWEST_STEPS = 40
# Of a longer log, stretches are sampled: fewer steps where there are many sensors.
MOST_STEPS, MOST_READINGS = 150_000, 1_800_000
OUTAGE_SHARE = 0.05


def horizons(series: CleanSeries) -> dict[str, int]:
    """Each horizon, with its length in steps."""
    step = series.plan.step
    usual = [name for name in USUAL_HORIZONS if span(name) % step == 0]
    one_step = f"{step // (60 * SECOND)}min" if step % (60 * SECOND) == 0 else f"{step / SECOND:g}s"
    names = series.site.forecast.horizons or usual or [one_step]
    if uneven := [name for name in names if span(name) % step]:
        raise InputError(
            f"forecast.horizons: {uneven[0]} is not a whole number of steps of {one_step}. "
            "Change it or data.step."
        )
    return {name: span(name) // step for name in names}


def side_sensors(series: CleanSeries) -> tuple[list[str], list[str]]:
    """The sensors to learn from, and a note on each of the others."""
    site, kept, notes = series.site, [], []
    alive = series.channels[site.data.target].real
    for name, channel in series.channels.items():
        values = channel.signal[alive & channel.real]
        if name == site.data.target:
            continue
        if 2 * len(values) < alive.sum() and not (site.column(name).force and len(values)):
            notes.append(f"{name} was left out: it has readings less than half of the time.")
        elif not len(values) or values.min() == values.max():
            notes.append(f"{name} was left out: it is constant.")
        elif (np.diff(values) == 1).mean() > 0.9:
            notes.append(f"{name} was left out: it only numbers the rows.")
        else:
            kept.append(name)
    return sorted(kept), notes


def features(series: CleanSeries, steps: int) -> Features:
    site, sides = series.site, side_sensors(series)[0]
    if not steps and not sides:
        raise InputError(
            "A horizon of 0s estimates the target from other sensors, but none is left."
        )
    directed = tuple(name for name in sides if site.column(name).sign)
    switches = tuple(name for name in sides if series.plan.sensors[name].is_switch)
    return Features(
        target=site.data.target,
        sides=tuple(sides),
        directed=directed,
        switches=switches,
        steps=steps,
    )


def labels(target: Channel, steps: int, limit: float | None = None) -> Floats:
    """The highest real reading in (t, t + horizon], where four fifths of those steps have one.

    A crossing counts however few do: the power cut that it causes silences the sensor.
    """
    real = pd.Series(np.where(target.real, target.peak, np.nan))
    if not steps:
        return np.asarray(real)
    ahead = real[::-1].shift().rolling(steps, min_periods=1)
    highest = ahead.max()
    known = (5 * ahead.count() >= 4 * steps) | (highest >= (np.inf if limit is None else limit))
    return np.asarray(highest.where(known)[::-1])


def series_examples(series: CleanSeries, horizon: str, steps: int) -> Examples:
    site, spec = series.site, features(series, steps)
    target = series.channels[spec.target]
    y = labels(target, steps, site.forecast.limit)
    rows: Ints = np.flatnonzero(~np.isnan(y) & target.real)
    if len(rows) < (needed := FEWEST_STEPS + 4 * steps):
        raise InputError(
            f"Too few readings of {spec.target} for the horizon {horizon}: {len(rows)} steps can "
            f"be learnt from, and training needs at least {needed}."
        )
    rows = _thinned(rows, steps, min(MOST_STEPS, MOST_READINGS // min(60, len(spec.sensors))))
    x, sources = spec.table(series.channels, rows)
    # Side sensors do fail, so the model meets each one's absence in training.
    if len(spec.sensors) > 1 and spec.sides:
        draws = np.random.default_rng(site.training.seed).random(len(rows)) / OUTAGE_SHARE
        for name, sensor in sources.items():
            if sensor in spec.sides:
                x[name] = x[name].mask(
                    (draws * len(spec.sides)).astype(int) == spec.sides.index(sensor)
                )
    return Examples(
        x,
        y[rows],
        group=rows,
        base=target.signal[rows] if steps else np.zeros(len(rows)),
        base_column=f"{spec.target} now" if steps else None,
        gap=steps,
        horizon=horizon,
        forced=frozenset(name for name, sensor in sources.items() if site.column(sensor).force),
        directions={n: site.column(s).sign for n, s in sources.items() if s in spec.directed},
    )


def _thinned(rows: Ints, steps: int, most: int) -> Ints:
    """Of a very long log, evenly spread stretches, each long enough to hold whole episodes."""
    stretch = np.arange(len(rows))[::-1] // min(max(64, 8 * steps), most // 50)
    return np.asarray(rows[stretch % -(-len(rows) // most) == 0])
