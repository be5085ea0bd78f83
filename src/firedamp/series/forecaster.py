"""One horizon's forecast, with its bounds, its chance of reaching the limit and its status."""

from collections.abc import Callable
from operator import methodcaller
from typing import Self, cast

import numpy as np
import pandas as pd

from firedamp.core.stored import Flags, Floats, Ints, Stored, StoredFloats
from firedamp.jobs.answers import explanation
from firedamp.modelling.predictor import Fit, Predictor
from firedamp.series.cleaning import CleanSeries
from firedamp.series.episodes import ScoredSteps
from firedamp.series.examples import SeriesExamples
from firedamp.series.features import Features
from firedamp.series.filling import forward_fill
from firedamp.series.health import SensorHealth
from firedamp.series.intervals import Intervals
from firedamp.series.ranges import TrainingRange


class Forecaster(Stored):
    horizon: str
    features: Features
    predictor: Predictor
    intervals: Intervals
    ranges: dict[str, TrainingRange]
    feature_ranges: StoredFloats
    importances: dict[str, float]
    floor: float
    resolution: float
    warn_at: float = 1.0

    @classmethod
    def calibrated(cls, series: CleanSeries, fit: Fit) -> Self:
        examples, site = cast(SeriesExamples, fit.examples), series.site
        tested = examples.take(np.concatenate([split.test for split in fit.splits]))
        features, predicted = examples.features, tested.y - fit.errors
        scales = _error_scales(features, tested.x, predicted, tested.base)
        intervals = Intervals.fit(scales, fit.errors, site.training.coverage)
        signals = {name: series.channels[name].signal[examples.rows] for name in features.sensors}
        spacings = np.diff(np.unique(examples.y))
        forecaster = cls(
            horizon=examples.horizon,
            features=features,
            predictor=fit.predictor,
            intervals=intervals,
            floor=examples.floor,
            ranges={name: TrainingRange.of(values) for name, values in signals.items()},
            feature_ranges=np.array([examples.x.min(), examples.x.max()]),
            importances=fit.predictor.importances(examples.x, features.sources),
            resolution=float(np.median(spacings)) if len(spacings) else 0.0,
        )
        if (limit := site.forecast.limit) is None:
            return forecaster
        chance = forecaster._chance(limit, predicted, scales @ intervals.above)
        steps = ScoredSteps.of(
            tested.rows, tested.base, tested.y, limit, features.horizon_steps, series.plan.step
        )
        warn_at = steps.threshold(chance, site.forecast.false_warnings_per_day)
        return forecaster.replace(warn_at=warn_at)

    def forecast(self, series: CleanSeries, rows: Ints, *, explain: bool = False) -> pd.DataFrame:
        """The columns of `predict` at the rising `rows` of the time grid."""
        features, limit, target = self.features, series.site.forecast.limit, series.target
        x = features.table(series.channels, rows)
        base = target.signal[rows] if features.horizon_steps else np.zeros(len(rows))
        last = forward_fill(target.peak, series.site.data.max_gap)[rows]
        health = SensorHealth(series.channels, rows, features, self.ranges, self.importances)
        health.mark("unknown", x.isna().all(axis=1).to_numpy())

        prediction = self._worst_case(x, base, health)
        np.maximum(prediction, last, out=prediction, where=health.may_not_fall)
        scales = _error_scales(features, x, prediction, base)
        rise = scales @ self.intervals.above + health.widening
        fall = scales @ self.intervals.below + health.widening
        numbers = {
            "prediction": prediction,
            "lower": np.maximum(prediction - fall, self.floor),
            "upper": prediction + rise,
        }
        if limit is not None:
            numbers["p_exceed"] = self._chance(limit, prediction, rise)
        if explain:
            numbers |= explanation(prediction, self.predictor.contributions(x, features.sources))

        frame = health.answers(numbers, explain)
        if limit is not None:
            warned = (numbers["p_exceed"] >= self.warn_at) | (prediction >= limit)
            # A sensor that is pinned at the limit, or off its scale, gives no forecast but warns.
            pinned = ((last >= limit) | target.off_scale[rows]) & (features.horizon_steps > 0)
            warned |= pinned | ((base >= limit) & (features.horizon_steps > 0))
            unknown = frame["prediction"].isna().to_numpy() & ~pinned
            frame.insert(5, "warning", pd.arrays.BooleanArray(warned, unknown))
        frame.insert(0, "time", series.grid.stamps(series.grid.times(rows)))
        frame.insert(1, "horizon", self.horizon)
        return frame

    def _worst_case(self, x: pd.DataFrame, base: Floats, health: SensorHealth) -> Floats:
        """An input that is in doubt may raise the forecast, but never calm it."""
        prediction = np.maximum(self.predictor(x, base), self.floor)

        def at_least(where: Flags, instead: Callable[[pd.DataFrame], pd.DataFrame]) -> None:
            if where.any():
                other = self.predictor(instead(x[where]), base[where])
                prediction[where] = np.maximum(prediction[where], other)

        low, high = self.feature_ranges
        beyond = ((x < low) | (x > high)).any(axis=1).to_numpy()
        at_least(beyond, lambda part: part.clip(low, high, axis=1))
        for sensor, too_low in health.too_low.items():
            absent = {f.name: np.nan for f in self.features.definitions if f.sensor == sensor}
            at_least(too_low, methodcaller("assign", **absent))
        return prediction

    def _chance(self, limit: float, prediction: Floats, rise: Floats) -> Floats:
        # A sensor that reads in steps shows the limit from half a step below it.
        return self.intervals.chance_above((limit - self.resolution / 2 - prediction) / rise)


def _error_scales(features: Features, x: pd.DataFrame, prediction: Floats, base: Floats) -> Floats:
    """What the size of an error grows with. None of them is negative."""
    moves = [np.maximum(prediction - base, 0), np.maximum(base - prediction, 0)]
    own = x[list(features.scales)].to_numpy()
    return np.column_stack([np.ones(len(x)), abs(prediction), *moves, own])
