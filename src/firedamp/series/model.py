"""The registered model of a series: the cleaning plan and a forecaster for each horizon."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from firedamp.inputs.filesets import newest_time
from firedamp.inputs.reader import Table
from firedamp.jobs import Model
from firedamp.modelling.examples import Examples
from firedamp.schemas.errors import InputError
from firedamp.schemas.site import Site
from firedamp.series.channel import LONGEST_DROPOUT
from firedamp.series.cleaning import CleaningPlan, clean_series
from firedamp.series.filling import MEMORY
from firedamp.series.forecaster import Forecaster
from firedamp.series.grid import to_nanoseconds


class SeriesModel(Model):
    OPTIONS = ("explain", "latest")

    kind: Literal["series"] = "series"
    plan: CleaningPlan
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
        profiles = self.plan.sensors.values()
        # Twice, for a frozen sensor that also drops out half of the time.
        steps = 2 * max(sensor.frozen_after for sensor in profiles) + LONGEST_DROPOUT
        steps += 2 * self.site.data.max_gap + MEMORY
        steps += self._lookback + max(forecaster.memory for forecaster in self.forecasters) + 2
        return steps * self.plan.step + max(sensor.hold for sensor in profiles)

    def following(self, site: Site) -> Self:
        """This model, reading the sensor codes, status words and sentinels that `site` has now.

        A sensor is replaced overnight, and the champion must not go blind until its successor.
        """
        data = self.site.data.replace(status=site.data.status, missing=site.data.missing)
        sensors = self.plan.sensors
        columns = {n: self.site.column(n).replace(codes=site.column(n).codes) for n in sensors}
        return self.replace(site=self.site.replace(data=data, columns=columns))

    def predict(
        self, tables: Sequence[Table], *, latest: bool = False, explain: bool = False
    ) -> pd.DataFrame:
        return self.forecast(tables, explain=explain, since=newest_time(tables) if latest else None)

    def inputs_to_keep(self, tables: Sequence[Table], latest: bool) -> pd.DataFrame | None:
        if not latest:
            return None
        recent = _from(tables, newest_time(tables) - self._lookback * self.plan.step)
        readings = pd.concat([pd.concat([table.time, table.frame], axis=1) for table in recent])
        return readings.set_axis([" ".join(self.site.data.time), *readings.columns[1:]], axis=1)

    def contributions(self, examples: Examples) -> pd.DataFrame:
        own = next(each for each in self.forecasters if each.horizon == examples.horizon)
        return own.predictor.contributions(examples.x, own.features.sources)

    def forecast(
        self, tables: Sequence[Table], *, explain: bool = False, since: int | None = None
    ) -> pd.DataFrame:
        """One row for each step and horizon; with `since`, for the steps from that time on."""
        target = self.site.data.target
        headers = {target, *self.site.column(target).codes}
        forecasts = any(forecaster.features.horizon_steps for forecaster in self.forecasters)
        if forecasts and not self.required and all(headers.isdisjoint(t.frame) for t in tables):
            raise InputError(f'{tables[0].source}: there is no column "{target}" to forecast from.')
        recent = tables if since is None else _from(tables, since - self.history)
        series = clean_series(self.site, recent, self.plan)
        rows = np.arange(series.grid.size)
        if since is not None:
            rows = rows[series.grid.times(rows) >= since]
        doubts = (self.caution, self.shortfall)
        frames = [each.forecast(series, rows, explain, *doubts) for each in self.forecasters]
        answers = never_calmer_later(pd.concat(frames).sort_index(kind="stable", ignore_index=True))
        return answers[sorted(answers, key=lambda name: name == "reason")]

    @property
    def _lookback(self) -> int:
        return max(forecaster.features.lookback for forecaster in self.forecasters)


def never_calmer_later(answers: pd.DataFrame) -> pd.DataFrame:
    """A longer horizon holds the shorter ones, so its forecast is never the calmer."""
    lengths = answers["horizon"].map({h: to_nanoseconds(h) for h in answers["horizon"].unique()})
    shortest_first = lengths[lengths > 0].sort_values(kind="stable").index
    ahead = answers.loc[shortest_first].dropna(subset="prediction")
    numbers = ahead.filter(["prediction", "lower", "upper", "p_exceed", "warning"])
    raised = numbers.groupby(ahead["time"]).cummax()
    if "reason" in ahead:
        raised["baseline"] = ahead["baseline"] + raised["prediction"] - ahead["prediction"]
    whole = {name: raised[name].reindex(answers.index).fillna(answers[name]) for name in raised}
    return answers.assign(**whole)


def _from(tables: Sequence[Table], time: int) -> list[Table]:
    """The rows from a time on."""
    kept = [(table, rows) for table in tables if (rows := table.nanoseconds >= time).any()]
    return [replace(t, frame=t.frame[rows], time=pd.Series(t.time)[rows]) for t, rows in kept]
