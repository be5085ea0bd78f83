"""The registered model of a table: an emission, its bounds, its status and the air it needs."""

from typing import Literal, Self

import numpy as np
import pandas as pd

from firedamp.bounds import answers, excess, explanation, reasons
from firedamp.modelling.predictor import Fit, Predictor
from firedamp.provenance import Provenance
from firedamp.schemas.site import Site
from firedamp.stored import Flags, Floats, Stored
from firedamp.tables.novelty import Novelty

# This many widths outside its training range, a value is in another unit or mistyped.
ABSURD = 10.0
# A row is new in kind when its distance from the training rows widens its bounds this much.
NOVEL = 3.0


class TableModel(Stored):
    kind: Literal["table"] = "table"
    format: Literal[1] = 1
    site: Site
    provenance: Provenance
    predictor: Predictor
    novelty: Novelty
    ranges: dict[str, tuple[float, float]]
    categories: dict[str, tuple[str, ...]]
    reach: dict[str, float]
    floor: float

    @classmethod
    def calibrated(cls, site: Site, fit: Fit, provenance: Provenance) -> Self:
        x, encoder = fit.examples.x, fit.predictor.encoder
        return cls(
            site=site,
            provenance=provenance,
            predictor=fit.predictor,
            novelty=Novelty.calibrated(fit, site.training.coverage),
            ranges={name: (x[name].min(), x[name].max()) for name in x if name in encoder.numbers},
            categories={name: tuple(sorted(x[name].dropna().unique())) for name in encoder.levels},
            reach=dict.fromkeys(x, 0.0) | fit.predictor.reach(x),
            floor=fit.examples.floor,
        )

    @property
    def numbers(self) -> tuple[str, ...]:
        return tuple(self.ranges)

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(self.categories)

    @property
    def required(self) -> list[str]:
        """The factors that varied in training. The others are only watched for a change."""
        numbers = [name for name, (low, high) in self.ranges.items() if high > low]
        return numbers + [name for name, seen in self.categories.items() if len(seen) > 1]

    def best_guess(self, x: pd.DataFrame) -> Floats:
        return self._guess(self.predictor.encoder(x))

    def predict(self, x: pd.DataFrame, *, explain: bool = False) -> pd.DataFrame:
        """One row for each row of factors, in order."""
        x = x.reindex(columns=[*self.numbers, *self.texts])
        half, lost = np.zeros((2, len(x)))
        degraded, outside, absurd = np.zeros((3, len(x)), dtype=bool)
        required = set(self.required)
        faults: dict[str, Flags] = {}
        for name in x:
            if name in self.ranges:
                values, (low, high) = x[name].to_numpy(), self.ranges[name]
                if len(x) and low <= values.min() and values.max() <= high:
                    continue
                x[name] = values = np.where(
                    np.isin(values, self.site.data.no_reading), np.nan, values
                )
                distance = excess(values, low, high)
                least, most = self.site.column(name).range
                wrong = (values < least) | (values > most) | (distance > ABSURD)
            else:
                distance = (x[name].notna() & ~x[name].isin(self.categories[name])).to_numpy(float)
                wrong = np.zeros(len(x), dtype=bool)
            missing = x[name].isna().to_numpy() & (name in required)
            # Beyond the data, a factor's effect is known no better than to within its own size.
            half += distance * (self.novelty.least + self.reach[name]) + missing * self.reach[name]
            lost += missing * self.reach[name]
            degraded |= missing
            outside |= distance > 0
            absurd |= wrong
            faults |= {
                f"{name} is missing.": missing,
                f"{name} is outside the training data.": (distance > 0) & ~wrong,
                f"{name} is impossible or in another unit.": wrong,
            }

        z = self.predictor.encoder(x)
        near = self.novelty.half_widths(z)
        novel = (
            (near > NOVEL * self.novelty.least) & (self.novelty.least > 0) & ~degraded & ~outside
        )
        half, outside = half + near, outside | novel
        faults["No training row is like this one."] = novel
        prediction = self._guess(z)
        numbers = {
            "prediction": prediction,
            "lower": np.maximum(prediction - half, self.floor),
            "upper": prediction + half,
        }
        if air := self.site.ventilation:
            # Q = 100·q·K / (limit − intake), in m³/min.
            numbers["air_needed"] = 100 * numbers["upper"] * air.k / (air.limit - air.intake)
        if explain:
            numbers |= explanation(prediction, self.predictor.contributions(x))
        blind = x[self.required].isna().all(axis=1).to_numpy() if degraded.any() else degraded
        frame = answers(
            numbers, degraded, outside, absurd | blind | (lost > 0.75 * sum(self.reach.values()))
        )
        return frame.assign(reason=reasons(faults, len(x))) if explain else frame

    def _guess(self, z: Floats) -> Floats:
        return np.maximum(self.predictor.of_encoded(z), self.floor)
