"""Optuna's distributions as the axes of a box in which whales swim."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

Array = NDArray[np.float64]


class Axis:
    """One parameter, mapped to [0, 1] on its own scale, linear or logarithmic.

    Each value of a discrete parameter owns a cell, the two end values included.
    """

    def __init__(self, distribution: BaseDistribution) -> None:
        self.distribution = distribution
        self.categorical = isinstance(distribution, CategoricalDistribution)
        if isinstance(distribution, CategoricalDistribution):
            distribution = IntDistribution(0, len(distribution.choices) - 1)
        if not isinstance(distribution, FloatDistribution | IntDistribution):
            raise TypeError(f"WOASampler cannot search a {type(distribution).__name__}.")
        self.low, self.high = distribution.low, distribution.high
        self.step, self._log = distribution.step or 0, distribution.log
        self.start = self._warp(self.low - self.step / 2)
        self.width = self._warp(self.high + self.step / 2) - self.start

    def encode(self, value: Any) -> float:
        """Place a value on the axis, at the nearer end if it is out of range."""
        number = min(max(self.distribution.to_internal_repr(value), self.low), self.high)
        return (self._warp(number) - self.start) / self.width

    def decode(self, position: float) -> Any:
        """Return the valid value nearest to a position."""
        number = self.start + min(max(float(position), 0.0), 1.0) * self.width
        if self._log:
            number = math.exp(number)
        if self.step:
            number = self.low + round((number - self.low) / self.step) * self.step
        return self.distribution.to_external_repr(min(max(number, self.low), self.high))

    def lies_within(self, other: "Axis") -> bool:
        """Whether this range is a strict part of the other's."""
        return other.low <= self.low and self.high <= other.high and self.width < other.width

    def _warp(self, number: float) -> float:
        return math.log(number) if self._log else number


def positions(axes: Mapping[str, Axis], points: Iterable[Mapping[str, Any]]) -> Array:
    """Return one row per point, with NaN for each parameter that the point lacks."""
    return np.array(
        [
            [axis.encode(point[name]) if name in point else np.nan for name, axis in axes.items()]
            for point in points
        ]
    )
