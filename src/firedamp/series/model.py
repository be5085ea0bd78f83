"""The registered model of a series: the cleaning plan and a forecaster for each horizon."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from firedamp.provenance import Provenance
from firedamp.reading import Table
from firedamp.schemas.errors import InputError
from firedamp.schemas.site import Site
from firedamp.series.channel import LONGEST_DROPOUT
from firedamp.series.cleaning import Plan, clean_series
from firedamp.series.filling import MEMORY
from firedamp.series.forecaster import Forecaster
from firedamp.series.grid import span
from firedamp.series.readings import nanoseconds
from firedamp.stored import Stored

ROWS_AT_ONCE = 200_000


class SeriesModel(Stored):
    kind: Literal["series"] = "series"
    format: Literal[1] = 1
    site: Site
    provenance: Provenance
    plan: Plan
    forecasters: tuple[Forecaster, ...]

    @property
    def numbers(self) -> tuple[str, ...]:
        if long := self.site.data.long:
            return (long.value,)
        codes = (code for name in self.plan.sensors for code in self.site.column(name).codes)
        return tuple(dict.fromkeys([*self.plan.sensors, *codes]))

    @property
    def texts(self) -> tuple[str, ...]:
        long = self.site.data.long
        return tuple(filter(None, (long.sensor, long.status))) if long else ()

    @property
    def required(self) -> list[str]:
        """A sensor may be absent, which shows in the status."""
        return [*self.numbers, *self.texts] if self.site.data.long else []

    @property
    def history(self) -> int:
        """Nanoseconds of readings before a step that can bear on its forecast."""
        habits = self.plan.sensors.values()
        # Twice, for a frozen sensor that also drops out half of the time.
        steps = 2 * max(sensor.frozen_after for sensor in habits) + LONGEST_DROPOUT
        steps += 2 * self.site.data.max_gap + MEMORY
        steps += max(forecaster.features.history for forecaster in self.forecasters) + 2
        return steps * self.plan.step + max(sensor.hold for sensor in habits)

    def following(self, site: Site) -> Self:
        """This model, reading the sensor codes, status words and sentinels that `site` has now.

        A sensor is replaced overnight, and the champion must not go blind until its successor.
        """
        data = {"status": site.data.status, "missing": site.data.missing}
        columns = {
            name: self.site.column(name).model_copy(update={"codes": site.column(name).codes})
            for name in self.plan.sensors
        }
        update = {"data": self.site.data.model_copy(update=data), "columns": columns}
        return self.model_copy(update={"site": self.site.model_copy(update=update)})

    def predict(
        self, tables: Sequence[Table], *, explain: bool = False, since: int | None = None
    ) -> pd.DataFrame:
        """One row for each step and horizon; with `since`, for the steps from that time on."""
        target = self.site.data.target
        headers = {target, *self.site.column(target).codes}
        forecasts = any(forecaster.features.steps for forecaster in self.forecasters)
        if forecasts and not self.required and all(headers.isdisjoint(t.frame) for t in tables):
            raise InputError(f'{tables[0].source}: there is no column "{target}" to forecast from.')
        series = clean_series(
            self.site, tables if since is None else self.window(tables, since), self.plan
        )
        rows = np.arange(series.grid.size)
        if since is not None:
            rows = rows[series.grid.times(rows) >= since]
        frames = [
            forecaster.forecast(series, part, explain=explain).set_axis(part)
            for forecaster in self.forecasters
            for part in np.array_split(rows, len(rows) // ROWS_AT_ONCE + 1)
        ]
        answers = nested(pd.concat(frames).sort_index(kind="stable").reset_index(drop=True))
        return answers[sorted(answers, key=lambda name: name == "reason")]

    def window(self, tables: Sequence[Table], since: int) -> list[Table]:
        """The rows that forecasts from `since` on depend on."""
        recent = []
        for table in tables:
            assert table.time is not None
            if (keep := nanoseconds(table) >= since - self.history).any():
                recent.append(replace(table, frame=table.frame[keep], time=table.time[keep]))
        return recent


def nested(answers: pd.DataFrame) -> pd.DataFrame:
    """A longer horizon holds the shorter ones, so its forecast is never the calmer."""
    lengths = answers["horizon"].map({name: span(name) for name in answers["horizon"].unique()})
    ahead = answers.loc[lengths[lengths > 0].sort_values(kind="stable").index].dropna(
        subset="prediction"
    )
    raised = (
        ahead.filter(["prediction", "lower", "upper", "p_exceed", "warning"])
        .groupby(ahead["time"])
        .cummax()
    )
    if "reason" in ahead:
        raised["baseline"] = ahead["baseline"] + raised["prediction"] - ahead["prediction"]
    return answers.assign(
        **{name: raised[name].reindex(answers.index).fillna(answers[name]) for name in raised}
    )


def newest(tables: Sequence[Table]) -> int:
    """The time of the last reading, in nanoseconds."""
    times = [int(nanoseconds(table).max()) for table in tables if len(table.frame)]
    if not times:
        raise InputError("There are no readings.")
    return max(times)
