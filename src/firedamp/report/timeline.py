"""Plots of a series against time."""

import numpy as np
import pandas as pd

from firedamp.report.plot import AMBER, BLUE, GREEN, INK, RED, Axis, Plot
from firedamp.report.sections import MOST_POINTS
from firedamp.report.text import with_unit
from firedamp.series.cleaning import CleanSeries


def raw_and_cleaned(series: CleanSeries) -> list[Plot]:
    """The target, and the side sensor that cleaning changed most."""
    target, record, changes = series.site.data.target, series.record, series.ledger
    others = changes["column"][changes["column"] != target].mode()[:1]
    plots = []
    for name in (target, *others):
        values, stretch = record[name], np.arange(len(record)) // (len(record) // MOST_POINTS + 1)
        grouped, times = values.groupby(stretch), record.iloc[:, 0].groupby(stretch).first()
        caption = (
            "Each point spans the lowest to the highest reading of its stretch. "
            "A masked value off the scale is drawn at its edge."
        )
        plot = Plot(
            f"Raw against cleaned: {name}",
            _axis(times),
            Axis(with_unit(series.site, name)),
            caption,
            wide=True,
        )
        plot.add(
            "line",
            _hours(times)[:, None],
            np.column_stack([grouped.min(), grouped.max()]),
            BLUE,
            "cleaned",
        )
        own = changes[changes["column"] == name]
        room = values.max() - values.min()
        for column, colour, label in (("value", GREEN, "filled"), ("raw", RED, "raw, masked")):
            if len(rows := own.dropna(subset=column)):
                rows = rows.iloc[:: len(rows) // 300 + 1]
                shown = rows[column].clip(values.min() - 0.1 * room, values.max() + room / 2)
                plot.add("dots", _hours(rows["where"]), shown, colour, label)
        plots.append(plot)
    return plots


def forecast_and_warnings(series: CleanSeries, scored: pd.DataFrame) -> Plot:
    """The tested steps around the highest reading."""
    first = np.clip(scored["actual"].argmax() - 300, 0, max(0, len(scored) - 600))
    rows, site = scored.iloc[first : first + 600], series.site
    # An empty row at each gap keeps the lines from bridging it.
    rows = rows.set_index("row")
    rows = rows.reindex(rows.index.union(rows.index[:-1] + 1))
    hours = _hours(rows["time"])
    caption = (
        "The tested steps around the highest reading. "
        "Both curves are the highest value within the horizon."
    )
    plot = Plot(
        "Forecast against actual",
        _axis(rows["time"]),
        Axis(with_unit(site, site.data.target)),
        caption,
        wide=True,
    )
    plot.band(
        hours,
        rows["lower"],
        rows["upper"],
        BLUE,
        f"forecast and {site.training.coverage:.0%} bounds",
    )
    plot.add("line", hours, rows["prediction"]).add("line", hours, rows["actual"], INK, "actual")
    if (limit := site.forecast.limit) is not None:
        plot.add("dashes", hours[[0, -1]], limit, RED, "limit")
        warned = rows["warning"].fillna(False).to_numpy(bool)
        plot.add("dots", hours[warned], rows["lower"].min(), AMBER, "warning")
    return plot


def _hours(times: pd.Series) -> np.ndarray:
    """On the wall clock, since 1970."""
    return np.asarray((times.dt.tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta(hours=1))


def _axis(times: pd.Series) -> Axis:
    span = times.max() - times.min()
    days = span > pd.Timedelta(days=4)
    form = "%Y-%m-%d" if days else "%d %b %H:%M"
    return Axis(
        "Time",
        label=lambda hours: pd.Timestamp(round(hours * 60), unit="m").strftime(form),
        unit=24 if days else 1,
    )
