"""Where trees may split the columns of many rows.

XGBoost's own bins hold equal numbers of rows, so the few highest readings, which matter most
here, share a bin with ordinary ones. Spending half of the cuts on a column's range tells them
apart, and far fewer bins then fit as well as exact splits do.
"""

import math

import numpy as np
from xgboost import QuantileDMatrix

from firedamp.core.stored import Floats

MOST_BINS = 128


def bins_for(rows: int) -> int:
    return min(MOST_BINS, round(2 * math.sqrt(rows)))


def binned(z: Floats, bins: int) -> QuantileDMatrix:
    # XGBoost takes cuts only from another matrix: all the values of each column but the lowest.
    edges = [np.resize([column.min(), *cuts(column, bins - 1)], bins) for column in z.T]
    reference = QuantileDMatrix(np.transpose(edges), max_bin=bins, nthread=1)
    return QuantileDMatrix(z, ref=reference, max_bin=bins, nthread=1)


def cuts(column: Floats, most: int) -> Floats:
    """Rising points, each midway between two neighbouring values."""
    values, counts = np.unique(column, return_counts=True)
    middles = (values[:-1] + values[1:]) / 2
    if len(middles) <= most:
        return middles
    share = (counts[:-1] + counts[1:]) / (2 * len(column)) + np.diff(values) / np.ptp(values)
    # A gap can use only one cut. What a far outlier or a common value would waste goes to the rest.
    largest = np.sort(share)[::-1][:most]
    rest = share.sum() - np.cumsum(largest) + largest
    step = (rest / np.arange(most, 0, -1)).min()
    reached = np.cumsum(np.minimum(share, step))
    return np.asarray(middles[np.searchsorted(reached, (np.arange(most) + 0.5) * step)])
