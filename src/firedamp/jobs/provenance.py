"""What a model remembers of the data that it was fitted on."""

import numpy as np
import pandas as pd

from firedamp.core.stored import Ints, Stored


class Provenance(Stored):
    hints: dict[str, str] = {}
    """What the training files proved about their decimal mark and order of dates."""
    units: dict[str, str] = {}
    """Those that the training files stated."""
    rows: tuple[int, ...] = ()
    """A table's rows, by `row_keys`."""
    until: int = 0
    """A series' last time, in nanoseconds."""
    statistics: dict[str, tuple[float, float]] = {}
    """Each numeric column's mean and standard deviation."""
    cv_rmse: dict[str, float] = {}
    """The cross-validated error at each horizon."""
    noise_ceiling: float = 0.0
    """Of a series' target: see `scrambling.noise_ceiling`."""


def row_keys(factors: pd.DataFrame) -> Ints:
    """A hash of each row's values, the same in any order of columns and after a re-export."""
    tidy = factors[sorted(factors)].astype(dict.fromkeys(factors.select_dtypes("float"), "float32"))
    return np.asarray(pd.util.hash_pandas_object(tidy, index=False))
