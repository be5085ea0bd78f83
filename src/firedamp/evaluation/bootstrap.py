"""Whether a difference between two models on the same rows is more than luck."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from firedamp.core.stored import Floats, Ints

RESAMPLES = 2000
MOST_BLOCKS = 500


class Interval(NamedTuple):
    value: float
    low: float
    high: float


def bootstrap(values: Floats, blocks: Ints) -> Interval:
    """The mean and its 95% interval."""
    return _interval(values, np.ones(len(values)), blocks, np.asarray, 0.95)


def rmse_ratio(errors: Floats, reference: Floats, blocks: Ints, level: float = 0.95) -> Interval:
    """One RMSE over another on the same rows. In logarithms, one wild error sways it less."""
    floor = 1e-12 * (errors**2 + reference**2).mean() + 1e-300
    logarithms = _interval(errors**2 + floor, reference**2 + floor, blocks, np.log, level)
    return Interval(*np.exp(np.clip(logarithms, -500, 500) / 2).tolist())


def _interval(
    above: Floats, below: Floats, blocks: Ints, scale: Callable[[Any], Any], level: float
) -> Interval:
    """Resample whole blocks of related rows, for the ratio of two sums.

    Plain percentiles are too narrow with few blocks, so their width is scaled by Student's t.
    """
    member = pd.factorize(blocks)[0] % MOST_BLOCKS
    tops, bottoms = np.bincount(member, above), np.bincount(member, below)
    value, count = float(scale(tops.sum() / bottoms.sum())), len(tops)
    if count < 2:
        return Interval(value, -np.inf, np.inf)
    draws = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    deviation = scale(tops[draws].sum(axis=1) / bottoms[draws].sum(axis=1)).std()
    half = float(stdtrit(count - 1, (1 + level) / 2) * deviation * np.sqrt(count / (count - 1)))
    return Interval(value, value - half, value + half)


def time_blocks(rows: Ints, steps: int) -> Ints:
    """Stretches of a series, long enough that errors in one say little about the next."""
    distinct = len(np.unique(rows))
    length = max(3 * steps, int(2 * np.sqrt(distinct)), distinct // 50)
    return (rows - int(rows.min())) // length


def runs_of(ranks: Ints, count: int) -> Ints:
    """Cut rows, given by their rank in time, into so many blocks of neighbours."""
    return np.asarray(ranks * count // (ranks.max() + 1))
