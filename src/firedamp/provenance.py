"""What a model remembers of the data that it was fitted on."""

import numpy as np
import pandas as pd
from pydantic import Field

from firedamp.stored import Ints, Stored


class Provenance(Stored):
    hints: dict[str, str] = Field(default_factory=dict)
    """What the training files proved about their decimal mark and order of dates."""
    units: dict[str, str] = Field(default_factory=dict)
    """Those that the training files stated."""
    rows: tuple[int, ...] = ()
    """A table's rows, by `row_keys`."""
    until: int = 0
    """A series' last time, in nanoseconds."""
    spreads: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """Each numeric column's mean and standard deviation."""
    rmse: dict[str, float] = Field(default_factory=dict)
    """The cross-validated error at each horizon."""
    noise_ceiling: float = 0.0
    """Of a series' target: see `scrambling.noise_ceiling`."""


def row_keys(factors: pd.DataFrame) -> Ints:
    """A hash of each row's values, the same in any order of columns and after a re-export."""
    tidy = factors[sorted(factors)].astype(dict.fromkeys(factors.select_dtypes("float"), "float32"))
    return np.asarray(pd.util.hash_pandas_object(tidy, index=False))
