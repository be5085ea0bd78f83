"""A fitted recipe: its predictions, and what each factor does to them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from firedamp.core.stored import Flags, Floats, Stored
from firedamp.modelling.encoding import Encoder
from firedamp.modelling.examples import Examples, Split
from firedamp.modelling.parts import Corrector, Line, Reduction

SHAPLEY_ORDERS = 4
IMPORTANCE_ROWS = 2000

Sources = Mapping[str, str] | None


class Predictor(Stored):
    """prediction = base + anchor(z) + unit * corrector(reduction(z)), with z the encoded row."""

    encoder: Encoder
    uses_base: bool
    anchor: Line
    reduction: Reduction
    unit: float
    corrector: Corrector | None = Field(None, discriminator="kind")

    def __call__(self, x: pd.DataFrame, base: Floats | float = 0.0) -> Floats:
        return self.of_encoded(self.encoder(x)) + base * self.uses_base

    def contributions(self, x: pd.DataFrame, sources: Sources = None) -> pd.DataFrame:
        """Each factor's share of the way from a typical row's prediction to this row's.

        The shares are Shapley values, averaged over a few orders and their reverses, so they add
        up exactly for any recipe. `sources` pools factors, such as the features of one sensor.
        """
        z, owned = self.encoder(x), dict(self._owners(sources))
        typical = np.tile(self.encoder.typical, (len(z), 1))
        start = float(self.of_encoded(self.encoder.typical[None])[0])
        shares = {name: np.zeros(len(z)) for name in owned}
        rng = np.random.default_rng(0)
        orders = [rng.permutation(list(owned)).tolist() for _ in range(SHAPLEY_ORDERS)]
        for order in orders + [order[::-1] for order in orders]:
            partial, before = typical.copy(), np.full(len(z), start)
            for name in order:
                np.copyto(partial, z, where=owned[name])
                after = self.of_encoded(partial)
                shares[name] += (after - before) / (2 * SHAPLEY_ORDERS)
                before = after
        given = (sources[name] if sources else name for name in self.encoder.given)
        return pd.DataFrame({name: shares[name] for name in given if name in shares})

    def importances(self, x: pd.DataFrame, sources: Sources = None) -> dict[str, float]:
        """How far a prediction can be off when a factor is missing: the 95th percentile in `x`."""
        z = self.encoder(x.iloc[:: len(x) // IMPORTANCE_ROWS + 1])
        whole, found = self.of_encoded(z), {}
        for name, owned in self._owners(sources):
            without = self.of_encoded(np.where(owned, self.encoder.typical, z))
            found[name] = float(np.quantile(abs(whole - without), 0.95))
        return found

    def of_encoded(self, z: Floats) -> Floats:
        if self.corrector is None:
            return self.anchor(z)
        return self.anchor(z) + self.unit * self.corrector(self.reduction(z))

    def _owners(self, sources: Sources) -> Iterator[tuple[str, Flags]]:
        owners = [sources[name] if sources else name for name in self.encoder.factors]
        for name in dict.fromkeys(owners):
            yield name, np.array(owners) == name


class Parameters(Stored):
    """What a search chose, and what the final fit made of it."""

    params: dict[str, Any]
    final: dict[str, Any]


@dataclass(frozen=True)
class Fit:
    """A predictor, and its errors on rows that each fold had not seen, to calibrate bounds on."""

    predictor: Predictor
    examples: Examples
    splits: list[Split]
    errors: Floats
    """For the test rows of each split in turn."""

    @cached_property
    def tested(self) -> Examples:
        """The examples behind `errors`."""
        return self.examples.take(np.concatenate([split.test for split in self.splits]))

    def skill(self, rows: Flags | slice = slice(None)) -> float:
        """The RMSE over that of a naive guess: the current reading, or else the mean."""
        naive = (self.tested.y - self.tested.base)[rows]
        naive = naive if self.examples.base_column else naive - naive.mean()
        return float(np.linalg.norm(self.errors[rows]) / (np.linalg.norm(naive) + 1e-300))
