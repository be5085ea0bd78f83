"""Whether a difference between two models on the same rows is more than luck."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from firedamp.stored import Floats, Ints

RESAMPLES = 2000
MOST_BLOCKS = 500


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def bootstrap(values: Floats, blocks: Ints) -> Interval:
    """The mean and its 95% interval, from resampling whole blocks of related rows.

    Plain percentiles are too narrow with few blocks, so the spread is scaled by Student's t.
    """
    member = pd.factorize(blocks)[0] % MOST_BLOCKS
    sums, sizes = np.bincount(member, values), np.bincount(member)
    mean, count = float(np.mean(values)), len(sums)
    if count < 2:
        return Interval(mean, -np.inf, np.inf)
    draws = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    spread = (sums[draws].sum(axis=1) / sizes[draws].sum(axis=1)).std()
    half = float(stdtrit(count - 1, 0.975) * spread * np.sqrt(count / (count - 1)))
    return Interval(mean, mean - half, mean + half)


def time_blocks(rows: Ints, steps: int) -> Ints:
    """Stretches of a series, long enough that errors in one say little about the next."""
    distinct = len(np.unique(rows))
    return (rows - rows.min()) // max(3 * steps, int(2 * np.sqrt(distinct)), distinct // 50)
