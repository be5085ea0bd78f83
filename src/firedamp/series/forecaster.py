"""One horizon's forecast, with its bounds, its chance of reaching the limit and its status."""

from typing import Self

import numpy as np
import pandas as pd

from firedamp.bounds import answers, excess
from firedamp.modelling.predictor import Fit, Predictor
from firedamp.series.cleaning import CleanSeries
from firedamp.series.episodes import Moments
from firedamp.series.errors import Errors
from firedamp.series.features import Features
from firedamp.series.filling import held, since
from firedamp.stored import Floats, Ints, Stored, StoredFloats


class Forecaster(Stored):
    horizon: str
    features: Features
    predictor: Predictor
    errors: Errors
    ranges: dict[str, tuple[float, float]]
    """Each sensor's lowest and highest value in training."""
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
            ranges={name: _range(values) for name, values in signals.items()},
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
        spec, site = self.features, series.site
        x, sources = spec.table(series.channels, rows)
        target = series.channels[spec.target]
        base = target.signal[rows] if spec.steps else np.zeros(len(rows))
        prediction = np.maximum(self.predictor(x, base), self.floor)
        # Beyond the training data, a feature may raise the forecast but never calm it.
        low, high = self.feature_ranges
        if (beyond := ((x < low) | (x > high)).any(axis=1).to_numpy()).any():
            within = x[beyond].clip(low, high, axis=1)
            prediction[beyond] = np.maximum(
                prediction[beyond], self.predictor(within, base[beyond])
            )

        doubt, lost = np.zeros((2, len(rows)))
        degraded, outside, dead = np.zeros((3, len(rows)), dtype=bool)
        reasons = np.full(len(rows) * explain, "", dtype=object)
        for name, (least, most) in self.ranges.items():
            channel = series.channels[name]
            now, guessed = channel.signal[rows], ~channel.real[rows]
            margin = 0.02 * (most - least)
            distance = excess(
                now, least - 0.1 * abs(least) - margin, most + 0.1 * abs(most) + margin
            )
            if name == spec.target:
                # Far below anything seen, a reading is a fault code or in another unit.
                dead = np.isnan(now) | ((now < least) & (distance > 1))
                guessed |= since(np.isnan(channel.signal))[rows] <= spec.windows[0]
                # Neither a filled value nor an unfamiliar one is ground for expecting a fall.
                last = held(target.peak, site.data.max_gap)[rows]
                unsure = ~channel.real[rows] | (now > most)
                prediction = np.where(unsure, np.maximum(prediction, last), prediction)
                doubt += distance * self.reach[name]
            else:
                lost += np.isnan(now) * self.reach[name]
                doubt += np.minimum(distance, 1) * self.reach[name]
            degraded |= guessed
            outside |= distance > 0
            if explain:
                reasons[channel.frozen[rows]] += f"{name} is frozen. "
                reasons[guessed & ~channel.frozen[rows]] += f"{name} lacks recent readings. "
                reasons[distance > 0] += f"{name} is outside the training data. "
        if not spec.steps:
            dead = (lost > 0.5 * sum(self.reach.values())) | x.isna().all(axis=1).to_numpy()

        drivers = _drivers(spec, x, prediction, base)
        rise = drivers @ self.errors.above + doubt + lost
        numbers = {
            "prediction": prediction,
            "lower": np.maximum(
                prediction - drivers @ self.errors.below - doubt - lost, self.floor
            ),
            "upper": prediction + rise,
        }
        if (limit := site.forecast.limit) is not None:
            numbers["p_exceed"] = self._chance(limit, prediction, rise)
        if explain:
            shares = self.predictor.contributions(x, sources)
            numbers["baseline"] = prediction - shares.sum(axis=1).to_numpy()
            numbers |= {f"contribution_{name}": shares[name].to_numpy() for name in shares}
        frame = answers(numbers, degraded, outside, dead)
        if limit is not None:
            warned = (numbers["p_exceed"] >= self.warn_at) | (prediction >= limit)
            if spec.steps:
                warned |= base >= limit
            unknown = frame["prediction"].isna().to_numpy()
            frame.insert(5, "warning", pd.arrays.BooleanArray(warned, unknown))
        frame.insert(0, "time", series.grid.stamps(series.grid.times(rows)))
        frame.insert(1, "horizon", self.horizon)
        return frame.assign(reason=[text.strip() for text in reasons]) if explain else frame

    def _chance(self, limit: float, prediction: Floats, rise: Floats) -> Floats:
        # A sensor that reads in steps shows the limit from half a step below it.
        return self.errors.chance_above((limit - self.resolution / 2 - prediction) / rise)


def _drivers(features: Features, x: pd.DataFrame, prediction: Floats, base: Floats) -> Floats:
    """What the size of an error grows with. None of them is negative."""
    kinds = ("unrest", "below max", "above min")
    unrest = x.filter([f"{features.target} {kind} {w}" for kind in kinds for w in features.windows])
    moves = [np.maximum(prediction - base, 0), np.maximum(base - prediction, 0)]
    return np.column_stack([np.ones(len(x)), abs(prediction), *moves, unrest.to_numpy()])


def _range(values: Floats) -> tuple[float, float]:
    return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
