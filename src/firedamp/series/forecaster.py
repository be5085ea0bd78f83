"""One horizon's forecast, with its bounds, its chance of reaching the limit and its status."""

from collections.abc import Callable, Mapping
from operator import methodcaller
from typing import Self

import numpy as np
import pandas as pd

from firedamp.bounds import answers, explanation, reasons
from firedamp.modelling.predictor import Fit, Predictor
from firedamp.series.cleaning import CleanSeries
from firedamp.series.episodes import Moments
from firedamp.series.errors import Errors
from firedamp.series.familiar import Familiar
from firedamp.series.features import Features
from firedamp.series.filling import held
from firedamp.series.health import Health
from firedamp.stored import Flags, Floats, Ints, Stored, StoredFloats


class Forecaster(Stored):
    horizon: str
    features: Features
    predictor: Predictor
    errors: Errors
    familiar: dict[str, Familiar]
    feature_ranges: StoredFloats
    reach: dict[str, float]
    floor: float
    resolution: float
    warn_at: float = 1.0

    @classmethod
    def calibrated(cls, series: CleanSeries, features: Features, fit: Fit) -> Self:
        examples, site = fit.examples, series.site
        seen = examples.take(np.concatenate([split.test for split in fit.splits]))
        predicted = seen.y - fit.errors
        drivers = _drivers(features, seen.x, predicted, seen.base)
        errors = Errors.fit(drivers, fit.errors, site.training.coverage)
        signals = {name: series.channels[name].signal[examples.group] for name in features.sensors}
        forecaster = cls(
            horizon=examples.horizon,
            features=features,
            predictor=fit.predictor,
            errors=errors,
            floor=examples.floor,
            familiar={name: Familiar.of(values) for name, values in signals.items()},
            feature_ranges=np.array([examples.x.min(), examples.x.max()]),
            reach=fit.predictor.reach(
                examples.x, features.table(series.channels, seen.group[:1])[1]
            ),
            resolution=float(np.median(np.diff(np.unique(examples.y))))
            if np.ptp(examples.y)
            else 0.0,
        )
        if (limit := site.forecast.limit) is None:
            return forecaster
        chance = forecaster._chance(limit, predicted, drivers @ errors.above)
        below = (seen.base < limit) | (features.steps == 0)
        moments = Moments(seen.group, below, seen.y >= limit, features.steps, series.plan.step)
        warn_at = moments.threshold(chance, site.forecast.false_warnings_per_day)
        return forecaster.model_copy(update={"warn_at": warn_at})

    def forecast(self, series: CleanSeries, rows: Ints, *, explain: bool = False) -> pd.DataFrame:
        spec, limit = self.features, series.site.forecast.limit
        x, sources = spec.table(series.channels, rows)
        target = series.channels[spec.target]
        base = target.signal[rows] if spec.steps else np.zeros(len(rows))
        last = held(target.peak, series.site.data.max_gap)[rows]
        health = Health.of(series.channels, rows, spec, self.familiar, self.reach)

        prediction = self._cautious(x, base, sources, health)
        np.maximum(prediction, last, out=prediction, where=health.may_not_fall)
        drivers = _drivers(spec, x, prediction, base)
        rise = drivers @ self.errors.above + health.doubt
        fall = drivers @ self.errors.below + health.doubt
        numbers = {
            "prediction": prediction,
            "lower": np.maximum(prediction - fall, self.floor),
            "upper": prediction + rise,
        }
        if limit is not None:
            numbers["p_exceed"] = self._chance(limit, prediction, rise)
        if explain:
            numbers |= explanation(prediction, self.predictor.contributions(x, sources))

        blind = health.blind | x.isna().all(axis=1).to_numpy()
        frame = answers(numbers, health.degraded, health.outside, blind)
        if limit is not None:
            warned = (numbers["p_exceed"] >= self.warn_at) | (prediction >= limit)
            # A sensor that is pinned at the limit, or off its scale, gives no forecast but warns.
            pinned = ((last >= limit) | target.off_scale[rows]) & (spec.steps > 0)
            warned |= pinned | ((base >= limit) & (spec.steps > 0))
            unknown = frame["prediction"].isna().to_numpy() & ~pinned
            frame.insert(5, "warning", pd.arrays.BooleanArray(warned, unknown))
        frame.insert(0, "time", series.grid.stamps(series.grid.times(rows)))
        frame.insert(1, "horizon", self.horizon)
        return frame.assign(reason=reasons(health.faults, len(rows))) if explain else frame

    def _cautious(
        self, x: pd.DataFrame, base: Floats, sources: Mapping[str, str], health: Health
    ) -> Floats:
        """An input that is in doubt may raise the forecast, but never calm it."""
        prediction = np.maximum(self.predictor(x, base), self.floor)

        def at_least(where: Flags, instead: Callable[[pd.DataFrame], pd.DataFrame]) -> None:
            if where.any():
                other = self.predictor(instead(x[where]), base[where])
                prediction[where] = np.maximum(prediction[where], other)

        low, high = self.feature_ranges
        beyond = ((x < low) | (x > high)).any(axis=1).to_numpy()
        at_least(beyond, lambda part: part.clip(low, high, axis=1))
        for name, sunk in health.sunk.items():
            absent = {feature: np.nan for feature, source in sources.items() if source == name}
            at_least(sunk, methodcaller("assign", **absent))
        return prediction

    def _chance(self, limit: float, prediction: Floats, rise: Floats) -> Floats:
        # A sensor that reads in steps shows the limit from half a step below it.
        return self.errors.chance_above((limit - self.resolution / 2 - prediction) / rise)


def _drivers(features: Features, x: pd.DataFrame, prediction: Floats, base: Floats) -> Floats:
    """What the size of an error grows with. None of them is negative."""
    kinds = ("unrest", "below max", "above min")
    unrest = x.filter([f"{features.target} {kind} {w}" for kind in kinds for w in features.windows])
    moves = [np.maximum(prediction - base, 0), np.maximum(base - prediction, 0)]
    return np.column_stack([np.ones(len(x)), abs(prediction), *moves, unrest.to_numpy()])
