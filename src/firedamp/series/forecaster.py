"""One horizon's forecast, with its bounds, its chance of reaching the limit and its status."""

from collections.abc import Callable
from operator import methodcaller
from typing import Self

import numpy as np
import pandas as pd

from firedamp.bounds import answers
from firedamp.modelling.predictor import Fit, Predictor
from firedamp.series.cleaning import CleanSeries
from firedamp.series.episodes import Moments
from firedamp.series.errors import Errors
from firedamp.series.familiar import Familiar
from firedamp.series.features import Features
from firedamp.series.filling import held, since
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
        spec, site = self.features, series.site
        x, sources = spec.table(series.channels, rows)
        target = series.channels[spec.target]
        base = target.signal[rows] if spec.steps else np.zeros(len(rows))
        prediction = np.maximum(self.predictor(x, base), self.floor)

        def at_least(where: Flags, instead: Callable[[pd.DataFrame], pd.DataFrame]) -> None:
            if where.any():
                other = self.predictor(instead(x[where]), base[where])
                prediction[where] = np.maximum(prediction[where], other)

        # Beyond the training data, a feature may raise the forecast but never calm it.
        low, high = self.feature_ranges
        beyond = ((x < low) | (x > high)).any(axis=1).to_numpy()
        at_least(beyond, lambda part: part.clip(low, high, axis=1))

        doubt, lost = np.zeros((2, len(rows)))
        degraded, outside, dead = np.zeros((3, len(rows)), dtype=bool)
        reasons = np.full(len(rows) * explain, "", dtype=object)
        last = held(target.peak, site.data.max_gap)[rows]
        for name, familiar in self.familiar.items():
            channel = series.channels[name]
            now, guessed = channel.signal[rows], (~channel.real | channel.cut_off)[rows]
            distance = familiar.distance(now)
            if name == spec.target:
                dead = np.isnan(now) | familiar.is_false(now)
                # Neither a filled value nor an unfamiliar one is ground for expecting a fall.
                np.maximum(prediction, last, out=prediction, where=guessed | (now > familiar.most))
                guessed |= since(np.isnan(channel.signal))[rows] <= spec.windows[0]
                doubt += np.where(now < familiar.faint, familiar.most, distance * self.reach[name])
            else:
                # A sensor that reads unfamiliarly low may be failing, so it counts as absent too.
                sunk = (distance > 0) & (now < familiar.most)
                absent = {feature: np.nan for feature, source in sources.items() if source == name}
                at_least(sunk, methodcaller("assign", **absent))
                gone = np.isnan(now) | (sunk & (distance >= 1))
                lost += gone * self.reach[name]
                doubt += ~gone * np.minimum(distance, 1) * self.reach[name]
            degraded |= guessed
            outside |= distance > 0
            if explain:
                frozen, off_scale = channel.frozen[rows], channel.off_scale[rows]
                reasons[frozen] += f"{name} is frozen. "
                reasons[off_scale] += f"{name} gives an alarm but no number. "
                reasons[guessed & ~frozen & ~off_scale] += f"{name} lacks recent readings. "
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
            # A sensor that is pinned at the limit, or off its scale, gives no forecast but warns.
            pinned = ((last >= limit) | target.off_scale[rows]) & (spec.steps > 0)
            warned |= pinned | ((base >= limit) & (spec.steps > 0))
            unknown = frame["prediction"].isna().to_numpy() & ~pinned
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
